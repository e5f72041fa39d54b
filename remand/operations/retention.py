"""How long Kafka keeps the records of the topics that can hold reviewed text."""

from typing import NamedTuple

from confluent_kafka import KafkaException
from confluent_kafka.admin import ConfigResource, ResourceType

from remand.schemas.config.root import Config
from remand.streams.clients import KafkaUnreachable, connect
from remand.streams.cluster_info import ClusterInfo
from remand.streams.offsets import PATIENCE_S
from remand.workers.runtime.intake import input_topics


class Retention(NamedTuple):
    """`at_most_s` is None for ever. `masked` says that the topic holds no raw input."""

    topic: str
    masked: bool
    at_most_s: float | None


def read_retention(config: Config) -> list[Retention]:
    own = config.topics
    masked = (own.verdicts, own.corrections, own.labels, own.dead_letters)
    patterns = [*input_topics(config), *config.ingest.topics, *config.ingest.log_topics, *own]
    admin, cluster = connect(config)
    names = [n for n in ClusterInfo(config).topics(patterns) if n in cluster.topics]
    resources = [ConfigResource(ResourceType.TOPIC, n) for n in names if n != own.control]
    answers = admin.describe_configs(resources, request_timeout=PATIENCE_S) if resources else {}
    found = []
    for resource, answer in answers.items():
        try:
            settings = {name: entry.value for name, entry in answer.result().items()}
        except KafkaException as error:
            raise KafkaUnreachable(f"Kafka did not answer: {error.args[0].str()}") from error
        kept_ms = int(settings.get("retention.ms") or -1)
        expires = kept_ms >= 0 and "delete" in settings.get("cleanup.policy", "delete")
        # A record goes only with its whole segment, which may have been started just before it.
        at_most_s = (kept_ms + int(settings.get("segment.ms") or 0)) / 1000 if expires else None
        found.append(Retention(resource.name, resource.name in masked, at_most_s))
    return sorted(found, key=lambda each: (each.masked, each.topic))
