"""One agent's recent defects against its usual ones, and how alarming the difference is."""

import math
from collections import defaultdict
from dataclasses import dataclass

from msgspec import Struct

from remand.schemas.config.monitor import MonitorSettings
from remand.schemas.verdict import Sampling

_BUCKETS = 30
_STANDARD_ERRORS = 2.0
# `usual_defect_rate` weighs as much as this many verdicts.
_PRIOR_VERDICTS = 50


class Observation(Struct):
    """The fields of a verdict that the monitor reads."""

    agent: str
    verdict: str
    revision: int = 1
    sampling: Sampling | None = None

    @property
    def counts(self) -> bool:
        return self.revision == 1 and self.verdict in ("PASS", "FAIL")

    @property
    def defects(self) -> float:
        """A failed spot check stands for all the passes that were not drawn.

        Counted once, it would make more sampling look like worse quality, and so feed itself.
        """
        if self.verdict != "FAIL":
            return 0.0
        drawn = self.sampling and self.sampling.status == "checked" and self.sampling.probability
        return 1 / drawn if drawn else 1.0


@dataclass
class _Tally:
    verdicts: float = 0.0
    defects: float = 0.0
    variance: float = 0.0


class Trend:
    """`alarm` runs from 0, the base rate, to 1, the maximum. It jumps up and glides down."""

    def __init__(self, settings: MonitorSettings, now: float) -> None:
        self.alarm = 0.0
        self.recent_rate = 0.0
        self.usual_rate = settings.usual_defect_rate
        self.last_seen_at = self._updated_at = now
        self._settings = settings
        self._bucket_s = settings.window_s / _BUCKETS
        self._window: defaultdict[int, _Tally] = defaultdict(_Tally)
        self._past = _Tally()

    def add(self, defects: float, at: float) -> None:
        tally = self._window[int(at / self._bucket_s)]
        tally.verdicts += 1
        tally.defects += defects
        tally.variance += defects**2
        self.last_seen_at = max(self.last_seen_at, at)

    def update(self, now: float) -> None:
        settings = self._settings
        elapsed_s, self._updated_at = max(0.0, now - self._updated_at), now
        self._age(now, elapsed_s)
        prior = _PRIOR_VERDICTS * settings.usual_defect_rate
        usual = (self._past.defects + prior) / (self._past.verdicts + _PRIOR_VERDICTS)
        self.usual_rate = min(1.0, usual)
        verdicts = sum(tally.verdicts for tally in self._window.values()) or 1
        defects = sum(tally.defects for tally in self._window.values())
        error = math.sqrt(sum(tally.variance for tally in self._window.values()))
        self.recent_rate = min(1.0, defects / verdicts)
        # Only the part of a rise that chance can't explain, so two bad answers alarm nobody.
        rise = (defects - _STANDARD_ERRORS * error) / verdicts - self.usual_rate
        relaxed = self.alarm - elapsed_s / settings.relax_s
        self.alarm = max(0.0, relaxed, min(1.0, rise / settings.full_rise))

    def _age(self, now: float, elapsed_s: float) -> None:
        kept = math.exp(-elapsed_s / self._settings.baseline_s)
        self._past.verdicts *= kept
        self._past.defects *= kept
        oldest = int(now / self._bucket_s) - _BUCKETS
        for bucket in [bucket for bucket in self._window if bucket < oldest]:
            tally = self._window.pop(bucket)
            self._past.verdicts += tally.verdicts
            self._past.defects += tally.defects
