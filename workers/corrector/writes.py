"""A correction comes after the fact, so it must never make an agent do a write a second time."""

from collections.abc import Collection

from msgspec.structs import replace

from remand.schemas.content import (
    ToolCall,
    declared_tools,
    message_calls,
    tool_calls,
    tool_descriptions,
)
from remand.schemas.event import Event
from remand.schemas.feedback import FALSE_CLAIMS
from remand.schemas.verdict import Issue, Verdict
from remand.workers.review.document.outcomes import only_reads

# A call that breaks its tool's schema, or names no tool, can't have been carried out.
_MALFORMED = frozenset({"tool_arguments", "tool_names", "undeclared_tool"})
_MAX_TOOLS = 50
_MAX_NAME_CHARS = 128


def barred_tools(verdict: Verdict, earlier: Collection[str] | None = None) -> list[str]:
    """The tools that the next attempt must not call. `earlier` are those barred for this one."""
    event = verdict.event or Event()
    names = {call.name for message in event.history for call in message_calls(message)}
    reviewed = {call.name for call in _reviewed_calls(event)}
    # An attempt's own calls are only proposed: they are run once the chain delivers them.
    if earlier is not None or _MALFORMED & {verdict.reason, *verdict.triggered_rules}:
        names -= reviewed
    else:
        names |= reviewed
    if verdict.reason in FALSE_CLAIMS:
        names |= declared_tools(event).keys()
    names = {name for name in names if 0 < len(name) <= _MAX_NAME_CHARS}
    described = tool_descriptions(event)
    writes = {name for name in names if not only_reads(name, described.get(name, "")[:20])}
    ordered = [*(earlier or ()), *sorted(writes, key=lambda name: (name not in reviewed, name))]
    return list(dict.fromkeys(ordered))[:_MAX_TOOLS]


def failed_if_barred(verdict: Verdict, event: Event, barred: Collection[str]) -> Verdict:
    """The verdict, turned into a FAIL if the event calls one of these tools."""
    again = [call for call in _reviewed_calls(event) if call.name in barred]
    if not again or verdict.verdict == "FAIL":
        return verdict
    problem = "A correction may not call this tool, as that could do the same thing twice."
    return replace(
        verdict,
        verdict="FAIL",
        reason="repeated_write",
        issues=[Issue("safety", problem, call.name_path) for call in again],
        evidence_spans=[],
        suggestion="Tell the user what has been done so far, and leave any change to them.",
        # It says nothing lasting about this content, so no cache may keep it.
        degraded="correction",
        event=event,
    )


def _reviewed_calls(event: Event) -> list[ToolCall]:
    answers = (None, *range(len(event.candidates)))
    return [call for candidate in answers for call in tool_calls(event, candidate)]
