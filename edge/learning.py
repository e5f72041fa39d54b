"""A device's part in learning: it keeps the heads for use offline, and its labels to itself."""

import logging
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager

import msgspec

from remand.schemas.erasure import Identifiers, metadata_hashes
from remand.schemas.errors import BadRecord, RemandError
from remand.schemas.event import Event
from remand.schemas.folders import private_file
from remand.schemas.identity import content_hash
from remand.schemas.learning import LEAST_LABELS, Erasure, HeadRecord
from remand.streams.handler import Output
from remand.streams.scan import partitions_of
from remand.streams.send import send
from remand.workers.heads import Heads, follow_heads
from remand.workers.learner.examples import Example, Scored, score
from remand.workers.review.policies import Policies
from remand.workers.review.scoring.learned import base_of

log = logging.getLogger(__name__)

MAX_LABELS = 1000
_SCHEMA = """
CREATE TABLE IF NOT EXISTS labels (
    agent TEXT, content_hash TEXT, at REAL, fails INTEGER, event BLOB,
    PRIMARY KEY (agent, content_hash)
);
CREATE TABLE IF NOT EXISTS heads (id INTEGER PRIMARY KEY, records BLOB);
"""


class DeviceLearning:
    """Of what it stores, only a HeadUpdate ever leaves: numbers, under the names of features."""

    def __init__(self, policies: Policies, device: str) -> None:
        self._policies, self._config, self._device = policies, policies.config, device
        self._path = private_file(self._config.data_path / "edge" / "learning.db")
        self._lock = threading.Lock()
        self._sent: dict[str, tuple[str, int]] = {}
        self._scored: dict[str, dict[tuple[str, str], Scored | None]] = {}
        self._heads = Heads(self._config, self._stored_heads())
        self._stored = self._heads.records

    def follow(self) -> AbstractContextManager[None]:
        return follow_heads(self._policies, self._heads, wait_s=0, after_read=self._after_read)

    def add_label(self, event: Event, fails: bool) -> int:
        """Keep it in place of any earlier label of this content. Returns the agent's count."""
        if score(event, self._policies.configured(event.agent)) is None:
            raise BadRecord("invalid_event", "a label needs one output with claims, and evidence")
        row = event.agent, content_hash(event), time.time(), fails, msgspec.json.encode(event)
        with self._database() as database:
            database.execute("INSERT OR REPLACE INTO labels VALUES (?, ?, ?, ?, ?)", row)
            database.execute(
                "DELETE FROM labels WHERE rowid IN "
                "(SELECT rowid FROM labels WHERE agent = ? ORDER BY at DESC LIMIT -1 OFFSET ?)",
                (event.agent, MAX_LABELS),
            )
            count = database.execute("SELECT count(*) FROM labels WHERE agent = ?", (event.agent,))
            return int(count.fetchone()[0])

    def take_part(self) -> None:
        """Send an update for each agent whose present round this device hasn't yet joined."""
        with self._database() as database:
            enough = "SELECT agent FROM labels GROUP BY agent HAVING count(*) >= ?"
            agents = [agent for (agent,) in database.execute(enough, (LEAST_LABELS,))]
        for agent in agents:
            policy = self._policies.configured(agent)
            if policy.scorer is None:
                continue
            start = self._heads.round(agent, base_of(policy.settings.laya, policy.scorer))
            if self._sent.get(agent) == (start.base, start.number):
                continue
            # A broker that creates topics on first use would make this one uncompacted.
            partitions_of(self._config, topic := self._config.topics.head_updates)
            if len(examples := self._examples(agent, start.base)) >= LEAST_LABELS:
                # A device that has no labels is spared scipy's memory.
                from remand.workers.learner.federation import make_update

                update = make_update(examples, start, self._device, bool(policy.settings.laya.head))
                key = f"{self._device}/{agent}".encode()
                send(self._config, [Output(topic, key, msgspec.json.encode(update))])
                self._sent[agent] = start.base, start.number

    def _after_read(self) -> None:
        if (records := self._heads.records) != self._stored:
            new = (each for key, each in records.items() if each != self._stored.get(key))
            if erased := {each.mark: each.until for each in new if isinstance(each, Erasure)}:
                self._erase(erased)
            with self._database() as database:
                value = msgspec.json.encode(list(records.values()))
                database.execute("INSERT OR REPLACE INTO heads VALUES (1, ?)", (value,))
            self._stored = records
        if self._config.edge.keep_text_on_device:
            self.take_part()

    def _erase(self, until_by_mark: dict[str, float]) -> None:
        with self._database() as database:
            found = [
                (rowid,)
                for rowid, at, event in database.execute("SELECT rowid, at, event FROM labels")
                if any(at <= until_by_mark.get(mark, 0) for mark in _marks(event))
            ]
            database.executemany("DELETE FROM labels WHERE rowid = ?", found)

    def _examples(self, agent: str, base: str) -> list[Example]:
        policy = self._policies.configured(agent)
        known, scored, examples = self._scored.get(agent, {}), {}, []
        with self._database() as database:
            labels = "SELECT content_hash, fails FROM labels WHERE agent = ? ORDER BY at"
            rows = database.execute(labels, (agent,)).fetchall()
        for content, fails in rows:
            key = base, content
            if key not in known and (event := self._event(agent, content)):
                known[key] = score(event, policy)
            scored[key] = found = known.get(key)
            if found:
                examples.append(Example(found, bool(fails)))
        self._scored[agent] = scored
        return examples

    def _event(self, agent: str, content: str) -> Event | None:
        with self._database() as database:
            query = "SELECT event FROM labels WHERE agent = ? AND content_hash = ?"
            row = database.execute(query, (agent, content)).fetchone()
        return msgspec.json.decode(row[0], type=Event) if row else None

    def _stored_heads(self) -> list[HeadRecord]:
        try:
            with self._database() as database:
                database.executescript(_SCHEMA)
                row = database.execute("SELECT records FROM heads").fetchone()
            return msgspec.json.decode(row[0], type=list[HeadRecord]) if row else []
        except (RemandError, ValueError) as error:
            log.warning("no learned heads until Kafka answers: %s", error)
            return []

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, closing(sqlite3.connect(self._path)) as database, database:
                # Otherwise the text of a deleted label would stay in the file.
                database.execute("PRAGMA secure_delete = ON")
                yield database
        except sqlite3.Error as error:
            raise RemandError(f"can't use {self._path}: {error}") from error


def _marks(stored: bytes) -> set[str]:
    event = msgspec.json.decode(stored, type=Event)
    return Identifiers(
        verdict_id="",
        agent=event.agent,
        event_id=event.id,
        root_id=event.root_id,
        conversation_id=event.conversation_id,
        metadata_hashes=metadata_hashes(event.metadata, None),
    ).marks()
