"""Write the records of a correction chain."""

import time
from typing import Any

from msgspec.structs import replace

from remand.schemas.config.correction import CorrectionSettings
from remand.schemas.feedback import Correction
from remand.schemas.identity import digest
from remand.schemas.times import format_time
from remand.schemas.verdict import Verdict


def following(verdict: Verdict, request: Correction | None) -> Correction:
    """What the record after this verdict holds, whichever way the chain goes on.

    Its id stems from the request before it, so that it is the same on every reading.
    """
    chain_id = request.chain_id if request else verdict.verdict_id
    # The request counts the tries, so an agent can't prolong a chain by miscounting.
    attempt = request.attempt if request else verdict.attempt
    return Correction(
        correction_id=digest(request.correction_id if request else chain_id, attempt + 1),
        chain_id=chain_id,
        status="requested",
        reason=verdict.reason,
        agent=request.agent if request else verdict.agent,
        verdict_id=verdict.verdict_id,
        event_id=verdict.event_id,
        root_id=request.root_id if request else verdict.root_id or verdict.event_id,
        attempt=attempt,
        conversation_id=(request and request.conversation_id) or verdict.conversation_id,
        trace_id=verdict.trace_id,
        policy_name=verdict.policy_name,
        issues=verdict.issues,
        evidence_spans=verdict.evidence_spans,
        suggestion=verdict.suggestion,
        event=verdict.event,
        timestamp=format_time(time.time()),
    )


def ending(record: Correction, status: str, reason: str | None, output: Any = None) -> Correction:
    return replace(
        record,
        correction_id=digest(record.correction_id, "end"),
        status=status,
        reason=reason,
        barred_tools=[],
        event=None,
        final_output=output,
        expires_at=None,
        timestamp=format_time(time.time()),
    )


def fallback(record: Correction, reason: str, settings: CorrectionSettings) -> Correction:
    query = record.event.query if record.event else None
    return ending(record, "fallback", reason, settings.fallback_for(query))


def delivery(record: Correction, status: str, verdict: Verdict) -> Correction:
    """End the chain with the answer that this verdict is on."""
    event = verdict.event
    if event is None:
        return ending(record, "abandoned", "no_event")
    chosen = verdict.winner
    if chosen is None and event.candidates:
        sound = (n for n, own in enumerate(verdict.candidates) if own.verdict != "FAIL")
        chosen = next(sound, 0)
    answer = event if chosen is None else event.candidates[chosen]
    calls = answer.tool_calls
    output = {"content": answer.output, "tool_calls": calls} if calls else answer.output
    return ending(record, status, verdict.reason, output)
