"""The records that Laya reads."""

from remand.schemas.config.root import Config
from remand.schemas.event import Event
from remand.schemas.readers.decode import EventReader
from remand.schemas.verdict import Origin
from remand.streams.handler import Record


def input_topics(config: Config) -> list[str]:
    """Publishers and the gateway write to our own topic, whatever else is read."""
    return list(dict.fromkeys([config.topics.outputs, *config.input.topics]))


def read_event(reader: EventReader, record: Record, origin: Origin) -> Event:
    """An event without an id takes its position, which is the same on every reading."""
    position = f"{origin.topic}-{origin.partition}-{origin.offset}"
    return reader.read(record.value, position, record.headers)
