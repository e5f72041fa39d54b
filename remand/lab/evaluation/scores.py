"""Figures of merit, each with a 95% interval from a bootstrap over groups.

Answers that share a source err together, so resampling single rows would flatter the intervals.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

CALIBRATION_BINS = 10
_RESAMPLES = 1000
TITLES = {
    "precision": "Precision",
    "recall": "Recall",
    "false_alarm_rate": "False alarms",
    "f1": "F1",
    "auroc": "AUROC",
    "calibration_error": "Calibration error",
    "span_overlap": "Span overlap",
    "escalated": "Escalated",
}


class Estimate(Struct):
    value: float
    low: float
    high: float


class Scores(Struct, kw_only=True):
    """A figure is None where it is undefined, such as recall with no defects."""

    events: int
    defects: int
    flagged: int
    precision: Estimate | None
    recall: Estimate | None
    false_alarm_rate: Estimate | None
    f1: Estimate | None
    auroc: Estimate | None
    calibration_error: Estimate | None
    span_overlap: Estimate | None
    escalated: Estimate | None


class Outcomes(Struct, kw_only=True):
    """One entry for each event. `risk` is NaN where no model looked.

    `span_both` counts the characters that both a label and an issue mark, and `span_total` those
    that each marks, added up.
    """

    defective: Flags
    flagged: Flags
    risk: Floats
    escalated: Flags
    span_both: Floats
    span_total: Floats
    group: NDArray[np.str_]

    def only(self, rows: Sequence[int]) -> "Outcomes":
        return Outcomes(**{name: getattr(self, name)[rows] for name in self.__struct_fields__})


def score(outcomes: Outcomes) -> Scores:
    figures = _Figures(outcomes)
    _, group = np.unique(outcomes.group, return_inverse=True)
    groups = int(group.max()) + 1
    random = np.random.default_rng(0)
    resampled = np.array(
        [
            figures(np.bincount(random.integers(groups, size=groups), minlength=groups)[group])
            for _ in range(_RESAMPLES)
        ]
    )
    values = figures(np.ones_like(group))
    return Scores(
        events=len(group),
        defects=int(outcomes.defective.sum()),
        flagged=int(outcomes.flagged.sum()),
        **{name: _estimate(values[i], resampled[:, i]) for i, name in enumerate(TITLES)},
    )


def risk_bins(risk: Floats) -> NDArray[np.int64]:
    return np.minimum(risk * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(np.int64)


def auroc(defective: ArrayLike, risk: ArrayLike) -> float:
    """The chance that a defective output has a higher risk than a sound one."""
    ranks = np.unique(np.asarray(risk), return_inverse=True)[1]
    return _ranked_auroc(ranks, np.asarray(defective, bool), np.ones(len(ranks), np.int64))


def _ranked_auroc(
    ranks: NDArray[np.intp], defective: NDArray[np.bool_], weight: NDArray[np.int64]
) -> float:
    bad, good = np.bincount(ranks, weight * defective), np.bincount(ranks, weight * ~defective)
    # A defect outranks the sound events below it, and half of those level with it.
    return _ratio(float(bad @ (np.cumsum(good) - good / 2)), bad.sum() * good.sum())


class _Figures:
    """The figures of TITLES under any weighting of the events, in time linear in their number."""

    def __init__(self, o: Outcomes) -> None:
        caught, false_alarm = o.flagged & o.defective, o.flagged & ~o.defective
        columns = [caught, false_alarm, o.defective, o.escalated, o.span_both, o.span_total]
        self._columns = np.array(columns, np.float64)
        self._scored = ~np.isnan(o.risk)
        self._risk, self._defective = o.risk[self._scored], o.defective[self._scored]
        self._rank = np.unique(self._risk, return_inverse=True)[1]
        self._bin = risk_bins(self._risk)

    def __call__(self, weight: NDArray[np.int64]) -> list[float]:
        caught, false_alarms, defects, escalated, both, marked = self._columns @ weight
        total, scored = weight.sum(), weight[self._scored]
        gaps = np.bincount(self._bin, scored * (self._risk - self._defective))
        return [
            _ratio(caught, caught + false_alarms),
            _ratio(caught, defects),
            _ratio(false_alarms, total - defects),
            _ratio(2 * caught, caught + false_alarms + defects),
            _ranked_auroc(self._rank, self._defective, scored),
            _ratio(np.abs(gaps).sum(), scored.sum()),
            _ratio(2 * both, marked),
            _ratio(escalated, total),
        ]


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan


def _estimate(value: float, resampled: Floats) -> Estimate | None:
    if np.isnan(value):
        return None
    low, high = np.nanpercentile(resampled, [2.5, 97.5])
    return Estimate(round(value, 4), round(float(low), 4), round(float(high), 4))
