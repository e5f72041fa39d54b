"""One escalation on its way through the referee: all that is known of it so far."""

from collections.abc import Callable

from msgspec import Struct

from remand.rules.redaction import Masker
from remand.schemas.escalation import Escalation
from remand.schemas.event import Event
from remand.workers.review.checks.check import Finding, Findings, P, Remark, T
from remand.workers.review.checks.cpu import CpuThread
from remand.workers.review.checks.result import CandidateResult
from remand.workers.review.document.document import Document
from remand.workers.review.judges.request import PanelResult
from remand.workers.review.masking import outside_masker
from remand.workers.review.policies import ActivePolicy
from remand.workers.review.referee.candidates import Ranking, rank_answers
from remand.workers.review.referee.resolve import Opinions, resolve
from remand.workers.review.scoring.assessment import Assessment

# Up to this many characters, the checks cost less than a turn behind the encoder would.
_QUICK_CHARACTERS = 2000


class Case(Struct, kw_only=True):
    """The stages add to it, and none changes what another has added.

    A judge's outage is waited out up to `hold_for_judges`, in seconds since the epoch.
    """

    escalation: Escalation
    policy: ActivePolicy
    document: Document
    cpu: CpuThread
    hold_for_judges: float
    assessments: dict[int | None, Assessment] = {}
    findings: list[Finding] = []
    remarks: list[Remark] = []
    judged: dict[int | None, PanelResult] = {}
    _masker: Masker | None = None

    @property
    def event(self) -> Event:
        return self.escalation.event

    @property
    def hold_until(self) -> float:
        # Laya's pass stands if a spot check can't be made, so there is no reason to wait.
        return 0.0 if self.escalation.laya.reason == "spot_check" else self.hold_for_judges

    def add(self, found: Findings) -> None:
        new = [item for item in found if isinstance(item, Finding)]
        replaced = {id(finding.replaces) for finding in new}
        self.findings = [f for f in self.findings if id(f) not in replaced] + new
        self.findings.sort(key=lambda f: (f.claim.path or "", f.claim.start, f.description))
        self.remarks += [item for item in found if isinstance(item, Remark)]

    def results(self, finished: bool = False) -> list[CandidateResult]:
        candidates = range(len(self.event.candidates)) if self.event.candidates else [None]
        return [resolve(self._opinions(candidate, finished)) for candidate in candidates]

    def open_results(self) -> list[CandidateResult]:
        return [result for result in self.results() if not result.final]

    async def ranking(self, finished: bool = False) -> Ranking:
        results = self.results(finished)
        if not self.event.candidates:
            return rank_answers(self.document, results, self.findings)
        return await self.compute(rank_answers, self.document, results, self.findings)

    async def leader(self) -> tuple[CandidateResult, float]:
        present = await self.ranking()
        return present.top, present.confidence

    def masked(self, value: T) -> T:
        """The event, or what is cut from it, as another service may see it."""
        self._masker = self._masker or outside_masker(self.escalation, self.policy)
        return self._masker(value, self.event)

    async def compute(self, step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        if self.document.size <= _QUICK_CHARACTERS:
            return step(*args, **kwargs)
        return await self.cpu.run(step, *args, **kwargs)

    def _opinions(self, candidate: int | None, finished: bool) -> Opinions:
        return Opinions(
            candidate=candidate,
            escalation=self.escalation,
            document=self.document,
            settings=self.policy.settings.laya,
            assessment=self.assessments.get(candidate),
            findings=[f for f in self.findings if f.claim.candidate == candidate],
            judges=self.judged.get(candidate),
            finished=finished,
        )
