"""Turns verdicts into advice on each agent's sampling rate."""

from prometheus_client import CollectorRegistry, Counter, Gauge

from remand.schemas.config.load import policy_for
from remand.schemas.config.root import Config
from remand.schemas.feedback import Control
from remand.schemas.times import format_time
from remand.workers.monitor.trend import Observation, Trend
from remand.workers.runtime.metric_labels import CappedLabel

MAX_AGENTS = 10_000


class Advisor:
    """`config` may be replaced at any time, which changes the bounds on sampling."""

    def __init__(self, config: Config, registry: CollectorRegistry | None = None) -> None:
        self.config = config
        self._settings = config.monitor
        self._trends: dict[str, Trend] = {}
        self._label = CappedLabel()
        self._read = Counter(
            "remand_monitor_verdicts_total", "Verdicts that the monitor read", registry=registry
        )
        self._defect_rate = Gauge(
            "remand_monitor_defect_rate",
            "Estimated share of defects, in the window and as a rule",
            ["agent", "span"],
            registry=registry,
        )
        self._sampling_rate = Gauge(
            "remand_sampling_rate", "Sampling rate that is advised", ["agent"], registry=registry
        )

    def observe(self, seen: Observation, at: float, now: float) -> None:
        self._read.inc()
        if not seen.counts:
            return
        if seen.agent not in self._trends and len(self._trends) < MAX_AGENTS:
            self._trends[seen.agent] = Trend(self._settings, now)
        if trend := self._trends.get(seen.agent):
            # A producer's clock may run ahead, and must not keep a verdict in the window.
            trend.add(seen.defects, min(at, now))

    def advise(self, now: float) -> list[Control]:
        """Fresh advice for each agent above its base rate, and once more when it is back."""
        advice = []
        expires_at = format_time(now + self._settings.advice_ttl_s)
        for agent, trend in list(self._trends.items()):
            was_raised = trend.alarm > 0
            trend.update(now)
            bounds = policy_for(self.config, agent).sampling
            room = max(0.0, bounds.max_rate - bounds.rate)
            rate = min(bounds.rate + trend.alarm * room, max(bounds.rate, bounds.max_rate))
            label = self._label(agent)
            self._sampling_rate.labels(label).set(rate)
            self._defect_rate.labels(label, "window").set(trend.recent_rate)
            self._defect_rate.labels(label, "usual").set(trend.usual_rate)
            if trend.alarm or was_raised:
                reason = f"{trend.recent_rate:.0%} defects, against a usual {trend.usual_rate:.0%}"
                advice.append(
                    Control(agent=agent, sampling_rate=rate, reason=reason, expires_at=expires_at)
                )
            elif now - trend.last_seen_at > self._settings.baseline_s:
                del self._trends[agent]
        return advice
