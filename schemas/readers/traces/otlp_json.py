"""OTLP spans as JSON: the Collector's, and Tempo's with its older names and base64 ids."""

import base64
from collections.abc import Iterator
from typing import Any

from remand.schemas.errors import BadRecord
from remand.schemas.readers.messages import Fields, either_case, mapping, objects, text_of
from remand.schemas.readers.traces.attributes import RawSpan, is_read, service_of
from remand.schemas.readers.traces.conventions import read_span
from remand.schemas.readers.traces.span import Span


def resources_of(document: Fields) -> list[Fields]:
    """Empty unless the document is OTLP. Tempo's second API wraps it in `trace`."""
    body = document["trace"] if isinstance(document.get("trace"), dict) else document
    return [
        one
        for one in objects(either_case(body, "resource_spans") or body.get("batches"))
        if _scopes(one)
    ]


def read_spans(document: Fields) -> Iterator[tuple[str, Span]]:
    """Each span with its trace id."""
    for resource in resources_of(document):
        service = service_of(_attributes(mapping(resource.get("resource"))))
        for scope in _scopes(resource):
            for fields in objects(scope.get("spans")):
                yield _hex(either_case(fields, "trace_id"), 16), read_span(_raw(fields, service))


def _scopes(resource: Fields) -> list[Fields]:
    return objects(
        either_case(resource, "scope_spans")
        or either_case(resource, "instrumentation_library_spans")
    )


def _raw(fields: Fields, service: str | None) -> RawSpan:
    status, parent = mapping(fields.get("status")), text_of(either_case(fields, "parent_span_id"))
    failed = status.get("code") in (2, "STATUS_CODE_ERROR")
    return RawSpan(
        span_id=_hex(either_case(fields, "span_id"), 8),
        parent_id=_hex(parent, 8) if parent.strip("0") and parent != "AAAAAAAAAAA=" else None,
        name=text_of(fields.get("name")),
        start=_whole(either_case(fields, "start_time_unix_nano")),
        end=_whole(either_case(fields, "end_time_unix_nano")),
        error=text_of(status.get("message")) if failed else None,
        attributes=_attributes(fields),
        events=[
            (text_of(one.get("name")), _attributes(one)) for one in objects(fields.get("events"))
        ],
        dropped_attributes=_whole(either_case(fields, "dropped_attributes_count")),
        service=service,
    )


def _hex(value: Any, size: int) -> str:
    text = text_of(value)
    try:
        raw = bytes.fromhex(text) if len(text) == 2 * size else base64.b64decode(text)
    except ValueError:
        raw = b""
    if len(raw) != size:
        raise BadRecord("invalid_otlp", f"a trace or span id is not {size} bytes long")
    return raw.hex()


def _whole(value: Any) -> int:
    """Numbers of 64 bits are written as strings."""
    try:
        number = int(value or 0)
    except (TypeError, ValueError, OverflowError):
        number = None
    if number is None or abs(number) >= 2**64:
        raise BadRecord("invalid_otlp", "a span's time, count or integer is not a whole number")
    return number


def _attributes(holder: Fields) -> Fields:
    pairs = objects(holder.get("attributes"))
    return {p["key"]: _value(p.get("value")) for p in pairs if is_read(text_of(p.get("key")))}


def _value(value: Any) -> Any:
    body = value if isinstance(value, dict) else {}
    if (items := either_case(body, "array_value")) is not None:
        return [_value(item) for item in objects(mapping(items).get("values"))]
    if (items := either_case(body, "kvlist_value")) is not None:
        pairs = objects(mapping(items).get("values"))
        return {text_of(pair.get("key")): _value(pair.get("value")) for pair in pairs}
    if (number := either_case(body, "int_value")) is not None:
        return _whole(number)
    found = (either_case(body, f"{kind}_value") for kind in ("string", "double", "bool"))
    return next((one for one in found if one is not None), None)
