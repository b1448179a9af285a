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
    user_effects = np.zeros(len(weights))
    item_effects, *workspace = np.zeros((5, cells.shape[1]))
    converged = _solve(
        rows.starts,
        rows.others,
        targets.take(rows.order),
        weights,
        float(reg_item),
        _most_steps(len(item_effects)),
        tuple(workspace),
        user_effects,
        item_effects,
    )
    if not converged:
        warn_unconverged("conjugate gradients reached their limit of steps")
    return user_effects, item_effects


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
    workspace: tuple[Floats, ...],
    b: Floats,
    c: Floats,
) -> bool:
    """Fill in the users' effects b and the items' effects c. Return whether they converged.

    Given c, a user's effect is weight · Σ (target − c_i). Putting that in the items' equations
    leaves (D − Aᵀ W A) c = r, where A is the 0/1 matrix of rated cells and D = counts + reg_item.
    Conjugate gradients solve this, preconditioned by D. The search direction is p, and ap is the
    system's matrix times p.
    """
    m = len(c)
    r, p, ap, d = workspace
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
        residual = 0.0
        curvature = 0.0
        for i in range(m):
            residual += r[i] * r[i] / d[i]
        if residual <= goal * m / len(targets):
            converged = True
            break
        for i in range(m):
            p[i] = r[i] / d[i] + residual / previous * p[i]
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
            c[i] += residual / curvature * p[i]
            r[i] -= residual / curvature * ap[i]
        previous = residual
    for u in range(len(b)):
        b[u] -= weights[u] * _gather(c, items, starts[u], starts[u + 1])
    return converged


@helper
def _gather(values: Floats, index: Array, first: int, last: int) -> float:
    """Σ values[index[first:last]], in two sums so that one addition need not wait for the last."""
    even, odd = 0.0, 0.0
    for pair in range((last - first) >> 1):
        k = first + 2 * pair
        even += values[np.uint32(index[np.uint32(k)])]
        odd += values[np.uint32(index[np.uint32(k + 1)])]
    unpaired = 0.0
    if (last - first) & 1:
        unpaired = values[index[last - 1]]
    return even + odd + unpaired
