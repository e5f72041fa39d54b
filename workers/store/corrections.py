"""The corrector's state in SQL.

A Kafka transaction can abort after a write here, and the record then comes again. So every write
names the position of the record that made it, and that record alone may act on it.
"""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, Engine, select, update

from remand.schemas.errors import Unavailable
from remand.schemas.feedback import Correction
from remand.schemas.identity import digest
from remand.workers.store.database import DatabaseUnavailable, insert_into, unavailable_on_error
from remand.workers.store.tables import correction_claims as claims
from remand.workers.store.tables import correction_steps as steps


class Step(NamedTuple):
    """A request, and the position of the record that answered it or gave up on it."""

    request: Correction
    settled_by: str | None


class CorrectionStore:
    """Every method raises Unavailable while the database is down."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def claim(self, verdict_id: str, position: str) -> bool:
        """Whether the record at `position` is the first to bring this verdict."""
        row = {"verdict_id": verdict_id, "position": position, "claimed_at": time.time()}
        with self._transaction() as db:
            db.execute(insert_into(db, claims).values(row).on_conflict_do_nothing())
            holder = db.scalar(select(claims.c.position).where(claims.c.verdict_id == verdict_id))
        return bool(holder == position)

    def add_step(self, request: Correction, due_at: float) -> None:
        """Only ids are kept: reviewed text stays on the topic."""
        bare = msgspec.structs.replace(
            request, event=None, issues=[], evidence_spans=[], suggestion=None
        )
        row = {
            "request_id": request.correction_id,
            "parent_key": digest(request.agent, request.event_id),
            "request": msgspec.json.encode(bare),
            "due_at": due_at,
        }
        with self._transaction() as db:
            db.execute(insert_into(db, steps).values(row).on_conflict_do_nothing())

    def steps_for(self, agent: str, parent_id: str) -> list[Step]:
        """The requests to replace that event, oldest first."""
        query = select(steps.c.request, steps.c.settled_by).order_by(steps.c.due_at)
        with self._transaction() as db:
            rows = db.execute(query.where(steps.c.parent_key == digest(agent, parent_id))).all()
        return [Step(msgspec.json.decode(body, type=Correction), by) for body, by in rows]

    def settle(self, request_id: str, position: str) -> bool:
        """Whether the record at `position` is the one that decides what follows the request."""
        this = steps.c.request_id == request_id
        with self._transaction() as db:
            db.execute(
                update(steps).where(this, steps.c.settled_by.is_(None)).values(settled_by=position)
            )
            return bool(db.scalar(select(steps.c.settled_by).where(this)) == position)

    def settled(self, request_ids: Collection[str]) -> dict[str, str]:
        """Which of these requests are settled, and by which position."""
        query = select(steps.c.request_id, steps.c.settled_by).where(
            steps.c.request_id.in_(request_ids), steps.c.settled_by.is_not(None)
        )
        with self._transaction() as db:
            return {row.request_id: row.settled_by for row in db.execute(query)}

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        try:
            with unavailable_on_error(), self._engine.begin() as connection:
                yield connection
        except DatabaseUnavailable as error:
            raise Unavailable(str(error)) from None
