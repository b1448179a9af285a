"""k-means, with segments numbered by size and judged by their silhouette."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from recoexp.arrays import Array
from recoexp.numerics.convergence import warn_unconverged
from recoexp.resources import require_memory
from recoexp.seeds import generator, library_seed
from recoexp.studies.segment.embedding import Points

_STARTS = 10
_MOST_IN_SILHOUETTE = 10_000
_WORKING_MEGABYTES = 64


class Clustering(NamedTuple):
    k: int
    segments: Array  # of each row, from 0
    silhouette: float


def cluster(points: Points, k: int, seed: int) -> Clustering:
    """`points` must have at least k distinct rows, and more than k rows."""
    from sklearn.cluster import KMeans

    require_memory(32 * k * sum(points.shape), f"k-means with k = {k:,}", "Lower k.")
    state = library_seed(generator(seed, "k-means", k))
    # With no tolerance, a start runs on until no row changes its segment.
    model = KMeans(k, n_init=_STARTS, tol=0, random_state=state)
    labels = model.fit_predict(points)
    if model.n_iter_ == model.max_iter:
        warn_unconverged(f"k-means reached its limit of {model.max_iter} steps")
    _, first, inverse, sizes = np.unique_all(labels)
    segments = np.argsort(np.lexsort((first, -sizes)))[inverse]
    return Clustering(k, segments, _silhouette(points, segments, first, seed))


def count_distinct(points: Points, up_to: int) -> int:
    """The number of rows that differ by more than rounding, or `up_to` if it is larger."""
    seen = set()
    for row in _rounded_rows(points):
        seen.add(row)
        if len(seen) == up_to:
            break
    return len(seen)


def _rounded_rows(points: Points) -> Iterator[bytes]:
    if isinstance(points, sparse.csr_array):
        for start, end in zip(points.indptr, points.indptr[1:], strict=False):
            yield points.indices[start:end].tobytes() + points.data[start:end].tobytes()
    else:
        unit = 1e-9 * (np.ptp(points) or 1)
        yield from (np.rint((row - points[0]) / unit).astype(np.int64).tobytes() for row in points)


def _silhouette(points: Points, segments: Array, first: Array, seed: int) -> float:
    """Of many rows, on a sample that is the same for each k but for each segment's `first` row."""
    from sklearn import config_context
    from sklearn.metrics import silhouette_score

    if len(segments) > _MOST_IN_SILHOUETTE:
        sample = generator(seed, "silhouette").permutation(len(segments))[:_MOST_IN_SILHOUETTE]
        sample = np.union1d(sample, first)
        points, segments = points[sample], segments[sample]
    with config_context(working_memory=_WORKING_MEGABYTES):
        return float(silhouette_score(points, segments))
