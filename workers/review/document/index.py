"""The evidence, indexed so that the work for one claim doesn't grow with its length."""

import math
from collections import defaultdict
from collections.abc import Iterable
from heapq import nlargest

from remand.rules.text.words import is_character
from remand.workers.review.document.figures import Figures
from remand.workers.review.document.segments import Segmented
from remand.workers.review.document.sentences import Passage, Respell
from remand.workers.review.document.turn import Piece

# What people and the agent itself have said shows less than what a source or a tool has.
SAID = {"user": 0.8, "assistant": 0.55, "call": 0.7}
_MAX_POSTINGS = 48
_SHORTLIST = 12
_PREFIX = 5


class EvidenceIndex:
    """`terms` and `figures` are those of sources, results and the system prompt.

    `said_terms` and `said_figures` are those of the user's messages, and of the agent's earlier
    replies and calls.
    """

    def __init__(
        self, texts: list[tuple[Piece, Segmented]], wanted: set[str], respell: Respell = str
    ) -> None:
        """`wanted` holds the keys that will be looked up. No others are indexed."""
        self.texts = texts
        self.passages: list[Passage] = []
        self.figures, self.said_figures = Figures(), Figures()
        self.terms: set[str] = set()
        self.said_terms: set[str] = set()
        self.prose_terms: set[str] = set()
        self.size = 0
        self._postings: defaultdict[str, list[int]] = defaultdict(list)
        self._given: set[str] = set()
        self._by_piece: dict[Piece, range] = {}
        for piece, known in texts:
            is_said, first = piece.role in SAID, len(self.passages)
            self._by_piece[piece] = range(first, first + len(known.segments))
            (self.said_figures if is_said else self.figures).add_all(known.figures)
            (self.said_terms if is_said else self.terms).update(known.terms)
            if not is_said:
                self.prose_terms |= known.prose_terms
            for segment in known.segments:
                keys = wanted & segment.keys
                for key in keys:
                    self._postings[key].append(len(self.passages))
                if not is_said:
                    self._given |= keys
                    self.size += len(segment.terms)
                self.passages.append(Passage(piece, segment, respell))
        self._prefixes = {term[:_PREFIX] for term in self.terms if len(term) >= _PREFIX}

    def has(self, key: str) -> bool:
        return key in self._given

    def was_said(self, key: str) -> bool:
        return key in self._postings

    def has_relative(self, term: str) -> bool:
        """Whether a term starts as this one does, as another form of the word would."""
        return term[:_PREFIX] in self._prefixes

    def search(self, keys: Iterable[str], hints: Iterable[str], most: int) -> list[int]:
        """Passages that together cover the keys, best first. Hints only tip the balance."""
        weights = {key: 0.25 * self._weight(key) for key in hints if key in self._postings}
        own = {key: self._weight(key) for key in keys if key in self._postings}
        weights |= own
        held: defaultdict[int, list[str]] = defaultdict(list)
        for key in weights:
            for n in self._postings[key][-_MAX_POSTINGS:]:
                # The hints come from the query, so they would only find the query itself.
                if key in own or self.passages[n].piece.role not in SAID:
                    held[n].append(key)

        def gain(n: int) -> float:
            passage = self.passages[n]
            trust = SAID.get(passage.piece.role, 1.0)
            # Of two results that say as much, the newer holds.
            recency = 1 + 0.1 * n / len(self.passages) * (passage.piece.role != "source")
            length = 1 + len(passage.segment.terms) / 400
            return sum(map(weights.__getitem__, held[n])) * trust * recency / length

        shortlist = nlargest(_SHORTLIST, sorted(held), key=gain)
        chosen: list[int] = []
        while shortlist and len(chosen) < most:
            best = max(shortlist, key=gain)
            shortlist.remove(best)
            chosen.append(best)
            for key in held[best]:
                weights[key] *= 0.5 if self.passages[best].piece.role in SAID else 0.15
        return chosen

    def counterpart(self, n: int, piece: Piece) -> int | None:
        """The passage of a piece that is most like passage `n`."""
        own = set(self.passages[n].segment.terms)
        return max(
            self._by_piece.get(piece, range(0))[:_MAX_POSTINGS],
            key=lambda m: len(own.intersection(self.passages[m].segment.terms)),
            default=None,
        )

    def _weight(self, key: str) -> float:
        rarity = math.log(1 + len(self.passages) / len(self._postings[key]))
        if " " in key and key[0] != "#":
            return rarity * (0.7 if is_character(key[0]) else 0.15 if "_" in key else 0.4)
        return rarity * (0.25 if is_character(key) else 1)
