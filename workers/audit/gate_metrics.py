"""Count the verdicts that gates publish. An agent's process has no metrics of ours to scrape."""

from prometheus_client import CollectorRegistry, Counter

from remand.schemas.escalation import Escalation
from remand.schemas.verdict import Verdict
from remand.workers.runtime.metrics import VerdictMetrics


class GateMetrics(VerdictMetrics):
    def __init__(self, registry: CollectorRegistry) -> None:
        super().__init__(registry)
        self._decisions = Counter(
            "remand_gate_decisions_total",
            "What gates allowed and blocked",
            ["agent", "decision", "reason"],
            registry=registry,
        )

    def note(self, record: object) -> None:
        if isinstance(record, Verdict) and record.gate and record.revision == 1:
            outcomes: list[Verdict | Escalation] = [record]
            self.count(outcomes)
            self._decisions.labels(
                self._agent(record.agent), self._code(record.gate), self._code(record.reason)
            ).inc()
