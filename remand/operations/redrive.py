"""Send dead letters' records in again, each once."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec
from sqlalchemy import select

from remand.rules.redaction import MASK
from remand.schemas.config.root import Config
from remand.schemas.dead_letter import DeadLetter
from remand.schemas.errors import BadRecord
from remand.schemas.wire import decode_record
from remand.streams.cluster_info import ClusterInfo
from remand.streams.handler import ORIGIN_HEADER, Output, Record
from remand.streams.scan import scan
from remand.streams.send import Sender
from remand.workers.runtime.attempt_loop import attempt_worker
from remand.workers.store.database import insert_into
from remand.workers.store.rows import letter_id
from remand.workers.store.store import AuditStore
from remand.workers.store.tables import redrives

# On a record that was sent again, the id of the dead letter that it came from.
REDRIVE_HEADER = "remand-redrive"

_BATCH_LETTERS = 200
_BATCH_BYTES = 16 * 1024 * 1024


# Why a letter was not sent, by its state.
LEFT = {
    "sent_before": "already sent by an earlier run",
    "failed_again": "failed again after a redrive; --again sends them once more",
    "not_an_input": "not from an input, so other subscribers would get them twice",
    "unreadable": "with no record in them to send",
    "gone": "cut short or masked, and the original is no longer on its topic",
    "too_large": "too large for stream.record_bytes",
}


class Choice(NamedTuple):
    """Which letters to send. `again` includes those whose record was redriven and failed anew.

    With `letter_ids`, only those are sent, and the reading stops once all have been seen.
    """

    causes: tuple[str, ...] = ()
    since_s: float | None = None
    until_s: float | None = None
    again: bool = False
    letter_ids: frozenset[str] = frozenset()


class Result(NamedTuple):
    """`state` is sent, sent_before, failed_again, gone, too_large, not_an_input or unreadable."""

    state: str
    letter: DeadLetter | None


class _Escalation(msgspec.Struct):
    event: msgspec.Raw


def redrive(
    config: Config, store: AuditStore, choice: Choice, *, dry_run: bool = False
) -> Iterator[Result]:
    cluster = ClusterInfo(config)
    unseen = set(choice.letter_ids)
    with Sender(config, timeout_s=10) as sender:
        records = scan(config, config.topics.dead_letters, choice.since_s, choice.until_s)
        for batch in _batches(records):
            letters = [_read(record) for record in batch]
            yield from (Result("unreadable", None) for letter in letters if letter is None)
            chosen = {
                letter_id(letter): letter
                for letter in letters
                if letter and (not choice.causes or letter.cause in choice.causes)
            }
            if choice.letter_ids:
                chosen = {key: chosen[key] for key in chosen.keys() & unseen}
                unseen -= chosen.keys()
            with store.transaction() as connection:
                done = select(redrives.c.letter_id).where(redrives.c.letter_id.in_(chosen))
                sent_before = set(connection.scalars(done))
            ready: dict[str, Output] = {}
            for key, letter in chosen.items():
                plan = (
                    "sent_before" if key in sent_before else _plan(config, cluster, letter, choice)
                )
                if isinstance(plan, str):
                    yield Result(plan, letter)
                else:
                    ready[key] = plan
            sent = set(ready) if dry_run or not ready else _send_once(store, sender, ready)
            yield from (Result("sent" if k in sent else "sent_before", chosen[k]) for k in ready)
            if choice.letter_ids and not unseen:
                return


def _send_once(store: AuditStore, sender: Sender, ready: dict[str, Output]) -> set[str]:
    """The marks commit only after Kafka has the records, and hold off a second run until then."""
    with store.transaction() as connection:
        insert = insert_into(connection, redrives).on_conflict_do_nothing()
        marks = [{"letter_id": key, "at": time.time()} for key in sorted(ready)]
        ours = set(connection.scalars(insert.returning(redrives.c.letter_id), marks))
        sender.send(output for key, output in ready.items() if key in ours)
    return ours


def _plan(config: Config, cluster: ClusterInfo, letter: DeadLetter, choice: Choice) -> Output | str:
    """The record to send, or the state of a letter that stays."""
    topics, topic = config.topics, letter.position.topic
    worker = letter.worker.removesuffix(attempt_worker(""))
    escalated = worker == "referee" and topic in (topics.escalations, topics.attempt_escalations)
    # A verdict that one subscriber choked on would reach all the others twice.
    is_input = worker in ("laya", "ingest") and (
        topic in (topics.outputs, topics.attempts) or topic not in topics
    )
    if topic is None or not (escalated or is_input):
        return "not_an_input"
    if not choice.again and any(name == REDRIVE_HEADER for name, _ in letter.headers):
        return "failed_again"
    key, value, headers = letter.key, letter.record, letter.headers
    if letter.truncated or letter.masked:
        record = next(cluster.records_at([letter.position]), None)
        # A topic that was made anew holds some other record at that position.
        if record is None or len(record.value or b"") != letter.record_bytes:
            return "gone"
        pairs = zip(value or b"", record.value or b"", strict=False)
        if not all(kept in (original, ord(MASK)) for kept, original in pairs):
            return "gone"
        key, value, headers = record.key, record.value, list(record.headers)
    if value is None:
        return "unreadable"
    if escalated:
        # The letter stays the outcome of the first record, so the event enters as a new one.
        try:
            value = bytes(decode_record(value, _Escalation).event)
        except BadRecord:
            return "unreadable"
        topic, key, headers = topics.outputs, None, []
    kept = [header for header in headers if header[0] not in (ORIGIN_HEADER, REDRIVE_HEADER)]
    output = Output(topic, key, value, [(REDRIVE_HEADER, letter_id(letter).encode()), *kept])
    return output if output.size <= config.stream.output_bytes else "too_large"


def _read(record: Record) -> DeadLetter | None:
    try:
        return decode_record(record.value, DeadLetter)
    except BadRecord:
        return None


def _batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    batch: list[Record] = []
    size = 0
    for record in records:
        batch.append(record)
        size += len(record.value or b"")
        if len(batch) == _BATCH_LETTERS or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch
