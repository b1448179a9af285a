"""Users or items as the rows of a matrix, in each of the representations."""

from typing import TypeAlias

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
from recoexp.studies.segment.config import MemberKind
from recoexp.studies.segment.representation import Representation

# A matrix with a row for each user, or for each item.
Embedding: TypeAlias = Floats | sparse.csr_array

_CELLS_AT_ONCE = 1_000_000
_COPIES = 3  # of a completed matrix: k-means centres one, and takes the variance of another


def embed(
    representation: Representation, dataset: Dataset, of: MemberKind, rng: np.random.Generator
) -> Embedding:
    """Give each user or item its row. For `pca`, the caller then takes these rows' components."""
    ratings = representation.ratings(dataset)
    if representation.method is None:
        return zero_filled(ratings, of)
    try:
        with np.errstate(all="ignore"):  # what the method gives is checked for NaN later
            method = representation.method.build({})
            predictor = method.fit(ratings, rng)
            if representation.completed:
                return _completed(predictor, ratings, of)
    except (Exception, SystemExit) as error:
        raise FitError(representation.method.source.explain(error)) from error
    if not isinstance(predictor, Factors):
        raise FitError(
            f"{representation.factors} sets has_factors, but its fit returns no Factors."
        )
    # These rows are as far apart as the rows of the factors' product.
    axes = factor_axes(method, predictor, items_on_left=of == "items")
    return axes.left * axes.sizes


def zero_filled(ratings: Ratings, of: MemberKind) -> sparse.csr_array:
    """Return the ratings as a sparse matrix, in which a rating of 0 looks like no rating.

    An interaction is 1, as a few large counts would otherwise decide every distance.
    """
    if ratings.are_interactions:
        ratings = ratings.with_values(np.ones(len(ratings)))
    matrix = ratings.matrix()
    if of == "items":
        matrix = matrix.T.tocsr()
    matrix.eliminate_zeros()
    return matrix


def require_room_to_complete(ratings: Ratings) -> None:
    n, m = ratings.shape
    advice = "Use factors or pca, which never form it."
    require_memory(8 * _COPIES * n * m, f"a completed matrix of {n:,} × {m:,}", advice)


def _completed(predictor: Predictor, ratings: Ratings, of: MemberKind) -> Floats:
    """Return a dense matrix of the real ratings, with predictions in the other cells."""
    require_room_to_complete(ratings)
    n, m = ratings.shape
    matrix = np.empty(n * m)
    for start in range(0, n * m, _CELLS_AT_ONCE):
        cells = np.arange(start, min(start + _CELLS_AT_ONCE, n * m))
        users = (cells // m).astype(np.int32)
        items = (cells % m).astype(np.int32)
        pairs = Pairs(users, items, ratings.shape, ratings.covariates)
        matrix[cells] = predict_ratings(predictor, pairs, ratings.scale)
    filled = matrix.reshape(n, m)
    filled[ratings.users, ratings.items] = ratings.values
    if of == "items":
        return np.ascontiguousarray(filled.T)
    return filled
