"""Users or items as the rows of a matrix, in each of the representations."""

from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse

from recoexp.arrays import Floats
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Pairs, Ratings
from recoexp.errors import FitError
from recoexp.evaluation.predicting import predict_ratings
from recoexp.methods.base import Predictor
from recoexp.methods.factor_axes import factor_axes
from recoexp.numerics.factors import Factors
from recoexp.resources import require_memory
from recoexp.studies.segment.representation import Representation

Side = Literal["users", "items"]
Points: TypeAlias = Floats | sparse.csr_array

_CELLS_AT_ONCE = 1_000_000
_COPIES = 3  # of a completed matrix: k-means centres one, and takes the variance of another


def embed(entry: Representation, dataset: Dataset, of: Side, rng: np.random.Generator) -> Points:
    """For `pca`, this is the matrix whose components are taken."""
    ratings = entry.ratings(dataset)
    if entry.method is None:
        return zero_filled(ratings, of)
    try:
        with np.errstate(all="ignore"):  # NaN is caught in what the method gives
            method = entry.method.build({})
            predictor = method.fit(ratings, rng)
            if entry.completed:
                matrix = _completed(predictor, ratings)
                return matrix if of == "users" else np.ascontiguousarray(matrix.T)
    except (Exception, SystemExit) as error:
        raise FitError(entry.method.source.explain(error)) from error
    if not isinstance(predictor, Factors):
        raise FitError(f"{entry.factors} sets has_factors, but its fit returns no Factors.")
    # These rows are as far apart as the rows of the factors' product.
    axes = factor_axes(method, predictor, items_on_left=of == "items")
    return axes.left * axes.sizes


def zero_filled(ratings: Ratings, of: Side) -> sparse.csr_array:
    matrix = ratings.matrix() if of == "users" else ratings.matrix().T.tocsr()
    matrix.eliminate_zeros()
    return matrix


def require_room_to_complete(ratings: Ratings) -> None:
    n, m = ratings.shape
    advice = "Use factors or pca, which never form it."
    require_memory(8 * _COPIES * n * m, f"a completed matrix of {n:,} × {m:,}", advice)


def _completed(predictor: Predictor, ratings: Ratings) -> Floats:
    """The real ratings, and predictions in the other cells."""
    require_room_to_complete(ratings)
    n, m = ratings.shape
    matrix = np.empty(n * m)
    for start in range(0, n * m, _CELLS_AT_ONCE):
        cells = np.arange(start, min(start + _CELLS_AT_ONCE, n * m))
        users, items = (codes.astype(np.int32) for codes in np.divmod(cells, m))
        pairs = Pairs(users, items, ratings.shape, ratings.covariates)
        matrix[cells] = predict_ratings(predictor, pairs, ratings.scale)
    filled = matrix.reshape(n, m)
    filled[ratings.users, ratings.items] = ratings.values
    return filled
