"""Alternating least squares for likes, in which every other cell counts as a weak dislike."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from recoexp.arrays import Array
from recoexp.config import Count, refuse
from recoexp.data.ratings import Grouping, Ratings
from recoexp.methods.base import Positive, Rank
from recoexp.methods.effects import Penalty
from recoexp.methods.factor_rankers import FactorRanker
from recoexp.methods.ranges import Space, between
from recoexp.numerics.convergence import DivergedError
from recoexp.numerics.factors import add_multiple, dot, random_factors
from recoexp.numerics.kernels import GroupedValues, grouped_values, helper, in_parts, kernel
from recoexp.numerics.vectors import LANES, aligned_zeros, lane, load, store, totals, zeros

# The most steps for a row, and the share of its first squared residual at which they end. Counts
# can differ a thousandfold, so they need more.
_FOR_BINARY, _FOR_COUNTS, _TO_FOLD_IN = (12, 0.03), (40, 1e-4), (60, 1e-10)
_ITERATIONS_WHILE_TUNING = 4
_LEAST_PENALTY = 1e-6
_RESIDUAL, _SCALED, _DIRECTION, _PRODUCT, _DIAGONAL, _SCALES = range(6)  # the rows of a workspace

# Its row of the fixed side, its weight, and 1. Past the end of a row, the last two are 0.
_Like = tuple[Any, float, Any]


class IALS(FactorRanker):
    """Alternating least squares on likes. It only ranks.

    Its factors minimise Σ c · (x − p_u · q_i)² + Σ λ_u |p_u|² + Σ λ_i |q_i|² over all users and
    items (Hu, Koren and Volinsky 2008). Without a like, x is 0 and c is 1. With one, x is 1 and
    c is 1 + alpha · f, where f is 1 for `confidence: binary`, the interaction's count for `linear`,
    and log₂(1 + count) for `log`. Every λ is `reg`. If that is `auto`, the λ of a user or an item
    with n likes is reg_scale · √n times their mean c, so it follows the count as in Rendle and
    others (2022). If `alpha` is `auto` too, the mean of alpha · f is 0.1 / the density, and at most
    60. Beside a stated `reg`, it is 8. A user who shares no like with another gets the items in the
    order of their likes, and an item with no like comes last.
    """

    rank: Rank = 32
    reg: Penalty = "auto"
    reg_scale: Positive = 1.0
    alpha: Penalty = "auto"
    iterations: Count = 15
    confidence: Literal["binary", "linear", "log"] = "binary"

    @model_validator(mode="after")
    def _has_one_penalty(self) -> Self:
        if self.reg != "auto" and self.reg_scale != 1:
            refuse([(("reg_scale",), "this applies only with reg: auto. Give one of the two.")])
        return self

    def search_space(self) -> Space:
        space: Space = {"alpha": between(1, 150, log=True), "rank": between(8, 512, log=True)}
        if self.reg == "auto":
            return {"reg_scale": between(0.4, 1.8)} | space
        return space

    def while_tuning(self) -> dict[str, Any]:
        if self.iterations <= _ITERATIONS_WHILE_TUNING:
            return {}
        return {"iterations": max(_ITERATIONS_WHILE_TUNING, self.iterations // 4)}

    def suited_to(self, likes: Ratings) -> Self:
        if self.alpha != "auto":
            return self
        alpha = 8.0
        if self.reg == "auto":
            alpha = min(0.1 / likes.density, 60) / self._strengths(likes).mean()
        return self.model_copy(update={"alpha": float(alpha)})

    def fit_factors(self, likes: Ratings, rng: np.random.Generator) -> tuple[Array, Array]:
        of_users, of_items = self._rows(likes, likes.by_user), self._rows(likes, likes.by_item)
        users = aligned_zeros(likes.shape[0], self.rank)
        items = random_factors(likes.by_item.counts, self.rank, 0.1 / self.rank**0.5, rng)
        limits = _FOR_BINARY if self.confidence == "binary" else _FOR_COUNTS
        for _ in range(self.iterations):
            items, users = self._on_axes(items, users)
            _improve(*of_users, items, users, limits)
            users, items = self._on_axes(users, items)
            _improve(*of_items, users, items, limits)
        items, _ = self._on_axes(items, users[:0])
        return self.fold_in(likes, items), items

    def fold_in(self, histories: Ratings, items: Array) -> Array:
        users = aligned_zeros(histories.shape[0], self.rank)
        _improve(*self._rows(histories, histories.by_user), items, users, _TO_FOLD_IN)
        return users

    def _rows(self, likes: Ratings, rows: Grouping) -> tuple[GroupedValues, Array]:
        """The likes of each user or each item, with their c − 1, and each row's penalty."""
        assert self.alpha != "auto"
        weights = np.multiply(self.alpha, self._strengths(likes), dtype=np.float32)
        entries = grouped_values(rows, weights)
        if self.reg == "auto":
            totals, has_like = rows.counts.astype(np.float32), rows.counts > 0
            totals[has_like] += np.add.reduceat(entries[2], rows.starts[:-1][has_like])
            penalties = self.reg_scale * totals / np.sqrt(rows.counts.clip(min=1))
        else:
            penalties = np.full(len(rows.counts), self.reg)
        return entries, penalties.clip(min=_LEAST_PENALTY).astype(np.float32)

    def _strengths(self, likes: Ratings) -> Array:
        if self.confidence == "linear":
            return likes.values
        if self.confidence == "log":
            return np.log2(1 + likes.values)
        return np.ones(len(likes), np.float32)

    def _on_axes(self, fixed: Array, other: Array) -> tuple[Array, Array]:
        """Both sides, turned so that the first one's columns are orthogonal. No product changes."""
        gram = (fixed.T @ fixed)[: self.rank, : self.rank].astype(np.float64)
        if not np.isfinite(gram).all():
            raise DivergedError("its factors became NaN.")
        turn = np.zeros((fixed.shape[1],) * 2, np.float32)
        turn[: self.rank, : self.rank] = np.linalg.eigh(gram)[1]
        turned = [np.matmul(side, turn, out=aligned_zeros(*side.shape)) for side in (fixed, other)]
        return turned[0], turned[1]


