"""What a device makes of a spooled outcome: an interim answer, or a dead letter."""

import time

import msgspec

from remand.edge.spool import Entry
from remand.rules.redaction import redact_letter
from remand.schemas.config.load import anyone_redacts
from remand.schemas.config.root import Config
from remand.schemas.dead_letter import DeadLetter
from remand.schemas.escalation import Escalation
from remand.schemas.times import format_time, parse_time
from remand.schemas.verdict import Origin, Verdict
from remand.schemas.wire import decode_record
from remand.streams.handler import Output
from remand.workers.review.confidence import confidence
from remand.workers.review.policies import ActivePolicy
from remand.workers.review.verdicts import close_verdict, open_verdict

_DETAILS = {
    "unreadable_spool_entry": "the entry was damaged on the device's disk",
    "output_too_large": "the outcome is larger than stream.record_bytes",
}


def decode_entry(entry: Entry) -> Verdict | Escalation:
    if entry.kind == "escalation":
        return decode_record(entry.value, Escalation)
    return decode_record(entry.value, Verdict)


def provisional_verdict(escalation: Escalation, policy: ActivePolicy) -> Verdict:
    """The caller's answer for an escalated event. It is never stored or published."""
    laya = escalation.laya
    verdict = open_verdict(escalation.event, policy, escalation.origin)
    verdict.tier, verdict.reason = "laya", "escalated"
    verdict.risk, verdict.models, verdict.sampling = laya.risk, laya.models, escalation.sampling
    verdict.flagged, verdict.triggered_rules = laya.flagged, laya.triggered_rules
    verdict.issues, verdict.candidates = laya.issues, laya.candidates
    verdict.reasoning_trace = [*laya.reasoning_trace, "The referee will publish the verdict."]
    if laya.reason == "spot_check":
        # Being drawn by lot must not change the caller's answer.
        verdict.verdict = "PASS"
        verdict.reason = "rules_only" if laya.risk is None else "supported"
        verdict.confidence_score = confidence("PASS", laya.risk, backed=laya.risk is not None)
    received_s = parse_time(laya.received_at or escalation.escalated_at)
    return close_verdict(verdict, escalation.event, policy, received_s)


def undeliverable(config: Config, device: str, entry: Entry, cause: str) -> Output:
    """A dead letter in place of an entry that would otherwise hold up all those behind it."""
    origin = Origin(device=device, sequence=entry.sequence)
    # Base64 adds a third.
    room = 0 if config.edge.keep_text_on_device else config.stream.record_bytes // 2
    letter = DeadLetter(
        cause=cause,
        detail=_DETAILS[cause],
        worker="edge",
        origin=origin,
        position=origin,
        key=entry.verdict_id.encode(),
        record=entry.value if room else None,
        record_bytes=len(entry.value),
        truncated=len(entry.value) > room,
        timestamp=format_time(time.time()),
    )
    letter = redact_letter(letter, personal=anyone_redacts(config))
    letter.record = (letter.record or b"")[:room] or None
    return Output(config.topics.dead_letters, letter.key, msgspec.json.encode(letter))
