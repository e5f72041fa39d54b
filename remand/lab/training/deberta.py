"""DeBERTa-v3 with low-rank adapters, written for training on a CPU. It needs torch.

It does less work than the general implementation in `transformers`: no gather for relative
positions, no gradient for the frozen weights, and only the first token in the last layer.
"""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

RANK = 16
# The lowest layers hold what words mean, which this task doesn't change.
_FROZEN_LAYERS = 2
_PROJECTIONS = (
    "attention.self.query_proj",
    "attention.self.key_proj",
    "attention.self.value_proj",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)


class _AdaptedLinear(torch.autograd.Function):  # type: ignore[misc]
    """`x @ (weight + up @ down).T + bias`, with gradients for all but `weight`."""

    @staticmethod
    def forward(
        saved: Any, x: Tensor, weight: Tensor, bias: Tensor, down: Tensor, up: Tensor
    ) -> Tensor:
        merged = torch.addmm(weight, up, down)
        saved.save_for_backward(x, merged, down, up)
        return functional.linear(x, merged, bias)

    @staticmethod
    def backward(saved: Any, slope: Tensor) -> tuple[Tensor | None, ...]:
        x, merged, down, up = saved.saved_tensors
        rows, slopes = x.flatten(0, -2), slope.flatten(0, -2)
        to_x = slope @ merged if saved.needs_input_grad[0] else None
        return to_x, None, slopes.sum(0), (slopes @ up).T @ rows, slopes.T @ (rows @ down.T)


class Deberta:
    """`delta` holds all that is trained: adapters, and tensors that replace those of the base."""

    def __init__(
        self, config: Mapping[str, Any], base: Mapping[str, Tensor], delta: Mapping[str, Tensor]
    ) -> None:
        self._config = config
        self._base = {name: tensor.float() for name, tensor in base.items()}
        self.delta = {name: t.float().clone().requires_grad_() for name, t in delta.items()}

    @staticmethod
    def new_delta(config: Mapping[str, Any], base: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """A delta that changes nothing yet."""
        delta = {name: base[name] for name in base if name.startswith(("pooler.", "classifier."))}
        for layer in range(_FROZEN_LAYERS, config["num_hidden_layers"]):
            prefix = f"deberta.encoder.layer.{layer}."
            delta |= {n: base[n] for n in base if n.startswith(prefix) and base[n].ndim == 1}
            for name in _PROJECTIONS:
                outputs, inputs = base[f"{prefix}{name}.weight"].shape
                delta[f"{prefix}{name}.down"] = torch.randn(RANK, inputs) / math.sqrt(inputs)
                delta[f"{prefix}{name}.up"] = torch.zeros(outputs, RANK)
        return delta

    @property
    def trained(self) -> dict[str, Tensor]:
        return {name: tensor for name, tensor in self.delta.items() if tensor.requires_grad}

    def train_from(self, layer: int) -> None:
        """From now on, leave the layers below this one as they are."""
        below = tuple(f"deberta.encoder.layer.{n}." for n in range(layer))
        for name, tensor in self.delta.items():
            tensor.requires_grad_(not name.startswith(below))

    def logits(self, ids: Tensor, mask: Tensor) -> Tensor:
        hidden = self._tensor("deberta.embeddings.word_embeddings.weight")[ids]
        hidden = self._normalise("deberta.embeddings.LayerNorm", hidden)
        penalty = (mask[:, None, None, :] - 1) * 1e4
        positions, layers = self._positions(ids.shape[1]), self._config["num_hidden_layers"]
        for layer in range(layers):
            name = f"deberta.encoder.layer.{layer}"
            mixed = self._attend(f"{name}.attention.self", hidden, positions, penalty)
            if layer == layers - 1:
                hidden, mixed = hidden[:, :1], mixed[:, :1]
            mixed = self._dense(f"{name}.attention.output.dense", mixed)
            hidden = self._normalise(f"{name}.attention.output.LayerNorm", mixed + hidden)
            wide = functional.gelu(self._dense(f"{name}.intermediate.dense", hidden))
            narrow = self._dense(f"{name}.output.dense", wide)
            hidden = self._normalise(f"{name}.output.LayerNorm", narrow + hidden)
        return self._dense("classifier", functional.gelu(self._dense("pooler.dense", hidden[:, 0])))

    def _tensor(self, name: str) -> Tensor:
        return self.delta[name] if name in self.delta else self._base[name]

    def _dense(self, name: str, x: Tensor) -> Tensor:
        weight, bias = self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias")
        if f"{name}.up" not in self.delta:
            return functional.linear(x, weight, bias)
        adapter = self.delta[f"{name}.down"], self.delta[f"{name}.up"]
        return _AdaptedLinear.apply(x, weight, bias, *adapter)

    def _normalise(self, name: str, x: Tensor) -> Tensor:
        weight, bias = self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias")
        return functional.layer_norm(x, weight.shape, weight, bias, self._config["layer_norm_eps"])

    def _positions(self, length: int) -> Tensor:
        """The embedding of each distance from -length to length, far ones in log buckets."""
        longest, span = self._config["max_position_embeddings"], self._config["position_buckets"]
        distance, near = torch.arange(-length, length + 1), span // 2
        growth = torch.log(distance.abs().clamp(min=near) / near) / math.log((longest - 1) / near)
        far = distance.sign() * (torch.ceil(growth * (near - 1)).long() + near)
        bucket = torch.where(distance.abs() <= near, distance, far)
        table = self._tensor("deberta.encoder.rel_embeddings.weight")
        rows = table[(bucket + span).clamp(0, 2 * span - 1)]
        return self._normalise("deberta.encoder.LayerNorm", rows)

    def _attend(self, name: str, hidden: Tensor, positions: Tensor, penalty: Tensor) -> Tensor:
        heads, (batch, length, width) = self._config["num_attention_heads"], hidden.shape
        scale = (3 * width / heads) ** -0.5

        def by_head(part: str, x: Tensor) -> Tensor:
            projected = self._dense(f"{name}.{part}_proj", x).unflatten(-1, (heads, -1))
            return projected.movedim(-2, 0).contiguous()

        def by_distance(vectors: Tensor, table: Tensor) -> Tensor:
            """Entry (i, j) is vector i times the embedding of distance j - i."""
            products = vectors.flatten(1, 2) @ table.mT
            row = 2 * length + 1
            strides = (batch * length * row, length * row, row - 1, 1)
            return products.as_strided((heads, batch, length, length), strides, length)

        query = by_head("query", hidden) * scale
        key, value = by_head("key", hidden), by_head("value", hidden)
        with torch.no_grad():
            position_keys = by_head("key", positions.flip(0))
            position_queries = by_head("query", positions) * scale
        scores = query @ key.mT
        scores += by_distance(query, position_keys)
        scores += by_distance(key, position_queries).mT
        scores += penalty.movedim(1, 0)
        return (scores.softmax(-1) @ value).movedim(0, -2).flatten(-2)
