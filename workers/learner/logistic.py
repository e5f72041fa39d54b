"""Logistic regression with signed coefficients and a prior."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize

from remand.workers.review.scoring.head import Matrix, sigmoid


def fit_logistic(
    matrix: Any,
    targets: Matrix,
    weights: Matrix,
    directions: Sequence[int],
    penalties: Matrix | float,
    prior: Matrix | float = 0,
) -> Matrix:
    """A coefficient for each column. Targets may be fractions. Penalties pull towards `prior`."""
    matrix = sparse.csr_array(matrix)
    transposed = matrix.T.tocsr()
    # Steps of about one standard error make the search several times shorter.
    step = 1 / np.sqrt(0.1 * (transposed.power(2) @ weights) + penalties)

    def loss(scaled: Matrix) -> tuple[float, Matrix]:
        logits, shift = matrix @ (scaled * step), scaled * step - prior
        value = weights @ (np.logaddexp(0, logits) - targets * logits)
        slope = transposed @ (weights * (sigmoid(logits) - targets))
        return value + (penalties * shift) @ shift / 2, (slope + penalties * shift) * step

    signs = np.array(directions)
    bounds = Bounds(np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf))
    found = minimize(loss, prior / step, jac=True, method="L-BFGS-B", bounds=bounds, tol=2e-6)
    return np.asarray(found.x * step)
