"""What the estimates are made from: counts of first verdicts, and people's labels on them."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import Connection, func, select, union_all

from remand.schemas.times import DAY_S, hour_of
from remand.workers.store.rollups import cover
from remand.workers.store.tables import day_tallies, labels, tallies, verdicts

_TRAITS = ("agent", "policy_name", "verdict", "basis", "spot_check", "probability")
_NEVER_S = 1e9 * DAY_S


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


class LabelledCell(NamedTuple):
    """A first verdict, as a cell of one, and the last label that a person gave it."""

    cell: Cell
    label: str
    in_sample: bool
    at: float = 0.0


class Traffic(NamedTuple):
    """The verdicts of a stretch of time."""

    cells: list[Cell]
    labelled: list[LabelledCell]

    def only(self, trait: str, values: Collection[str] | None) -> "Traffic":
        """The part with one of these values, or all of it for None."""
        if values is None:
            return self
        return Traffic(
            [cell for cell in self.cells if getattr(cell, trait) in values],
            [each for each in self.labelled if getattr(each.cell, trait) in values],
        )

    def by_agent(self) -> dict[str, "Traffic"]:
        agents = {agent: Traffic([], []) for agent in sorted({c.agent for c in self.cells})}
        for cell in self.cells:
            agents[cell.agent].cells.append(cell)
        for labelled in self.labelled:
            if labelled.cell.agent in agents:
                agents[labelled.cell.agent].labelled.append(labelled)
        return agents


def count(cells: Iterable[Cell], verdict: str | None = None) -> int:
    return sum(cell.total for cell in cells if verdict in (None, cell.verdict))


def read_traffic(connection: Connection, since_s: float) -> Traffic:
    """The traffic from the start of the hour that holds `since_s`."""
    # Labelled verdicts outlive the counts that they would be weighed against.
    since_s = max(hour_of(since_s), connection.scalar(select(func.min(tallies.c.hour))) or 0)
    # Labels first: a verdict that arrives between the two reads then can't have one.
    labelled = [each for each in read_labelled_cells(connection) if since_s <= each.at]
    return Traffic(read_cells(connection, since_s), labelled)


def read_cells(connection: Connection, since_s: float, until_s: float = _NEVER_S) -> list[Cell]:
    """The cells between two whole hours."""
    stretches = []
    for span_s, start, end in cover(since_s, until_s):
        table = day_tallies if span_s == DAY_S else tallies
        stretches.append(select(*table.c[1:]).where(table.c[0] >= start, table.c[0] < end))
    rows = union_all(*stretches).subquery()
    traits = [rows.c[name] for name in (*_TRAITS, "queue")]
    sums = select(*traits, func.sum(rows.c.total), func.sum(rows.c.usd)).group_by(*traits)
    return [Cell._make((*row[:-2], int(row[-2]), row[-1])) for row in connection.execute(sums)]


def read_exact_cells(connection: Connection, since_s: float, until_s: float) -> list[Cell]:
    """The cells of a part of an hour. This reads each of its verdicts."""
    v = verdicts.c
    traits = [v[name] for name in (*_TRAITS, "queue")]
    sums = select(*traits, func.count(), func.sum(v.usd)).group_by(*traits)
    rows = connection.execute(sums.where(v.at >= since_s, v.at < until_s, v.revision == 1))
    return [Cell._make((*row[:-3], row.queue or "", *row[-2:])) for row in rows]


def read_labelled_cells(connection: Connection) -> list[LabelledCell]:
    """Every one, with no limit in time: a planner would start from the verdicts within that."""
    v = verdicts.c
    rows = connection.execute(
        select(*(v[name] for name in _TRAITS), v.queue, v.verdict_id, v.at)
        .add_columns(labels.c.label, labels.c.queue.label("chosen_by"))
        .join_from(labels, verdicts, v.verdict_id == labels.c.verdict_id)
        .where(v.revision == 1)
        .order_by(labels.c.revision, labels.c.at.desc())
    )
    last: dict[str, LabelledCell] = {}
    for row in rows:
        cell = Cell._make((*row[: len(_TRAITS)], row.queue or "", 1, 0.0))
        last[row.verdict_id] = LabelledCell(cell, row.label, row.chosen_by == "sample", row.at)
    return list(last.values())
