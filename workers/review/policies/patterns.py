"""Notice an agent pattern that no traffic matches: a misspelt one silently protects nothing."""

import logging
from collections.abc import Iterator
from difflib import get_close_matches
from fnmatch import fnmatchcase

from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from remand.schemas.config.load import agent_pattern
from remand.workers.review.policies.policies import Policies

_MAX_AGENTS = 10_000

log = logging.getLogger(__name__)


class PatternWatch(Collector):
    """Counts events by agent, and matches the patterns only when asked."""

    def __init__(self, policies: Policies) -> None:
        self._policies = policies
        self._events: dict[str, int] = {}
        self._warned: set[str] = set()

    def count(self, agent: str) -> None:
        if agent in self._events:
            self._events[agent] += 1
        elif len(self._events) < _MAX_AGENTS:
            self._events[agent] = 1

    def warn(self) -> None:
        """Log once for each pattern that has matched nothing, if there has been traffic."""
        if not self._events:
            return
        for pattern, events in self._matches().items():
            if not events and pattern not in self._warned:
                self._warned.add(pattern)
                close = get_close_matches(pattern, list(self._events), n=1)
                hint = f"; the closest agent seen is `{close[0][:100]}`" if close else ""
                log.warning("the agent pattern `%s` has matched no event%s", pattern, hint)

    def collect(self) -> Iterator[CounterMetricFamily]:
        family = CounterMetricFamily(
            "remand_agent_pattern_matches_total",
            "Events that a pattern applied to",
            labels=["pattern"],
        )
        for pattern, events in self._matches().items():
            family.add_metric([pattern], events)
        yield family

    def _matches(self) -> dict[str, int]:
        config = self._policies.config
        in_rules = {p for policy in self._policies.active for p in policy.rules.agent_patterns}
        matches = dict.fromkeys([*config.agents, *sorted(in_rules)], 0)
        for agent, events in self._events.copy().items():
            # Under `agents` only the first match applies, so a shadowed pattern counts nothing.
            first = agent_pattern(config, agent)
            applied = {first, *(pattern for pattern in in_rules if fnmatchcase(agent, pattern))}
            for pattern in filter(None, applied):
                matches[pattern] += events
        return matches
