"""Turn a record, in any accepted form, into an Event."""

import codecs
import logging
import re
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any, get_args

import msgspec

from remand.schemas.config.input import InputSettings, Limits
from remand.schemas.errors import BadRecord
from remand.schemas.event import Event, Stage, Turns
from remand.schemas.json_values import encode_loosely, mend_surrogates, nesting, pointer_chars
from remand.schemas.readers import cloudevents
from remand.schemas.readers.dates import iso_timestamp
from remand.schemas.readers.field_map import FieldMap
from remand.schemas.readers.loose_fields import NAME_FIELDS, is_foreign, tidy

log = logging.getLogger(__name__)

SCHEMA_VERSION = 1
# Ids and names are copied into every verdict, which must fit a record even without its event.
MAX_NAME_CHARS = 1024
# A check holds a pointer to each value, so long keys over long lists cost the square of their size.
_POINTER_CHARS_PER_BYTE = 32
_MAX_WARNINGS = 20

_decode = msgspec.json.Decoder().decode
# Python's json writes these bare words, and a retriever's missing score is where they come from.
_SCORE_NOT_A_NUMBER = re.compile(r'("retrieval_(?:score|latency_ms)": ?)(?:NaN|-?Infinity)')
_names = attrgetter(*NAME_FIELDS)


class EventReader:
    """Reads events within the limits, or raises BadRecord.

    Reading an event that was read before, as an object or as its JSON, changes nothing.
    """

    def __init__(self, settings: InputSettings | None = None, limits: Limits | None = None) -> None:
        self._settings = settings or InputSettings()
        self._limits = limits or Limits()
        self._map = FieldMap(self._settings.fields) if self._settings.fields else None
        self._warned: set[str] = set()

    @property
    def event_bytes(self) -> int:
        return self._limits.event_bytes

    @property
    def mapped_keys(self) -> list[str]:
        """The record's own top-level keys that the field mapping reads."""
        return self._map.roots if self._map else []

    def mapped(self, record: dict[str, Any]) -> dict[str, Any]:
        """The record with the fields that `input.fields` gives it."""
        return self._map.apply(record) if self._map else record

    def read(
        self,
        record: bytes | Mapping[str, Any] | Event | None,
        default_id: str,
        headers: Sequence[tuple[str, bytes | None]] = (),
    ) -> Event:
        """The record as an event, with `default_id` where it has no id of its own."""
        if record is None:
            raise BadRecord("null_value", "the record has no value")
        data = record if isinstance(record, bytes) else self._encode(record)
        if len(data) > self._limits.event_bytes:
            raise self._past("oversized", f"{len(data):,} bytes", "event_bytes")
        attributes: Mapping[str, Any] = cloudevents.binary_attributes(headers) if headers else {}
        fields = self._parse(data, attributes)
        if type(fields) is dict and cloudevents.is_envelope(fields):
            attributes, fields = fields, cloudevents.open_envelope(fields, self._parse)
        if fields is None:
            raise BadRecord("null_value", "the record's value is null")
        if type(fields) is not dict:
            raise BadRecord("not_an_object", "an event must be a JSON object")
        if data is not record and isinstance(record, Event):
            # An object can't tell a missing output from None, and whoever built it meant one.
            fields.setdefault("output", None)
        elif self._map:
            fields = self._map.apply(fields)
        if attributes:
            cloudevents.fill_from(attributes, fields)
        event = self._convert(fields)
        self._check(event)
        if event.partial:
            self._warn_of_unread(event, fields)
        self._check_pointers(event, len(data))
        self._respell_dates(event)
        event.id = event.id or default_id
        event.agent = event.agent or "unknown"
        return event

    def _encode(self, record: object) -> bytes:
        try:
            return encode_loosely(record)
        except RecursionError:
            raise self._past("too_deep", "too many levels of nesting", "nesting") from None
        except TypeError as error:
            raise BadRecord("invalid_field", f"the event is not JSON: {error}") from None

    def _parse(self, data: bytes, attributes: Mapping[str, Any]) -> Any:
        if attributes and cloudevents.carries_text(attributes):
            return {"output": _text(data)}
        try:
            try:
                value = _decode(data)
            except (msgspec.DecodeError, UnicodeDecodeError):
                text = mend_surrogates(_text(_unframed(data)))
                value = _decode(_SCORE_NOT_A_NUMBER.sub(r"\1null", text))
        except RecursionError:
            raise self._past("too_deep", "too many levels of nesting", "nesting") from None
        except msgspec.DecodeError as error:
            detail = str(error).removeprefix("JSON is malformed: ")
            raise BadRecord("invalid_json", f"the record is not JSON: {detail}") from None
        if (depth := nesting(value)) > self._limits.nesting:
            raise self._past("too_deep", f"{depth} levels of nesting", "nesting")
        return value

    def _convert(self, fields: dict[str, Any]) -> Event:
        # Checked first, because a later version may have changed any field's type.
        if "schema_version" in fields:
            _check_version(fields["schema_version"])
        event = None
        if not is_foreign(fields):
            try:
                event = msgspec.convert(fields, Event)
            except msgspec.ValidationError:
                event = None
        if event is None:
            fields = tidy(fields, self._settings.turns, self.mapped_keys)
            event = _convert_loosely(fields)
        if event.output is None and not _has_other_content(event):
            if "output" not in fields or event.stage == "input":
                raise BadRecord(
                    "nothing_to_review",
                    "there is nothing to review: give `output`, `tool_calls`, `candidates`, "
                    "an assistant's turn in `messages`, or a `query` with `stage: input`",
                )
            # Written out, a null output would vanish, and the event be refused at the next step.
            event.output = ""
        return event

    def _check(self, event: Event) -> None:
        if len(event.candidates) > self._limits.candidates:
            count = f"{len(event.candidates):,} candidates"
            raise self._past("too_many_candidates", count, "candidates")
        if len(event.sources) > self._limits.sources:
            raise self._past("too_many_sources", f"{len(event.sources):,} sources", "sources")
        if event.attempt < 0:
            raise BadRecord("invalid_field", "`attempt` can't be negative")
        if len("".join(filter(None, _names(event)))) > MAX_NAME_CHARS:
            for name in NAME_FIELDS:
                if len(getattr(event, name) or "") > MAX_NAME_CHARS:
                    message = f"`{name}` is over {MAX_NAME_CHARS} characters"
                    raise BadRecord("invalid_field", message)

    def _warn_of_unread(self, event: Event, fields: dict[str, Any]) -> None:
        names = [n for n in event.partial if n.split(".")[0] in fields and n not in self._warned]
        if names and len(self._warned) < _MAX_WARNINGS:
            self._warned.add(names[0])
            log.warning(
                "an event's `%s` may hold its sources, and was not understood: rename the field "
                "to `sources`, or map it under `input.fields`",
                names[0],
            )

    def _check_pointers(self, event: Event, size_bytes: int) -> None:
        allowed = _POINTER_CHARS_PER_BYTE * self._limits.event_bytes
        if size_bytes * size_bytes <= allowed:
            return
        candidates = [[candidate.output, candidate.tool_calls] for candidate in event.candidates]
        if (chars := pointer_chars([event.output, event.tool_calls, candidates])) > allowed:
            raise BadRecord(
                "oversized",
                f"the paths to the output's values add up to {chars:,} characters, over "
                f"{_POINTER_CHARS_PER_BYTE} times `limits.event_bytes`: shorten its keys",
            )

    def _respell_dates(self, event: Event) -> None:
        order = self._settings.date_order
        if event.timestamp is not None:
            text = event.timestamp.strip()
            event.timestamp = iso_timestamp(text, order, "timestamp") if text else None
        for index, source in enumerate(event.sources):
            if source.timestamp is not None:
                text, name = source.timestamp.strip(), f"sources[{index}].timestamp"
                source.timestamp = iso_timestamp(text, order, name) if text else None

    def _past(self, cause: str, amount: str, limit: str) -> BadRecord:
        allowed = getattr(self._limits, limit)
        return BadRecord(cause, f"the event has {amount}; `limits.{limit}` is {allowed:,}")


