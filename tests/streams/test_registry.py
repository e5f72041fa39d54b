"""Records that confluent-kafka's own serialisers wrote, read through a stand-in registry."""

import json
import threading
import uuid
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pool, timestamp_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message_factory import GetMessageClass
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord

from remand.schemas.config.load import as_config
from remand.schemas.errors import BadRecord, Unavailable
from remand.schemas.event import Event, Source
from remand.streams import registry as registry_module
from remand.streams.handler import Output
from remand.streams.input_reader import input_reader
from remand.streams.scan import scan
from remand.streams.send import send
from tests.support.pipeline import await_verdicts, workers
from tests.support.wait import wait_until

FIELDS = {
    "output": "string",
    "query": ["null", "string"],
    "sources": {"type": "array", "items": "string"},
    "timestamp": {"type": "long", "logicalType": "timestamp-millis"},
}
AVRO = {
    "type": "record",
    "name": "Said",
    "fields": [{"name": n, "type": t} for n, t in FIELDS.items()],
}
WHEN = datetime(2026, 5, 13, 9, 30, tzinfo=UTC)
SAID = {"output": "退货 90 days.", "query": None, "sources": ["30 days."], "timestamp": WHEN}


class Registry(BaseHTTPRequestHandler):
    """The few routes that the serialisers and deserialisers call."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        schemas, subject = self.server.schemas, unquote(self.path.split("?")[0].split("/")[2])
        named = {
            "id": len(schemas) + 1,
            "guid": str(uuid.uuid4()),
            "version": 1,
            "subject": subject,
        }
        found = schemas.setdefault(subject, body | named)
        self.answer(200, found)

    def do_GET(self):
        self.server.asked += 1
        if self.server.outage:
            return self.answer(*self.server.outage)
        steps = set(map(unquote, self.path.split("?")[0].split("/")[2:]))
        key = (
            "subject" if self.path.startswith("/subjects") else "guid" if "guids" in steps else "id"
        )
        found = next((s for s in self.server.schemas.values() if str(s[key]) in steps), None)
        self.answer(200 if found else 404, found or {"error_code": 40403, "message": "not found"})

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setattr(registry_module, "_PAUSE_S", 0.1)
    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        server.schemas, server.outage, server.asked = {}, None, 0
        server.settings = {"url": f"http://127.0.0.1:{server.server_port}", "timeout": 60}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def written(registry, kind, schema, value, **conf):
    context = SerializationContext("said", MessageField.VALUE, [])
    client = SchemaRegistryClient(registry.settings)
    conf["subject.name.strategy.type"] = "TOPIC"
    arguments = (client, schema) if kind is AvroSerializer else (schema, client)
    return kind(*arguments, conf=conf)(value, context), context.headers


def avro(registry, **conf):
    return written(registry, AvroSerializer, json.dumps(AVRO), SAID, **conf)


def reader(registry, **settings):
    return input_reader(as_config({"input": {"schema_registry": registry.settings, **settings}}))


@pytest.mark.parametrize("conf", [{}, {"schema.id.serializer": header_schema_id_serializer}])
def test_avro_with_its_schemas_id_in_front_or_in_a_header(registry, conf):
    value, headers = avro(registry, **conf)
    read, asked = reader(registry).read, registry.asked
    expected = Event(
        id="e",
        output=SAID["output"],
        sources=[Source("30 days.")],
        timestamp="2026-05-13T09:30:00Z",
    )
    assert read(value, "e", headers) == read(value, "e", headers) == expected
    assert registry.asked == asked + 1
    assert read(b'{"output": "Plain."}', "e").output == "Plain."


def test_protobuf_with_imports_and_several_messages_in_its_file(registry):
    record = LogRecord(event_name="shop", body={"string_value": "90 days."})
    value, _ = written(registry, ProtobufSerializer, LogRecord, record)
    event = reader(registry, fields={"agent": "event_name", "output": "body.string_value"}).read(
        value, "e"
    )
    assert (event.agent, event.output) == ("shop", "90 days.")


def test_protobuf_with_a_nested_message_and_a_well_known_import(registry):
    stamp = ".google.protobuf.Timestamp"
    fields = [
        {"name": "output", "number": 1, "type": "TYPE_STRING"},
        {"name": "timestamp", "number": 2, "type": "TYPE_MESSAGE", "type_name": stamp},
    ]
    inner = [{"name": "Other"}, {"name": "Said", "field": fields}]
    file = FileDescriptorProto(
        name="said.proto",
        syntax="proto3",
        dependency=[timestamp_pb2.DESCRIPTOR.name],
        message_type=[{"name": "First"}, {"name": "Log", "nested_type": inner}],
    )
    descriptor_pool.Default().Add(file)
    said = GetMessageClass(descriptor_pool.Default().FindMessageTypeByName("Log.Said"))
    value, _ = written(registry, ProtobufSerializer, said, said(output="Yes.", timestamp=WHEN))
    event = reader(registry).read(value, "e")
    assert (event.output, event.timestamp) == ("Yes.", "2026-05-13T09:30:00Z")


def test_bad_records_are_refused_by_name(registry):
    value, _ = avro(registry)
    plain = input_reader(as_config(None))
    for read, record, cause, words in [
        (reader(registry).read, value[:9], "invalid_encoding", "does not fit"),
        (reader(registry).read, value[:3], "invalid_encoding", "does not fit"),
        (reader(registry).read, b"\0\0\0\0\x63" + value[5:], "unknown_schema", "lacks"),
        (plain.read, b"\0\0\0\0\1\2a", "invalid_json", "input.schema_registry"),
        (plain.read, value, "invalid_json", "input.schema_registry"),
    ]:
        with pytest.raises(BadRecord, match=words) as error:
            read(record, "e")
        assert error.value.cause == cause


@pytest.mark.parametrize(
    "outage", [(503, {}), (401, {}), (404, "No such page"), (200, "Sign in"), None]
)
def test_any_fault_of_the_registry_is_an_outage(registry, outage):
    value, _ = avro(registry)
    registry.outage = outage
    if outage is None:
        registry.shutdown()
        registry.server_close()
    with pytest.raises(Unavailable):
        reader(registry).read(value, "e")


def test_records_wait_out_an_outage(registry, kafka_settings, rules_policy):
    settings = {"input": {"schema_registry": registry.settings}, "policy": rules_policy}
    config = as_config(kafka_settings | settings)
    send(config, [Output(config.topics.outputs, None, avro(registry)[0])])
    registry.outage, registry.asked = (503, {}), 0
    with workers(config, "laya"):
        wait_until(lambda: registry.asked >= 2)
        registry.outage = None
        [verdict] = await_verdicts(config, 1)
    assert (verdict.verdict, verdict.triggered_rules) == ("FAIL", ["window"])
    assert list(scan(config, config.topics.dead_letters)) == []
