"""The staged scorer: words score every claim, and the encoder reads those that matter most."""

from collections.abc import Sequence

from remand.schemas.config.laya import LayaSettings
from remand.schemas.escalation import ScoredClaim
from remand.schemas.event import Event
from remand.workers.review.models.pair import Encoder, NliScore
from remand.workers.review.scoring.assessment import Assessment
from remand.workers.review.scoring.head import Head
from remand.workers.review.scoring.lexical.analysis import analyse
from remand.workers.review.scoring.lexical.compare import ClaimFeatures
from remand.workers.review.scoring.report import DOUBTFUL, assess
from remand.workers.review.scoring.stages import Scoring, Stage, laya_stage, referee_stage


class StagedScorer:
    """Checks an output against its sources. Without an encoder it goes by words alone."""

    def __init__(
        self, settings: LayaSettings, head: Head, head_name: str, encoder: Encoder | None
    ) -> None:
        self.models = [head_name, encoder.name] if encoder else [head_name]
        self._head, self._encoder, self._window_tokens = head, encoder, settings.window_tokens
        self._aggregator = head.reading_joiner if encoder else head.lexical_joiner
        self._stages = [laya_stage(settings.reads), referee_stage(settings.referee_reads)]

    def warm_up(self) -> None:
        if self._encoder:
            self._encoder.read("It is ready.", "It is ready.")

    def applies(self, event: Event) -> bool:
        return bool(event.sources) and event.stage != "input"

    def score(self, event: Event, candidate: int | None = None) -> Assessment | None:
        return self._assess(event, candidate, self._stages[:1], ())

    def rescore(
        self, event: Event, candidate: int | None = None, earlier: Sequence[ScoredClaim] = ()
    ) -> Assessment | None:
        return self._assess(event, candidate, self._stages, earlier)

    def _assess(
        self,
        event: Event,
        candidate: int | None,
        stages: list[Stage],
        earlier: Sequence[ScoredClaim],
    ) -> Assessment | None:
        analysis = analyse(event, candidate)
        if analysis is None:
            return None
        places = {(s.path, s.start, s.end): n for n, s in enumerate(analysis.statements)}
        known = {
            places[place]: claim
            for claim in earlier
            if claim.read and (place := (claim.path, claim.start, claim.end)) in places
        }
        scoring = Scoring(analysis, self._head, {n: claim.risk for n, claim in known.items()})
        if self._encoder:
            for stage in stages:
                scoring.read(stage, self._encoder, self._window_tokens)
        risks = scoring.risks
        contradicted = {
            n: known[n].finding == "contradicted"
            if reading is None
            else risks[n] >= DOUBTFUL and _contradicts(reading, analysis.comparisons[n])
            for n, reading in scoring.readings.items()
        }
        return assess(event, analysis, self._aggregator.risk(risks), risks, contradicted)


def _contradicts(reading: NliScore, comparison: ClaimFeatures) -> bool:
    """NLI models call unrelated texts contradictory, so the two must share most of their words."""
    features = comparison.features
    if features["outside_best"] > 0.5:
        return False
    if reading.contradiction is not None:
        return reading.contradiction > 0.8
    # A model of two classes only doubts. If a name or the order was changed, that is the cause.
    is_edit = features["name_swaps"] or (features["reordered"] and not features["new"])
    return reading.entailment < 0.2 and bool(is_edit)
