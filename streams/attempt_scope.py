"""While an agent answers a correction request, what it publishes belongs to that request."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from remand.schemas.feedback import Correction

Fields = dict[str, Any]


class _Scope(NamedTuple):
    request: Correction
    published: list[Fields]


_scope: ContextVar[_Scope | None] = ContextVar("remand_attempt_scope", default=None)


@contextmanager
def attempt_scope(request: Correction) -> Iterator[list[Fields]]:
    """Yields a list that gains each event that is published in this thread or task."""
    published: list[Fields] = []
    token = _scope.set(_Scope(request, published))
    try:
        yield published
    finally:
        _scope.reset(token)


def current_request() -> Correction | None:
    scope = _scope.get()
    return scope.request if scope else None


def within_attempt(fields: Fields) -> Fields:
    """The event, linked to the request that is being answered, if there is one.

    It gets no `parent_id`, which would make it the answer: it may be a draft or a helper's reply.
    """
    scope = _scope.get()
    if scope is None:
        return fields
    fields = {**fields, "root_id": scope.request.root_id, "attempt": scope.request.attempt}
    scope.published.append(fields)
    return fields
