"""Find the attempts that have been published, whether or not they have been reviewed yet.

A missing verdict may only mean that we are behind. The input topics tell who has answered.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec

from remand.schemas.config.root import Config
from remand.schemas.errors import BadRecord
from remand.schemas.feedback import Correction
from remand.schemas.readers.decode import EventReader
from remand.schemas.times import parse_time
from remand.schemas.verdict import Origin
from remand.schemas.wire import decode_record
from remand.streams.cluster_info import ClusterInfo
from remand.streams.handler import Record
from remand.streams.scan import scan
from remand.workers.corrector.attempts import key_of
from remand.workers.runtime.intake import input_topics, read_event

# An attempt's timestamp comes from another machine's clock than its request's.
_CLOCK_SKEW_S = 300

_Place = tuple[str | None, int | None, int | None]


class _Attempt(NamedTuple):
    key: str
    agent: str
    event_id: str | None
    parent_id: str
    written_s: float


class _Letter(msgspec.Struct):
    origin: Origin


class PublishedAttempts:
    """For one thread. Each look reads on from the last, so a record is read once."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._reader = EventReader(config.input, config.limits)
        self._sign = b"" if "parent_id" in config.input.fields else b"parent_id"
        self._since_s = float("inf")
        self._offsets: dict[str, dict[int, int]] = defaultdict(dict)
        self._attempts: dict[_Place, _Attempt] = {}
        self._letters: dict[_Place, float] = {}

    def look(self, requests: Sequence[Correction]) -> dict[str, dict[str, bool]]:
        """For each request's id, its attempts' keys, each with whether it is a dead letter.

        Everything that was published before the call is covered.
        """
        self._keep_since(min(parse_time(r.timestamp) for r in requests) - _CLOCK_SKEW_S)
        config, cluster = self._config, ClusterInfo(self._config)
        topics = cluster.topics([config.topics.attempts, *input_topics(config)])
        cluster.await_stable(topics)
        for record in self._read(topics):
            if self._sign in (record.value or b""):
                self._note(record)
        for record in self._read([config.topics.dead_letters]):
            with suppress(BadRecord):
                origin = decode_record(record.value, _Letter).origin
                self._letters[_place(origin)] = record.timestamp_ms / 1000

        found: dict[object, dict[str, bool]] = defaultdict(dict)
        for place, attempt in self._attempts.items():
            for name in (attempt.event_id, (attempt.agent, attempt.parent_id)):
                is_dead = place in self._letters and found[name].get(attempt.key, True)
                found[name][attempt.key] = is_dead
        return {
            request.correction_id: found[request.agent, request.event_id]
            | found[request.correction_id]
            for request in requests
        }

    def _keep_since(self, since_s: float) -> None:
        if since_s < self._since_s:
            self._offsets.clear()
        self._since_s = since_s
        self._attempts = {p: a for p, a in self._attempts.items() if a.written_s >= since_s}
        self._letters = {place: at for place, at in self._letters.items() if at >= since_s}

    def _read(self, topics: list[str]) -> Iterator[Record]:
        for topic in topics:
            offsets = self._offsets[topic]
            for record in scan(self._config, topic, self._since_s, resume=offsets):
                yield record
                offsets[record.partition] = record.offset + 1

    def _note(self, record: Record) -> None:
        # What Laya can't read is no answer.
        with suppress(BadRecord):
            event = read_event(self._reader, record, record.origin)
            if event.parent_id is not None:
                self._attempts[_place(record.origin)] = _Attempt(
                    key_of(event),
                    event.agent,
                    event.id,
                    event.parent_id,
                    record.timestamp_ms / 1000,
                )


def _place(origin: Origin) -> _Place:
    return origin.topic, origin.partition, origin.offset
