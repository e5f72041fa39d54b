"""Small operations on JSON, shared by the readers and the rules."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

_SURROGATE_ESCAPE = re.compile(
    r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE
)
_HOLDERS = frozenset((dict, list))


def nesting(value: Any) -> int:
    """How many lists and objects lie within one another at the deepest point."""
    depth = 0
    level = [value] if type(value) in _HOLDERS else []
    while level:
        depth += 1
        holders, level = level, []
        for holder in holders:
            for item in holder.values() if type(holder) is dict else holder:
                if type(item) in _HOLDERS:
                    level.append(item)
    return depth


def pointer_chars(value: Any, own_chars: int = 0) -> int:
    """About how long the pointers to everything within the value are, taken together."""
    if type(value) is dict:
        inner = (pointer_chars(item, own_chars + len(key) + 1) for key, item in value.items())
    elif type(value) is list:
        inner = (pointer_chars(item, own_chars + 2) for item in value)
    else:
        return own_chars
    return own_chars + sum(inner)


def mend_surrogates(json_text: str) -> str:
    """Turn each escaped half of a character into U+FFFD, keeping the length.

    JavaScript writes such a half whenever a string is cut in the middle of an emoji.
    """
    return _SURROGATE_ESCAPE.sub(lambda match: r"\ufffd" if match[1] else match[0], json_text)


def json_text(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def pointer(base: str, steps: Iterable[str | int]) -> str:
    """The JSON Pointer that leads from `base` through these keys and indexes."""
    return base + "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)


def _plain(value: Any) -> Any:
    """What callers have at hand: the vendors' SDK objects, NumPy numbers, any mapping."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str):
        return str.__str__(value)
    raise TypeError(f"it holds a {type(value).__name__}")


_encode = msgspec.json.Encoder(enc_hook=_plain).encode


def encode_loosely(value: object) -> bytes:
    """A caller's own objects as JSON. Raises TypeError for one that has no JSON form."""
    try:
        return _encode(value)
    except UnicodeEncodeError:
        # Half a character, which only the standard library will write, as an escape.
        return json.dumps(msgspec.to_builtins(value, enc_hook=_plain)).encode()
