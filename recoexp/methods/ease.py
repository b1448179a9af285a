"""EASE: a ridge regression of each item's likes on those of all other items."""

from functools import partial
from typing import ClassVar

import numpy as np
from numpy.typing import DTypeLike

from recoexp.arrays import Array, Codes
from recoexp.data.ratings import Ratings
from recoexp.errors import TooLargeError
from recoexp.methods.base import Family, LikesMethod, Positive, ScoreHistories, ScoreUsers, shared
from recoexp.methods.ranges import Space, between
from recoexp.numerics.convergence import DivergedError
from recoexp.numerics.inverse import negative_inverse
from recoexp.numerics.overlaps import all_overlaps, same_rows, sums_of_rows
from recoexp.resources import require_memory

_ROWS_AT_ONCE = 256
_MOST_SHARED = 5000  # rows of the overlaps; for more, a second copy costs more than it saves
_WORST_SINGLE_CONDITION = 1e5  # the condition number up to which single precision keeps the lists


class EASE(LikesMethod):
    """A linear model of each item's likes from those of all other items. It only ranks.

    With X the 0/1 matrix of likes and P = (XᵀX + reg · I)⁻¹, the weight from item i to another item
    j is −P_ij / P_jj. An item's score is the sum of its weights from the user's likes. Items with
    equal scores, such as 0, come in the order of their likes. It holds 4 bytes for each pair of
    items, or, with over twice as many items as users, 12 for each pair of users.
    """

    family: ClassVar[Family] = "non-factor"
    one_peak_in: ClassVar[str | None] = "reg"

    reg: Positive = 250

    def search_space(self) -> Space:
        return {"reg": between(3, 30_000, log=True)}

    def why_too_large(self, shape: tuple[int, int]) -> str | None:
        try:
            _require_room(shape, in_double=False)
        except TooLargeError as error:
            return str(error)
        return None

    def fit_likes(self, likes: Ratings, rng: np.random.Generator) -> ScoreHistories:
        largest_row_sum = np.bincount(likes.items, likes.by_user.counts[likes.users]).max()
        in_double = largest_row_sum > _WORST_SINGLE_CONDITION * self.reg
        _require_room(likes.shape, in_double=in_double)
        if _has_few_users(likes.shape):
            return _through_users(likes, self.reg)
        dtype = np.float64 if in_double else np.float32
        weights = _negative_inverse(likes, "items", self.reg, dtype)
        weights /= -weights.diagonal()
        np.fill_diagonal(weights, 0)
        weights = np.asarray(weights, np.float32)
        return lambda histories: partial(sums_of_rows, histories.by_user, weights)


def _require_room(shape: tuple[int, int], *, in_double: bool) -> None:
    users, items = shape
    size = 4 * items**2
    what = f"A catalogue of {items:,} items"
    advice = "Raise min_item_ratings, or use item_knn or rp3beta."
    if _has_few_users(shape):
        size = 12 * users**2
        what += f" with {users:,} users"
        advice = "Raise min_user_ratings, or use item_knn or rp3beta."
    elif in_double:
        size *= 3
        advice = (
            f"So small a reg needs double precision, and a larger one a third of that. {advice}"
        )
    require_memory(size, what, advice)


def _has_few_users(shape: tuple[int, int]) -> bool:
    users, items = shape
    return 2 * users < items


def _overlaps(likes: Ratings, side: str) -> Array:
    if side == "items":
        return all_overlaps(likes.by_item, likes.by_user)
    return all_overlaps(likes.by_user, likes.by_item)


def _negative_inverse(likes: Ratings, side: str, reg: float, dtype: DTypeLike) -> Array:
    """Minus the inverse of the overlaps of the "users" or the "items", plus reg · I."""
    users, items = likes.shape
    if (items if side == "items" else users) <= _MOST_SHARED:
        matrix = shared(_overlaps, likes, side).astype(dtype)
    else:
        matrix = _overlaps(likes, side).astype(dtype, copy=False)
    np.fill_diagonal(matrix, matrix.diagonal() + reg)
    try:
        negative_inverse(matrix)
    except np.linalg.LinAlgError:
        raise DivergedError("its matrix cannot be inverted. Raise reg.") from None
    return matrix


def _through_users(likes: Ratings, reg: float) -> ScoreHistories:
    """The same scores, with no matrix of items × items.

    With M = (X Xᵀ + reg · I)⁻¹, reg · h P is h − h Xᵀ M X for a history h, and reg · P_jj is
    1 − x_jᵀ M x_j for item j's column of X. Those subtractions can cancel most digits, so all is in
    double precision. If h is a row of X, then h P is that row of M X, which is quicker.
    """
    of_users = _negative_inverse(likes, "users", reg, np.float64)
    of_users *= -1
    by_user = likes.matrix(np.ones(len(likes)))
    by_item = by_user.T.tocsr()
    diagonal = np.empty(likes.shape[1])
    for start in range(0, len(diagonal), _ROWS_AT_ONCE):
        columns = by_item[start : start + _ROWS_AT_ONCE]
        products = columns.multiply(columns @ of_users).sum(axis=1)
        diagonal[start : start + _ROWS_AT_ONCE] = (1 - products) / reg

    def score_histories(histories: Ratings) -> ScoreUsers:
        matrix, selves = histories.matrix(), same_rows(histories.by_user, likes.by_user)

        def score_users(users: Codes) -> Array:
            own, is_new = matrix[users].toarray(), selves[users] < 0
            of_each = of_users[selves[users]]
            of_each[is_new] = (matrix[users[is_new]] @ by_item).toarray() @ of_users / -reg
            products = (by_item @ of_each.T).T
            products[is_new] += own[is_new] / reg
            return np.ascontiguousarray(own - products / diagonal, np.float32)

        return score_users

    return score_histories
