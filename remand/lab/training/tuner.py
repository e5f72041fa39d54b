"""Gradient steps on Laya's encoder, with a checkpoint to resume from. It needs torch."""

import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from remand.lab.training.deberta import Deberta

_BATCH = 16
_SORTED_BATCHES = 24
_RATE = 8e-4
# Biases, norms and the classifier are whole tensors, which need smaller steps than adapters do.
_WHOLE_TENSOR_SHARE = 0.25
_WARM_UP_STEPS = 30
_SAVE_EVERY = 25


class Row(NamedTuple):
    """A tokenised pair, and the classes of which one is right."""

    ids: list[int]
    classes: tuple[int, ...]


def batches(rows: Sequence[Row], seed: int) -> list[list[Row]]:
    """Shuffled batches, each of rows of like length so that little is spent on padding."""
    chance, size = random.Random(seed), _BATCH * _SORTED_BATCHES
    shuffled, found = chance.sample(list(rows), len(rows)), []
    for start in range(0, len(rows), size):
        run = sorted(shuffled[start : start + size], key=lambda row: len(row.ids))
        found += [run[n : n + _BATCH] for n in range(0, len(run), _BATCH)]
    return chance.sample(found, len(found))


def tune(
    model: Deberta,
    steps: Sequence[list[Row]],
    checkpoint: Path,
    progress: Callable[[str], None],
    *,
    cool_down: float,
    rate_share: float = 1,
) -> None:
    """Take a step on each batch. The rate falls to zero over the last `cool_down` of them."""
    adapters = [t for name, t in model.trained.items() if name.endswith((".up", ".down"))]
    whole = [t for name, t in model.trained.items() if not name.endswith((".up", ".down"))]
    optimizer = torch.optim.Adam([{"params": adapters}, {"params": whole}], betas=(0.9, 0.98))
    losses, warm_up = [], min(_WARM_UP_STEPS, len(steps) // 10 + 1)
    for step in range(_resume(model, optimizer, checkpoint), len(steps)):
        left = (len(steps) - step) / max(cool_down * len(steps), 1)
        rate = _RATE * rate_share * min((step + 1) / warm_up, left, 1)
        for group, share in zip(optimizer.param_groups, (1, _WHOLE_TENSOR_SHARE), strict=True):
            group["lr"] = rate * share
        loss = _loss(model, steps[step])
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.trained.values(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        if (step + 1) % _SAVE_EVERY == 0 or step + 1 == len(steps):
            _save(model, optimizer, step + 1, checkpoint)
            progress(f"step {step + 1} of {len(steps)}: loss {sum(losses) / len(losses):.4f}")
            losses.clear()


def log_chances(model: Deberta, rows: Sequence[Row]) -> Tensor:
    longest = max(len(row.ids) for row in rows)
    ids = torch.tensor([row.ids + [0] * (longest - len(row.ids)) for row in rows])
    mask = torch.arange(longest) < torch.tensor([[len(row.ids)] for row in rows])
    return model.logits(ids, mask.float()).log_softmax(-1)


def _loss(model: Deberta, rows: Sequence[Row]) -> Tensor:
    chances = log_chances(model, rows)
    wrong = torch.tensor([[n not in row.classes for n in range(chances.shape[1])] for row in rows])
    return -chances.masked_fill(wrong, -1e4).logsumexp(-1).sum() / _BATCH


def _moments(model: Deberta, optimizer: torch.optim.Adam) -> Iterator[tuple[str, Tensor]]:
    for name, tensor in model.trained.items():
        yield from ((f"{key}/{name}", value) for key, value in optimizer.state[tensor].items())


def _save(model: Deberta, optimizer: torch.optim.Adam, done: int, checkpoint: Path) -> None:
    tensors = {**model.trained, **dict(_moments(model, optimizer)), "done": torch.tensor(done)}
    save_file({n: t.detach().contiguous() for n, t in tensors.items()}, f"{checkpoint}.part")
    Path(f"{checkpoint}.part").replace(checkpoint)


def _resume(model: Deberta, optimizer: torch.optim.Adam, checkpoint: Path) -> int:
    """How many steps have been taken already."""
    if not checkpoint.exists():
        return 0
    saved = load_file(checkpoint)
    for name, tensor in model.trained.items():
        tensor.data = saved[name]
        keys = ("step", "exp_avg", "exp_avg_sq")
        optimizer.state[tensor] = {key: saved[f"{key}/{name}"] for key in keys}
    return int(saved["done"])
