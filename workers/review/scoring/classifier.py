"""A classifier from `remand train`, which judges a whole output, with sources or without."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from remand.schemas.content import Text, reviewed_texts
from remand.schemas.errors import ConfigError
from remand.schemas.escalation import ScoredClaim
from remand.schemas.event import Event
from remand.schemas.verdict import Issue
from remand.workers.review.document.document import Document
from remand.workers.review.document.segments import pieces
from remand.workers.review.models.files import fetch_model, onnx_file
from remand.workers.review.models.runtime import PairTokenizer, open_session, softmax
from remand.workers.review.scoring.assessment import Assessment, Scorer
from remand.workers.review.scoring.lexical.analysis import analyse
from remand.workers.review.scoring.lexical.windows import reading_length

MAX_TOKENS = 256
_PIECE_TOKENS = 150
_MAX_PIECES = 8
_QUERY_CHARACTERS = 200
_EVIDENCE_TOKENS = 80


def classifier_pairs(document: Document, candidate: int | None = None) -> Iterator[tuple[str, str]]:
    """The query and best evidence beside each piece of the text. Training uses the same pairs.

    Of a long text, only the first and last few pieces are read.
    """
    event = document.event
    text = "\n".join(part.text for part in _texts(event, candidate))
    if not text:
        return
    context = "" if event.stage == "input" else (event.query or "")[-_QUERY_CHARACTERS:]
    if event.sources and (analysis := analyse(document, candidate)):
        doubtful = sorted(analysis.claims, key=lambda claim: -claim.features["new"])
        room = _EVIDENCE_TOKENS
        for passage in dict.fromkeys(p for claim in doubtful[:4] for p in claim.near[:1]):
            if (length := reading_length(passage.text)) <= room or room == _EVIDENCE_TOKENS:
                context, room = f"{context} {passage.text}", room - length
    longest = max(len(text) * _PIECE_TOKENS // reading_length(text), _PIECE_TOKENS)
    spans = list(pieces(text, 0, len(text), longest))
    del spans[_MAX_PIECES // 2 : -_MAX_PIECES // 2]
    for start, end in spans:
        yield context.strip(), text[start:end]


class Classifier:
    def __init__(self, folder: Path, threads: int = 1) -> None:
        files = fetch_model(folder)
        if "fail" not in files.labels:
            raise ConfigError(f"{folder} has no class `FAIL`: make one with `remand train`")
        self.name, self._fail = files.name, files.labels.index("fail")
        self._shift = float(files.config.get("remand_shift", 0))
        self._scale = float(files.config.get("remand_scale", 1))
        self._tokenize = PairTokenizer(files.tokenizer, MAX_TOKENS)
        self._run = open_session(onnx_file(files), threads)

    def risk(self, document: Document, candidate: int | None = None) -> float | None:
        """The risk of the worst piece, or None where there is no text."""
        return max(map(self.pair_risk, classifier_pairs(document, candidate)), default=None)

    def pair_risk(self, pair: tuple[str, str]) -> float:
        logits = self._run(self._tokenize(*pair))[0] * self._scale
        logits[self._fail] += self._shift
        return round(float(softmax(logits)[self._fail]), 6)


class ClassifyingScorer:
    """An output's risk is the higher of the classifier's and the one from its sources."""

    def __init__(self, grounding: Scorer, classifier: Classifier) -> None:
        self.models = [*grounding.models, classifier.name]
        self._grounding, self._classifier = grounding, classifier

    def warm_up(self) -> None:
        self._grounding.warm_up()

    def applies(self, event: Event) -> bool:
        return True

    def score(self, document: Document, candidate: int | None = None) -> Assessment | None:
        return self._join(document, candidate, self._grounding.score(document, candidate))

    def rescore(
        self, document: Document, candidate: int | None = None, earlier: Sequence[ScoredClaim] = ()
    ) -> Assessment | None:
        return self._join(
            document, candidate, self._grounding.rescore(document, candidate, earlier)
        )

    def _join(
        self, document: Document, candidate: int | None, grounded: Assessment | None
    ) -> Assessment | None:
        risk = self._classifier.risk(document, candidate)
        if risk is None or (grounded and grounded.risk >= risk):
            return grounded
        path, text = _texts(document.event, candidate)[0]
        issue = Issue(
            "quality", "It resembles outputs that were labelled FAIL.", path, 0, len(text)
        )
        own = grounded or Assessment(risk=0)
        return replace(
            own, risk=risk, finding="classifier", issues=[issue], may_fail=True, is_pointed=False
        )


def _texts(event: Event, candidate: int | None) -> list[Text]:
    return [part for part in reviewed_texts(event, candidate) if part.text.strip()]
