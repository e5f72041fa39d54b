"""Lists of verdicts for the console: the recent ones, the queued ones, and those with a cause."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from msgspec import Struct
from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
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
from remand.workers.store.tables import FILTERED, cases, labels, verdicts

PAGE_SIZE = 50

_MAX_CHOICES = 10_000

_later, _found, _first = (verdicts.alias(name) for name in ("later", "found", "first"))
_is_latest = ~exists().where(
    _later.c.verdict_id == verdicts.c.verdict_id, _later.c.revision > verdicts.c.revision
)
_is_labelled = exists().where(labels.c.verdict_id == verdicts.c.verdict_id)
is_queued = and_(verdicts.c.queue.is_not(None), _is_latest, ~_is_labelled)

# For a query on `verdicts`: a person's last label on each, or null.
last_label = (
    select(labels.c.label)
    .where(labels.c.verdict_id == verdicts.c.verdict_id)
    .order_by(labels.c.revision.desc(), labels.c.at)
    .limit(1)
    .scalar_subquery()
)


class Filters(Struct, frozen=True, omit_defaults=True):
    """An empty filter lets everything through. `before` and `before_id` are where a page starts.

    `reason` is the first verdict's reason or one of its rules. `kind` and `name` are a cause.
    """

    agent: str = ""
    verdict: str = ""
    tier: str = ""
    reason: str = ""
    policy_name: str = ""
    queue: str = ""
    kind: str = ""
    name: str = ""
    since: float | None = None
    until: float | None = None
    before: float | None = None
    before_id: str = ""


class Entry(NamedTuple):
    """`first` is the first revision, where `verdict` is a later one."""

    verdict: Verdict
    at: float
    label: str | None = None
    first: Verdict | None = None

    @classmethod
    def of(cls, revisions: Sequence[Verdict]) -> "Entry":
        first = revisions[0] if len(revisions) > 1 else None
        return cls(revisions[-1], time_of(revisions[0], 0.0), first=first)


def recent(
    connection: Connection,
    filters: Filters,
    size: int = PAGE_SIZE,
    agents: Collection[str] | None = None,
) -> list[Entry]:
    """The winning revisions, newest first. With `agents`, only theirs."""
    return _page(connection, _is_latest, filters, size, agents)


def queued(
    connection: Connection,
    filters: Filters,
    size: int = PAGE_SIZE,
    agents: Collection[str] | None = None,
) -> list[Entry]:
    """The flagged, inconclusive and severe verdicts that await a person, newest first."""
    return _page(connection, is_queued, filters, size, agents, leading="queue")


def choices(
    connection: Connection, column: ColumnElement[Any], *among: ColumnElement[bool]
) -> list[str]:
    """The distinct values of a column that leads an index, found by one step for each."""
    names = select(func.min(column).label("name")).where(*among).cte(recursive=True)
    following = select(func.min(column)).where(*among, column > names.c.name).scalar_subquery()
    names = names.union_all(select(following).where(names.c.name.is_not(None)))
    found = connection.scalars(select(names.c.name).limit(_MAX_CHOICES))
    return [name for name in found if name is not None]


def without_index(connection: Connection, column: ColumnElement[Any]) -> ColumnElement[Any]:
    """A cast hides the index. SQLite has no statistics, and might walk the widest."""
    return cast(column, column.type) if connection.dialect.name == "sqlite" else column


def _page(
    connection: Connection,
    wanted: ColumnElement[bool],
    filters: Filters,
    size: int,
    agents: Collection[str] | None,
    leading: str | None = None,
) -> list[Entry]:
    """`leading` is the column whose index should be walked, if not the narrowest filter's."""
    if agents is None:
        names = [filters.agent]
    else:
        # One walk of an index for each agent, since no index has them in one order of time.
        names = [name for name in agents if filters.agent in ("", name) and name]
    walked, rows = _matching(connection, filters, leading, by_agent=any(names))
    agent = without_index(connection, walked.c.agent) if leading else walked.c.agent
    rows = rows.where(wanted).order_by(walked.c.at.desc(), walked.c.verdict_id.desc()).limit(size)
    found = [
        row
        for name in names
        for row in connection.execute(rows.where(agent == name) if name else rows)
    ]
    if len(names) > 1:
        found.sort(key=lambda row: (row.at, row.verdict_id), reverse=True)
    return [_entry(row) for row in found[:size]]


def _matching(
    connection: Connection, filters: Filters, leading: str | None, by_agent: bool
) -> tuple[FromClause, Select[Any]]:
    """The table whose index gives the order, and the rows that pass every filter but the agent."""
    v = verdicts.c
    columns = {name: getattr(filters, name).replace("\0", "") for name in (*FILTERED, "queue")}
    reason, cause = columns.pop("reason"), (filters.kind, filters.name)
    del columns["agent"]
    if reason and not filters.kind and not _is_reason(connection, reason):
        reason, cause = "", ("rule", reason)

    walked: FromClause = verdicts
    conditions: list[ColumnElement[bool]] = []
    if cause[0]:
        walked = cases
        conditions += [cases.c.kind == cause[0], cases.c.name == cause[1]]
    if reason and (cause[0] or leading):
        conditions.append(without_index(connection, v.reason) == reason)
    elif reason:
        # A person's label has a reason of its own, so the case is found by its first revision.
        walked = _found
        column = without_index(connection, _found.c.reason) if by_agent else _found.c.reason
        conditions += [
            column == reason,
            (_found.c.revision == 1) | (_found.c.revision == v.revision),
        ]
    if walked is not verdicts:
        leading = None
        conditions.append(walked.c.verdict_id == v.verdict_id)
    elif not leading and not by_agent:
        leading = next((name for name, value in columns.items() if value), None)
    for name, value in columns.items():
        if getattr(filters, name):
            column = v[name] if name == leading else without_index(connection, v[name])
            conditions.append(column == value)

    at = walked.c.at
    if filters.since is not None:
        conditions.append(at >= filters.since)
    if filters.until is not None:
        conditions.append(at < filters.until)
    if filters.before is not None:
        start = (filters.before, filters.before_id)
        conditions += [at <= filters.before, tuple_(at, walked.c.verdict_id) < start]
    is_first = (_first.c.verdict_id == v.verdict_id, _first.c.revision == 1, v.revision > 1)
    first = select(_first.c.body).where(*is_first).scalar_subquery().label("first_body")
    return walked, select(at, v.verdict_id, v.body, first).where(*conditions)


def _is_reason(connection: Connection, reason: str) -> bool:
    return bool(connection.scalar(select(exists().where(verdicts.c.reason == reason))))


def _entry(row: Row[Any]) -> Entry:
    first = read_verdict(row.first_body) if row.first_body else None
    return Entry(read_verdict(row.body), row.at, first=first)
