"""Turn records into table rows."""

from typing import Any, NamedTuple

import jiter
import msgspec
from sqlalchemy import Table

from remand.schemas.dead_letter import DeadLetter
from remand.schemas.errors import BadRecord
from remand.schemas.feedback import Correction, Label
from remand.schemas.identity import digest, fraction
from remand.schemas.times import DAY_S, parse_time, week_of
from remand.schemas.verdict import Verdict
from remand.workers.store import tables
from remand.workers.store.tables import as_key

AuditRecord = Verdict | Label | Correction | DeadLetter

# Why a verdict waits for a person, most urgent first.
QUEUES = ("severe", "flagged", "inconclusive")


class Row(NamedTuple):
    table: Table
    values: dict[str, Any]
    record: AuditRecord

    @property
    def key(self) -> tuple[Any, ...]:
        """The primary key, as the database will hold it."""
        parts = (self.values[column.name] for column in self.table.primary_key)
        return tuple(as_key(part) if isinstance(part, str) else part for part in parts)


class _Ids(msgspec.Struct):
    id: str | int | None = None
    trace_id: str | None = None
    agent: str | None = None
    event: "_Ids | None" = None


def to_row(record: AuditRecord, fallback_s: float) -> Row:
    """The record's row. `fallback_s` stands in for a timestamp that can't be read."""
    at = time_of(record, fallback_s)
    values: dict[str, Any] = {"at": at, "body": msgspec.json.encode(record).decode()}
    if isinstance(record, DeadLetter):
        values |= {"letter_id": letter_id(record), "cause": record.cause}
        return Row(tables.dead_letters, values | letter_values(record), record)
    values["verdict_id"] = as_key(record.verdict_id)
    if isinstance(record, Correction):
        names = ("correction_id", "status", "chain_id")
        values |= {name: getattr(record, name) for name in names}
        return Row(tables.corrections, values, record)
    if not 1 <= record.revision < 2**31 - 1:
        raise BadRecord("invalid_record", "the revision is out of range")
    values["revision"] = record.revision
    if isinstance(record, Label):
        values |= {"label_id": record.label_id, "label": record.label, "queue": record.queue}
        return Row(tables.labels, values, record)
    return Row(tables.verdicts, values | _verdict_values(record, at), record)


def time_of(record: AuditRecord, fallback_s: float) -> float:
    try:
        return parse_time(record.timestamp)
    except ValueError:
        return fallback_s


def letter_id(letter: DeadLetter) -> str:
    return digest(letter.worker, letter.position, letter.timestamp)


def queue_of(verdict: Verdict) -> str | None:
    """Why a person should look at this verdict, if one should."""
    if verdict.tier == "human":
        return None
    reasons = (verdict.severe, verdict.flagged, verdict.verdict == "INCONCLUSIVE")
    return next((queue for queue, holds in zip(QUEUES, reasons, strict=True) if holds), None)


def priority_of(verdict: Verdict, at: float) -> float | None:
    """A queued verdict's rank among its agent's: its day, plus up to two if it is informative."""
    if queue_of(verdict) is None:
        return None
    judged = {call.result for call in verdict.judge_calls} & {"PASS", "FAIL"}
    if verdict.event is None or verdict.cached:
        # Nothing to read, or a repeat of a case that is in the queue already.
        informativeness = 0.0
    elif len(judged) > 1 or (verdict.sampling and verdict.verdict == "FAIL"):
        # The judges disagreed, or one overruled Laya.
        informativeness = 1.0
    elif verdict.risk is not None and 0 <= verdict.risk <= 1:
        informativeness = 1 - abs(2 * verdict.risk - 1)
    else:
        informativeness = 0.5
    return at / DAY_S + 2 * informativeness


def basis_of(verdict: Verdict) -> str:
    """Who decided: rules, laya, local_checks, judge or people."""
    if verdict.tier == "referee":
        decided = any(call.result in ("PASS", "FAIL") for call in verdict.judge_calls)
        return "judge" if decided else "local_checks"
    return "people" if verdict.tier == "human" else verdict.tier


def judge_agrees(verdict: Verdict) -> bool:
    """Local checks can overrule a judge, and that verdict is then not the judge's."""
    agrees = any(call.result == verdict.verdict for call in verdict.judge_calls)
    return agrees and verdict.verdict != "INCONCLUSIVE" and not verdict.cached


def _spot_check(verdict: Verdict) -> tuple[str, float]:
    """For one of Laya's passes, its status and chance of a check. Any other verdict has "none"."""
    sampling = verdict.sampling
    if sampling is None or not 1e-9 <= sampling.probability <= 1:
        passed_by_laya = verdict.verdict == "PASS" and verdict.tier in ("rules", "laya")
        return ("not_sampled", 0.0) if passed_by_laya else ("none", 1.0)
    if sampling.status == "not_sampled":
        return "not_sampled", sampling.probability
    checked = sampling.status == "checked" and verdict.verdict != "INCONCLUSIVE"
    return "checked" if checked else "unchecked", sampling.probability


def _verdict_values(verdict: Verdict, at: float) -> dict[str, Any]:
    spot_check, probability = _spot_check(verdict)
    readable = verdict.event is not None or bool(verdict.origin and verdict.origin.topic)
    drawable = verdict.revision == 1 and readable and spot_check != "not_sampled"
    return {
        "event_id": verdict.event_id,
        "trace_id": verdict.trace_id,
        "root_id": verdict.root_id,
        "agent": as_key(verdict.agent),
        "policy_name": as_key(verdict.policy_name),
        "verdict": verdict.verdict,
        "reason": verdict.reason,
        "tier": verdict.tier,
        "basis": basis_of(verdict),
        "spot_check": spot_check,
        "probability": probability,
        "queue": queue_of(verdict),
        "priority": priority_of(verdict, at),
        "conversation_id": verdict.conversation_id,
        "rolled_up": True,
        "week": week_of(at),
        # The week's lowest draws are its sample. Of Laya's passes only the spot checks are
        # drawn, so scaling by their chance gives every output the same chance overall.
        "draw": fraction("weekly", verdict.verdict_id) * probability if drawable else None,
        # Bounded, since PostgreSQL refuses a sum that overflows.
        "usd": min(max(verdict.cost.usd, 0.0), 1e9),
    }


def letter_values(letter: DeadLetter) -> dict[str, Any]:
    """The ids in the letter's record, even if that ends early."""
    try:
        value = jiter.from_json(letter.record or b"", partial_mode=True)
        ids = msgspec.convert(value, _Ids)
    except ValueError:
        ids = _Ids()
    ids = ids.event or ids
    return {
        "event_id": None if ids.id is None else str(ids.id),
        "trace_id": ids.trace_id,
        "agent": ids.agent or "",
    }
