"""Sources cut into passages: sentences of prose, and runs of fields in JSON."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from remand.rules.text.sentences import split_sentences
from remand.workers.review.document.records import Field, key_words, unescape

MAX_CHARS = 400
MAX_VALUE = 120
_MAX_RUN = 160
_MAX_QUOTE = 2000
_PAUSES = (re.compile(r"[;；]\s*"), re.compile(r"[，、]|,\s+"), re.compile(r"\s+"))
_SPOKEN = {"true": "yes", "false": "no", "null": "unknown", "none": "unknown"}


@dataclass(slots=True)
class Passage:
    """`text` is for reading. `start` and `end` mark what is quoted from the source."""

    source: int
    start: int
    end: int
    text: str
    is_field: bool = False
    terms: list[str] = field(default_factory=list)
    content: list[str] = field(default_factory=list)


def pieces(text: str, start: int, end: int, longest: int) -> Iterator[tuple[int, int]]:
    """A span in pieces no longer than `longest`, cut at the strongest pauses."""
    while end - start > longest:
        cut = start + longest
        for pause in _PAUSES:
            if found := list(pause.finditer(text, start + longest // 3, start + longest)):
                cut = found[-1].end()
                break
        yield start, cut
        start = cut
    yield start, end


def prose_passages(source: int, text: str) -> Iterator[Passage]:
    for start, end in split_sentences(text):
        # Chinese says as much in a third of the characters.
        longest = MAX_CHARS // 3 if re.search("[一-鿿]{4}", text[start : start + 80]) else MAX_CHARS
        for first, last in pieces(text, start, end, longest):
            quoted = (start, end) if end - start <= _MAX_QUOTE else (first, last)
            yield Passage(source, *quoted, " ".join(text[first:last].split()))


def field_passages(source: int, fields: list[Field]) -> Iterator[Passage]:
    """Short fields of one object stay together, so that a value keeps what it is a value of."""
    run: Passage | None = None
    owner = None
    for item in fields:
        is_prose = len(item.raw) > MAX_VALUE
        if run and (is_prose or item.owner != owner or len(run.text) > _MAX_RUN):
            yield run
            run = None
        if is_prose:
            yield from _string_passages(source, item)
        elif run:
            run.text += f"; {_spoken(item, item.keys[-1:])}"
            run.end = item.end
        else:
            run = Passage(source, item.start, item.end, _spoken(item, item.keys[-2:]), True)
            owner = item.owner
    if run:
        yield run


def _spoken(item: Field, keys: tuple[str, ...]) -> str:
    value = unescape(item.raw) if item.is_string else _SPOKEN.get(item.raw.lower(), item.raw)
    return ": ".join([*map(key_words, keys), value])


def _string_passages(source: int, item: Field) -> Iterator[Passage]:
    # Each stand-in is as long as its escape, so offsets hold.
    stand_ins = {"\\n": " \n", "\\u3002": "     。"}
    spaced = re.sub(r"\\u3002|\\.", lambda escape: stand_ins.get(escape[0], escape[0]), item.raw)
    label = f"{key_words(item.keys[-1])}: " if item.keys else ""
    for start, end in split_sentences(spaced):
        for first, last in pieces(spaced, start, end, MAX_CHARS):
            text = label + unescape(item.raw[first:last])
            yield Passage(source, item.value_start + first, item.value_start + last, text)
            label = ""
