"""Marks: hashes by which records are recognised as erased, without keeping what they were about.

Marks are stored, so their form never changes.
"""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, Literal

import msgspec
from msgspec import Struct

from remand.schemas.identity import digest
from remand.schemas.times import DAY_S, parse_time

Kind = Literal["conversation", "event", "chain", "verdict", "letter"]

MAX_METADATA_HASHES = 64
# The time of a mark that holds for later records too.
FOR_GOOD = 1e18
# No chain stays open for longer, and an agent may use an event's id again.
_CHAIN_S = DAY_S

_PAIR = re.compile(r'"([^"\\]{1,100})"\s*:\s*("(?:[^"\\]|\\.){1,400}"|-?\d{1,30}\b|true|false)')
_CONVERSATION = re.compile(r"conversation|session|thread", re.IGNORECASE)


def mark(kind: Kind, *values: str) -> str:
    return digest(kind, *values)


def for_agent(mark: str, agent: str) -> str:
    return digest(mark, agent)


def metadata_hash(field: str, value: str) -> str:
    return digest("metadata", field, value)[:16]


def metadata_hashes(metadata: dict[str, Any], most: int | None = MAX_METADATA_HASHES) -> list[str]:
    """One for each value. A nested field's name has dots, and each item of a list counts."""
    return [metadata_hash(*pair) for pair in islice(_fields(metadata, ""), most)]


def _fields(value: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        # Single values come first, so that no long list crowds them out.
        for key in sorted(value, key=lambda key: isinstance(value[key], dict | list)):
            yield from _fields(value[key], f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for item in value:
            yield from _fields(item, name)
    elif value is not None:
        yield name, value if isinstance(value, str) else msgspec.json.encode(value).decode()


class _Metadata(Struct):
    metadata: dict[str, Any] = {}


class Identifiers(Struct, kw_only=True):
    """What a verdict, a correction or a label is about. Decode any of the three as this."""

    verdict_id: str
    agent: str
    content_hash: str = ""
    event_id: str | None = None
    root_id: str | None = None
    conversation_id: str | None = None
    attempt: int = 0
    metadata_hashes: list[str] = []
    event: _Metadata | None = None
    timestamp: str = ""
    latency_ms: float = 0.0

    @property
    def published_s(self) -> float:
        """When its event came in. An erasure covers what came in before it."""
        try:
            return parse_time(self.timestamp) - self.latency_ms / 1000
        except ValueError:
            return 0.0

    @property
    def chain_mark(self) -> str:
        return mark("chain", self.agent, self.root_id or self.event_id or "")

    def marks(self) -> set[str]:
        found = {mark("event", id) for id in (self.event_id, self.root_id) if id is not None}
        if self.conversation_id is not None:
            found.add(mark("conversation", self.conversation_id))
        found.update(self.metadata_hashes)
        if self.event:
            found.update(metadata_hashes(self.event.metadata, None))
        found |= {for_agent(each, self.agent) for each in found}
        # A new attempt copies the event that failed.
        return found | {mark("verdict", self.verdict_id), *[self.chain_mark] * bool(self.attempt)}


read_identifiers = msgspec.json.Decoder(Identifiers).decode


def following_marks(found: Iterable[Identifiers]) -> dict[str, float]:
    """For what can follow from these records: revisions, labels, corrections and new attempts."""
    marks = {}
    for ids in found:
        marks[mark("verdict", ids.verdict_id)] = FOR_GOOD
        if ids.attempt or ids.event:
            marks[ids.chain_mark] = time.time() + _CHAIN_S
    return marks


def record_marks(record: bytes) -> set[str]:
    """The marks of a record that may be broken, from each name and value that it shows."""
    pairs = set()
    for name, text in set(_PAIR.findall(record.decode(errors="replace"))):
        with suppress(ValueError):
            pairs.add((name, msgspec.json.decode(text) if text[0] == '"' else text))
    found = {metadata_hash(*pair) for pair in pairs}
    found |= {mark("event", v) for name, v in pairs if name in ("id", "event_id", "root_id")}
    found |= {mark("conversation", v) for name, v in pairs if _CONVERSATION.search(name)}
    with suppress(ValueError, RecursionError):
        document = msgspec.json.decode(record)
        for holder in (document, isinstance(document, dict) and document.get("event")):
            if isinstance(holder, dict):
                found.update(metadata_hashes(holder.get("metadata") or {}, None))
    agents = sorted(value for name, value in pairs if name == "agent")[:4]
    return found | {for_agent(each, agent) for each in found for agent in agents}
