"""BERT, RoBERTa and DeBERTa-v3 classifiers as ONNX graphs, straight from their safetensors.

Writing the graph here needs no torch, and lets it do less than an export does: DeBERTa's position
projections are computed once, and a sequence classifier's last layer reads only the first token.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto
from safetensors import safe_open
from safetensors.numpy import load_file

from remand.schemas.errors import RemandError
from remand.workers.review.models.graph import Array, Graph

FAMILIES = {
    "bert": "bert",
    "roberta": "roberta",
    "xlm-roberta": "roberta",
    "deberta-v2": "deberta",
}
_CLASSIFIERS = {
    "bert": ("bert.pooler.dense", "classifier"),
    "roberta": ("classifier.dense", "classifier.out_proj"),
    "deberta": ("pooler.dense", "classifier"),
}


class Transformer:
    """Writes the graph. A runtime with other limits may override a step."""

    def __init__(self, graph: Graph, config: Mapping[str, Any], family: str) -> None:
        self.graph, self.config, self.family = graph, config, family
        self.heads: int = config["num_attention_heads"]
        self.zero, self.one = graph.integers(0), graph.integers(1)
        self.length = graph.slice(graph.node("Shape", "input_ids"), self.one, graph.integers(2), 0)
        mask = graph.node("Cast", "attention_mask", to=TensorProto.FLOAT)
        penalty = graph.node("Mul", graph.node("Sub", mask, graph.number(1)), graph.number(1e4))
        self.penalty = graph.node("Unsqueeze", penalty, graph.integers(1, 2))

    def build(self) -> onnx.ModelProto:
        g, layers = self.graph, self.config["num_hidden_layers"]
        architecture = self.config["architectures"][0]
        per_token = architecture.endswith(("TokenClassification", "Model"))
        inputs = ["input_ids", "attention_mask", *["token_type_ids"] * (self.family == "bert")]
        hidden = self._embeddings()
        for n in range(layers):
            first_only = n == layers - 1 and not per_token
            hidden = self._layer(f"{self.family}.encoder.layer.{n}", hidden, first_only)
        if architecture.endswith("Model"):
            return g.finish(inputs, hidden, ["batch", "tokens", self.config["hidden_size"]])
        pooler, classifier = _CLASSIFIERS[self.family]
        if per_token:
            logits = g.dense("classifier", hidden, exact=True)
            return g.finish(inputs, logits, ["batch", "tokens", len(g.tensor("classifier.bias"))])
        pooled = g.dense(pooler, g.node("Squeeze", hidden, self.one), exact=True)
        pooled = g.gelu(pooled) if self.family == "deberta" else g.node("Tanh", pooled)
        logits = g.dense(classifier, pooled, exact=True)
        return g.finish(inputs, logits, ["batch", len(g.tensor(f"{classifier}.bias"))])

    def _embeddings(self) -> str:
        g, name = self.graph, f"{self.family}.embeddings"
        total = g.lookup(f"{name}.word_embeddings", "input_ids")
        if self.family != "deberta":
            positions = g.tensor(f"{name}.position_embeddings.weight")
            types = g.tensor(f"{name}.token_type_embeddings.weight")
            if self.family == "roberta":
                positions = positions[self.config["pad_token_id"] + 1 :] + types[0]
            else:
                total = g.node("Add", total, g.node("Gather", g.constant(types), "token_type_ids"))
            total = g.node("Add", total, g.slice(g.constant(positions), self.zero, self.length, 0))
        return g.normalise(f"{name}.LayerNorm", total)

    def _layer(self, name: str, hidden: str, first_only: bool) -> str:
        g = self.graph
        attended = self._attention(f"{name}.attention.self", hidden, first_only)
        if first_only:
            hidden = g.slice(hidden, self.zero, self.one, 1)
        attended = g.dense(f"{name}.attention.output.dense", attended)
        hidden = g.normalise(f"{name}.attention.output.LayerNorm", g.node("Add", attended, hidden))
        wide = g.gelu(g.dense(f"{name}.intermediate.dense", hidden))
        # In all but small models, this layer's inputs have outliers that int8 can't cover.
        narrow = g.dense(f"{name}.output.dense", wide, exact=self.config["hidden_size"] > 384)
        return g.normalise(f"{name}.output.LayerNorm", g.node("Add", narrow, hidden))

    def _attention(self, name: str, hidden: str, first_only: bool) -> str:
        g, relative = self.graph, self.family == "deberta"
        suffix = "_proj" if relative else ""
        scale = (self.config["hidden_size"] / self.heads * (3 if relative else 1)) ** -0.5

        def split(part: str, scale: float = 1) -> str:
            projected = g.dense(f"{name}.{part}{suffix}", hidden, scale)
            by_head = g.node("Reshape", projected, g.integers(0, 0, self.heads, -1))
            return g.node("Transpose", by_head, perm=[0, 2, 1, 3])

        query, key, value = split("query", scale), split("key"), split("value")
        scores = g.node("MatMul", query, g.node("Transpose", key, perm=[0, 1, 3, 2]))
        if relative:
            to_position = self.by_distance(query, self._positions(f"{name}.key_proj", -1))
            to_content = self.by_distance(key, self._positions(f"{name}.query_proj", 1) * scale)
            scores = g.node("Add", scores, to_position)
            scores = g.node("Add", scores, g.node("Transpose", to_content, perm=[0, 1, 3, 2]))
        if first_only:
            scores = g.slice(scores, self.zero, self.one, 2)
        shares = g.node("Softmax", g.node("Add", scores, self.penalty), axis=-1)
        mixed = g.node("Transpose", g.node("MatMul", shares, value), perm=[0, 2, 1, 3])
        return g.node("Reshape", mixed, g.integers(0, 0, -1))

    def _positions(self, projection: str, direction: int) -> Array:
        """A head's projected embedding of every distance, from 1 - longest to longest."""
        tensor, config = self.graph.tensor, self.config
        table = tensor("deberta.encoder.rel_embeddings.weight")
        table = table - table.mean(axis=1, keepdims=True)
        table /= np.sqrt(table.var(axis=1, keepdims=True) + config["layer_norm_eps"])
        table = table * tensor("deberta.encoder.LayerNorm.weight")
        table += tensor("deberta.encoder.LayerNorm.bias")
        table = table @ tensor(f"{projection}.weight").T + tensor(f"{projection}.bias")
        longest, span = config["max_position_embeddings"], config["position_buckets"]
        distance = direction * np.arange(1 - longest, longest + 1)
        near = span // 2
        growth = np.log(np.maximum(abs(distance), near) / near) / np.log((longest - 1) / near)
        far = np.sign(distance) * (np.ceil(growth * (near - 1)) + near)
        bucket = np.where(abs(distance) <= near, distance, far).astype(int)
        rows: Array = table[np.clip(bucket + span, 0, 2 * span - 1)]
        return rows.reshape(2 * longest, self.heads, -1).transpose(1, 0, 2)

    def by_distance(self, vectors: str, positions: Array) -> str:
        """Entry (i, j) is vector i times the embedding of distance j - i.

        Reading the products with rows one shorter shifts each row by one, with no gather.
        """
        g, length = self.graph, self.length
        middle = g.integers(positions.shape[1] // 2)
        start, end = g.node("Sub", middle, length), g.node("Add", middle, length)
        needed = g.slice(g.constant(positions), start, end, 1)
        products = g.node("MatMul", vectors, g.node("Transpose", needed, perm=[0, 2, 1]))
        flat = g.node("Reshape", products, g.integers(0, 0, -1))
        flat = g.slice(flat, g.node("Sub", length, self.one), g.integers(-1), 2)
        shape = g.node("Concat", g.integers(0, 0), length, g.integers(-1), axis=0)
        return g.slice(g.node("Reshape", flat, shape), self.zero, length, 3)


def convert(
    weights: Path,
    config: Mapping[str, Any],
    int8: bool,
    builder: type[Transformer] = Transformer,
    delta: Path | None = None,
) -> onnx.ModelProto:
    """The classifier's graph, from `input_ids` and `attention_mask` to `logits`.

    A model with no classifier gives its tokens' vectors. A `delta` is merged into the weights.
    """
    family = FAMILIES.get(config.get("model_type", ""))
    is_v3 = (
        config.get("share_att_key")
        and not config.get("position_biased_input")
        and not config.get("conv_kernel_size")
    )
    if family is None or config.get("hidden_act") != "gelu" or (family == "deberta" and not is_v3):
        raise RemandError(
            f"a model of type {config.get('model_type')} needs an ONNX file: only BERT, RoBERTa "
            "and DeBERTa-v3 are converted from safetensors"
        )
    changes = {n: t.astype(np.float32) for n, t in load_file(delta).items()} if delta else {}
    with safe_open(weights, "np") as stored:
        names = set(stored.keys())

        def tensor(name: str) -> Array:
            if name in changes:
                return changes[name].copy()
            own = name if name in names else name.partition(".")[2]
            found = np.require(stored.get_tensor(own), np.float32, "W")
            if (up := name.replace(".weight", ".up")) in changes and up != name:
                found += changes[up] @ changes[name.replace(".weight", ".down")]
            return found

        return builder(Graph(tensor, config["layer_norm_eps"], int8), config, family).build()
