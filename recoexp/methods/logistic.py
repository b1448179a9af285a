"""Logistic matrix factorisation of 0/1 ratings."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from recoexp.arrays import Array, Floats
from recoexp.config import Count
from recoexp.data.ratings import Pairs, Ratings
from recoexp.methods.base import NonNegative, Positive, Rank
from recoexp.methods.effects import Effects, EffectsMethod
from recoexp.methods.ranges import Space, between
from recoexp.numerics.convergence import warn_unconverged
from recoexp.numerics.factors import Factors, dots, require_room
from recoexp.numerics.vectors import padded

_MOST_HALVINGS = 60


class LogisticMF(EffectsMethod):
    """Logistic matrix factorisation, for 0/1 ratings.

    Predicts P(like) = σ(u_i · v_j). Gradient ascent maximises the log-likelihood less
    reg / 2 · (|U|² + |V|²). A step that would lower it is not taken, and `eta` is halved. It stops
    after `max_iter` steps, or when one gains less than `tol`. An unseen user or item has no
    factors, and gets what `bias` predicts with `reg_user` and `reg_item`.
    """

    has_factors: ClassVar[bool] = True

    rank: Rank = 1
    reg: NonNegative = 0
    eta: Positive = 0.05
    tol: NonNegative = 1e-3
    max_iter: Count = 100

    def search_space(self) -> Space:
        return {"reg": between(0.1, 30, log=True), "rank": between(1, 16, log=True)}

    def why_unsuitable(self, ratings: Ratings) -> str | None:
        if (ratings.scale.low, ratings.scale.high) in ((0, 1), (0, 0), (1, 1)):
            return None
        return "it needs 0/1 ratings. Set `binarize` on the data set."

    def fit(self, train: Ratings, rng: np.random.Generator) -> "Probabilities":
        require_room(train, 2 * self.rank, "logistic_mf")
        # Ratings that were adjusted for covariates can lie outside [0, 1].
        train = train.with_values(np.clip(train.values, 0, 1))
        n, m = train.shape
        seen_users, seen_items = train.by_user.counts > 0, train.by_item.counts > 0
        u = 0.1 * rng.standard_normal((n, self.rank)) * seen_users[:, None]
        v = 0.1 * rng.standard_normal((m, self.rank)) * seen_items[:, None]
        eta = self.eta
        value = objective(train, u, v, self.reg)
        for _ in range(self.max_iter):
            du, dv = gradient(train, u, v, self.reg)
            for _ in range(_MOST_HALVINGS):
                gain = objective(train, u + eta * du, v + eta * dv, self.reg) - value
                if gain >= 0:
                    break
                eta /= 2
            u = u + eta * du
            v = v + eta * dv
            value += gain
            if gain < self.tol:
                break
        else:
            warn_unconverged(f"it reached max_iter = {self.max_iter}")
        return Probabilities(
            mean=0.0,
            unit=1.0,
            user_effects=np.zeros(n),
            item_effects=np.zeros(m),
            users=padded(u, np.float64),
            items=padded(v, np.float64),
            seen_users=seen_users,
            seen_items=seen_items,
            baseline=self.fit_effects(train),
        )


@dataclass(frozen=True, eq=False)
class Probabilities(Factors):
    """Factors whose product is a log-odds."""

    seen_users: Array
    seen_items: Array
    baseline: Effects

    def __call__(self, pairs: Pairs) -> Floats:
        seen = self.seen_users[pairs.users] & self.seen_items[pairs.items]
        return np.where(seen, special.expit(super().__call__(pairs)), self.baseline(pairs))


def objective(train: Ratings, u: Array, v: Array, reg: float) -> float:
    """Σ [r·z − log(1 + e^z)] − reg / 2 · (|U|² + |V|²), where z = u_i · v_j."""
    z = _logits(train, u, v)
    likelihood = (train.values * z - np.logaddexp(0, z)).sum()
    return float(likelihood - reg / 2 * (np.square(u).sum() + np.square(v).sum()))


def gradient(train: Ratings, u: Array, v: Array, reg: float) -> tuple[Array, Array]:
    """The derivatives of `objective` in u and in v."""
    errors = train.matrix(train.values - special.expit(_logits(train, u, v)))
    return errors @ v - reg * u, errors.T @ u - reg * v


def _logits(train: Ratings, u: Array, v: Array) -> Floats:
    return dots(padded(u, np.float64), padded(v, np.float64), train.users, train.items)
