"""The contract between the stream loop and a worker."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from remand.schemas.verdict import Origin

Headers = Sequence[tuple[str, bytes | None]]

# On a copy of a record, the position of the original, as an Origin in JSON.
ORIGIN_HEADER = "remand-origin"


class Record(Struct, gc=False):
    """A record read from Kafka."""

    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None
    headers: Headers
    timestamp_ms: int

    @property
    def origin(self) -> Origin:
        """Where the record was first written, which differs from `position` for a copy."""
        for name, value in self.headers:
            if name == ORIGIN_HEADER and value:
                with suppress(ValueError, RecursionError):
                    return msgspec.json.decode(value, type=Origin)
        return self.position

    @property
    def position(self) -> Origin:
        return Origin(topic=self.topic, partition=self.partition, offset=self.offset)


class Output(Struct, gc=False):
    """A record to write, in the transaction that marks its input as finished."""

    topic: str
    key: bytes | None
    value: bytes
    headers: Headers = ()

    @property
    def size(self) -> int:
        """The bytes that count toward `stream.output_bytes`."""
        size = len(self.value) + len(self.key or b"")
        for name, value in self.headers:
            size += len(name.encode()) + len(value or b"") + 10
        return size


Outputs = Sequence[Output]
Stage = Callable[[Any], Any]


class Handler:
    """A worker's logic. Every method runs on the loop's thread, so none may block for long."""

    # These topics' records go ahead of the others', and are read even while the loop is full.
    urgent_topics: Sequence[str] = ()
    # Whether a large record may wait for room while the records behind it are handled.
    defers_large_records = False
    # What `handle` does with a small record, in steps that each take the result of the last. Given
    # these, the loop may run each step on a batch of records before the next step.
    stages: Sequence[Stage] = ()

    def handle(self, record: Record) -> Outputs | Future[Outputs]:
        """The record's outputs, or a future of them where the work is slow.

        BadRecord makes a dead letter with its cause, Unavailable a retry, and any other exception
        a dead letter with cause `internal_error`; the same holds for a future's exception. After
        an abort or a rebalance a record can come again, and its earlier future is cancelled.
        """
        return ()

    def tick(self) -> Outputs:
        """Called before each commit, and about as often when idle.

        This is the place to flush state kept outside Kafka. Unavailable puts the commit off; any
        other exception ends the loop. Its outputs share a transaction with the futures resolved in
        here. A future that is resolved with no outputs shares one with the future before it.
        """
        return ()

    def memory_bytes(self, record: Record) -> int:
        """About how much memory the record takes while its future is open."""
        return len(record.value or b"")

    def sender(self, record: Record) -> str:
        """Deferred records get room by turns between their senders. This must not raise."""
        return record.topic

    def working(self) -> bool:
        """Whether work for an open future may be running, as opposed to waiting on others.

        A record that is suspected of killing workers is tried while no other is at work.
        """
        return False

    def committed(self, outputs: Outputs) -> None:
        """Called with a transaction's outputs once readers can see them."""

    def stopping(self) -> None:
        """Called once, before the loop waits for the open futures. Cancel those not worth the wait.

        The record of a cancelled future stays unfinished, for the next owner of its partition.
        """
