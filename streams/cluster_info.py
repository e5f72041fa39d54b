"""Questions about the cluster that a command asks once: how far a group is, and what is kept."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager

from confluent_kafka import (
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicPartition,
)
from confluent_kafka.admin import ConfigResource, OffsetSpec, ResourceType

from remand.schemas.config.root import Config
from remand.schemas.verdict import Origin
from remand.streams.clients import KafkaUnreachable, connect, make_consumer
from remand.streams.handler import Record
from remand.streams.offsets import PartitionId, find_offsets
from remand.streams.progress import Progress
from remand.streams.records import to_record

_PATIENCE_S = 90
_MAX_WALK = 2000


class ClusterInfo:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._admin, metadata = connect(config)
        self._partitions = {name: list(t.partitions) for name, t in metadata.topics.items()}

    def topics(self, names: Iterable[str]) -> list[str]:
        """The topics that these names stand for. One that starts with ^ is a pattern."""
        found: list[str] = []
        for name in names:
            found += filter(re.compile(name).match, self._partitions) if name[0] == "^" else [name]
        return list(dict.fromkeys(found))

    def progress_of(self, worker: str, topics: Sequence[str]) -> dict[PartitionId, Progress]:
        """What the worker has finished, for each partition in which it has committed."""
        asked = [TopicPartition(*key) for key in self._keys(topics)]
        # It never joins the group. Unlike an admin client, it waits for a coordinator that loads.
        consumer = make_consumer(self._config, f"{self._config.topic_prefix}.{worker}")
        with closing(consumer), _unreachable_on_error():
            commits = consumer.committed(asked, _PATIENCE_S) if asked else []
            if refused := next((commit.error for commit in commits if commit.error), None):
                raise KafkaException(refused)
        made = [commit for commit in commits if commit.offset >= 0]
        return {(c.topic, c.partition): Progress(c.offset, c.metadata) for c in made}

    def starts(self, topics: Sequence[str]) -> dict[PartitionId, int]:
        return self._offsets(topics, OffsetSpec.earliest())

    def ends(self, topics: Sequence[str]) -> dict[PartitionId, int]:
        return self._offsets(topics, OffsetSpec.latest())

    def await_stable(self, topics: Sequence[str]) -> None:
        """Wait for the transactions that are open now, since each hides the records after it."""
        written = self._offsets(topics, OffsetSpec.latest(), IsolationLevel.READ_UNCOMMITTED)
        deadline_s = time.monotonic() + _PATIENCE_S
        while time.monotonic() < deadline_s:
            stable = self.ends(topics)
            if all(stable[key] >= end for key, end in written.items()):
                return
            time.sleep(0.1)
        raise KafkaUnreachable(f"a transaction stays open on one of {', '.join(topics)}")

    def complete_since(self, topic: str) -> float:
        """The time from which retention has deleted nothing; 0 if it never has."""
        if not any(self.starts([topic]).values()):
            return 0.0
        resource = ConfigResource(ResourceType.TOPIC, topic)
        with _unreachable_on_error():
            settings = self._admin.describe_configs([resource])[resource].result()
        kept_ms = int(settings["retention.ms"].value)
        return time.time() - kept_ms / 1000 if kept_ms >= 0 else 0.0

    def records_at(self, positions: Iterable[Origin]) -> Iterator[Record]:
        """The records at those of these positions that still hold one."""
        wanted: dict[PartitionId, set[int]] = defaultdict(set)
        for position in positions:
            topic, number, offset = position.topic or "", position.partition, position.offset
            if number is not None and offset is not None and offset >= 0:
                wanted[topic, number].add(offset)
        topics = list({topic for topic, _ in wanted})
        starts, ends = self.starts(topics), self.ends(topics)
        settings = {"enable.partition.eof": True, "fetch.wait.max.ms": 10}
        consumer = make_consumer(self._config, f"{self._config.topic_prefix}.scan", settings)
        with closing(consumer), _unreachable_on_error():
            for key in wanted.keys() & ends.keys():
                kept = sorted(offset for offset in wanted[key] if starts[key] <= offset < ends[key])
                yield from _pick(consumer, *key, kept)

    def _offsets(
        self,
        topics: Sequence[str],
        at: OffsetSpec,
        isolation: IsolationLevel = IsolationLevel.READ_COMMITTED,
    ) -> dict[PartitionId, int]:
        with _unreachable_on_error():
            return find_offsets(self._admin, self._keys(topics), at, isolation)

    def _keys(self, topics: Sequence[str]) -> list[PartitionId]:
        return [(topic, number) for topic in topics for number in self._partitions.get(topic, ())]


def _pick(consumer: Consumer, topic: str, number: int, offsets: list[int]) -> Iterator[Record]:
    record = None
    for offset in offsets:
        # Reading on is quicker than a new fetch, unless the way is long.
        if record is None or offset - record.offset > _MAX_WALK:
            consumer.assign([TopicPartition(topic, number, offset)])
        while record is None or record.offset < offset:
            message = consumer.poll(_PATIENCE_S)
            if message is None:
                raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
            if error := message.error():
                if error.code() == KafkaError._PARTITION_EOF:
                    return
                raise KafkaException(error)
            record = to_record(message)
        if record.offset == offset:
            yield record


@contextmanager
def _unreachable_on_error() -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise KafkaUnreachable(f"Kafka did not answer: {error.args[0].str()}") from error
