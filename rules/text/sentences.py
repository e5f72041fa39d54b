"""Sentence boundaries, for scripts with and without spaces."""

import re

from remand.rules.text.units import UNITS

_CLOSERS = "\"'”’»)\\]）」』】*_"
_BOUNDARY = re.compile(
    r"(?=[.!?。！？؟।\n\r\u2028\u2029])(?:"
    rf"(?P<wide>[。！？؟।]+[”’」』）】]*)"
    rf"|(?P<narrow>(?<![.!?])[.!?]++[{_CLOSERS}]*+(?:\[\d{{1,3}}\])*+)(?=\s|$|[一-鿿])"
    r"|(?P<line>\r\n|[\n\r\u2028\u2029]))"
)
_LAST_WORD = re.compile(r"(?<![\w.])[\w.]++$")
_NEXT_CHARACTER = re.compile(r"[ \t]{0,8}(\S)")
_LIST_NUMBER = re.compile(r"[\s*#_(]*(?:step )?(?:\d{1,3}|[a-z]|[ivx]{2,4})", re.IGNORECASE)
_INITIALS = re.compile(r"(?:[A-Za-z]\.)*[A-Za-z]")
# These stand before a name, so a capital letter after them starts no sentence.
_TITLE = re.compile(
    r"mrs?|ms|dr|prof|st|mt|ft|gen|gov|sen|rep|lt|col|sgt|capt|rev|vs?|e\.g|i\.e|cf", re.IGNORECASE
)
_ABBREVIATION = re.compile(
    r"inc|ltd|co|corp|jr|sr|etc|no|nos|fig|vol|approx|ave|blvd|rd|dept|est|al|pp|ph\.d|[ap]\.m"
    r"|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|oz|lbs?|tbsp|tsp|min|hrs?|sq|art|sec",
    re.IGNORECASE,
)
_NAME_OR_FIGURE = re.compile(r"(?!\d{1,2}[.)]\s)[A-Z\d$€£¥]")
# A new line may well start with a capital or a figure, but not after one of these.
_UNFINISHED = re.compile(
    r"(?:,|\b(?:an?|the|and|or|of|to|in|on|at|by|for|from|with|within|than|is|are|was|were"
    r"|January|February|March|April|May|June|July|August|September|October|November|December))"
    r"[ \t]*$"
)
_OPENER = re.compile(r"\s{1,8}(?:The|It|This|He|She|They|We|However|But|In|There)\b")


def split_sentences(text: str) -> list[tuple[int, int]]:
    """The start and end of each sentence. Only white space lies outside them."""
    spans: list[tuple[int, int]] = []
    start = 0
    for match in _BOUNDARY.finditer(text):
        if match["narrow"] and not _stop_ends_sentence(text, start, match):
            continue
        if match["line"] and _is_wrapped(text, match):
            continue
        _add_trimmed(spans, text, start, match.end())
        start = match.end()
    _add_trimmed(spans, text, start, len(text))
    return spans


def _add_trimmed(spans: list[tuple[int, int]], text: str, start: int, end: int) -> None:
    piece = text[start:end]
    if trimmed := piece.strip():
        start += len(piece) - len(piece.lstrip())
        spans.append((start, start + len(trimmed)))


def _is_wrapped(text: str, match: re.Match[str]) -> bool:
    """Whether a line break falls in mid-sentence, as in hard-wrapped prose."""
    before = text[max(match.start() - 40, 0) : match.start()]
    after = text[match.end() : match.end() + 20].lstrip(" \t")
    if len(before) < 40 or "\n" in before:
        # A short line is mostly a heading or an item, unless it plainly breaks off.
        last_line = before.rpartition("\n")[2]
        in_quantity = (
            last_line.rstrip()[-1:].isdigit() and after.split(" ")[0].rstrip(".,") in UNITS
        )
        goes_on = after[:1].islower() or bool(_NAME_OR_FIGURE.match(after))
        return in_quantity or (goes_on and bool(_UNFINISHED.search(last_line.rstrip(","))))
    if after[:2].isalpha() and after[0].islower():
        last = before.rstrip()[-1:]
        return last.isalnum() or last == ","
    return bool(_NAME_OR_FIGURE.match(after) and _UNFINISHED.search(before))


def _stop_ends_sentence(text: str, start: int, match: re.Match[str]) -> bool:
    stop = match.start()
    following = _NEXT_CHARACTER.match(text, match.end())
    after = following[1] if following else ""
    if match[0] != ".":
        return not after.islower() or match[0] in ("!", "?")
    if stop - start < 16 and _LIST_NUMBER.fullmatch(text, start, stop):
        return False
    found = _LAST_WORD.search(text[max(stop - 12, start) : stop])
    word = found[0] if found else ""
    if _TITLE.fullmatch(word):
        return bool(_OPENER.match(text, match.end())) and not word.islower()
    if _ABBREVIATION.fullmatch(word):
        return not (after.islower() or after.isdigit() or after == "(")
    if _INITIALS.fullmatch(word):
        is_unit = len(word) == 1 and word.islower() and not after.islower()
        return is_unit or bool(_OPENER.match(text, match.end()))
    return True
