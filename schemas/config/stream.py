"""Settings of the stream loop and the topics."""

from typing import Annotated

from msgspec import Meta

from remand.schemas.config.base import Count, Seconds, Settings


class StreamSettings(Settings):
    """`partitions`, `replication_factor` and `record_bytes` shape the topics that Remand creates.

    With no `replication_factor`, a topic gets three replicas, or one on each broker if fewer.
    From three up, `min.insync.replicas` is 2. Labels, control and dead letters get one partition.
    A topic that allows smaller records than `record_bytes` is refused at start-up.

    A longer `commit_interval_s` means less CPU and later verdicts. The referee, the corrector and
    the ingest worker set their own `max_in_flight`. `connect_timeout_s` is how long a command
    waits for a broker.
    """

    partitions: Count = 6
    replication_factor: Count | None = None
    record_bytes: Annotated[int, Meta(ge=64 * 1024, le=512 * 1024 * 1024)] = 8 * 1024 * 1024
    commit_interval_s: Annotated[float, Meta(gt=0, le=5)] = 0.1
    max_in_flight: Count = 10_000
    max_in_flight_bytes: Count = 64 * 1024 * 1024
    drain_s: Seconds = 5
    connect_timeout_s: Seconds = 15
    publish_buffer_bytes: Annotated[int, Meta(ge=1024)] = 64 * 1024 * 1024
    publish_timeout_s: Seconds = 300

    @property
    def output_bytes(self) -> int:
        """The most that a record's key, value and headers may hold, leaving room for framing."""
        return self.record_bytes - 4096
