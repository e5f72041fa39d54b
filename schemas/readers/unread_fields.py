"""Fields of a record that no reader took, and that may hold what the agent saw."""

import re
from collections.abc import Container, Iterator
from typing import Any

from remand.schemas.event import Event
from remand.schemas.readers.messages import Fields
from remand.schemas.readers.requests import is_conversation
from remand.schemas.readers.source_fields import has_words, may_hold_results, may_hold_sources

# A test's own answer, which the agent never saw.
EXPECTED = re.compile("expected|reference|truth|gold", re.IGNORECASE)
_READ = frozenset(Event.__struct_fields__) - {"metadata"} | {"messages"}
_MAX_DEPTH = 3
_MAX_NAME_CHARS = 64
_MAX_FIELDS = 20


def unread_fields(record: Fields, mapped: Container[str]) -> list[str]:
    """Their dotted paths. A conversation is known by its shape, and the rest by their names."""
    has_conversation = bool(record.get("messages") or record.get("history"))
    may_hold = may_hold_results if record.get("sources") else may_hold_sources
    rest = {
        name: value
        for name, value in record.items()
        if name not in _READ and name not in mapped and value is not record.get("output")
    }
    # All of an `input` object was given to the agent, whatever its keys.
    query = record.get("query")
    is_bare = not has_conversation and not record.get("sources")
    return [
        ".".join(step[:_MAX_NAME_CHARS] for step in path)
        for path, value in _walk(rest, ())
        if (not has_conversation and is_conversation(value))
        or (may_hold(path[-1]) and not _names_an_origin(path) and has_words(value))
        or (is_bare and path[:-1] == ("input",) and value != query and has_words(value))
    ][:_MAX_FIELDS]


def _names_an_origin(path: tuple[str, ...]) -> bool:
    return len(path) > 1 and path[-1].lower().endswith("source")


def _walk(fields: Fields, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for name, value in fields.items():
        if value and not EXPECTED.search(name):
            yield (*path, name), value
            if isinstance(value, dict) and len(path) + 1 < _MAX_DEPTH:
                yield from _walk(value, (*path, name))
