"""One ridge regression for each user or each item: the step that ALS and Gibbs sampling share.

A side is a `padded` matrix whose row holds an effect, then `rank` factors.
"""

import numpy as np

from recoexp.arrays import Array
from recoexp.data.ratings import Grouping
from recoexp.numerics.factors import Factors, dot
from recoexp.numerics.kernels import helper, kernel
from recoexp.numerics.vectors import (
    LANES,
    aligned_zeros,
    load,
    padded,
    right_half,
    root,
    store,
    zeros,
)
from recoexp.resources import require_memory

_HALF = LANES // 2
_LARGE = 500  # factors, from which the workspace matters


def solve_side(
    rows: Grouping,
    targets: Array,
    other: Array,
    penalties: Array,
    centre: Array | None = None,
    noise: Array | None = None,
    weights: Array | None = None,
) -> Array:
    """For each row, the x that minimises Σ (t − c − x · z)² + Σ_k penalty_k · (x_k − centre_k)².

    The sum runs over the row's ratings, with `targets` t in the order of `rows`. c is the other
    side's effect, and z is its row with 1 in the effect's place. `penalties` and `centre` have a
    row for each x, or one for all. With `noise` of variance σ², x is instead drawn from its normal
    posterior for ratings of that variance. `weights` multiply the errors at each row of the other
    side.
    """
    size, dtype = penalties.shape[1], other.dtype
    design = padded(other, dtype)
    offsets = other[:, 0].copy()
    design[:, 0] = 1
    if weights is None:
        weights = np.ones(len(other), dtype)
    else:
        weights = weights.astype(dtype)
        design *= weights[:, None]
    if centre is None:
        centre = np.zeros((1, size))
    result = aligned_zeros(len(rows.starts) - 1, size, dtype)
    if noise is not None:
        result[:, :size] = noise
    equations = aligned_zeros(design.shape[1] + 1, size, dtype)
    if size > _LARGE:
        require_memory(8 * LANES * size**2, f"A rank of {size - 1:,}", "Lower it.")
    batch = aligned_zeros(size * (size + 2), LANES, dtype)
    _solve_rows(
        rows.starts,
        rows.others,
        targets,
        offsets,
        weights,
        design,
        np.ascontiguousarray(penalties, dtype),
        centre.astype(dtype),
        equations,
        batch,
        result,
    )
    return result


def as_factors(mean: float, unit: float, users: Array, items: Array, rank: int) -> Factors:
    """Split two sides into their effects and their factors."""
    p = padded(users[:, 1 : rank + 1], users.dtype)
    q = padded(items[:, 1 : rank + 1], items.dtype)
    return Factors(mean, unit, users[:, 0].copy(), items[:, 0].copy(), p, q)


@kernel
def _solve_rows(
    starts: Array,
    others: Array,
    targets: Array,
    offsets: Array,
    weights: Array,
    design: Array,
    penalties: Array,
    centre: Array,
    a: Array,
    batch: Array,
    x: Array,
) -> None:
    """Build and solve each row's normal equations A x = b.

    `a` is the workspace for one row's A, and its last row holds b. LANES rows are then solved at
    once, each in its own column of `batch`. `x` holds the noise on entry, and the solutions on
    return.
    """
    size, b = centre.shape[1], len(a) - 1
    for row in range(len(x)):
        first, last = np.uint32(starts[row]), np.uint32(starts[row + 1])
        for block in range(0, design.shape[1], LANES):
            sums = zeros(a)
            for k in range(first, last):
                j = np.uint32(others[k])
                sums += load(design, j, block) * ((targets[k] - offsets[j]) * weights[j])
            store(a, b, block, sums)
            for line in range(0, min(size, block + _HALF), 4):
                if line >= block and line + _HALF < size:
                    _gram_lines(others, first, last, design, line, block, True, a)
                else:
                    _gram_lines(others, first, last, design, line, block, False, a)
        lane = np.uint32(row % LANES)
        penalty, mean = min(row, len(penalties) - 1), min(row, len(centre) - 1)
        for d in range(np.uint32(size)):
            start = np.uint32(d * (size + 2))
            for e in range(d + np.uint32(1), np.uint32(size)):
                batch[start + e, lane] = a[d, e]
            batch[start + d, lane] = a[d, d] + penalties[penalty, d]
            batch[np.uint32(start + size), lane] = a[b, d] + penalties[penalty, d] * centre[mean, d]
            batch[np.uint32(start + size + 1), lane] = x[row, d]
        if lane == LANES - 1 or row == len(x) - 1:
            _eliminate(batch, size)
            _substitute(batch, size)
            for done in range(np.uint32(lane + 1)):
                for d in range(np.uint32(size)):
                    x[np.uint32(row - lane + done), d] = batch[
                        np.uint32(d * (size + 2) + size), done
                    ]


