"""JSON text as fields, each with its place in the text."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

# Python's spelling is read too, since tool results often reach a prompt through str().
_TOKEN = re.compile(
    r"""\s*+(?:(?P<string>"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+')(?P<key>\s*+:)?"""
    r"|(?P<literal>-?\d++(?:\.\d++)?(?:[eE][-+]?\d++)?|true|false|null|True|False|None)"
    r"|(?P<open>[\[{])|(?P<close>[\]}])|,)"
)
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
_WORD_START = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|[_.]+")
_KEYS_KEPT = 3


class Field(NamedTuple):
    """A value under its nearest keys. `owner` tells the objects of one text apart.

    The field runs from `start`, at its key, to `end`. `raw` is its value as written, from
    `value_start`, and without quotes.
    """

    keys: tuple[str, ...]
    owner: int
    raw: str
    is_string: bool
    start: int
    value_start: int
    end: int


def read_fields(text: str) -> list[Field]:
    """The fields of a JSON text, or none if it is anything else."""
    if not re.match(r"""\s*+(?:\[\s*+)*+\{""", text):
        return []
    try:
        return list(_scan(text.rstrip()))
    except ValueError:
        return []


def unescape(raw: str) -> str:
    """A piece of a JSON string as the text that it stands for."""
    text = _ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), raw)
    return text.encode(errors="replace").decode()


def key_words(key: str) -> str:
    """A key as words: "OutdoorSeating" and "outdoor_seating" give "outdoor seating"."""
    return _WORD_START.sub(" ", key[:80]).strip().lower()


def _scan(text: str) -> Iterator[Field]:
    open_values: list[tuple[tuple[str, ...], int]] = [((), 0)]
    key: tuple[str, ...] = ()
    position = key_start = 0
    while position < len(text):
        token = _TOKEN.match(text, position)
        if token is None or not open_values:
            raise ValueError("not JSON")
        position = token.end()
        keys, owner = open_values[-1]
        if token["key"]:
            key, key_start = (unescape(token["string"][1:-1]),), token.start("string")
            continue
        if token["open"]:
            owner = position if token["open"] == "{" else owner
            open_values.append(((keys + key)[-_KEYS_KEPT:], owner))
        elif token["close"]:
            open_values.pop()
        elif token.lastgroup:
            quoted = token.lastgroup == "string"
            start = token.start(token.lastgroup)
            raw = text[start + quoted : position - quoted]
            first = key_start if key else start
            yield Field(keys + key, owner, raw, quoted, first, start + quoted, position)
        key = ()
