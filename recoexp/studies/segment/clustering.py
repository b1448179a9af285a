"""k-means, with segments numbered by size and judged by their silhouette."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from recoexp.arrays import Array
from recoexp.numerics.convergence import warn_unconverged
from recoexp.resources import require_memory
from recoexp.seeds import generator, library_seed
from recoexp.studies.segment.embedding import Embedding

_STARTS = 10
_MOST_IN_SILHOUETTE = 10_000
_WORKING_MEGABYTES = 64


class Clustering(NamedTuple):
    k: int
    segments: Array  # each row's segment, from 0
    silhouette: float


def k_means(embedding: Embedding, k: int, seed: int) -> Clustering:
    """Divide the rows into k segments. There must be over k rows, and k of them must differ."""
    from sklearn.cluster import KMeans

    require_memory(32 * k * sum(embedding.shape), f"k-means with k = {k:,}", "Lower k.")
    random_state = library_seed(generator(seed, "k-means", k))
    # With no tolerance, a start runs on until no row changes its segment.
    model = KMeans(k, n_init=_STARTS, tol=0, random_state=random_state)
    labels = model.fit_predict(embedding)
    if model.n_iter_ == model.max_iter:
        warn_unconverged(f"k-means reached its limit of {model.max_iter} steps")

    # Number the segments from the largest, and those of equal size by their first rows.
    _, first_rows, cluster_of_row, sizes = np.unique_all(labels)
    largest_first = np.lexsort((first_rows, -sizes))
    segments = np.argsort(largest_first)[cluster_of_row]
    return Clustering(k, segments, _silhouette(embedding, segments, first_rows, seed))


def count_distinct_rows(embedding: Embedding, up_to: int) -> int:
    """Count the rows that differ by more than rounding, but stop counting at `up_to`."""
    seen = set()
    for row in _rows_as_bytes(embedding):
        seen.add(row)
        if len(seen) == up_to:
            break
    return len(seen)


def _rows_as_bytes(embedding: Embedding) -> Iterator[bytes]:
    """A sparse matrix holds exact ratings. A dense one was computed, so it is rounded first."""
    if isinstance(embedding, sparse.csr_array):
        for start, end in pairwise(embedding.indptr):
            yield embedding.indices[start:end].tobytes() + embedding.data[start:end].tobytes()
    else:
        unit = 1e-9 * (np.ptp(embedding) or 1)
        for row in embedding:
            yield np.rint((row - embedding[0]) / unit).astype(np.int64).tobytes()


def _silhouette(embedding: Embedding, segments: Array, first_rows: Array, seed: int) -> float:
    """Return the mean silhouette, of a sample if there are many rows.

    Every k gets the same sample. Each segment's first row is added, so that none is left out.
    """
    from sklearn import config_context
    from sklearn.metrics import silhouette_score

    if len(segments) > _MOST_IN_SILHOUETTE:
        sample = generator(seed, "silhouette").permutation(len(segments))[:_MOST_IN_SILHOUETTE]
        sample = np.union1d(sample, first_rows)
        embedding = embedding[sample]
        segments = segments[sample]
    with config_context(working_memory=_WORKING_MEGABYTES):
        return float(silhouette_score(embedding, segments))
