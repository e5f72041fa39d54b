"""An event's claims, actions and evidence, for the scorer and every check."""

from collections.abc import Iterator, Sequence
from itertools import islice

# In Python 3.11 the standard one has a lock for all instances, so one long case stalls the rest.
from propcache.api import cached_property

from remand.rules.text.quantities import Quantity
from remand.rules.text.words import split_words, terms_of
from remand.schemas.config.local_checks import LocalCheckSettings
from remand.schemas.content import reviewed_texts, reviewed_value
from remand.schemas.event import Event
from remand.schemas.readers.earlier_turns import earlier_turns
from remand.workers.review.document import limits
from remand.workers.review.document.claims import split_claims
from remand.workers.review.document.figures import dimension
from remand.workers.review.document.glossary import load_glossary
from remand.workers.review.document.index import EvidenceIndex
from remand.workers.review.document.segments import Segmented, keys_of, segmented
from remand.workers.review.document.sentences import MAX_SENTENCE, Claim, Passage, SentenceIndex
from remand.workers.review.document.turn import Piece, Turn
from remand.workers.review.document.values import Values
from remand.workers.review.document.wording import strings_in, terms

_SAME_SUBJECT = 0.6
_SHORTEST_FRAME = 2
_CLAIMS_AGAINST_ALL = 64
_MAX_QUICK_LOOK = 50_000
_MAX_QUERY = 2000
_MAX_QUERY_TERMS = 200
_NO_SETTINGS = LocalCheckSettings()


