"""Labelled outputs, analysed once and labelled claim by claim."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from remand.schemas.event import Event
from remand.schemas.identity import fraction
from remand.schemas.readers.files import Labelled
from remand.workers.review.document.document import Document
from remand.workers.review.scoring.head import Matrix
from remand.workers.review.scoring.lexical.analysis import Analysis, analyse


class Row(NamedTuple):
    """A labelled output. `spans` mark its defects, and `finding` names their kind, if known.

    A planted defect has the text that it `replaced`, if any.
    """

    event: Event
    fails: bool
    group: str
    spans: list[tuple[int, int]]
    finding: str = ""
    replaced: str = ""

    @classmethod
    def of(cls, labelled: Labelled) -> "Row":
        event, label, group, spans = labelled
        return cls(event, label == "FAIL", group, list(spans))


@dataclass(slots=True)
class Example:
    """`suspects` are the claims that may be the defective ones.

    With `is_exact` they all are. Without it, at least one of them is.
    `skew` names a set whose share of failures is an artefact. Fitting allows for it, apart.
    Where `words_mislead`, the example counts for little until the encoder has read it.
    """

    name: str
    event: Event
    group: str
    fails: bool
    weight: float
    analysis: Analysis
    suspects: list[int]
    is_exact: bool
    skew: str = ""
    words_mislead: bool = False
    finding: str = ""
    replaced: str = ""
    was_tuned_on: bool = False

    def claim_weights(self) -> list[float]:
        counts = not self.fails or self.marks_every_defect
        return [
            self.weight * (counts or n in self.suspects) for n in range(len(self.analysis.claims))
        ]

    @property
    def marks_every_defect(self) -> bool:
        """Whether the claims beside the suspects are news: sound, and not copies of other rows'."""
        return not self.finding

    @property
    def task(self) -> str:
        return self.event.agent

    def blame(self, risks: Matrix) -> Matrix:
        """Each claim's target. A mere suspect's is its risk given that a suspect is at fault."""
        targets = np.zeros(len(risks))
        if self.suspects:
            suspected = np.maximum(risks[self.suspects], 1e-6)
            given = np.minimum(suspected / (1 - np.prod(1 - suspected)), 1)
            targets[self.suspects] = 1 if self.is_exact else given
        return targets


def make_examples(
    name: str, rows: Iterable[Row], weight: float = 1, skew: str = ""
) -> list[Example]:
    examples = []
    sound: defaultdict[str, set[str]] = defaultdict(set)
    for event, fails, group, spans, finding, replaced in rows:
        analysis = analyse(Document(event))
        if analysis is None:
            continue
        claims = [result.claim for result in analysis.claims]
        if not fails:
            sound[group].update(claim.plain for claim in claims)
        suspects = [
            n
            for n, claim in enumerate(claims)
            if fails
            and (not spans or any(_overlap(claim.start, claim.end, *span) for span in spans))
        ]
        examples.append(
            Example(
                name,
                event,
                group,
                fails,
                weight,
                analysis,
                suspects,
                bool(spans),
                skew,
                finding=finding,
                replaced=replaced,
            )
        )
    # A claim that passed in another output for the same source isn't what failed this one.
    for example in examples:
        if not example.is_exact and not example.finding:
            known, found = sound[example.group], example.analysis.claims
            others = [n for n in example.suspects if found[n].claim.plain not in known]
            example.suspects = others or example.suspects
    return examples


def fold_of(group: str, folds: int, salt: str = "fold") -> int:
    return int(fraction(salt, group) * folds)


def _overlap(start: int, end: int, first: int, last: int) -> bool:
    """A span that starts at the last sentence's full stop doesn't mark that sentence."""
    return min(end, last) - max(start, first) >= min(3, last - first, end - start)