@helper
def _gram_lines(
    others: Array,
    first: int,
    last: int,
    design: Array,
    line: int,
    block: int,
    with_corner: bool,
    a: Array,
) -> None:
    """Compute four lines of one block of Σ z zᵀ, which fit in the 16 registers of AVX2.

    A block on the diagonal needs only the right half of its lower lines. `with_corner` adds four
    of those, from half a block further down.
    """
    s0 = s1 = s2 = s3 = zeros(a)
    c0 = c1 = c2 = c3 = right_half(zeros(a))
    d, e = np.uint64(line), np.uint64(line + _HALF)
    one, two, three = np.uint64(1), np.uint64(2), np.uint64(3)
    for k in range(first, last):
        j = np.uint32(others[k])
        z = load(design, j, block)
        s0 += z * design[j, d]
        s1 += z * design[j, d + one]
        s2 += z * design[j, d + two]
        s3 += z * design[j, d + three]
        if with_corner:
            c0 += right_half(z) * design[j, e]
            c1 += right_half(z) * design[j, e + one]
            c2 += right_half(z) * design[j, e + two]
            c3 += right_half(z) * design[j, e + three]
    for offset, sums in enumerate((s0, s1, s2, s3)):
        store(a, line + offset, block, sums)
    if with_corner:
        for offset, corner in enumerate((c0, c1, c2, c3)):
            store(a, line + _HALF + offset, block + _HALF, corner)


@helper
def _eliminate(batch: Array, size: int) -> None:
    """With A = L D Lᵀ, leave D Lᵀ in the upper triangle and L⁻¹ b in the place of b.

    Line d of the equations is `size` + 2 rows of `batch`: A's line, then b_d, and then the noise.
    """
    width = size + 2
    for d in range(size):
        pivot = load(batch, d * width + d, 0)
        for e in range(d + 1, size):
            share = load(batch, d * width + e, 0) / pivot
            for f in range(e, size + 1):
                left = load(batch, e * width + f, 0) - load(batch, d * width + f, 0) * share
                store(batch, e * width + f, 0, left)


@helper
def _substitute(batch: Array, size: int) -> None:
    """Put in b's place the x of D Lᵀ x = L⁻¹ b + √D ε, which gives x the covariance A⁻¹ · var ε."""
    width = size + 2
    for step in range(size):
        d = size - 1 - step
        pivot = load(batch, d * width + d, 0)
        value = load(batch, d * width + size, 0) + root(pivot) * load(
            batch, d * width + size + 1, 0
        )
        for e in range(d + 1, size):
            value -= load(batch, d * width + e, 0) * load(batch, e * width + size, 0)
        store(batch, d * width + size, 0, value / pivot)


@kernel
def fit_and_errors(
    users: Array,
    items: Array,
    targets: Array,
    sides: tuple[Array, Array],
    fitted: Array,
    squares: Array,
) -> None:
    """Fill in each rating's fitted value, and add its squared error to its user's `squares`."""
    of_users, of_items = sides
    for k in range(len(targets)):
        u, i = np.uint32(users[k]), np.uint32(items[k])
        b, c = of_users[u, 0], of_items[i, 0]
        fitted[k] = dot(of_users, u, of_items, i) - b * c + b + c
        squares[u] += (targets[k] - fitted[k]) ** 2
