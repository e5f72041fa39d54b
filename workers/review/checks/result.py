"""What the review makes of one answer."""

from msgspec import Struct

from remand.schemas.escalation import ScoredClaim
from remand.schemas.verdict import EvidenceSpan, Issue, Outcome


class CandidateResult(Struct, kw_only=True):
    """`candidate` is None for an event's single output.

    `final` says that a rule or the operator's own data decided, so no judge is asked. `checked`
    says that more than the rules looked, and `faulted` that a check failed it and not merely the
    scorer. `cautions` are issues for a person, which fail nothing, and `demerits` rank a candidate
    lower. `degraded` names what kept a spot check from being made.
    """

    candidate: int | None
    verdict: Outcome = "PASS"
    reason: str = "rules_only"
    risk: float | None = None
    final: bool = False
    checked: bool = False
    faulted: bool = False
    judged: bool = False
    severe: bool = False
    degraded: str | None = None
    demerits: int = 0
    claims: list[ScoredClaim] = []
    issues: list[Issue] = []
    cautions: list[Issue] = []
    evidence: list[EvidenceSpan] = []
    suggestion: str | None = None
    trace: list[str] = []
