"""Choosing a head's thresholds, and testing it against another on the same labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from remand.schemas.learning import Figures, Trial
from remand.workers.learner.examples import Example, Flags, Table, fit
from remand.workers.review.scoring.head import Matrix
from remand.workers.review.scoring.learned import corrected

_GRID = np.round(np.arange(0.01, 1.005, 0.01), 2)
_FITTED_SHARE = 0.7
_FOLDS = 4
_LEAST_OF_A_CLASS = 10
_RESAMPLES = 1000
# The learner tries again and again, so each try may be wrong only rarely.
_NOISE = 0.01
# The error of a head, from its misses, false alarms and judge calls. Passing all scores 1, and
# so does asking the judge about all.
_COSTS = np.array([1.0, 2.0, 1.0])


class Setting(NamedTuple):
    """All that a head changes."""

    vector: Matrix
    pass_below: float
    fail_above: float

    def outcomes(self, table: Table) -> tuple[Flags, Flags]:
        """Which outputs Laya passes, and which it fails."""
        risks = corrected(table.inputs, self.vector)
        return _passed(table, risks, self.pass_below), _failed(table, risks, self.fail_above)


class Comparison(NamedTuple):
    """`objection` says why the second head shouldn't replace the first, if it shouldn't."""

    trial: Trial
    objection: str | None
    is_worse: bool


def is_enough(examples: Sequence[Example]) -> bool:
    failing = sum(example.fails for example in examples)
    return min(failing, len(examples) - failing) >= _LEAST_OF_A_CLASS


def propose(
    examples: Sequence[Example], configured: Setting, present: Setting, vector: Matrix | None = None
) -> tuple[Setting, Comparison] | None:
    """A head from the older examples, tested on the newer. None if either has too few.

    With a `vector` from elsewhere, only the thresholds are fitted.
    """
    cut = round(_FITTED_SHARE * len(examples))
    if not is_enough(examples[:cut]) or not is_enough(examples[cut:]):
        return None
    older = Table.of(examples[:cut])
    if vector is None:
        vector, risks = np.round(fit(older), 4), _out_of_fold(older)
    else:
        risks = corrected(older.inputs, vector)
    # The limits are the configured scorer's, so that they can't creep from head to head.
    limits = _figures(older, configured.outcomes(older), older.weights)
    # Thresholds right at the limit would miss more on every other set of new labels.
    defects = older.weights[older.fails]
    limits[0] -= np.sqrt(abs(limits[0] * (1 - limits[0])) * (defects**2).sum()) / defects.sum()
    candidate = Setting(vector, *_thresholds(older, risks, limits))
    return candidate, compare(Table.of(examples[cut:]), present, candidate)


def compare(table: Table, first: Setting, second: Setting) -> Comparison:
    """Noise is measured by drawing whole groups again, with a fixed seed."""
    draws = np.random.default_rng(0).exponential(size=(_RESAMPLES, table.groups.max() + 1))
    weights = draws[:, table.groups] * table.weights
    outcomes = first.outcomes(table), second.outcomes(table)
    before, after = (_figures(table, each, weights) for each in outcomes)
    rise = after - before
    least, most = np.quantile(rise @ _COSTS, [_NOISE, 1 - _NOISE])
    objection = None
    # Thresholds alone can gain on labels that mean nothing, as by passing everything.
    if np.quantile(_separation(table, second, weights), _NOISE) <= 0:
        objection = "its risks don't tell defects from sound outputs"
    elif most >= 0:
        objection = "it is no better beyond noise"
    elif (np.quantile(rise[:, :2], 0.1, axis=0) > 0).any():
        objection = "it has more misses or false alarms"
    figures = (np.round(_figures(table, each, table.weights), 4).tolist() for each in outcomes)
    trial = Trial(len(table.fails), *(Figures(*each) for each in figures))
    return Comparison(trial, objection, bool(least > 0))


def _passed(table: Table, risks: Matrix, below: float) -> Flags:
    return (risks < below) & table.may_pass & ~table.is_proven


def _failed(table: Table, risks: Matrix, above: float) -> Flags:
    return (risks >= above) & table.may_fail | table.is_proven


def _share(weights: Matrix, values: Flags | Matrix, among: Flags) -> Matrix:
    return np.asarray((weights @ (values * among * 1.0)) / (weights @ (among * 1.0)))


def _figures(table: Table, outcomes: tuple[Flags, Flags], weights: Matrix) -> Matrix:
    (passed, failed), fails = outcomes, table.fails
    parts = (passed, fails), (failed, ~fails), (~passed & ~failed, np.ones_like(fails))
    return np.stack([_share(weights, *part) for part in parts], axis=-1)


def _separation(table: Table, setting: Setting, weights: Matrix) -> Matrix:
    """How much higher the defects rank than the sound outputs."""
    risks = corrected(table.inputs, setting.vector)
    ranks = np.searchsorted(np.sort(risks), risks) / len(risks)
    return _share(weights, ranks, table.fails) - _share(weights, ranks, ~table.fails)


def _out_of_fold(table: Table) -> Matrix:
    risks = np.zeros(len(table.fails))
    for fold in range(_FOLDS):
        held = table.groups % _FOLDS == fold
        if not held.all():
            rest = Table._make(column[~held] for column in table)
            risks[held] = corrected(table.inputs[held], fit(rest))
    return risks


def _thresholds(table: Table, risks: Matrix, limits: Matrix) -> tuple[float, float]:
    """The pair with the least error, of those with no more misses or false alarms than `limits`."""
    nobody = np.zeros_like(table.fails)
    passing, failing = (
        np.array([_figures(table, outcomes, table.weights) for outcomes in side])
        for side in (
            [(_passed(table, risks, cut), nobody) for cut in _GRID],
            [(nobody, _failed(table, risks, cut)) for cut in _GRID],
        )
    )
    errors = (passing @ _COSTS)[:, None] + failing @ _COSTS
    excess = np.maximum(passing[:, :1] - limits[0], 0) + np.maximum(failing[:, 1] - limits[1], 0)
    errors = np.where(_GRID[:, None] <= _GRID, errors + 1000 * excess, np.inf)
    # Where the labels leave a gap, its middle holds up best on new outputs.
    lows, highs = np.nonzero(errors <= errors.min() + 1e-9)
    return float(_GRID[round(lows.mean())]), float(_GRID[round(highs.mean())])
