"""The corrector's metrics."""

import logging
from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge

from remand.schemas.feedback import Correction
from remand.workers.runtime.metric_labels import CappedLabel

log = logging.getLogger(__name__)


class CorrectorMetrics:
    def __init__(self, registry: CollectorRegistry | None, waiting: Callable[[], int]) -> None:
        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, ["agent", *labels], registry=registry)

        self._agent = CappedLabel()
        self._silent: set[str] = set()
        self._records = counter("remand_corrections_total", "Correction records", "status")
        self._unanswered = counter(
            "remand_corrections_unanswered_total", "Requests that nobody answered"
        )
        self._skipped = counter(
            "remand_corrections_skipped_total", "FAILs that started no chain", "reason"
        )
        Gauge(
            "remand_corrections_waiting", "Requests that await an answer", registry=registry
        ).set_function(waiting)

    def skipped(self, agent: str, reason: str) -> None:
        self._skipped.labels(self._agent(agent), reason).inc()

    def committed(self, record: Correction) -> None:
        agent, is_silence = self._agent(record.agent), record.reason == "no_answer"
        self._records.labels(agent, record.status).inc()
        # It exists from the first request on, so that Prometheus sees its first rise.
        self._unanswered.labels(agent).inc(is_silence)
        if is_silence and agent not in self._silent:
            self._silent.add(agent)
            log.warning("nobody answered a correction request for agent %s", agent)
        elif record.status in ("corrected", "unverified"):
            self._silent.discard(agent)
