"""Erase a conversation, an event or a value of a metadata field from the database and the cache."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, Table, select

from remand.schemas.config.root import Config
from remand.schemas.dead_letter import DeadLetter
from remand.schemas.erasure import (
    Identifiers,
    following_marks,
    for_agent,
    mark,
    metadata_hash,
    read_identifiers,
)
from remand.schemas.feedback import Correction
from remand.workers.review.cache.stores import RedisStore
from remand.workers.store import erasing
from remand.workers.store.erasing import batches
from remand.workers.store.originals import Originals
from remand.workers.store.store import AuditStore, read_verdict
from remand.workers.store.tables import correction_steps as steps
from remand.workers.store.tables import corrections, dead_letters, labels, verdicts

_FETCH_BATCH = 2000


class Subject(NamedTuple):
    """What to erase. `field` names the metadata field, and `agent` leaves other agents alone."""

    kind: Literal["conversation", "event", "metadata"]
    value: str
    field: str = ""
    agent: str | None = None

    @property
    def mark(self) -> str:
        own = self.of_any_agent
        return own if self.agent is None else for_agent(own, self.agent)

    @property
    def of_any_agent(self) -> str:
        if self.kind == "metadata":
            return metadata_hash(self.field, self.value)
        return mark(self.kind, self.value)


@dataclass
class Erased:
    """`unchecked` counts passes from an earlier release whose metadata is nowhere to be had."""

    records: dict[str, Identifiers] = field(default_factory=dict)
    letter_ids: list[str] = field(default_factory=list)
    requests: list[Correction] = field(default_factory=list)
    labels: int = 0
    corrections: int = 0
    cache_entries: int = 0
    unchecked: int = 0


def erase(config: Config, store: AuditStore, subject: Subject, *, dry_run: bool = False) -> Erased:
    """Covers what was published until now. If it fails part of the way, run it again."""
    now = time.time()
    if not dry_run:
        with store.transaction() as connection:
            erasing.begin_erasure(connection, subject.mark, now)
    with store.transaction() as connection:
        found = _find(connection, config, subject)
    records = list(found.records.values())
    if config.redis_url:
        marks = following_marks(records) | {subject.mark: now}
        hashes = {ids.content_hash for ids in records}
        found.cache_entries = RedisStore(config.redis_url, config).erase(marks, hashes, dry_run)
    if not dry_run:
        _remove(store, found)
    return found


def _find(connection: Connection, config: Config, subject: Subject) -> Erased:
    found = Erased()
    for table in (corrections, verdicts):
        rows = _read(connection, table, _may_match(table, subject))
        found.records |= {ids.verdict_id: ids for ids in rows if subject.mark in ids.marks()}
    if subject.kind == "metadata":
        _add_unhashed(connection, config, subject, found)
    _add_chains(connection, found)

    for body in connection.scalars(select(steps.c.request).execution_options(yield_per=200)):
        ids = read_identifiers(body)
        if ids.verdict_id in found.records or subject.mark in ids.marks():
            found.requests.append(msgspec.json.decode(body, type=Correction))
    letters = select(dead_letters.c.letter_id, dead_letters.c.body).execution_options(yield_per=20)
    for letter_id, body in connection.execute(letters):
        if subject.mark in erasing.letter_marks(msgspec.json.decode(body, type=DeadLetter)):
            found.letter_ids.append(letter_id)
    for batch in batches(found.records):
        found.labels += len([*_read(connection, labels, labels.c.verdict_id.in_(batch))])
        of_them = corrections.c.verdict_id.in_(batch)
        found.corrections += len([*_read(connection, corrections, of_them)])
    return found


def _may_match(table: Table, subject: Subject) -> ColumnElement[bool]:
    """Lets the database pass over most rows, which is far quicker than decoding them."""
    if table is verdicts and subject.kind == "event":
        return (table.c.event_id == subject.value) | (table.c.root_id == subject.value)
    if subject.kind != "metadata":
        return _holds(table, subject.value)
    return _holds(table, subject.of_any_agent) | _holds(table, subject.field.rpartition(".")[2])


def _holds(table: Table, text: str) -> ColumnElement[bool]:
    return table.c.body.contains(msgspec.json.encode(text).decode()[1:], autoescape=True)


def _add_unhashed(connection: Connection, config: Config, subject: Subject, found: Erased) -> None:
    """An earlier release's plain PASS says nothing of its metadata, so its event is fetched."""
    bodies = select(verdicts.c.body).where(
        verdicts.c.revision == 1, ~_holds(verdicts, "metadata_hashes")
    )
    if subject.agent is not None:
        bodies = bodies.where(verdicts.c.agent == subject.agent)
    stored = map(read_verdict, connection.scalars(bodies.execution_options(yield_per=200)))
    bare = (verdict for verdict in stored if verdict.event is None)
    while batch := list(islice(bare, _FETCH_BATCH)):
        fetched = Originals(config).attach(batch)
        found.unchecked += len(batch) - len(fetched)
        for ids in map(read_identifiers, map(msgspec.json.encode, fetched)):
            if subject.mark in ids.marks():
                found.records[ids.verdict_id] = ids


def _add_chains(connection: Connection, found: Erased) -> None:
    """Every attempt in a chain holds the same query, history and sources."""
    chains = {(ids.chain_mark, ids.conversation_id) for ids in found.records.values()}
    attempts = {ids.root_id for ids in found.records.values() if ids.root_id}
    for batch in batches({ids.root_id or ids.event_id or "" for ids in found.records.values()}):
        firsts = verdicts.c.event_id.in_(attempts.intersection(batch))
        for ids in _read(connection, verdicts, verdicts.c.root_id.in_(batch) | firsts):
            if (ids.chain_mark, ids.conversation_id) in chains:
                found.records[ids.verdict_id] = ids


def _read(
    connection: Connection, table: Table, where: ColumnElement[bool]
) -> Iterator[Identifiers]:
    bodies = select(table.c.body).where(where).execution_options(yield_per=200)
    return map(read_identifiers, connection.scalars(bodies))


def _remove(store: AuditStore, found: Erased) -> None:
    with store.transaction() as connection:
        erasing.remove_letters(connection, found.letter_ids)
        erasing.close_steps(connection, found.requests)
    # In short transactions, since the workers wait meanwhile.
    for batch in batches(found.records):
        with store.transaction() as connection:
            erasing.remove_verdicts(connection, [found.records[key] for key in batch])
    with store.transaction() as connection:
        if connection.dialect.name == "sqlite":
            # The log still holds the pages as they were.
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
