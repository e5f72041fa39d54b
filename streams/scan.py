"""Read a stretch of a topic, outside any consumer group."""

import time
from collections.abc import Iterator, Mapping
from datetime import datetime

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import OffsetSpec

from remand.schemas.config.root import Config
from remand.streams.clients import KafkaUnreachable, make_consumer
from remand.streams.handler import Record
from remand.streams.offsets import PATIENCE_S, find_offsets, find_partitions
from remand.streams.records import to_record


def scan(
    config: Config,
    topic: str,
    since: float | datetime | None = None,
    until: float | datetime | None = None,
    resume: Mapping[int, int] | None = None,
) -> Iterator[Record]:
    """The topic's committed records up to its present end, each partition in order.

    `since` (inclusive) and `until` (exclusive) bound the records' timestamps, as datetimes or
    seconds since the epoch. `resume` gives, by partition, an offset before which nothing is read.
    """
    since_ms, until_ms = _milliseconds(since), _milliseconds(until)
    admin, keys = find_partitions(config, topic)
    settings = {"enable.partition.eof": True, "fetch.wait.max.ms": 10}
    consumer = make_consumer(config, f"{config.topic_prefix}.scan", settings)
    try:
        first = OffsetSpec.for_timestamp(since_ms) if since_ms else OffsetSpec.earliest()
        starts = find_offsets(admin, keys, first)
        ends = find_offsets(admin, keys, OffsetSpec.latest())
        for key in keys:
            # Past the end, it is from before the topic was made anew.
            if 0 <= starts[key] < (resume or {}).get(key[1], 0) <= ends[key]:
                starts[key] = (resume or {})[key[1]]
        keys = [key for key in keys if 0 <= starts[key] < ends[key]]
        consumer.assign([TopicPartition(*key, starts[key]) for key in keys])
        for record in _read(consumer, {key[1]: ends[key] for key in keys}):
            # Producers set timestamps, so these need not rise with the offsets.
            too_early = since_ms is not None and record.timestamp_ms < since_ms
            if not too_early and (until_ms is None or record.timestamp_ms < until_ms):
                yield record
    except KafkaException as error:
        raise KafkaUnreachable(f"can't read {topic}: {error.args[0].str()}") from error
    finally:
        consumer.close()


def partitions_of(config: Config, topic: str) -> list[int]:
    return [number for _, number in find_partitions(config, topic)[1]]


def _read(consumer: Consumer, ends: dict[int, int]) -> Iterator[Record]:
    last_seen_s = time.monotonic()
    while ends:
        messages = consumer.consume(500, 0.02)
        for message in messages:
            error = message.error()
            if error and error.code() != KafkaError._PARTITION_EOF:
                raise KafkaException(error)
            record = to_record(message)
            if error or record.offset >= ends.get(record.partition, 0):
                ends.pop(record.partition, None)
            else:
                yield record
                if record.offset + 1 == ends[record.partition]:
                    del ends[record.partition]
        if messages:
            last_seen_s = time.monotonic()
        elif time.monotonic() - last_seen_s > PATIENCE_S:
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT))


def _milliseconds(moment: float | datetime | None) -> int | None:
    if moment is None:
        return None
    return max(0, round(1000 * (moment.timestamp() if isinstance(moment, datetime) else moment)))
