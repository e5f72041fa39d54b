"""The escalation: a case that Laya hands to the referee."""

from msgspec import Struct

from remand.schemas.event import Event
from remand.schemas.verdict import CandidateVerdict, EvidenceSpan, Issue, Origin, Outcome, Sampling


class ScoredClaim(Struct, kw_only=True, omit_defaults=True):
    """One checkable statement: the event's text at `path`, from `start` to `end`.

    `finding` is supported, unsupported or contradicted. `read` says that the encoder has read it.
    """

    path: str
    start: int
    end: int
    text: str
    risk: float
    finding: str
    read: bool = False
    evidence: list[EvidenceSpan] = []


class LayaOpinion(Struct, kw_only=True):
    """What Laya found, and in `reason` why it escalated.

    `reason` is uncertain, spot_check, rivals, send_to_model, local_checks or judge_all. `verdict`
    is the way Laya leans. `candidates` holds what the rules said of each one.
    """

    verdict: Outcome = "INCONCLUSIVE"
    reason: str = "uncertain"
    risk: float | None = None
    flagged: bool = False
    triggered_rules: list[str] = []
    issues: list[Issue] = []
    claims: list[ScoredClaim] = []
    candidates: list[CandidateVerdict] = []
    models: list[str] = []
    reasoning_trace: list[str] = []
    received_at: str | None = None


class Escalation(Struct, kw_only=True):
    """An event that awaits the referee."""

    schema_version: int = 1
    verdict_id: str
    event: Event
    origin: Origin | None = None
    policy_name: str = "default"
    policy_version: str = ""
    laya: LayaOpinion
    sampling: Sampling | None = None
    escalated_at: str

    @property
    def is_sampled(self) -> bool:
        return self.sampling is not None and self.sampling.status == "pending"

    @property
    def is_spot_check(self) -> bool:
        """Whether Laya passed it, and a judge would not see it but for the draw."""
        reason = self.laya.reason
        return reason == "spot_check" or (reason == "local_checks" and self.is_sampled)
