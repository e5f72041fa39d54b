"""The one claim splitter: an output's sentences, rows and fields, as a person reads them."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from remand.rules.text.sentences import split_sentences
from remand.schemas.content import is_parts, texts_in
from remand.schemas.json_values import json_text, pointer
from remand.workers.review.document.records import read_fields, read_tables, unescaped
from remand.workers.review.document.segments import pieces, spoken

_MAX_CHARS = 600
_MAX_LEAD = 90
_PROSE_KEYS = frozenset(
    {"output", "text", "content", "answer", "response", "reply", "summary", "message"}
)
_FENCE = re.compile(r"^ {0,3}```[^\n]*\n?(?P<code>.*?)(?:^ {0,3}```|\Z)", re.DOTALL | re.MULTILINE)
_EMBEDDED = re.compile(
    r'(?:^|(?<=[:：>]))[ \t]*(?P<json>(?:\[\s*)?\{\s*".*[}\]])', re.DOTALL | re.MULTILINE
)
_BULLET = re.compile(
    r"(?:[-*•+>#]+\s+|•|(?:\*\*)?\(?\d{1,3}[.)]\s+|\d{1,2}、"
    r"|(?:\*\*)?(?:step|option|method) \d+[:.]\s*)++",
    re.IGNORECASE,
)
CITATION = re.compile(
    r"\[\^?\d{1,3}(?:, ?\d{1,3})*\]|【[^】]{0,20}\d[^】]{0,20}】"
    r"|\(?\b(?:(?:as )?(?:mentioned|stated|described|according) (?:in|to) |from |in |see )?"
    r"(?:passage|source|document)s? \d(?:(?:,| and|, and| &) (?:passage )?\d)*\b\)?"
    r"(?: (?:also )?(?:states|mentions|says|suggests|notes|explains)(?: that)?)?",
    re.IGNORECASE,
)
_MARKUP = re.compile(
    r"\*\*|__|`|</?[a-z_]{1,20}>|\]\(https?://[^)\s]{0,500}\)|\[(?=[^]\n]{1,100}\]\(http)"
)


class Span(NamedTuple):
    """A claim: `text` at `path`, from `start`. `plain` is what it says, without markup.

    `lead` is the heading or item that it stands under. A field's `label` is its key. Unless it
    `is_text`, the event holds a number or a boolean at `path`.
    """

    path: str
    start: int
    text: str
    plain: str
    lead: str = ""
    label: str = ""
    is_text: bool = True


def split_claims(path: str, output: Any) -> Iterator[Span]:
    if isinstance(output, str) or is_parts(output):
        for place, text in texts_in(path, output):
            yield from _in_text(place, text)
    else:
        yield from _in_value(path, output, "", "")


def _in_value(path: str, value: Any, key: str, lead: str) -> Iterator[Span]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _in_value(pointer(path, [name]), item, str(name), _name_of(value, item))
    elif isinstance(value, list):
        for n, item in enumerate(value):
            yield from _in_value(f"{path}/{n}", item, key, lead)
    elif isinstance(value, str):
        yield from _in_field(path, value, range(len(value) + 1), value, key, lead)
    elif value is not None:
        label, said = spoken((key,), json_text(value), False)
        yield Span(path, 0, json_text(value), said, lead, label or "value", is_text=False)


def _name_of(record: dict[str, Any], item: Any) -> str:
    """The first of a record's values, which mostly says what the others are about."""
    first = next(iter(record.values()))
    return first if isinstance(first, str) and first is not item and len(first) <= 40 else ""


def _in_field(
    path: str, value: str, places: range | list[int], text: str, key: str, lead: str
) -> Iterator[Span]:
    """`places` has where in `text` each character of `value` is written."""
    is_prose = key.lower() in _PROSE_KEYS or len(value) > 200
    for span in _in_prose(path, value, 0, len(value)):
        start, end = places[span.start], places[span.start + len(span.text)]
        span = span._replace(start=start, text=text[start:end])
        label, said = spoken((key,), span.plain, True)
        yield span if is_prose else span._replace(plain=said, lead=lead, label=label)


