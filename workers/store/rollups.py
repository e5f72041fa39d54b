"""Counts by hour and by day, written with the records, so that no page reads every verdict."""

import math
from collections import defaultdict
from typing import Any

from sqlalchemy import Connection, Table

from remand.schemas.feedback import Correction
from remand.schemas.times import DAY_S, HOUR_S, day_of, hour_of
from remand.schemas.verdict import Verdict
from remand.workers.store import tables
from remand.workers.store.causes import EVERYTHING, causes_of, listed_under
from remand.workers.store.database import insert_into
from remand.workers.store.rows import Row
from remand.workers.store.tables import as_key

_TALLIED = [column.name for column in tables.tallies.primary_key][1:]
_CORRECTION_COLUMNS = {"requested": "retries", "corrected": "corrected"}


class Rollups:
    """What a batch of new records adds. Add each record once, then `write`."""

    def __init__(self) -> None:
        self._sums: dict[Table, dict[tuple[Any, ...], dict[str, float]]] = defaultdict(dict)
        self._listed: list[dict[str, Any]] = []

    def add(self, row: Row) -> None:
        record, at = row.record, row.values["at"]
        if isinstance(record, Verdict) and record.revision == 1:
            self._count(row.values)
            self.add_details(record, at)
        elif isinstance(record, Correction) and record.status in _CORRECTION_COLUMNS:
            amounts = {_CORRECTION_COLUMNS[record.status]: 1}
            self._add(tables.trends, (hour_of(at), as_key(record.agent)), **amounts)

    def add_details(self, verdict: Verdict, at: float) -> None:
        """The part that takes a first verdict's whole body, and not only its columns."""
        agent, causes = as_key(verdict.agent), causes_of(verdict)
        failed = int(verdict.verdict == "FAIL")
        for span in ((HOUR_S, hour_of(at)), (DAY_S, day_of(at))):
            for cause in (EVERYTHING, *causes):
                self._add(tables.causes, (agent, *span, *cause), outputs=1, failed=failed)
        for name, score in verdict.criteria.items():
            if 1 <= score <= 5:
                key = (agent, hour_of(at), as_key(name))
                self._add(tables.criteria, key, scored=1, score=score)
        case = {"at": at, "verdict_id": verdict.verdict_id, "agent": agent}
        self._listed += [case | cause._asdict() for cause in listed_under(verdict, causes)]

    def write(self, connection: Connection) -> None:
        # Every writer takes its locks in one order, so that none deadlocks with another.
        for table in sorted(self._sums, key=str):
            keys = [column.name for column in table.primary_key]
            amounts = [column.name for column in table.c if not column.primary_key]
            rows = [
                dict(zip(keys, key, strict=True)) | dict.fromkeys(amounts, 0) | sums
                for key, sums in sorted(self._sums[table].items())
            ]
            insert = insert_into(connection, table)
            added = {name: table.c[name] + insert.excluded[name] for name in amounts}
            connection.execute(insert.on_conflict_do_update(index_elements=keys, set_=added), rows)
        if self._listed:
            insert = insert_into(connection, tables.cases).on_conflict_do_nothing()
            connection.execute(insert, self._listed)

    def _count(self, values: dict[str, Any]) -> None:
        at, usd, outcome = values["at"], values["usd"], values["verdict"]
        traits = ["" if values[name] is None else values[name] for name in _TALLIED]
        self._add(tables.tallies, (hour_of(at), *traits), total=1, usd=usd)
        self._add(tables.day_tallies, (day_of(at), *traits), total=1, usd=usd)
        shares = {"failed": int(outcome == "FAIL"), "doubted": int(outcome == "INCONCLUSIVE")}
        self._add(tables.trends, (hour_of(at), values["agent"]), outputs=1, usd=usd, **shares)

    def _add(self, table: Table, key: tuple[Any, ...], **amounts: float) -> None:
        sums = self._sums[table].setdefault(key, {})
        for name, amount in amounts.items():
            sums[name] = sums.get(name, 0) + amount


def cover(since_s: float, until_s: float) -> list[tuple[int, float, float]]:
    """The range, whose ends are whole hours, as whole days and the hours to either side of them.

    Each stretch is the length of its rows, its start and its end.
    """
    first, last = math.ceil(since_s / DAY_S) * DAY_S, day_of(until_s)
    if first >= last:
        return [(HOUR_S, since_s, until_s)]
    stretches = [(HOUR_S, since_s, first), (DAY_S, first, last), (HOUR_S, last, until_s)]
    return [stretch for stretch in stretches if stretch[1] < stretch[2]]
