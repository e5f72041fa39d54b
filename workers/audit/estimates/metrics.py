"""The latest report as Prometheus gauges."""

from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from remand.workers.audit.estimates.report import Quality, Report

_RATES = {
    "remand_defect_rate": "Estimated share of the agent's outputs that are defective",
    "remand_laya_miss_rate": "Estimated share of Laya's passes that are defective",
    "remand_reviewer_recall": "Share of defective outputs failed, by people's labels",
    "remand_reviewer_false_alarm_rate": "Share of sound outputs failed, by people's labels",
}
_ALL_AGENTS = "(all)"


class EstimateCollector(Collector):
    """A scrape reads `report` and never the database. A figure that is unknown has no series."""

    report: Report | None = None

    def collect(self) -> Iterator[GaugeMetricFamily]:
        rates = {
            name: GaugeMetricFamily(name, meaning, labels=["agent", "bound"])
            for name, meaning in _RATES.items()
        }
        labels = GaugeMetricFamily(
            "remand_estimate_labels",
            "Labels that the estimates rest on, by who gave them",
            labels=["agent", "estimate", "basis"],
        )
        advice = GaugeMetricFamily(
            "remand_advice", "1 while the console gives this advice", labels=["agent", "kind"]
        )
        for agent, (misses, accuracy, given) in self._qualities().items():
            estimates = {
                "remand_defect_rate": misses.defect_rate,
                "remand_laya_miss_rate": misses.miss_rate,
            }
            if accuracy.labels:
                estimates["remand_reviewer_recall"] = accuracy.recall
                estimates["remand_reviewer_false_alarm_rate"] = accuracy.false_alarm_rate
            for name, estimate in estimates.items():
                for bound, value in zip(("estimate", "low", "high"), estimate or (), strict=False):
                    if value is not None:
                        rates[name].add_metric([agent, bound], value)
            for basis, total in {**misses.checked_by, "unjudged": misses.unjudged}.items():
                labels.add_metric([agent, "misses", basis], total)
            labels.add_metric([agent, "reviewer", "people"], accuracy.labels)
            for each in given:
                advice.add_metric([agent, each.kind], 1)
        yield from (*rates.values(), labels, advice)

    def _qualities(self) -> dict[str, Quality]:
        report = self.report
        return {**report.agents, _ALL_AGENTS: report.overall} if report else {}
