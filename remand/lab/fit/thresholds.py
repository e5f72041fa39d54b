"""Choosing the three thresholds from out-of-fold risks."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from remand.workers.review.scoring.head import Matrix

Flags = NDArray[np.bool_]
_GRID = np.round(np.arange(0, 1.005, 0.01), 2)


class Risks(NamedTuple):
    """Each event's risk after Laya's look and after the referee's, and its label."""

    laya: Matrix
    referee: Matrix
    fails: Flags

    def where(self, chosen: Flags) -> "Risks":
        return Risks(self.laya[chosen], self.referee[chosen], self.fails[chosen])


class Thresholds(NamedTuple):
    pass_below: float
    threshold: float
    fail_above: float

    def escalated(self, risks: Risks) -> Flags:
        return (risks.laya >= self.pass_below) & (risks.laya < self.fail_above)

    def final_risk(self, risks: Risks) -> Matrix:
        return np.where(self.escalated(risks), risks.referee, risks.laya)

    def flagged(self, risks: Risks) -> Flags:
        return np.where(
            self.escalated(risks), risks.referee >= self.threshold, risks.laya >= self.fail_above
        )


def f1(flagged: Flags, fails: Flags) -> float:
    return float(2 * (flagged & fails).sum() / max(flagged.sum() + fails.sum(), 1))


def choose_thresholds(risks: Risks, most_escalated: float, most_missed: float | None) -> Thresholds:
    """The best F1, or the fewest flags that miss no more than `most_missed` of the defects."""
    candidates = [_band(risks, float(cut), most_escalated) for cut in _GRID]
    if most_missed is not None:
        allowed = most_missed * risks.fails.sum()
        return max(
            (c for c in candidates if (risks.fails & ~c.flagged(risks)).sum() <= allowed),
            key=lambda candidate: candidate.threshold,
        )
    scores = [f1(candidate.flagged(risks), risks.fails) for candidate in candidates]
    # The peak of a smoothed curve holds up better on new events than the highest single point.
    smooth = np.convolve(np.pad(scores, 5, "edge"), np.hanning(11), "valid")
    best = np.flatnonzero(smooth >= smooth.max() - 1e-9)
    return candidates[int(best[len(best) // 2])]


def _band(risks: Risks, threshold: float, most_escalated: float) -> Thresholds:
    """The widest band around the threshold, even in log-odds, that escalates few enough."""
    chosen = Thresholds(threshold, threshold, threshold)
    for odds in np.exp(np.arange(0.05, 1.5, 0.05)):
        low, high = (
            round(float(threshold * k / (threshold * k + 1 - threshold)), 2)
            for k in (1 / odds, odds)
        )
        wider = Thresholds(low, threshold, high)
        if wider.escalated(risks).mean() > most_escalated:
            break
        chosen = wider
    return chosen
