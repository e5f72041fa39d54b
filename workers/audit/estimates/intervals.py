"""A 95% interval for the number of defects in strata that were sampled at different rates."""

import math
from collections.abc import Sequence
from typing import NamedTuple

_Z = 1.959964


class Estimate(NamedTuple):
    """A share and its 95% interval. `value` is None where the data only bound it."""

    value: float | None
    low: float
    high: float


class Stratum(NamedTuple):
    """`share` of a sample was defective. One sampled unit stands for `weight` unseen ones."""

    size: float
    share: float
    weight: float


def score_bound(strata: Sequence[Stratum], *, upper: bool) -> float:
    """One end of the score interval for the total. For one stratum this is Wilson's interval.

    Variance is taken at the hypothesis, not from the sample, so a thinly sampled stratum in which
    no defect happened to show still widens the interval.
    """

    def total(multiplier: float) -> float:
        return sum(s.size * _likeliest_share(s.share, multiplier * s.weight) for s in strata)

    observed, sign = total(0), -1 if upper else 1
    low, high = 1e-12, 1e12
    for _ in range(40):
        middle = math.sqrt(low * high)
        # At the constrained maximum, the squared score statistic comes down to this product.
        if middle * abs(observed - total(sign * middle)) < _Z**2:
            low = middle
        else:
            high = middle
    return total(sign * high)


def _likeliest_share(share: float, multiplier: float) -> float:
    """The root in [0, 1] of share - p = multiplier * p * (1 - p), in a precise form."""
    root = math.sqrt(max(0.0, (1 + multiplier) ** 2 - 4 * multiplier * share))
    if multiplier > -1:
        return 2 * share / (1 + multiplier + root)
    return (1 + multiplier - root) / (2 * multiplier)
