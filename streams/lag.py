"""Watch lag and deletions on a thread, so that a slow broker never holds up the loop."""

import threading
from contextlib import closing, suppress

from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, KafkaException, TopicPartition
from prometheus_client import Gauge

from remand.schemas.config.root import Config
from remand.schemas.errors import RemandError
from remand.streams.clients import make_consumer
from remand.streams.deletions import Deletions, is_read_from_zero
from remand.streams.offsets import PartitionId
from remand.streams.progress import Progress
from remand.streams.topic_ids import TopicIds

_EVERY_S = 2.0
_TIMEOUT_S = 5


class LagWatch(threading.Thread):
    """Asks the brokers, because a consumer that is paused or full no longer hears of new records.

    The loop sets `places`: for each partition, the next offset to read (negative if none was read
    yet) and the number of records in hand.
    """

    def __init__(
        self, config: Config, group: str, gauge: Gauge, deletions: Deletions, topic_ids: TopicIds
    ) -> None:
        super().__init__(name="remand-lag", daemon=True)
        self.places: dict[PartitionId, tuple[int, int]] = {}
        self.ended = threading.Event()
        self._config = config
        self._group = group
        self._gauge = gauge
        self._deletions = deletions
        self._topic_ids = topic_ids

    def run(self) -> None:
        # It never joins the group. An admin client that asks about a group can abort the process
        # when a broker dies: https://github.com/confluentinc/librdkafka/pull/5397.
        consumer = make_consumer(self._config, self._group, {"error_cb": lambda _: None})
        with closing(consumer):
            while not self.ended.wait(_EVERY_S):
                with suppress(KafkaException, RemandError):
                    consumer.poll(0)
                    places = self.places
                    self._gauge.set(self._measure(consumer, places) if places else 0)

    def _measure(self, consumer: Consumer, places: dict[PartitionId, tuple[int, int]]) -> int:
        self._topic_ids.check({topic for topic, _ in places})
        ends = _offsets(consumer, list(places), OFFSET_END)
        starts = _offsets(consumer, list(places), OFFSET_BEGINNING)
        positions = {key: position for key, (position, _) in places.items()}
        # The loop finds a deletion at the next record that it reads, and there may be none.
        behind = [key for key in places if positions[key] < starts[key] and not places[key][1]]
        asked = [TopicPartition(*key) for key in places if positions[key] < 0 or key in behind]
        for commit in consumer.committed(asked, _TIMEOUT_S) if asked else ():
            key = commit.topic, commit.partition
            positions[key] = max(positions[key], commit.offset)
            is_due = commit.offset >= 0 or is_read_from_zero(self._config.topics, commit.topic)
            if key in behind and is_due and not commit.error:
                progress = Progress(commit.offset, commit.metadata)
                self._deletions.count(key, progress.unfinished_below(starts[key]))
        return sum(max(0, ends[k] - max(positions[k], starts[k])) + places[k][1] for k in places)


def _offsets(consumer: Consumer, keys: list[PartitionId], at: int) -> dict[PartitionId, int]:
    found = consumer.offsets_for_times([TopicPartition(*key, at) for key in keys], _TIMEOUT_S)
    for place in found:
        if place.error:
            raise KafkaException(place.error)
    return {(place.topic, place.partition): place.offset for place in found}
