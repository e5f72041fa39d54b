"""A head's thresholds: as few outputs in doubt as can be, with no more errors than before."""

from typing import NamedTuple

import numpy as np

from remand.workers.learner.examples import Flags, Table
from remand.workers.learner.logistic import fit_logistic
from remand.workers.review.scoring.head import Matrix, logit, sigmoid
from remand.workers.review.scoring.learned import corrected
from remand.workers.review.scoring.phrases import weigh

_CUTS = np.round(sigmoid(np.linspace(-6, 6, 121)), 4)
# Within the limit, an error still counts for this much of an output that is left in doubt.
_ERROR_COST = 0.1


class Setting(NamedTuple):
    """All that a head changes."""

    vector: Matrix
    pass_below: float
    fail_above: float
    phrases: bytes = b""

    def risks(self, table: Table) -> Matrix:
        return corrected(table.inputs, self.vector, weigh(table.phrases, self.phrases))

    def outcomes(self, table: Table, risks: Matrix | None = None) -> tuple[Flags, Flags]:
        """Which outputs Laya passes, and which it would fail if it had no judge."""
        risks = self.risks(table) if risks is None else risks
        return _passed(table, risks, self.pass_below), _failed(table, risks, self.fail_above)


def choose_thresholds(table: Table, risks: Matrix, configured: Setting) -> tuple[float, float]:
    """`risks` are a head's, from fits that didn't see the row.

    The limits are the configured scorer's errors, so that they can't creep from head to head.
    """
    chances, cuts = _chances(table, risks), _CUTS[:, None]
    passed, failed = configured.outcomes(table)
    low = _best_cut(_passed(table, risks, cuts), passed, table.weights, table.fails, chances)
    high = _best_cut(_failed(table, risks, cuts), failed, table.weights, ~table.fails, 1 - chances)
    return low, max(low, high)


def _passed(table: Table, risks: Matrix, below: float | Matrix) -> Flags:
    return (risks < below) & table.may_pass & ~table.is_proven


def _failed(table: Table, risks: Matrix, above: float | Matrix) -> Flags:
    return (risks >= above) & table.may_fail | table.is_proven


def _chances(table: Table, risks: Matrix) -> Matrix:
    """How likely each output is to be defective, going by both the head and the scorer."""
    inputs = np.column_stack([table.inputs[:, :2], [logit(risk) for risk in risks]])
    found = fit_logistic(inputs, table.fails.astype(float), table.weights, [0, 0, 0], 0.1)
    return sigmoid(inputs @ found)


def _best_cut(
    decided: Flags, before: Flags, weights: Matrix, is_wrong: Flags, chances: Matrix
) -> float:
    """`decided` has a row for each cut. `chances` are those that deciding so `is_wrong`.

    Errors are few, so their count is mostly luck. The limit is on their expected number, and the
    count only guards against chances that are off: it may rise by one standard error.
    """
    counted, expected = (weights * each / (weights @ each) for each in (is_wrong, chances))
    change = decided * 1.0 - before
    excess = np.maximum(change @ expected, 0)
    excess += np.maximum(change @ counted - np.sqrt(change**2 @ counted**2), 0)
    undecided = ~decided @ (weights * ~is_wrong) / (weights @ ~is_wrong)
    costs = undecided + _ERROR_COST * (decided @ counted) + 1000 * excess
    # Where the labels leave a gap, its middle holds up best on new outputs.
    best = np.flatnonzero(costs <= costs.min() + 1e-9)
    return float(_CUTS[best[len(best) // 2]])
