"""Match verdicts, dead letters and escalations to the input records that they are about."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import msgspec

from remand.schemas.dead_letter import DELETED_UNREAD
from remand.schemas.times import parse_time
from remand.schemas.verdict import Origin
from remand.streams.handler import Record
from remand.streams.offsets import PartitionId
from remand.workers.runtime.attempt_loop import attempt_worker

_REVIEWERS = ("laya", "referee", attempt_worker("laya"), attempt_worker("referee"))
# Times are written to the millisecond, and an escalated event's is rounded twice.
_ROUNDING_MS = 5


@dataclass
class Inputs:
    """One partition's records, in arrays, since a day is a million of them."""

    offsets: "array[int]" = field(default_factory=lambda: array("q"))
    times_ms: "array[int]" = field(default_factory=lambda: array("q"))


class _Opinion(msgspec.Struct):
    received_at: str | None = None


class Outcome(msgspec.Struct):
    """What matters here of a verdict, a dead letter or an escalation."""

    origin: Origin | None = None
    revision: int = 1
    worker: str = "laya"
    cause: str = ""
    offsets: int = 1
    timestamp: str = ""
    latency_ms: float = 0.0
    laya: _Opinion | None = None

    @property
    def published_ms(self) -> float | None:
        """The timestamp of its input record, where it tells."""
        if self.laya and self.laya.received_at:
            return 1000 * parse_time(self.laya.received_at)
        return 1000 * parse_time(self.timestamp) - self.latency_ms if self.latency_ms else None


def read_outcomes(records: Iterable[Record]) -> Iterator[tuple[PartitionId, int, Outcome, Record]]:
    """The reviewers' first outcomes, each with the place of its input."""
    decode = msgspec.json.Decoder(Outcome).decode
    for record in records:
        try:
            outcome = decode(record.value or b"")
        except (ValueError, RecursionError):
            continue
        origin = outcome.origin
        if origin is None or outcome.revision != 1 or outcome.worker not in _REVIEWERS:
            continue
        if origin.topic is not None and origin.partition is not None and origin.offset is not None:
            yield (origin.topic, origin.partition), origin.offset, outcome, record


class OutcomeCounts:
    """For each input, how many of the records are about it.

    A topic that is made anew uses its offsets again, so the position alone doesn't tell. Most
    outcomes also give their input's timestamp. The others are in doubt if they are older than it.
    """

    def __init__(
        self,
        inputs: dict[PartitionId, Inputs],
        deleted: dict[PartitionId, list[range]],
        records: Iterable[Record],
    ) -> None:
        self.replaced_topics: set[str] = set()
        self.highest: dict[PartitionId, int] = {}
        self.among_deleted: dict[PartitionId, set[int]] = defaultdict(set)
        self._sure = {key: bytearray(len(each.offsets)) for key, each in inputs.items()}
        self._doubtful = {key: bytearray(len(each.offsets)) for key, each in inputs.items()}
        for key, offset, outcome, record in read_outcomes(records):
            if outcome.cause == DELETED_UNREAD:
                continue
            self.highest[key] = max(offset, self.highest.get(key, 0))
            if any(offset in stretch for stretch in deleted.get(key, ())):
                self.among_deleted[key].add(offset)
            elif partition := inputs.get(key):
                index = bisect_left(partition.offsets, offset)
                if index < len(partition.offsets) and partition.offsets[index] == offset:
                    self._add(key, index, partition.times_ms[index], outcome, record)

    def of(self, key: PartitionId, index: int, with_doubtful: bool) -> int:
        return self._sure[key][index] + with_doubtful * self._doubtful[key][index]

    def _add(
        self, key: PartitionId, index: int, input_ms: int, outcome: Outcome, record: Record
    ) -> None:
        try:
            published_ms = outcome.published_ms if input_ms > 0 else None
        except ValueError:
            published_ms = None
        if published_ms is not None and abs(published_ms - input_ms) > _ROUNDING_MS:
            self.replaced_topics.add(key[0])
            return
        is_older = published_ms is None and record.timestamp_ms < input_ms
        counts = (self._doubtful if is_older else self._sure)[key]
        counts[index] = min(counts[index] + 1, 2)
