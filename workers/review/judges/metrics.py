"""What the judges report to Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from remand.workers.review.judges.faults import CALL_FAULTS
from remand.workers.runtime.metric_labels import CappedLabel

_LATENCIES_S = (0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 120)


class JudgeMetrics:
    def __init__(self, registry: CollectorRegistry | None) -> None:
        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(name, meaning, labels, registry=registry)

        self.agent_label = CappedLabel(200)
        self.calls = counter("remand_judge_calls_total", "Calls, by result", "judge", "result")
        self.latency = Histogram(
            "remand_judge_latency_seconds",
            "Time that a call took",
            ["judge"],
            buckets=_LATENCIES_S,
            registry=registry,
        )
        self.tokens = counter("remand_judge_tokens_total", "Tokens billed", "judge", "direction")
        self.spend = counter("remand_judge_spend_usd_total", "Dollars spent", "judge", "agent")
        self.dropped_quotes = counter(
            "remand_judge_dropped_quotes_total", "Issues dropped for an invented quote", "judge"
        )
        self.self_reviews = counter(
            "remand_judge_self_reviews_total", "Results on the judge's own output", "judge"
        )
        self.in_flight = gauge("remand_judge_in_flight", "Calls under way", "judge")
        self.limit = gauge("remand_judge_concurrency_limit", "Calls allowed at once", "judge")
        self.breaker_open = gauge("remand_judge_breaker_open", "1 while it is down", "judge")
        self.held = gauge("remand_judge_held_cases", "Cases that wait for an outage to end")
        self.shared = counter(
            "remand_judge_shared_hearings_total", "Cases that joined an identical one in flight"
        )
        self.budget_refusals = counter(
            "remand_judge_budget_refusals_total", "Calls that the budget refused", "cause"
        )
        self.budget_used = gauge(
            "remand_judge_budget_used_ratio",
            "Share of the period's pool that is spent",
            *("budget", "pool", "unit"),
        )
        for cause in ("spent", "redis_down"):
            self.budget_refusals.labels(cause)

    def introduce(self, judge: str) -> None:
        """Starts a judge's series at zero, since `rate` misses the first rise of a new one."""
        for result in ("PASS", "FAIL", *CALL_FAULTS):
            self.calls.labels(judge, result)
        for direction in ("input", "output"):
            self.tokens.labels(judge, direction)
        for metric in (self.latency, self.dropped_quotes, self.self_reviews, self.in_flight):
            metric.labels(judge)
