"""Hold each trace's records until the trace is whole, times out, or must make room."""

from collections import OrderedDict
from collections.abc import Iterator
from concurrent.futures import Future
from typing import NamedTuple

from remand.schemas.config.ingest import IngestSettings
from remand.schemas.readers.traces.span import Span, TracePart
from remand.streams.handler import Outputs, Record

# Joining compares each answer with each search, and must not hold up the loop.
_MAX_TRACE_SPANS = 5_000
# The loop stops reading a partition that gets much further than this past an unfinished record.
_MAX_OFFSETS_BEHIND = 15_000
_OFFSETS_BETWEEN_CHECKS = 1_000


class Held(NamedTuple):
    spans: list[Span]
    done: Future[Outputs]


class OpenTrace:
    def __init__(self, trace_id: str, first: Record) -> None:
        self.trace_id = trace_id
        self.partition = first.partition
        self.first_offset = first.offset
        self.records: list[Held] = []
        self.last_seen_s = 0.0
        self.size = 0
        self.spans = 0


class TraceBuffer:
    """The caller supplies the time. Both queues are in the order in which they were last seen."""

    def __init__(self, settings: IngestSettings, max_bytes: int) -> None:
        self._settings = settings
        self._max_bytes = max_bytes
        self._offsets: dict[int, int] = {}
        self._checked_offsets: dict[int, int] = {}
        self._overgrown: set[str] = set()
        self._rooted: OrderedDict[str, OpenTrace] = OrderedDict()
        self._rootless: OrderedDict[str, OpenTrace] = OrderedDict()
        self._records = 0
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._rooted) + len(self._rootless)

    def hold(self, part: TracePart, record: Record, now_s: float) -> Future[Outputs]:
        """A future for the record, which the caller finishes when `due` gives up its trace."""
        rooted = part.trace_id in self._rooted
        trace = self._rooted.pop(part.trace_id, None) or self._rootless.pop(part.trace_id, None)
        if trace and trace.records[-1].done.cancelled():
            # The loop took back the partition's records, and now hands them over from the start.
            self._forget(trace)
            trace, rooted = None, False
        trace = trace or OpenTrace(part.trace_id, record)
        rooted = rooted or any(map(_is_root, part.spans))
        (self._rooted if rooted else self._rootless)[part.trace_id] = trace
        trace.records.append(Held(part.spans, Future()))
        trace.last_seen_s = now_s
        trace.size += (size := len(record.value or b""))
        trace.spans += len(part.spans)
        self._records += 1
        self._bytes += size
        self._offsets[record.partition] = record.offset
        if trace.spans >= _MAX_TRACE_SPANS:
            self._overgrown.add(part.trace_id)
        return trace.records[-1].done

    def due(self, now_s: float) -> Iterator[tuple[OpenTrace, str]]:
        """Remove the traces to emit, and give each with the cause: complete, timeout or full."""
        waits = (
            (self._rooted, self._settings.settle_s, "complete"),
            (self._rootless, self._settings.timeout_s, "timeout"),
        )
        for queue, wait_s, cause in waits:
            while queue and now_s - next(iter(queue.values())).last_seen_s >= wait_s:
                yield self._forget(queue.popitem(last=False)[1]), cause
        # A trace that has its root is most likely whole, so those go first.
        for queue, cause in ((self._rooted, "complete"), (self._rootless, "full")):
            while queue and self._full():
                yield self._forget(queue.popitem(last=False)[1]), cause
        leaving, self._overgrown = self._overgrown | self._left_behind(), set()
        for trace_id in leaving:
            if trace := self._rooted.pop(trace_id, None) or self._rootless.pop(trace_id, None):
                yield self._forget(trace), "full"

    def abandon(self) -> None:
        """Leave every record unfinished, for the worker that reads the partition next."""
        for queue in (self._rooted, self._rootless):
            while queue:
                for held in self._forget(queue.popitem()[1]).records:
                    held.done.cancel()

    def _left_behind(self) -> set[str]:
        if all(
            abs(offset - self._checked_offsets.get(partition, 0)) < _OFFSETS_BETWEEN_CHECKS
            for partition, offset in self._offsets.items()
        ):
            return set()
        self._checked_offsets = dict(self._offsets)
        return {
            trace.trace_id
            for queue in (self._rooted, self._rootless)
            for trace in queue.values()
            if self._offsets[trace.partition] - trace.first_offset > _MAX_OFFSETS_BEHIND
        }

    def _full(self) -> bool:
        return self._records > self._settings.buffer_records or self._bytes > self._max_bytes

    def _forget(self, trace: OpenTrace) -> OpenTrace:
        self._records -= len(trace.records)
        self._bytes -= trace.size
        return trace


def _is_root(span: Span) -> bool:
    return span.parent_id is None and span.kind != "log"
