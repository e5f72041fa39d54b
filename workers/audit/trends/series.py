"""Each agent's counts at the points of a chart."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Integer, Select, Table, cast, func, select

from remand.schemas.times import DAY_S, HOUR_S
from remand.workers.audit.trends.period import Period
from remand.workers.store.tables import criteria, trends

_USUAL_LENGTHS_S = (7 * DAY_S, DAY_S, HOUR_S)


class Counts(NamedTuple):
    outputs: int = 0
    failed: int = 0
    doubted: int = 0
    retries: int = 0
    corrected: int = 0
    usd: float = 0.0


def add_up(counts: Iterable[Counts]) -> Counts:
    return Counts._make(map(sum, zip(Counts(), *counts, strict=True)))


def read_series(
    connection: Connection, period: Period, agents: Collection[str] | None
) -> dict[str, list[Counts]]:
    """Through the period before and then the period itself."""
    series: dict[str, list[Counts]] = defaultdict(lambda: [Counts()] * 2 * period.points)
    sums = _sums(connection, trends, period, agents, Counts._fields)
    for point, agent, *counts, usd in connection.execute(sums):
        series[agent][point] = Counts._make((*map(int, counts), usd))
    return dict(series)


def read_scores(
    connection: Connection, period: Period, agents: Collection[str] | None
) -> dict[str, dict[str, list[tuple[float, int]]]]:
    """By agent and criterion, the sum of the scores at each point, and their number."""
    scores: dict[str, dict[str, list[tuple[float, int]]]] = defaultdict(dict)
    sums = _sums(connection, criteria, period, agents, ("score", "scored"))
    by_name = sums.add_columns(criteria.c.name).group_by(criteria.c.name)
    for point, agent, score, scored, name in connection.execute(by_name):
        points = scores[agent].setdefault(name, [(0.0, 0)] * 2 * period.points)
        points[point] = score, int(scored)
    return dict(scores)


def usual_period(connection: Connection, now_s: float, agents: Collection[str] | None) -> Period:
    """A week, or less while that would have nothing before it. It ends when the traffic did."""
    hours = select(trends.c.hour).where(trends.c.hour <= now_s).limit(1)
    if agents is not None:
        hours = hours.where(trends.c.agent.in_(agents))
    first = connection.scalar(hours.order_by(trends.c.hour))
    last = connection.scalar(hours.order_by(trends.c.hour.desc()))
    if first is None or last is None:
        return Period.last(DAY_S, now_s)
    until_s = now_s if now_s - last < DAY_S else last + HOUR_S
    periods = (Period.last(length_s, until_s) for length_s in _USUAL_LENGTHS_S)
    comparable = (period for period in periods if first < period.since_s <= last)
    return next(comparable, Period.last(DAY_S, until_s))


def _sums(
    connection: Connection,
    table: Table,
    period: Period,
    agents: Collection[str] | None,
    columns: Iterable[str],
) -> Select[*tuple[Any, ...]]:
    hour, origin_s = table.c.hour, period.since_s - period.points * period.step_s
    steps: ColumnElement[Any] = (hour - origin_s) / float(period.step_s)
    # PostgreSQL rounds where SQLite cuts off, and not every SQLite has `floor`.
    point = cast(steps if connection.dialect.name == "sqlite" else func.floor(steps), Integer)
    sums = (
        select(point.label("point"), table.c.agent, *(func.sum(table.c[name]) for name in columns))
        .where(hour >= period.before.since_s, hour < period.until_s)
        .group_by("point", table.c.agent)
    )
    return sums if agents is None else sums.where(table.c.agent.in_(agents))
