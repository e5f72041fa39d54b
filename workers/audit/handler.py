"""Gather records from the topics, and store them before their offsets are committed."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from prometheus_client import CollectorRegistry, Counter, Gauge

from remand.schemas.config.root import Config
from remand.schemas.dead_letter import DeadLetter
from remand.schemas.errors import Unavailable
from remand.schemas.feedback import Correction, Label
from remand.schemas.verdict import Verdict
from remand.schemas.wire import decode_record
from remand.streams.handler import Handler, Outputs, Record
from remand.workers.audit.bigquery import BigQuerySink, BigQueryUnavailable
from remand.workers.audit.gate_metrics import GateMetrics
from remand.workers.store.database import DatabaseUnavailable
from remand.workers.store.erasing import without_erased
from remand.workers.store.privacy import Privacy
from remand.workers.store.rows import AuditRecord, Row, to_row
from remand.workers.store.store import AuditStore
from remand.workers.store.writing import write_rows

log = logging.getLogger(__name__)

_RETRY_S = 1.0


@dataclass
class _Sink:
    name: str
    write: Callable[[Sequence[Row]], None]
    waiting: list[Row] = field(default_factory=list)
    down: bool = False


class AuditHandler(Handler):
    """Rows wait here until `tick`. If they can't be stored, the commit is put off.

    The loop stops reading while it can't commit, which bounds what waits.
    """

    def __init__(
        self,
        config: Config,
        store: AuditStore,
        privacy: Privacy,
        registry: CollectorRegistry,
        bigquery: BigQuerySink | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        topics = config.topics
        self.kinds: dict[str, type[AuditRecord]] = {
            topics.verdicts: Verdict,
            topics.corrections: Correction,
            topics.labels: Label,
            topics.dead_letters: DeadLetter,
        }
        self._store = store
        self._privacy = privacy
        self._clock = clock
        self._retry_at_s = 0.0
        self._gate_metrics = GateMetrics(registry)
        self._stored = Counter(
            "remand_audit_records_total", "New records stored", ["table"], registry=registry
        )
        self._up = Gauge("remand_audit_sink_up", "0 while writes fail", ["sink"], registry=registry)
        self._sinks = [_Sink("sql", self._write_sql)]
        if bigquery:
            refused = Counter(
                "remand_audit_bigquery_refused_rows_total",
                "Rows refused as invalid",
                registry=registry,
            )
            self._sinks.append(
                _Sink("bigquery", lambda rows: refused.inc(bigquery.write(self._kept(rows))))
            )
        for table in ("verdicts", "corrections", "labels", "dead_letters"):
            self._stored.labels(table)
        for sink in self._sinks:
            self._up.labels(sink.name).set(1)

    def handle(self, record: Record) -> Outputs:
        read: AuditRecord = decode_record(record.value, self.kinds[record.topic])
        self._gate_metrics.note(read)
        row = to_row(self._privacy.protect(read), record.timestamp_ms / 1000)
        for sink in self._sinks:
            sink.waiting.append(row)
        return ()

    def tick(self) -> Outputs:
        if self._clock() >= self._retry_at_s:
            for sink in self._sinks:
                if sink.waiting:
                    self._flush(sink)
        if behind := [sink.name for sink in self._sinks if sink.waiting]:
            raise Unavailable(f"can't write to {' or '.join(behind)}")
        return ()

    def _flush(self, sink: _Sink) -> None:
        try:
            sink.write(sink.waiting)
        except (DatabaseUnavailable, BigQueryUnavailable) as error:
            if not sink.down:
                log.warning("%s; records wait on their topics", error)
            sink.down = True
            self._retry_at_s = self._clock() + _RETRY_S
        else:
            if sink.down:
                log.info("writing to %s again", sink.name)
            sink.down, sink.waiting = False, []
        self._up.labels(sink.name).set(not sink.down)

    def _kept(self, rows: Sequence[Row]) -> Sequence[Row]:
        with self._store.transaction() as connection:
            return without_erased(connection, rows)

    def _write_sql(self, rows: Sequence[Row]) -> None:
        with self._store.transaction() as connection:
            written = write_rows(connection, rows)
        for table, total in written.items():
            self._stored.labels(table).inc(total)
