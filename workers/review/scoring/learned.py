"""A learned head: one agent's correction to an output's risk, on top of the configured scorer.

It leaves the claims' risks alone. So it works alike with every back end, and a label boils down
to one row of numbers, on which any head can be tried without the text.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from remand.schemas.config.laya import LayaSettings
from remand.schemas.escalation import ScoredClaim
from remand.schemas.event import Event
from remand.schemas.identity import digest
from remand.schemas.learning import LearnedHead, Weights
from remand.workers.review.document.document import Document
from remand.workers.review.scoring.assessment import Assessment, Scorer
from remand.workers.review.scoring.features import LEXICAL
from remand.workers.review.scoring.head import Matrix, logit, sigmoid
from remand.workers.review.scoring.phrases import phrases_of, weigh

INPUTS = ("risk", "bias", "lexical_risk", "encoder_shift", *LEXICAL)


def base_of(settings: LayaSettings, scorer: Scorer) -> str:
    """Identifies a scorer. An encoder is the same one on the CPU and on a board's NPU."""
    encoder = settings.backend != "lexical" and (
        settings.model,
        Path(settings.model_folder or "").name,
    )
    head = scorer.models[0].rpartition("@")[2]
    return digest(head, encoder, settings.classifier and scorer.models[-1])[:12]


def inputs_of(assessment: Assessment) -> Matrix:
    """The output's log-odds, a one, and what is known of its claims, averaged by their risks.

    Words and the encoder get an input each, since either may mislead on an agent's traffic.
    """
    risks, lexical_risks, rows = zip(*assessment.features, strict=True)
    final, lexical = (np.array([logit(risk) for risk in own]) / 2 for own in (risks, lexical_risks))
    counts = np.array([[row[name] for name in LEXICAL] for row in rows], float)
    claims = np.column_stack([lexical, final - lexical, np.sign(counts) * np.log1p(abs(counts))])
    pooled = np.average(claims, axis=0, weights=np.array(risks) + 1e-6)
    return np.concatenate([[logit(assessment.risk), 1], pooled])


def as_vector(weights: Weights) -> Matrix:
    return np.array([weights.get(name, 0.0) for name in INPUTS])


def as_weights(vector: Matrix) -> Weights:
    return {name: x for name, x in zip(INPUTS, np.round(vector, 4).tolist(), strict=True) if x}


def corrected(inputs: Matrix, vector: Matrix, by_phrases: Matrix | float = 0) -> Matrix:
    """The risks of one row or of many. Weights of zero leave them as they were."""
    return np.round(sigmoid(inputs[..., 0] + inputs @ vector + by_phrases), 6)


def is_proven(assessment: Assessment, settings: LayaSettings) -> bool:
    """No judge sees a FAIL that rests on a value or a call, so no head may learn to undo it."""
    return assessment.is_pointed and assessment.outcome(settings, last_look=False) == "FAIL"


def with_thresholds(settings: LayaSettings, head: LearnedHead) -> LayaSettings:
    low, high, threshold = head.pass_below, head.fail_above, settings.threshold
    if threshold is not None:
        threshold = min(max(threshold, low), high)
    return replace(settings, pass_below=low, fail_above=high, threshold=threshold)


class LearnedScorer:
    """`settings` are the configured ones, with their own thresholds."""

    def __init__(self, scorer: Scorer, settings: LayaSettings, head: LearnedHead) -> None:
        self.models = [*scorer.models, f"laya/learned@{head.version}"]
        self._scorer, self._settings, self._head = scorer, settings, head
        self._vector = as_vector(head.weights)

    def warm_up(self) -> None:
        self._scorer.warm_up()

    def applies(self, event: Event) -> bool:
        return self._scorer.applies(event)

    def score(self, document: Document, candidate: int | None = None) -> Assessment | None:
        return self._correct(self._scorer.score(document, candidate))

    def rescore(
        self, document: Document, candidate: int | None = None, earlier: Sequence[ScoredClaim] = ()
    ) -> Assessment | None:
        return self._correct(self._scorer.rescore(document, candidate, earlier))

    def _correct(self, assessment: Assessment | None) -> Assessment | None:
        if assessment is None or not assessment.features:
            return assessment
        by_phrases = weigh(phrases_of(assessment.claims), self._head.phrases)
        risk = float(corrected(inputs_of(assessment), self._vector, by_phrases))
        if is_proven(assessment, self._settings):
            return replace(assessment, risk=max(risk, self._head.fail_above))
        # Any other FAIL rests on the head's score, so a judge should see it.
        return replace(assessment, risk=risk, is_pointed=False)
