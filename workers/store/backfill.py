"""Read the verdicts that were stored before the roll-ups existed, newest first.

A migration would hold every writer up for as long as this takes. So it only leaves a mark in
`backfill`, and the work is done here in short transactions, by any number of processes.
"""

from collections.abc import Iterator

import msgspec
from sqlalchemy import Connection, Engine, bindparam, delete, select, update

from remand.rules.redaction import redact
from remand.schemas.dead_letter import DeadLetter
from remand.schemas.verdict import Verdict
from remand.workers.store.rollups import Rollups
from remand.workers.store.rows import letter_values, priority_of
from remand.workers.store.tables import backfill, dead_letters, verdicts

_BATCH = 1000


def incomplete_before(connection: Connection) -> float | None:
    """The time before which verdicts have yet to be read, or None if all have been."""
    before: float | None = connection.scalar(select(backfill.c.before))
    return before


def fill_in(engine: Engine) -> Iterator[int]:
    """Yields the number of records read after each transaction, until none is left."""
    with engine.connect() as connection:
        pending = incomplete_before(connection) is not None
    while pending:
        with engine.begin() as connection:
            # The update takes the lock that keeps two processes from counting a verdict twice.
            locked = update(backfill).values(before=backfill.c.before).returning(backfill.c.before)
            if (before := connection.scalar(locked)) is None:
                return
            counts = _fill_verdicts(connection, before), _fill_letters(connection)
            if not (pending := _BATCH in counts):
                connection.execute(delete(backfill))
        yield sum(counts)


def _fill_verdicts(connection: Connection, before: float) -> int:
    v = verdicts.c
    unread = select(v.verdict_id, v.revision, v.at, v.body).where(v.at <= before, ~v.rolled_up)
    rows = connection.execute(unread.order_by(v.at.desc()).limit(_BATCH)).all()
    rollups, changes = Rollups(), []
    for row in rows:
        # These rows were stored unmasked, and a source's id may hold a token.
        verdict = redact(msgspec.json.decode(row.body, type=Verdict), personal=False)
        if row.revision == 1:
            rollups.add_details(verdict, row.at)
        changes.append(
            {
                "key": row.verdict_id,
                "number": row.revision,
                "conversation_id": verdict.conversation_id,
                "priority": priority_of(verdict, row.at),
                "rolled_up": True,
            }
        )
    if rows:
        this = (v.verdict_id == bindparam("key"), v.revision == bindparam("number"))
        connection.execute(update(verdicts).where(*this), changes)
        rollups.write(connection)
        connection.execute(update(backfill).values(before=rows[-1].at))
    return len(rows)


def _fill_letters(connection: Connection) -> int:
    d = dead_letters.c
    unread = select(d.letter_id, d.body).where(d.agent.is_(None)).limit(_BATCH)
    changes = [
        letter_values(msgspec.json.decode(body, type=DeadLetter)) | {"key": key}
        for key, body in connection.execute(unread)
    ]
    if changes:
        connection.execute(update(dead_letters).where(d.letter_id == bindparam("key")), changes)
    return len(changes)
