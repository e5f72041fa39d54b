"""Sentences of answers and sources, and a quick way to find those on one subject."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from propcache.api import cached_property

from remand.rules.text.quantities import Quantity, find_quantities
from remand.rules.text.sentences import split_sentences
from remand.schemas.content import reviewed_texts
from remand.schemas.escalation import ScoredClaim
from remand.schemas.event import Event
from remand.schemas.verdict import Issue
from remand.workers.review.document.wording import is_negated, terms
from remand.workers.review.evidence import is_json

# A longer run of text is a table or a dump, in which overlap of words means nothing.
MAX_SENTENCE = 1000
# A term in more sentences than this finds none of them, which keeps a search linear.
_COMMONEST = 200
_LIST_MARK = re.compile(r"\s*(?:\d{1,2}[.)、](?!\d)|[-*•])\s*")
_CITATION = re.compile(r"\[\d{1,3}\]|\b(?:passage|source|step)s? \d{1,2}\b", re.IGNORECASE)
_ROUGHLY = re.compile(
    r"\b(?:about|around|approximately|roughly|nearly|almost|over|more than|under|less than)\b"
    r"|约|左右|近|多|余|超过",
    re.IGNORECASE,
)

Respell = Callable[[str], str]


class Sentence:
    """A claim of an answer (it has a `path`), or a passage of a source (it has a `source`)."""

    def __init__(
        self,
        text: str,
        start: int = 0,
        *,
        path: str | None = None,
        candidate: int | None = None,
        source: int | None = None,
        respell: Respell = str,
    ) -> None:
        self.text, self.start, self.end = text, start, start + len(text)
        self.path, self.candidate, self.source = path, candidate, source
        self._respell = respell

    @cached_property
    def _stated(self) -> str:
        """The text with list marks and citations blanked, since their numbers state nothing."""
        text = _CITATION.sub(lambda found: " " * len(found[0]), self.text)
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


class SentenceIndex:
    """Finds sentences by their terms. What it finds doesn't depend on their order."""

    def __init__(self, sentences: Iterable[Sentence]) -> None:
        self._holding: defaultdict[str, list[Sentence]] = defaultdict(list)
        self._most_terms = 0
        for sentence in sentences:
            if len(sentence.text) <= MAX_SENTENCE:
                self._most_terms = max(self._most_terms, len(sentence.rough_terms))
                for term in sentence.rough_terms:
                    self._holding[term].append(sentence)

    def __contains__(self, term: str) -> bool:
        return term in self._holding

    def covering(self, wanted: frozenset[str], least: float, limit: int = 8) -> list[Sentence]:
        """The sentences that hold at least the share `least` of the terms, best first."""
        if least * len(wanted) > self._most_terms:
            return []
        hits: Counter[Sentence] = Counter()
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


def overlaps(span: ScoredClaim | Issue, claim: ScoredClaim | Sentence) -> bool:
    return (
        span.path == claim.path and (span.start or 0) < claim.end and claim.start < (span.end or 0)
    )


def claims_of(event: Event, candidate: int | None, respell: Respell = str) -> list[Sentence]:
    return [
        Sentence(text[start:end], start, path=path, candidate=candidate, respell=respell)
        for path, text in reviewed_texts(event, candidate)
        for sentence in split_sentences(text)
        for start, end in _pieces(text, *sentence)
    ]


def _pieces(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """An endless sentence in parts, which bounds the work on each."""
    while end - start > MAX_SENTENCE:
        limit = start + MAX_SENTENCE
        breaks = (text.rfind(mark, limit - MAX_SENTENCE // 2, limit) for mark in (", ", "，", " "))
        cut = next((found + 1 for found in breaks if found > 0), limit)
        yield start, cut
        start = cut
    yield start, end


def passages_of(event: Event, respell: Respell = str) -> list[Sentence]:
    """The sentences of the sources that are prose. Reading data is the scorer's job."""
    return [
        Sentence(source.text[start:end], start, source=index, respell=respell)
        for index, source in enumerate(event.sources)
        if not is_json(source.text)
        for start, end in split_sentences(source.text)
    ]
