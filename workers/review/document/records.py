"""JSON text and tables as fields, each with its place in the text and its record."""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

# Python's spelling is read too, since tool results often reach a prompt through str().
_TOKEN = re.compile(
    r"""\s*+(?:(?P<string>"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+')(?P<key>\s*+:)?"""
    r"|(?P<literal>-?\d++(?:\.\d++)?(?:[eE][-+]?\d++)?|true|false|null|True|False|None)"
    r"|(?P<open>[\[{])|(?P<close>[\]}])|,)"
)
_ESCAPE = re.compile(r'\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u[0-9a-fA-F]{4}|\\["\\/bfnrt]')
_WORD_START = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|[_.]+")
_LINE = re.compile(r"[^\n]*")
_CELL = re.compile(r"[^|]+")
_RULE = re.compile(r"[\s|:]*-[\s|:-]*")
NAMING_KEY = re.compile(r"(?:\b(?:id|name|title|(?<!phone )number|no|code|sku|plan)|名称?|号)$")
_KEYS_KEPT = 3


class Field(NamedTuple):
    """A value under its nearest keys. `owner` tells the objects of one text apart.

    The field runs from `start`, at its key, to `end`. `raw` is its value as written, from
    `value_start`, and without quotes. `records` leads from the outermost record to its own: a
    record is a whole object, an item of a list or of a map of ids, or a table's row. `name` is its
    keys within that record, and `group` is shared by the records of one list.
    """

    keys: tuple[str, ...]
    owner: int
    raw: str
    is_string: bool
    start: int
    value_start: int
    end: int
    records: tuple[int, ...] = ()
    name: tuple[str, ...] = ()
    group: int = 0

    @property
    def value(self) -> str:
        return unescape(self.raw) if self.is_string else self.raw


class _Open(NamedTuple):
    """An object or a list that has yet to be closed."""

    start: int
    is_list: bool
    keys: tuple[str, ...] = ()
    owner: int = 0
    records: tuple[int, ...] = ()
    name: tuple[str, ...] = ()
    group: int = 0


def read_fields(text: str) -> list[Field]:
    """The fields of a JSON text, or none if it is anything else."""
    if not re.match(r"""\s*+(?:\[\s*+)*+\{""", text):
        return []
    try:
        return list(_scan(text))
    except ValueError:
        return []


def read_tables(text: str) -> Iterator[tuple[int, int, list[Field]]]:
    """The span and cells of each table whose columns are parted by bars, as in Markdown."""
    if "|" not in text:
        return
    lines = [
        line
        for line in _LINE.finditer(text)
        if line[0] or text[line.start() - 1 : line.start()] == "\n"
    ]
    for bars, run in groupby(lines, key=lambda line: line[0].strip().strip("|").count("|")):
        rows = list(run)
        body = [row for row in rows[1:] if not _RULE.fullmatch(row[0])]
        if not bars or not body or len(rows) < 3:
            continue
        header = [cell[0].strip(" *\r") for cell in _cells(text, rows[0])]
        fields = []
        for row in body:
            for key, cell in zip(header, _cells(text, row), strict=False):
                if raw := cell[0].strip():
                    first, own = cell.start() + cell[0].index(raw), row.start()
                    span = first, first, first + len(raw)
                    fields.append(
                        Field((key,), own, raw, True, *span, (own,), (key,), rows[0].start())
                    )
        yield rows[0].start(), rows[-1].end(), fields


def unescape(raw: str) -> str:
    """A piece of a JSON string as the text that it stands for."""
    return _ESCAPE.sub(_decode, raw) if "\\" in raw else raw


def unescaped(raw: str) -> tuple[str, range | list[int]]:
    """The same, with where in `raw` each of its characters starts, and then where it ends."""
    if "\\" not in raw:
        return raw, range(len(raw) + 1)
    places: list[int] = []
    position = 0
    for escape in _ESCAPE.finditer(raw):
        places += range(position, escape.start() + 1)
        position = escape.end()
    return unescape(raw), [*places, *range(position, len(raw) + 1)]


def key_words(key: str) -> str:
    """A key as words: "OutdoorSeating" and "outdoor_seating" give "outdoor seating"."""
    return _WORD_START.sub(" ", key[:80]).strip().lower()


def _decode(escape: re.Match[str]) -> str:
    try:
        return str(json.loads(f'"{escape[0]}"')).encode(errors="replace").decode()
    except ValueError:
        return "?"


def _cells(text: str, row: re.Match[str]) -> list[re.Match[str]]:
    start = row.start() + len(row[0]) - len(row[0].lstrip())
    return list(_CELL.finditer(text, start, row.start() + len(row[0].rstrip())))


def _scan(text: str) -> Iterator[Field]:
    position, end = 0, len(text.rstrip())
    open_values = [_Open(-1, is_list=True)]
    key: tuple[str, ...] = ()
    key_start = 0
    while position < end:
        token = _TOKEN.match(text, position, end)
        if token is None or not open_values:
            raise ValueError("not JSON")
        position, outer = token.end(), open_values[-1]
        if token["key"]:
            key, key_start = (unescape(token["string"][1:-1]),), token.start("string")
            continue
        if token["open"]:
            open_values.append(_open(outer, key, position, is_list=token["open"] == "["))
        elif token["close"]:
            open_values.pop()
        elif token.lastgroup:
            quoted = token.lastgroup == "string"
            start = token.start(token.lastgroup)
            raw = text[start + quoted : position - quoted]
            span = key_start if key else start, start + quoted, position
            within = outer.records, outer.name + key, outer.group
            yield Field(outer.keys + key, outer.owner, raw, quoted, *span, *within)
        key = ()


def _open(outer: _Open, key: tuple[str, ...], start: int, is_list: bool) -> _Open:
    is_id = bool(key) and sum(map(str.isdigit, key[0])) > 2
    keys = outer.keys if is_id else (outer.keys + key)[-_KEYS_KEPT:]
    if not is_list and (outer.is_list or is_id):
        return _Open(start, False, keys, start, (*outer.records, start)[-4:], (), outer.start)
    owner, name = outer.owner if is_list else start, (outer.name + key)[-_KEYS_KEPT:]
    return _Open(start, is_list, keys, owner, outer.records, name, outer.group)
