"""Find values again wherever they recur: escaped, in another case or width, or spaced otherwise."""

import re
import string
from collections.abc import Iterable, Iterator

from ahocorasick_rs import AhoCorasick

from remand.rules.matching.fold import narrow
from remand.rules.matching.strict_json import readings
from remand.rules.matching.view import Span, View

_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[ ().,-]{1,2}(?=\d)")
_NUMBER = re.compile(r"\(?(\+?)\(?(\d{9,})")
_NATIONAL_DIGITS = 10
# A shorter value, such as a name, also occurs inside other words.
_UNMISTAKABLE = 8
_PIECE = re.compile(r"[a-z0-9+/]{8,}")


class KnownValues:
    def __init__(self, values: Iterable[str]) -> None:
        spellings = {_fold(value) for value in values}
        numbers = {
            # A phone number recurs without its country's code.
            digits
            for spelling in spellings
            if (match := _NUMBER.fullmatch(_BETWEEN_DIGITS.sub("", spelling)))
            for digits in (match[2], match[2][-_NATIONAL_DIGITS if match[1] else 0 :])
        }
        self._spellings = AhoCorasick(list(spellings))
        self._numbers = AhoCorasick(list(numbers)) if numbers else None
        self._all = "\0".join([*spellings, *numbers])

    def find(self, text: str) -> Iterator[Span]:
        for view in self._readings(text):
            for _, start, end in self._spellings.find_matches_as_indexes(view.text, True):
                if end - start >= _UNMISTAKABLE or _stands_alone(view.text, start, end):
                    yield view.original(start, end)
            if self._numbers:
                joined = view.rewrite(_BETWEEN_DIGITS, "")
                for _, start, end in self._numbers.find_matches_as_indexes(joined.text, True):
                    yield joined.original(start, end)

    def find_pieces(self, text: str) -> Iterator[Span]:
        """Parts of the values, as in a quote that was cut short. For short texts only."""
        for piece in _PIECE.finditer(_fold(text)):
            is_word = piece[0].isalpha() and len(piece[0]) < 16
            if not is_word and piece[0] in self._all:
                yield piece.span()

    @staticmethod
    def _readings(text: str) -> Iterator[View]:
        raw = View("", text)
        for view in dict.fromkeys([raw, *readings(raw)]):
            yield view.derive(_fold(view.text))


def _fold(text: str) -> str:
    """At the same length, and with no lone surrogate, which the matcher refuses."""
    if text.isascii():
        return text.lower()
    return narrow(text).translate(_LOWER).encode(errors="replace").decode()


def _stands_alone(text: str, start: int, end: int) -> bool:
    edges = (text[max(0, start - 1) : start + 1] if start else "", text[end - 1 : end + 1])
    return not any(len(pair) == 2 and pair.isascii() and pair.isalnum() for pair in edges)
