"""One escalation on its way through the referee."""

from msgspec import Struct
from propcache.api import cached_property

from remand.rules.redaction import redact
from remand.schemas.escalation import Escalation
from remand.schemas.event import Event
from remand.schemas.verdict import Verdict
from remand.workers.policies import ActivePolicy
from remand.workers.referee.conflicts.dispute import Dispute, Finding
from remand.workers.referee.ruling import Ruling

# Up to this many characters, the strategies cost less than a turn behind the encoder would.
_QUICK_CHARACTERS = 2000


class Matter(Struct, kw_only=True, dict=True):
    """Each step amends the rulings, and notes on `verdict` what concerns the event as a whole.

    An outage is waited out up to `hold_until`, in seconds since the epoch.
    """

    escalation: Escalation
    policy: ActivePolicy
    verdict: Verdict
    hold_until: float
    rulings: list[Ruling]
    dispute: Dispute
    findings: list[Finding] = []

    @property
    def event(self) -> Event:
        return self.escalation.event

    @property
    def open_rulings(self) -> list[Ruling]:
        return [ruling for ruling in self.rulings if not ruling.final]

    @property
    def is_quick(self) -> bool:
        return self.dispute.size <= _QUICK_CHARACTERS

    @property
    def is_sampled(self) -> bool:
        sampling = self.escalation.sampling
        return sampling is not None and sampling.status == "pending"

    @property
    def is_spot_check(self) -> bool:
        """Whether Laya passed it, and a judge would not see it but for the draw."""
        reason = self.escalation.laya.reason
        return reason == "spot_check" or (reason == "local_checks" and self.is_sampled)

    @cached_property
    def shown_query(self) -> str:
        """The query as it may leave the process."""
        return self.masked(self.dispute.query)

    def masked(self, text: str) -> str:
        return redact(text) if self.policy.settings.redact else text

    def is_faulted(self, ruling: Ruling) -> bool:
        """Whether a strategy or a graph has failed the answer, and not merely the scorer."""
        own = (f for f in self.findings if f.claim.candidate == ruling.candidate)
        return any(finding.effect == "fails" for finding in own)

    def note(self, step: str) -> None:
        if step not in self.verdict.reasoning_trace:
            self.verdict.reasoning_trace.append(step)

    def name_models(self, models: list[str]) -> None:
        self.verdict.models = list(dict.fromkeys([*self.verdict.models, *models]))
