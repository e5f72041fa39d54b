"""Ask the brokers which partitions a topic has, and where they begin and end."""

import time
from collections.abc import Iterable

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec

from remand.schemas.config.root import Config
from remand.schemas.errors import RemandError
from remand.streams.clients import connect

PartitionId = tuple[str, int]

PATIENCE_S = 60


class NoSuchTopic(RemandError):
    """The topic is absent, or hidden from this account."""


def find_partitions(config: Config, topic: str) -> tuple[AdminClient, list[PartitionId]]:
    admin, cluster = connect(config)
    if topic not in cluster.topics:
        raise NoSuchTopic(f"there is no topic {topic}; `remand topics` creates Remand's own")
    return admin, [(topic, number) for number in sorted(cluster.topics[topic].partitions)]


def find_offsets(
    admin: AdminClient,
    keys: Iterable[PartitionId],
    at: OffsetSpec,
    isolation: IsolationLevel = IsolationLevel.READ_COMMITTED,
) -> dict[PartitionId, int]:
    """Waits for a leader that is new or being replaced."""
    asked = {TopicPartition(*key): at for key in keys}
    deadline_s = time.monotonic() + PATIENCE_S
    while asked:
        answers = admin.list_offsets(asked, isolation_level=isolation, request_timeout=10)
        try:
            return {(p.topic, p.partition): found.result().offset for p, found in answers.items()}
        except KafkaException as error:
            denied = error.args[0].code() == KafkaError.TOPIC_AUTHORIZATION_FAILED
            if denied or time.monotonic() > deadline_s:
                raise
            time.sleep(0.05)
    return {}
