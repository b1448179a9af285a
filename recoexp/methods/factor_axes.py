"""A factor method's factors, in a form that does not depend on where its fit happened to end.

A fit fixes only the product P Qᵀ of the users' and the items' factors, which can be rotated and
stretched at will. The product's singular value decomposition has no such freedom.
"""

from typing import NamedTuple

import numpy as np

from recoexp.arrays import Floats
from recoexp.errors import FitError
from recoexp.methods.base import Method
from recoexp.numerics.factors import Factors

_NEGLIGIBLE = 1e-6  # of the first singular value, as factors are single precision


class Axes(NamedTuple):
    """The product is left · diag(sizes) · rightᵀ, with the largest size first."""

    left: Floats
    sizes: Floats
    right: Floats


def factor_axes(method: Method, factors: Factors, *, items_on_left: bool = False) -> Axes:
    """At most the method's `rank` axes, without those that add nothing, such as padding."""
    rank = getattr(method, "rank", None)
    left, right = factors.users.astype(np.float64), factors.items.astype(np.float64)
    if method.gives == "ranks":  # these keep their biases in the columns after the factors
        left, right = left[:, :rank], right[:, :rank]
    if items_on_left:
        left, right = right, left
    if not (np.isfinite(left).all() and np.isfinite(right).all()):
        raise FitError("its factors hold NaN or infinity.")

    # With right = Q R, the product is (left Rᵀ) Qᵀ, so the large matrix is never formed.
    q, r = np.linalg.qr(right)
    u, sizes, rotation = np.linalg.svd(left @ r.T, full_matrices=False)
    if sizes[0] == 0:
        raise FitError("its factors are all 0. Lower the method's `reg` under params.")
    kept = np.flatnonzero(sizes > _NEGLIGIBLE * sizes[0])[:rank]
    return Axes(u[:, kept], sizes[kept], q @ rotation[kept].T)