def _in_text(path: str, text: str) -> Iterator[Span]:
    """Code is no claim, but JSON is read field by field, in a fence or out of one."""
    position = 0
    for fence in [*_FENCE.finditer(text), None]:
        end = fence.start() if fence else len(text)
        embedded = _EMBEDDED.search(text, position, end) if "{" in text else None
        if fields := list(_in_json(path, text, position, end)):
            yield from fields
        elif embedded and (fields := list(_in_json(path, text, *embedded.span("json")))):
            yield from _in_prose(path, text, position, embedded.start())
            yield from fields
            yield from _in_prose(path, text, embedded.end(), end)
        else:
            yield from _in_prose(path, text, position, end)
        if fence:
            yield from _in_json(path, text, *fence.span("code"))
            position = fence.end()


def _in_json(path: str, text: str, start: int, end: int) -> Iterator[Span]:
    for _, members in groupby(read_fields(text[start:end]), key=lambda item: item.owner):
        lead = None
        for item in members:
            key, first = item.keys[-1] if item.keys else "", start + item.value_start
            if item.is_string:
                value, places = unescaped(item.raw)
                yield from _in_field(
                    path, value, [first + n for n in places], text, key, lead or ""
                )
            elif item.raw.lower() not in ("null", "none"):
                label, said = spoken((key,), item.raw, False)
                yield Span(path, first, item.raw, said, lead or "", label or "value")
            if lead is None:
                lead = item.value if item.is_string and len(item.value) <= 40 else ""


def _in_prose(path: str, text: str, start: int, end: int) -> Iterator[Span]:
    part, outline, position = text[start:end], _Outline(), 0
    for first, last, cells in [*read_tables(part), (len(part), len(part), [])]:
        for sentence in split_sentences(part[position:first]):
            for left, right in pieces(
                part, sentence[0] + position, sentence[1] + position, _MAX_CHARS
            ):
                bullet = _BULLET.match(part, left, right)
                own = bullet.end() if bullet else left
                plain = _plain(part[own:right])
                lead = outline.place(part, left, right, plain, bool(bullet))
                if any(map(str.isalnum, plain)):
                    yield Span(path, start + own, part[own:right], plain, lead)
        for _, row in groupby(cells, key=lambda cell: cell.owner):
            own_cells = list(row)
            left, right = own_cells[0].start, own_cells[-1].end
            said = (f"{cell.keys[0]}: {cell.raw}" for cell in own_cells if cell.keys[0] != "#")
            yield Span(
                path,
                start + left,
                part[left:right],
                _plain("; ".join(said))[:_MAX_CHARS],
                outline.lead,
            )
        position = last


class _Outline:
    """Follows headings, lead-ins and nested items, to tell what each line stands under."""

    def __init__(self) -> None:
        self._open: list[tuple[int, str]] = []
        self._own = ""

    @property
    def lead(self) -> str:
        return self._open[-1][1] if self._open else ""

    def place(self, text: str, start: int, end: int, plain: str, is_item: bool) -> str:
        before = text[max(start - 12, 0) : start]
        indent = len(before) - len(before.rstrip(" \t"))
        if start > indent and not before.rstrip(" \t").endswith("\n"):
            return self._own
        line = text[start:end]
        is_heading = line.startswith("#") or (
            line.startswith("**") and line.rstrip(":：").endswith("**")
        )
        leads = is_heading or plain.endswith((":", "："))
        # A number outranks a dash at the same depth, and a line that is no item outranks both.
        depth = 2 * indent + 1 + (not line[0].isdigit()) if is_item and not is_heading else 0
        while self._open and self._open[-1][0] >= depth:
            self._open.pop()
        self._own = self.lead
        if leads or is_item:
            self._open.append((depth, plain[-_MAX_LEAD:].rstrip(":： ")))
        return self._own


def _plain(text: str) -> str:
    return " ".join(_MARKUP.sub("", CITATION.sub("", text)).split()).lstrip(",: ")
