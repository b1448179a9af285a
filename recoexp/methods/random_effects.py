"""Crossed random intercepts."""

from typing import ClassVar

import numpy as np
from scipy import optimize, sparse
from scipy.linalg import lapack
from scipy.sparse import csgraph

from recoexp.arrays import Array, Floats
from recoexp.data.ratings import Ratings
from recoexp.methods.base import Family, Method, standardised
from recoexp.methods.effects import Effects
from recoexp.numerics.convergence import warn_unconverged
from recoexp.numerics.kernels import Grouped, kernel
from recoexp.numerics.ridge_effects import ridge_effects

BLOCK = 200
_FIRST_PENALTY = 5.0
_LOG_RATIO_LIMIT = 12.0
_MOST_STEPS = 200
# A search that stops where the criterion is this flat has only run into rounding error.
_FLAT_SLOPE = 1e-4


class RandomEffects(Method):
    """Crossed random intercepts for users and items, with variances estimated from the data.

    A rating is μ + b_u + c_i + noise, each normal with its own variance. It predicts μ plus the
    effects' conditional means, so an unseen user or item has effect 0. The variances are REML
    estimates, as in lme4 (Bates, Mächler, Bolker and Walker 2015). So that the cost follows the
    ratings, the criterion's determinant is taken over blocks of 200 users or items, whichever are
    fewer. That is exact for one block, and a close approximation for more.
    """

    family: ClassVar[Family] = "non-factor"

    def fit(self, train: Ratings, rng: np.random.Generator) -> Effects:
        values, mean, unit = standardised(train.values)
        if unit == 0:
            return Effects(mean, np.zeros(train.shape[0]), np.zeros(train.shape[1]))
        train = train.with_values(values)
        effects, _ = _solve(train, reml_penalties(train))
        return Effects(mean + unit * effects.mean, unit * effects.users, unit * effects.items)


def _solve(train: Ratings, penalties: Floats) -> tuple[Effects, Effects]:
    """Solve the mixed-model equations. Return the solution, and the effects fitted to a constant 1.

    Ridge effects are linear in their target, so those for y − μ are those for y less μ times those
    for 1. μ is the value that makes the residuals sum to 0.
    """
    of_y = Effects(0.0, *ridge_effects(train, train.values, *penalties))
    of_one = Effects(0.0, *ridge_effects(train, np.ones(len(train)), *penalties))
    centre = float(of_y.residuals(train).sum() / (1 - of_one(train)).sum())
    users = of_y.users - centre * of_one.users
    items = of_y.items - centre * of_one.items
    return Effects(centre, users, items), of_one


def reml_penalties(train: Ratings) -> Floats:
    """The REML estimates of noise variance / user variance and noise variance / item variance."""
    best = optimize.minimize(
        _Criterion(train),
        np.log([_FIRST_PENALTY, _FIRST_PENALTY]),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-_LOG_RATIO_LIMIT, _LOG_RATIO_LIMIT)] * 2,
        options={"ftol": 1e-13, "gtol": 1e-6, "maxiter": _MOST_STEPS},
    )
    inside = np.abs(best.x) < _LOG_RATIO_LIMIT
    if not best.success and (np.abs(best.jac[inside]) > _FLAT_SLOPE).any():
        warn_unconverged("the search for the REML variances stopped short of their best values")
    return np.exp(best.x)


