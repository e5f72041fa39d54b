"""What a worker has in hand of one partition."""

from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field

from remand.streams.handler import Outputs, Record
from remand.streams.progress import Progress


@dataclass(slots=True, eq=False)
class Waiter:
    """A record whose future is open, or that waits for another try or for room.

    `memory_bytes` is what it takes while the handler has it. Only one of a `size_class` above 0
    can be deferred.
    """

    record: Record
    begun_s: float
    memory_bytes: int
    size_class: int = 0
    future: Future[Outputs] | None = None
    tries: int = 0
    retry_at_s: float = 0.0


@dataclass(slots=True, eq=False)
class Partition:
    """`queue` holds what was read and not begun, and `deferred` counts the waiters set aside.

    `start` is the log's first offset as last heard, and `end` its end at the takeover.
    """

    progress: Progress | None = None
    queue: deque[Record] = field(default_factory=deque)
    start: int = 0
    end: int = 0
    waiters: dict[int, Waiter] = field(default_factory=dict)
    deferred: int = 0
    blocked: bool = False
