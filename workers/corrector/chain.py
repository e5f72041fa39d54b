"""Decide what a verdict means for a correction chain."""

import time
from typing import Any

import msgspec

from remand.schemas.config.correction import CorrectionSettings
from remand.schemas.event import Event
from remand.schemas.feedback import Correction
from remand.schemas.identity import digest
from remand.schemas.times import format_time
from remand.schemas.verdict import Verdict
from remand.workers.store.corrections import CorrectionStore, Step


def next_step(
    verdict: Verdict, position: str, settings: CorrectionSettings, store: CorrectionStore
) -> Correction | None:
    """The record that follows from the verdict. The same position always gets the same one."""
    step = _answered_step(verdict, position, store)
    if step is None:
        if not _starts_chain(verdict, settings) or not store.claim(verdict.verdict_id, position):
            return None
        chain_id, attempt = verdict.verdict_id, verdict.attempt
        root_id = verdict.root_id or verdict.event_id
    else:
        request = step.request
        if not store.claim(verdict.verdict_id, position):
            return None
        if not store.settle(request.correction_id, position):
            return None
        # The request counts the tries, so an agent can't prolong a chain by miscounting.
        chain_id, attempt, root_id = request.chain_id, request.attempt, request.root_id

    now = time.time()
    record = Correction(
        correction_id=digest(chain_id, attempt + 1),
        chain_id=chain_id,
        status="requested",
        reason=verdict.reason,
        agent=verdict.agent,
        verdict_id=verdict.verdict_id,
        event_id=verdict.event_id,
        root_id=root_id,
        attempt=attempt,
        conversation_id=verdict.conversation_id or (step and step.request.conversation_id) or None,
        trace_id=verdict.trace_id,
        policy_name=verdict.policy_name,
        issues=verdict.issues,
        evidence_spans=verdict.evidence_spans,
        suggestion=verdict.suggestion,
        event=verdict.event,
        timestamp=format_time(now),
    )
    if verdict.verdict == "PASS" and verdict.event:
        return _end(record, "corrected", verdict.reason, _answer(verdict.event, verdict.winner))
    if verdict.verdict != "FAIL":
        return fallback(record, "inconclusive", settings)
    if attempt >= settings.max_attempts:
        return fallback(record, "attempts_spent", settings)
    record.attempt += 1
    record.expires_at = format_time(now + settings.timeout_s)
    store.add_step(record, now + settings.timeout_s)
    return record


def fallback(record: Correction, reason: str, settings: CorrectionSettings) -> Correction:
    """End the record's chain with the fallback answer."""
    query = record.event.query if record.event else None
    return _end(record, "fallback", reason, settings.fallback_for(query))


def _end(record: Correction, status: str, reason: str, final_output: Any) -> Correction:
    return msgspec.structs.replace(
        record,
        correction_id=digest(record.chain_id, "end"),
        status=status,
        reason=reason,
        event=None,
        final_output=final_output,
        expires_at=None,
        timestamp=format_time(time.time()),
    )


def _answer(event: Event, winner: int | None) -> Any:
    answer = event if winner is None else event.candidates[winner]
    if answer.tool_calls:
        return {"content": answer.output, "tool_calls": answer.tool_calls}
    return answer.output


def _starts_chain(verdict: Verdict, settings: CorrectionSettings) -> bool:
    # A user's request and a tool's result aren't the agent's words, so it can't rewrite them.
    rewritable = verdict.event is None or verdict.event.stage in ("output", "tool_call")
    return verdict.verdict == "FAIL" and settings.enabled and rewritable and not verdict.gate


def _answered_step(verdict: Verdict, position: str, store: CorrectionStore) -> Step | None:
    if verdict.parent_id is None:
        return None
    steps = store.steps_for(verdict.agent, verdict.parent_id)
    named = [step for step in steps if step.request.correction_id == verdict.event_id]
    waiting = [step for step in steps if step.settled_by in (None, position)]
    # An attempt that comes too late still belongs to its chain, and must not start another.
    late = steps if verdict.attempt else []
    return next(iter(named or waiting or late), None)
