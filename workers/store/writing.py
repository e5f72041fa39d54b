"""Write rows so that writing them again changes nothing, and delete those past retention."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import Connection, Engine, Table, delete, exists, select, tuple_

from remand.workers.store import tables
from remand.workers.store.database import insert_into
from remand.workers.store.erasing import without_erased
from remand.workers.store.rows import HOUR_S, Row

_PRUNE_BATCH = 2000
_AGES = (
    tables.verdicts.c.at,
    tables.tallies.c.hour,
    tables.corrections.c.at,
    tables.dead_letters.c.at,
    tables.correction_claims.c.claimed_at,
    tables.correction_steps.c.due_at,
)
# People's labels are scarce, so they and the verdicts that hold their events stay until erased.
_IS_LABELLED = exists().where(tables.labels.c.verdict_id == tables.verdicts.c.verdict_id)


def write_rows(connection: Connection, rows: Iterable[Row]) -> Counter[str]:
    """Insert the rows that are new, and count them by table. Of two with one key the first wins."""
    batches: dict[Table, dict[tuple[Any, ...], dict[str, Any]]] = {}
    for row in without_erased(connection, list(rows)):
        batches.setdefault(row.table, {}).setdefault(row.key, row.values)
    written: Counter[str] = Counter()
    # Every writer takes its locks in one order, so that none deadlocks with another.
    for table in sorted(batches, key=str):
        batch = batches[table]
        insert = insert_into(connection, table).on_conflict_do_nothing()
        keys = connection.execute(
            insert.returning(*table.primary_key), [batch[key] for key in sorted(batch)]
        ).all()
        written[table.name] = len(keys)
        if table is tables.verdicts:
            _tally(connection, [batch[tuple(key)] for key in keys if key.revision == 1])
    return written


def _tally(connection: Connection, verdicts: list[dict[str, Any]]) -> None:
    tallies = tables.tallies
    names = [column.name for column in tallies.primary_key]
    sums: dict[tuple[Any, ...], dict[str, Any]] = {}
    for verdict in verdicts:
        values = verdict | {"hour": hour_of(verdict["at"]), "queue": verdict["queue"] or ""}
        key = tuple(values[name] for name in names)
        if key not in sums:
            sums[key] = dict(zip(names, key, strict=True), total=0, usd=0.0)
        sums[key]["total"] += 1
        sums[key]["usd"] += verdict["usd"]
    if sums:
        insert = insert_into(connection, tallies)
        added = {name: tallies.c[name] + insert.excluded[name] for name in ("total", "usd")}
        connection.execute(
            insert.on_conflict_do_update(index_elements=names, set_=added),
            [sums[key] for key in sorted(sums)],
        )


def hour_of(epoch_s: float) -> float:
    return epoch_s // HOUR_S * HOUR_S


def prune(engine: Engine, before_s: float) -> Iterator[int]:
    """Delete old rows in short transactions, and yield the size of each."""
    # Whole hours only, so that the tallies keep agreeing with the verdicts.
    cutoff = hour_of(before_s)
    for age in _AGES:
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
