"""Report the records that Kafka deleted before a worker had finished them."""

import logging
import threading
import time

import msgspec

from remand.schemas.config.root import Config
from remand.schemas.dead_letter import DELETED_UNREAD, DeadLetter
from remand.schemas.times import format_time
from remand.schemas.topics import Topics
from remand.schemas.verdict import Origin
from remand.streams.handler import Output, Outputs
from remand.streams.metrics import StreamMetrics
from remand.streams.offsets import PartitionId

log = logging.getLogger(__name__)


def is_read_from_zero(topics: Topics, topic: str) -> bool:
    """Whether each record ever written to the topic is due a review.

    On any other topic, what was gone before a group first read it is no loss.
    """
    return topic in (
        topics.outputs,
        topics.attempts,
        topics.escalations,
        topics.attempt_escalations,
    )


def may_hold_records(topics: Topics, topic: str, offsets: range) -> bool:
    """Where workers write, a quiet partition ends in the marker of a transaction."""
    is_transactional = topic in topics and topic != topics.outputs
    return len(offsets) > is_transactional


class Deletions:
    """The loop and the lag watch both find deletions, and each offset is counted once."""

    def __init__(self, config: Config, worker: str, metrics: StreamMetrics) -> None:
        self._topics, self._worker, self._metrics = config.topics, worker, metrics
        self._counted: dict[PartitionId, int] = {}
        self._lock = threading.Lock()

    def count(self, key: PartitionId, offsets: range) -> None:
        with self._lock:
            new = range(max(offsets.start, self._counted.get(key, 0)), offsets.stop)
            if new and may_hold_records(self._topics, key[0], offsets):
                self._counted[key] = offsets.stop
                self._metrics.deleted.inc(len(new))
                log.error("Kafka deleted %s[%d]@%d-%d unread", *key, new[0], new[-1])

    def topic_replaced(self, topic: str) -> None:
        with self._lock:
            self._counted = {key: end for key, end in self._counted.items() if key[0] != topic}
        self._metrics.replaced.inc()
        log.error("%s was cut short or made anew: what was unread on it is lost", topic)

    def outputs(self, key: PartitionId, offsets: range) -> Outputs:
        """One dead letter for the stretch. Once its offsets are committed, it is the only trace."""
        topic, partition = key
        if topic == self._topics.dead_letters or not may_hold_records(self._topics, topic, offsets):
            return ()
        position = Origin(topic=topic, partition=partition, offset=offsets.start)
        letter = DeadLetter(
            cause=DELETED_UNREAD,
            detail=f"Kafka deleted offsets {offsets[0]} to {offsets[-1]} before they were finished",
            worker=self._worker,
            origin=position,
            position=position,
            offsets=len(offsets),
            timestamp=format_time(time.time()),
        )
        name = f"{topic}:{partition}:{offsets.start}".encode()
        return [Output(self._topics.dead_letters, name, msgspec.json.encode(letter))]
