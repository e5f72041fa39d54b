"""One spelling for text that people read as the same: width, case, hidden characters."""

import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cache
from itertools import accumulate

from remand.rules.matching.view import Span, View

# Soft hyphen, zero-width and direction marks, variation selectors and tags: none of them shows.
_HIDDEN = re.compile(
    "[\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff"
    "\U000e0000-\U000e01ef]+"
)
_ODD_SPACE = re.compile(r"\s{2,}|[^\S ]")
_TYPOGRAPHY = {"’": "'", "‘": "'", "“": '"', "”": '"', "‐": "-", "–": "-"}
_WIDE_WORD = re.compile("[０-９Ａ-Ｚａ-ｚ]")
_WIDE_ANY = re.compile("[！-～\u3000\u00a0\u202f‐‑–٠-٩۰-۹]")
_WIDE_OFFSET = ord("Ａ") - ord("A")


class _Lengths(dict[str, int]):
    def __init__(self, fold_text: Callable[[str], str]) -> None:
        self._fold_text = fold_text

    def __missing__(self, char: str) -> int:
        self[char] = len(self._fold_text(char))
        return self[char]


def fold_text(text: str) -> str:
    """Decomposed rather than composed, so that each character folds without its neighbours."""
    if text.isascii():
        return text.lower()
    text = _HIDDEN.sub("", unicodedata.normalize("NFKD", text).casefold())
    for fancy, plain in _TYPOGRAPHY.items():
        text = text.replace(fancy, plain)
    return text


def fold(view: View, fold_text: Callable[[str], str] = fold_text) -> View:
    """The folded view. `fold_text` must treat each character by itself, and keep ASCII's length."""
    if view.text.isascii():
        return view.derive(fold_text(view.text))

    @cache
    def ends() -> "array[int]":
        return array("q", accumulate(map(_Lengths(fold_text).__getitem__, view.text)))

    def back(start: int, end: int) -> Span:
        first = bisect_right(ends(), start)
        return first, bisect_left(ends(), end) + 1 if end > start else first

    return view.derive(fold_text(view.text), back)


def single_spaced(view: View) -> View:
    if view.text.isprintable() and "  " not in view.text:
        return view
    return view.rewrite(_ODD_SPACE, " ")


def narrow_words(text: str) -> str:
    """With full-width letters and digits as ASCII. The length stays."""
    return text if text.isascii() else _WIDE_WORD.sub(_narrow, text)


def narrow(text: str) -> str:
    """With full-width forms, Arabic digits, and odd spaces and hyphens as ASCII, at one length."""
    return text if text.isascii() else _WIDE_ANY.sub(_narrow, text)


def _narrow(match: re.Match[str]) -> str:
    char = match[0]
    if "！" <= char <= "～":
        return chr(ord(char) - _WIDE_OFFSET)
    if char.isdigit():
        return str(unicodedata.digit(char))
    return " " if char.isspace() else "-"
