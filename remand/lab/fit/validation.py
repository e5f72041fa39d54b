"""Cross-validation by group, with thresholds chosen inside the folds."""

from collections.abc import Sequence

import numpy as np

from remand.lab.evaluation.scores import auroc
from remand.lab.fit.examples import Example, fold_of
from remand.lab.fit.fitting import Looks, fit_head, look
from remand.lab.fit.thresholds import Risks, Thresholds, choose_thresholds, f1
from remand.schemas.config.laya import LayaSettings
from remand.workers.review.models.pair import Encoder
from remand.workers.review.scoring.head import Head

FOLDS = 5
# The target is 30%, and new traffic varies.
MAX_ESCALATED = 0.25
Trial = tuple[Example, Head, Looks]


def cross_validate(
    examples: Sequence[Example], encoder: Encoder, settings: LayaSettings
) -> list[Trial]:
    """Each example as seen by a head that was fitted without its group."""
    trials = []
    for fold in range(FOLDS):
        head = fit_head([e for e in examples if fold_of(e.group, FOLDS) != fold], encoder, settings)
        held_out = [e for e in examples if fold_of(e.group, FOLDS) == fold]
        trials += [(e, head, look(e, head, encoder, settings)) for e in held_out]
    return trials


def risks_of(trials: Sequence[Trial], lexical: bool = False) -> Risks:
    fails = np.array([example.fails for example, _, _ in trials])
    if lexical:
        alone = np.array([head.lexical_joiner.risk(looks.lexical) for _, head, looks in trials])
        return Risks(alone, alone, fails)
    return Risks(
        np.array([head.reading_joiner.risk(looks.laya) for _, head, looks in trials]),
        np.array([head.reading_joiner.risk(looks.referee) for _, head, looks in trials]),
        fails,
    )


def nested_thresholds(trials: Sequence[Trial], lexical: bool = False) -> list[Thresholds]:
    """For each fold, the thresholds that the other folds' risks suggest."""
    risks = risks_of(trials, lexical)
    folds = np.array([fold_of(example.group, FOLDS) for example, _, _ in trials])
    return [choose_thresholds(risks.where(folds != n), MAX_ESCALATED, None) for n in range(FOLDS)]


def measure(
    trials: Sequence[Trial], thresholds: Sequence[Thresholds], lexical: bool = False
) -> dict[str, float]:
    """`thresholds` has an entry for each fold."""
    risks = risks_of(trials, lexical)
    folds = [fold_of(example.group, FOLDS) for example, _, _ in trials]
    flagged, escalated, risk = (
        np.choose(folds, [outcome(chosen, risks) for chosen in thresholds])
        for outcome in (Thresholds.flagged, Thresholds.escalated, Thresholds.final_risk)
    )
    reads = np.where(escalated, *np.array([(k.referee_reads, k.laya_reads) for *_, k in trials]).T)
    bins = np.minimum((risk * 10).astype(int), 9)
    return {
        "events": len(trials),
        "f1": f1(flagged.astype(bool), risks.fails),
        "recall": float(flagged[risks.fails].mean()),
        "false_alarms": float(flagged[~risks.fails].mean()),
        "auroc": auroc(risks.fails, risk),
        "calibration": float(abs(np.bincount(bins, risk - risks.fails)).sum() / len(risk)),
        "escalated": float(escalated.mean()),
        "reads": 0 if lexical else float(reads.mean()),
    }
