"""The verdicts that are drawn at random each week, for people to label."""

from collections.abc import Collection

from sqlalchemy import Connection, func, select

from remand.workers.store.browsing import Entry, last_label
from remand.workers.store.store import read_verdict
from remand.workers.store.tables import verdicts


def read_sample(
    connection: Connection, week: int, size: int, agents: Collection[str] | None = None
) -> list[tuple[str, str | None]]:
    """The week's sample in its random order: each verdict's id, and its label if it has one."""
    drawn = (
        select(verdicts.c.verdict_id, verdicts.c.agent, last_label.label("label"))
        .where(verdicts.c.week == week, verdicts.c.draw.is_not(None))
        .order_by(verdicts.c.draw)
        .limit(size)
    )
    rows = connection.execute(drawn)
    return [(row.verdict_id, row.label) for row in rows if agents is None or row.agent in agents]


def sample_entries(connection: Connection, members: list[tuple[str, str | None]]) -> list[Entry]:
    firsts = select(verdicts).where(
        verdicts.c.verdict_id.in_(dict(members)), verdicts.c.revision == 1
    )
    rows = {row.verdict_id: row for row in connection.execute(firsts)}
    found = ((rows[key], label) for key, label in members if key in rows)
    return [Entry(read_verdict(row.body), row.at, label) for row, label in found]


def sample_makeup(
    connection: Connection, members: list[tuple[str, str | None]]
) -> tuple[int, float]:
    """How many of the members were failed, and the highest draw among them."""
    v = verdicts.c
    sums = select(func.count().filter(v.verdict == "FAIL"), func.coalesce(func.max(v.draw), 0.0))
    failed, draw = connection.execute(
        sums.where(v.verdict_id.in_(dict(members)), v.revision == 1)
    ).one()
    return failed, draw
