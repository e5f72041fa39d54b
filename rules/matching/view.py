"""Text that has been cut or rewritten for matching, and still knows where it came from."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

Span = tuple[int, int]

_ESCAPE = re.compile(
    r"\\(?:u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})"
    r'|u([0-9a-fA-F]{4})|(["\\/bfnrt]))'
)
_CONTROLS = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}


class Finding(NamedTuple):
    """What a check found. Offsets are code points into the event's own string at `path`."""

    description: str
    path: str | None = None
    start: int | None = None
    end: int | None = None


class View:
    """Some form of the text at `path`. A span in `text` maps back to the event's own string.

    A key or a number has no string of its own in the event, so its view is not `addressable`,
    and its findings carry the path alone.
    """

    __slots__ = ("_back", "addressable", "path", "text")

    def __init__(
        self,
        path: str,
        text: str,
        back: Callable[[int, int], Span] | None = None,
        addressable: bool = True,
    ) -> None:
        self.path = path
        self.text = text
        self.addressable = addressable
        self._back = back

    def original(self, start: int, end: int) -> Span:
        return self._back(start, end) if self._back else (start, end)

    def finding(self, description: str, start: int = 0, end: int | None = None) -> Finding:
        """A finding on this stretch of `text`; on all of it by default."""
        if not self.addressable:
            return Finding(description, self.path)
        end = len(self.text) if end is None else min(end, len(self.text))
        return Finding(description, self.path, *self.original(min(start, end), end))

    def derive(self, text: str, back: Callable[[int, int], Span] | None = None) -> "View":
        """A view of `text`, whose spans `back` maps to this view's. Without it, they are equal."""
        chained = self._back if back is None else lambda s, e: self.original(*back(s, e))
        return View(self.path, text, chained, self.addressable)

    def cut(self, start: int, end: int) -> "View":
        return self.derive(self.text[start:end], lambda s, e: (start + s, start + e))

    def stripped(self) -> "View":
        start = len(self.text) - len(self.text.lstrip())
        return self.cut(start, max(start, len(self.text.rstrip())))

    def rewrite(
        self, pattern: re.Pattern[str], new: str | Callable[[re.Match[str]], str]
    ) -> "View":
        """Each match becomes one character or none. Offsets are worked out only if asked for."""
        text, count = pattern.subn(new, self.text)
        if not count:
            return self

        @cache
        def edits() -> tuple["array[int]", "array[int]"]:
            # Where each replacement ends in the new text, and how much is lost up to there.
            ends, lost = array("q"), array("q", [0])
            for match in pattern.finditer(self.text):
                kept = len(new if isinstance(new, str) else new(match))
                lost.append(lost[-1] + len(match[0]) - kept)
                # A deletion belongs to the character after it.
                ends.append(2 * (match.end() - lost[-1]) + (0 if kept else 1))
            return ends, lost

        def back(start: int, end: int) -> Span:
            ends, lost = edits()
            first = start + lost[bisect_right(ends, 2 * start + 1)]
            return first, max(first, end + lost[bisect_left(ends, 2 * end + 1)])

        return self.derive(text, back)

    def unescaped(self) -> "View":
        """With JSON's backslash escapes decoded."""
        return self.rewrite(_ESCAPE, _unescape) if "\\" in self.text else self


def _unescape(match: re.Match[str]) -> str:
    high, low, single, letter = match.groups()
    if letter:
        return _CONTROLS.get(letter, letter)
    return bytes.fromhex(single or high + low).decode("utf-16-be", errors="replace")
