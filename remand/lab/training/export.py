"""Turning a tuned model into the folder that Laya loads, if ONNX agrees with the original."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct

from remand.lab.evaluation.scores import auroc
from remand.lab.training.recipe import Row
from remand.schemas.errors import RemandError
from remand.workers.learner.logistic import fit_logistic
from remand.workers.review.models.convert import convert
from remand.workers.review.scoring.classifier import Classifier
from remand.workers.review.scoring.head import Matrix, sigmoid

_MEAN_DRIFT = 0.02
_WORST_DRIFT = 0.15


class Export(Struct, kw_only=True):
    """Drift is the gap in risk between the export and the original, on held-out events."""

    precision: str
    mean_drift: float
    worst_drift: float
    auroc: float


def export(tuned: Path, held_out: Sequence[Row], log_odds: Matrix, output: Path) -> Export:
    """Try int8 and then fp32. Nothing reaches `output` unless one of them stays close."""
    fails = np.array([row.fails for row in held_out], float)
    # Focal loss and resampling skew the probabilities, so they are calibrated afresh.
    matrix, prior = np.column_stack([log_odds, np.ones(len(fails))]), np.array([1.0, 0.0])
    scale, shift = fit_logistic(matrix, fails, np.ones(len(fails)), [1, 0], 0.5, prior)
    original = sigmoid(scale * log_odds + shift)
    config = json.loads((tuned / "config.json").read_bytes())
    config |= {"remand_format": 1, "remand_scale": scale, "remand_shift": shift}
    (tuned / "config.json").write_text(json.dumps(config, indent=2), "utf-8")
    for precision in ("int8", "fp32"):
        graph = convert(tuned / "model.safetensors", config, precision == "int8")
        (tuned / "model.onnx").write_bytes(graph.SerializeToString())
        classifier = Classifier(tuned)
        risks = np.array([max(map(classifier.pair_risk, row.pairs)) for row in held_out])
        drift = abs(risks - original)
        if drift.mean() <= _MEAN_DRIFT and drift.max() <= _WORST_DRIFT:
            output.mkdir(parents=True, exist_ok=True)
            for name in ("config.json", "tokenizer.json", "model.onnx"):
                shutil.copyfile(tuned / name, output / name)
            return Export(
                precision=precision,
                mean_drift=float(drift.mean()),
                worst_drift=float(drift.max()),
                auroc=auroc(fails, risks),
            )
    raise RemandError(
        f"the export is refused: its risks drift from the trained model's by {drift.mean():.3f} on "
        f"average and {drift.max():.3f} at worst, past limits of {_MEAN_DRIFT} and {_WORST_DRIFT}"
    )
