"""One ridge regression for each user or each item: the step that ALS and Gibbs sampling share.

A side is a `padded` matrix whose row holds an effect, then `rank` factors.
"""

import numpy as np

from recoexp.arrays import Array
from recoexp.data.ratings import Grouping
from recoexp.numerics.factors import Factors
from recoexp.numerics.kernels import helper, kernel
from recoexp.numerics.vectors import LANES, load, padded, store, zeros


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
    side's effect, and z is its row with 1 in the effect's place. `penalties` has a row for each x,
    or one for all. With `noise` of variance σ², x is instead drawn from its normal posterior for
    ratings of that variance. `weights` multiply the errors at each row of the other side.
    """
    size, dtype = penalties.shape[1], other.dtype
    design = padded(other, dtype)
    offsets = other[:, 0].copy()
    design[:, 0] = 1
    if weights is not None:
        weights = weights.astype(dtype)
        design *= weights[:, None]
        offsets *= weights
        targets = targets * weights.take(rows.others)
    if noise is None:
        noise = np.zeros((len(rows.starts) - 1, size), dtype)
    if centre is None:
        centre = np.zeros(size)
    result = padded(noise, dtype)
    equations = padded(np.zeros((design.shape[1] + 1, size), dtype), dtype)
    _solve_rows(
        rows.starts,
        rows.others,
        targets,
        offsets,
        design,
        penalties.astype(dtype),
        centre.astype(dtype),
        equations,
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
    design: Array,
    penalties: Array,
    centre: Array,
    a: Array,
    x: Array,
) -> None:
    """Build and solve each row's normal equations A x = b.

    `a` is the workspace for A, and its last row holds b. `x` holds the noise on entry, and the
    solutions on return.
    """
    size, b = len(centre), len(a) - 1
    for row in range(len(starts) - 1):
        first, last = np.uint32(starts[row]), np.uint32(starts[row + 1])
        for block in range(0, design.shape[1], LANES):
            sums = zeros(a)
            for k in range(first, last):
                j = np.uint32(others[k])
                sums += load(design, j, block) * (targets[k] - offsets[j])
            store(a, b, block, sums)
            for line in range(0, min(size, block + LANES), 4):
                _four_gram_lines(others, first, last, design, line, block, a)
        penalty = min(row, len(penalties) - 1)
        for d in range(size):
            a[d, d] += penalties[penalty, d]
            a[b, d] += penalties[penalty, d] * centre[d]
        _eliminate(a, size)
        _substitute(a, size, x, row)


@helper
def _four_gram_lines(
    others: Array, first: int, last: int, design: Array, line: int, block: int, a: Array
) -> None:
    """Compute four lines of one block of Σ z zᵀ. Four sums are few enough to stay in registers."""
    s0 = s1 = s2 = s3 = zeros(a)
    d = np.uint32(line)
    for k in range(first, last):
        j = np.uint32(others[k])
        z = load(design, j, block)
        s0 += z * design[j, d]
        s1 += z * design[j, d + np.uint32(1)]
        s2 += z * design[j, d + np.uint32(2)]
        s3 += z * design[j, d + np.uint32(3)]
    store(a, line, block, s0)
    store(a, line + 1, block, s1)
    store(a, line + 2, block, s2)
    store(a, line + 3, block, s3)


@helper
def _eliminate(a: Array, size: int) -> None:
    """With A = L D Lᵀ, leave D Lᵀ in the upper triangle and L⁻¹ b in the last row.

    Only the upper triangle is read; what the vectors write below it is never used.
    """
    b, one = np.uint32(len(a) - 1), a.dtype.type(1)
    for d in range(np.uint32(size)):
        inverse = one / a[d, d]
        for block in range((d + 1) // LANES * LANES, a.shape[1], LANES):
            pivot = load(a, d, block) * inverse
            for e in range(np.uint32(d + 1), np.uint32(min(size, block + LANES))):
                store(a, e, block, load(a, e, block) - pivot * a[d, e])
        share = a[b, d] * inverse
        for e in range(np.uint32(d + 1), np.uint32(size)):
            a[b, e] -= a[d, e] * share


@helper
def _substitute(a: Array, size: int, x: Array, row: int) -> None:
    """Solve D Lᵀ x = L⁻¹ b + √D ε, which gives x the covariance A⁻¹ · var ε."""
    b = np.uint32(len(a) - 1)
    for step in range(size):
        d = np.uint32(size - 1 - step)
        value = (a[b, d] + np.sqrt(a[d, d]) * x[row, d]) / a[d, d]
        x[row, d] = value
        for e in range(d):
            a[b, e] -= a[e, d] * value
