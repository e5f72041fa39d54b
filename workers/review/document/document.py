"""An event as the checks read it."""

from collections.abc import Iterator, Sequence

# In Python 3.11 the standard one has a lock for all instances, so one long case stalls the rest.
from propcache.api import cached_property

from remand.schemas.config.local_checks import LocalCheckSettings
from remand.schemas.content import reviewed_texts
from remand.schemas.event import Event
from remand.workers.review.document.glossary import load_glossary
from remand.workers.review.document.sentences import (
    MAX_SENTENCE,
    Sentence,
    SentenceIndex,
    claims_of,
    passages_of,
)
from remand.workers.review.document.wording import strings_in, terms

_SAME_SUBJECT = 0.6
_SHORTEST_FRAME = 2
_CLAIMS_AGAINST_ALL = 64
_MAX_QUICK_LOOK = 50_000


class Document:
    """An event cut into sentences. Each part is worked out only if some check asks for it."""

    def __init__(
        self, event: Event, candidates: Sequence[int | None], settings: LocalCheckSettings
    ) -> None:
        self.event, self.settings = event, settings
        self.glossary = load_glossary(settings.glossary)
        self._candidates = candidates
        self.query = event.query or ""
        self._about: dict[Sentence, list[Sentence]] = {}

    @property
    def has_answer(self) -> bool:
        return self.event.stage == "output" and self.event.output is not None

    @property
    def is_small(self) -> bool:
        """Whether Laya can afford to search it for conflicts."""
        return self.size <= _MAX_QUICK_LOOK

    @cached_property
    def texts(self) -> list[str]:
        return [text for c in self._candidates for _, text in reviewed_texts(self.event, c)]

    @cached_property
    def size(self) -> int:
        """How many characters there are to read."""
        sources = (source.text for source in self.event.sources)
        return sum(map(len, [*self.texts, *sources, self.conversation]))

    @cached_property
    def answers(self) -> dict[int | None, list[Sentence]]:
        return {c: claims_of(self.event, c, self.glossary.respell) for c in self._candidates}

    @cached_property
    def claims(self) -> list[Sentence]:
        return [claim for claims in self.answers.values() for claim in claims]

    @cached_property
    def answer_indexes(self) -> dict[int | None, SentenceIndex]:
        return {c: SentenceIndex(claims) for c, claims in self.answers.items()}

    @cached_property
    def passages(self) -> list[Sentence]:
        return passages_of(self.event, self.glossary.respell)

    @cached_property
    def passage_index(self) -> SentenceIndex:
        return SentenceIndex(self.passages)

    @cached_property
    def query_terms(self) -> frozenset[str]:
        return terms(self.glossary.respell(self.query))

    @cached_property
    def conversation(self) -> str:
        """All that was said before the answer."""
        return "\n".join([*strings_in(self.event.history), self.query])

    def opponents(self) -> Iterator[tuple[Sentence, list[int | None]]]:
        """Each claim, with the rivals to hold it against.

        Far into a long answer they are only two, which keeps the work linear in their number.
        Those are its neighbours in a ring sorted by text, so no rival's place counts.
        """
        said = {c: tuple(claim.text for claim in claims) for c, claims in self.answers.items()}
        speaker = {texts: c for c, texts in said.items() if texts}
        ring = sorted(speaker)
        for candidate, claims in self.answers.items():
            others = [c for c, texts in said.items() if texts and c != candidate]
            if claims and others:
                place = ring.index(said[candidate])
                beside = {speaker[ring[(place + step) % len(ring)]] for step in (-1, 1)}
                neighbours = [c for c in others if c in beside]
                for number, claim in enumerate(claims):
                    yield claim, others if number < _CLAIMS_AGAINST_ALL else neighbours

    def subject(self, claim: Sentence) -> frozenset[str]:
        """A bare answer, such as "30 days", takes its subject from the query."""
        if len(claim.frame) >= _SHORTEST_FRAME:
            return claim.frame
        # No sentence could be about all of so long a query, so it isn't copied for each claim.
        is_vast = len(self.query_terms) > MAX_SENTENCE
        return frozenset() if is_vast else claim.frame | self.query_terms

    def passages_about(self, claim: Sentence) -> list[Sentence]:
        if claim not in self._about:
            self._about[claim] = self.passage_index.covering(self.subject(claim), _SAME_SUBJECT)
        return self._about[claim]
