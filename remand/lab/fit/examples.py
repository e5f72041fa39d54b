"""Labelled outputs, analysed once and labelled claim by claim."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from remand.schemas.event import Event
from remand.schemas.identity import fraction
from remand.schemas.readers.files import Labelled
from remand.workers.review.scoring.head import Matrix
from remand.workers.review.scoring.lexical.analysis import Analysis, analyse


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
    name: str, rows: Iterable[Labelled], weight: float = 1, skew: str = ""
) -> list[Example]:
    """The scorer is shown only the query, the output and the sources."""
    examples = []
    sound: defaultdict[str, set[str]] = defaultdict(set)
    for event, label, group, spans in rows:
        analysis = analyse(Event(query=event.query, output=event.output, sources=event.sources))
        if analysis is None:
            continue
        if label == "PASS":
            sound[group].update(statement.plain for statement in analysis.statements)
        suspects = [
            n
            for n, claim in enumerate(analysis.statements)
            if label == "FAIL"
            and (not spans or any(_overlap(claim.start, claim.end, *span) for span in spans))
        ]
        fails = label == "FAIL"
        examples.append(
            Example(name, event, group, fails, weight, analysis, suspects, bool(spans), skew)
        )
    # A claim that passed in another output for the same source isn't what failed this one.
    for example in examples:
        if not example.is_exact:
            claims = example.analysis.statements
            others = [n for n in example.suspects if claims[n].plain not in sound[example.group]]
            example.suspects = others or example.suspects
    return examples


def fold_of(group: str, folds: int, salt: str = "fold") -> int:
    return int(fraction(salt, group) * folds)


def _overlap(start: int, end: int, first: int, last: int) -> bool:
    """A span that starts at the last sentence's full stop doesn't mark that sentence."""
    return min(end, last) - max(start, first) >= min(3, last - first, end - start)
