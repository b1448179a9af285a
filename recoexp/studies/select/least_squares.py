"""Least squares by QR factorisation: estimates with their t tests, and collinear columns."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import special

from recoexp.arrays import Array, Floats

# The share of a column's length that must lie outside the earlier columns, as in R's lm.
_COLLINEAR = 1e-7


class Coefficients(NamedTuple):
    """Each column's estimate, with its standard error, t statistic and two-sided p-value."""

    estimate: Floats
    se: Floats
    t: Floats
    p: Floats


def least_squares(design: Floats, target: Floats, degrees_of_freedom: int) -> Coefficients:
    """Regress `target` on the columns of `design`, which must be independent."""
    q, r = np.linalg.qr(design)
    estimate = np.linalg.solve(r, q.T @ target)
    residuals = target - design @ estimate
    with np.errstate(divide="ignore", invalid="ignore"):  # an exact fit has no residual
        variance = residuals @ residuals / degrees_of_freedom
        se = np.sqrt(np.diag(np.linalg.inv(r.T @ r)) * variance)
        t = estimate / se
    p = 2 * special.stdtr(degrees_of_freedom, -np.abs(t))
    return Coefficients(estimate, se, t, p)


def independent_columns(x: Floats) -> Array:
    """Mark the columns that are no combination of earlier ones. Each must have length 1 or 0."""
    triangle = r_factor([x])  # it has the same angles between columns, in far fewer rows
    basis = np.zeros_like(triangle)
    is_independent = np.zeros(x.shape[1], bool)
    for j, remainder in enumerate(triangle.T):
        for _ in range(2):  # the second pass takes out the first one's rounding
            remainder = remainder - basis @ (basis.T @ remainder)
        length = np.linalg.norm(remainder)
        if length > _COLLINEAR:
            basis[:, j] = remainder / length
            is_independent[j] = True
    return is_independent


def r_factor(blocks: Iterable[Floats]) -> Floats:
    """The R of x = QR, from x's blocks of rows. Its columns have the same products as x's."""
    r = None
    for block in blocks:
        stacked = block if r is None else np.vstack([r, block])
        r = np.asarray(np.linalg.qr(stacked, mode="r"))
    assert r is not None
    return r
