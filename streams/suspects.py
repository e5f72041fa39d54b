"""Find the record that kills its worker. Nothing here talks to Kafka.

A worker that is killed can say nothing, so it commits a note first: which offsets it is about to
work on. It takes the note back when they are done, or when it gives the partition up. A note that
another process left behind thus means a death, and its offsets are tried again in groups, then
one by one, with nothing else running. A record is blamed for its second death alone.
"""

import logging
import math
import os
import struct
import threading
from collections.abc import Iterable
from enum import IntEnum
from itertools import islice, takewhile
from typing import NamedTuple
from weakref import WeakKeyDictionary

from remand.streams.handler import Handler
from remand.streams.offsets import PartitionId
from remand.streams.partition import Partition
from remand.streams.progress import MAX_SPAN
from remand.streams.results import Results

log = logging.getLogger(__name__)

_NOTE = struct.Struct(">qqB4s")
# So few offsets are tried one by one at once, which saves a death.
_FEW = 32
_GROUP_BYTES = 1024 * 1024
_LOCK_WAIT_S = 0.02

# Loops that share a handler share a process, so a trial in one has to stop the others too.
_locks: WeakKeyDictionary[Handler, threading.Lock] = WeakKeyDictionary()


class Stage(IntEnum):
    AT_START = 0
    IN_GROUP = 1
    ALONE = 2
    ALONE_AGAIN = 3


class Note(NamedTuple):
    """The offsets from `start` up to `end` are at work, in the process that is `writer`."""

    start: int
    end: int
    stage: int
    writer: bytes


