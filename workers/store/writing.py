"""Write rows so that writing them again changes nothing, and delete those past retention."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import Connection, Engine, Table, delete, exists, select, tuple_

from remand.schemas.times import DAY_S, day_of, hour_of
from remand.workers.store import tables
from remand.workers.store.database import insert_into
from remand.workers.store.erasing import without_erased
from remand.workers.store.rollups import Rollups
from remand.workers.store.rows import Row

_PRUNE_BATCH = 2000
_AGES = (
    tables.verdicts.c.at,
    tables.tallies.c.hour,
    tables.cases.c.at,
    tables.corrections.c.at,
    tables.dead_letters.c.at,
    tables.correction_claims.c.claimed_at,
    tables.correction_steps.c.due_at,
)
# People's labels are scarce, so they and the verdicts that hold their events stay until erased.
_IS_LABELLED = exists().where(tables.labels.c.verdict_id == tables.verdicts.c.verdict_id)
# A day's row goes only when all of its day is past retention.
_DAILY_AGES = (tables.day_tallies.c.day, tables.causes.c.start)
# These hold only numbers, and a chart needs the period before the one that it shows.
_CHARTED_AGES = (tables.trends.c.hour, tables.criteria.c.hour)
_CHARTS_OUTLAST_S = 365 * DAY_S


def write_rows(connection: Connection, rows: Iterable[Row]) -> Counter[str]:
    """Insert the rows that are new, and count them by table. Of two with one key the first wins."""
    batches: dict[Table, dict[tuple[Any, ...], Row]] = {}
    for row in without_erased(connection, list(rows)):
        batches.setdefault(row.table, {}).setdefault(row.key, row)
    written: Counter[str] = Counter()
    rollups = Rollups()
    # Every writer takes its locks in one order, so that none deadlocks with another.
    for table in sorted(batches, key=str):
        batch = batches[table]
        insert = insert_into(connection, table).on_conflict_do_nothing()
        keys = connection.execute(
            insert.returning(*table.primary_key), [batch[key].values for key in sorted(batch)]
        ).all()
        written[table.name] = len(keys)
        for key in keys:
            rollups.add(batch[tuple(key)])
    rollups.write(connection)
    return written


def prune(engine: Engine, before_s: float) -> Iterator[int]:
    """Delete old rows in short transactions, and yield the size of each."""
    # Whole hours only, so that the tallies keep agreeing with the verdicts.
    cutoffs = [
        *((age, hour_of(before_s)) for age in _AGES),
        *((age, day_of(before_s)) for age in _DAILY_AGES),
        *((age, before_s - _CHARTS_OUTLAST_S) for age in _CHARTED_AGES),
    ]
    for age, cutoff in cutoffs:
        key = age.table.primary_key
        oldest = select(*key).where(age < cutoff).limit(_PRUNE_BATCH)
        if age.table is tables.verdicts:
            oldest = oldest.where(~_IS_LABELLED)
        deleted = _PRUNE_BATCH
        while deleted == _PRUNE_BATCH:
            with engine.begin() as connection:
                statement = delete(age.table).where(tuple_(*key).in_(oldest))
                deleted = connection.execute(statement).rowcount
            yield deleted
