"""Room for large records, and the queue of those that find none. Nothing here talks to Kafka.

A large record that must wait is dropped from memory and read again in its turn. The records
behind it are thus reached however many large ones an agent sends.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field

from msgspec.structs import replace

from remand.schemas.sizes import SIZE_CLASSES
from remand.streams.handler import Record
from remand.streams.partition import Waiter

# Gives a record's value back, or None if its topic no longer has it.
Refetch = Callable[[Record], Future[Record | None]]


@dataclass
class _Room:
    """One size class: the records that have room, and by sender those that wait for it."""

    used_bytes: int = 0
    inside: set[Waiter] = field(default_factory=set)
    queues: OrderedDict[str, OrderedDict[Waiter, None]] = field(default_factory=OrderedDict)


class LargeRecords:
    """Each size class has `max_bytes` of memory, and always room for one record."""

    def __init__(self, max_bytes: int, max_records: int, refetch: Refetch) -> None:
        self._max_bytes, self._max_records, self._refetch = max_bytes, max_records, refetch
        self._rooms = {number: _Room() for number in range(1, SIZE_CLASSES)}
        self._senders: dict[Waiter, str] = {}
        self._fetching: dict[Waiter, Future[Record | None]] = {}

    def __len__(self) -> int:
        """How many are deferred."""
        return len(self._senders) + len(self._fetching)

    def admit(self, waiter: Waiter, sender: Callable[[Record], str]) -> bool:
        """Give the record room, or defer it and return False."""
        room = self._rooms[waiter.size_class]
        if not room.queues and self._enter(room, waiter):
            return True
        name = self._senders[waiter] = sender(waiter.record)
        room.queues.setdefault(name, OrderedDict())[waiter] = None
        waiter.record = replace(waiter.record, key=None, value=None, headers=())
        return False

    def returned(self) -> Iterator[tuple[Waiter, Record | None]]:
        """The deferred records that have room now and have been read again. Senders take turns."""
        for room in self._rooms.values():
            while room.queues:
                name, queue = next(iter(room.queues.items()))
                if not self._enter(room, waiter := next(iter(queue))):
                    break
                room.queues.move_to_end(name)
                self._leave_queue(room, waiter)
                self._fetching[waiter] = self._refetch(waiter.record)
        for waiter in [waiter for waiter, future in self._fetching.items() if future.done()]:
            yield waiter, self._fetching.pop(waiter).result()

    def remove(self, waiter: Waiter) -> bool:
        """Returns whether it was deferred."""
        room = self._rooms[waiter.size_class]
        if waiter in self._senders:
            self._leave_queue(room, waiter)
            return True
        room.inside.remove(waiter)
        room.used_bytes -= waiter.memory_bytes
        if future := self._fetching.pop(waiter, None):
            future.cancel()
        return future is not None

    def _enter(self, room: _Room, waiter: Waiter) -> bool:
        is_over = room.used_bytes + waiter.memory_bytes > self._max_bytes
        if room.inside and (is_over or len(room.inside) >= self._max_records):
            return False
        room.inside.add(waiter)
        room.used_bytes += waiter.memory_bytes
        return True

    def _leave_queue(self, room: _Room, waiter: Waiter) -> None:
        name = self._senders.pop(waiter)
        del room.queues[name][waiter]
        if not room.queues[name]:
            del room.queues[name]
