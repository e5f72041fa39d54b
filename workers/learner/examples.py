"""Labelled outputs as rows of numbers, and the fit of a head to them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from remand.schemas.event import Event
from remand.workers.review.document.document import Document
from remand.workers.review.policies import ActivePolicy
from remand.workers.review.scoring.head import Matrix, logit
from remand.workers.review.scoring.learned import INPUTS, as_vector, inputs_of, is_proven

Flags = NDArray[np.bool_]
# How hard each weight is held to zero, which is the configured scorer.
HOLD = 0.5
# The shipped scorer's risks are those of traffic with this share of defects.
SHIPPED_DEFECT_SHARE = 1 / 3


class Scored(NamedTuple):
    """What the configured scorer made of an output. If it `has_judge`, a judge gets any FAIL that
    isn't proven.
    """

    inputs: NDArray[np.float32]
    may_pass: bool
    may_fail: bool
    is_proven: bool
    has_judge: bool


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
    has_judge: Flags
    fails: Flags
    weights: Matrix
    groups: NDArray[np.intp]

    @classmethod
    def of(cls, examples: Sequence[Example]) -> Self:
        scored, fails, weights, groups, _ = zip(*examples, strict=True)
        inputs, *flags = map(np.array, zip(*scored, strict=True))
        names = [group or f"/{n}" for n, group in enumerate(groups)]
        numbers = np.unique(names, return_inverse=True)[1]
        labels = np.array(fails), np.array(weights, float), numbers
        return cls._make([inputs.astype(float), *flags, *labels])

    def rows(self, chosen: Flags) -> Self:
        return self._make(column[chosen] for column in self)


def score(event: Event, policy: ActivePolicy) -> Scored | None:
    """None for an event that no head has a say in."""
    if policy.scorer is None or event.candidates or not policy.scorer.applies(event):
        return None
    found = policy.scorer.score(Document(event, settings=policy.settings.referee))
    if found is None or not found.features:
        return None
    inputs, proven = inputs_of(found).astype(np.float32), is_proven(found, policy.settings.laya)
    has_judge = bool(policy.settings.referee.judges)
    return Scored(inputs, found.may_pass, found.may_fail, proven, has_judge)


def fit(
    table: Table,
    hold: float = HOLD,
    start: Matrix | None = None,
    defect_share: float | None = SHIPPED_DEFECT_SHARE,
) -> Matrix:
    """A head's weights, held near `start`.

    Its risks are those of traffic with `defect_share`, so that they stay on the scorer's scale
    however seldom the agent errs. With None, they are those of the agent's own traffic.
    """
    # An edge device that has no labels is spared scipy's memory.
    from remand.workers.learner.logistic import fit_logistic

    own_share = (table.weights @ table.fails + 0.5) / (table.weights.sum() + 1)
    shift = logit(own_share) - logit(defect_share) if defect_share else 0
    # The coefficient of the log-odds is 1 plus the head's weight, and never negative.
    unchanged, signs = as_vector({"risk": 1, "bias": shift}), [1] + [0] * (len(INPUTS) - 1)
    prior = unchanged if start is None else unchanged + start
    # Labels are drawn by what Laya made of the inputs, which doesn't bias a fit to those inputs.
    # At their full weights, a few spot checks would outvote the hard cases.
    weights = np.sqrt(table.weights)
    weights *= weights.sum() / (weights**2).sum()
    found = fit_logistic(table.inputs, table.fails.astype(np.float64), weights, signs, hold, prior)
    return np.asarray(found - unchanged)
