"""The contract between the review tiers and a scorer."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from remand.schemas.config.laya import LayaSettings
from remand.schemas.content import partial_evidence
from remand.schemas.escalation import ScoredClaim
from remand.schemas.event import Event
from remand.schemas.verdict import EvidenceSpan, Issue, Outcome
from remand.workers.review.document.document import Document


class Assessment(Struct, kw_only=True):
    """A scorer's view of one output.

    Should it fail, `finding` is the reason, `issues` say what is wrong and `evidence` backs that.
    It `is_pointed` if that rests on a value or a call, and not on a model's score alone. Should it
    pass, `passed_as` is the reason and `support` the evidence. It can't fail on evidence that
    wasn't read, nor pass with claims that weren't: `unreviewed` points at both.
    """

    risk: float
    claims: list[ScoredClaim] = []
    finding: str = "unsupported"
    issues: list[Issue] = []
    evidence: list[EvidenceSpan] = []
    is_pointed: bool = False
    passed_as: str = "supported"
    support: list[EvidenceSpan] = []
    may_fail: bool = True
    may_pass: bool = True
    unreviewed: list[str] = []
    models: list[str] = []
    # For a learned head: each claim's risk, its risk from words alone, and its features.
    features: list[tuple[float, float, dict[str, float]]] = []

    @property
    def suggestion(self) -> str:
        if self.finding in ("false_success", "action_not_taken"):
            return "Tell the user truthfully what was and wasn't done. Don't repeat a call."
        return "Correct or remove the marked claims, using only the sources."

    def outcome(self, settings: LayaSettings, *, last_look: bool) -> Outcome:
        """A `threshold` closes the gap between passing and failing, but only at the last look."""
        pass_below, fail_above = settings.pass_below, settings.fail_above
        if last_look and settings.threshold is not None:
            pass_below = fail_above = settings.threshold
        if self.risk >= fail_above and self.may_fail:
            return "FAIL"
        return "PASS" if self.risk < pass_below and self.may_pass else "INCONCLUSIVE"


def lacks_its_evidence(event: Event) -> bool:
    """Whether an answer may rest on something that no check could read, so that it can't pass."""
    is_answer = event.stage == "output" and event.output is not None
    return (
        is_answer
        and bool(event.partial or event.history or isinstance(event.output, list))
        and bool(partial_evidence(event))
    )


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

    def score(self, document: Document, candidate: int | None = None) -> Assessment | None:
        """Laya's look. None where there is nothing to check the output against."""
        ...

    def rescore(
        self, document: Document, candidate: int | None = None, earlier: Sequence[ScoredClaim] = ()
    ) -> Assessment | None:
        """The referee's look: the encoder reads every claim still in doubt.

        `earlier` may hold the claims from `score`, to save work. The result is the same without.
        """
        ...
