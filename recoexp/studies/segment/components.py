"""The leading centred principal components of a matrix, which may be sparse."""

from typing import NamedTuple

import numpy as np

from recoexp.arrays import Floats
from recoexp.resources import require_memory
from recoexp.studies.segment.embedding import Points

_IN_SCREE = 20
_MOST_FOR_COVARIANCE = 1000  # columns; with more, an iterative solver is quicker
_ROUNDING = 1e-12  # of the variance


class Components(NamedTuple):
    scores: Floats  # rows × components
    shares: Floats  # of the whole variance
    wanted: int  # how many of them were asked for; the rest are for the scree plot


def principal_components(points: Points, wanted: int | float, seed: int) -> Components:
    """`wanted` is a number of components, or the share of variance that they must reach."""
    rows, columns = points.shape
    most = min(rows - 1, columns)
    count = min(max(_IN_SCREE, int(wanted)), most)
    scores, shares = _leading(points, count, seed)
    if isinstance(wanted, float):
        while shares.sum() < wanted - _ROUNDING and count < most:
            count = min(2 * count, most)
            scores, shares = _leading(points, count, seed)
        wanted = int(np.searchsorted(shares.cumsum(), wanted - _ROUNDING)) + 1
    kept = min(max(wanted, _IN_SCREE), int((shares > _ROUNDING).sum()))
    return Components(scores[:, :kept], shares[:kept], min(wanted, kept))


def _leading(points: Points, count: int, seed: int) -> tuple[Floats, Floats]:
    """Both solvers centre the matrix without filling it, and fix each component's sign."""
    from sklearn.decomposition import PCA

    what = f"finding {count:,} principal components"
    require_memory(32 * count * sum(points.shape), what, "Ask for fewer.")
    direct = points.shape[1] <= max(_MOST_FOR_COVARIANCE, count)
    model = PCA(count, svd_solver="covariance_eigh" if direct else "arpack", random_state=seed)
    return model.fit_transform(points), model.explained_variance_ratio_
