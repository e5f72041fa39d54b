"""Reviewed values as text for a person to read."""

import re
from typing import Any

import msgspec

# Control characters, and those that reorder text: reviewed text must not steer the terminal.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def pretty_text(value: Any) -> str:
    """A string as it is, and any other JSON value as indented JSON."""
    if isinstance(value, str):
        return value
    return msgspec.json.format(msgspec.json.encode(value)).decode()


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
