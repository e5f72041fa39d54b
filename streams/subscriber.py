"""Follow a topic's committed records as they come."""

import logging
import math
import threading
import time
from collections.abc import Collection, Generator
from contextlib import closing, suppress
from fnmatch import fnmatchcase
from typing import get_args

import msgspec
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, TopicPartition
from confluent_kafka.admin import OffsetSpec

from remand.schemas.config.load import ConfigSource, as_config
from remand.schemas.config.root import Config
from remand.schemas.errors import RemandError
from remand.schemas.verdict import Outcome, Verdict
from remand.streams.clients import KafkaUnreachable, Trouble, make_consumer
from remand.streams.handler import Record
from remand.streams.offsets import PATIENCE_S, PartitionId, find_offsets, find_partitions
from remand.streams.records import to_record
from remand.streams.transactions import raise_if_denied

log = logging.getLogger(__name__)

_POLL_S = 0.1
_REFRESH_S = 10


def follow(
    config: Config,
    topic: str,
    *,
    group: str | None = None,
    from_beginning: bool = False,
    idle_timeout_s: float | None = None,
    stop: threading.Event | None = None,
) -> Generator[Record, None, None]:
    """The topic's records from this call on, until `stop` is set or none comes for a time.

    With a `group`, readers share the partitions and go on where the group left off, or from the
    beginning if it is new. A record counts as done when the next is asked for, so the last one
    comes again after a crash.
    """
    records = _follow(config, topic, group, from_beginning, idle_timeout_s, stop)
    # The first step fixes the position, so nothing written after this call returns is missed.
    next(records)
    return records  # type: ignore[return-value]


def subscribe(
    config: ConfigSource = None,
    *,
    agent: str | Collection[str] | None = None,
    verdict: str | Collection[str] | None = None,
    group: str | None = None,
    from_beginning: bool = False,
    idle_timeout_s: float | None = None,
    stop: threading.Event | None = None,
) -> Generator[Verdict, None, None]:
    """Committed verdicts, from this call on. `agent` takes globs; `verdict` is PASS, FAIL, ...

    With a `group`, subscribers share the verdicts and resume where the group left off (a new group
    starts at the beginning), and the verdict in hand at a crash comes again. The iterator ends when
    `stop` is set, or when no verdict of any agent has come for `idle_timeout_s`.
    """
    agents, outcomes = _as_set(agent), {outcome.upper() for outcome in _as_set(verdict)}
    if unknown := outcomes - set(get_args(Outcome)):
        raise RemandError(f"a verdict is one of {', '.join(get_args(Outcome))}, not {min(unknown)}")
    settings = as_config(config)
    records = follow(
        settings,
        settings.topics.verdicts,
        group=group,
        from_beginning=from_beginning,
        idle_timeout_s=idle_timeout_s,
        stop=stop,
    )
    return _verdicts(records, agents, outcomes)


def _as_set(names: str | Collection[str] | None) -> set[str]:
    return {names} if isinstance(names, str) else set(names or ())


def _verdicts(
    records: Generator[Record, None, None], agents: set[str], outcomes: set[str]
) -> Generator[Verdict, None, None]:
    decode = msgspec.json.Decoder(Verdict).decode
    with closing(records):
        for record in records:
            try:
                verdict = decode(record.value or b"")
            except (ValueError, RecursionError):
                log.warning(
                    "%s[%d]@%d is no verdict", record.topic, record.partition, record.offset
                )
                continue
            if (not outcomes or verdict.verdict in outcomes) and (
                not agents or any(fnmatchcase(verdict.agent, agent) for agent in agents)
            ):
                yield verdict


def _follow(
    config: Config,
    topic: str,
    group: str | None,
    from_beginning: bool,
    idle_timeout_s: float | None,
    stop: threading.Event | None,
) -> Generator[Record | None, None, None]:
    admin, keys = find_partitions(config, topic)
    settings = {
        "enable.auto.commit": bool(group),
        "enable.auto.offset.store": False,
        "auto.commit.interval.ms": 1000,
        # A record ends the wait at once. A shorter wait only costs the broker CPU.
        "fetch.wait.max.ms": config.kafka.get("fetch.wait.max.ms", 500),
    }
    consumer = make_consumer(config, group or f"{config.topic_prefix}.follow", settings)
    try:
        reader: _GroupReader | _LoneReader
        if group:
            reader = _GroupReader(consumer, topic)
        else:
            start = OffsetSpec.earliest() if from_beginning else OffsetSpec.latest()
            reader = _LoneReader(consumer, topic, find_offsets(admin, keys, start))
        del admin
        yield None
        trouble, last_seen_s = Trouble(), time.monotonic()
        while not (stop and stop.is_set()):
            message = consumer.poll(_POLL_S)
            if message is None:
                if not reader.keep_up():
                    last_seen_s = time.monotonic()
                if time.monotonic() - last_seen_s > (idle_timeout_s or math.inf):
                    return
            elif error := message.error():
                raise_if_denied(error)
                trouble(error)
            else:
                yield (record := to_record(message))
                reader.done(record)
                last_seen_s = time.monotonic()
    except KafkaException as error:
        raise KafkaUnreachable(f"can't read {topic}: {error.args[0].str()}") from error
    finally:
        consumer.close()


class _GroupReader:
    def __init__(self, consumer: Consumer, topic: str) -> None:
        self._consumer = consumer
        self._joined_s = time.monotonic() + PATIENCE_S

        def joined(*_: object) -> None:
            self._joined_s = 0

        consumer.subscribe([topic], on_assign=joined)

    def keep_up(self) -> bool:
        """False while the group is being joined, which is not idle time."""
        return time.monotonic() > self._joined_s

    def done(self, record: Record) -> None:
        # Fails if the partition has gone to another reader, who will see the record again.
        with suppress(KafkaException):
            place = TopicPartition(record.topic, record.partition, record.offset + 1)
            self._consumer.store_offsets(offsets=[place])


class _LoneReader:
    """Reads every partition, also those added later, and leaves no group behind."""

    def __init__(self, consumer: Consumer, topic: str, starts: dict[PartitionId, int]) -> None:
        self._consumer, self._topic = consumer, topic
        self._known = {number for _, number in starts}
        self._refresh_at_s = time.monotonic() + _REFRESH_S
        consumer.incremental_assign([TopicPartition(*key, start) for key, start in starts.items()])

    def keep_up(self) -> bool:
        if time.monotonic() > self._refresh_at_s:
            with suppress(KafkaException):
                topic = self._consumer.list_topics(self._topic, timeout=1).topics[self._topic]
                for number in topic.partitions.keys() - self._known:
                    added = TopicPartition(self._topic, number, OFFSET_BEGINNING)
                    self._consumer.incremental_assign([added])
                    self._known.add(number)
            self._refresh_at_s = time.monotonic() + _REFRESH_S
        return True

    def done(self, record: Record) -> None:
        self.keep_up()
