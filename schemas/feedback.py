"""Records that follow from a verdict: corrections, people's labels and sampling control."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct, structs

from remand.schemas.event import Event
from remand.schemas.verdict import EvidenceSpan, Issue

# Faults in what an agent says that it did. Making the claim true would take another write.
FALSE_CLAIMS = ("false_success", "action_not_taken")

_BE_HONEST = (
    "Tell the user honestly what was done and what was not. Do not call a tool to make the "
    "earlier answer true."
)
# What the gate gives a model in place of a call's result.
CALL_BLOCKED = "Error: the call was blocked and did not run. Do not tell the user that it did."


class Correction(Struct, kw_only=True):
    """One step of a correction chain: a request for another try, or the chain's end.

    `status` is requested, or how the chain ended: corrected, unverified, overturned or fallback,
    which carry `final_output`, or abandoned. The new attempt must not call `barred_tools`.
    """

    schema_version: int = 1
    correction_id: str
    chain_id: str
    status: str
    reason: str | None = None
    agent: str
    verdict_id: str
    event_id: str
    root_id: str
    attempt: int
    conversation_id: str | None = None
    trace_id: str | None = None
    policy_name: str = "default"
    issues: list[Issue] = []
    evidence_spans: list[EvidenceSpan] = []
    suggestion: str | None = None
    barred_tools: list[str] = []
    event: Event | None = None
    final_output: Any = None
    expires_at: str | None = None
    timestamp: str

    def feedback(self) -> str:
        """What was wrong and what the sources say, as text for a model."""
        told = write_feedback(self.issues, self.evidence_spans, self.suggestion, self.reason)
        if not self.barred_tools:
            return told
        return (
            f"{told}\nDo not call {', '.join(self.barred_tools)}: that may do the same thing twice."
        )

    def answer(self, output: Any, tool_calls: Sequence[dict[str, Any]] = ()) -> Event:
        """The event to publish as the new attempt."""
        return structs.replace(
            self.event or Event(),
            id=self.correction_id,
            agent=self.agent,
            output="" if output is None and not tool_calls else output,
            tool_calls=list(tool_calls),
            candidates=[],
            conversation_id=self.conversation_id,
            trace_id=self.trace_id,
            root_id=self.root_id,
            parent_id=self.event_id,
            attempt=self.attempt,
        )


def write_feedback(
    issues: Sequence[Issue],
    evidence: Sequence[EvidenceSpan],
    suggestion: str | None,
    reason: str | None,
) -> str:
    lines = [f"Problem: {issue.description}" for issue in issues]
    lines += [f"Source: {span.text}" for span in evidence]
    advice = _BE_HONEST if reason in FALSE_CLAIMS else suggestion
    # Several sentences of an answer may have the same fault.
    return "\n".join([*dict.fromkeys(lines), advice or "Write a corrected answer."])


class Label(Struct, kw_only=True):
    """A person's label on a verdict. `revision` is that of the verdict it gave rise to."""

    schema_version: int = 1
    label_id: str
    verdict_id: str
    agent: str
    revision: int
    label: Literal["PASS", "FAIL"]
    reviewer: str | None = None
    note: str | None = None
    queue: str | None = None
    winner: int | None = None
    timestamp: str


class Control(Struct, kw_only=True):
    """The monitor's advice on one agent's sampling rate. It lapses at `expires_at`."""

    schema_version: int = 1
    agent: str
    sampling_rate: float
    reason: str = ""
    expires_at: str
