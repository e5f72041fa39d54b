"""The records that Laya reads."""

import msgspec

from remand.schemas.config.root import Config
from remand.schemas.event import Event
from remand.schemas.readers.decode import MAX_NAME_CHARS, EventReader
from remand.schemas.verdict import Origin
from remand.streams.handler import Record


class Sender(msgspec.Struct):
    """The little of an event that places it in a queue."""

    agent: str = ""
    attempt: int = 0


class _Escalated(msgspec.Struct):
    event: Sender


def input_topics(config: Config) -> list[str]:
    """Publishers and the gateway write to our own topic, whatever else is read."""
    return list(dict.fromkeys([config.topics.outputs, *config.input.topics]))


def read_event(reader: EventReader, record: Record, origin: Origin) -> Event:
    """An event without an id takes its position, which is the same on every reading."""
    position = f"{origin.topic}-{origin.partition}-{origin.offset}"
    return reader.read(record.value, position, record.headers)


def sender_of(record: Record, escalated: bool = False) -> Sender:
    """Far cheaper than reading the record. One in a foreign form goes by its topic."""
    try:
        if escalated:
            sender = msgspec.json.decode(record.value or b"", type=_Escalated).event
        else:
            sender = msgspec.json.decode(record.value or b"", type=Sender)
    except (ValueError, RecursionError):
        sender = Sender()
    return Sender(sender.agent[:MAX_NAME_CHARS] or record.topic, sender.attempt)
