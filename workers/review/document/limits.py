"""The bound on the work for one event, counted in characters so that verdicts are repeatable."""

import re
from collections.abc import Iterator
from heapq import nlargest

from remand.workers.review.document.claims import Span
from remand.workers.review.document.turn import Piece

MAX_CLAIMS = 400
# Of all answers together, this many claims are looked through to choose those that are read.
MAX_CLAIMS_SEEN = 30_000
MAX_TURNS = 60
# Of all answers together, and of all evidence.
MAX_CLAIM_CHARS = 60_000
MAX_EVIDENCE_CHARS = 300_000
# A figure is held against each one near it, which costs as much as a sentence of words.
_FIGURE_CHARS = 50
_FIGURE = re.compile(r"\d+")
# In evidence, each figure and each line or sentence takes the memory of at least this much prose.
_ITEM_CHARS = 8
_ITEM = re.compile(r"\d+|[\n。]|[.!?] ")
_CHUNK = 2000
_TOKEN = re.compile(r"[^\W一-鿿]{2,40}|\d|[一-鿿]{2}")


def rough_words(text: str) -> set[str]:
    """Many times cheaper than the tokeniser, and good enough to choose what it should read."""
    return set(_TOKEN.findall(text.lower()))


def most_novel(spans: list[Span], pieces: list[Piece], share: float) -> list[Span]:
    """As many claims as their `share` of the bound allows: those least like the evidence."""
    most, room = max(int(MAX_CLAIMS * share), 1), MAX_CLAIM_CHARS * share
    if len(spans) <= most and sum(map(_cost, spans)) <= room:
        return spans
    known = set().union(*(rough_words(piece.text) for piece in pieces))
    lines = {line.strip() for piece in pieces for line in re.split(r"(?<=[.!?。\n])", piece.text)}

    def novelty(n: int) -> int:
        new = rough_words(spans[n].plain) - known
        return (spans[n].plain not in lines) + sum(5 if w[0].isdigit() else 1 for w in new)

    chosen: list[int] = []
    for n in nlargest(most, range(len(spans)), novelty):
        if (room := room - _cost(spans[n])) < 0 and chosen:
            break
        chosen.append(n)
    return [spans[n] for n in sorted(chosen)]


def _cost(span: Span) -> int:
    return len(span.plain) + _FIGURE_CHARS * len(_FIGURE.findall(span.plain))


def is_past_bound(pieces: list[Piece]) -> bool:
    size = sum(len(piece.text) for piece in pieces)
    if size * _ITEM_CHARS <= MAX_EVIDENCE_CHARS or size > MAX_EVIDENCE_CHARS:
        return size > MAX_EVIDENCE_CHARS
    return sum(_evidence_cost(piece.text) for piece in pieces) > MAX_EVIDENCE_CHARS


def _evidence_cost(text: str) -> int:
    return max(len(text), _ITEM_CHARS * len(_ITEM.findall(text)))


def most_relevant(pieces: list[Piece], claimed: str) -> Iterator[tuple[Piece, str]]:
    """Each piece with the text of it to read, in which chunks past the bound are blank.

    Those are kept that share the rarest words with the claims. Blanks keep the offsets true.
    """
    wanted, seen = rough_words(claimed), dict[str, int]()
    chunks = {}
    for n, piece in enumerate(pieces):
        for start in range(0, len(piece.text), _CHUNK):
            chunks[n, start] = shared = wanted & rough_words(piece.text[start : start + _CHUNK])
            seen.update((word, seen.get(word, 0) + 1) for word in shared)

    def relevance(place: tuple[int, int]) -> tuple[bool, float]:
        is_short = len(pieces[place[0]].text) <= _CHUNK and pieces[place[0]].role != "source"
        return is_short, sum(1 / seen[word] for word in sorted(chunks[place]))

    kept, room = set(), MAX_EVIDENCE_CHARS
    for n, start in sorted(chunks, key=relevance, reverse=True):
        if (room := room - _evidence_cost(pieces[n].text[start : start + _CHUNK])) < 0:
            break
        kept.add((n, start))
    for n, piece in enumerate(pieces):
        starts = range(0, len(piece.text), _CHUNK)
        parts = (
            piece.text[s : s + _CHUNK] if (n, s) in kept else "\n".ljust(_CHUNK) for s in starts
        )
        yield piece, "".join(parts).rstrip()
