"""The verdict: what Remand decided about an event, and why."""

from typing import Literal

from msgspec import Struct, field

from remand.schemas.event import Event

Outcome = Literal["PASS", "FAIL", "INCONCLUSIVE"]
Tier = Literal["rules", "laya", "referee", "human"]


class Issue(Struct):
    """A fault. `path` is a JSON Pointer into the event; offsets are code points into its text."""

    dimension: str
    description: str
    path: str | None = None
    start: int | None = None
    end: int | None = None


class EvidenceSpan(Struct, kw_only=True):
    """Whole sentences or fields: `text` equals the event's text at `place`, from `start` to `end`.

    Evidence outside `sources`, such as a message or a call, has a `path` and no `source_index`.
    """

    source_id: str | None = None
    chunk_id: str | None = None
    source_index: int | None = None
    text: str
    start: int
    end: int
    retrieval_score: float | None = None
    path: str | None = None

    @property
    def place(self) -> str | None:
        """A JSON Pointer to the text that it is cut from."""
        return self.path if self.source_index is None else f"/sources/{self.source_index}/text"


class CandidateVerdict(Struct, kw_only=True):
    """The verdict on one candidate."""

    model: str | None = None
    verdict: Outcome
    reason: str
    risk: float | None = None
    triggered_rules: list[str] = []
    crashed_rules: list[str] = []
    issues: list[Issue] = []


class Conflict(Struct, kw_only=True):
    """A disagreement between candidates, or between an answer and a source."""

    type: str
    candidates: list[int] = []
    description: str = ""
    resolution: str | None = None


class Sampling(Struct):
    """How one of Laya's passes was treated, with the chance it had of a spot check.

    `status` is not_sampled, pending (on an escalation), checked or unchecked.
    """

    probability: float
    laya_verdict: Outcome = "PASS"
    status: str = "not_sampled"


class Cost(Struct):
    """What the judges were paid for one verdict, failed attempts included."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float = 0.0


class JudgeCall(Struct, kw_only=True):
    """One attempt to ask a judge. `result` is PASS, FAIL, or the fault's reason code."""

    judge: str
    model: str | None = None
    result: str
    latency_ms: float = 0.0
    scores: dict[str, float] = {}


class Origin(Struct, kw_only=True, omit_defaults=True):
    """Where the event came in: a Kafka record's position, or an edge device and its sequence."""

    topic: str | None = None
    partition: int | None = None
    offset: int | None = None
    device: str | None = None
    sequence: int | None = None


class Verdict(Struct, kw_only=True):
    """The decision on one event. The highest revision wins; among equals, the first."""

    schema_version: int = 1
    verdict_id: str
    event_id: str
    agent: str
    revision: int = 1
    content_hash: str
    verdict: Outcome
    reason: str
    degraded: str | None = None
    flagged: bool = False
    severe: bool = False
    shadow: bool = False
    truncated: bool = False
    tier: Tier
    cached: bool = False
    risk: float | None = None
    confidence_score: float = 0.01
    triggered_rules: list[str] = []
    crashed_rules: list[str] = []
    issues: list[Issue] = []
    evidence_spans: list[EvidenceSpan] = []
    unreviewed: list[str] = []
    candidates: list[CandidateVerdict] = []
    winner: int | None = None
    conflicts: list[Conflict] = []
    suggestion: str | None = None
    reasoning_trace: list[str] = []
    policy_name: str = "default"
    policy_version: str = ""
    laya_policy_version: str | None = None
    models: list[str] = []
    agent_model: str | None = None
    judge_calls: list[JudgeCall] = []
    criteria: dict[str, float] = {}
    sampling: Sampling | None = None
    cost: Cost = field(default_factory=Cost)
    latency_ms: float = 0.0
    timestamp: str = ""
    origin: Origin | None = None
    trace_id: str | None = None
    conversation_id: str | None = None
    root_id: str | None = None
    parent_id: str | None = None
    attempt: int = 0
    gate: str | None = None
    queue: str | None = None
    metadata_hashes: list[str] = []
    event: Event | None = None
