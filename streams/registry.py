"""Avro and Protobuf records, read through a schema registry by confluent-kafka's deserialisers."""

import base64
import io
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from confluent_kafka.schema_registry import SchemaRegistryClient, SchemaRegistryError
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
from confluent_kafka.schema_registry.serde import SchemaId
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.descriptor_pool import Default, DescriptorPool
from google.protobuf.json_format import MessageToDict
from google.protobuf.message_factory import GetMessageClass

from remand.schemas.config.input import InputSettings, Limits
from remand.schemas.errors import BadRecord, ConfigError, Unavailable
from remand.schemas.event import Event
from remand.schemas.readers.decode import EventReader

log = logging.getLogger(__name__)

# A look-up holds up the stream loop, so it is brief, and one that failed isn't soon repeated.
_CLIENT_DEFAULTS = {"timeout": 3, "max.retries": 0}
_PAUSE_S = 5.0
_ID_HEADER = "__value_schema_id"
_NO_SUCH_SCHEMA = (40401, 40402, 40403)


class RegistryReader(EventReader):
    """Raises Unavailable while the registry can't give a schema that it hasn't given before."""

    def __init__(self, settings: InputSettings, limits: Limits) -> None:
        super().__init__(settings, limits)
        try:
            self._client = SchemaRegistryClient(_CLIENT_DEFAULTS | settings.schema_registry)
        except (ValueError, TypeError, OSError) as error:
            raise ConfigError(f"input.schema_registry: {error}") from None
        self._paused_until_s = 0.0
        self._schema_of = lru_cache(1024)(self._fetch_schema)
        self._decoder_of = lru_cache(1024)(self._make_decoder)

    def read(
        self,
        record: bytes | Mapping[str, Any] | Event | None,
        default_id: str,
        headers: Sequence[tuple[str, bytes | None]] = (),
    ) -> Event:
        if isinstance(record, bytes) and len(record) <= self.event_bytes:
            header = dict(headers).get(_ID_HEADER) or b""
            if header or record.startswith(b"\0"):
                record = self._decode(header + record)
        return super().read(record, default_id, headers)

    def _decode(self, framed: bytes) -> Any:
        # A zero and an id of four bytes, or a one and a GUID.
        prefix = framed[: 17 if framed[0] else 5]
        try:
            kind = self._schema_of(prefix).schema_type
            if kind == "JSON":
                return framed[len(prefix) :]
            named = SchemaId(kind or "AVRO")
            named.from_bytes(io.BytesIO(framed))
            value = self._decoder_of(prefix, tuple(named.message_indexes or ()))(framed)
        except (Unavailable, BadRecord):
            raise
        except Exception as error:
            # The deserialisers raise many types, and their messages may quote the record.
            message = f"the record does not fit its schema ({type(error).__name__})"
            raise BadRecord("invalid_encoding", message) from None
        if not isinstance(value, dict):
            raise BadRecord("not_an_object", "an event must be an Avro record or map")
        return value

    def _fetch_schema(self, prefix: bytes) -> Any:
        named = SchemaId("AVRO")
        named.from_bytes(io.BytesIO(prefix))
        if time.monotonic() < self._paused_until_s:
            raise Unavailable("the schema registry can't be read")
        try:
            if named.guid:
                schema = self._client.get_schema_by_guid(str(named.guid), fmt="serialized")
            else:
                schema = self._client.get_schema(named.id or 0, fmt="serialized")
            self._fetch_references(schema, set())
        except SchemaRegistryError as error:
            if error.error_code in _NO_SUCH_SCHEMA:
                message = "the schema registry lacks the record's schema, or one that it refers to"
                raise BadRecord("unknown_schema", message) from None
            raise self._pause(f"HTTP {error.http_status_code}") from None
        except Exception as error:
            # No connection, or a reply that isn't a registry's, such as a proxy's page.
            raise self._pause(type(error).__name__) from None
        if not schema.schema_str:
            raise self._pause("its reply holds no schema")
        return schema

    def _fetch_references(self, schema: Any, seen: set[tuple[str, int]]) -> None:
        """Into the client's cache, so that a later fault is the record's and not the network's."""
        for reference in schema.references or ():
            if (key := (reference.subject, reference.version)) not in seen:
                seen.add(key)
                self._fetch_references(self._referred(reference), seen)

    def _referred(self, reference: Any) -> Any:
        subject, version = reference.subject, reference.version
        return self._client.get_version(subject, version, True, "serialized").schema

    def _make_decoder(self, prefix: bytes, indexes: tuple[int, ...]) -> Callable[[bytes], Any]:
        schema = self._schema_of(prefix)
        if schema.schema_type != "PROTOBUF":
            return AvroDeserializer(self._client, schema)  # type: ignore[no-any-return]
        # The deserialiser wants a compiled class, so one is made from the writer's schema.
        pool = DescriptorPool()
        file = self._add_file(pool, "value.proto", schema, set())
        first, *inner = indexes
        message = file.message_type[first]
        descriptor = pool.FindFileByName(file.name).message_types_by_name[message.name]
        for index in inner:
            message = message.nested_type[index]
            descriptor = descriptor.nested_types_by_name[message.name]
        deserialise = ProtobufDeserializer(GetMessageClass(descriptor))
        return lambda framed: _fields(deserialise(framed))

    def _add_file(
        self, pool: DescriptorPool, name: str, schema: Any, added: set[str]
    ) -> FileDescriptorProto:
        """Add a Protobuf file after its imports. A registry leaves out the well-known ones."""
        added.add(name)
        if schema is None:
            file = FileDescriptorProto.FromString(Default().FindFileByName(name).serialized_pb)
        else:
            file = FileDescriptorProto.FromString(base64.b64decode(schema.schema_str))
            file.name = name
        references = {one.name: one for one in (schema and schema.references) or ()}
        for imported in file.dependency:
            if imported not in added:
                found = self._referred(references[imported]) if imported in references else None
                self._add_file(pool, imported, found, added)
        pool.Add(file)
        return file

    def _pause(self, cause: str) -> Unavailable:
        self._paused_until_s = time.monotonic() + _PAUSE_S
        log.warning("the schema registry can't be read (%s), so records wait", cause)
        return Unavailable(f"the schema registry can't be read: {cause}")


def _fields(message: Any) -> dict[str, Any]:
    fields: dict[str, Any] = MessageToDict(message, preserving_proto_field_name=True)
    # Protobuf leaves an empty string out, and an empty output is something to review.
    is_answered = not fields.keys().isdisjoint(("messages", "tool_calls", "candidates"))
    if "output" in message.DESCRIPTOR.fields_by_name and not is_answered:
        fields.setdefault("output", None)
    return fields
