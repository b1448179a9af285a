"""The lasso on sparse columns that can be collinear, as indicators and covariates are."""

import numpy as np
from scipy import sparse

from recoexp.arrays import Floats
from recoexp.numerics.convergence import warn_unconverged

_TOLERANCE = 1e-6  # of the duality gap, as a share of the targets' sum of squares
_MOST_STEPS = 20_000
_STEPS_BETWEEN_CHECKS = 20


def lasso(x: sparse.csr_array, y: Floats, reg: float) -> Floats:
    """The β that minimises |y − α − xβ|² + reg · Σ |β| with a free α.

    Coordinate descent crawls where a covariate can stand in for many indicators. Accelerated
    proximal steps with restarts do not (Beck and Teboulle 2009; O'Donoghue and Candès 2015). They
    need only xᵀx, in which a covariate has one entry for each user or item, and not each rating.
    """
    y = y - y.mean()
    sums = x.sum(axis=0)
    products = (x.T @ x).tocsr()
    targets = x.T @ y
    threshold = reg / 2

    def gram(weights: Floats) -> Floats:
        return products @ weights - sums * (sums @ weights / len(y))

    def gap(weights: Floats) -> float:
        """How far half the loss can be above its least, by the residuals as a dual point."""
        slopes = targets - gram(weights)
        with_y = y @ y - targets @ weights
        squares = with_y - slopes @ weights
        share = threshold / max(np.abs(slopes).max(), threshold)
        return squares * (1 + share**2) / 2 + threshold * np.abs(weights).sum() - share * with_y

    # With these steps, no gradient step overshoots (by Gershgorin's bound on the scaled matrix).
    lengths = np.sqrt(np.maximum(products.diagonal(), 1e-12))
    steps = 1 / np.maximum(lengths * (abs(products) @ (1 / lengths)), 1e-12)
    weights = ahead = np.zeros(x.shape[1])
    momentum = 1.0
    for step in range(_MOST_STEPS):
        if step % _STEPS_BETWEEN_CHECKS == 0 and gap(weights) <= _TOLERANCE * (y @ y):
            return weights
        moved = ahead + steps * (targets - gram(ahead))
        new = moved - moved.clip(-steps * threshold, steps * threshold)
        if ((ahead - new) / steps) @ (new - weights) > 0:
            momentum = 1.0
        last, momentum = momentum, (1 + np.sqrt(1 + 4 * momentum**2)) / 2
        ahead = new + (last - 1) / momentum * (new - weights)
        weights = new
    warn_unconverged("the lasso reached its limit of steps")
    return weights
