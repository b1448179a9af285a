"""Methods that filter a history through the first singular vectors of the likes."""

from typing import ClassVar

import numpy as np
from scipy import linalg, sparse

from recoexp.arrays import Array, Codes
from recoexp.data.ratings import Ratings
from recoexp.methods.base import (
    Family,
    LikesMethod,
    NonNegative,
    Rank,
    ScoreHistories,
    ScoreUsers,
)
from recoexp.methods.factor_rankers import FactorRanker
from recoexp.methods.neighbourhoods import ones_at
from recoexp.methods.ranges import Space, between
from recoexp.numerics.factors import AllDots, require_room
from recoexp.numerics.overlaps import add_product, entries_of, product_scores
from recoexp.numerics.vectors import padded

_MOST_FOR_EXACT = 1000  # users or items
_FURTHER_VECTORS = 32
_ITERATIONS = 10
_NEGLIGIBLE = 1e-6  # of the first squared singular value


class PureSVD(FactorRanker):
    """The likes, projected on their first singular vectors. It only ranks.

    With V the first `rank` right singular vectors of the 0/1 matrix of likes, a history x scores
    x V Vᵀ (Cremonesi, Koren and Turrin 2010). A user who shares no like with another gets the items
    in the order of their likes, and an item with no like comes last.
    """

    def search_space(self) -> Space:
        return {"rank": between(2, 256, log=True)}

    def fit_factors(self, likes: Ratings, rng: np.random.Generator) -> tuple[Array, Array]:
        items = padded(_right_vectors(ones_at(likes), self.rank, rng))
        return self.fold_in(likes, items), items

    def fold_in(self, histories: Ratings, items: Array) -> Array:
        return padded(ones_at(histories) @ items)


class GFCF(LikesMethod):
    """A linear and an ideal low-pass filter on the graph of likes. It only ranks.

    N is the 0/1 matrix of likes, with each divided by √(c_u · c_i), where c counts likes. With V
    its first `rank` right singular vectors and D = diag(√c_i), a history x scores
    x · (NᵀN + weight · D⁻¹ V Vᵀ D) (Shen and others 2021).
    """

    family: ClassVar[Family] = "factor"

    rank: Rank = 256
    weight: NonNegative = 0.3

    def search_space(self) -> Space:
        return {"rank": between(8, 512, log=True), "weight": between(0.03, 10, log=True)}

    def fit_likes(self, likes: Ratings, rng: np.random.Generator) -> ScoreHistories:
        require_room(likes, self.rank, "gf_cf")
        user_roots = np.sqrt(likes.by_user.counts.clip(min=1), dtype=np.float32)
        item_roots = np.sqrt(likes.by_item.counts.clip(min=1), dtype=np.float32)
        normalised = likes.matrix(1 / (user_roots[likes.users] * item_roots[likes.items]))
        by_user, by_item = entries_of(normalised), normalised.T.tocsr()
        vectors = _right_vectors(normalised, self.rank, rng)
        low_pass = AllDots(self.weight * vectors * item_roots[:, None])
        vectors /= item_roots[:, None]

        def score_histories(histories: Ratings) -> ScoreUsers:
            ones = ones_at(histories)
            to_users = product_scores(ones, by_item)

            def score_users(users: Codes) -> Array:
                scores = low_pass(ones[users] @ vectors)
                add_product(to_users(users), by_user, scores)
                return scores

            return score_users

        return score_histories


def _right_vectors(matrix: sparse.csr_array, rank: int, rng: np.random.Generator) -> Array:
    """The first right singular vectors as columns, or as many as have a singular value.

    They are exact for a small matrix, and else come from subspace iteration. That converges sooner
    with a shift, which stays below half of the basis's last squared singular value.
    """
    transposed = matrix.T.tocsr()
    is_wide = matrix.shape[0] < matrix.shape[1]
    side, other = (matrix, transposed) if is_wide else (transposed, matrix)  # the shorter first
    size = side.shape[0]
    if size <= max(_MOST_FOR_EXACT, rank + _FURTHER_VECTORS):
        squares, vectors = linalg.eigh((side @ other).toarray().astype(np.float64))
    else:
        basis, _ = _orthonormal(rng.standard_normal((size, rank + _FURTHER_VECTORS), np.float32))
        shift = 0.0
        for _ in range(_ITERATIONS):
            basis, least = _orthonormal(side @ (other @ basis) - shift * basis)
            shift = max(shift, (shift + least) / 2)
        image = other @ basis
        squares, turn = linalg.eigh((image.T @ image).astype(np.float64))
        vectors = basis @ turn.astype(np.float32)
    kept = np.flatnonzero(squares > _NEGLIGIBLE * squares[-1])[::-1][:rank]
    vectors = vectors[:, kept]
    if is_wide:
        vectors = other @ vectors / np.sqrt(squares[kept])
    return np.ascontiguousarray(vectors, np.float32)


def _orthonormal(columns: Array) -> tuple[Array, float]:
    """A basis of their span, and their least singular value. This way is far quicker than QR."""
    double = columns.astype(np.float64)
    squares, turn = linalg.eigh(double.T @ double)
    kept = squares > _NEGLIGIBLE**2 * squares[-1]
    sizes = np.sqrt(squares[kept])
    return (double @ (turn[:, kept] / sizes)).astype(np.float32), float(sizes[0])
