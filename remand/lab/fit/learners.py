"""The head's models, each a logistic regression with signed coefficients and a prior."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from remand.workers.learner.logistic import fit_logistic
from remand.workers.review.scoring.features import KINDS, PRIORS
from remand.workers.review.scoring.head import Matrix, Model, RiskAggregator


def fit_kinds(
    model: Model,
    directions: Mapping[str, int],
    design: tuple[Matrix, Matrix],
    targets: Matrix,
    weights: Matrix,
    hold: float,
    offsets: Matrix | None = None,
) -> Model:
    """Each kind's weights, held near those of `model` so that a rare kind stays sensible.

    `offsets` has further columns, whose coefficients are fitted and then dropped.
    """
    inputs, shares = design
    blocks = [sparse.csr_array(inputs * share[:, None]) for share in shares.T]
    extra = np.zeros((len(inputs), 0)) if offsets is None else offsets
    signs = [*(directions[name] for name in model.features), 0] * len(KINDS)
    holds = [*[hold] * len(model.features), 0.3] * len(KINDS)
    prior = np.concatenate([*(model.weights[kind] for kind in KINDS), np.zeros(extra.shape[1])])
    found = fit_logistic(
        sparse.hstack([*blocks, sparse.csr_array(extra)]),
        targets,
        weights,
        signs + [0] * extra.shape[1],
        np.array(holds + [1] * extra.shape[1]),
        prior,
    )
    table = np.round(found[: len(signs)], 4).reshape(len(KINDS), -1).tolist()
    return Model(model.features, dict(zip(KINDS, table, strict=True)))


def fit_model(
    directions: Mapping[str, int],
    design: tuple[Matrix, Matrix],
    targets: Matrix,
    weights: Matrix,
    hold: float,
    offsets: Matrix,
) -> Model:
    """One regression over all claims first, which each kind then departs from."""
    inputs = design[0]
    signs = [*directions.values(), *[0] * (1 + offsets.shape[1])]
    prior = np.array([PRIORS.get(name, 0) for name in directions] + [0] * (1 + offsets.shape[1]))
    holds = np.where(prior > 0, 3.0, 1.0)
    pooled = fit_logistic(np.hstack([inputs, offsets]), targets, weights, signs, holds, prior)
    shared = Model(list(directions), dict.fromkeys(KINDS, pooled[: inputs.shape[1]].tolist()))
    return fit_kinds(shared, directions, design, targets, weights, hold, offsets)


def fit_aggregator(
    risks: Sequence[Sequence[float]],
    fails: Sequence[bool],
    prior: RiskAggregator,
    weights: Sequence[float] | None = None,
) -> RiskAggregator:
    """With few labels the result stays near `prior`."""
    matrix = np.array([(*RiskAggregator.summary(claims), 1) for claims in risks])
    start, holds = np.array([*prior.weights, prior.bias]), np.array([8.0, 8.0, 1.0])
    found = fit_logistic(
        matrix,
        np.array(fails, float),
        np.array(weights or [1.0] * len(fails)),
        (1, 1, 0),
        holds,
        start,
    )
    any_claim, worst_claim, bias = np.round(found, 4).tolist()
    return RiskAggregator(bias, (any_claim, worst_claim))
