"""Which claims the encoder reads, and in what order."""

from collections.abc import Mapping
from typing import NamedTuple

from remand.schemas.escalation import ScoredClaim
from remand.workers.review.models.pair import Encoder, NliScore
from remand.workers.review.scoring.head import Head
from remand.workers.review.scoring.lexical.analysis import Analysis
from remand.workers.review.scoring.translation import UNREAD_RISK, Translated, Translations

# Words can't show a small edit, so an output this short is read however safe it looks.
_FEW_CLAIMS = 3
# About the most and the least that an encoder says for a claim.
_ACCEPTED, _DOUBTED = NliScore(0.97, 0, 0), NliScore(0.03, 0, 0.4)
_MAX_TRANSLATED = 16


class Stage(NamedTuple):
    """Read up to `reads` claims in all, riskiest first, while a reading is worth its CPU.

    It is if the output's risk is under `most_risk`, the claim's is at least `least_claim_risk`,
    and the reading could move the output's by `least_swing`.
    """

    reads: int
    most_risk: float
    least_swing: float
    least_claim_risk: float

    def for_few_claims(self) -> "Stage":
        return Stage(
            2 * self.reads, self.most_risk, self.least_swing / 2, self.least_claim_risk / 4
        )


def laya_stage(reads: int) -> Stage:
    return Stage(reads, most_risk=0.9, least_swing=0.3, least_claim_risk=0.05)


def referee_stage(reads: int) -> Stage:
    return Stage(reads, most_risk=0.97, least_swing=0.15, least_claim_risk=0.04)


class Scoring:
    """One output's claims. `risks` starts as `lexical`, and changes as the encoder reads them.

    `known` holds the claims of an earlier reading, which is then not repeated. `readings` has an
    entry for each claim that was read. `foreign` numbers those in another language than the
    evidence, which the encoder can't read.
    """

    def __init__(
        self, analysis: Analysis, head: Head, known: Mapping[int, ScoredClaim] | None = None
    ) -> None:
        self.analysis, self._head, self._known = analysis, head, known or {}
        self.rows = [head.features(claim) for claim in analysis.claims]
        self.lexical = head.lexical.risks(self.rows)
        self.risks = list(self.lexical)
        self.readings: dict[int, NliScore | ScoredClaim] = {}
        self.foreign = [
            n
            for n, row in enumerate(self.rows)
            if row["foreign"]
            and row["aside"] < 0.5
            and not (analysis.claims[n].action and row["action"] > 0.5)
        ]

    def translate(self, translations: Translations | None) -> None:
        """A claim may still rest on a piece in its own language, so its risk can only fall."""
        passages = self.analysis.document.index.passages
        for count, n in enumerate(sorted(self.foreign, key=lambda n: -self.lexical[n])):
            claim, found = self.analysis.claims[n], Translated(UNREAD_RISK)
            if translations and count < _MAX_TRANSLATED:
                found = translations.read(claim, passages)
            is_native = claim.features["new_share"] < 0.3 and found.risk <= UNREAD_RISK
            self.risks[n] = min(self.lexical[n], found.risk) if is_native else found.risk
            if found.passage and not is_native:
                claim.evidence = [found.passage]

    def read(self, stage: Stage, encoder: Encoder, tokens: int) -> None:
        if self.rows and self.rows[0]["claims"] <= _FEW_CLAIMS:
            stage = stage.for_few_claims()
        queue = sorted(
            set(range(len(self.rows))).difference(self.foreign), key=lambda n: (-self.lexical[n], n)
        )
        for n in queue[len(self.readings) : stage.reads]:
            if not self._is_worth_reading(n, stage):
                return
            if n in self._known:
                self.readings[n], self.risks[n] = self._known[n], self._known[n].risk
            else:
                reading = self.readings[n] = encoder.read(*self.analysis.pair(n, tokens))
                self.risks[n] = self._revised(n, reading)

    def _is_worth_reading(self, claim: int, stage: Stage) -> bool:
        if self.lexical[claim] < stage.least_claim_risk:
            return False
        others = [*self.risks[:claim], *self.risks[claim + 1 :]]
        doubted, accepted = (
            self._head.reading_joiner.risk([*others, self._revised(claim, reading)])
            for reading in (_DOUBTED, _ACCEPTED)
        )
        # A high risk is worth a reading only if that could clear the output.
        is_settled = (
            self._head.reading_joiner.risk(self.risks) >= stage.most_risk and accepted > 0.6
        )
        return not is_settled and doubted - accepted >= stage.least_swing

    def _revised(self, claim: int, reading: NliScore) -> float:
        return self._head.revise(self.rows[claim], self.lexical[claim], reading)