class Suspects:
    """Says how far each partition may be begun. Call `limit` between `enter` and `leave`."""

    def __init__(
        self, handler: Handler, partitions: dict[PartitionId, Partition], results: Results
    ) -> None:
        self._handler, self._partitions, self._results = handler, partitions, results
        self._lock = _locks.setdefault(handler, threading.Lock())
        self._holds_lock = False
        self._writer = os.urandom(4)
        self._known: set[PartitionId] = set()
        self._watched: dict[PartitionId, Note] = {}
        self._searched: dict[PartitionId, Note] = {}
        self._uncommitted: set[PartitionId] = set()
        # The partition that has the worker to itself, from before its trial until that is undone.
        self._alone: PartitionId | None = None
        self._trial: Note | None = None
        self._ended = False

    @property
    def needs_commit(self) -> bool:
        return bool(self._uncommitted)

    @property
    def searching(self) -> bool:
        return self._alone is not None

    def enter(self, has_room: bool) -> bool:
        """False while another loop of the process has the handler to itself."""
        self._holds_lock = self._holds_lock or self._lock.acquire(timeout=_LOCK_WAIT_S)
        if self._holds_lock:
            for key, partition in self._partitions.items():
                if key not in self._known and partition.queue and partition.progress:
                    self._take_over(key, partition, partition.progress.note)
            self._search(has_room)
        return self._holds_lock

    def leave(self) -> None:
        if self._holds_lock and self._alone is None:
            self._holds_lock = False
            self._lock.release()

    def limit(self, key: PartitionId) -> float:
        """The partition's records below this offset may be begun."""
        if key in self._uncommitted or self._alone not in (None, key):
            return 0
        if self._alone:
            return self._trial.end if self._trial else 0
        if note := self._searched.get(key):
            return note.end if note.stage == Stage.ALONE_AGAIN else note.start
        return math.inf

    def is_to_blame(self, key: PartitionId, offset: int) -> bool:
        note = self._searched.get(key)
        return note is not None and (note.stage, note.start) == (Stage.ALONE_AGAIN, offset)

    def before_commit(self) -> None:
        """Take back the notes of the start whose records are past killing."""
        for key, note in list(self._watched.items()):
            partition = self._partitions[key]
            if partition.progress and partition.progress.position >= note.end:
                is_open = next(iter(partition.waiters), note.end) < note.end
                if not is_open or not (partition.deferred or self._handler.working()):
                    self._write(key, None)
                    del self._watched[key]

    def committed(self) -> None:
        self._uncommitted = {key for key in self._uncommitted if self._results.has(key)}
        if self._ended and self._alone not in self._uncommitted:
            self._end_isolation()

    def release(self, keys: Iterable[PartitionId]) -> None:
        """These partitions are about to be given up by a worker that is alive."""
        for key in keys:
            if self._watched.pop(key, None):
                self._write(key, None)
            elif key == self._alone and self._trial:
                self._end_trial(key)

    def drop(self, key: PartitionId) -> None:
        self._known.discard(key)
        self._uncommitted.discard(key)
        self._watched.pop(key, None)
        self._searched.pop(key, None)
        if key == self._alone:
            self._end_isolation()

    def _take_over(self, key: PartitionId, partition: Partition, left: bytes) -> None:
        self._known.add(key)
        note = Note(*_NOTE.unpack(left)) if len(left) == _NOTE.size else None
        if note and note.writer != self._writer and partition.queue[0].offset < note.end:
            log.warning(
                "a worker died at %s[%d]@%d-%d, so those records are tried apart from others",
                *(*key, note.start, note.end - 1),
            )
            self._searched[key] = note
        else:
            self._watch(key, partition)

    def _watch(self, key: PartitionId, partition: Partition) -> None:
        """What killed the last owner is among the records that were there when we took over."""
        start = partition.queue[0].offset
        note = Note(start, min(partition.end, start + MAX_SPAN), Stage.AT_START, self._writer)
        if note.start < note.end:
            self._watched[key] = note
            self._write(key, note)
        elif partition.progress and partition.progress.note:
            self._write(key, None)

    def _search(self, has_room: bool) -> None:
        if self._alone is None and has_room:
            self._alone = self._next_to_try()
        if (key := self._alone) is None or self._ended or key in self._uncommitted:
            return
        partition = self._partitions[key]
        if self._trial is None:
            if has_room and not self._handler.working():
                self._trial = self._choose(partition, self._searched[key])
                self._write(key, self._trial)
        else:
            queue = partition.queue
            is_begun = partition.blocked or not queue or queue[0].offset >= self._trial.end
            if is_begun and not self._handler.working():
                self._end_trial(key)

    def _next_to_try(self) -> PartitionId | None:
        for key, note in list(self._searched.items()):
            partition = self._partitions[key]
            if not partition.queue or not partition.progress:
                continue
            offset = partition.queue[0].offset
            is_blocked = partition.progress.blocker(offset) is not None
            if offset >= note.end:
                del self._searched[key]
                self._watch(key, partition)
            elif note.stage < Stage.ALONE_AGAIN and note.start <= offset and not is_blocked:
                return key
        return None

    def _choose(self, partition: Partition, note: Note) -> Note:
        start, width = partition.queue[0].offset, note.end - note.start
        if note.stage > Stage.AT_START or width <= _FEW:
            again = note.stage == Stage.ALONE and start == note.start
            return Note(start, start + 1, Stage.ALONE + again, self._writer)
        end, size = start, 0
        suspects = takewhile(lambda record: record.offset < note.end, partition.queue)
        for record in islice(suspects, max(_FEW, math.isqrt(width))):
            end, size = record.offset + 1, size + len(record.value or b"")
            if size > _GROUP_BYTES:
                break
        return Note(start, end, Stage.IN_GROUP, self._writer)

    def _end_trial(self, key: PartitionId) -> None:
        """The dead worker's note goes back, less the offsets that have been cleared."""
        note, progress = self._searched[key], self._partitions[key].progress
        start = max(note.start, progress.position if progress else 0)
        note = self._searched[key] = note._replace(start=start)
        self._write(key, note if start < note.end else None)
        self._trial, self._ended = None, True

    def _end_isolation(self) -> None:
        self._alone, self._trial, self._ended = None, None, False
        self.leave()

    def _write(self, key: PartitionId, note: Note | None) -> None:
        if progress := self._partitions[key].progress:
            progress.note = _NOTE.pack(*note) if note else b""
            self._results.touch(key, progress)
            if note or key == self._alone:
                self._uncommitted.add(key)
