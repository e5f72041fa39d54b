"""An event's sources, indexed so that the work for one claim doesn't grow with their length."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from heapq import nlargest
from itertools import pairwise

from remand.rules.text.quantities import Quantity
from remand.schemas.event import Source
from remand.workers.review.document.passages import (
    MAX_VALUE,
    Passage,
    field_passages,
    prose_passages,
)
from remand.workers.review.document.records import read_fields
from remand.workers.review.document.terms import (
    BREAK,
    content_of,
    is_character,
    split_words,
    terms_of,
)
from remand.workers.review.scoring.lexical.figures import Figures, Mention, dimension, mentions
from remand.workers.review.scoring.lexical.flags import Flags
from remand.workers.review.scoring.lexical.hours import Timetable

_MAX_POSTINGS = 48
_SHORTLIST = 12
_PREFIX = 5


def keys_of(terms: list[str]) -> list[str]:
    """What a text is looked up by: its content terms, and its pairs of neighbouring terms."""
    pairs = [a + " " + b for a, b in pairwise(terms) if a != BREAK and b != BREAK]
    return content_of(terms) + pairs


class SourceIndex:
    """Sources are taken in the order of their text, so the order they came in changes nothing."""

    def __init__(self, sources: Sequence[Source], wanted: set[str]) -> None:
        """`wanted` holds the keys that will be looked up. No others are indexed."""
        self.passages: list[Passage] = []
        self.figures, self.flags, self.timetable = Figures(), Flags(), Timetable()
        self.terms: set[str] = set()
        self.prose_terms: set[str] = set()
        self.has_records = False
        self._postings: defaultdict[str, list[int]] = defaultdict(list)
        self._counts: defaultdict[str, int] = defaultdict(int)
        seen = None
        for n in sorted(range(len(sources)), key=lambda n: _order(sources[n])):
            if sources[n].text != seen:
                seen = sources[n].text
                for passage in self._passages(n, seen):
                    self._add(passage, wanted)
        self.size = sum(len(passage.terms) for passage in self.passages)
        self.prefixes = {term[:_PREFIX] for term in self.terms if len(term) >= _PREFIX}

    def has(self, key: str) -> bool:
        return key in self._counts

    def has_relative(self, term: str) -> bool:
        """Whether a term starts as this one does, as another form of the word would."""
        return term[:_PREFIX] in self.prefixes

    def mentions(self, passage: Passage) -> list[Mention]:
        return mentions(passage.text, split_words(passage.text), passage.terms)

    def search(self, keys: Iterable[str], hints: Iterable[str], most: int) -> list[int]:
        """Passages that together cover the keys, best first. Hints only tip the balance."""
        weights = {key: 0.2 * self._weight(key) for key in hints if key in self._counts}
        weights |= {key: self._weight(key) for key in keys if key in self._counts}
        held: defaultdict[int, list[str]] = defaultdict(list)
        for key in weights:
            for n in self._postings[key]:
                held[n].append(key)

        def gain(n: int) -> float:
            return sum(map(weights.__getitem__, held[n])) / (1 + len(self.passages[n].terms) / 400)

        shortlist = nlargest(_SHORTLIST, sorted(held), key=gain)
        chosen: list[int] = []
        while shortlist and len(chosen) < most:
            best = max(shortlist, key=gain)
            shortlist.remove(best)
            chosen.append(best)
            for key in held[best]:
                weights[key] *= 0.15
        return chosen

    def _weight(self, key: str) -> float:
        rarity = math.log(1 + len(self.passages) / self._counts[key])
        if " " in key and key[0] != "#":
            return rarity * (0.7 if is_character(key[0]) else 0.15 if "_" in key else 0.4)
        return rarity * (0.25 if is_character(key) else 1)

    def _passages(self, source: int, text: str) -> Iterable[Passage]:
        fields = read_fields(text)
        if not fields:
            return prose_passages(source, text)
        self.has_records = True
        self.flags.add(source, fields)
        values = {item.raw for item in fields if item.is_string and len(item.raw) <= MAX_VALUE}
        self.prose_terms.update(terms_of(split_words("; ".join(sorted(values)))))
        self.timetable.add(source, fields)
        return field_passages(source, fields)

    def _add(self, passage: Passage, wanted: set[str]) -> None:
        words = split_words(passage.text)
        passage.terms = terms = terms_of(words)
        passage.content = content_of(terms)
        keys = wanted.intersection(keys_of(terms))
        for word, term in zip(words, terms, strict=True):
            if isinstance(word, Quantity):
                self.figures.add(word, passage.text)
                keys.update((term, dimension(word)))
        for key in keys:
            self._counts[key] += 1
            if self._counts[key] <= _MAX_POSTINGS:
                self._postings[key].append(len(self.passages))
        self.terms.update(terms)
        if not passage.is_field:
            self.prose_terms.update(terms)
        self.passages.append(passage)


def _order(source: Source) -> tuple[str, str, str]:
    return source.text, source.source_id or "", source.chunk_id or ""
