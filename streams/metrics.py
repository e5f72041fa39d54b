"""The stream loop's metrics."""

from typing import Any
from weakref import WeakKeyDictionary

from prometheus_client import CollectorRegistry, Counter, Gauge

# The loops of one worker share a registry, which takes each name once.
_families: WeakKeyDictionary[CollectorRegistry, dict[str, Any]] = WeakKeyDictionary()


class StreamMetrics:
    """Each series is labelled with the worker's name. With no registry they are kept unseen."""

    def __init__(self, worker: str, registry: CollectorRegistry | None) -> None:
        known = {} if registry is None else _families.setdefault(registry, {})

        def family(name: str, meaning: str, *labels: str) -> Counter:
            made = known.get(name) or Counter(name, meaning, ["worker", *labels], registry=registry)
            known[name] = made
            return made

        def counter(name: str, meaning: str) -> Counter:
            return family(name, meaning).labels(worker)

        def gauge(name: str, meaning: str) -> Gauge:
            made = known.get(name) or Gauge(name, meaning, ["worker"], registry=registry)
            known[name] = made
            return made.labels(worker)

        self._worker = worker
        self._dead_letters = family("remand_dead_letters_total", "Committed dead letters", "cause")
        self.dead_letters("internal_error")
        self.records = counter("remand_stream_records_total", "Records finished and committed")
        self.commits = counter("remand_stream_commits_total", "Transactions committed")
        self.aborts = counter("remand_stream_aborts_total", "Transactions aborted or in doubt")
        self.retries = counter("remand_stream_retries_total", "Tries after an outage")
        self.requeued = counter("remand_stream_requeued_total", "Waiters moved to the end")
        self.rebalances = counter("remand_stream_rebalances_total", "Assignments received")
        self.deleted = counter(
            "remand_stream_deleted_unread_total", "Offsets that Kafka deleted unfinished"
        )
        self.replaced = counter(
            "remand_stream_topics_replaced_total", "Times a topic was found cut short or made anew"
        )
        self.deferred = gauge("remand_stream_deferred_records", "Large records that wait for room")
        self.lag = gauge(
            "remand_stream_lag_records", "Records of the assigned partitions still to finish"
        )
        self.oldest = gauge(
            "remand_stream_oldest_waiting_seconds", "Age of the oldest record in hand"
        )
        self.in_flight = gauge("remand_stream_in_flight_records", "Records begun and not finished")
        self.partitions = gauge("remand_stream_partitions", "Partitions assigned")

    def dead_letters(self, cause: str) -> Counter:
        return self._dead_letters.labels(self._worker, cause)
