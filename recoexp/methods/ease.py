"""EASE: a ridge regression of each item's likes on those of all other items."""

from functools import partial

import numpy as np
from scipy.linalg import lapack

from recoexp.arrays import Array
from recoexp.data.ratings import Grouping, Ratings
from recoexp.errors import TooLargeError
from recoexp.methods.base import Positive
from recoexp.methods.likes import LikesMethod, ScoreUsers
from recoexp.numerics.convergence import DivergedError
from recoexp.numerics.overlaps import all_overlaps, sums_of_rows
from recoexp.resources import require_memory

_ROWS_AT_ONCE = 256


class EASE(LikesMethod):
    """A linear model of each item's likes from those of all other items. It only ranks.

    With X the 0/1 matrix of likes and P = (XᵀX + reg · I)⁻¹, the weight from item i to another item
    j is −P_ij / P_jj. An item's score is the sum of its weights from the user's likes. A user with
    no like gets the items in the order of their likes. It holds 4 bytes for each pair of items.
    """

    reg: Positive = 250

    def why_unsuitable(self, ratings: Ratings) -> str | None:
        try:
            _require_room(ratings)
        except TooLargeError as error:
            return str(error)
        return None

    def fit_likes(self, likes: Ratings, rng: np.random.Generator) -> ScoreUsers:
        _require_room(likes)
        if _has_few_users(likes):
            weights = _inverse_through_users(likes, self.reg)
        else:
            weights = _inverse(likes.by_item, likes.by_user, self.reg)
        weights /= -weights.diagonal()
        np.fill_diagonal(weights, 0)
        return partial(sums_of_rows, likes.by_user, weights)


def _require_room(ratings: Ratings) -> None:
    users, items = ratings.shape
    size = 4 * items**2
    if _has_few_users(ratings):
        size += 4 * users**2
    advice = "Raise min_item_ratings, or use item_knn or rp3beta."
    require_memory(size, f"A catalogue of {items:,} items", advice)


def _has_few_users(ratings: Ratings) -> bool:
    users, items = ratings.shape
    return 2 * users < items


def _inverse(rows: Grouping, links: Grouping, reg: float) -> Array:
    """The inverse of the rows' overlaps plus reg · I. No second matrix of that size is made."""
    matrix = all_overlaps(rows, links)
    np.fill_diagonal(matrix, matrix.diagonal() + reg)
    # LAPACK sees the transpose, so it fills what is our lower triangle.
    factor, failure = lapack.spotrf(matrix.T, overwrite_a=True, clean=False)
    if failure:
        raise DivergedError("its matrix cannot be inverted. Raise reg.")
    matrix = lapack.spotri(factor, overwrite_c=True)[0].T
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        end = start + _ROWS_AT_ONCE
        square = matrix[start:end, start:end]
        square[:] = np.tril(square) + np.tril(square, -1).T
        matrix[start:end, end:] = matrix[end:, start:end].T
    return matrix


def _inverse_through_users(likes: Ratings, reg: float) -> Array:
    """reg · P, as I − Xᵀ (X Xᵀ + reg · I)⁻¹ X. This inverts only a matrix of users × users."""
    of_users = _inverse(likes.by_user, likes.by_item, reg)
    by_item = likes.matrix(np.ones(len(likes), np.float32)).T.tocsr()
    matrix = np.empty((likes.shape[1], likes.shape[1]), np.float32)
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        matrix[:, rows] = by_item @ -(by_item[rows] @ of_users).T
    np.fill_diagonal(matrix, matrix.diagonal() + 1)
    return matrix
