"""Kafka clients made from a Config, with the settings that exactly-once rests on held fixed."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient, ClusterMetadata

from remand.schemas.config.root import Config
from remand.schemas.errors import ConfigError, RemandError
from remand.streams.oauth import oauth_settings

log = logging.getLogger(__name__)

DEFAULT_PORT = 9092
DEFAULT_ADDRESS = f"127.0.0.1:{DEFAULT_PORT}"

Client = TypeVar("Client")
ClientSettings = dict[str, Any]

# The values that `kafka:` may give each of these. Remand sets those with none itself.
_FIXED: dict[str, tuple[str, ...]] = {
    "acks": ("all", "-1"),
    "request.required.acks": ("all", "-1"),
    "enable.idempotence": ("true",),
    "isolation.level": ("read_committed",),
    "enable.auto.commit": ("false",),
    "auto.commit.enable": ("false",),
    "auto.offset.reset": ("earliest", "smallest", "beginning"),
    "enable.partition.eof": ("false",),
    "partitioner": ("murmur2_random",),
    "delivery.report.only.error": (),
    "group.id": (),
    "transactional.id": (),
    "message.max.bytes": (),
}

# The client logs these at each retry. What matters also comes as an error, which we log.
_ROUTINE = ("FAIL", "CONFWARN", "GETPID", "TERMINATE", "ADDOFFSETS", "TXNERR", "FATAL")
_client_log = logging.getLogger("remand.librdkafka")
_client_log.addFilter(lambda entry: not entry.getMessage().startswith(_ROUTINE))


class KafkaUnreachable(RemandError):
    """No broker answered. Unlike wrong credentials, this may pass by itself."""


def address(config: Config) -> str:
    return str(config.kafka.get("bootstrap.servers") or DEFAULT_ADDRESS)


def common_settings(config: Config) -> ClientSettings:
    """The user's `kafka:` settings over our defaults, or ConfigError if one voids a guarantee."""
    chosen = {}
    for key, value in config.kafka.items():
        allowed = _FIXED.get(key.removeprefix("topic."))
        if allowed is None:
            chosen[key] = value
        elif str(value).lower() not in allowed:
            cure = f"leave it out or set it to {allowed[0]}" if allowed else "Remand sets it itself"
            raise ConfigError(f"kafka: `{key}: {value}` would void exactly-once delivery; {cure}")
    settings = {
        "bootstrap.servers": address(config),
        "client.id": "remand",
        "message.max.bytes": config.stream.record_bytes,
        "reconnect.backoff.max.ms": 2000,
        "socket.keepalive.enable": True,
        "enable.metrics.push": False,
        "log_level": 4,
        "logger": _client_log,
        **chosen,
    }
    return settings | oauth_settings(settings)


def producer_settings(config: Config) -> ClientSettings:
    return {
        "compression.type": "lz4",
        **common_settings(config),
        "enable.idempotence": True,
        # Java's placement of keys, so that producers in other languages agree with ours.
        "partitioner": "murmur2_random",
    }


def consumer_settings(config: Config, group: str) -> ClientSettings:
    defaults: ClientSettings = {
        "fetch.wait.max.ms": 100,
        "fetch.queue.backoff.ms": 10,
        "queued.max.messages.kbytes": 16 * 1024,
        "fetch.max.bytes": max(config.stream.record_bytes, 16 * 1024 * 1024),
        "topic.metadata.refresh.interval.ms": 10_000,
    }
    # Under the newer group protocol these belong to the broker, and the client refuses them.
    if config.kafka.get("group.protocol", "classic") == "classic":
        defaults |= {
            "partition.assignment.strategy": "cooperative-sticky",
            "session.timeout.ms": min(10_000, int(config.kafka.get("max.poll.interval.ms", 1e9))),
            "heartbeat.interval.ms": 500,
        }
    return {
        **defaults,
        **common_settings(config),
        "group.id": group,
        "isolation.level": "read_committed",
        "enable.auto.commit": False,
        "auto.offset.reset": "earliest",
    }


def make(kind: Callable[[ClientSettings], Client], settings: Mapping[str, Any]) -> Client:
    try:
        return kind({"error_cb": Trouble(), **settings})
    except KafkaException as error:
        raise ConfigError(f"kafka: {error.args[0].str()}") from error


def make_producer(config: Config, overrides: Mapping[str, Any] | None = None) -> Producer:
    return make(Producer, {**producer_settings(config), **(overrides or {})})


def make_consumer(
    config: Config, group: str, overrides: Mapping[str, Any] | None = None
) -> Consumer:
    return make(Consumer, {**consumer_settings(config, group), **(overrides or {})})


class Trouble:
    """An error callback that logs a lasting fault twice a minute, not at every retry."""

    def __init__(self) -> None:
        self._quiet_until_s = 0.0

    def __call__(self, error: KafkaError) -> None:
        if time.monotonic() >= self._quiet_until_s:
            self._quiet_until_s = time.monotonic() + 30
            log.warning("Kafka: %s", error.str())


def connect(
    config: Config, stop: threading.Event | None = None
) -> tuple[AdminClient, ClusterMetadata]:
    """An admin client that has reached the cluster, or one error that says why it can't."""
    errors: list[KafkaError] = []
    admin = make(AdminClient, {**common_settings(config), "error_cb": errors.append})
    deadline_s = time.monotonic() + config.stream.connect_timeout_s
    patience_s = 0.5
    while True:
        try:
            return admin, admin.list_topics(timeout=patience_s)
        except KafkaException:
            admin.poll(0)
            patience_s = min(patience_s * 1.5, 5)
        for error in errors:
            if error.code() == KafkaError._AUTHENTICATION:
                raise ConfigError(
                    f"Kafka at {address(config)} refused the credentials; check the sasl.* "
                    f"settings under `kafka:`. {error.str()}"
                )
            if error.code() == KafkaError._SSL and "certificate" in error.str():
                raise ConfigError(
                    f"TLS to Kafka at {address(config)} failed; check the ssl.* settings under "
                    f"`kafka:`. {error.str()}"
                )
        if time.monotonic() > deadline_s or (stop and stop.is_set()):
            causes = [e.str() for e in errors if e.code() != KafkaError._ALL_BROKERS_DOWN]
            raise KafkaUnreachable(
                f"no Kafka broker answers at {address(config)}: start one with `remand up`, "
                "or name yours under `kafka:` in the config. " + "".join(causes[-1:])
            )
