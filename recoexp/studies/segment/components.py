"""The leading centred principal components of a matrix, which may be sparse."""

from typing import NamedTuple

import numpy as np

from recoexp.arrays import Floats
from recoexp.resources import require_memory
from recoexp.studies.segment.embedding import Embedding

_IN_SCREE = 20
_MOST_FOR_COVARIANCE = 1000  # columns; with more, an iterative solver is quicker
_ROUNDING = 1e-12  # as a share of the variance


class Components(NamedTuple):
    scores: Floats  # rows × components
    shares: Floats  # each component's share of the whole variance
    wanted: int  # how many of them were asked for; the rest are for the scree plot


def principal_components(embedding: Embedding, wanted: int | float, seed: int) -> Components:
    """Find `wanted` components, or, if it is a float, as many as hold that share of the variance.

    At least 20 are found, for the scree plot, unless the matrix has fewer that vary.
    """
    rows, columns = embedding.shape
    most = min(rows - 1, columns)
    count = min(max(_IN_SCREE, int(wanted)), most)
    scores, shares = _leading_components(embedding, count, seed)
    if isinstance(wanted, float):
        wanted_share = wanted - _ROUNDING
        while shares.sum() < wanted_share and count < most:
            count = min(2 * count, most)
            scores, shares = _leading_components(embedding, count, seed)
        wanted = int(np.searchsorted(shares.cumsum(), wanted_share)) + 1
    varying = int((shares > _ROUNDING).sum())
    kept = min(max(wanted, _IN_SCREE), varying)
    return Components(scores[:, :kept], shares[:kept], min(wanted, kept))


def _leading_components(embedding: Embedding, count: int, seed: int) -> tuple[Floats, Floats]:
    """Return the scores and the shares of the variance.

    Both solvers centre the matrix without making it dense, and fix each component's sign.
    """
    from sklearn.decomposition import PCA

    what = f"finding {count:,} principal components"
    require_memory(32 * count * sum(embedding.shape), what, "Ask for fewer.")
    if embedding.shape[1] <= max(_MOST_FOR_COVARIANCE, count):
        solver = "covariance_eigh"
    else:
        solver = "arpack"
    model = PCA(count, svd_solver=solver, random_state=seed)
    scores = model.fit_transform(embedding)
    return scores, model.explained_variance_ratio_
