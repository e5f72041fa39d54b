"""The contract between the review tiers and a scorer."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from remand.schemas.escalation import ScoredClaim
from remand.schemas.event import Event
from remand.schemas.verdict import EvidenceSpan, Issue


class Assessment(Struct, kw_only=True):
    """A scorer's view of one output.

    `finding` (unsupported or contradicted) and `issues` say what is wrong should the output fail;
    `evidence` backs that. `support` is the evidence to cite should it pass.
    """

    risk: float
    claims: list[ScoredClaim]
    finding: str
    issues: list[Issue]
    evidence: list[EvidenceSpan]
    support: list[EvidenceSpan]


class Scorer(Protocol):
    """Scores outputs. It may be called from several threads, and the same input scores the same."""

    @property
    def models(self) -> list[str]:
        """Names with revisions, of the weights and the encoder."""
        ...

    def warm_up(self) -> None:
        """Fetch and load the models now, which otherwise happens on first use."""
        ...

    def applies(self, event: Event) -> bool:
        """A quick test. Where it is false, `score` would return None."""
        ...

    def score(self, event: Event, candidate: int | None = None) -> Assessment | None:
        """Laya's look. None where there is nothing to check the output against."""
        ...

    def rescore(
        self, event: Event, candidate: int | None = None, earlier: Sequence[ScoredClaim] = ()
    ) -> Assessment | None:
        """The referee's look: the encoder reads every claim still in doubt.

        `earlier` may hold the claims from `score`, to save work. The result is the same without.
        """
        ...
