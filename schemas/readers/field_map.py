"""The `input.fields` setting: events picked out of records that have a shape of their own."""

from collections.abc import Mapping, Sequence
from typing import Any

from jsonpointer import JsonPointer

from remand.schemas.event import Event

_MISSING = object()
_EVENT_FIELDS = frozenset(Event.__struct_fields__)


class FieldMap:
    """Copies values from their places in a record to event fields. A missing place is skipped."""

    def __init__(self, fields: Mapping[str, str]) -> None:
        self._places: dict[str, list[str]] = {
            name: JsonPointer(place).parts if place.startswith("/") else place.split(".")
            for name, place in fields.items()
        }
        self.roots = [steps[0] for steps in self._places.values()]

    def apply(self, record: dict[str, Any]) -> dict[str, Any]:
        mapped = dict(record)
        already_read = record.keys() <= _EVENT_FIELDS
        for name, steps in self._places.items():
            # In an event that was mapped before, such a place now holds another field's value.
            if already_read and steps[0] != name and steps[0] in self._places:
                continue
            value = _follow(record, steps)
            if value is _MISSING:
                continue
            if name.startswith("metadata."):
                metadata = mapped.get("metadata")
                mapped["metadata"] = dict(metadata) if isinstance(metadata, dict) else {}
                mapped["metadata"][name.removeprefix("metadata.")] = value
            else:
                mapped[name] = value
        return mapped


def _follow(value: Any, steps: Sequence[str]) -> Any:
    for position, step in enumerate(steps):
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step == "*":
            items = [_follow(item, steps[position + 1 :]) for item in value]
            return [item for item in items if item is not _MISSING] or _MISSING
        elif isinstance(value, list) and step.removeprefix("-").isdecimal():
            if not -len(value) <= int(step) < len(value):
                return _MISSING
            value = value[int(step)]
        else:
            return _MISSING
    return value
