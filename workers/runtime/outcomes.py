"""A verdict or an escalation as a record for its topic."""

import msgspec

from remand.rules.redaction import redact
from remand.schemas.config.root import Config
from remand.schemas.escalation import Escalation
from remand.schemas.verdict import Outcome, Tier, Verdict
from remand.streams.handler import Output

# For the key, a header, and the fields that a correction adds to what it copies from a verdict.
_SPARE_BYTES = 16_384
_KEPT_WHEN_CUT = 20

_encode = msgspec.json.Encoder().encode


class PlainPass(msgspec.Struct, gc=False):
    """All that metrics need of the usual verdict.

    Whole verdicts that wait for their commit would keep the garbage collector at work.
    """

    verdict_id: str
    trace_id: str | None
    agent: str
    reason: str
    tier: Tier
    confidence_score: float
    latency_ms: float
    verdict: Outcome = "PASS"


class OutcomeOutput(Output, gc=False, kw_only=True):
    """An output that remembers what it encodes, to be counted once it is committed."""

    outcome: Verdict | Escalation | PlainPass


def outcome_output(
    config: Config, outcome: Verdict | Escalation, *, is_fresh: bool = False
) -> OutcomeOutput:
    """The outcome as a record for its topic, cut to fit. One that `is_fresh` was just masked."""
    if not is_fresh and isinstance(outcome, Verdict) and outcome.event:
        # The event may have been attached after the verdict was masked, or by an earlier release.
        outcome = redact(outcome, personal=False)
    value, room = _encode(outcome), config.stream.output_bytes - _SPARE_BYTES
    key, topics = outcome.verdict_id.encode(), config.topics
    if isinstance(outcome, Verdict):
        value = value if len(value) <= room else _cut_verdict(outcome, room)
        return OutcomeOutput(topics.verdicts, key, value, outcome=_to_count(outcome))
    urgent = outcome.origin and outcome.origin.topic == topics.attempts
    topic = topics.attempt_escalations if urgent else topics.escalations
    value = value if len(value) <= room else _cut_escalation(outcome)
    return OutcomeOutput(topic, key, value, outcome=outcome)


def _to_count(verdict: Verdict) -> Verdict | PlainPass:
    is_noted = verdict.triggered_rules or verdict.crashed_rules or verdict.degraded
    if verdict.verdict != "PASS" or is_noted or verdict.conflicts or verdict.criteria:
        return verdict
    return PlainPass(
        verdict.verdict_id,
        verdict.trace_id,
        verdict.agent,
        verdict.reason,
        verdict.tier,
        verdict.confidence_score,
        verdict.latency_ms,
    )


def _cut_verdict(verdict: Verdict, room: int) -> bytes:
    cut = msgspec.structs.replace(verdict, event=None, truncated=True)
    if len(value := _encode(cut)) <= room:
        return value
    cut.issues, cut.evidence_spans = cut.issues[:_KEPT_WHEN_CUT], []
    cut.candidates = [msgspec.structs.replace(own, issues=[]) for own in cut.candidates]
    return _encode(cut)


def _cut_escalation(escalation: Escalation) -> bytes:
    """The claims only save the referee work: it can find them again."""
    laya = escalation.laya
    cut = msgspec.structs.replace(laya, claims=[], issues=laya.issues[:_KEPT_WHEN_CUT])
    return _encode(msgspec.structs.replace(escalation, laya=cut))
