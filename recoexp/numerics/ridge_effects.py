"""Ridge regression on user and item indicators, in time that follows the number of ratings."""

import numpy as np

from recoexp.arrays import Array, Floats
from recoexp.data.ratings import Ratings
from recoexp.numerics.convergence import warn_unconverged
from recoexp.numerics.kernels import helper, kernel

_TOLERANCE = 1e-8


def ridge_effects(
    cells: Ratings, targets: Floats, reg_user: float, reg_item: float
) -> tuple[Floats, Floats]:
    """The b and c that minimise Σ (target − b_u − c_i)² + reg_user · Σ b² + reg_item · Σ c²."""
    rows = cells.by_user
    weights = 1 / (np.maximum(rows.counts, 1) + float(reg_user))
    ordered = targets.take(rows.order)
    b, (c, *room) = np.zeros(len(weights)), np.zeros((5, cells.shape[1]))
    problem = rows.starts, rows.others, ordered, weights, float(reg_item)
    if not _solve(*problem, _most_steps(len(c)), tuple(room), b, c):
        warn_unconverged("conjugate gradients reached their limit of steps")
    return b, c


def _most_steps(unknowns: int) -> int:
    """Without rounding, one step for each unknown would do."""
    return 2 * unknowns + 100


@kernel
def _solve(
    starts: Array,
    items: Array,
    targets: Floats,
    weights: Floats,
    reg_item: float,
    most_steps: int,
    room: tuple[Floats, ...],
    b: Floats,
    c: Floats,
) -> bool:
    """Given c, a user's effect is weight · Σ (target − c_i). Putting that in the items' equations
    leaves (D − Aᵀ W A) c = r, for the 0/1 matrix A of rated cells and D = counts + reg_item.

    Conjugate gradients solve it, preconditioned by D; p is the direction, and ap its image. Returns
    whether they converged.
    """
    m, (r, p, ap, d) = len(c), room
    for u in range(len(b)):
        for k in range(np.uint32(starts[u]), np.uint32(starts[u + 1])):
            b[u] += targets[k]
        b[u] *= weights[u]
        for k in range(np.uint32(starts[u]), np.uint32(starts[u + 1])):
            r[np.uint32(items[k])] += targets[k] - b[u]
            d[np.uint32(items[k])] += 1
    goal, previous = 0.0, 1.0
    for i in range(m):
        d[i] = max(d[i], 1) + reg_item
    for target in targets:
        goal += _TOLERANCE**2 * target * target
    converged = False
    for _ in range(most_steps):
        left = curvature = 0.0
        for i in range(m):
            left += r[i] * r[i] / d[i]
        if left <= goal * m / len(targets):
            converged = True
            break
        for i in range(m):
            p[i] = r[i] / d[i] + left / previous * p[i]
            ap[i] = d[i] * p[i]
        for u in range(len(b)):
            share = weights[u] * _gather(p, items, starts[u], starts[u + 1])
            for k in range(np.uint32(starts[u]), np.uint32(starts[u + 1])):
                ap[np.uint32(items[k])] -= share
        for i in range(m):
            curvature += p[i] * ap[i]
        if curvature <= 0:  # only rounding error is left, in a direction with no penalty
            converged = True
            break
        for i in range(m):
            c[i] += left / curvature * p[i]
            r[i] -= left / curvature * ap[i]
        previous = left
    for u in range(len(b)):
        b[u] -= weights[u] * _gather(c, items, starts[u], starts[u + 1])
    return converged


@helper
def _gather(values: Floats, index: Array, first: int, last: int) -> float:
    """Σ values[index[first:last]], in two sums so that one addition need not wait for the last."""
    even = odd = 0.0
    for pair in range((last - first) >> 1):
        k = first + 2 * pair
        even += values[np.uint32(index[np.uint32(k)])]
        odd += values[np.uint32(index[np.uint32(k + 1)])]
    return even + odd + (values[index[last - 1]] if (last - first) & 1 else 0.0)
