"""The contract between the referee and its judges."""

from collections.abc import Awaitable, Callable

from msgspec import Struct, field

from remand.schemas.escalation import ScoredClaim
from remand.schemas.event import Event
from remand.schemas.verdict import Cost, EvidenceSpan, Issue, JudgeCall, Outcome


class ToolResult(Struct, kw_only=True):
    """What a local check says of a claim: supports, refutes or unknown, and why."""

    finding: str
    explanation: str


class JudgeTool(Struct, kw_only=True):
    """A local check that an agent judge may run on the text of a claim."""

    name: str
    description: str
    run: Callable[[str], Awaitable[ToolResult]]


class JudgeRequest(Struct, kw_only=True):
    """One output for the judges. Candidates are judged one by one, so order can't sway them.

    `event` and `claims` are already redacted where the policy asks for it. `hold_until` is the
    time, in seconds since the epoch, up to which an outage is waited out. `content_hash` is
    that of `event`, and saves hashing it for each candidate. `draw` is the case's place
    in the sample: it is scored on the dimensions whose `rate` is above that.
    """

    event: Event
    content_hash: str | None = None
    candidate: int | None = None
    claims: list[ScoredClaim] = []
    tools: list[JudgeTool] = []
    spot_check: bool = False
    hold_until: float = 0.0
    draw: float = 0.0


class PanelResult(Struct, kw_only=True):
    """What the judges made of a case. Issues and evidence have been checked against the text.

    A fault gives INCONCLUSIVE with its reason code. `over_budget` says that no call failed,
    but one that was needed could not be afforded.
    """

    verdict: Outcome
    reason: str
    risk: float | None = None
    severe: bool = False
    over_budget: bool = False
    issues: list[Issue] = []
    evidence: list[EvidenceSpan] = []
    suggestion: str | None = None
    reasoning_trace: list[str] = []
    models: list[str] = []
    calls: list[JudgeCall] = []
    criteria: dict[str, float] = {}
    cost: Cost = field(default_factory=Cost)