class Document:
    """Each part is worked out once, and only if something asks for it.

    `candidates` are the answers under review, of which None is an event's single output.
    """

    def __init__(
        self,
        event: Event,
        candidates: Sequence[int | None] = (None,),
        settings: LocalCheckSettings = _NO_SETTINGS,
    ) -> None:
        self.event, self.candidates, self.settings = event, candidates, settings
        self.glossary = load_glossary(settings.glossary)
        self.query = event.query or ""
        self._about: dict[Claim, list[Passage]] = {}
        self._words: dict[str, list[str | Quantity]] = {}

    @property
    def has_answer(self) -> bool:
        return self.event.stage == "output" and self.event.output is not None

    @property
    def is_small(self) -> bool:
        """Whether Laya can afford to search it for conflicts."""
        return self.size <= _MAX_QUICK_LOOK

    @cached_property
    def turn(self) -> Turn:
        return Turn(self.event)

    @cached_property
    def _earlier(self) -> list[tuple[str, Event]]:
        return (
            list(islice(earlier_turns(self.event), limits.MAX_TURNS + 1))
            if self.event.turns == "all"
            else []
        )

    @cached_property
    def earlier(self) -> list[tuple[str, "Document"]]:
        """Where a transcript is reviewed whole, each earlier turn with its pointer."""
        turns = self._earlier[: limits.MAX_TURNS if self.size <= limits.MAX_EVIDENCE_CHARS else 0]
        return [(path, Document(event, settings=self.settings)) for path, event in turns]

    @property
    def unread_turns(self) -> list[str]:
        """A pointer to the first turn that is past the bound on work."""
        return [path for path, _ in self._earlier[len(self.earlier) :][:1]]

    @cached_property
    def texts(self) -> list[str]:
        return [text for c in self.candidates for _, text in reviewed_texts(self.event, c)]

    @cached_property
    def size(self) -> int:
        """How many characters there are to read."""
        sources = (source.text for source in self.event.sources)
        return sum(map(len, [*self.texts, *sources, self.conversation]))

    @cached_property
    def _split(self) -> tuple[dict[int | None, list[Claim]], dict[int | None, list[str]]]:
        claims, unread = {}, {}
        most = limits.MAX_CLAIMS_SEEN // max(len(self.candidates), 1)
        for candidate in self.candidates:
            spans = list(islice(split_claims(*reviewed_value(self.event, candidate)), most + 1))
            distinct = list({(s.lead, s.label, s.plain): s for s in reversed(spans)}.values())[::-1]
            kept = limits.most_novel(distinct, self.turn.pieces, 1 / len(self.candidates) ** 0.5)
            claims[candidate] = [Claim(span, candidate, self.glossary.respell) for span in kept]
            unread[candidate] = [reviewed_value(self.event, candidate)[0]] * (
                len(kept) < len(distinct) or len(spans) > most
            )
        return claims, unread

    @property
    def claims_by_answer(self) -> dict[int | None, list[Claim]]:
        """A claim that is repeated counts once, at its first place."""
        return self._split[0]

    @cached_property
    def answers(self) -> dict[int | None, list[Claim]]:
        """The claims that advise someone, as those of a request or a tool's result don't."""
        advises = self.event.stage == "output" or bool(self.event.candidates)
        return self.claims_by_answer if advises else {}

    @cached_property
    def claims(self) -> list[Claim]:
        return [claim for claims in self.answers.values() for claim in claims]

    @cached_property
    def answer_indexes(self) -> dict[int | None, SentenceIndex[Claim]]:
        return {c: SentenceIndex(claims) for c, claims in self.answers.items()}

    @cached_property
    def _evidence(self) -> tuple[list[tuple[Piece, Segmented]], list[str]]:
        pieces = list({(p.role, p.tool, p.text): p for p in self.turn.pieces}.values())
        read = [(piece, piece.text) for piece in pieces]
        if limits.is_past_bound(pieces):
            read = list(limits.most_relevant(pieces, " ".join([*self.texts, self.query])))
        texts = [(p, segmented(text, p.role in ("source", "result"))) for p, text in read if text]
        return texts, [piece.path for piece, text in read if text.rstrip() != piece.text.rstrip()]

    @property
    def evidence(self) -> list[tuple[Piece, Segmented]]:
        return self._evidence[0]

    def unread_claims(self, candidate: int | None) -> list[str]:
        """A pointer to the answer, if it has more claims than the bound on work allows."""
        return self._split[1][candidate]

    @property
    def unread_evidence(self) -> list[str]:
        return self._evidence[1]

    @cached_property
    def index(self) -> EvidenceIndex:
        wanted = set(keys_of(self.asked))
        for claims in self.claims_by_answer.values():
            for text in {text for c in claims for text in (c.plain, c.lead, c.label)}:
                words = self.words(text)
                wanted.update(keys_of(terms_of(words)))
                wanted.update(dimension(word) for word in words if isinstance(word, Quantity))
        # A claim's quantity is looked up by the term of the figure that bears it out.
        wanted.update(t for _, known in self.evidence for t in known.terms if t[0] in "#@")
        return EvidenceIndex(self.evidence, wanted, self.glossary.respell)

    @cached_property
    def values(self) -> Values:
        return Values(self.turn, self.index)

    def words(self, text: str) -> list[str | Quantity]:
        if text not in self._words:
            self._words[text] = split_words(text)
        return self._words[text]

    @cached_property
    def asked(self) -> list[str]:
        """The last terms of the query, in order."""
        return terms_of(split_words(self.query[-_MAX_QUERY:]))[-_MAX_QUERY_TERMS:]

    @cached_property
    def passages(self) -> list[Passage]:
        """The sentences of the sources that are prose. Reading data is the scorer's job."""
        return [
            Passage(piece, segment, self.glossary.respell)
            for piece, known in self.evidence
            if piece.source is not None and not known.is_json
            for segment in known.segments
            if not segment.is_field
        ]

    @cached_property
    def passage_index(self) -> SentenceIndex[Passage]:
        return SentenceIndex(self.passages)

    @cached_property
    def query_terms(self) -> frozenset[str]:
        return terms(self.glossary.respell(self.query))

    @cached_property
    def conversation(self) -> str:
        """All that was said before the answer."""
        return "\n".join([*strings_in(self.event.history), self.query])

    def opponents(self) -> Iterator[tuple[Claim, list[int | None]]]:
        """Each claim, with the candidates to hold it against.

        Far into a long answer they are only two, which keeps the work linear in their number.
        Those are its neighbours in a ring sorted by text, so no candidate's place counts.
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

    def subject(self, claim: Claim) -> frozenset[str]:
        """A bare answer, such as "30 days", takes its subject from the query."""
        if len(claim.frame) >= _SHORTEST_FRAME:
            return claim.frame
        # No sentence could be about all of so long a query, so it isn't copied for each claim.
        is_vast = len(self.query_terms) > MAX_SENTENCE
        return frozenset() if is_vast else claim.frame | self.query_terms

    def passages_about(self, claim: Claim) -> list[Passage]:
        if claim not in self._about:
            self._about[claim] = self.passage_index.covering(self.subject(claim), _SAME_SUBJECT)
        return self._about[claim]
