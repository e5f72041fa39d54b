"""Choosing thresholds from out-of-fold risks, and what they then make of each event."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from remand.workers.review.scoring.head import Matrix

Flags = NDArray[np.bool_]
_GRID = np.round(np.arange(0.01, 1.005, 0.01), 2)
# Each FAIL starts a correction or blocks an answer.
_MAX_FALSE_ALARMS = 0.05
_MISSED = 0.15


class Risks(NamedTuple):
    """Each event's risk after Laya's look and after the referee's, and its label."""

    laya: Matrix
    referee: Matrix
    fails: Flags

    def where(self, chosen: Flags) -> "Risks":
        return Risks(self.laya[chosen], self.referee[chosen], self.fails[chosen])


class Thresholds(NamedTuple):
    pass_below: float
    fail_above: float
    threshold: float | None = None

    def escalated(self, risks: Risks) -> Flags:
        return (risks.laya >= self.pass_below) & (risks.laya < self.fail_above)

    def failed(self, risks: Risks) -> Flags:
        last = self.fail_above if self.threshold is None else self.threshold
        return np.where(self.escalated(risks), risks.referee >= last, risks.laya >= self.fail_above)

    def passed(self, risks: Risks) -> Flags:
        last = self.pass_below if self.threshold is None else self.threshold
        return np.where(self.escalated(risks), risks.referee < last, risks.laya < self.pass_below)


def f1(flagged: Flags, fails: Flags) -> float:
    return float(2 * (flagged & fails).sum() / max(flagged.sum() + fails.sum(), 1))


def choose_thresholds(
    risks: Risks, most_escalated: float, most_missed: float | None, two_way: bool = False
) -> Thresholds:
    """FAIL from where few sound outputs reach, and PASS below where few defects lie.

    Unless `most_missed` is given, passing gives way where too many would be in doubt.
    """
    sound, defective = risks.referee[~risks.fails], risks.referee[risks.fails]
    fail_above = float(next((c for c in _GRID if (sound >= c).mean() <= _MAX_FALSE_ALARMS), 1))
    allowed = _MISSED if most_missed is None else most_missed
    pass_below = float(max((c for c in _GRID if (defective < c).mean() <= allowed), default=0))
    if pass_below >= fail_above:
        # The labels are parted by a gap, whose middle holds up best on new events.
        pass_below = fail_above = round((pass_below + fail_above) / 2, 2)
    while Thresholds(pass_below, fail_above).escalated(risks).mean() > most_escalated:
        if most_missed is None:
            pass_below = round(pass_below + 0.01, 2)
        else:
            fail_above = round(fail_above - 0.01, 2)
    if not two_way:
        return Thresholds(pass_below, fail_above)
    cuts = _GRID[(pass_below <= _GRID) & (fail_above >= _GRID)].tolist() or [pass_below]
    best = max(cuts, key=lambda cut: f1(risks.referee >= cut, risks.fails))
    return Thresholds(pass_below, fail_above, best if most_missed is None else pass_below)
