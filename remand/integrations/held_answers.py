"""Answers that hooks have made ready, kept back until the gate has decided on them.

The user never sees a blocked answer, so it must not be reviewed again, or corrected.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_current: ContextVar["HeldAnswers | None"] = ContextVar("remand_held_answers", default=None)


class HeldAnswers:
    def __init__(self) -> None:
        # One gate may run inside another, which then has the last word.
        self._outer = _current.get()
        self._waiting: list[Callable[[], None]] = []
        self._allowed: bool | None = None

    @contextmanager
    def collect(self) -> Iterator[None]:
        """Keep back what hooks publish in this block, in this thread or task."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def settle(self, *, allowed: bool) -> None:
        waiting, self._waiting, self._allowed = self._waiting, [], allowed
        for publish in waiting:
            self.add(publish)

    def add(self, publish: Callable[[], None]) -> None:
        """A task that began in the block may answer after the gate has decided."""
        if self._allowed is None:
            self._waiting.append(publish)
        elif self._allowed and self._outer:
            self._outer.add(publish)
        elif self._allowed:
            publish()


def unless_blocked(publish: Callable[[], None]) -> None:
    if held := _current.get():
        held.add(publish)
    else:
        publish()
