"""Whether a rate has really changed, or only by as much as it always does."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import NormalDist, fmean, median
from typing import NamedTuple

# A count of hits, and of the outputs that they are among.
Share = tuple[float, float]

# The chance, over all the agents together, that pure chance is called a change for the worse.
FALSE_ALARMS = 0.01

# With a million outputs, the least drift is more than chance. It must also matter.
_LEAST_POINTS = 0.01
_LEAST_ODDS_RATIO = 1.3
_FEWEST_OUTPUTS = 20
_COARSE = 4
_CHI_SQUARED_MEDIAN = 0.455
_OUTLIER = 20


class Change(NamedTuple):
    """`direction` is up, down, steady, or unknown where a period has too few outputs.

    `excess` is the number of hits beyond those that the earlier rate would have given.
    """

    before: float | None
    now: float | None
    direction: str
    excess: float = 0.0


def rate_change(points: Sequence[Share], comparisons: int = 1) -> Change:
    """`points` runs through both periods. `comparisons` is how many are looked at together."""
    half = len(points) // 2
    before, now = total(points[:half]), total(points[half:])
    if min(before[1], now[1]) < _FEWEST_OUTPUTS:
        return Change(rate(before), rate(now), "unknown")
    old, new = before[0] / before[1], now[0] / now[1]
    needed = NormalDist().inv_cdf(1 - FALSE_ALARMS / comparisons) ** 2
    is_real = (
        abs(new - old) >= _LEAST_POINTS
        and abs(_log_odds(now) - _log_odds(before)) >= math.log(_LEAST_ODDS_RATIO)
        and deviance(before, now) >= needed * _dispersion(points)
    )
    direction = "steady" if not is_real else "up" if new > old else "down"
    return Change(old, new, direction, (new - old) * now[1])


def onset(points: Sequence[Share]) -> int:
    """The point from which a rate that has risen was higher."""

    def fit(place: int) -> float:
        before, after = total(points[:place]), total(points[place:])
        return deviance(before, after) if (rate(after) or 0) > (rate(before) or 0) else 0.0

    return max(reversed(range(1, len(points))), key=fit)


def rate(share: Share) -> float | None:
    return share[0] / share[1] if share[1] else None


def total(shares: Sequence[Share]) -> Share:
    return sum(hits for hits, _ in shares), sum(size for _, size in shares)


def deviance(first: Share, second: Share) -> float:
    """The evidence that two rates differ. By chance alone it is a squared standard normal."""
    return max(
        0.0,
        2
        * (
            _log_likelihood(first)
            + _log_likelihood(second)
            - _log_likelihood(total([first, second]))
        ),
    )


def _log_likelihood(share: Share) -> float:
    hits, size = share
    return sum(count * math.log(count / size) for count in (hits, size - hits) if count > 0)


def _log_odds(share: Share) -> float:
    return math.log((share[0] + 0.5) / (share[1] - share[0] + 0.5))


def _dispersion(points: Sequence[Share]) -> float:
    """How many times more the rate varies than that of independent outputs would.

    Failures come in bursts and some days are harder than others, so this is measured at two scales.
    """
    # From both ends, so that no coarse point has a foot in each period.
    half = len(points) // 2
    edges = sorted({0, *range(half % _COARSE, len(points), _COARSE), len(points)})
    coarse = [total(points[start:end]) for start, end in pairwise(edges)]
    return max(1.0, _step_dispersion(points), _step_dispersion(coarse))


def _step_dispersion(points: Sequence[Share]) -> float:
    """From the steps between neighbours, which a lasting change disturbs only once."""
    steps = [deviance(*pair) for pair in pairwise(point for point in points if point[1])]
    if len(steps) < 5:
        return 1.0
    usual = max(median(steps), _CHI_SQUARED_MEDIAN)
    return fmean(step for step in steps if step <= _OUTLIER * usual)
