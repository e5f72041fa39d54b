"""A plain PASS is published without its event. Fetch that from the input topic, while it lasts."""

from collections.abc import Collection, Iterable
from contextlib import suppress

import msgspec
from sqlalchemy import select, update

from remand.schemas.config.root import Config
from remand.schemas.errors import BadRecord, Unavailable
from remand.schemas.identity import content_hash
from remand.schemas.verdict import Verdict
from remand.streams.cluster_info import ClusterInfo
from remand.streams.input_reader import input_reader
from remand.workers.store.privacy import Privacy
from remand.workers.store.store import AuditStore, read_verdict
from remand.workers.store.tables import verdicts


def is_fetchable(verdict: Verdict) -> bool:
    return verdict.event is None and verdict.origin is not None and bool(verdict.origin.topic)


class Originals:
    """Connects to Kafka on first need."""

    def __init__(self, config: Config, privacy: Privacy | None = None) -> None:
        self._config = config
        self._privacy = privacy or Privacy(config)
        self._reader = input_reader(config)

    def attach(self, bare: Iterable[Verdict]) -> list[Verdict]:
        """Give these verdicts their events, redacted as policy says. Returns those that got one."""
        wanted = {
            (v.origin.topic, v.origin.partition, v.origin.offset): v
            for v in bare
            if v.origin and is_fetchable(v)
        }
        if not wanted:
            return []
        found = []
        positions = [verdict.origin for verdict in wanted.values() if verdict.origin]
        for record in ClusterInfo(self._config).records_at(positions):
            verdict = wanted[record.topic, record.partition, record.offset]
            with suppress(BadRecord, Unavailable):
                event = self._reader.read(record.value, verdict.event_id, record.headers)
                # A topic that was made anew, or a changed field mapping, gives some other event.
                if content_hash(event) == verdict.content_hash:
                    verdict.event = self._privacy.protect_event(event, verdict)
                    found.append(verdict)
        return found

    def restore(self, store: AuditStore, verdict_ids: Collection[str]) -> int:
        """Keep these verdicts' events in the store from now on. Returns how many were fetched."""
        v = verdicts.c
        with store.transaction() as connection:
            bodies = select(v.body).where(v.verdict_id.in_(verdict_ids), v.revision == 1)
            bare = list(filter(is_fetchable, map(read_verdict, connection.scalars(bodies))))
        found = self.attach(bare)
        with store.transaction() as connection:
            for verdict in found:
                row = update(verdicts).where(v.verdict_id == verdict.verdict_id, v.revision == 1)
                connection.execute(row.values(body=msgspec.json.encode(verdict).decode()))
        return len(found)
