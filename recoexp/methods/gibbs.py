"""Bayesian matrix factorisation by Gibbs sampling."""

from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from recoexp.arrays import Array, Floats
from recoexp.data.ratings import Grouping, Ratings
from recoexp.methods.base import Method, Rank, standardised
from recoexp.numerics.factors import Factors, require_room
from recoexp.numerics.ridge_rows import as_factors, solve_side
from recoexp.numerics.vectors import padded

_KEPT_DRAWS = 80


class BayesMF(Method):
    """Bayesian matrix factorisation by Gibbs sampling, which needs no tuning.

    A standardised rating is b_u + c_i + p_u · q_i plus normal noise. The effects and each factor
    have a normal prior whose mean and variance are sampled too, as is each user's noise variance.
    The prediction is the mean of up to 80 draws, spread evenly over the last four fifths of the
    sweeps. An unseen user or item gets the prior's mean (Salakhutdinov and Mnih 2008, with
    independent priors for the factors as in Freudenthaler, Schmidt-Thieme and Rendle 2011).
    """

    has_factors: ClassVar[bool] = True

    rank: Rank = 10
    sweeps: Annotated[int, Field(ge=1, le=10**6)] = 100

    def fit(self, train: Ratings, rng: np.random.Generator) -> Factors:
        evenly_spread = np.linspace(self.sweeps - 1, self.sweeps // 5, _KEPT_DRAWS)
        kept = np.unique(evenly_spread.astype(int))  # the sweeps whose draws are averaged
        require_room(train, self.rank * len(kept) // 2, "bayes_mf")
        values, mean, unit = standardised(train.values)
        chain = Chain(train, self.rank, rng)
        # The mean of the draws' products is one product of their factors laid side by side.
        columns = self.rank * len(kept)
        users = np.zeros((train.shape[0], 1 + columns), np.float32)
        items = np.zeros((train.shape[1], 1 + columns), np.float32)
        column = 1
        for sweep in range(self.sweeps):
            chain.sweep(values)
            if sweep in kept:
                for collected, side in ((users, chain.users), (items, chain.items)):
                    draw = side.expected()
                    collected[:, 0] += draw[:, 0]
                    collected[:, column : column + self.rank] = draw[:, 1:]
                column += self.rank
        return as_factors(mean, unit / len(kept), users, items, columns)


class Variances(NamedTuple):
    """How the targets' variance is split between the parts of the model."""

    user_effects: float
    item_effects: float
    factors: float  # of p_u · q_i
    noise: float


class Chain:
    """The sampler's state, for targets of variance about 1 at the cells of `train`."""

    def __init__(
        self, train: Ratings, rank: int, rng: np.random.Generator, start: Variances | None = None
    ) -> None:
        start = start or Variances(0.1, 0.1, factors=0.01 * rank, noise=0.49)
        factors = [np.sqrt(start.factors / rank)] * rank  # the variance of each, on either side
        self.users = _SideState(train.by_user, np.array([start.user_effects, *factors]), rng)
        self.items = _SideState(train.by_item, np.array([start.item_effects, *factors]), rng)
        self.noise = np.full(train.shape[0], np.sqrt(start.noise))  # each user's standard deviation
        self.fitted = np.zeros(len(train))
        self._train = train
        self._rank = rank
        self._rng = rng
        # A user's precision, which is 1 / noise², has a gamma prior with this shape and rate.
        self._shape = 10.0
        self._rate = 10 * start.noise

    def sweep(self, targets: Array, *, hold_variances: bool = False) -> None:
        """Draw the users, the items, their priors and the noise, each given the rest."""
        values = targets.astype(np.float32, copy=False)
        # A user's ratings all have that user's noise. An item's have many users' noises, so they
        # are weighted to have a noise of 1.
        self.users.draw(values, self.items.values, noise=self.noise[:, None], weights=None)
        self.items.draw(values, self.users.values, noise=np.ones((1, 1)), weights=1 / self.noise)
        self.fitted = self.factors()(self._train)
        if not hold_variances:
            self.users.draw_prior()
            self.items.draw_prior()
            self._draw_noise(np.square(targets - self.fitted))

    def _draw_noise(self, squares: Floats) -> None:
        """Draw each user's noise given the squared errors, and then fit its prior to the draws.

        The shape is the usual approximation to a gamma's maximum-likelihood shape. Two imagined
        users, of precision 1 and 3, keep the prior sound when the real ones are few.
        """
        counts = self._train.by_user.counts
        sums = np.bincount(self._train.users, squares, len(counts))
        precision = self._rng.gamma(self._shape + counts / 2, 1 / (self._rate + sums / 2))
        self.noise = 1 / np.sqrt(precision)
        drawn = np.append(precision[counts > 0], [1, 3]).clip(max=1e4)
        s = np.log(drawn.mean()) - np.log(drawn).mean()
        likeliest_shape = (3 - s + np.sqrt((s - 3) ** 2 + 24 * s)) / (12 * s)
        # Rounded, because the last digit of a logarithm can depend on the CPU.
        self._shape = float(np.clip(likeliest_shape, 2, 100).round(3))
        self._rate = self._shape / float(drawn.mean())

    def factors(self) -> Factors:
        """The current draw."""
        return as_factors(0.0, 1.0, self.users.values, self.items.values, self._rank)


class _SideState:
    """The users' or the items' effects and factors, with their prior."""

    def __init__(self, rows: Grouping, variances: Floats, rng: np.random.Generator) -> None:
        self.values = padded(0.1 * rng.standard_normal((len(rows.counts), len(variances))))
        self._rows = rows
        self._rng = rng
        self._seen = rows.counts > 0
        self._centre = np.zeros(len(variances))
        self._precision = 1 / variances

    def draw(self, targets: Array, other: Array, noise: Floats, weights: Floats | None) -> None:
        """Draw every row given the other side's values."""
        shape = (len(self.values), len(self._centre))
        shocks = self._rng.standard_normal(shape) * noise
        penalties = self._precision[None] * noise**2
        ordered = targets.take(self._rows.order)
        self.values = solve_side(
            self._rows, ordered, other, penalties, self._centre, shocks, weights
        )

    def expected(self) -> Array:
        """The draw, with the prior's mean for rows that have no rating and so are pure noise."""
        return np.where(self._seen[:, None], self.values[:, : len(self._centre)], self._centre)

    def draw_prior(self) -> None:
        """Draw the prior's mean and precision. Their normal-gamma prior weighs as one row at 0."""
        seen = self.values[self._seen, : len(self._centre)].astype(np.float64)
        weight = len(seen) + 1
        centre = seen.sum(axis=0) / weight
        squares = np.square(seen - centre).sum(axis=0) + centre**2
        self._precision = self._rng.gamma(weight / 2, 2 / (0.1 + squares))
        spread = (weight * self._precision) ** -0.5
        self._centre = centre + spread * self._rng.standard_normal(len(centre))
