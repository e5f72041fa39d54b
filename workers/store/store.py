"""The audit store: the way in to the database for the worker, the commands and the console."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

import msgspec
from sqlalchemy import Connection, Engine, Text, cast, select

from remand.rules.redaction import redact
from remand.schemas.config.root import Config
from remand.schemas.verdict import Verdict
from remand.workers.store.backfill import fill_in
from remand.workers.store.database import open_database, unavailable_on_error
from remand.workers.store.rows import AuditRecord, to_row
from remand.workers.store.tables import verdicts
from remand.workers.store.writing import write_rows

_decode = msgspec.json.Decoder(Verdict).decode


def read_verdict(body: str) -> Verdict:
    """A release that wrote no `metadata_hashes` stored its verdicts unmasked."""
    verdict = _decode(body)
    return verdict if '"metadata_hashes":' in body else redact(verdict, personal=False)


# Batches of an older release's verdicts: enough for a small store. The audit worker does the rest.
_FILLED_AT_OPENING = 10


class AuditStore:
    """Safe to share between threads. It connects on first use, so it can be made in an outage.

    Every method raises DatabaseUnavailable while the database is down.
    """

    def __init__(self, config: Config) -> None:
        self.settings = config.audit
        self._url = config.sql_url
        self._engine: Engine | None = None
        self._opening = threading.Lock()

    @property
    def engine(self) -> Engine:
        with self._opening:
            if self._engine is None:
                engine = open_database(self._url)
                with unavailable_on_error():
                    sum(islice(fill_in(engine), _FILLED_AT_OPENING))
                self._engine = engine
            return self._engine

    @property
    def address(self) -> str:
        """The database's URL, without what could be a secret."""
        return str(self.engine.url.set(query={}))

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with unavailable_on_error(), self.engine.begin() as connection:
            yield connection

    def add(self, records: Iterable[AuditRecord]) -> Counter[str]:
        """Store the records as they are, and count the new ones by table."""
        now = time.time()
        with self.transaction() as connection:
            return write_rows(connection, [to_row(record, now) for record in records])

    def latest(self, id: str, may_read: Callable[[str], bool] = lambda _: True) -> Verdict | None:
        """The winning revision of the verdict with this id, or else of this event id's newest."""
        with self.transaction() as connection:
            for verdict_id in self._verdict_ids(connection, id, may_read):
                revisions = select(verdicts.c.body).where(verdicts.c.verdict_id == verdict_id)
                body = connection.scalar(revisions.order_by(verdicts.c.revision.desc()))
                if body and may_read((verdict := read_verdict(body)).agent):
                    return verdict
        return None

    def close(self) -> None:
        if self._engine is not None:
            self._engine.dispose()

    @staticmethod
    def _verdict_ids(
        connection: Connection, id: str, may_read: Callable[[str], bool]
    ) -> Iterator[str]:
        yield id
        v = verdicts.c
        of_event = select(v.verdict_id).where(v.event_id == id)
        # Agents number their events as they please, so several may have used this id.
        agents = connection.scalars(select(v.agent).where(v.event_id == id).distinct())
        # The cast hides the agent's index, which SQLite might prefer to the event's.
        readable = of_event.where(cast(v.agent, Text).in_(list(filter(may_read, agents))))
        yield from connection.scalars(readable.order_by(v.revision, v.at.desc()).limit(1)).all()
