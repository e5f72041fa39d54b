"""A model stuck in a loop: the same stretch of text, again and again, back to back."""

import re
from functools import cache
from typing import NamedTuple

MAX_PERIOD = 2000
# Tables, markup, rules of dashes and rows of zeros repeat by nature, so they get more room.
DATA_FACTOR = 10
_ANCHOR_CHARS = 24
_TRIES = 6
_LETTER = re.compile(r"[^\W\d_]")
_DATA = re.compile(r"""[|<>{}\[\]=&\\]|["'`],|\b(?:null|true|false|none|nan)\b""", re.IGNORECASE)


class Loop(NamedTuple):
    start: int
    end: int
    period: int


def find_loop(text: str, min_repeats: int, min_chars: int) -> Loop | None:
    """The first stretch of `min_chars` or more that says one thing at least `min_repeats` times.

    Probes are spaced so that one lands in any such stretch, with two repeats still ahead. A probe
    looks for its own next occurrence nearby, which in ordinary text fails at once.
    """
    stride, anchor_chars = _probe_sizes(min_repeats, min_chars)
    period = len(text) // min_repeats
    window = (period if period < MAX_PERIOD else MAX_PERIOD) + anchor_chars
    position, last = stride - 1, len(text) - anchor_chars
    while position < last:
        anchor, reach = text[position : position + anchor_chars], position + window
        again, tries = position, _TRIES
        while tries and (again := text.find(anchor, again + 1, reach)) >= 0:
            tries -= 1
            if text.startswith(text[position:again], again):
                loop = _extend(text, position, again - position)
                length = loop.end - loop.start
                if length >= max(min_chars, min_repeats * loop.period):
                    unit = text[position:again]
                    natural = not _LETTER.search(unit) or _DATA.search(unit)
                    if not natural or length >= DATA_FACTOR * min_chars:
                        return loop
                if length >= min_chars:
                    position = max(position, loop.end - loop.period - stride)
                    break
        position += stride
    return None


@cache
def _probe_sizes(min_repeats: int, min_chars: int) -> tuple[int, int]:
    """How far apart the probes are, and how long each is."""
    stride = min_chars * (min_repeats - 2) // min_repeats
    return stride, max(1, min(_ANCHOR_CHARS, min_chars // min_repeats))


def _extend(text: str, position: int, period: int) -> Loop:
    """Widen two equal neighbours to the whole stretch with their period, in doubling steps."""
    start, end = position, position + 2 * period
    step = period
    while step:
        if end + step <= len(text) and text.startswith(text[end : end + step], end - period):
            end, step = end + step, step * 2
        else:
            step //= 2
    step = period
    while step:
        if start >= step and text.startswith(text[start - step : start], start - step + period):
            start, step = start - step, step * 2
        else:
            step //= 2
    return Loop(start, end, period)
