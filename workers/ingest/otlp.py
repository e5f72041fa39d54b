"""Read the Collector's records: OTLP spans and logs, as protobuf or JSON."""

import base64
import codecs
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import msgspec
from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import Status, TracesData

from remand.schemas.errors import BadRecord
from remand.schemas.readers.messages import mapping
from remand.schemas.readers.traces import otlp_json
from remand.schemas.readers.traces.attributes import RawSpan, is_read, service_of
from remand.schemas.readers.traces.conventions import DETAILS_EVENT, read_span
from remand.schemas.readers.traces.genai import read_genai
from remand.schemas.readers.traces.span import Span

Data = TypeVar("Data", bound=Message)


def read_spans(value: bytes | None) -> Iterator[tuple[str, Span]]:
    """Each span with its trace id. Those with nothing to review still tie the others together."""
    if value and value.removeprefix(codecs.BOM_UTF8).startswith(b"{"):
        document = mapping(value.decode("utf-8-sig", errors="replace"))
        if not otlp_json.resources_of(document):
            raise _not_otlp("spans")
        yield from otlp_json.read_spans(document)
        return
    for resource in _parse(value, TracesData(), "spans").resource_spans:
        service = service_of(_attributes(resource.resource.attributes))
        for scope in resource.scope_spans:
            for span in scope.spans:
                failed = span.status.code == Status.STATUS_CODE_ERROR
                raw = RawSpan(
                    span_id=_hex(span.span_id, 8),
                    parent_id=_hex(span.parent_span_id, 8) if any(span.parent_span_id) else None,
                    name=span.name,
                    start=span.start_time_unix_nano,
                    end=span.end_time_unix_nano,
                    error=span.status.message if failed else None,
                    attributes=_attributes(span.attributes),
                    events=[(event.name, _attributes(event.attributes)) for event in span.events],
                    dropped_attributes=span.dropped_attributes_count,
                    service=service,
                )
                yield _hex(span.trace_id, 16), read_span(raw)


def read_logs(value: bytes | None) -> Iterator[tuple[str, Span]]:
    """The content that an SDK sent as log events, each under the id of its span."""
    for resource in _parse(value, LogsData(), "logs").resource_logs:
        for scope in resource.scope_logs:
            for log in scope.log_records:
                if log.event_name == DETAILS_EVENT and log.trace_id:
                    moment = log.time_unix_nano or log.observed_time_unix_nano
                    span = Span(span_id=_hex(log.span_id, 8), start=moment, end=moment)
                    read_genai(span, _attributes(log.attributes))
                    span.kind = "log"
                    span.service = service_of(_attributes(resource.resource.attributes))
                    span.is_partial |= bool(log.dropped_attributes_count)
                    yield _hex(log.trace_id, 16), span


def _parse(value: bytes | None, data: Data, signal: str) -> Data:
    if value is None:
        raise BadRecord("null_value", "the record has no value")
    value = value.removeprefix(codecs.BOM_UTF8)
    try:
        if value.startswith(b"{"):
            json_format.ParseDict(msgspec.json.decode(value), data, ignore_unknown_fields=True)
        else:
            data.ParseFromString(value)
    except (DecodeError, json_format.ParseError, ValueError, RecursionError):
        data.Clear()
    # Both parsers skip what they don't know, so another kind of record comes out empty.
    if not data.ListFields():
        raise _not_otlp(signal)
    return data


def _not_otlp(signal: str) -> BadRecord:
    advice = "set the exporter's encoding to otlp_proto or otlp_json"
    return BadRecord("invalid_otlp", f"the record holds no OTLP {signal}: {advice}")


def _hex(raw: bytes, size: int) -> str:
    if len(raw) == size:
        return raw.hex()
    # OTLP's JSON has hex ids, which protobuf's parser took for base64.
    try:
        raw = bytes.fromhex(base64.b64encode(raw).decode())
    except ValueError:
        raw = b""
    if len(raw) != size:
        raise BadRecord("invalid_otlp", f"a trace or span id is not {size} bytes long")
    return raw.hex()


def _attributes(pairs: Iterable[KeyValue]) -> dict[str, Any]:
    return {pair.key: _value(pair.value) for pair in pairs if is_read(pair.key)}


def _value(value: AnyValue) -> Any:
    match kind := value.WhichOneof("value"):
        case None | "bytes_value":
            return None
        case "array_value":
            return [_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return {pair.key: _value(pair.value) for pair in value.kvlist_value.values}
    return getattr(value, kind)
