"""Finished records' outputs, in slices, so that a transaction can be as small as it has to be."""

import math
from collections import Counter, deque
from dataclasses import dataclass, field

from remand.schemas.errors import BadRecord
from remand.streams.handler import Output, Outputs
from remand.streams.offsets import PartitionId
from remand.streams.progress import Progress

SLICE_BYTES = 64 * 1024

Checkpoints = dict[PartitionId, tuple[int, str]]


def measure(outputs: Outputs, max_bytes: int) -> int:
    """Done before the transaction, where a record too large would abort it for ever."""
    total = 0
    for output in outputs:
        if (size := output.size) > max_bytes:
            detail = f"its result for {output.topic} is {size} bytes, over stream.record_bytes"
            raise BadRecord("output_too_large", detail)
        total += size
    return total


@dataclass(slots=True)
class Part:
    """One partition's share of a slice. `size` counts its records and their outputs."""

    progress: Progress
    checkpoint: tuple[int, str] = (0, "")
    outputs: list[Output] = field(default_factory=list)
    causes: Counter[str] = field(default_factory=Counter)
    records: int = 0
    size: int = 0


@dataclass(slots=True)
class _Slice:
    """What finished in a stretch of time. `extra` holds the outputs that belong to no record."""

    parts: dict[PartitionId, Part] = field(default_factory=dict)
    extra: list[Output] = field(default_factory=list)
    output_bytes: int = 0


class Results:
    """A slice ends with the checkpoints of that moment, so any first few make a sound commit."""

    def __init__(self) -> None:
        self.records = self.size = 0
        self._open = _Slice()
        self._closed: deque[_Slice] = deque()
        self._offered = 0

    @property
    def has_more(self) -> bool:
        """Whether there are slices that the last offer left out."""
        return len(self._closed) > self._offered

    def has(self, key: PartitionId) -> bool:
        return any(key in each.parts for each in (*self._closed, self._open))

    def touch(self, key: PartitionId, progress: Progress) -> Part:
        """Have the partition's checkpoint committed."""
        if not (part := self._open.parts.get(key)):
            part = self._open.parts[key] = Part(progress)
        return part

    def add(
        self, part: Part, records: int, outputs: Outputs, record_bytes: int, output_bytes: int
    ) -> None:
        part.outputs += outputs
        part.records += records
        part.size += record_bytes + output_bytes
        self._open.output_bytes += output_bytes
        self.records += records
        self.size += record_bytes + output_bytes

    def add_extra(self, outputs: Outputs) -> None:
        self._open.extra += outputs
        self._open.output_bytes += sum(output.size for output in outputs)

    def cut(self) -> None:
        """A slice may end here: each record that its Progress calls finished has been added."""
        if self._open.output_bytes >= SLICE_BYTES:
            self._close()

    def offer(self, max_bytes: float = math.inf) -> tuple[list[Output], Checkpoints]:
        """The first slices, as many as fit and at least one."""
        self._close()
        outputs: list[Output] = []
        checkpoints: Checkpoints = {}
        self._offered = size = 0
        for each in self._closed:
            size += each.output_bytes
            if self._offered and size > max_bytes:
                break
            self._offered += 1
            outputs += each.extra
            for key, part in each.parts.items():
                outputs += part.outputs
                checkpoints[key] = part.checkpoint
        return outputs, checkpoints

    def committed(self) -> list[Part]:
        """Forget the last offer, and return what it held."""
        slices = [self._closed.popleft() for _ in range(self._offered)]
        parts = [part for each in slices for part in each.parts.values()]
        self._offered = 0
        for part in parts:
            self._forget(part)
        return parts

    def drop(self, key: PartitionId) -> None:
        for each in (*self._closed, self._open):
            if part := each.parts.pop(key, None):
                each.output_bytes -= sum(output.size for output in part.outputs)
                self._forget(part)
        self._closed = deque(each for each in self._closed if each.parts or each.extra)
        self._offered = 0

    def drop_extra(self) -> None:
        """Called once every partition has been dropped."""
        self._open, self._closed, self._offered = _Slice(), deque(), 0

    def _close(self) -> None:
        if self._open.parts or self._open.extra:
            for part in self._open.parts.values():
                part.checkpoint = part.progress.checkpoint()
            self._closed.append(self._open)
            self._open = _Slice()

    def _forget(self, part: Part) -> None:
        self.records -= part.records
        self.size -= part.size
