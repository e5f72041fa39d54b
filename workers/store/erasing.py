"""Remove what the store holds of a subject, and keep it from being stored again."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import msgspec
from sqlalchemy import Connection, delete, false, func, select, update

from remand.schemas.dead_letter import DeadLetter
from remand.schemas.erasure import (
    FOR_GOOD,
    Identifiers,
    following_marks,
    mark,
    read_identifiers,
    record_marks,
)
from remand.schemas.feedback import Correction
from remand.schemas.times import DAY_S, HOUR_S, day_of, hour_of
from remand.workers.store import tables
from remand.workers.store.database import insert_into
from remand.workers.store.rows import Row, letter_id
from remand.workers.store.tables import correction_claims as claims
from remand.workers.store.tables import erasures

_LOCK = int.from_bytes(b"erase")
_BATCH = 500
_DOCUMENTS = ("source", "chunk")
# A claim stays, so that reading the verdict again starts no chain.
_BY_VERDICT = [
    table
    for table in tables.metadata.sorted_tables
    if "verdict_id" in table.c and table is not claims
]


def begin_erasure(connection: Connection, subject: str, until_s: float) -> None:
    """Once this commits, each row is either stored, and can be found, or will be refused."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))
    _add_marks(connection, {subject: until_s})


def without_erased(connection: Connection, rows: Sequence[Row]) -> Sequence[Row]:
    """The rows that may be stored. No erasure can begin until the transaction ends."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock_shared(_LOCK)))
    else:
        # SQLite gives its one write lock to the first statement that could write.
        connection.execute(delete(erasures).where(false()))
    if connection.scalar(select(erasures.c.mark).limit(1)) is None:
        return rows
    described = [_describe(row) for row in rows]
    erased: dict[str, float] = {}
    for batch in batches({each for marks, _, _ in described for each in marks}):
        known = select(erasures.c.mark, erasures.c.until).where(erasures.c.mark.in_(batch))
        erased |= {row.mark: row.until for row in connection.execute(known)}

    def is_erased(marks: set[str], at: float) -> bool:
        return any(at <= erased[each] for each in marks & erased.keys())

    # These were still on their topic at the erasure. What follows from them goes as well.
    late = [
        ids
        for marks, at, ids in described
        if ids and is_erased(marks, at) and mark("verdict", ids.verdict_id) not in erased
    ]
    remove_verdicts(connection, late)
    erased |= following_marks(late)
    return [
        row for row, (marks, at, _) in zip(rows, described, strict=True) if not is_erased(marks, at)
    ]


def remove_verdicts(connection: Connection, found: Collection[Identifiers]) -> None:
    """Delete every row that belongs to these records' verdicts. Counts that name nobody stay."""
    _add_marks(connection, following_marks(found))
    for batch in batches({ids.verdict_id for ids in found}):
        _uncount_documents(connection, batch)
        for table in _BY_VERDICT:
            connection.execute(delete(table).where(table.c.verdict_id.in_(batch)))
        taken = {"position": "erased", "claimed_at": FOR_GOOD}
        claim = insert_into(connection, claims)
        connection.execute(
            claim.on_conflict_do_update(index_elements=["verdict_id"], set_=taken),
            [{"verdict_id": verdict_id, **taken} for verdict_id in batch],
        )


def remove_letters(connection: Connection, letter_ids: Collection[str]) -> None:
    _add_marks(connection, {mark("letter", each): FOR_GOOD for each in letter_ids})
    letters = tables.dead_letters
    for batch in batches(letter_ids):
        connection.execute(delete(letters).where(letters.c.letter_id.in_(batch)))


def close_steps(connection: Connection, requests: Iterable[Correction]) -> None:
    """A corrector waits for a request until its row is settled, so the row stays, without ids."""
    steps, gone = tables.correction_steps, {"event_id": "", "root_id": ""}
    hashes = {column.name: None for column in steps.c if column.name.endswith("_hash")}
    for request in requests:
        bare = msgspec.structs.replace(request, conversation_id=None, trace_id=None, **gone)
        values = {"request": msgspec.json.encode(bare), "settled_by": "erased", "outcome": "erased"}
        row = update(steps).where(steps.c.request_id == request.correction_id)
        connection.execute(row.values(**values, **hashes, delivered=None))


def letter_marks(letter: DeadLetter) -> set[str]:
    return {mark("letter", letter_id(letter)), *record_marks(letter.record or b"")}


def batches(keys: Iterable[str]) -> Iterator[list[str]]:
    """In order, so that all writers take their locks alike."""
    ordered = sorted(keys)
    return (ordered[start : start + _BATCH] for start in range(0, len(ordered), _BATCH))


def _uncount_documents(connection: Connection, verdict_ids: list[str]) -> None:
    """A document's id can name a person, so it must not live on in the counts of causes."""
    cases, causes = tables.cases, tables.causes
    cited = select(cases).where(cases.c.kind.in_(_DOCUMENTS), cases.c.verdict_id.in_(verdict_ids))
    for case in connection.execute(cited).all():
        named = [causes.c[name] == getattr(case, name) for name in ("agent", "kind", "name")]
        for span, start in ((HOUR_S, hour_of(case.at)), (DAY_S, day_of(case.at))):
            row = (*named, causes.c.span == span, causes.c.start == start)
            fewer = {"outputs": causes.c.outputs - 1, "failed": causes.c.failed - 1}
            connection.execute(update(causes).where(*row).values(fewer))
            connection.execute(delete(causes).where(*row, causes.c.outputs <= 0))


def _describe(row: Row) -> tuple[set[str], float, Identifiers | None]:
    if row.table is tables.dead_letters:
        letter = msgspec.json.decode(row.values["body"], type=DeadLetter)
        return letter_marks(letter), row.values["at"], None
    ids = read_identifiers(row.values["body"])
    return ids.marks(), ids.published_s, ids


def _add_marks(connection: Connection, marks: dict[str, float]) -> None:
    if marks:
        insert = insert_into(connection, erasures)
        renewed = {"until": insert.excluded.until}
        connection.execute(
            insert.on_conflict_do_update(index_elements=["mark"], set_=renewed),
            [{"mark": each, "until": marks[each]} for each in sorted(marks)],
        )
