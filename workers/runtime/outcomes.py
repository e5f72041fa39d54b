"""A verdict or an escalation as a record for its topic."""

import msgspec

from remand.rules.redaction import redact
from remand.schemas.config.root import Config
from remand.schemas.escalation import Escalation
from remand.schemas.verdict import Verdict
from remand.streams.handler import Output

# For the key, a header, and the fields that a correction adds to what it copies from a verdict.
_SPARE_BYTES = 16_384
_KEPT_WHEN_CUT = 20

_encode = msgspec.json.Encoder().encode


class OutcomeOutput(Output, gc=False, kw_only=True):
    """An output that remembers what it encodes, to be counted once it is committed."""

    outcome: Verdict | Escalation


def outcome_output(config: Config, outcome: Verdict | Escalation) -> OutcomeOutput:
    """The outcome as a record for its topic, cut to fit."""
    if isinstance(outcome, Verdict) and outcome.event:
        # The event may have been attached after the verdict was masked, or by an earlier release.
        outcome = redact(outcome, personal=False)
    value, room = _encode(outcome), config.stream.output_bytes - _SPARE_BYTES
    if isinstance(outcome, Verdict):
        topic = config.topics.verdicts
        value = value if len(value) <= room else _cut_verdict(outcome, room)
    else:
        urgent = outcome.origin and outcome.origin.topic == config.topics.attempts
        topic = config.topics.attempt_escalations if urgent else config.topics.escalations
        value = value if len(value) <= room else _cut_escalation(outcome)
    return OutcomeOutput(topic, outcome.verdict_id.encode(), value, outcome=outcome)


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