class _Criterion:
    """The profiled REML criterion as a function of log λ, with its gradient.

    It is log|C| + log g − Σ q_k log λ_k + (N − 1) log PRSS, divided by Σ q_k.

    C is the matrix of the mixed-model equations without the intercept, and q_k the number of
    effects on side k. PRSS is the penalised residual sum of squares. g is the same for a fit of
    the effects to a constant 1, and is the factor that the intercept adds to the determinant.
    """

    def __init__(self, train: Ratings) -> None:
        self.train = train
        seen_users, seen_items = train.by_user.counts > 0, train.by_item.counts > 0
        self.sizes = np.array([seen_users.sum(), seen_items.sum()])
        rated = train.matrix(np.ones(len(train)))[seen_users][:, seen_items]
        # The determinant wants the larger side as its rows.
        self.larger_first = [0, 1]
        if self.sizes[0] < self.sizes[1]:
            self.larger_first = [1, 0]
            rated = rated.T
        self.determinant = _LogDeterminant(rated)

    def __call__(self, logs: Floats) -> tuple[float, Floats]:
        train, penalties = self.train, np.exp(logs)
        of_y, of_one = _solve(train, penalties)
        squares_y, squares_one = _squares(of_y), _squares(of_one)
        prss = np.square(of_y.residuals(train)).sum() + penalties @ squares_y
        g = np.square(1 - of_one(train)).sum() + penalties @ squares_one
        log_det, traces = self.determinant(*penalties[self.larger_first])
        value = log_det + np.log(g) - self.sizes @ logs + (len(train) - 1) * np.log(prss)
        slopes = traces[self.larger_first] + squares_one / g + (len(train) - 1) * squares_y / prss
        gradient = penalties * slopes - self.sizes
        return value / self.sizes.sum(), gradient / self.sizes.sum()


def _squares(effects: Effects) -> Floats:
    return np.array([effects.users @ effects.users, effects.items @ effects.items])


class _LogDeterminant:
    """log|C| and its two derivatives in λ, for the 0/1 matrix W of rated cells.

    The larger side, W's rows, has a diagonal part D in C, which is eliminated. That leaves the
    dense S = E − Wᵀ D⁻¹ W for the smaller side, of which only the blocks on the diagonal count.
    """

    def __init__(self, rated: sparse.sparray) -> None:
        self.counts = rated.sum(axis=1)
        # In sparse data, this order puts most columns that share a row into the same block.
        graph = sparse.block_array([[None, rated.T], [rated, None]], format="csr")
        order = csgraph.reverse_cuthill_mckee(graph, symmetric_mode=True)
        columns = rated.tocsc()[:, order[order < rated.shape[1]]]
        # For each block of W's columns: the rows that have a rating in it, and those rows.
        self.blocks: list[tuple[Array, sparse.csr_array]] = []
        for first in range(0, columns.shape[1], BLOCK):
            block = columns[:, first : first + BLOCK].tocoo()
            rows, places = np.unique(block.row, return_inverse=True)
            compact = sparse.csr_array((block.data, (places, block.col)))
            self.blocks.append((rows, compact.sorted_indices()))

    def __call__(self, row_penalty: float, column_penalty: float) -> tuple[float, Floats]:
        d = self.counts + row_penalty
        log_det = np.log(d).sum()
        traces = np.array([(1 / d).sum(), 0.0])
        for rows, w in self.blocks:
            once, twice = np.zeros((2, w.shape[1], w.shape[1]))
            _add_products(
                (w.indptr.astype(np.int64), w.indices.astype(np.int32)), 1 / d[rows], once, twice
            )
            s = np.diag(np.bincount(w.indices) + column_penalty) - once
            factor, _ = lapack.dpotrf(s, lower=True)
            inverse, _ = lapack.dpotri(factor, lower=True)
            log_det += 2 * np.log(np.diag(factor)).sum()
            traces[0] += 2 * np.vdot(twice, inverse) - twice.diagonal() @ inverse.diagonal()
            traces[1] += np.trace(inverse)
        return log_det, traces


@kernel
def _add_products(rated: Grouped, weights: Floats, once: Floats, twice: Floats) -> None:
    """Add the lower triangles of Wᵀ diag(weights) W and of Wᵀ diag(weights²) W."""
    starts, columns = rated
    for row, weight in enumerate(weights):
        first = np.uint64(starts[row])
        for a in range(first, np.uint64(starts[row + 1])):
            i = np.uint32(columns[a])
            for b in range(first, a + np.uint64(1)):
                once[i, np.uint32(columns[b])] += weight
                twice[i, np.uint32(columns[b])] += weight * weight
