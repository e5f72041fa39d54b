"""Metrics on the outcomes of review. Workers count an outcome once it is committed."""

import logging
from collections import Counter as Tally
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram

from remand.schemas.escalation import Escalation, LayaOpinion
from remand.schemas.verdict import CandidateVerdict, Tier, Verdict
from remand.streams.handler import Outputs
from remand.workers.runtime.histogram import BulkHistogram
from remand.workers.runtime.metric_labels import CappedLabel
from remand.workers.runtime.outcomes import OutcomeOutput, PlainPass

_LATENCY_BUCKETS_S = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 900)
_CONFIDENCE_BUCKETS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_ACTIONS = {"PASS": "pass", "FAIL": "reject", "INCONCLUSIVE": "inconclusive"}
_kind = attrgetter("agent", "verdict", "reason", "tier")

log = logging.getLogger(__name__)


class VerdictMetrics:
    """What both tiers report."""

    def __init__(self, registry: CollectorRegistry | None) -> None:
        self._registry = registry
        self._agent = CappedLabel()
        self._code = CappedLabel()
        self._verdicts = self._counter(
            "remand_verdicts_total", "Verdicts written", "agent", "verdict", "reason", "tier"
        )
        self._conflicts = self._counter("remand_conflicts_total", "Conflicts found", "type")
        self._degraded = self._counter(
            "remand_degraded_total", "Verdicts that lacked a check", "cause"
        )
        self._confidence = self._by_tier(
            "remand_confidence", "Confidence scores of verdicts", _CONFIDENCE_BUCKETS
        )
        self._latency = self._by_tier(
            "remand_verdict_latency_seconds",
            "From an event's publication to its verdict",
            _LATENCY_BUCKETS_S,
        )
        self._criteria = Histogram(
            "remand_criterion_score",
            "Judges' scores on the operator's own criteria",
            ["agent", "criterion"],
            buckets=(1, 2, 3, 4, 5),
            registry=registry,
        )

    def committed(self, outputs: Outputs) -> None:
        self.count([output.outcome for output in outputs if isinstance(output, OutcomeOutput)])

    def count(self, outcomes: Sequence[Verdict | Escalation | PlainPass]) -> None:
        verdicts: list[Verdict | PlainPass] = []
        for each in outcomes:
            if isinstance(each, PlainPass):
                verdicts.append(each)
            elif isinstance(each, Verdict):
                verdicts.append(each)
                self._count_details(each)
            else:
                self._count_escalation(each)
        # Tallied first, since finding a labelled child costs more than the counting.
        kinds = Tally(map(_kind, verdicts))
        for (agent, outcome, reason, tier), total in kinds.items():
            self._count_kind(self._agent(agent), outcome, reason, tier, total)
        for tier in {kind[-1] for kind in kinds}:
            own = [verdict for verdict in verdicts if verdict.tier == tier]
            self._confidence.observe(tier, [verdict.confidence_score for verdict in own])
            self._latency.observe(tier, [verdict.latency_ms / 1000 for verdict in own])
        is_debugging = log.isEnabledFor(logging.DEBUG)
        for verdict in verdicts:
            if verdict.verdict == "INCONCLUSIVE" or is_debugging:
                level = logging.WARNING if verdict.verdict == "INCONCLUSIVE" else logging.DEBUG
                ids = {"verdict_id": verdict.verdict_id, "trace_id": verdict.trace_id}
                log.log(level, "%s: %s", verdict.verdict, verdict.reason, extra=ids)

    def _count_escalation(self, escalation: Escalation) -> None:
        """Only Laya escalates."""

    def _count_details(self, verdict: Verdict) -> None:
        for conflict in verdict.conflicts:
            self._conflicts.labels(self._code(conflict.type)).inc()
        for name, score in verdict.criteria.items():
            self._criteria.labels(self._agent(verdict.agent), self._code(name)).observe(score)
        if verdict.degraded:
            self._degraded.labels(self._code(verdict.degraded)).inc()

    def _count_kind(self, agent: str, outcome: str, reason: str, tier: str, total: int) -> None:
        self._verdicts.labels(agent, outcome, self._code(reason), tier).inc(total)

    def _by_tier(self, name: str, description: str, buckets: Sequence[float]) -> BulkHistogram:
        histogram = BulkHistogram(name, description, "tier", get_args(Tier), buckets)
        if self._registry is not None:
            self._registry.register(histogram)
        return histogram

    def _counter(self, name: str, description: str, *labels: str) -> Counter:
        return Counter(name, description, labels, registry=self._registry)


class LayaMetrics(VerdictMetrics):
    """Adds what only Laya knows: its actions, and the rules that were hit."""

    def __init__(self, registry: CollectorRegistry | None) -> None:
        super().__init__(registry)
        self._actions = self._counter(
            "remand_actions_total", "What Laya did with events", "agent", "action"
        )
        self._escalations = self._counter(
            "remand_escalations_total", "Escalations", "agent", "reason"
        )
        self._hits = self._counter("remand_rule_hits_total", "Events that triggered a rule", "rule")
        self._crashes = self._counter(
            "remand_rule_errors_total", "Events on which a rule crashed", "rule"
        )

    def declare_rules(self, rule_ids: Iterable[str]) -> None:
        """A rule that never fires then shows as zero."""
        for rule_id in rule_ids:
            self._hits.labels(rule_id)
            self._crashes.labels(rule_id)

    def _count_escalation(self, escalation: Escalation) -> None:
        agent = self._agent(escalation.event.agent)
        self._actions.labels(agent, "escalate").inc()
        self._escalations.labels(agent, escalation.laya.reason).inc()
        self._count_rules(escalation.laya)
        for candidate in escalation.laya.candidates:
            self._count_rules(candidate)

    def _count_details(self, verdict: Verdict) -> None:
        super()._count_details(verdict)
        self._count_rules(verdict)

    def _count_kind(self, agent: str, outcome: str, reason: str, tier: str, total: int) -> None:
        super()._count_kind(agent, outcome, reason, tier, total)
        self._actions.labels(agent, _ACTIONS[outcome]).inc(total)

    def _count_rules(self, report: Verdict | LayaOpinion | CandidateVerdict) -> None:
        for rule_id in report.triggered_rules:
            self._hits.labels(rule_id).inc()
        if not isinstance(report, LayaOpinion):
            for rule_id in report.crashed_rules:
                self._crashes.labels(rule_id).inc()
