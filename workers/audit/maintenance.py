"""The audit worker's slow jobs: the estimates, pruning, the sample's texts, the backfill."""

import logging
import threading
import time
from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Counter
from sqlalchemy import select

from remand.schemas.times import DAY_S, WEEK_S, week_of
from remand.streams.clients import KafkaUnreachable
from remand.workers.audit.estimates.metrics import EstimateCollector
from remand.workers.audit.estimates.report import build_report
from remand.workers.store.backfill import fill_in
from remand.workers.store.database import DatabaseUnavailable, unavailable_on_error
from remand.workers.store.erasing import batches
from remand.workers.store.originals import Originals
from remand.workers.store.store import AuditStore
from remand.workers.store.tables import labels
from remand.workers.store.weekly_sample import read_sample
from remand.workers.store.writing import prune

log = logging.getLogger(__name__)

# SQLite has one writer and no queue for it, so others need a gap between two batches.
_GAP_S = 0.1


class Maintenance(threading.Thread):
    def __init__(
        self, store: AuditStore, originals: Originals, registry: CollectorRegistry
    ) -> None:
        super().__init__(name="remand-audit-maintenance", daemon=True)
        self._store = store
        self._originals = originals
        self._sampled: set[str] = set()
        self._closing = threading.Event()
        self._estimates = EstimateCollector()
        registry.register(self._estimates)
        self._pruned = Counter(
            "remand_audit_pruned_rows_total", "Rows deleted by retention", registry=registry
        )

    def run(self) -> None:
        while not self._closing.is_set():
            try:
                self._estimates.report = build_report(self._store, time.time())
                self._prune()
                self._keep_sample()
                self._run_batches(fill_in(self._store.engine))
            except DatabaseUnavailable as error:
                # No figure is better than a stale one.
                self._estimates.report = None
                log.warning("no estimates or pruning this time: %s", error)
            except KafkaUnreachable as error:
                log.warning("can't fetch the weekly sample's texts: %s", error)
            except Exception:
                log.exception("maintenance failed")
            self._closing.wait(self._store.settings.refresh_s)

    def close(self) -> None:
        self._closing.set()
        self.join(10)

    def _keep_sample(self) -> None:
        """People label a week when it is over, by which time the topic has dropped its start."""
        size, this_week = self._store.settings.weekly_sample, week_of(time.time())
        with self._store.transaction() as connection:
            weeks = [read_sample(connection, week, size) for week in (this_week - 1, this_week)]
            # A label is of use only with its event, which must outlive the topic too.
            recent = select(labels.c.verdict_id).where(labels.c.at > time.time() - 2 * WEEK_S)
            members = set(connection.scalars(recent))
        members |= {verdict_id for week in weeks for verdict_id, _ in week}
        for batch in batches(members - self._sampled):
            self._originals.restore(self._store, batch)
        self._sampled = members

    def _prune(self) -> None:
        days = self._store.settings.retention_days
        if days is None:
            return
        batches = prune(self._store.engine, time.time() - days * DAY_S)
        self._run_batches(batches, self._pruned.inc)

    def _run_batches(
        self, batches: Iterator[int], count: Callable[[int], None] = lambda _: None
    ) -> None:
        """A long backlog takes several rounds, so that the estimates stay fresh."""
        deadline_s = time.monotonic() + max(self._store.settings.refresh_s, 10)
        with unavailable_on_error():
            for rows in batches:
                count(rows)
                if rows and (self._closing.wait(_GAP_S) or time.monotonic() > deadline_s):
                    break
