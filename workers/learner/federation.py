"""The arithmetic of a federated round: a device's update, and the average of several."""

from collections.abc import Sequence

import numpy as np

from remand.schemas.learning import HeadUpdate, Round
from remand.workers.learner.examples import Example, Table
from remand.workers.learner.fitting import HOLD, SHIPPED_DEFECT_SHARE, fit
from remand.workers.review.scoring.head import Matrix
from remand.workers.review.scoring.learned import as_vector, as_weights

MAX_CHANGE = 1.0
# A device's share of the pull towards zero, and its pull towards the round's weights.
_SHARED_HOLD, _ROUND_HOLD = HOLD / 8, 4.0
# A change is left out beyond this many times the usual distance from the median change.
_OUTLYING = 3


def make_update(
    examples: Sequence[Example], start: Round, device: str, is_calibrated: bool = False
) -> HeadUpdate:
    """The head may be used with the configured thresholds, so it keeps to the scorer's scale.

    That of a scorer that `is_calibrated` is the agent's own share of defects.
    """
    share = None if is_calibrated else SHIPPED_DEFECT_SHARE
    vector, hold = as_vector(start.weights), _SHARED_HOLD + _ROUND_HOLD
    change = fit(Table.of(examples), hold, vector * _ROUND_HOLD / hold, share) - vector
    return HeadUpdate(
        agent=start.agent,
        device=device,
        base=start.base,
        round=start.number,
        change=as_weights(_clip(change)),
        labels=len(examples),
    )


def next_round(start: Round, updates: Sequence[HeadUpdate]) -> Round:
    """Nothing that a device says is trusted: its change is clipped again, and its count capped."""
    changes = np.array([_clip(as_vector(update.change)) for update in updates])
    counts = np.array([min(update.labels, 10**6) for update in updates], float)
    distances = np.linalg.norm(changes - np.median(changes, axis=0), axis=1)
    is_kept = distances <= _OUTLYING * np.median(distances)
    shares = np.minimum(counts, np.median(counts)) * is_kept
    vector = as_vector(start.weights) + np.average(changes, axis=0, weights=shares)
    # A higher risk from the scorer must never lower the head's.
    vector[0] = max(vector[0], -1)
    weights = as_weights(vector)
    return Round(agent=start.agent, base=start.base, number=start.number + 1, weights=weights)


def _clip(change: Matrix) -> Matrix:
    return change * (MAX_CHANGE / max(float(np.linalg.norm(change)), MAX_CHANGE))
