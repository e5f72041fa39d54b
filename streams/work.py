"""The records between a poll and a commit. Nothing here talks to Kafka."""

import logging
import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field

import msgspec

from remand.schemas.config.root import Config
from remand.schemas.errors import BadRecord, RemandError, Unavailable
from remand.streams.dead_letters import DeadLetters, cause_of
from remand.streams.handler import ORIGIN_HEADER, Handler, Output, Outputs, Record
from remand.streams.metrics import StreamMetrics
from remand.streams.offsets import PartitionId
from remand.streams.progress import Progress

log = logging.getLogger(__name__)

# Keeps a transaction short, and bounds what piles up while commits fail.
_MAX_UNCOMMITTED = 20_000
# A result may wait for its commit for this share of the time that its record was in hand.
_LINGER_SHARE = 0.05
_MAX_LINGER_S = 0.5
_RETRY_S = (0.1, 0.25, 0.5, 1.0, 2.0)


@dataclass(slots=True, eq=False)
class Waiter:
    """A record whose future is open, or that waits for another try."""

    record: Record
    begun_s: float
    future: Future[Outputs] | None = None
    tries: int = 0
    retry_at_s: float = 0.0


@dataclass(slots=True, eq=False)
class Partition:
    """`queue` holds what was read and not begun; from `outputs` on, what awaits the next commit."""

    progress: Progress | None = None
    queue: deque[Record] = field(default_factory=deque)
    waiters: dict[int, Waiter] = field(default_factory=dict)
    blocked: bool = False
    outputs: list[Output] = field(default_factory=list)
    causes: Counter[str] = field(default_factory=Counter)
    finished: int = 0
    finished_bytes: int = 0
    changed: bool = False


