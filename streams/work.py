"""The records between a poll and a commit. Nothing here talks to Kafka."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future

import msgspec

from remand.schemas.config.root import Config
from remand.schemas.dead_letter import DELETED_UNREAD, KILLED_WORKER
from remand.schemas.errors import BadRecord, RemandError, Unavailable
from remand.schemas.sizes import size_class
from remand.streams.batches import next_batch, run_stages
from remand.streams.dead_letters import DeadLetters, cause_of
from remand.streams.deletions import Deletions
from remand.streams.handler import ORIGIN_HEADER, Handler, Output, Outputs, Record
from remand.streams.large_records import LargeRecords, Refetch
from remand.streams.metrics import StreamMetrics
from remand.streams.offsets import PartitionId
from remand.streams.partition import Partition, Waiter
from remand.streams.progress import Progress
from remand.streams.results import Checkpoints, Results, measure
from remand.streams.suspects import Suspects

log = logging.getLogger(__name__)

# Keeps a transaction short, and bounds what piles up while commits fail.
_MAX_UNCOMMITTED = 20_000
# Each makes a checkpoint a little dearer.
_MAX_DEFERRED = 10_000
# A result may wait for its commit for this share of the time that its record was in hand.
_LINGER_SHARE = 0.05
_MAX_LINGER_S = 0.5
_RETRY_S = (0.1, 0.25, 0.5, 1.0, 2.0)

_UNFINISHED = (Future, Unavailable)

_Finished = tuple[Record, Outputs | BaseException]
_Result = Outputs | Future[Outputs] | BaseException


class Work:
    """Runs a handler over the assigned partitions' records, which may finish in any order.

    `held_back` says that the last `begin` left records queued, for `suspects` to let them go.
    """

    def __init__(
        self,
        config: Config,
        name: str,
        handler: Handler,
        metrics: StreamMetrics,
        refetch: Refetch,
        max_in_flight: int | None = None,
        clock: Callable[[], float] = time.monotonic,
        retry_s: tuple[float, ...] = _RETRY_S,
    ) -> None:
        self._clock, self._retry_s = clock, retry_s
        self.partitions: dict[PartitionId, Partition] = {}
        self.put_off = self.held_back = False
        self.results = Results()
        self.suspects = Suspects(handler, self.partitions, self.results)
        self.deletions = Deletions(config, name, metrics)
        self._handler = handler
        self._metrics = metrics
        self._dead_letters = DeadLetters(config, name)
        self._output_bytes = config.stream.output_bytes
        self._max_waiters = max_in_flight or config.stream.max_in_flight
        self._max_bytes = config.stream.max_in_flight_bytes
        self._large = LargeRecords(self._max_bytes // 2, self._max_waiters, refetch)
        # Other groups read the other topics, and would take a copy for a second record.
        self._requeue_topics = config.topics.escalations, config.topics.attempt_escalations
        self._resolved: deque[tuple[Waiter, Future[Outputs]]] = deque()
        self._retries: dict[Waiter, None] = {}
        self._due_s = math.inf
        self._waiters = self._small_waiters = self._small_bytes = 0

    @property
    def commit_is_pressing(self) -> bool:
        results = self.results
        return results.records >= _MAX_UNCOMMITTED or results.size >= self._max_bytes // 4

    @property
    def full(self) -> bool:
        return self._is_full(urgent=False)

    @property
    def stalled(self) -> bool:
        """Whether records or commits wait for something that the handler needs."""
        return self.put_off or bool(self._retries)

    @property
    def has_finished(self) -> bool:
        return self.results.records > 0

    @property
    def idle(self) -> bool:
        return not self.results.records and not self._waiters

    @property
    def has_queued(self) -> bool:
        return any(p.queue and not p.blocked for p in self.partitions.values())

    @property
    def has_futures(self) -> bool:
        return any(w.future for p in self.partitions.values() for w in p.waiters.values())

    def is_urgent(self, topic: str) -> bool:
        return topic in self._handler.urgent_topics

    def may_linger(self, now_s: float) -> bool:
        """Whether the results can wait for more. Behind a slow model each would take a commit."""
        is_waiting = self.has_finished and self._waiters > 0 and not self.commit_is_pressing
        return is_waiting and now_s < self._due_s and not self.suspects.needs_commit

    def begin(self, until_s: float) -> None:
        """Hand records to the handler until none is left, no more fit, or the time is up."""
        self.held_back = not self.suspects.enter(has_room=not self.full)
        if self.held_back:
            return
        try:
            self._retry(until_s)
            if not self.suspects.searching:
                self._resume()
            self._begin_queued(until_s)
        finally:
            self.suspects.leave()

    def collect(self, may_cut: bool = True) -> None:
        """Take in the futures that have been resolved."""
        for _ in range(len(self._resolved)):
            waiter, future = self._resolved.popleft()
            if waiter.future is future:
                waiter.future = None
                self._settle(waiter, _outcome(future), may_cut)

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
        self.results.cut()
        self.results.add_extra(outputs)
        self.collect(may_cut=not outputs)
        self.suspects.before_commit()

    def uncommitted(self, max_bytes: float = math.inf) -> tuple[list[Output], Checkpoints]:
        """The outputs and checkpoints for the next transaction."""
        return self.results.offer(max_bytes)

    def committed(self, outputs: Outputs) -> None:
        """All that `uncommitted` last gave has been written."""
        for part in self.results.committed():
            self._metrics.records.inc(part.records)
            for cause, count in part.causes.items():
                self._metrics.dead_letters(cause).inc(count)
        if not self.results.records:
            self._due_s = math.inf
        self.suspects.committed()
        self._handler.committed(outputs)

    def drop(self, keys: Iterable[PartitionId]) -> None:
        """Forget these partitions and their results. Their next owner starts from the commit."""
        for key in list(keys):
            if partition := self.partitions.pop(key, None):
                for waiter in list(partition.waiters.values()):
                    self._end_wait(partition, waiter)
                self.results.drop(key)
                self.suspects.drop(key)
        if not self.partitions:
            self.results.drop_extra()

    def report(self) -> None:
        heads = [p.queue[0] for p in self.partitions.values() if p.queue]
        heads += [w.record for p in self.partitions.values() for w in p.waiters.values()]
        oldest_ms = min((r.timestamp_ms for r in heads if r.timestamp_ms > 0), default=None)
        self._metrics.oldest.set(max(0, time.time() - oldest_ms / 1000) if oldest_ms else 0)
        self._metrics.in_flight.set(self._waiters)
        self._metrics.deferred.set(len(self._large))
        self._metrics.partitions.set(len(self.partitions))

    def _is_full(self, urgent: bool) -> bool:
        """Urgent records have as much room again, which the others can't take from them."""
        room = 2 if urgent else 1
        return (
            self._small_waiters >= room * self._max_waiters
            or self._small_bytes >= room * self._max_bytes
            or len(self._large) >= _MAX_DEFERRED
            or (self.results.records > 0 and self.commit_is_pressing)
        )

    def _begin_queued(self, until_s: float) -> None:
        urgent_first = sorted(self.partitions.items(), key=lambda p: not self.is_urgent(p[0][0]))
        for key, partition in urgent_first:
            if partition.queue and partition.progress:
                if self._is_full(self.is_urgent(key[0])):
                    return
                # The next call starts with another partition, so that none starves.
                self.partitions[key] = self.partitions.pop(key)
                if not self._begin(key, partition, partition.progress, until_s):
                    return

    def _begin(
        self, key: PartitionId, partition: Partition, progress: Progress, until_s: float
    ) -> bool:
        queue, limit, urgent = partition.queue, self.suspects.limit(key), self.is_urgent(key[0])
        while queue:
            record = queue[0]
            while partition.waiters and (oldest := progress.blocker(record.offset)) is not None:
                if not self._requeue(partition.waiters[oldest]):
                    partition.blocked = True
                    return True
            partition.blocked = False
            if record.offset >= limit:
                self.held_back = True
                return True
            self.results.cut()
            if limit < math.inf or not self._start_batch(partition, progress):
                queue.popleft()
                if progress.position < partition.start:
                    self._skip_deleted(key, progress, min(partition.start, record.offset))
                if progress.admit(record.offset):
                    self._start(key, partition, progress, record)
            if self._is_full(urgent) or self._clock() >= until_s:
                return False
        return True

    def _start_batch(self, partition: Partition, progress: Progress) -> bool:
        """False if the first queued record must be started by itself."""
        stages = self._handler.stages
        batch = next_batch(partition, self._max_waiters - self._small_waiters) if stages else []
        if batch:
            results = run_stages(stages, batch)
            for _ in batch:
                partition.queue.popleft()
            # That also admits the offsets before it.
            progress.admit(batch[-1].offset)
            self._take_small(partition, progress, zip(batch, results, strict=True))
        return bool(batch)

    def _start(
        self, key: PartitionId, partition: Partition, progress: Progress, record: Record
    ) -> None:
        is_deferrable = self._handler.defers_large_records and not self.suspects.searching
        if self.suspects.is_to_blame(key, record.offset):
            detail = "two workers in a row died while this was the only record at work"
            self._finish(progress, [(record, BadRecord(KILLED_WORKER, detail))])
        elif is_deferrable and (size := size_class(len(record.value or b""))):
            waiter = self._wait(partition, progress, record, size)
            if self._large.admit(waiter, self._handler.sender):
                self._settle(waiter, self._handle(record))
            else:
                partition.deferred += 1
        else:
            self._take_small(partition, progress, [(record, self._handle(record))])

    def _take_small(
        self, partition: Partition, progress: Progress, begun: Iterable[tuple[Record, _Result]]
    ) -> None:
        finished: list[_Finished] = []
        for record, result in begun:
            if isinstance(result, _UNFINISHED):
                waiter = self._wait(partition, progress, record, 0)
                self._small_waiters += 1
                self._small_bytes += waiter.memory_bytes
                self._settle(waiter, result)
            else:
                finished.append((record, result))
        if finished:
            self._finish(progress, finished)

    def _wait(self, partition: Partition, progress: Progress, record: Record, size: int) -> Waiter:
        waiter = Waiter(record, self._clock(), self._handler.memory_bytes(record), size)
        partition.waiters[record.offset] = waiter
        progress.hold(record.offset)
        self._waiters += 1
        return waiter

    def _resume(self) -> None:
        for waiter, record in self._large.returned():
            self.partitions[waiter.record.topic, waiter.record.partition].deferred -= 1
            if record:
                waiter.record = record
                self._settle(waiter, self._handle(record))
            else:
                self._metrics.deleted.inc()
                detail = "Kafka deleted the record while it waited for room"
                self._settle(waiter, BadRecord(DELETED_UNREAD, detail))

    def _skip_deleted(self, key: PartitionId, progress: Progress, end: int) -> None:
        if offsets := progress.unfinished_below(end):
            self.deletions.count(key, offsets)
            progress.admit(end - 1)
            self.results.touch(key, progress).outputs += self.deletions.outputs(key, offsets)

    def _handle(self, record: Record) -> Outputs | Future[Outputs] | Exception:
        try:
            return self._handler.handle(record)
        except Exception as error:
            return error

    def _settle(self, waiter: Waiter, result: _Result, may_cut: bool = True) -> None:
        if isinstance(result, Unavailable):
            if not self._retries and not waiter.tries and str(result):
                log.warning("records wait for another try: %s", result)
            pause_s = self._retry_s[min(waiter.tries, len(self._retry_s) - 1)]
            waiter.retry_at_s = self._clock() + pause_s
            waiter.tries += 1
            self._retries[waiter] = None
        elif isinstance(result, Future):
            self._retries.pop(waiter, None)
            waiter.future = result
            result.add_done_callback(lambda future: self._resolved.append((waiter, future)))
        else:
            if may_cut and result:
                self.results.cut()
            partition = self.partitions[waiter.record.topic, waiter.record.partition]
            assert partition.progress
            self._end_wait(partition, waiter)
            now_s = self._clock()
            linger_s = min(_LINGER_SHARE * (now_s - waiter.begun_s), _MAX_LINGER_S)
            self._finish(partition.progress, [(waiter.record, result)], due_s=now_s + linger_s)

    def _retry(self, until_s: float) -> None:
        for waiter in list(self._retries):
            if waiter.retry_at_s <= self._clock() < until_s:
                self._metrics.retries.inc()
                # To the back of the line, so that a short turn doesn't always go to the same ones.
                self._retries[waiter] = self._retries.pop(waiter)
                self._settle(waiter, self._handle(waiter.record))

    def _finish(self, progress: Progress, finished: Sequence[_Finished], due_s: float = 0) -> None:
        """The records are of one partition."""
        first = finished[0][0]
        part = self.results.touch((first.topic, first.partition), progress)
        outputs: list[Output] = []
        record_bytes = output_bytes = 0
        for record, result in finished:
            if not isinstance(result, BaseException):
                try:
                    output_bytes += measure(result, self._output_bytes)
                except Exception as error:
                    result = error
            if isinstance(result, BaseException):
                part.causes[cause_of(result)] += 1
                result = self._dead_letters.outputs(record, result)
                output_bytes += measure(result, self._output_bytes)
            outputs += result
            record_bytes += len(record.value or b"")
        self.results.add(part, len(finished), outputs, record_bytes, output_bytes)
        self._due_s = min(self._due_s, due_s)

    def _end_wait(self, partition: Partition, waiter: Waiter) -> None:
        del partition.waiters[waiter.record.offset]
        if partition.progress:
            partition.progress.release(waiter.record.offset)
        partition.blocked = False
        self._waiters -= 1
        if waiter.size_class:
            partition.deferred -= self._large.remove(waiter)
        else:
            self._small_waiters -= 1
            self._small_bytes -= waiter.memory_bytes
        self._retries.pop(waiter, None)
        future, waiter.future = waiter.future, None
        if future:
            future.cancel()

    def _requeue(self, waiter: Waiter) -> bool:
        """Move a waiter to the end of its topic, where that is safe."""
        record = waiter.record
        if record.topic not in self._requeue_topics or record.value is None:
            return False
        headers = [header for header in record.headers if header[0] != ORIGIN_HEADER]
        headers.append((ORIGIN_HEADER, msgspec.json.encode(record.origin)))
        copy = Output(record.topic, record.key, record.value, headers)
        if copy.size > self._output_bytes:
            return False
        self._settle(waiter, [copy])
        self._metrics.requeued.inc()
        return True


def _outcome(future: Future[Outputs]) -> Outputs | BaseException:
    if future.cancelled():
        return Unavailable()
    return future.exception() or future.result()
