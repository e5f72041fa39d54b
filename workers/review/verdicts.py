"""The fields that every verdict gets, whichever tier decides."""

import time

from remand.schemas import identity
from remand.schemas.content import unreviewed_parts
from remand.schemas.erasure import metadata_hashes
from remand.schemas.event import Event
from remand.schemas.times import format_time
from remand.schemas.verdict import Origin, Verdict
from remand.workers.review.masking import mask_verdict
from remand.workers.review.policies import ActivePolicy


def open_verdict(event: Event, policy: ActivePolicy, origin: Origin | None) -> Verdict:
    """A verdict that is not decided yet."""
    event_id = event.id or ""
    content_hash = identity.content_hash(event)
    verdict = Verdict(
        verdict_id=identity.verdict_id(event.agent, event_id, content_hash),
        event_id=event_id,
        agent=event.agent,
        content_hash=content_hash,
        verdict="INCONCLUSIVE",
        reason="unreviewed",
        tier="rules",
        shadow=policy.settings.shadow,
        policy_name=policy.name,
        policy_version=policy.version,
    )
    # With more than 15 keywords, Python would build a dict for the call, at thrice the cost.
    verdict.origin, verdict.agent_model = origin, event.model
    verdict.trace_id, verdict.conversation_id = event.trace_id, event.conversation_id
    verdict.root_id, verdict.parent_id = event.root_id, event.parent_id
    verdict.attempt, verdict.unreviewed = event.attempt, unreviewed_parts(event)
    if event.metadata:
        verdict.metadata_hashes = metadata_hashes(event.metadata)
    return verdict


def close_verdict(
    verdict: Verdict, event: Event, policy: ActivePolicy, received_s: float
) -> Verdict:
    """Stamp the time, attach the event unless this is a plain PASS, and mask the whole."""
    now = time.time()
    verdict.timestamp = format_time(now)
    verdict.latency_ms = round((now - received_s) * 10_000) / 10 if now > received_s else 0.0
    sampled = verdict.sampling is not None and verdict.sampling.status != "not_sampled"
    correction = event.parent_id is not None or event.attempt > 0
    # In shadow mode a judge's passes keep their event: they are the labels for a cold start.
    judged = verdict.shadow and bool(verdict.judge_calls)
    if verdict.verdict != "PASS" or verdict.flagged or sampled or correction or judged:
        verdict.event = event
    return mask_verdict(verdict, event, policy)
