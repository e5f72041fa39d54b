"""For records with nothing to review: the fields that they have, and how to map them."""

import json
import re
from collections.abc import Iterator
from typing import Any

from remand.schemas.readers.requests import is_conversation
from remand.schemas.readers.unread_fields import EXPECTED

_MAX_FIELDS = 30
_MAX_DEPTH = 3
_MAX_NAME_CHARS = 60
_LIKELY_NAMES = {
    "sources": "source|context|doc|passage|chunk|retriev|evidence|knowledge|文档|资料|上下文",
    "output": "answer|reply|respon|completion|output|predict|generat|bot|assistant|回答|回复|答案",
    "query": "question|query|prompt|input|request|ask|user|问",
}
_UNLIKELY = re.compile(rf"{EXPECTED.pattern}|(\b|_)(ids?|time|tokens)$", re.IGNORECASE)


def advice(record: dict[str, Any]) -> str:
    """It names fields, and never quotes their values."""
    fields = dict(_fields(record, ()))
    mapped: dict[str, str] = {}
    if place := next((place for place, value in fields.items() if is_conversation(value)), None):
        mapped["messages"] = place
    texts = [
        p
        for p, value in fields.items()
        if isinstance(value, str | list) and not _UNLIKELY.search(p)
    ]
    for name, pattern in _LIKELY_NAMES.items():
        free = (place for place in texts if place not in mapped.values())
        place = next((place for place in free if re.search(pattern, place, re.IGNORECASE)), None)
        if place and (name == "sources" or "messages" not in mapped):
            mapped[name] = place
    if "messages" not in mapped:
        mapped.setdefault("output", "FIELD_WITH_THE_ANSWER")
    names = ", ".join(f"`{place}`" for place in list(fields)[:_MAX_FIELDS])
    names += " and more" * (len(fields) > _MAX_FIELDS)
    lines = (
        f"    {name}: {json.dumps(place, ensure_ascii=False)}" for name, place in mapped.items()
    )
    return (
        f"its fields are {names or 'none'}. Map them with `input.fields` in the config, such as:\n"
        "input:\n  fields:\n" + "\n".join(lines)
    )


def _fields(value: Any, steps: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    first = value[0] if isinstance(value, list) and value else None
    if isinstance(value, dict) and value and len(steps) < _MAX_DEPTH:
        for key, item in value.items():
            if len(key) <= _MAX_NAME_CHARS and key.isprintable():
                yield from _fields(item, (*steps, key))
    elif isinstance(first, dict) and len(steps) < _MAX_DEPTH - 1 and not is_conversation(value):
        # The longest text of an item comes first, being the likeliest passage.
        longest_first = sorted(first.items(), key=lambda item: -len(str(item[1])))
        yield from _fields(dict(longest_first), (*steps, "*"))
    elif steps:
        is_dotted = not any("." in step or step.startswith("/") for step in steps)
        escaped = (step.replace("~", "~0").replace("/", "~1") for step in steps)
        yield ".".join(steps) if is_dotted else "/" + "/".join(escaped), value
