"""The reviewer's own recall and false-alarm rate, from people's labels.

People see mostly the doubtful cases, so a plain count of their labels would mislead. The traffic is
split into strata of known size by verdict and queue, and a label speaks only for its own stratum.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from remand.workers.audit.estimates.cells import Cell, Traffic, count
from remand.workers.audit.estimates.intervals import Estimate

Draws = NDArray[np.float64]

_DRAWS = 4000
# Labels must speak for this much of the passes, or the fails, before a figure is given.
_COVERED = 0.8


class Accuracy(NamedTuple):
    """Shares of the defective outputs, of the sound ones, and of all that got PASS or FAIL.

    `labels` counts those used. `ignored` ones were on cases that someone picked out by hand.
    """

    recall: Estimate
    false_alarm_rate: Estimate
    error_rate: Estimate
    error_draws: Draws
    labels: int
    ignored: int


@dataclass
class _Stratum:
    """Its own verdicts, and the passes without an event that its spot checks stand in for."""

    verdict: str
    size: int = 0
    stands_in_for: float = 0.0
    labelled: int = 0
    defective: int = 0

    def mass(self, verdict: str) -> float:
        return self.size * (self.verdict == verdict) + self.stands_in_for * (verdict == "PASS")


def estimate_accuracy(traffic: Traffic, seed: int = 0) -> Accuracy:
    """INCONCLUSIVE verdicts go to people, so they count as neither hit nor miss."""
    strata = _stratify(traffic)
    size = {verdict: sum(s.mass(verdict) for s in strata) for verdict in ("PASS", "FAIL")}
    draws = _rates(*_posterior(strata, np.random.default_rng(seed)), size)
    points = _rates(*_observed(strata), size)
    recall, false_alarms, errors = map(summarise, points, draws)
    used = sum(s.labelled for s in strata)
    return Accuracy(recall, false_alarms, errors, draws[2], used, len(traffic.labelled) - used)


def summarise(point: Draws, draws: Draws) -> Estimate:
    """The estimate for a point, which may be NaN, and draws from its posterior."""
    draws = draws[np.isfinite(draws)]
    low, high = map(float, np.quantile(draws, [0.025, 0.975])) if len(draws) else (0.0, 1.0)
    if not np.isfinite(value := point.item()):
        return Estimate(None, low, high)
    return Estimate(value, min(low, value), max(high, value))


def _stratify(traffic: Traffic) -> list[_Stratum]:
    strata: dict[tuple[bool, str, str], _Stratum] = {}

    def stratum(cell: Cell) -> _Stratum:
        key = (cell.spot_check == "none", cell.verdict, cell.queue)
        return strata.setdefault(key, _Stratum(cell.verdict))

    unsampled: dict[bool, list[Cell]] = defaultdict(list)
    for cell in sorted(traffic.cells):
        if cell.spot_check == "not_sampled":
            unsampled[cell.probability > 0].append(cell)
        else:
            stratum(cell).size += cell.total
            stratum(cell).stands_in_for += cell.total * (1 / cell.probability - 1)
    for cell, label, in_sample, _ in traffic.labelled:
        if cell.spot_check != "not_sampled" and (in_sample or cell.queue) and stratum(cell).size:
            stratum(cell).labelled += 1
            stratum(cell).defective += label == "FAIL"

    expected = sum(s.stands_in_for for s in strata.values())
    for each in strata.values():
        each.stands_in_for *= count(unsampled[True]) / (expected or 1)
    beyond_reach = count(unsampled[False]) + (0 if expected else count(unsampled[True]))
    return [*strata.values(), _Stratum("PASS", beyond_reach)]


def _observed(strata: list[_Stratum]) -> tuple[Draws, Draws]:
    """The defects caught and missed, each NaN if the labels cover too little of that side."""

    def share(stratum: _Stratum) -> float:
        """A small stratum that no label fell in borrows from those with the same verdict."""
        alike = [s for s in strata if s.verdict == stratum.verdict and s.labelled]
        known = [stratum] if stratum.labelled else alike
        if not known:
            return {"PASS": 0.0, "FAIL": 1.0}.get(stratum.verdict, 0.5)
        weights = [s.size + s.stands_in_for for s in known]
        return float(np.average([s.defective / s.labelled for s in known], weights=weights))

    def covered(verdict: str) -> bool:
        labelled = sum(s.mass(verdict) for s in strata if s.labelled)
        return labelled >= _COVERED * sum(s.mass(verdict) for s in strata)

    shares = np.array([share(s) for s in strata])
    caught, missed = _defects(strata, shares, np.array([s.stands_in_for for s in strata]))
    return np.where(covered("FAIL"), caught, np.nan), np.where(covered("PASS"), missed, np.nan)


def _posterior(strata: list[_Stratum], random: np.random.Generator) -> tuple[Draws, Draws]:
    """Draws of the defects caught and missed."""
    shape = (_DRAWS, len(strata))
    defective = np.array([s.defective for s in strata])
    sound = np.array([s.labelled for s in strata]) - defective
    # Jeffreys' prior: a stratum without labels could hold any share of defects.
    shares = random.beta(defective + 0.5, sound + 0.5, shape)
    # Spot checks are a sample too, so how the undrawn passes divide among strata is uncertain.
    expected = np.array([s.stands_in_for for s in strata])
    sizes = np.array([max(s.size, 1) for s in strata])
    stand_ins = expected * random.gamma(sizes, 1 / sizes, shape)
    if expected.any():
        stand_ins *= expected.sum() / stand_ins.sum(axis=1, keepdims=True)
    return _defects(strata, shares, stand_ins)


def _defects(strata: list[_Stratum], shares: Draws, stand_ins: Draws) -> tuple[Draws, Draws]:
    """The defects caught and missed, if these shares of each stratum's unlabelled are defective."""
    unlabelled = np.array([max(0, s.size - s.labelled) for s in strata])
    own = np.array([s.defective for s in strata]) + unlabelled * shares
    fails, passes = (np.array([s.verdict == side for s in strata]) for side in ("FAIL", "PASS"))
    return (own * fails).sum(axis=-1), (own * passes + stand_ins * shares).sum(axis=-1)


def _rates(caught: Draws, missed: Draws, size: dict[str, float]) -> tuple[Draws, Draws, Draws]:
    false_alarms, decided = np.maximum(size["FAIL"] - caught, 0), size["FAIL"] + size["PASS"]
    with np.errstate(invalid="ignore", divide="ignore"):
        return (
            caught / (caught + missed),
            false_alarms / (false_alarms + np.maximum(size["PASS"] - missed, 0)),
            (false_alarms + missed) / decided,
        )