def _improve(
    rows: GroupedValues, penalties: Array, fixed: Array, x: Array, limits: tuple[int, float]
) -> None:
    starts, others, weights = rows
    squares = np.einsum("ij,ij->j", fixed, fixed)[None]

    def improve_rows(first: int, end: int) -> None:
        part = starts[first : end + 1], others, weights
        workspace = aligned_zeros(_SCALES + 1, fixed.shape[1])
        _conjugate_gradients(
            part, penalties[first:end], fixed, squares, limits, workspace, x[first:end]
        )

    in_parts(improve_rows, starts)


@kernel
def _conjugate_gradients(
    rows: GroupedValues,
    penalties: Array,
    fixed: Array,
    squares: Array,
    limits: tuple[int, float],
    work: Array,
    x: Array,
) -> None:
    """Move each row of x towards the solution of (D + Σ w q qᵀ) x = Σ (1 + w) q.

    The sums run over the row's likes, whose weights w are c − 1 and whose `fixed` factors are q. As
    the fixed side's columns are orthogonal, the part D from all cells is diagonal: their `squares`,
    plus the penalty. That makes a step's cost linear in the rank.
    """
    starts, others, weights = rows
    steps, tolerance = limits
    for row in range(len(x)):
        first, end = np.int64(starts[row]), np.int64(starts[row + 1])
        for block in range(0, x.shape[1], LANES):
            diagonal = load(squares, 0, block) + penalties[row]
            store(work, _DIAGONAL, block, diagonal)
            store(work, _SCALES, block, diagonal)
            store(work, _RESIDUAL, block, zeros(x) - diagonal * load(x, row, block))
            store(work, _DIRECTION, block, zeros(x))
        for e in range(first, end, 4):
            _add_to_residual(x, row, fixed, _four(others, weights, e, end), work)
        size = first_size = _scale_residual(work)
        kept = np.float32(0)  # of the last direction
        for _ in range(steps):
            if not size > tolerance * first_size:
                break
            for block in range(0, x.shape[1], LANES):
                direction = load(work, _SCALED, block) + load(work, _DIRECTION, block) * kept
                store(work, _DIRECTION, block, direction)
                store(work, _PRODUCT, block, direction * load(work, _DIAGONAL, block))
            for e in range(first, end, 4):
                _add_to_product(fixed, _four(others, weights, e, end), work)
            curvature = dot(work, _DIRECTION, work, _PRODUCT)
            if not curvature > 0:
                break
            add_multiple(x, row, work, _DIRECTION, size / curvature)
            add_multiple(work, _RESIDUAL, work, _PRODUCT, -size / curvature)
            last_size, size = size, _scale_residual(work)
            kept = size / last_size


