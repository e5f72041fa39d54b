"""The corrector's state in SQL.

A Kafka transaction can abort after a write here, and the record then comes again. So every write
names the position of the record that made it, and that record alone may act on it.
"""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, Engine, func, or_, select, update

from remand.schemas.errors import Unavailable
from remand.schemas.feedback import Correction
from remand.schemas.identity import digest
from remand.schemas.times import parse_time
from remand.workers.store.database import DatabaseUnavailable, insert_into, unavailable_on_error
from remand.workers.store.tables import correction_claims as claims
from remand.workers.store.tables import correction_steps as steps

_MAX_MATCHES = 50


class Step(NamedTuple):
    """A request, and the position of the record that answered it or gave up on it.

    `outcome` is failed, delivered or ruled (by a label), or the reason for giving up. `delivered`
    is the id of the verdict whose answer the user then got.
    """

    request: Correction
    settled_by: str | None
    outcome: str | None
    delivered: str | None


class Window(NamedTuple):
    """Selects the requests that were made after `asked_after_s`, and open between the others."""

    asked_after_s: float
    from_s: float
    until_s: float


class CorrectionStore:
    """For one thread. Every method raises Unavailable while the database is down."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._connection: Connection | None = None

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """The methods that are called within it join it."""
        if self._connection is not None:
            yield self._connection
            return
        try:
            with unavailable_on_error(), self._engine.begin() as self._connection:
                yield self._connection
        except DatabaseUnavailable as error:
            raise Unavailable(str(error)) from None
        finally:
            self._connection = None

    def claim(self, key: str, position: str) -> bool:
        """Whether the record at `position` is the first to bring this verdict."""
        row = {"verdict_id": key, "position": position, "claimed_at": time.time()}
        with self.transaction() as db:
            db.execute(insert_into(db, claims).values(row).on_conflict_do_nothing())
            holder = db.scalar(select(claims.c.position).where(claims.c.verdict_id == key))
        return bool(holder == position)

    def claimed(self, keys: Collection[str]) -> set[str]:
        with self.transaction() as db:
            return set(db.scalars(select(claims.c.verdict_id).where(claims.c.verdict_id.in_(keys))))

    def add_step(self, request: Correction, **hashes: str | None) -> None:
        """Only ids and hashes are kept: reviewed text stays on the topic."""
        bare = msgspec.structs.replace(
            request, event=None, issues=[], evidence_spans=[], suggestion=None
        )
        row = {
            "request_id": request.correction_id,
            "parent_key": digest(request.agent, request.event_id),
            "request": msgspec.json.encode(bare),
            "agent": request.agent,
            "chain_id": request.chain_id,
            "asked_at": parse_time(request.timestamp),
            "due_at": parse_time(request.expires_at or request.timestamp),
            **hashes,
        }
        with self.transaction() as db:
            db.execute(insert_into(db, steps).values(row).on_conflict_do_nothing())

    def settle(self, request_id: str, position: str, outcome: str, **found: str | None) -> bool:
        """Whether the record at `position` is the one that decides what follows the request."""
        this = steps.c.request_id == request_id
        values = {"settled_by": position, "settled_at": time.time(), "outcome": outcome, **found}
        with self.transaction() as db:
            db.execute(update(steps).where(this, steps.c.settled_by.is_(None)).values(values))
            return bool(db.scalar(select(steps.c.settled_by).where(this)) == position)

    def settled(self, request_ids: Collection[str]) -> dict[str, Step]:
        found = self._steps(steps.c.request_id.in_(request_ids), steps.c.settled_by.is_not(None))
        return {step.request.correction_id: step for step in found}

    def step(self, request_id: str) -> Step | None:
        return next(iter(self._steps(steps.c.request_id == request_id)), None)

    def steps_for(self, agent: str, parent_id: str) -> list[Step]:
        """The requests to replace that event, oldest first."""
        return self._steps(steps.c.parent_key == digest(agent, parent_id))

    def steps_of(self, chain_id: str) -> list[Step]:
        # The first release filled in no `chain_id`, and made each request's id from it.
        unlinked = [digest(chain_id, attempt) for attempt in (1, 2)]
        return self._steps((steps.c.chain_id == chain_id) | steps.c.request_id.in_(unlinked))

    def matching(self, column: str, values: Collection[str], window: Window) -> list[Step]:
        """The latest requests of that window with one of these values in the column."""
        return self._steps(steps.c[column].in_(values), *_during(window), limit=_MAX_MATCHES)

    def has_open(self, agent: str, window: Window) -> bool:
        """Whether one of the agent's requests of that window is still open."""
        is_open = steps.c.settled_by.is_(None)
        return bool(self._steps(steps.c.agent == agent, is_open, *_during(window), limit=1))

    def unanswered(self, since_s: float) -> dict[str, int]:
        """For each agent, how many requests it has ignored since then and since its last answer."""
        answers = steps.alias()
        last_answer = select(func.max(answers.c.asked_at)).where(
            answers.c.agent == steps.c.agent, answers.c.outcome.in_(("failed", "delivered"))
        )
        silent = (steps.c.due_at >= since_s, steps.c.outcome == "no_answer")
        with self.transaction() as db:
            agents = select(steps.c.agent, last_answer.scalar_subquery()).where(*silent)
            counts = {}
            for agent, answered_s in db.execute(agents.group_by(steps.c.agent)).all():
                later = (steps.c.agent == agent, steps.c.asked_at > (answered_s or 0))
                counts[agent] = db.scalar(select(func.count()).where(*silent, *later)) or 0
        return {agent: count for agent, count in counts.items() if count}

    def _steps(self, *conditions: ColumnElement[Any], limit: int | None = None) -> list[Step]:
        c = steps.c
        query = select(c.request, c.settled_by, c.outcome, c.delivered).where(*conditions)
        query = (
            query.order_by(c.asked_at.desc()).limit(limit) if limit else query.order_by(c.due_at)
        )
        with self.transaction() as db:
            rows = db.execute(query).all()
        return [Step(msgspec.json.decode(body, type=Correction), *rest) for body, *rest in rows]


def _during(window: Window) -> tuple[ColumnElement[bool], ...]:
    return (
        steps.c.asked_at.between(window.asked_after_s, window.until_s),
        or_(steps.c.settled_at.is_(None), steps.c.settled_at >= window.from_s),
    )
