"""Making a candidate from the older labels, and testing it on the newer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from remand.schemas.learning import Figures, Trial
from remand.workers.learner.examples import Example, Flags, Table
from remand.workers.learner.fitting import fit_with_phrases
from remand.workers.learner.thresholds import Setting, choose_thresholds
from remand.workers.review.scoring.head import Matrix

_FITTED_SHARE = 0.8
_FOLDS = 5
_LEAST_OF_A_CLASS = 10
# In standard errors. The learner tries again and again, so a gain must seldom be chance, while
# a likely loss is enough to refuse a head.
_BEYOND_NOISE, _LIKELY = 2.33, 1.3


class Candidate(NamedTuple):
    """`objection` says why it shouldn't be offered, if it shouldn't."""

    setting: Setting
    trial: Trial
    objection: str | None


class _Results(NamedTuple):
    """By output. A judge's call is needless if the output was sound."""

    missed: Flags
    false_alarms: Flags
    needless_calls: Flags
    judge_calls: Flags


def propose(
    examples: Sequence[Example], configured: Setting, present: Setting, vector: Matrix | None = None
) -> Candidate | None:
    """None if the older or the newer examples are too few.

    With a `vector` from elsewhere, only the thresholds are fitted.
    """
    cut = round(_FITTED_SHARE * len(examples))
    if not _is_enough(examples[:cut]) or not _is_enough(examples[cut:]):
        return None
    older, newer = Table.of(examples[:cut]), Table.of(examples[cut:])
    if vector is None:
        setting, risks = _fitted(older), _out_of_fold(older)
    else:
        setting = Setting(vector, 0, 1)
        risks = setting.risks(older)
    low, high = choose_thresholds(older, risks, configured)
    setting = setting._replace(pass_below=low, fail_above=high)
    trial = Trial(len(newer.fails), figures(newer, present), figures(newer, setting))
    # Whether an output goes to the judge takes no label to tell, so the older ones count too.
    every, unseen = Table.of(examples), np.concatenate([risks, setting.risks(newer)])
    change = (
        _results(every, setting, unseen).judge_calls * 1.0 - _results(every, present).judge_calls
    )
    saves_calls = _standard_errors(every, change) <= -_BEYOND_NOISE
    return Candidate(setting, trial, _objection(newer, setting, configured, present, saves_calls))


def figures(table: Table, setting: Setting) -> Figures:
    results, weights = _results(table, setting), table.weights
    return Figures(
        missed=round(float(weights @ results.missed / (weights @ table.fails)), 4),
        false_alarms=round(float(weights @ results.false_alarms / (weights @ ~table.fails)), 4),
        judge_calls=round(float(weights @ results.judge_calls / weights.sum()), 4),
    )


def is_worse(table: Table, setting: Setting, configured: Setting, earlier: Setting) -> bool:
    """Whether it has lost, beyond noise, where it must not."""
    return _loss(table, setting, configured, earlier) > _BEYOND_NOISE


def _is_enough(examples: Sequence[Example]) -> bool:
    failing = sum(example.fails for example in examples)
    return min(failing, len(examples) - failing) >= _LEAST_OF_A_CLASS


def _objection(
    table: Table, setting: Setting, configured: Setting, present: Setting, saves_calls: bool
) -> str | None:
    """No gain in one figure pays for a loss in another."""
    # Thresholds alone can gain on labels that mean nothing, as by passing everything.
    if _separation(table, setting) < _BEYOND_NOISE:
        return "its risks don't tell defects from sound outputs"
    if _loss(table, setting, configured, present) > _LIKELY:
        return "it has more misses, false alarms or needless judge calls"
    missed, false_alarms, _, judge_calls = _rises(table, present, setting)
    # A saving on the older outputs must still be there on the newer.
    if min(missed, false_alarms, judge_calls) > -_BEYOND_NOISE and not (
        saves_calls and judge_calls < 0
    ):
        return "it is no better beyond noise"
    return None


def _loss(table: Table, setting: Setting, configured: Setting, other: Setting) -> float:
    """The largest rise in misses, false alarms or needless calls, in standard errors.

    The calls count only against the configured scorer, since the other head may pass too much.
    """
    return max(*_rises(table, configured, setting)[:3], *_rises(table, other, setting)[:2])


def _results(table: Table, setting: Setting, risks: Matrix | None = None) -> _Results:
    passed, failed = setting.outcomes(table, risks)
    failed &= table.is_proven | ~table.has_judge
    judged, sound = ~passed & ~failed, ~table.fails
    return _Results(passed & table.fails, failed & sound, judged & sound, judged)


def _rises(table: Table, first: Setting, second: Setting) -> list[float]:
    """How much each of the results rises from the first to the second, in standard errors."""
    pairs = zip(_results(table, first), _results(table, second), strict=True)
    return [_standard_errors(table, after * 1.0 - before) for before, after in pairs]


def _separation(table: Table, setting: Setting) -> float:
    """How much higher the defects rank than the sound outputs, in standard errors."""
    ranks, fails = (
        each - np.average(each, weights=table.weights)
        for each in (rankdata(setting.risks(table)), table.fails * 1.0)
    )
    return _standard_errors(table, ranks * fails)


def _standard_errors(table: Table, values: Matrix) -> float:
    """The weighted sum, over its spread if each group's part had its sign by chance."""
    parts = np.bincount(table.groups, values * table.weights)
    return float(np.round(parts.sum() / max(np.linalg.norm(parts), 1e-6), 6))


def _fitted(table: Table) -> Setting:
    """It has no thresholds yet, and leaves every output in doubt."""
    vector, phrases = fit_with_phrases(table)
    return Setting(np.round(vector, 4), 0, 1, phrases)


def _out_of_fold(table: Table) -> Matrix:
    risks = np.zeros(len(table.fails))
    for fold in range(_FOLDS):
        held = table.groups % _FOLDS == fold
        if held.any() and not held.all():
            risks[held] = _fitted(table.rows(~held)).risks(table.rows(held))
    return risks
