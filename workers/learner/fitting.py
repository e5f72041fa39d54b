"""Fitting a head's weights to labelled outputs."""

import numpy as np
from scipy import sparse

from remand.schemas.learning import PHRASE_BUCKETS
from remand.workers.learner.examples import Table
from remand.workers.learner.logistic import fit_logistic
from remand.workers.review.scoring.head import Matrix, logit
from remand.workers.review.scoring.learned import INPUTS, as_vector
from remand.workers.review.scoring.phrases import pack

# How hard each weight is held to zero, which is the configured scorer.
HOLD, _PHRASE_HOLD = 0.5, 3.0
# The shipped scorer's risks are those of traffic with this share of defects.
SHIPPED_DEFECT_SHARE = 1 / 3
# A pair of words that fewer conversations have is no habit, and may be someone's name.
_LEAST_GROUPS = 3


def fit(
    table: Table,
    hold: float = HOLD,
    start: Matrix | float = 0,
    defect_share: float | None = SHIPPED_DEFECT_SHARE,
) -> Matrix:
    """The weights of the inputs alone, held near `start`.

    The risks are those of traffic with `defect_share`, so that they stay on the scorer's scale
    however seldom the agent errs. With None, they are those of the agent's own traffic.
    """
    return _fit(table, sparse.csr_array((len(table.fails), 0)), hold, start, defect_share)


def fit_with_phrases(table: Table) -> tuple[Matrix, bytes]:
    """The weights of the inputs, and those of the word pairs."""
    rows, places = np.nonzero(table.phrases["share"])
    used = table.phrases[rows, places]
    shape, buckets = (len(table.fails), PHRASE_BUCKETS), used["bucket"].astype(int)
    in_groups = np.unique(table.groups[rows] * PHRASE_BUCKETS + buckets) % PHRASE_BUCKETS
    common = np.flatnonzero(np.bincount(in_groups) >= _LEAST_GROUPS)
    columns = sparse.csr_array((used["share"].astype(float), (rows, buckets)), shape)[:, common]
    found, weights = _fit(table, columns, HOLD, 0, SHIPPED_DEFECT_SHARE), np.zeros(PHRASE_BUCKETS)
    weights[common] = found[len(INPUTS) :]
    return found[: len(INPUTS)], pack(weights)


def _fit(
    table: Table,
    phrases: sparse.csr_array,
    hold: float,
    start: Matrix | float,
    defect_share: float | None,
) -> Matrix:
    own_share = (table.weights @ table.fails + 0.5) / (table.weights.sum() + 1)
    shift = logit(own_share) - logit(defect_share) if defect_share else 0
    unchanged, more = as_vector({"risk": 1, "bias": shift}), (0, phrases.shape[1])
    holds = np.pad(np.full(len(INPUTS), hold), more, constant_values=_PHRASE_HOLD)
    # The coefficient of the log-odds is 1 plus the head's weight, and never negative.
    signs = [1] + [0] * (len(holds) - 1)
    # Labels are drawn by what Laya made of the inputs, which doesn't bias a fit to those inputs.
    # At their full weights, a few spot checks would outvote the hard cases.
    weights = np.sqrt(table.weights)
    weights *= weights.sum() / (weights**2).sum()
    matrix = sparse.hstack([sparse.csr_array(table.inputs), phrases])
    prior = np.pad(unchanged + start, more)
    found = fit_logistic(matrix, table.fails.astype(float), weights, signs, holds, prior)
    return np.asarray(found - np.pad(unchanged, more))
