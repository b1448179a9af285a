"""Nuclear-norm completion."""

from typing import Any, ClassVar, Self

import numpy as np
from pydantic import model_validator

from recoexp.arrays import Array
from recoexp.config import Count, refuse
from recoexp.data.ratings import Ratings
from recoexp.methods.base import NonNegative, Positive, Rank
from recoexp.methods.effects import Effects, EffectsMethod
from recoexp.methods.ranges import Space, between
from recoexp.numerics.convergence import warn_unconverged
from recoexp.numerics.factors import Factors, dot, plain_factors, require_room
from recoexp.numerics.kernels import GroupedValues, grouped_values, kernel
from recoexp.numerics.vectors import LANES, load, padded, store

_SINGLE_PRECISION_TOL = 1e-6


class SoftImpute(EffectsMethod):
    """Nuclear-norm completion, in its fast ALS form.

    Finds the Z of at most `rank` that minimises ½ Σ (r − Z_ui)² + reg · ‖Z‖∗ (Mazumder, Hastie and
    Tibshirani 2010; Hastie, Mazumder, Lee and Zadeh 2015). With `centre`, r is the residual of
    `bias`, which is added back. `reg` is λ, in the ratings' units. Without it, λ is `noise_share`
    times s · √d · (√n + √m), the largest singular value of noise with the residuals' spread s at
    density d. It stops when Z changes by less than `tol` in relative squared norm. Z is 0 for an
    unseen user or item, so without `centre` these get what `bias` predicts. `reg_user` and
    `reg_item` are those of `bias`.
    """

    has_factors: ClassVar[bool] = True

    rank: Rank = 32
    reg: Positive | None = None
    noise_share: Positive = 0.9
    centre: bool = True
    tol: NonNegative = 1e-3
    max_iter: Count = 100

    @model_validator(mode="after")
    def _one_way_to_set_the_penalty(self) -> Self:
        if self.reg and self.noise_share != type(self).model_fields["noise_share"].default:
            refuse([(("noise_share",), "this has no effect where reg is given.")])
        return self

    def search_space(self) -> Space:
        if self.reg:
            return {"rank": between(8, 64, log=True)}
        return {"noise_share": between(0.3, 1.5, log=True), "rank": between(8, 64, log=True)}

    def fit(self, train: Ratings, rng: np.random.Generator) -> Factors:
        n = int(np.count_nonzero(train.by_user.counts))
        m = int(np.count_nonzero(train.by_item.counts))
        rank = min(self.rank, n, m)
        require_room(train, 3 * rank, "soft_impute")
        baseline = self.fit_effects(train)
        residuals = baseline.residuals(train)
        noise = residuals.std() * np.sqrt(len(train) / (n * m)) * (np.sqrt(n) + np.sqrt(m))
        reg = self.reg or self.noise_share * noise
        targets = residuals if self.centre else train.values
        unit = float(np.sqrt(np.square(targets).mean())) or 1.0
        u, d, v = self._solve(train.with_values(targets / unit), max(reg / unit, 1e-6), rank, rng)
        p, q = u * np.sqrt(d * unit), v * np.sqrt(d * unit)
        if self.centre:
            return Factors(baseline.mean, 1.0, baseline.users, baseline.items, padded(p), padded(q))
        return _with_cold_baseline(p, q, baseline, train)

    def _solve(
        self, train: Ratings, reg: float, rank: int, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """Return U, d and V, where Z = U diag(d) Vᵀ.

        The filled matrix is Z plus the sparse residuals, so it never has to be formed.
        """
        dtype: Any = np.float32
        if self.tol < _SINGLE_PRECISION_TOL:
            dtype = np.float64
        values = train.values.astype(dtype)
        by_user = grouped_values(train.by_user, values)
        by_item = grouped_values(train.by_item, values)
        seen_users = train.by_user.counts > 0
        start = (rng.random((train.shape[0], rank), dtype) - 0.5) * seen_users[:, None]
        u, _, _ = _svd(start)
        v = np.zeros((train.shape[1], rank), dtype)
        d = np.full(rank, reg, dtype)
        for _ in range(self.max_iter):
            old_u, old_d, old_v = u, d, v
            v, d, rotation = _svd(_filled_times(by_item, v * d, u) * (d / (d + reg)))
            u = u @ rotation
            u, d, rotation = _svd(_filled_times(by_user, u * d, v) * (d / (d + reg)))
            v = v @ rotation
            # |Z − old Z|² = |old Z|² + |Z|² − 2 · their inner product.
            overlap = ((old_u.T @ u) * (old_v.T @ v) * np.outer(old_d, d)).sum()
            change = old_d @ old_d + d @ d - 2 * overlap
            has_vanished = d.max() < 1e-4 * reg
            if change < self.tol * (old_d @ old_d) or has_vanished:
                break
        else:
            warn_unconverged(f"it reached max_iter = {self.max_iter}")
        # One exact soft-thresholding step sets the singular values that should vanish to 0.
        u, d, rotation = _svd(_filled_times(by_user, u * d, v))
        return u, np.maximum(d - reg, 0), v @ rotation


def _svd(tall: Array) -> tuple[Array, Array, Array]:
    """U, d and V of a tall matrix, from its small Gram matrix. Null directions get zero columns."""
    exact = tall.astype(np.float64)
    squares, v = np.linalg.eigh(exact.T @ exact)
    squares, v = squares[::-1], v[:, ::-1]
    kept = squares > max(1e-11 * squares[0], 1e-30)
    d = np.sqrt(np.where(kept, squares, 0))
    whiten = v * np.divide(1, d, out=np.zeros_like(d), where=kept)
    return tall @ whiten.astype(tall.dtype), d.astype(tall.dtype), v.astype(tall.dtype)


def _filled_times(rows: GroupedValues, own: Array, basis: Array) -> Array:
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
    """Append two factors that add the baseline to just the pairs with an unseen user or item."""
    new_user, new_item = train.by_user.counts == 0, train.by_item.counts == 0
    p = np.column_stack([p, new_user, ~new_user * (baseline.mean + baseline.users)])
    q = np.column_stack([q, baseline.mean + baseline.items, new_item])
    return plain_factors(padded(p, np.float64), padded(q, np.float64))
