"""What the estimates are made from: counts of first verdicts, and people's labels on them."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from remand.workers.store.tables import labels, tallies, verdicts
from remand.workers.store.writing import hour_of

_TRAITS = ("agent", "policy_name", "verdict", "basis", "spot_check", "probability")


class Cell(NamedTuple):
    """`total` first verdicts that are alike in everything that an estimate looks at."""

    agent: str
    policy_name: str
    verdict: str
    basis: str
    spot_check: str
    probability: float
    queue: str
    total: int
    usd: float = 0.0


class Ruled(NamedTuple):
    """A first verdict, as a cell of one, and the last label that a person gave it."""

    cell: Cell
    label: str
    in_sample: bool


class Traffic(NamedTuple):
    """The verdicts of a stretch of time."""

    cells: list[Cell]
    ruled: list[Ruled]

    def only(self, trait: str, value: str) -> "Traffic":
        return Traffic(
            [cell for cell in self.cells if getattr(cell, trait) == value],
            [ruled for ruled in self.ruled if getattr(ruled.cell, trait) == value],
        )

    def by_agent(self) -> dict[str, "Traffic"]:
        agents = {agent: Traffic([], []) for agent in sorted({c.agent for c in self.cells})}
        for cell in self.cells:
            agents[cell.agent].cells.append(cell)
        for ruled in self.ruled:
            if ruled.cell.agent in agents:
                agents[ruled.cell.agent].ruled.append(ruled)
        return agents


def count(cells: Iterable[Cell], verdict: str | None = None) -> int:
    return sum(cell.total for cell in cells if verdict in (None, cell.verdict))


def read_traffic(connection: Connection, since_s: float, until_s: float = 1e18) -> Traffic:
    """The traffic from the start of the hour that holds `since_s`."""
    # Labelled verdicts outlive the counts that they would be weighed against.
    since_s = max(hour_of(since_s), connection.scalar(select(func.min(tallies.c.hour))) or 0)
    # Labels first: a verdict that arrives between the two reads then can't have one.
    ruled = _read_ruled(connection, verdicts.c.at >= since_s, verdicts.c.at < until_s)
    return Traffic(read_cells(connection, since_s, until_s), ruled)


def read_cells(connection: Connection, since_s: float, until_s: float = 1e18) -> list[Cell]:
    traits = [tallies.c[name] for name in (*_TRAITS, "queue")]
    sums = (
        select(*traits, func.sum(tallies.c.total), func.sum(tallies.c.usd))
        .where(tallies.c.hour >= since_s, tallies.c.hour < until_s)
        .group_by(*traits)
    )
    return [Cell._make((*row[:-2], int(row[-2]), row[-1])) for row in connection.execute(sums)]


def _read_ruled(connection: Connection, *conditions: ColumnElement[bool]) -> list[Ruled]:
    rows = connection.execute(
        select(*(verdicts.c[name] for name in _TRAITS), verdicts.c.queue, verdicts.c.verdict_id)
        .add_columns(labels.c.label, labels.c.queue.label("chosen_by"))
        .add_columns(*(condition.label(None) for condition in conditions))
        .join_from(labels, verdicts, verdicts.c.verdict_id == labels.c.verdict_id)
        .where(verdicts.c.revision == 1)
        .order_by(labels.c.revision, labels.c.at.desc())
    )
    last: dict[str, Ruled] = {}
    # The time is tested here, so that no planner starts from the millions of verdicts in range.
    for row in rows:
        if all(row[-len(conditions) :]):
            cell = Cell._make((*row[: len(_TRAITS)], row.queue or "", 1, 0.0))
            last[row.verdict_id] = Ruled(cell, row.label, row.chosen_by == "sample")
    return list(last.values())
