"""Labelled outputs as rows of numbers, and the fit of a head to them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from remand.schemas.event import Event
from remand.workers.review.document.document import Document
from remand.workers.review.policies import ActivePolicy
from remand.workers.review.scoring.head import Matrix
from remand.workers.review.scoring.learned import INPUTS, inputs_of, is_proven

Flags = NDArray[np.bool_]
# How hard each weight is held to zero, which is the configured scorer.
HOLD = 2.0


class Scored(NamedTuple):
    """What the configured scorer made of an output. With a judge, few outputs `may_fail`."""

    inputs: NDArray[np.float32]
    may_pass: bool
    may_fail: bool
    is_proven: bool


class Example(NamedTuple):
    """It stands for `weight` outputs. Those of one `group` may err together."""

    scored: Scored
    fails: bool
    weight: float = 1.0
    group: str = ""
    at: float = 0.0


class Table(NamedTuple):
    """Examples by column."""

    inputs: Matrix
    may_pass: Flags
    may_fail: Flags
    is_proven: Flags
    fails: Flags
    weights: Matrix
    groups: NDArray[np.intp]

    @classmethod
    def of(cls, examples: Sequence[Example]) -> Self:
        scored, fails, weights, groups, _ = zip(*examples, strict=True)
        inputs, may_pass, may_fail, proven = map(np.array, zip(*scored, strict=True))
        names = [group or f"/{n}" for n, group in enumerate(groups)]
        numbers = np.unique(names, return_inverse=True)[1]
        labels = np.array(fails), np.array(weights, float), numbers
        return cls(inputs.astype(float), may_pass, may_fail, proven, *labels)


def score(event: Event, policy: ActivePolicy) -> Scored | None:
    """None for an event that no head has a say in."""
    if policy.scorer is None or event.candidates or not policy.scorer.applies(event):
        return None
    found = policy.scorer.score(Document(event, settings=policy.settings.referee))
    if found is None or not found.features:
        return None
    may_fail = found.may_fail and (found.is_pointed or not policy.settings.referee.judges)
    proven = is_proven(found, policy.settings.laya)
    return Scored(inputs_of(found).astype(np.float32), found.may_pass, may_fail, proven)


def fit(table: Table, hold: float = HOLD, start: Matrix | None = None) -> Matrix:
    """A head's weights, held near `start`. Uneven labels count for their effective number."""
    # An edge device that has no labels is spared scipy's memory.
    from remand.workers.learner.logistic import fit_logistic

    weights = table.weights * table.weights.sum() / (table.weights**2).sum()
    # The first coefficient is that of the log-odds: 1 plus the head's weight, and never negative.
    unchanged, signs = np.eye(len(INPUTS))[0], [1] + [0] * (len(INPUTS) - 1)
    prior = unchanged if start is None else unchanged + start
    found = fit_logistic(table.inputs, table.fails.astype(np.float64), weights, signs, hold, prior)
    return np.asarray(found - unchanged)
