"""Traffic that the shipped head can't get right, and rows of numbers with a known answer."""

import numpy as np

from remand.schemas.event import Event, Source
from remand.schemas.learning import LearnedHead
from remand.workers.learner.examples import Example, Scored
from remand.workers.review.scoring.learned import INPUTS, base_of
from remand.workers.review.scoring.phrases import phrases_of

LEXICAL = {"rules": [], "laya": {"backend": "lexical"}, "sampling": {"rate": 0}}


def answer(n, wordy):
    """Either copies its source. The agent's owners fail the wordy one, which has two claims."""
    facts = [f"The zebrafinch plan takes returns for {n + 10} days.", "Parcels ship from Leeds."]
    output, source = " ".join(facts[: 1 + wordy]), Source(" ".join(facts))
    return Event(id=f"e{n}", agent="bot", output=output, sources=[source])


def strict_head(policies, **fields):
    """It fails whatever it sees."""
    policy = policies.configured("bot")
    defaults = {"agent": "bot", "number": 1, "version": "strict", "weights": {"bias": 30.0}}
    defaults |= {"base": base_of(policy.settings.laya, policy.scorer)}
    return LearnedHead(**{**defaults, "pass_below": 0.3, "fail_above": 0.6, **fields})


def rows(count, seed=0, shift=0.0, has_judge=False):
    """The label follows an input to which the configured scorer gives no weight."""
    chance = np.random.default_rng(seed)
    inputs = np.zeros((count, len(INPUTS)), np.float32)
    inputs[:, :6] = chance.normal(shift, 1, (count, 6))
    inputs[:, 1] = 1
    fails = 3 * inputs[:, 2] + inputs[:, 0] + chance.logistic(size=count) > 1
    pairs = zip(inputs, fails.tolist(), strict=True)
    return [
        Example(Scored(row, phrases_of([]), True, True, False, has_judge), label)
        for row, label in pairs
    ]
