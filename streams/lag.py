"""Measure lag on a thread of its own, so that a slow broker never holds up the loop."""

import threading
from contextlib import closing, suppress

from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, KafkaException, TopicPartition
from prometheus_client import Gauge

from remand.schemas.config.root import Config
from remand.streams.clients import make_consumer
from remand.streams.offsets import PartitionId

_EVERY_S = 2.0
_TIMEOUT_S = 5


class LagWatch(threading.Thread):
    """Asks the brokers, because a consumer that is paused or full no longer hears of new records.

    The loop sets `places`: for each partition, the next offset to read (negative if none was read
    yet) and the number of records in hand.
    """

    def __init__(self, config: Config, group: str, gauge: Gauge) -> None:
        super().__init__(name="remand-lag", daemon=True)
        self.places: dict[PartitionId, tuple[int, int]] = {}
        self.ended = threading.Event()
        self._config = config
        self._group = group
        self._gauge = gauge

    def run(self) -> None:
        # It never joins the group. An admin client that asks about a group can abort the process
        # when a broker dies: https://github.com/confluentinc/librdkafka/pull/5397.
        consumer = make_consumer(self._config, self._group, {"error_cb": lambda _: None})
        with closing(consumer):
            while not self.ended.wait(_EVERY_S):
                with suppress(KafkaException):
                    consumer.poll(0)
                    self._gauge.set(_measure(consumer, self.places))


def _measure(consumer: Consumer, places: dict[PartitionId, tuple[int, int]]) -> int:
    if not places:
        return 0
    ends = _offsets(consumer, list(places), OFFSET_END)
    positions = {key: position for key, (position, _) in places.items()}
    if unread := [key for key, position in positions.items() if position < 0]:
        positions |= _offsets(consumer, unread, OFFSET_BEGINNING)
        for commit in consumer.committed([TopicPartition(*key) for key in unread], _TIMEOUT_S):
            key = commit.topic, commit.partition
            positions[key] = max(positions[key], commit.offset)
    return sum(max(0, ends[key] - positions[key]) + places[key][1] for key in places)


def _offsets(consumer: Consumer, keys: list[PartitionId], at: int) -> dict[PartitionId, int]:
    found = consumer.offsets_for_times([TopicPartition(*key, at) for key in keys], _TIMEOUT_S)
    for place in found:
        if place.error:
            raise KafkaException(place.error)
    return {(place.topic, place.partition): place.offset for place in found}
