"""Tuning Laya's encoder: from public data to the shipped delta, or on from it. It needs torch."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from remand.lab.training import stages
from remand.lab.training.deberta import Deberta
from remand.lab.training.pairs import CLASSES, Pair
from remand.lab.training.tuner import Row, batches, tune
from remand.schemas.folders import cache_path
from remand.schemas.identity import digest
from remand.workers.review.models.files import PINNED, ModelFiles, fetch_model
from remand.workers.review.models.runtime import PairTokenizer

Say = Callable[[str], None]
BASE = "cross-encoder/nli-deberta-v3-xsmall"
_MAX_TOKENS = 288
# The last stage leaves the layers below alone, which costs far less.
_TOP_LAYERS_FROM = 6
# The class of the base that each of ours starts as, and how much rarer it starts out.
_START = {
    "supported": ("entailment", 0),
    "no_claim": ("entailment", -2),
    "unsupported": ("neutral", 0),
    "contradicted": ("contradiction", 0),
    "false_action": ("contradiction", -2),
}


def make_shipped_encoder(data: Path, output: Path, say: Say) -> None:
    """Stop it at any time: run again, it goes on from its last checkpoint."""
    files = fetch_model(BASE)
    base = load_file(files.weights)
    torch.manual_seed(0)
    delta = Deberta.new_delta(files.config, base)
    rows = [files.labels.index(_START[name][0]) for name in CLASSES]
    rarity = torch.tensor([float(_START[name][1]) for name in CLASSES])
    delta["classifier.weight"] = delta["classifier.weight"][rows]
    delta["classifier.bias"] = delta["classifier.bias"][rows] + rarity
    model = Deberta(files.config, base, delta)
    for seed, (stage, cool_down) in enumerate([(stages.PROSE, 0.0), (stages.TURNS, 0.7)]):
        steps = batches(_tokenised(files, list(stages.stage_pairs(data, stage, say))), seed)
        tune(model, steps, _checkpoint(files.name, steps), say, cool_down=cool_down)
    model.train_from(_TOP_LAYERS_FROM)
    steps = batches(_tokenised(files, list(stages.stage_pairs(data, stages.TRADES, say))), 2)
    tune(model, steps, _checkpoint(files.name, steps), say, cool_down=0.7, rate_share=0.6)
    write_delta(model, f"{BASE}@{PINNED[BASE]}", output)


def tune_further(
    files: ModelFiles, pairs: Sequence[Pair], epochs: int, output: Path, say: Say
) -> None:
    """Go on from a tuned model's delta, in steps small enough to keep what it knows."""
    assert files.delta
    with safe_open(files.delta, "pt") as stored:
        base = stored.metadata()["base"]
    model = Deberta(files.config, load_file(files.weights), load_file(files.delta))
    rows = _tokenised(files, pairs)
    steps = [batch for epoch in range(epochs) for batch in batches(rows, epoch)]
    checkpoint = _checkpoint(files.name, steps)
    tune(model, steps, checkpoint, say, cool_down=0.7, rate_share=0.5)
    write_delta(model, base, output)
    checkpoint.unlink()


def write_delta(model: Deberta, base: str, output: Path) -> None:
    tensors = {name: tensor.detach().half().contiguous() for name, tensor in model.delta.items()}
    save_file(tensors, output, {"base": base, "labels": " ".join(CLASSES)})
    # Workers may run as another user, and the library makes its files private.
    output.chmod(0o644)


def _tokenised(files: ModelFiles, pairs: Sequence[Pair]) -> list[Row]:
    tokenize = PairTokenizer(files.tokenizer, _MAX_TOKENS)
    return [
        Row(tokenize(p.premise, p.hypothesis)["input_ids"][0].tolist(), p.classes) for p in pairs
    ]


def _checkpoint(start: str, steps: list[list[Row]]) -> Path:
    """Named after the batches, so that a run on other data never resumes this one."""
    folder = cache_path() / "checkpoints"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{digest(start, steps)}.safetensors"