def _has_other_content(event: Event) -> bool:
    screened = event.stage == "input" and event.query is not None
    return screened or bool(event.tool_calls or event.candidates)


def _check_version(version: Any) -> None:
    try:
        newer = float(version) > SCHEMA_VERSION
    except OverflowError:
        newer = True
    except (TypeError, ValueError):
        return
    if newer:
        raise BadRecord(
            "unsupported_version",
            f"the event's `schema_version` is newer than {SCHEMA_VERSION}, the one that this "
            "release reads: upgrade Remand",
        )


def _convert_loosely(fields: dict[str, Any]) -> Event:
    # msgspec's own message would quote the value, which may be anything.
    if fields.get("stage", "output") not in get_args(Stage):
        raise BadRecord("invalid_field", f"`stage` must be one of {', '.join(get_args(Stage))}")
    if fields.get("turns", "last") not in get_args(Turns):
        raise BadRecord("invalid_field", "`turns` must be last or all")
    try:
        event = msgspec.convert(fields, Event, strict=False)
    except msgspec.ValidationError as error:
        raise BadRecord("invalid_field", str(error).replace("`$.", "`")) from None
    for index, candidate in enumerate(event.candidates):
        if candidate.output is None and not candidate.tool_calls:
            given = fields["candidates"][index].keys()
            if "output" not in given and given - {"model", "model_name", "tool_calls"}:
                message = f"`candidates[{index}]` has neither `output` nor `tool_calls`"
                raise BadRecord("nothing_to_review", message)
            candidate.output = ""
    return event


def _unframed(data: bytes) -> bytes:
    """Without a byte-order mark, or the five bytes that a schema registry's serialiser adds."""
    if data[:1] == b"\0" and data[5:6] == b"{":
        return data[5:]
    if data[:1] == b"\0" and len(data) > 5:
        message = "the record is not JSON: for Avro or Protobuf, set `input.schema_registry`"
        raise BadRecord("invalid_json", message)
    return data.removeprefix(codecs.BOM_UTF8)


def _text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise BadRecord("not_utf8", f"the record is not UTF-8 (byte {error.start})") from None
