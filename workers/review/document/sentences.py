"""Claims and passages, and a quick way to find those on one subject."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from propcache.api import cached_property

from remand.rules.text.quantities import Quantity, find_quantities
from remand.schemas.escalation import ScoredClaim
from remand.schemas.verdict import Issue
from remand.workers.review.document.claims import CITATION, Span
from remand.workers.review.document.segments import Segment
from remand.workers.review.document.turn import Piece
from remand.workers.review.document.wording import is_negated, terms

# A longer run of text is a table or a dump, in which overlap of words means nothing.
MAX_SENTENCE = 1000
# A term in more sentences than this finds none of them, which keeps a search linear.
_COMMONEST = 200
_LIST_MARK = re.compile(r"\s*(?:\d{1,2}[.)、](?!\d)|[-*•])\s*")
_ROUGHLY = re.compile(
    r"\b(?:about|around|approximately|roughly|nearly|almost|over|more than|under|less than)\b"
    r"|约|左右|近|多|余|超过",
    re.IGNORECASE,
)

Respell = Callable[[str], str]


class Sentence:
    """A text with its wording worked out on demand. Only a claim has a `candidate`."""

    candidate: int | None = None
    source: int | None = None

    def __init__(self, text: str, respell: Respell = str) -> None:
        self.text, self._respell = text, respell

    @cached_property
    def _stated(self) -> str:
        """The text with list marks and citations blanked, since their numbers state nothing."""
        text = CITATION.sub(lambda found: " " * len(found[0]), self.text)
        mark = _LIST_MARK.match(text)
        return " " * mark.end() + text[mark.end() :] if mark and mark[0] != "-" else text

    @cached_property
    def quantities(self) -> list[Quantity]:
        return find_quantities(self._stated)

    @cached_property
    def wording(self) -> str:
        """The text in the glossary's preferred terms, with # for each quantity."""
        starts = [0, *(quantity.end for quantity in self.quantities)]
        ends = [*(quantity.start for quantity in self.quantities), len(self.text)]
        pieces = (self._stated[start:end] for start, end in zip(starts, ends, strict=True))
        return self._respell("#".join(pieces))

    @cached_property
    def frame(self) -> frozenset[str]:
        """What the sentence is about: its terms, apart from quantities and negation."""
        return terms(self.wording)

    @cached_property
    def rough_terms(self) -> frozenset[str]:
        """Its terms with those of its quantities, which saves looking for the quantities."""
        return terms(self._respell(self.text))

    @cached_property
    def negated(self) -> bool:
        return is_negated(self.text)

    @cached_property
    def is_rough(self) -> bool:
        """Whether its quantities may be rounded."""
        return bool(_ROUGHLY.search(self.text))

    def spelling(self, quantity: Quantity) -> str:
        return self.text[quantity.start : quantity.end]


class Claim(Sentence):
    """A sentence, row or field of an answer, which may turn out to assert nothing."""

    def __init__(self, span: Span, candidate: int | None = None, respell: Respell = str) -> None:
        super().__init__(span.text, respell)
        self.path, self.start, self.end = span.path, span.start, span.start + len(span.text)
        self.plain, self.lead, self.label = span.plain, span.lead, span.label
        self.is_text, self.candidate = span.is_text, candidate

    def issue(self, dimension: str, description: str) -> Issue:
        span = (self.start, self.end) if self.is_text else (None, None)
        return Issue(dimension, description, self.path, *span)


class Passage(Sentence):
    """A sentence, or a run of fields, of one piece of the evidence."""

    def __init__(self, piece: Piece, segment: Segment, respell: Respell = str) -> None:
        self.text, self._respell = segment.text, respell
        self.piece, self.segment, self.source = piece, segment, piece.source

    @classmethod
    def at(cls, piece: Piece, start: int, end: int) -> "Passage":
        return cls(piece, Segment(start, end, piece.text[start:end], is_field=True))


S = TypeVar("S", bound=Sentence)


class SentenceIndex(Generic[S]):
    """Finds sentences by their terms. What it finds doesn't depend on their order."""

    def __init__(self, sentences: Iterable[S]) -> None:
        self._holding: defaultdict[str, list[S]] = defaultdict(list)
        self._most_terms = 0
        for sentence in sentences:
            if len(sentence.text) <= MAX_SENTENCE:
                self._most_terms = max(self._most_terms, len(sentence.rough_terms))
                for term in sentence.rough_terms:
                    self._holding[term].append(sentence)

    def __contains__(self, term: str) -> bool:
        return term in self._holding

    def covering(self, wanted: frozenset[str], least: float, limit: int = 8) -> list[S]:
        """The sentences that hold at least the share `least` of the terms, best first."""
        if least * len(wanted) > self._most_terms:
            return []
        hits: Counter[S] = Counter()
        common = set()
        for term in wanted:
            holders = self._holding.get(term, [])
            if len(holders) > _COMMONEST:
                common.add(term)
            else:
                hits.update(holders)
        if common:
            hits.update({sentence: len(common & sentence.rough_terms) for sentence in hits})
        found = [sentence for sentence, count in hits.items() if count >= least * len(wanted)]
        found.sort(key=lambda s: (-hits[s], len(s.text), s.text, s.source or s.candidate or 0))
        return found[:limit]


def overlaps(span: ScoredClaim | Issue, claim: ScoredClaim | Claim) -> bool:
    if span.path != claim.path:
        return False
    return span.end is None or ((span.start or 0) < claim.end and claim.start < span.end)
