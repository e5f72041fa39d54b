"""OTLP records as a Collector writes them to Kafka."""

import base64
import json

from google.protobuf import json_format
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, TracesData
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter


def recorder():
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider, lambda: encode_spans(exporter.get_finished_spans()).SerializeToString()


def any_value(value):
    if isinstance(value, list):
        return AnyValue(array_value={"values": [any_value(item) for item in value]})
    if isinstance(value, dict):
        return AnyValue(kvlist_value={"values": pairs(value)})
    name = {str: "string", bool: "bool", int: "int", float: "double"}.get(type(value))
    return AnyValue(**{f"{name}_value": value}) if name else AnyValue()


def pairs(attributes):
    return [KeyValue(key=key, value=any_value(value)) for key, value in attributes.items()]


def span(trace, number, parent=None, attributes=None, **fields):
    """Span `number` runs from that second for half a second."""
    return Span(
        trace_id=trace.to_bytes(16),
        span_id=number.to_bytes(8),
        parent_span_id=parent.to_bytes(8) if parent else b"",
        start_time_unix_nano=number * 10**9,
        end_time_unix_nano=number * 10**9 + 5 * 10**8,
        attributes=pairs(attributes or {}),
        **fields,
    )


def message(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def root(trace):
    attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "shop"}
    return span(trace, 1, None, {**attributes, "gen_ai.conversation.id": f"c-{trace}"})


def retrieval(trace, text, number=2):
    documents = json.dumps([{"id": "policy", "score": 0.9, "content": text}])
    attributes = {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": documents}
    return span(trace, number, 1, attributes)


def chat_attributes(answer):
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "m",
        "gen_ai.input.messages": json.dumps([message("user", "可以退货吗？")]),
        "gen_ai.output.messages": [message("assistant", answer)],
    }


def chat(trace, answer, number=3, parent=1, **fields):
    return span(trace, number, parent, chat_attributes(answer), **fields)


def as_proto(*spans):
    resource = {"attributes": pairs({"service.name": "shop-service"})}
    data = TracesData(resource_spans=[{"resource": resource, "scope_spans": [{"spans": spans}]}])
    return data.SerializeToString()


def as_json(*spans):
    """OTLP's JSON differs from protobuf's own: ids are hex, and enums are numbers."""
    data = TracesData.FromString(as_proto(*spans))
    document = json_format.MessageToDict(data, use_integers_for_enums=True)
    for each in document["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        for name in ("traceId", "spanId", "parentSpanId"):
            each[name] = base64.b64decode(each.get(name, "")).hex()
    return json.dumps(document).encode()
