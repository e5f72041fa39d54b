"""Span attributes are whatever an SDK wrote, so each is read for what it is."""

from collections import defaultdict
from typing import Any, NamedTuple

from remand.schemas.readers.messages import Fields, parsed

# What instrumentation writes in place of content that it was told to hide.
HIDDEN = "__REDACTED__"

_PREFIXES = (
    *("gen_ai.", "openinference.", "llm.", "retrieval.", "reranker.", "tool.", "agent."),
    *("ai.", "traceloop.", "db.query.result."),
)
_NAMES = ("input.value", "input.mime_type", "output.value", "session.id", "service.name")


class RawSpan(NamedTuple):
    """A span as OTLP has it, in either encoding. `error` is None unless it failed."""

    span_id: str
    parent_id: str | None
    name: str
    start: int
    end: int
    error: str | None
    attributes: Fields
    events: list[tuple[str, Fields]]
    dropped_attributes: int
    service: str | None


def is_read(key: str) -> bool:
    return key.startswith(_PREFIXES) or key in _NAMES


def service_of(resource_attributes: Fields) -> str | None:
    name = resource_attributes.get("service.name")
    return name if isinstance(name, str) and not name.startswith("unknown_service") else None


def is_cut_off(value: Any) -> bool:
    """Whether an attribute that holds JSON doesn't parse, as when a limit on length cut it."""
    return isinstance(value, str) and bool(value) and parsed(value) is value


def under(attributes: Fields, prefix: str) -> Fields:
    return {key[len(prefix) :]: v for key, v in attributes.items() if key.startswith(prefix)}


def numbered(attributes: Fields, prefix: str) -> list[Fields]:
    """The list that is flattened under `prefix`, in the order of its numbers."""
    items: defaultdict[str, Fields] = defaultdict(dict)
    for key, value in under(attributes, prefix).items():
        number, _, rest = key.partition(".")
        if number.isdecimal():
            items[number][rest] = value
    return [items[number] for number in sorted(items, key=lambda number: (len(number), number))]
