"""Lists of verdicts for the console: the recent ones, the queue and the weekly sample."""

from typing import Any, NamedTuple

from msgspec import Struct
from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Select,
    and_,
    cast,
    exists,
    func,
    select,
    tuple_,
)

from remand.schemas.verdict import Verdict
from remand.workers.store.rows import time_of
from remand.workers.store.store import read_verdict
from remand.workers.store.tables import FILTERED, labels, tallies, verdicts

PAGE_SIZE = 50

_later = verdicts.alias("later")
_is_latest = ~exists().where(
    _later.c.verdict_id == verdicts.c.verdict_id, _later.c.revision > verdicts.c.revision
)
_is_labelled = exists().where(labels.c.verdict_id == verdicts.c.verdict_id)
_is_queued = and_(verdicts.c.queue.is_not(None), _is_latest, ~_is_labelled)

# For a query on `verdicts`: a person's last label on each, or null.
last_label = (
    select(labels.c.label)
    .where(labels.c.verdict_id == verdicts.c.verdict_id)
    .order_by(labels.c.revision.desc(), labels.c.at)
    .limit(1)
    .scalar_subquery()
)


class Filters(Struct, frozen=True, omit_defaults=True):
    """An empty filter lets everything through. `before` and `before_id` are where a page starts."""

    agent: str = ""
    verdict: str = ""
    tier: str = ""
    reason: str = ""
    policy_name: str = ""
    queue: str = ""
    before: float | None = None
    before_id: str = ""


class Entry(NamedTuple):
    verdict: Verdict
    at: float
    label: str | None = None

    @classmethod
    def of(cls, verdict: Verdict) -> "Entry":
        return cls(verdict, time_of(verdict, 0.0))


def recent(connection: Connection, filters: Filters, size: int = PAGE_SIZE) -> list[Entry]:
    """The winning revisions, newest first."""
    leading = next((name for name in FILTERED if getattr(filters, name)), None)
    return _page(connection, select(verdicts).where(_is_latest), filters, size, leading)


def queued(connection: Connection, filters: Filters, size: int = PAGE_SIZE) -> list[Entry]:
    """The flagged, inconclusive and severe verdicts that await a person, newest first."""
    return _page(connection, select(verdicts).where(_is_queued), filters, size, "queue")


def count_queued(connection: Connection, most: int) -> int:
    waiting = select(verdicts.c.at).where(_is_queued)
    return connection.scalar(select(func.count()).select_from(waiting.limit(most).subquery())) or 0


def sample(connection: Connection, week: int, size: int) -> list[tuple[str, str | None]]:
    """The week's sample in its random order: each verdict's id, and its label if it has one."""
    drawn = (
        select(verdicts.c.verdict_id, last_label)
        .where(verdicts.c.week == week, verdicts.c.draw.is_not(None))
        .order_by(verdicts.c.draw)
        .limit(size)
    )
    return [(verdict_id, label) for verdict_id, label in connection.execute(drawn)]


def sample_entries(connection: Connection, members: list[tuple[str, str | None]]) -> list[Entry]:
    firsts = select(verdicts).where(
        verdicts.c.verdict_id.in_(dict(members)), verdicts.c.revision == 1
    )
    rows = {row.verdict_id: row for row in connection.execute(firsts)}
    return [_entry(rows[key], label) for key, label in members if key in rows]


def choices(connection: Connection, column: str) -> list[str]:
    """The agents or policy names in the store, for a filter to offer."""
    names = select(tallies.c[column]).distinct().order_by(tallies.c[column]).limit(500)
    return list(connection.scalars(names))


def _page(
    connection: Connection, rows: Select[Any], filters: Filters, size: int, leading: str | None
) -> list[Entry]:
    """`leading` is the column whose index should be walked."""
    v = verdicts.c
    for name in (*FILTERED, "queue"):
        if value := getattr(filters, name):
            column: ColumnElement[str] = v[name]
            if connection.dialect.name == "sqlite" and name != leading:
                # A cast hides the index. SQLite has no statistics, and might walk the widest.
                column = cast(column, column.type)
            rows = rows.where(column == value.replace("\0", ""))
    if filters.before is not None:
        start = (filters.before, filters.before_id)
        rows = rows.where(v.at <= filters.before, tuple_(v.at, v.verdict_id) < start)
    rows = rows.order_by(v.at.desc(), v.verdict_id.desc()).limit(size)
    return [_entry(row) for row in connection.execute(rows)]


def _entry(row: Row[Any], label: str | None = None) -> Entry:
    return Entry(read_verdict(row.body), row.at, label)
