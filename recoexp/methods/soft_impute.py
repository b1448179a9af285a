"""Nuclear-norm completion."""

from typing import Any, ClassVar

import numpy as np

from recoexp.arrays import Array
from recoexp.config import Count
from recoexp.data.ratings import Ratings
from recoexp.methods.base import Method, NonNegative, Positive, Rank
from recoexp.methods.baselines import Bias, Effects
from recoexp.numerics.convergence import warn_unconverged
from recoexp.numerics.factors import Factors, dot, require_room
from recoexp.numerics.kernels import kernel
from recoexp.numerics.vectors import LANES, load, padded, store

_SHARE_OF_NOISE = 0.9
_SINGLE_PRECISION_TOL = 1e-6


class SoftImpute(Method):
    """Nuclear-norm completion, in its fast ALS form.

    Finds the Z of at most `rank` that minimises ½ Σ (r − Z_ui)² + reg · ‖Z‖∗ (Mazumder, Hastie and
    Tibshirani 2010; Hastie, Mazumder, Lee and Zadeh 2015). With `centre`, r is the residual of
    `bias`, which is added back. `reg` is λ, in the ratings' units. By default it is 0.9 times
    s · √d · (√n + √m), the largest singular value of noise with the residuals' spread s at
    density d. It stops when Z changes by less than `tol` in relative squared norm. Z is 0 for an
    unseen user or item, so without `centre` these get what `bias` predicts.
    """

    has_factors: ClassVar[bool] = True

    rank: Rank = 32
    reg: Positive | None = None
    centre: bool = True
    tol: NonNegative = 1e-3
    max_iter: Count = 100

    def fit(self, train: Ratings, rng: np.random.Generator) -> Factors:
        n, m = (int(np.count_nonzero(rows.counts)) for rows in (train.by_user, train.by_item))
        rank = min(self.rank, n, m)
        require_room(train, 3 * rank, "soft_impute")
        baseline = Bias().fit(train)
        residuals = baseline.residuals(train)
        noise = residuals.std() * np.sqrt(len(train) / (n * m)) * (np.sqrt(n) + np.sqrt(m))
        reg = self.reg or _SHARE_OF_NOISE * noise
        targets = residuals if self.centre else train.values
        unit = float(np.sqrt(np.square(targets).mean())) or 1.0
        u, d, v = self._solve(train.with_values(targets / unit), max(reg / unit, 1e-6), rank, rng)
        p, q = (side * np.sqrt(d * unit) for side in (u, v))
        if self.centre:
            return Factors(baseline.mean, 1.0, baseline.users, baseline.items, padded(p), padded(q))
        return _with_cold_baseline(p, q, baseline, train)

    def _solve(
        self, train: Ratings, reg: float, rank: int, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """Z = U diag(d) Vᵀ. The filled matrix is Z plus sparse residuals, and is not formed."""
        dtype: Any = np.float32 if self.tol >= _SINGLE_PRECISION_TOL else np.float64
        by_user, by_item = (
            (rows.starts, rows.others, train.values.astype(dtype).take(rows.order))
            for rows in (train.by_user, train.by_item)
        )
        start = (rng.random((train.shape[0], rank), dtype) - 0.5) * (train.by_user.counts > 0)[
            :, None
        ]
        u, v = _svd(start)[0], np.zeros((train.shape[1], rank), dtype)
        d = np.full(rank, reg, dtype)
        for _ in range(self.max_iter):
            old_u, old_d, old_v = u, d, v
            v, d, turn = _svd(_filled_times(by_item, v * d, u) * (d / (d + reg)))
            u, d, turn2 = _svd(_filled_times(by_user, (u @ turn) * d, v) * (d / (d + reg)))
            v = v @ turn2
            overlap = ((old_u.T @ u) * (old_v.T @ v) * np.outer(old_d, d)).sum()
            if (
                old_d @ old_d + d @ d - 2 * overlap < self.tol * (old_d @ old_d)
                or d.max() < 1e-4 * reg
            ):
                break
        else:
            warn_unconverged(f"it reached max_iter = {self.max_iter}")
        # One exact soft-thresholding step sets the singular values that should vanish to 0.
        u, d, turn = _svd(_filled_times(by_user, u * d, v))
        return u, np.maximum(d - reg, 0), v @ turn


def _svd(tall: Array) -> tuple[Array, Array, Array]:
    """U, d and V of a tall matrix, from its small Gram matrix. Null directions get zero columns."""
    exact = tall.astype(np.float64)
    squares, turn = np.linalg.eigh(exact.T @ exact)
    squares, turn = squares[::-1], turn[:, ::-1]
    kept = squares > max(1e-11 * squares[0], 1e-30)
    d = np.sqrt(np.where(kept, squares, 0))
    whiten = turn * np.divide(1, d, out=np.zeros_like(d), where=kept)
    return tall @ whiten.astype(tall.dtype), d.astype(tall.dtype), turn.astype(tall.dtype)


def _filled_times(rows: tuple[Array, Array, Array], own: Array, basis: Array) -> Array:
    """(own · basisᵀ + residuals) · basis, for a basis with orthonormal columns."""
    wide = padded(own, own.dtype)
    result = padded(own, own.dtype)
    _add_residual_products(*rows, wide, padded(basis, own.dtype), result)
    return result[:, : own.shape[1]]


@kernel
def _add_residual_products(
    starts: Array, others: Array, targets: Array, own: Array, basis: Array, result: Array
) -> None:
    """result[r] += Σ (t − own[r] · basis[j]) · basis[j], over the row's entries (j, t)."""
    errors = np.empty(len(basis), own.dtype)
    for row in range(len(starts) - 1):
        first, last = np.uint32(starts[row]), np.uint32(starts[row + 1])
        for k in range(first, last):
            errors[k - first] = targets[k] - dot(own, row, basis, np.uint32(others[k]))
        for block in range(0, own.shape[1], LANES):
            sums = load(result, row, block)
            for k in range(first, last):
                sums += load(basis, np.uint32(others[k]), block) * errors[k - first]
            store(result, row, block, sums)


def _with_cold_baseline(p: Array, q: Array, baseline: Effects, train: Ratings) -> Factors:
    """Two more factors, which add the baseline to exactly the pairs with an unseen side."""
    new_user, new_item = (rows.counts == 0 for rows in (train.by_user, train.by_item))
    p = np.column_stack([p, new_user, ~new_user * (baseline.mean + baseline.users)])
    q = np.column_stack([q, baseline.mean + baseline.items, new_item])
    effects = np.zeros(len(p)), np.zeros(len(q))
    return Factors(0.0, 1.0, *effects, padded(p, np.float64), padded(q, np.float64))
