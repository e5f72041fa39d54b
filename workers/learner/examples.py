"""Labelled outputs as rows of numbers."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from remand.schemas.event import Event
from remand.workers.review.document.document import Document
from remand.workers.review.policies import ActivePolicy
from remand.workers.review.scoring.head import Matrix
from remand.workers.review.scoring.learned import inputs_of, is_proven
from remand.workers.review.scoring.phrases import Phrases, phrases_of

Flags = NDArray[np.bool_]


class Scored(NamedTuple):
    """What the configured scorer made of an output. A judge gets any FAIL that isn't proven."""

    inputs: NDArray[np.float32]
    phrases: Phrases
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
    phrases: Phrases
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
        inputs, *rest = map(np.array, zip(*scored, strict=True))
        names = [group or f"/{n}" for n, group in enumerate(groups)]
        numbers = np.unique(names, return_inverse=True)[1]
        labels = np.array(fails), np.array(weights, float), numbers
        return cls._make([inputs.astype(float), *rest, *labels])

    def rows(self, chosen: Flags) -> "Table":
        return Table._make(column[chosen] for column in self)


def score(event: Event, policy: ActivePolicy) -> Scored | None:
    """None for an event that no head has a say in."""
    if policy.scorer is None or event.candidates or not policy.scorer.applies(event):
        return None
    found = policy.scorer.score(Document(event, settings=policy.settings.referee))
    if found is None or not found.features:
        return None
    inputs, proven = inputs_of(found).astype(np.float32), is_proven(found, policy.settings.laya)
    has_judge = bool(policy.settings.referee.judges)
    return Scored(
        inputs, phrases_of(found.claims), found.may_pass, found.may_fail, proven, has_judge
    )
