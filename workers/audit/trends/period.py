"""A stretch of whole hours, and the one of the same length before it."""

import math
from typing import NamedTuple

from remand.schemas.errors import RemandError
from remand.schemas.times import DAY_S, HOUR_S

_MAX_POINTS = 32
_STEPS_H = (1, 2, 3, 4, 6, 12, 24)
_LATEST_S = 250_000_000_000


class BadPeriod(RemandError):
    """A time range that can't be shown."""


class Period(NamedTuple):
    since_s: float
    until_s: float

    @classmethod
    def between(cls, since_s: float, until_s: float) -> "Period":
        """The whole hours that hold the range."""
        if not 0 <= since_s < until_s < _LATEST_S:
            raise BadPeriod("a time range must start before it ends, and no earlier than 1970")
        return cls(since_s // HOUR_S * HOUR_S, math.ceil(until_s / HOUR_S) * HOUR_S)

    @classmethod
    def last(cls, length_s: float, until_s: float) -> "Period":
        """Of this length in whole hours, ending with the hour that holds `until_s`."""
        end_s = math.ceil(until_s / HOUR_S) * HOUR_S
        return cls.between(end_s - math.ceil(length_s / HOUR_S) * HOUR_S, end_s)

    @property
    def length_s(self) -> float:
        return self.until_s - self.since_s

    @property
    def before(self) -> "Period":
        return Period(self.since_s - self.length_s, self.since_s)

    @property
    def step_s(self) -> int:
        """The time that one point of a chart stands for."""
        steps = (hours * HOUR_S for hours in _STEPS_H)
        days = math.ceil(self.length_s / _MAX_POINTS / DAY_S)
        return next((s for s in steps if self.length_s / s <= _MAX_POINTS), days * DAY_S)

    @property
    def points(self) -> int:
        """In each of the two periods. They are counted outward from where the two meet."""
        return math.ceil(self.length_s / self.step_s)

    def start_of(self, point: int) -> float:
        """Points are numbered through both periods."""
        return max(self.before.since_s, self.since_s + (point - self.points) * self.step_s)
