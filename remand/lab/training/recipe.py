"""What to train, and the rows to train it on. Nothing here needs torch."""

import random
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from remand.schemas.errors import RemandError
from remand.schemas.identity import fraction
from remand.schemas.readers.files import Labelled
from remand.workers.review.document.document import Document
from remand.workers.review.scoring.classifier import classifier_pairs

_HELD_OUT = 0.2
_LEAST_OF_A_CLASS = 5


class Recipe(Struct, frozen=True, kw_only=True):
    """`balance` is how rare failures are made to count. `lora` is a rank, or 0 to train it all."""

    base: str = "sentence-transformers/all-MiniLM-L6-v2"
    epochs: int = 3
    balance: Literal["focal", "resample", "none"] = "focal"
    lora: int = 0
    seed: int = 0


class Row(NamedTuple):
    """An event's pairs, as Laya will show them to the classifier."""

    pairs: list[tuple[str, str]]
    fails: bool


def split_rows(labelled: Sequence[Labelled]) -> tuple[list[Row], list[Row]]:
    """Rows to train on, and rows of other groups to calibrate and check the result on."""
    training: list[Row] = []
    held_out: list[Row] = []
    for event, label, group, _ in labelled:
        if pairs := list(classifier_pairs(Document(event))):
            side = held_out if is_held_out(group) else training
            side.append(Row(pairs, label == "FAIL"))
    require_labels([r.fails for r in training], [r.fails for r in held_out], "events with text")
    return training, held_out


def is_held_out(group: str) -> bool:
    return fraction("held out", group) < _HELD_OUT


def require_labels(training: list[bool], held_out: list[bool], unit: str) -> None:
    """Raises RemandError unless each side has enough that fail and that pass."""
    for name, fails in (("training", training), ("held-out", held_out)):
        if min(sum(fails), fails.count(False)) < _LEAST_OF_A_CLASS:
            raise RemandError(
                f"too few labels: the {name} groups need {_LEAST_OF_A_CLASS} of each, and have "
                f"{sum(fails)} FAIL and {fails.count(False)} PASS {unit}"
            )


def epoch_rows(rows: Sequence[Row], recipe: Recipe, epoch: int) -> list[Row]:
    """One epoch's rows, shuffled. Resampling draws as many of each class."""
    chance = random.Random(f"{recipe.seed} {epoch}")
    if recipe.balance != "resample":
        return chance.sample(list(rows), len(rows))
    failing = sum(row.fails for row in rows)
    weights = [1 / (failing if row.fails else len(rows) - failing) for row in rows]
    return chance.choices(rows, weights, k=len(rows))