class Work:
    """Runs a handler over the assigned partitions' records, which may finish in any order."""

    def __init__(
        self,
        config: Config,
        name: str,
        handler: Handler,
        metrics: StreamMetrics,
        max_in_flight: int | None = None,
        clock: Callable[[], float] = time.monotonic,
        retry_s: tuple[float, ...] = _RETRY_S,
    ) -> None:
        self._clock, self._retry_s = clock, retry_s
        self.partitions: dict[PartitionId, Partition] = {}
        self.put_off = False
        self._handler = handler
        self._metrics = metrics
        self._dead_letters = DeadLetters(config, name)
        self._output_bytes = config.stream.output_bytes
        self._max_waiters = max_in_flight or config.stream.max_in_flight
        self._max_bytes = config.stream.max_in_flight_bytes
        # Other groups read the other topics, and would take a copy for a second record.
        self._requeue_topics = config.topics.escalations, config.topics.attempt_escalations
        self._tick_outputs: list[Output] = []
        self._resolved: deque[tuple[Waiter, Future[Outputs]]] = deque()
        self._retries: list[Waiter] = []
        self._due_s = math.inf
        self._waiters = self._waiter_bytes = self._finished = self._finished_bytes = 0

    @property
    def commit_is_pressing(self) -> bool:
        return self._finished >= _MAX_UNCOMMITTED or self._finished_bytes >= self._max_bytes // 4

    @property
    def full(self) -> bool:
        return self._is_full(urgent=False)

    def is_urgent(self, topic: str) -> bool:
        return topic in self._handler.urgent_topics

    def _is_full(self, urgent: bool) -> bool:
        """Urgent records have as much room again, which the others can't take from them."""
        room = 2 if urgent else 1
        return (
            self._waiters >= room * self._max_waiters
            or self._waiter_bytes >= room * self._max_bytes
            or (self._finished > 0 and self.commit_is_pressing)
        )

    @property
    def has_finished(self) -> bool:
        return self._finished > 0

    @property
    def idle(self) -> bool:
        return not self._finished and not self._waiters

    @property
    def has_queued(self) -> bool:
        return any(p.queue and not p.blocked for p in self.partitions.values())

    @property
    def has_futures(self) -> bool:
        return any(w.future for p in self.partitions.values() for w in p.waiters.values())

    def may_linger(self, now_s: float) -> bool:
        """Whether the results can wait for more. Behind a slow model each would take a commit."""
        is_waiting = self.has_finished and self._waiters > 0 and not self.commit_is_pressing
        return is_waiting and now_s < self._due_s

    def begin(self, until_s: float) -> None:
        """Hand records to the handler until none is left, no more fit, or the time is up."""
        self._retry(until_s)
        urgent_first = sorted(self.partitions.items(), key=lambda p: not self.is_urgent(p[0][0]))
        for key, partition in urgent_first:
            if partition.queue and partition.progress:
                if self._is_full(self.is_urgent(key[0])):
                    return
                # The next call starts with another partition, so that none starves.
                self.partitions[key] = self.partitions.pop(key)
                if not self._begin(partition, partition.progress, until_s):
                    return

    def collect(self) -> None:
        """Take in the futures that have been resolved."""
        for _ in range(len(self._resolved)):
            waiter, future = self._resolved.popleft()
            if waiter.future is future:
                waiter.future = None
                self._settle(waiter, _outcome(future))

    def tick(self) -> None:
        """Let the handler prepare for a commit. `put_off` then says whether it may go ahead."""
        self.collect()
        try:
            outputs = self._handler.tick()
        except Unavailable as error:
            if not self.put_off:
                log.warning("commits are put off: %s", error)
            self.put_off = True
            return
        self.put_off = False
        if any(output.size > self._output_bytes for output in outputs):
            raise RemandError("the worker made a record larger than stream.record_bytes allows")
        self._tick_outputs += outputs
        self.collect()

    def uncommitted(self) -> tuple[list[Output], dict[PartitionId, tuple[int, str]]]:
        """The outputs and checkpoints that the next transaction must hold."""
        outputs, checkpoints = list(self._tick_outputs), {}
        for key, partition in self.partitions.items():
            if partition.changed and partition.progress:
                outputs += partition.outputs
                checkpoints[key] = partition.progress.checkpoint()
        return outputs, checkpoints

    def committed(self, outputs: Outputs) -> None:
        """All that `uncommitted` gave has been written."""
        self._metrics.records.inc(self._finished)
        self._finished = self._finished_bytes = 0
        self._due_s = math.inf
        self._tick_outputs.clear()
        for partition in self.partitions.values():
            for cause, count in partition.causes.items():
                self._metrics.dead_letters(cause).inc(count)
            partition.outputs.clear()
            partition.causes.clear()
            partition.finished = partition.finished_bytes = 0
            partition.changed = False
        self._handler.committed(outputs)

    def drop(self, keys: Iterable[PartitionId]) -> None:
        """Forget these partitions and their results. Their next owner starts from the commit."""
        for key in list(keys):
            if partition := self.partitions.pop(key, None):
                for waiter in list(partition.waiters.values()):
                    self._end_wait(partition, waiter)
                self._finished -= partition.finished
                self._finished_bytes -= partition.finished_bytes
        if not self.partitions:
            self._tick_outputs.clear()

    def report(self) -> None:
        heads = [p.queue[0] for p in self.partitions.values() if p.queue]
        heads += [w.record for p in self.partitions.values() for w in p.waiters.values()]
        oldest_ms = min((r.timestamp_ms for r in heads if r.timestamp_ms > 0), default=None)
        self._metrics.oldest.set(max(0, time.time() - oldest_ms / 1000) if oldest_ms else 0)
        self._metrics.in_flight.set(self._waiters)
        self._metrics.partitions.set(len(self.partitions))

    def _begin(self, partition: Partition, progress: Progress, until_s: float) -> bool:
        queue, now_s = partition.queue, self._clock
        while queue:
            record = queue[0]
            while partition.waiters and (oldest := progress.blocker(record.offset)) is not None:
                if not self._requeue(partition, partition.waiters[oldest]):
                    partition.blocked = True
                    return True
            partition.blocked = False
            queue.popleft()
            if progress.admit(record.offset):
                result = self._handle(record)
                if isinstance(result, Future | Unavailable):
                    waiter = partition.waiters[record.offset] = Waiter(record, now_s())
                    progress.hold(record.offset)
                    self._waiters += 1
                    self._waiter_bytes += len(record.value or b"")
                    self._settle(waiter, result)
                else:
                    self._finish(partition, record, result)
            if self._is_full(self.is_urgent(record.topic)) or now_s() >= until_s:
                return False
        return True

    def _handle(self, record: Record) -> Outputs | Future[Outputs] | Exception:
        try:
            return self._handler.handle(record)
        except Exception as error:
            return error

    def _settle(self, waiter: Waiter, result: Outputs | Future[Outputs] | BaseException) -> None:
        if isinstance(result, Future):
            waiter.future = result
            result.add_done_callback(lambda future: self._resolved.append((waiter, future)))
        elif isinstance(result, Unavailable):
            if not self._retries and not waiter.tries and str(result):
                log.warning("records wait for another try: %s", result)
            pause_s = self._retry_s[min(waiter.tries, len(self._retry_s) - 1)]
            waiter.retry_at_s = self._clock() + pause_s
            waiter.tries += 1
            self._retries.append(waiter)
        else:
            partition = self.partitions[waiter.record.topic, waiter.record.partition]
            self._end_wait(partition, waiter)
            now_s = self._clock()
            linger_s = min(_LINGER_SHARE * (now_s - waiter.begun_s), _MAX_LINGER_S)
            self._finish(partition, waiter.record, result, due_s=now_s + linger_s)

    def _retry(self, until_s: float) -> None:
        waiting, self._retries, again = self._retries, [], []
        for waiter in waiting:
            if waiter.retry_at_s <= self._clock() < until_s:
                self._metrics.retries.inc()
                self._settle(waiter, self._handle(waiter.record))
            else:
                again.append(waiter)
        self._retries[:0] = again

    def _finish(
        self,
        partition: Partition,
        record: Record,
        result: Outputs | BaseException,
        due_s: float = 0,
    ) -> None:
        size = len(record.value or b"")
        if not isinstance(result, BaseException):
            try:
                size += self._measure(result)
            except Exception as error:
                result = error
        if isinstance(result, BaseException):
            partition.causes[cause_of(result)] += 1
            result = self._dead_letters.outputs(record, result)
            size += self._measure(result)
        partition.outputs += result
        partition.changed = True
        partition.finished += 1
        partition.finished_bytes += size
        self._finished += 1
        self._finished_bytes += size
        self._due_s = min(self._due_s, due_s)

    def _measure(self, outputs: Outputs) -> int:
        """Done before the transaction, where a record too large would abort it for ever."""
        total = 0
        for output in outputs:
            if (size := output.size) > self._output_bytes:
                raise BadRecord(
                    "output_too_large",
                    f"its result for {output.topic} is {size} bytes, over stream.record_bytes",
                )
            total += size
        return total

    def _end_wait(self, partition: Partition, waiter: Waiter) -> None:
        del partition.waiters[waiter.record.offset]
        if partition.progress:
            partition.progress.release(waiter.record.offset)
        partition.blocked = False
        self._waiters -= 1
        self._waiter_bytes -= len(waiter.record.value or b"")
        future, waiter.future = waiter.future, None
        if future:
            future.cancel()
        elif waiter.tries and waiter in self._retries:
            self._retries.remove(waiter)

    def _requeue(self, partition: Partition, waiter: Waiter) -> bool:
        """Move a waiter to the end of its topic, where that is safe."""
        record = waiter.record
        if record.topic not in self._requeue_topics or record.value is None:
            return False
        headers = [header for header in record.headers if header[0] != ORIGIN_HEADER]
        headers.append((ORIGIN_HEADER, msgspec.json.encode(record.origin)))
        copy = Output(record.topic, record.key, record.value, headers)
        if copy.size > self._output_bytes:
            return False
        self._end_wait(partition, waiter)
        self._finish(partition, record, [copy])
        self._metrics.requeued.inc()
        return True


def _outcome(future: Future[Outputs]) -> Outputs | BaseException:
    if future.cancelled():
        return Unavailable()
    return future.exception() or future.result()