@helper
def _four(others: Array, weights: Array, e: int, end: int) -> tuple[_Like, _Like, _Like, _Like]:
    """Likes are taken four at a time, so that the workspace is read a quarter as often."""
    return (
        _like(others, weights, e, end),
        _like(others, weights, e + 1, end),
        _like(others, weights, e + 2, end),
        _like(others, weights, e + 3, end),
    )


@helper
def _like(others: Array, weights: Array, e: int, end: int) -> _Like:
    place, target = np.uint64(min(e, end - 1)), np.float32(e < end)
    return np.uint32(others[place]), weights[place] * target, target


@helper
def _four_dots(left: Array, row: int, fixed: Array, likes: tuple[_Like, ...]) -> tuple[float, ...]:
    (a, _, _), (b, _, _), (c, _, _), (d, _, _) = likes
    sum_a = sum_b = sum_c = sum_d = zeros(left)
    block = 0
    while block < left.shape[1]:
        own = load(left, row, block)
        sum_a += own * load(fixed, a, block)
        sum_b += own * load(fixed, b, block)
        sum_c += own * load(fixed, c, block)
        sum_d += own * load(fixed, d, block)
        block += LANES
    sums = totals(sum_a, sum_b, sum_c, sum_d)
    return lane(sums, 0), lane(sums, 1), lane(sums, 2), lane(sums, 3)


@helper
def _add_to_residual(
    x: Array, row: int, fixed: Array, likes: tuple[_Like, ...], work: Array
) -> None:
    """Add (1 + w − w · x · q) q to the residual, and w q² to the scales."""
    (a, wa, ta), (b, wb, tb), (c, wc, tc), (d, wd, td) = likes
    xa, xb, xc, xd = _four_dots(x, row, fixed, likes)
    ea, eb, ec, ed = ta + wa - wa * xa, tb + wb - wb * xb, tc + wc - wc * xc, td + wd - wd * xd
    block = 0
    while block < x.shape[1]:
        qa, qb = load(fixed, a, block), load(fixed, b, block)
        qc, qd = load(fixed, c, block), load(fixed, d, block)
        errors = (qa * ea + qb * eb) + (qc * ec + qd * ed)
        store(work, _RESIDUAL, block, load(work, _RESIDUAL, block) + errors)
        squares = (qa * qa * wa + qb * qb * wb) + (qc * qc * wc + qd * qd * wd)
        store(work, _SCALES, block, load(work, _SCALES, block) + squares)
        block += LANES


@helper
def _add_to_product(fixed: Array, likes: tuple[_Like, ...], work: Array) -> None:
    """Add w · (direction · q) q to the product."""
    (a, wa, _), (b, wb, _), (c, wc, _), (d, wd, _) = likes
    xa, xb, xc, xd = _four_dots(work, _DIRECTION, fixed, likes)
    block = 0
    while block < work.shape[1]:
        first = load(fixed, a, block) * (wa * xa) + load(fixed, b, block) * (wb * xb)
        second = load(fixed, c, block) * (wc * xc) + load(fixed, d, block) * (wd * xd)
        store(work, _PRODUCT, block, load(work, _PRODUCT, block) + (first + second))
        block += LANES


@helper
def _scale_residual(work: Array) -> float:
    """Divide the residual by the whole matrix's diagonal, and return the product of the two."""
    for block in range(0, work.shape[1], LANES):
        store(work, _SCALED, block, load(work, _RESIDUAL, block) / load(work, _SCALES, block))
    return dot(work, _RESIDUAL, work, _SCALED)
