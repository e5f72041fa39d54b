"""A Prometheus histogram that takes many values at once."""

import math
import threading
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString


class BulkHistogram(Collector):
    """The client's own takes two locks for each value, which costs a third of what rules do."""

    def __init__(
        self, name: str, meaning: str, label: str, values: Iterable[str], buckets: Sequence[float]
    ) -> None:
        self._name, self._meaning, self._label = name, meaning, label
        self._bounds = [*buckets, math.inf]
        self._series = dict.fromkeys(values, ([0] * len(self._bounds), 0.0))
        self._lock = threading.Lock()

    def observe(self, label_value: str, amounts: Iterable[float]) -> None:
        ordered = sorted(amounts)
        with self._lock:
            counts, total = self._series[label_value]
            pairs = zip(counts, self._bounds, strict=True)
            counts = [count + bisect_right(ordered, bound) for count, bound in pairs]
            self._series[label_value] = counts, total + sum(ordered)

    def collect(self) -> Iterator[HistogramMetricFamily]:
        family = HistogramMetricFamily(self._name, self._meaning, labels=[self._label])
        for label_value, (counts, total) in self._series.items():
            buckets = zip(map(floatToGoString, self._bounds), counts, strict=True)
            family.add_metric([label_value], list(buckets), total)
        yield family
