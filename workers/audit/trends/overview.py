"""Every agent's period beside the one before, with those that got worse first."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection

from remand.workers.audit.trends.attribution import Attribution, read_attribution
from remand.workers.audit.trends.change import Change, onset, rate_change
from remand.workers.audit.trends.period import Period
from remand.workers.audit.trends.series import Counts, add_up, read_scores, read_series
from remand.workers.store import tables
from remand.workers.store.browsing import choices

# Agent names come from events, so a sender could make up any number of them.
MAX_AGENTS = 200
MAX_EXPLAINED = 10


class Score(NamedTuple):
    """One criterion: its mean at each point of the chart, and in each period."""

    name: str
    means: list[float | None]
    before: float | None
    now: float | None
    scored: int


class Trend(NamedTuple):
    """`began_s` is about when the failures rose, if they did."""

    agent: str
    points: list[Counts]
    before: Counts
    now: Counts
    failures: Change
    doubt: Change
    scores: list[Score]
    began_s: float | None = None
    attribution: Attribution | None = None


class Overview(NamedTuple):
    """`unlisted` counts the quietest agents, which are only in `total`."""

    period: Period
    total: Trend
    agents: list[Trend]
    unlisted: int

    def going(self, direction: str) -> list[Trend]:
        return [trend for trend in self.agents if trend.failures.direction == direction]


def read_overview(
    connection: Connection, period: Period, agents: Collection[str] | None = None
) -> Overview:
    series = read_series(connection, period, agents)
    scores = read_scores(connection, period, agents)
    trends = compare(period, series, scores, _count_agents(connection))
    for index, trend in enumerate(trends[:MAX_EXPLAINED]):
        if trend.failures.direction == "up":
            attribution = read_attribution(connection, trend.agent, period)
            trends[index] = trend._replace(attribution=attribution)
    together = [add_up(points) for points in zip(*series.values(), strict=True)]
    total = _trend("", together or [Counts()] * 2 * period.points, {}, period, 1)
    return Overview(period, total, trends[:MAX_AGENTS], max(0, len(trends) - MAX_AGENTS))


def compare(
    period: Period,
    series: dict[str, list[Counts]],
    scores: dict[str, dict[str, list[tuple[float, int]]]],
    comparisons: int,
) -> list[Trend]:
    trends = (
        _trend(agent, points, scores.get(agent, {}), period, comparisons)
        for agent, points in series.items()
    )
    return sorted(trends, key=_rank)


def read_trend(connection: Connection, period: Period, agent: str) -> Trend:
    comparisons = _count_agents(connection)
    points = next(iter(read_series(connection, period, [agent]).values()), None)
    scores = next(iter(read_scores(connection, period, [agent]).values()), {})
    trend = _trend(agent, points or [Counts()] * 2 * period.points, scores, period, comparisons)
    return trend._replace(attribution=read_attribution(connection, agent, period))


def _count_agents(connection: Connection) -> int:
    """All of them, whichever are shown, so that every page calls the same changes real."""
    return max(1, len(choices(connection, tables.trends.c.agent)))


def _trend(
    agent: str,
    points: list[Counts],
    scores: dict[str, list[tuple[float, int]]],
    period: Period,
    comparisons: int,
) -> Trend:
    failed = [(point.failed, point.outputs) for point in points]
    failures = rate_change(failed, comparisons)
    return Trend(
        agent=agent,
        points=points,
        before=add_up(points[: period.points]),
        now=add_up(points[period.points :]),
        failures=failures,
        doubt=rate_change([(point.doubted, point.outputs) for point in points], comparisons),
        scores=[_score(name, scores[name], period.points) for name in sorted(scores)],
        began_s=period.start_of(onset(failed)) if failures.direction == "up" else None,
    )


def _score(name: str, points: list[tuple[float, int]], half: int) -> Score:
    def mean(some: list[tuple[float, int]]) -> float | None:
        scored = sum(count for _, count in some)
        return sum(score for score, _ in some) / scored if scored else None

    means = [mean([point]) for point in points]
    scored = sum(count for _, count in points[half:])
    return Score(name, means, mean(points[:half]), mean(points[half:]), scored)


def _rank(trend: Trend) -> tuple[int, float, str]:
    """More failures, by how many; then more doubt; then the rest, by their traffic."""
    for place, change in enumerate((trend.failures, trend.doubt)):
        if change.direction == "up":
            return place, -change.excess, trend.agent
    return 2, -trend.now.outputs, trend.agent
