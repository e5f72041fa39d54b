"""A series as SVG paths. A point is one unit wide, and the chart is 100 high."""

import math
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from remand.operations import wording
from remand.workers.audit.trends.overview import Score
from remand.workers.audit.trends.series import Counts

Value = float | None


class Measure(NamedTuple):
    """`least_top` keeps a trifle from filling the chart."""

    title: str
    value: Callable[[Counts], Value]
    words: Callable[[float], str]
    least_top: float
    is_line: bool = False


def _share(hits: int, counts: Counts) -> Value:
    return hits / counts.outputs if counts.outputs else None


_whole = "{:,.0f}".format
MEASURES = {
    "outputs": Measure("Outputs", lambda c: c.outputs, _whole, 2),
    "failed": Measure("Failed", lambda c: _share(c.failed, c), wording.percent, 0.2, True),
    "doubted": Measure("In doubt", lambda c: _share(c.doubted, c), wording.percent, 0.2, True),
    "corrected": Measure("Corrected", lambda c: c.corrected, _whole, 2),
    "usd": Measure("Judge cost", lambda c: c.usd, wording.dollars, 0.01),
}


class Chart(NamedTuple):
    """The first half of `values` is the period before."""

    values: Sequence[Value]
    words: Callable[[float], str]
    bottom: float
    top: float
    is_line: bool

    def y(self, value: float) -> float:
        return round(100 - 100 * (value - self.bottom) / (self.top - self.bottom), 1)

    def paths(self, now: bool) -> tuple[str, str]:
        """The filled shape and the line of one period."""
        half = len(self.values) // 2
        points = list(enumerate(self.values))[half * now : half * (now + 1)]
        if not self.is_line:
            # The least count still shows.
            bars = (f"M{x}.1 100V{min(self.y(v), 97)}h.8V100z" for x, v in points if v)
            return "".join(bars), ""
        shape = line = ""
        for _, run in groupby(points, lambda point: point[1] is None):
            if known := [(x, self.y(value)) for x, value in run if value is not None]:
                (first, start), (last, end) = known[0], known[-1]
                through = "".join(f"L{x}.5 {y}" for x, y in known)
                line += (edge := f"M{first} {start}{through}L{last + 1} {end}")
                shape += f"{edge}V100H{first}z"
        return shape, line


def chart_of(points: Sequence[Counts], name: str) -> Chart:
    measure = MEASURES[name]
    values = [measure.value(point) for point in points]
    highest = max(measure.least_top, *(value or 0 for value in values))
    return Chart(values, measure.words, 0, _round_up(highest), measure.is_line)


def score_chart(score: Score) -> Chart:
    return Chart(score.means, "{:.2f}".format, 1, 5, True)


def _round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 2, 4, 6, 8, 10) if step * unit >= value * 0.999)
