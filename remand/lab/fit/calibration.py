"""Adapting a head and its thresholds to a few hundred of the user's own labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from remand.lab.fit.examples import Example, Row, make_examples
from remand.lab.fit.fitting import look
from remand.lab.fit.learners import fit_aggregator, fit_kinds
from remand.lab.fit.readings import remembering_encoder
from remand.lab.fit.thresholds import Risks, Thresholds, choose_thresholds
from remand.schemas.config.laya import LayaSettings
from remand.schemas.errors import RemandError
from remand.schemas.identity import fraction
from remand.schemas.readers.files import Labelled
from remand.workers.review.models.pair import Encoder
from remand.workers.review.scoring.classifier import Classifier
from remand.workers.review.scoring.features import READING
from remand.workers.review.scoring.head import DEFAULT_HEAD, Head, read_head, with_reading

_FOLDS = 5
_LEAST_OF_A_CLASS = 10
# An error of 1 is that of a trivial rule, and a few hundred labels measure it to about 0.1.
_TRIVIAL = 0.9
# How hard the claim models are held to the weights they had. None leaves them as they are.
_HOLDS = (None, 10.0, 1.0)


class Figures(NamedTuple):
    """Shares: of defects that pass, of sound outputs that fail, and of all that are in doubt.

    `error` adds the first to twice the second, with an uncertain verdict as half a miss or half a
    pass withheld. Passing everything scores 1, and so does doubting everything.
    """

    missed: float
    false_alarms: float
    uncertain: float
    escalated: float
    error: float


class Calibration(NamedTuple):
    """`after` is cross-validated: no event had a part in the head or thresholds that scored it."""

    head: Head
    thresholds: Thresholds
    events: int
    before: Figures
    after: Figures

    def objection(self, has_own_target: bool) -> str | None:
        """Why the result shouldn't be used. A target of the user's own may well cost something."""
        if self.after.error >= _TRIVIAL:
            return "it does no better than passing every output, or doubting every one"
        if self.after.error > self.before.error and not has_own_target:
            return "it does worse than the present settings"
        return None


def calibrate(
    rows: Sequence[Labelled],
    settings: LayaSettings,
    most_escalated: float,
    most_missed: float | None,
) -> Calibration:
    if settings.backend == "none":
        raise RemandError("`backend: none` has no model to calibrate")
    examples = make_examples("labels", map(Row.of, rows))
    folds = _folds(examples)
    head, _ = read_head(Path(settings.head) if settings.head else DEFAULT_HEAD)
    fitter = _Fitter(head, remembering_encoder(settings), settings, examples)
    everything = np.ones(len(examples), bool)

    def out_of_fold(hold: float | None) -> Risks:
        risks = fitter.risks(head, everything)
        for fold in range(_FOLDS):
            held_out = fitter.risks(fitter.adapt(folds != fold, hold), folds == fold)
            risks.laya[folds == fold], risks.referee[folds == fold] = held_out[:2]
        return risks

    tried = {hold: out_of_fold(hold) for hold in _HOLDS}
    hold = min(tried, key=lambda hold: np.mean((tried[hold].referee - tried[hold].fails) ** 2))
    risks, two_way = tried[hold], settings.threshold is not None
    by_fold = [
        choose_thresholds(risks.where(folds != fold), most_escalated, most_missed, two_way)
        for fold in range(_FOLDS)
    ]
    present = Thresholds(settings.pass_below, settings.fail_above, settings.threshold)
    return Calibration(
        fitter.adapt(everything, hold),
        choose_thresholds(risks, most_escalated, most_missed, two_way),
        len(examples),
        _figures(fitter.risks(head, everything), [present] * _FOLDS, folds),
        _figures(risks, by_fold, folds),
    )


def _folds(examples: Sequence[Example]) -> np.ndarray:
    failing = sum(example.fails for example in examples)
    groups = sorted({example.group for example in examples}, key=lambda g: fraction("fold", g))
    if min(failing, len(examples) - failing) < _LEAST_OF_A_CLASS or len(groups) < _FOLDS:
        raise RemandError(
            f"too few labels: of the events with an output and evidence, {failing} are FAIL and "
            f"{len(examples) - failing} are PASS, in {len(groups)} groups. It takes at least "
            f"{_LEAST_OF_A_CLASS} of each, in {_FOLDS} groups"
        )
    fold = {group: n % _FOLDS for n, group in enumerate(groups)}
    return np.array([fold[example.group] for example in examples])


def _figures(risks: Risks, by_fold: Sequence[Thresholds], folds: np.ndarray) -> Figures:
    passed, failed, escalated = (
        np.choose(folds, [outcome(thresholds, risks) for thresholds in by_fold]).astype(bool)
        for outcome in (Thresholds.passed, Thresholds.failed, Thresholds.escalated)
    )
    uncertain, fails = ~passed & ~failed, risks.fails
    missed, false_alarms = passed[fails].mean(), failed[~fails].mean()
    error = missed + 2 * false_alarms + (uncertain[fails].mean() + uncertain[~fails].mean()) / 2
    return Figures(missed, false_alarms, uncertain.mean(), escalated.mean(), error)


class _Fitter:
    def __init__(
        self, head: Head, encoder: Encoder | None, settings: LayaSettings, examples: list[Example]
    ) -> None:
        self._head, self._encoder, self._settings, self._examples = (
            head,
            encoder,
            settings,
            examples,
        )
        self._looks = [look(example, head, encoder, settings) for example in examples]
        self._aggregator = "reading_joiner" if encoder else "lexical_joiner"
        classifier = settings.classifier and Classifier(Path(settings.classifier))
        self._floors = np.array(
            [(classifier and classifier.risk(e.analysis.document)) or 0 for e in examples]
        )

    def risks(self, head: Head, chosen: np.ndarray) -> Risks:
        examples = [self._examples[n] for n in np.flatnonzero(chosen)]
        looks = [look(example, head, self._encoder, self._settings) for example in examples]
        join = getattr(head, self._aggregator).risk
        return Risks(
            np.maximum([join(seen.laya) for seen in looks], self._floors[chosen]),
            np.maximum([join(seen.referee) for seen in looks], self._floors[chosen]),
            np.array([example.fails for example in examples]),
        )

    def adapt(self, chosen: np.ndarray, hold: float | None) -> Head:
        numbers = np.flatnonzero(chosen).tolist()
        head = self._head if hold is None else self._adapt_claims(numbers, hold)
        examples = [self._examples[n] for n in numbers]
        risks = [look(e, head, self._encoder, self._settings).referee for e in examples]
        prior = getattr(head, self._aggregator)
        aggregator = fit_aggregator(risks, [e.fails for e in examples], prior)
        return replace(head, **{self._aggregator: aggregator})

    def _adapt_claims(self, numbers: list[int], hold: float) -> Head:
        """Shift the model that has the last word on doubtful claims."""
        head, rows, targets = self._head, [], []
        for n in numbers:
            example, seen = self._examples[n], self._looks[n]
            blame = example.blame(np.array(seen.referee))
            for claim, comparison in enumerate(example.analysis.claims):
                row = head.features(comparison)
                if self._encoder and seen.referee[claim] != seen.lexical[claim]:
                    tokens = self._settings.window_tokens
                    reading = self._encoder.read(*example.analysis.pair(claim, tokens))
                    row = with_reading(row, seen.lexical[claim], reading)
                elif self._encoder:
                    continue
                rows.append(row)
                targets.append(blame[claim])
        if not rows:
            return head
        name = "reading" if self._encoder else "lexical"
        model, weights = getattr(head, name), np.ones(len(rows))
        model = fit_kinds(model, READING, model.design(rows), np.array(targets), weights, hold)
        return replace(head, **{name: model})
