"""Create Remand's topics, and check that they take records as large as it may write."""

import logging
import threading
import time
from collections.abc import Iterable, Sequence

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, OffsetSpec, ResourceType

from remand.schemas.config.root import Config
from remand.schemas.errors import ConfigError, RemandError
from remand.streams.clients import KafkaUnreachable, connect
from remand.streams.offsets import PATIENCE_S, find_offsets

log = logging.getLogger(__name__)

_DENIED = (KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.CLUSTER_AUTHORIZATION_FAILED)


def ensure_topics(
    config: Config, stop: threading.Event | None = None, names: Sequence[str] = ()
) -> list[str]:
    """Create the topics that are missing and return their names. The others stay as they are."""
    admin, cluster = connect(config, stop)
    names = names or config.topics
    missing = [name for name in names if name not in cluster.topics]
    try:
        if missing:
            _create(admin, [_new_topic(config, name, len(cluster.brokers)) for name in missing])
            _await_leaders(admin, missing)
        _check(admin, config, [name for name in names if name not in missing])
    except KafkaException as error:
        raise KafkaUnreachable(f"can't set up the topics: {error.args[0].str()}") from error
    return missing


def full_name(config: Config, topic: str) -> str:
    """`verdicts` stands for `remand.verdicts`; any other name stands for itself."""
    prefixed = f"{config.topic_prefix}.{topic.replace('_', '-')}"
    return prefixed if prefixed in (*config.topics, *config.topics.learning) else topic


def _compacted(config: Config) -> tuple[str, ...]:
    return config.topics.control, *config.topics.learning


def _new_topic(config: Config, name: str, brokers: int) -> NewTopic:
    replicas = config.stream.replication_factor or min(3, brokers)
    settings = {"max.message.bytes": str(config.stream.record_bytes)}
    if replicas >= 3:
        settings["min.insync.replicas"] = "2"
    if name in _compacted(config):
        settings["cleanup.policy"] = "compact"
    quiet = name in (*_compacted(config), config.topics.labels, config.topics.dead_letters)
    return NewTopic(name, 1 if quiet else config.stream.partitions, replicas, config=settings)


def _create(admin: AdminClient, topics: list[NewTopic]) -> None:
    for name, creation in admin.create_topics(topics, request_timeout=PATIENCE_S).items():
        try:
            creation.result()
        except KafkaException as failure:
            error = failure.args[0]
            if error.code() in (KafkaError._TIMED_OUT, KafkaError._TRANSPORT):
                raise
            # Workers that start together race to create the same topics.
            if error.code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise RemandError(
                    f"can't create topic {name}: {error.str()} "
                    "(`remand topics` creates them, given an account that may)"
                ) from failure


def _await_leaders(admin: AdminClient, names: list[str]) -> None:
    deadline_s = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline_s:
        known = admin.list_topics(timeout=PATIENCE_S).topics
        if all(name in known and known[name].partitions for name in names):
            keys = [(name, number) for name in names for number in known[name].partitions]
            find_offsets(admin, keys, OffsetSpec.latest())
            return
        time.sleep(0.05)
    raise KafkaUnreachable("the new topics did not appear on the brokers")


def _check(admin: AdminClient, config: Config, names: Iterable[str]) -> None:
    resources = [ConfigResource(ResourceType.TOPIC, name) for name in names]
    if not resources:
        return
    for topic, answer in admin.describe_configs(resources, request_timeout=PATIENCE_S).items():
        try:
            settings = answer.result()
        except KafkaException as error:
            if error.args[0].code() not in _DENIED:
                raise
            log.warning("not allowed to read the settings of %s, so they go unchecked", topic.name)
            continue
        allowed = int(settings["max.message.bytes"].value)
        if allowed < config.stream.record_bytes:
            raise ConfigError(
                f"topic {topic.name} takes records of up to {allowed} bytes, and Remand may write "
                f"{config.stream.record_bytes}: raise the topic's max.message.bytes, or lower "
                "stream.record_bytes"
            )
        if topic.name not in _compacted(config) and "compact" in settings["cleanup.policy"].value:
            raise ConfigError(
                f"topic {topic.name} is compacted, which drops records: "
                "set its cleanup.policy to delete"
            )
