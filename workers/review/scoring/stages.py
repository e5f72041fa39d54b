"""Which claims the encoder reads, and in what order."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from remand.workers.review.models.pair import Encoder, NliScore
from remand.workers.review.scoring.head import Head
from remand.workers.review.scoring.lexical.analysis import Analysis
from remand.workers.review.scoring.lexical.windows import wide_window

# Words can't show a small edit, so an output this short is read however safe it looks.
_FEW_CLAIMS = 3
# About the most and the least that an encoder says for a claim.
_ACCEPTED, _DOUBTED = NliScore(0.97), NliScore(0.01)


class Stage(NamedTuple):
    """Read up to `reads` claims in all, riskiest first, while a reading is worth its CPU.

    It is if the output's risk is under `most_risk` and the reading could move it by `least_swing`.
    A second, wider reading must be able to lower it by `least_relief`.
    """

    reads: int
    most_risk: float
    least_swing: float
    least_relief: float = 0.2
    least_claim_risk: float = 0.04

    def for_few_claims(self) -> "Stage":
        return Stage(2 * self.reads, self.most_risk, -1, -1, self.least_claim_risk / 5)


def laya_stage(reads: int) -> Stage:
    return Stage(reads, most_risk=0.82, least_swing=0.3)


def referee_stage(reads: int) -> Stage:
    return Stage(reads, most_risk=0.97, least_swing=0.2)


class Scoring:
    """One output's claims. `risks` starts as `lexical`, and changes as the encoder reads them.

    `known` holds the risks that claims had after an earlier reading, which is then not repeated.
    `readings` has an entry for each claim that was read, and None for those.
    """

    def __init__(
        self, analysis: Analysis, head: Head, known: Mapping[int, float] | None = None
    ) -> None:
        self._analysis, self._head, self._known = analysis, head, known or {}
        self._rows = [head.features(comparison) for comparison in analysis.comparisons]
        self.lexical = head.lexical.risks(self._rows)
        self.risks = list(self.lexical)
        self.readings: dict[int, NliScore | None] = {}

    def read(self, stage: Stage, encoder: Encoder, tokens: int) -> None:
        if len(self.lexical) <= _FEW_CLAIMS:
            stage = stage.for_few_claims()
        queue = sorted(range(len(self.lexical)), key=lambda n: -self.lexical[n])
        for n in queue[len(self.readings) : stage.reads]:
            if not self._is_worth_reading(n, stage):
                return
            if n in self._known:
                self.readings[n], self.risks[n] = None, self._known[n]
                continue
            is_decisive = partial(self._could_be_relieved, n, stage)
            reading = self.readings[n] = read_claim(encoder, self._analysis, n, tokens, is_decisive)
            self.risks[n] = self._revised(n, reading)

    def _is_worth_reading(self, claim: int, stage: Stage) -> bool:
        return (
            self.lexical[claim] >= stage.least_claim_risk
            and self._head.reading_joiner.risk(self.risks) < stage.most_risk
            and self._swing(claim, _DOUBTED) >= stage.least_swing
        )

    def _could_be_relieved(self, claim: int, stage: Stage, reading: NliScore) -> bool:
        return self._swing(claim, reading) >= stage.least_relief

    def _swing(self, claim: int, reading: NliScore) -> float:
        """How much higher the output's risk is with this reading than with the claim accepted."""
        others = [*self.risks[:claim], *self.risks[claim + 1 :]]
        risk, relieved = (
            self._head.reading_joiner.risk([*others, self._revised(claim, given)])
            for given in (reading, _ACCEPTED)
        )
        return risk - relieved

    def _revised(self, claim: int, reading: NliScore) -> float:
        return self._head.revise(self._rows[claim], self.lexical[claim], reading)


def read_claim(
    encoder: Encoder,
    analysis: Analysis,
    claim: int,
    tokens: int,
    is_decisive: Callable[[NliScore], bool] = lambda _: True,
) -> NliScore:
    """Doubt is often for want of context, so a doubted claim is read again with twice as much.

    That is skipped where the doubt isn't decisive or a figure is plainly wrong, and for JSON and
    Chinese sources.
    """
    comparison = analysis.comparisons[claim]
    premise, hypothesis = analysis.pair(claim, tokens)
    reading = encoder.read(premise, hypothesis)
    is_prose = not comparison.features["records"] and not comparison.features["unspaced"]
    if reading.entailment < 0.5 and is_prose and not comparison.features["other_numbers"]:
        wider = wide_window(analysis.passages, comparison.ranked, 2 * tokens)
        if len(wider) > 1.2 * len(premise) and is_decisive(reading):
            return max(reading, encoder.read(wider, hypothesis), key=lambda r: r.entailment)
    return reading
