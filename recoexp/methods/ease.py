"""EASE: a ridge regression of each item's likes on those of all other items."""

from functools import partial
from typing import ClassVar

import numpy as np
from scipy.linalg import lapack

from recoexp.arrays import Array
from recoexp.data.ratings import Grouping, Ratings
from recoexp.errors import TooLargeError
from recoexp.methods.base import Family, Positive
from recoexp.methods.likes import LikesMethod, ScoreUsers
from recoexp.numerics.convergence import DivergedError
from recoexp.numerics.overlaps import all_overlaps, sums_of_rows
from recoexp.resources import require_memory

_ROWS_AT_ONCE = 256
_WORST_SINGLE_CONDITION = 1e5  # the condition number up to which single precision keeps the lists


class EASE(LikesMethod):
    """A linear model of each item's likes from those of all other items. It only ranks.

    With X the 0/1 matrix of likes and P = (XᵀX + reg · I)⁻¹, the weight from item i to another item
    j is −P_ij / P_jj. An item's score is the sum of its weights from the user's likes. A user with
    no like gets the items in the order of their likes. It holds 4 bytes for each pair of items.
    """

    family: ClassVar[Family] = "non-factor"

    reg: Positive = 250

    def why_too_large(self, shape: tuple[int, int]) -> str | None:
        try:
            _require_room(shape, in_double=False)
        except TooLargeError as error:
            return str(error)
        return None

    def fit_likes(self, likes: Ratings, rng: np.random.Generator) -> ScoreUsers:
        largest_row_sum = np.bincount(likes.items, likes.by_user.counts[likes.users]).max()
        in_double = largest_row_sum > _WORST_SINGLE_CONDITION * self.reg
        _require_room(likes.shape, in_double=in_double)
        if _has_few_users(likes.shape):
            weights = _inverse_through_users(likes, self.reg)
        else:
            weights = _inverse(likes.by_item, likes.by_user, self.reg, in_double=in_double)
        weights /= -weights.diagonal()
        np.fill_diagonal(weights, 0)
        return partial(sums_of_rows, likes.by_user, np.asarray(weights, np.float32))


def _require_room(shape: tuple[int, int], *, in_double: bool) -> None:
    users, items = shape
    size = 4 * items**2
    advice = "Raise min_item_ratings, or use item_knn or rp3beta."
    if _has_few_users(shape):
        size += 8 * users**2
    elif in_double:
        size *= 3
        advice = (
            f"So small a reg needs double precision, and a larger one a third of that. {advice}"
        )
    require_memory(size, f"A catalogue of {items:,} items", advice)


def _has_few_users(shape: tuple[int, int]) -> bool:
    users, items = shape
    return 2 * users < items


def _inverse(rows: Grouping, links: Grouping, reg: float, *, in_double: bool) -> Array:
    """The inverse of the rows' overlaps plus reg · I, computed in place."""
    matrix = all_overlaps(rows, links)
    if in_double:
        matrix = matrix.astype(np.float64)
    np.fill_diagonal(matrix, matrix.diagonal() + reg)
    factorise, invert = lapack.get_lapack_funcs(("potrf", "potri"), dtype=matrix.dtype)
    # LAPACK sees the transpose, so it fills what is our lower triangle.
    factor, failure = factorise(matrix.T, overwrite_a=True, clean=False)
    if failure:
        raise DivergedError("its matrix cannot be inverted. Raise reg.")
    matrix = invert(factor, overwrite_c=True)[0].T
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        end = start + _ROWS_AT_ONCE
        square = matrix[start:end, start:end]
        square[:] = np.tril(square) + np.tril(square, -1).T
        matrix[start:end, end:] = matrix[end:, start:end].T
    return matrix


def _inverse_through_users(likes: Ratings, reg: float) -> Array:
    """reg · P, as I − Xᵀ (X Xᵀ + reg · I)⁻¹ X. This inverts only a matrix of users × users.

    The subtraction can cancel most digits, so it is done in double precision.
    """
    of_users = _inverse(likes.by_user, likes.by_item, reg, in_double=True)
    by_item = likes.matrix(np.ones(len(likes))).T.tocsr()
    matrix = np.empty((likes.shape[1], likes.shape[1]), np.float32)
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        columns = by_item @ -(by_item[part] @ of_users).T
        np.fill_diagonal(columns[part], columns[part].diagonal() + 1)
        matrix[:, part] = columns
    return matrix
