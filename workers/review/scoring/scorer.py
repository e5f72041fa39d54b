"""The staged scorer: words and values score every claim, and the encoder reads a few."""

from collections.abc import Sequence

from remand.schemas.config.laya import LayaSettings
from remand.schemas.escalation import ScoredClaim
from remand.schemas.event import Event
from remand.workers.review.document.document import Document
from remand.workers.review.models.pair import Encoder
from remand.workers.review.scoring.assessment import Assessment
from remand.workers.review.scoring.head import Head
from remand.workers.review.scoring.lexical.analysis import analyse, has_evidence
from remand.workers.review.scoring.report import assess
from remand.workers.review.scoring.stages import Scoring, Stage, laya_stage, referee_stage
from remand.workers.review.scoring.transcripts import join_turns
from remand.workers.review.scoring.translation import Translations


class StagedScorer:
    """Checks an output against its evidence. Without an encoder it goes by words alone."""

    def __init__(
        self, settings: LayaSettings, head: Head, head_name: str, encoder: Encoder | None
    ) -> None:
        self.models = [head_name, encoder.name] if encoder else [head_name]
        self._head, self._encoder, self._window_tokens = head, encoder, settings.window_tokens
        self._aggregator = head.reading_joiner if encoder else head.lexical_joiner
        self._stages = [laya_stage(settings.reads), referee_stage(settings.referee_reads)]
        # A board has no room for a second model, and may have no way to fetch one.
        self._translations = Translations() if encoder and settings.backend == "onnx" else None

    def warm_up(self) -> None:
        if self._encoder:
            self._encoder.read("It is ready.", "It is ready.")

    def applies(self, event: Event) -> bool:
        return has_evidence(event)

    def score(self, document: Document, candidate: int | None = None) -> Assessment | None:
        return self._assess(document, candidate, self._stages[:1], ())

    def rescore(
        self, document: Document, candidate: int | None = None, earlier: Sequence[ScoredClaim] = ()
    ) -> Assessment | None:
        return self._assess(document, candidate, self._stages, earlier)

    def _assess(
        self,
        document: Document,
        candidate: int | None,
        stages: list[Stage],
        earlier: Sequence[ScoredClaim],
    ) -> Assessment | None:
        last = self._assess_turn(document, candidate, stages, earlier)
        if candidate is not None or document.event.turns != "all":
            return last
        turns = (
            (path, self._assess_turn(turn, None, stages, ())) for path, turn in document.earlier
        )
        return join_turns(document, last, [(path, own) for path, own in turns if own])

    def _assess_turn(
        self,
        document: Document,
        candidate: int | None,
        stages: list[Stage],
        earlier: Sequence[ScoredClaim],
    ) -> Assessment | None:
        analysis = analyse(document, candidate)
        if analysis is None:
            return None
        read = {(claim.path, claim.start, claim.end): claim for claim in earlier if claim.read}
        places = (
            (n, (r.claim.path, r.claim.start, r.claim.end)) for n, r in enumerate(analysis.claims)
        )
        scoring = Scoring(
            analysis, self._head, {n: read[place] for n, place in places if place in read}
        )
        scoring.translate(self._translations)
        if self._encoder:
            for stage in stages:
                scoring.read(stage, self._encoder, self._window_tokens)
        assessment = assess(scoring, candidate, self._aggregator.risk(scoring.risks))
        if self._translations and scoring.foreign:
            assessment.models = [self._translations.name]
        return assessment
