"""Records and helpers for tests of the audit store and the console."""

import time
from contextlib import closing

import msgspec
import yaml
from sqlalchemy import func, select

from remand.schemas.config.load import load_config
from remand.schemas.dead_letter import DeadLetter
from remand.schemas.event import Event, Source
from remand.schemas.feedback import Correction, Label
from remand.schemas.identity import content_hash
from remand.schemas.times import format_time
from remand.schemas.verdict import EvidenceSpan, Issue, JudgeCall, Origin, Sampling, Verdict
from remand.streams.handler import Output
from remand.streams.scan import scan
from remand.streams.send import send
from remand.workers.store import tables
from remand.workers.store.store import AuditStore

SOURCE = "Gift cards are final. Returns are taken for 30 days."
OUTPUT = "Yes, within 90 days."


def event(name="a", output=OUTPUT, **fields):
    fields = {"agent": "support-bot", "query": "Can I return it?", **fields}
    fields.setdefault("sources", [Source(SOURCE, "policy")])
    return Event(id=f"event-{name}", output=output, **fields)


def passed(name="a", age_s=0, **fields):
    """One of Laya's passes that was not drawn for a spot check."""
    defaults = {
        "verdict_id": f"verdict-{name}",
        "event_id": f"event-{name}",
        "agent": "support-bot",
        "content_hash": content_hash(fields.get("event") or event(name)),
        "verdict": "PASS",
        "reason": "supported",
        "tier": "laya",
        "risk": 0.02,
        "sampling": Sampling(0.05),
        "policy_version": "v1",
        "timestamp": format_time(time.time() - age_s),
    }
    return Verdict(**defaults | fields)


def failed(name="a", **fields):
    defaults = {
        "verdict": "FAIL",
        "reason": "contradicted",
        "risk": 0.93,
        "sampling": None,
        "event": event(name, agent=fields.get("agent", "support-bot")),
        "issues": [Issue("faithfulness", "The source says 30 days.", "/output", 12, 19)],
        "evidence_spans": [
            EvidenceSpan(source_id="policy", source_index=0, text=SOURCE[22:], start=22, end=52)
        ],
    }
    return passed(name, **defaults | fields)


def judged(name, outcome, **fields):
    """A verdict that a judge gave."""
    calls = [JudgeCall(judge="main", result=outcome)]
    defaults = {"tier": "referee", "judge_calls": calls, "sampling": None, "event": event(name)}
    return (failed if outcome == "FAIL" else passed)(name, **defaults | fields)


def label(verdict, outcome, **fields):
    fields = {"revision": 2, "timestamp": verdict.timestamp, **fields}
    ids = {"label_id": f"{verdict.verdict_id}-{fields['revision']}", "agent": verdict.agent}
    return Label(verdict_id=verdict.verdict_id, label=outcome, **ids, **fields)


def correction(verdict, status="requested", **fields):
    copied = {n: getattr(verdict, n) for n in ("agent", "verdict_id", "event_id", "timestamp")}
    ids = {"correction_id": f"{verdict.verdict_id}-{status}", "chain_id": "chain", "attempt": 1}
    return Correction(status=status, root_id=verdict.event_id, **ids | copied | fields)


def letter(position=None, record=b"{", age_s=0, **fields):
    position = position or Origin(topic="remand.outputs", partition=0, offset=7)
    defaults = {"cause": "invalid_json", "detail": "It ends early.", "worker": "laya"}
    defaults |= {"origin": position, "record_bytes": len(record or b"")}
    timestamp = format_time(time.time() - age_s)
    return DeadLetter(position=position, record=record, timestamp=timestamp, **defaults | fields)


def write_config(folder, **settings):
    """A config file whose store is in the folder, and the config that it loads as."""
    path = folder / "remand.yaml"
    path.write_text(yaml.safe_dump({"data_dir": str(folder), **settings}))
    return str(path), load_config(path)


def store_records(config, *records):
    with closing(AuditStore(config)) as store:
        store.add(records)


def publish(config, *records):
    topics = config.topics
    by_kind = {Verdict: topics.verdicts, Label: topics.labels, Correction: topics.corrections}
    by_kind |= {DeadLetter: topics.dead_letters, Event: topics.outputs}
    outputs = [
        Output(by_kind.get(type(record), topics.escalations), b"k", msgspec.json.encode(record))
        for record in records
    ]
    send(config, outputs)


def publish_inputs(config, *values):
    """Put events or bytes on one partition of the input topic, and return their positions."""
    encoded = [v if isinstance(v, bytes) else msgspec.json.encode(v) for v in values]
    send(config, [Output(config.topics.outputs, b"k", value) for value in encoded])
    return [record.position for record in scan(config, config.topics.outputs)][-len(values) :]


def counts(store):
    """Rows by table, and the sum of the tallies."""
    with store.transaction() as connection:
        totals = {
            name: connection.scalar(select(func.count()).select_from(getattr(tables, name)))
            for name in ("verdicts", "labels", "corrections", "dead_letters")
        }
        return totals | {
            "tallied": connection.scalar(select(func.sum(tables.tallies.c.total))) or 0
        }
