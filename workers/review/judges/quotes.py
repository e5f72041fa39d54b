"""Finding a judge's quotes in the text that they are said to come from."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from propcache.api import cached_property

from remand.schemas.verdict import EvidenceSpan
from remand.workers.review.document.wording import strings_in
from remand.workers.review.evidence import cite
from remand.workers.review.judges.input import JudgeInput

# Models straighten quotation marks and change widths as they copy. Each maps to one character,
# so that positions hold.
_LOOK_ALIKES = {
    **str.maketrans("‘’“”「」–—İς", '\'\'""""--iσ'),
    **{wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)},
}
_ELLIPSIS = re.compile(r"\.{3,}|…+")
_VISIBLE = re.compile(r"\S")


class Place(NamedTuple):
    """Where a quote stands. One that crosses JSON fields has no offsets."""

    path: str
    start: int | None = None
    end: int | None = None


class Passage:
    """A text that quotes are looked up in."""

    def __init__(self, text: str) -> None:
        self.text = text

    def find(self, quote: str) -> tuple[int, int] | None:
        """The quote's span, forgiving case, spacing, outer quotation marks and an ellipsis."""
        if (start := self.text.find(quote)) >= 0:
            return start, start + len(quote)
        pieces = [piece for piece in _ELLIPSIS.split(_fold(quote).strip("\"'")) if piece]
        first, position = None, 0
        for piece in pieces:
            if (found := self._folded.find(piece, position)) < 0:
                return None
            first = found if first is None else first
            position = found + len(piece)
        if first is None:
            return None
        return self._offset(first), self._offset(position - 1) + 1

    @cached_property
    def _folded(self) -> str:
        return _fold(self.text)

    def _offset(self, folded_offset: int) -> int:
        return next(islice(_VISIBLE.finditer(self.text), folded_offset, None)).start()


class Quotes:
    """The passages of one case."""

    def __init__(self, judge_input: JudgeInput) -> None:
        self._input = judge_input
        self._reviewed = [(path, Passage(text)) for path, text in judge_input.texts]
        self._sources = [Passage(source.text) for source in judge_input.event.sources]

    def place(self, quote: str) -> Place | None:
        """Where the quote stands in what is under review."""
        for path, passage in self._reviewed:
            if span := passage.find(quote):
                return Place(path, *span)
        return next((Place(path) for path, passage in self._values if passage.find(quote)), None)

    def evidence(self, quote: str) -> EvidenceSpan | None:
        """Where the quote stands in a source."""
        for index, passage in enumerate(self._sources):
            if span := passage.find(quote):
                return cite(self._input.event, index, *span)
        return None

    def in_context(self, quote: str) -> bool:
        """Whether the query, the history or the tools hold it: real text, though no source."""
        return any(passage.find(quote) for passage in self._context)

    @cached_property
    def _context(self) -> list[Passage]:
        event = self._input.event
        return [Passage(text) for text in _spellings([event.query, event.history, event.tools])]

    @cached_property
    def _values(self) -> list[tuple[str, Passage]]:
        judge_input = self._input
        values = [
            (f"{judge_input.tool_calls_path}/{n}", call)
            for n, call in enumerate(judge_input.tool_calls)
        ]
        if judge_input.output is not None and not isinstance(judge_input.output, str):
            values.append((judge_input.output_path, judge_input.output))
        return [(path, Passage(text)) for path, value in values for text in _spellings(value)]


def _fold(text: str) -> str:
    return "".join(text.translate(_LOOK_ALIKES).lower().split()).replace("ς", "σ")


def _spellings(value: Any) -> Iterator[str]:
    """A JSON value as the judge saw it, and each string in it as the judge understood it."""
    yield msgspec.json.encode(value).decode()
    yield from strings_in(value)
