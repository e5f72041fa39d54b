"""Settings for reading events."""

import re
from typing import Literal

from remand.schemas.config.base import Count, Settings
from remand.schemas.event import Event, Turns

DateOrder = Literal["dmy", "mdy"]


class Limits(Settings):
    """Past one of these an event is refused, by name."""

    event_bytes: Count = 4 * 1024 * 1024
    nesting: Count = 64
    candidates: Count = 32
    sources: Count = 1000


class InputSettings(Settings):
    """Where Laya reads, and how foreign records map to events.

    `fields` gives, for an event field, its place in the record: a JSON Pointer or a dotted path,
    in which `*` stands for every item of a list. `date_order` settles dates such as 01/02/2026.
    `turns` is for the transcripts that don't set it themselves. `schema_registry` holds the
    settings of confluent-kafka's client, such as `url`.
    """

    topics: tuple[str, ...] = ()
    fields: dict[str, str] = {}
    date_order: DateOrder | None = None
    turns: Turns = "last"
    schema_registry: dict[str, str | int | float] = {}

    def __post_init__(self) -> None:
        known = (*Event.__struct_fields__, "messages", "label", "group")
        for name, place in self.fields.items():
            if name not in known and not name.startswith("metadata."):
                raise ValueError(f"`{name}` is not an event field; those are {', '.join(known)}")
            if place.startswith("/") and re.search("~(?![01])", place):
                raise ValueError(f"`{place}` is not a JSON Pointer: write `~` as `~0`")
