"""Read what the gate is given. Of an event that must be refused, keep all that rules can check."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from remand.integrations.gate.history import before_its_calls, without_blocked_calls
from remand.schemas.config.input import Limits
from remand.schemas.config.root import Config
from remand.schemas.errors import BadRecord
from remand.schemas.event import Event, given_fields
from remand.schemas.json_values import encode_loosely
from remand.schemas.readers.decode import EventReader
from remand.schemas.readers.loose_fields import ALIASES
from remand.schemas.readers.requests import HELD_KEYS, SYSTEM_KEYS, TRANSCRIPT_KEYS

EventLike = Event | Mapping[str, Any] | bytes

_OWN_FIELDS = frozenset(Event.__struct_fields__)
_OTHER_FIELDS = frozenset({"messages", *SYSTEM_KEYS, *ALIASES, *TRANSCRIPT_KEYS, *HELD_KEYS})
_ANSWER_FIELDS = ("output", "tool_calls", "candidates", "candidate_responses")
# These say that there is no answer, and so nothing that a rule could have caught.
_EMPTY = ("nothing_to_review", "null_value")


class ReadEvent(NamedTuple):
    """With a `refusal`, `event` is what could be read all the same, if anything."""

    event: Event | None
    size_bytes: int = 0
    refusal: BadRecord | None = None

    @property
    def escapes_the_rules(self) -> bool:
        return self.event is None and self.refusal is not None and self.refusal.cause not in _EMPTY


class GateReader:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._reader = EventReader(config.input, config.limits)

    def combine(self, given: EventLike | None, fields: Mapping[str, Any]) -> EventLike:
        """The event with the fields on top. A misspelt name raises TypeError."""
        if unknown := fields.keys() - _OWN_FIELDS - _OTHER_FIELDS - set(self._reader.mapped_keys):
            raise TypeError(f"an event has no field {min(unknown)!r}")
        if isinstance(given, bytes) and fields:
            raise TypeError("an event in bytes takes no more fields")
        if isinstance(given, bytes | Mapping):
            return given if isinstance(given, bytes) else {**given, **fields}
        given = Event() if given is None else given
        # As an object, it is spared the field mapping, which is meant for foreign records.
        if fields.keys() <= _OWN_FIELDS:
            return replace(given, **fields) if fields else given
        return {**given_fields(given), **fields}

    def read(self, given: EventLike) -> ReadEvent:
        event_id, refusal = uuid.uuid4().hex, None
        try:
            event: Event | None = self._reader.read(given, event_id)
        except BadRecord as error:
            refusal = error
            event = None if error.cause in _EMPTY else self._salvage(given, event_id)
        if event is None:
            return ReadEvent(None, refusal=refusal)
        event = before_its_calls(without_blocked_calls(event))
        return ReadEvent(event, len(msgspec.json.encode(event)), refusal)

    def _salvage(self, given: EventLike, event_id: str) -> Event | None:
        for part in self._ever_less(given):
            with suppress(BadRecord, RecursionError, TypeError):
                size = len(part if isinstance(part, bytes) else encode_loosely(part))
                limits = self._config.limits
                roomy = Limits(max(size, limits.event_bytes), limits.nesting, size, size)
                reader = EventReader(self._config.input, roomy)
                return reader.read(part, event_id)
        return None

    def _ever_less(self, given: EventLike) -> Iterator[EventLike]:
        """The whole event; then what is under review, without its context; then that as text."""
        yield given
        fields: Any = given_fields(given) if isinstance(given, Event) else given
        if isinstance(given, bytes):
            with suppress(ValueError, RecursionError):
                fields = msgspec.json.decode(given)
        if not isinstance(fields, Mapping):
            if isinstance(given, bytes):
                yield Event(output=given.decode(errors="replace"))
            return
        is_request = fields.get("stage") == "input"
        wanted = ("query", "user_query") if is_request else _ANSWER_FIELDS
        reviewed = {name: fields[name] for name in wanted if fields.get(name) is not None}
        reviewed = reviewed or dict(fields)
        names = {n: fields[n] for n in ("id", "agent", "policy") if isinstance(fields.get(n), str)}
        yield {**reviewed, **names, "stage": fields.get("stage", "output")}
        with suppress(RecursionError, TypeError):
            text = encode_loosely(reviewed).decode()
            yield Event(**names, output=text, stage="input" if is_request else "output")
