"""Crossed random intercepts."""

import numpy as np
from scipy import linalg, optimize, sparse

from recoexp.data.ratings import Ratings
from recoexp.data.scale import Floats
from recoexp.methods.base import Method, standardised
from recoexp.methods.baselines import Effects
from recoexp.methods.ridge_effects import ridge_effects

EXACT_UP_TO = 2000
_LOG_RATIO_LIMIT = 12.0


class RandomEffects(Method):
    """Crossed random intercepts for users and items, with variances estimated from the data.

    A rating is μ + b_u + c_i + noise, each normal with its own variance. It predicts μ plus the
    effects' conditional means, so an unseen user or item has effect 0. The variances are REML
    estimates, as in lme4 (Bates, Mächler, Bolker and Walker 2015). With over 2,000 users and over
    2,000 items, they come from a mean-field approximation, whose cost follows the ratings.
    """

    def fit(self, train: Ratings, rng: np.random.Generator) -> Effects:
        values, mean, unit = standardised(train.values)
        if unit == 0:
            return Effects(mean, np.zeros(train.shape[0]), np.zeros(train.shape[1]))
        train = train.with_values(values)
        penalties = mean_field_penalties(train)
        if (
            min(np.count_nonzero(rows.counts) for rows in (train.by_user, train.by_item))
            <= EXACT_UP_TO
        ):
            penalties = reml_penalties(train, penalties)
        centre, users, items = _solve(train, penalties)
        return Effects(mean + unit * centre, unit * users, unit * items)


def _solve(train: Ratings, penalties: Floats) -> tuple[float, Floats, Floats]:
    """The mixed-model equations, by linearity: the effects for y − μ are those for y less μ times
    those for 1, and μ makes the residuals sum to 0."""
    of_y = Effects(0.0, *ridge_effects(train, train.values, *penalties))
    of_one = Effects(0.0, *ridge_effects(train, np.ones(len(train)), *penalties))
    centre = float(of_y.residuals(train).sum() / (1 - of_one(train)).sum())
    return centre, of_y.users - centre * of_one.users, of_y.items - centre * of_one.items


def mean_field_penalties(train: Ratings) -> Floats:
    """Noise over user and item variance, by MacKay's fixed point with a diagonal posterior.

    An effect with n ratings and penalty λ uses up n / (n + λ) degrees of freedom.
    """
    penalties = np.full(2, 5.0)
    counts = (train.by_user.counts, train.by_item.counts)
    for _ in range(50):
        effects = Effects(0.0, *ridge_effects(train, train.values, *penalties))
        used = np.array([(n / (n + each)).sum() for n, each in zip(counts, penalties, strict=True)])
        noise = np.square(effects.residuals(train)).sum() / max(len(train) - used.sum(), 1)
        squares = np.array([np.square(side).sum() for side in (effects.users, effects.items)])
        previous, penalties = penalties, np.clip(noise * used / (squares + 1e-12), 1e-3, 1e4)
        if np.allclose(penalties, previous, rtol=1e-3):
            break
    return penalties


def reml_penalties(train: Ratings, start: Floats) -> Floats:
    """Minimise the profiled REML criterion over the logarithms of the two penalties."""
    swap = np.count_nonzero(train.by_user.counts) < np.count_nonzero(train.by_item.counts)
    order = slice(None, None, -1 if swap else 1)
    larger, smaller = (train.users, train.items)[order]
    best = optimize.minimize(
        _Criterion(larger, smaller, train.values),
        np.log(start[order]),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-_LOG_RATIO_LIMIT, _LOG_RATIO_LIMIT)] * 2,
        options={"ftol": 1e-13, "gtol": 1e-5},
    )
    return np.exp(best.x)[order]


class _Criterion:
    """log|C| − Σ q_k log λ_k + (N − 1) log(PRSS), and its gradient in log λ.

    C is the matrix of the mixed-model equations, q_k the number of effects on side k, and PRSS the
    penalised residual sum of squares. The larger side's block D of C is diagonal, so it is
    eliminated. That leaves the dense S = E − Wᵀ D⁻¹ W for the smaller side and the intercept.
    """

    def __init__(self, larger: np.ndarray, smaller: np.ndarray, y: Floats) -> None:
        rows, columns = (np.unique(codes, return_inverse=True)[1] for codes in (larger, smaller))
        self.counts = np.bincount(rows).astype(np.float64)
        incidence = sparse.csr_array((np.ones(len(y)), (rows, columns)))
        self.w = sparse.hstack([incidence, self.counts[:, None]], format="csr")
        column_counts = np.append(np.bincount(columns), len(y))
        self.e = np.diag(column_counts).astype(np.float64)
        self.e[-1, :] = self.e[:, -1] = column_counts
        self.sums = np.bincount(rows, y), np.append(np.bincount(columns, y), y.sum())
        self.squares, self.size = float(y @ y), len(y)

    def __call__(self, logs: Floats) -> tuple[float, Floats]:
        penalties = np.exp(logs)
        d = self.counts + penalties[0]
        sizes = np.array([len(d), len(self.e) - 1])
        scaled = self.w.multiply(1 / d[:, None]).tocsr()
        s = self.e - (self.w.T @ scaled).toarray()
        s[np.diag_indices(sizes[1])] += penalties[1]
        factor = linalg.cho_factor(s)
        inverse = linalg.cho_solve(factor, np.eye(len(s)))
        small = inverse @ (self.sums[1] - scaled.T @ self.sums[0])
        large = (self.sums[0] - self.w @ small) / d
        prss = max(self.squares - large @ self.sums[0] - small @ self.sums[1], 1e-12)
        log_det = np.log(d).sum() + 2 * np.log(np.diag(factor[0])).sum()
        traces = np.array(
            [
                (1 / d).sum() + (scaled.T @ scaled).multiply(inverse).sum(),
                np.trace(inverse[:-1, :-1]),
            ]
        )
        norms = np.array([large @ large, small[:-1] @ small[:-1]])
        value = log_det - sizes @ logs + (self.size - 1) * np.log(prss)
        return value, penalties * (traces + (self.size - 1) * norms / prss) - sizes
