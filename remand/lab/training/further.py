"""Tuning Laya's encoder further on a user's labels, and checking that this helped."""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from remand.lab.evaluation.scores import auroc
from remand.lab.fit.examples import Example, Row, make_examples
from remand.lab.training.pairs import Pair, make_pairs
from remand.lab.training.recipe import is_held_out, require_labels
from remand.schemas.config.laya import LayaSettings
from remand.schemas.errors import RemandError
from remand.workers.review.models.files import DELTA
from remand.workers.review.scoring.loading import load_encoder, model_files


def tune_encoder(
    rows: Sequence[Row],
    settings: LayaSettings,
    epochs: int,
    output: Path,
    say: Callable[[str], None],
) -> tuple[float, float]:
    """Write the new model to `output`. Returns the AUROC on held-out claims, before and after."""
    files = model_files(settings)
    if files.delta is None:
        raise RemandError(f"{files.name} is not Laya's own encoder, nor one that was tuned from it")
    training, held_out = _split(make_examples("labels", rows), settings.window_tokens)
    say(f"tuning on {len(training)} claims, and holding out {len(held_out)}")
    from remand.lab.training.encoder import tune_further

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, output.name)
        folder.mkdir()
        tune_further(files, training, epochs, folder / DELTA, say)
        tuned = replace(settings, model_folder=str(folder))
        before, after = (
            _auroc(replace(own, backend="onnx"), held_out) for own in (settings, tuned)
        )
        if after < before:
            raise RemandError(
                f"the tuned encoder is refused: on held-out claims its AUROC is {after:.3f}, and "
                f"the present one's is {before:.3f}. Nothing was written"
            )
        shutil.copytree(folder, output, dirs_exist_ok=True)
    return before, after


def _split(examples: list[Example], tokens: int) -> tuple[list[Pair], list[Pair]]:
    training = make_pairs([e for e in examples if not is_held_out(e.group)], tokens)
    held_out = make_pairs([e for e in examples if is_held_out(e.group)], tokens)
    require_labels(
        [pair.is_defective for pair in training],
        [pair.is_defective for pair in held_out],
        "claims. A FAIL of several sentences counts only with `label_spans`",
    )
    return training, held_out


def _auroc(settings: LayaSettings, pairs: list[Pair]) -> float:
    encoder = load_encoder(settings)
    assert encoder
    doubts = [-encoder.read(pair.premise, pair.hypothesis).entailment for pair in pairs]
    return auroc([pair.is_defective for pair in pairs], doubts)
