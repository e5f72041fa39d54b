"""Dead letters, as the console lists them."""

from collections import Counter
from collections.abc import Collection
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, Select, func, select, tuple_

from remand.rules.redaction import redact_letter
from remand.schemas.dead_letter import DeadLetter
from remand.workers.store.tables import dead_letters, redrives

# A broken producer can make a dead letter of every record, so only the newest are counted.
MAX_COUNTED = 10_000

_d = dead_letters.c


class Letter(NamedTuple):
    """`agent` is empty where the record names none."""

    letter_id: str
    at: float
    agent: str
    event_id: str | None
    retried_at: float | None
    letter: DeadLetter


def list_letters(
    connection: Connection,
    agents: Collection[str] | None,
    size: int,
    cause: str = "",
    before: tuple[float, str] | None = None,
) -> list[Letter]:
    """Newest first. `before` is the time and id of the last letter on the page before."""
    rows = _newest(agents)
    if cause:
        rows = rows.where(_d.cause == cause)
    if before:
        rows = rows.where(_d.at <= before[0], tuple_(_d.at, _d.letter_id) < before)
    return _read(connection, rows.limit(size))


def find_letters(
    connection: Connection, agents: Collection[str] | None, ids: Collection[str]
) -> list[Letter]:
    return _read(connection, _newest(agents).where(_d.letter_id.in_(ids)))


def count_waiting(connection: Connection, agents: Collection[str] | None) -> Counter[str]:
    """The letters that have not been retried, by cause."""
    rows = _newest(agents).with_only_columns(_d.cause, redrives.c.at)
    newest = rows.order_by(None).order_by(_d.at.desc()).limit(MAX_COUNTED).subquery()
    waiting = select(newest.c.cause, func.count()).where(newest.c.at.is_(None))
    return Counter(dict(connection.execute(waiting.group_by(newest.c.cause)).all()))


def _newest(agents: Collection[str] | None) -> Select[*tuple[Any, ...]]:
    rows = (
        select(_d.letter_id, _d.at, _d.agent, _d.event_id, redrives.c.at, _d.body)
        .outerjoin_from(dead_letters, redrives, redrives.c.letter_id == _d.letter_id)
        .order_by(_d.at.desc(), _d.letter_id.desc())
    )
    return rows if agents is None else rows.where(_d.agent.in_(agents))


def _decode(body: str) -> DeadLetter:
    # What an earlier release stored is not masked yet.
    return redact_letter(msgspec.json.decode(body, type=DeadLetter), personal=False)


def _read(connection: Connection, rows: Select[*tuple[Any, ...]]) -> list[Letter]:
    return [
        Letter(key, at, agent or "", event_id, retried_at, _decode(body))
        for key, at, agent, event_id, retried_at, body in connection.execute(rows)
    ]
