"""Bayesian matrix factorisation by Gibbs sampling."""

from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field
from scipy import sparse

from recoexp.arrays import Array, Floats
from recoexp.data.covariates import Columns
from recoexp.data.ratings import Grouping, Ratings
from recoexp.methods.base import Method, Rank, standardised
from recoexp.methods.encoding import covariate_groups, feedback_groups
from recoexp.methods.ranges import Space, between
from recoexp.numerics.factors import Factors, require_room
from recoexp.numerics.prior_means import PriorMeans
from recoexp.numerics.ridge_rows import as_factors, fit_and_errors, solve_side
from recoexp.numerics.vectors import padded

_STRETCHES = 20
# A draw lands this far on the other side of its conditional mean from the one before (Adler 1981).
# The posterior stays the same, and is covered in about half the sweeps.
_OVERRELAXATION = 0.8


class BayesMF(Method):
    """Bayesian matrix factorisation by Gibbs sampling, which needs no tuning.

    A standardised rating is b_u + c_i + p_u · q_i plus normal noise. The effects and each factor
    have a normal prior whose mean and variance are sampled too, as is each user's noise variance.
    The last four fifths of the sweeps are cut into up to 20 stretches, and the prediction is the
    mean of those that each stretch's mean draw gives. An unseen user or item gets the prior's mean
    (Salakhutdinov and Mnih 2008, with independent priors for the factors as in Freudenthaler,
    Schmidt-Thieme and Rendle 2011).

    Two options shift the prior mean of each user's and item's effect and factors, by weights that
    are sampled too. `implicit_feedback` goes by which items a user has a training rating of, by
    which users an item has, and by how many (as in Koren's SVD++, 2008, on both sides).
    `covariates` goes by those of users and of items, so it also serves those that have no training
    rating.
    """

    has_factors: ClassVar[bool] = True

    rank: Rank = 10
    sweeps: Annotated[int, Field(ge=1, le=10**6)] = 100
    implicit_feedback: bool = False
    covariates: bool = False

    def search_space(self) -> Space:
        return {"rank": between(2, 40, log=True)}

    def why_unsuitable(self, ratings: Ratings) -> str | None:
        if self.covariates and not (ratings.covariates.users or ratings.covariates.items):
            return "covariates: true needs covariates of users or items, and it has none."
        return None

    def fit(self, train: Ratings, rng: np.random.Generator) -> Factors:
        burn_in = self.sweeps // 5
        stretches = np.array_split(
            range(burn_in, self.sweeps), min(_STRETCHES, self.sweeps - burn_in)
        )
        require_room(train, self.rank * len(stretches) // 2, "bayes_mf")
        values, mean, unit = standardised(train.values)
        chain = Chain(train, self.rank, rng, overrelaxation=_OVERRELAXATION)
        chain.set_targets(values)
        chain.users.use_features(
            self._features(train.by_user, train.shape[1], train.covariates.users)
        )
        chain.items.use_features(
            self._features(train.by_item, train.shape[0], train.covariates.items)
        )
        for _ in range(burn_in):
            chain.sweep()
        # The mean of the stretches' products is one product of their factors laid side by side.
        columns = self.rank * len(stretches)
        users = np.zeros((train.shape[0], 1 + columns), np.float32)
        items = np.zeros((train.shape[1], 1 + columns), np.float32)
        for number, stretch in enumerate(stretches):
            first = 1 + number * self.rank
            for collected, mean_draw in zip(
                (users, items), chain.mean_over(len(stretch)), strict=True
            ):
                collected[:, 0] += mean_draw[:, 0]
                collected[:, first : first + self.rank] = mean_draw[:, 1:]
        return as_factors(mean, unit / len(stretches), users, items, columns)

    def _features(self, rows: Grouping, others: int, columns: Columns) -> list[sparse.csr_array]:
        groups = []
        if self.implicit_feedback:
            groups += feedback_groups(rows, others)
        if self.covariates:
            groups += covariate_groups(columns)
        return groups


class Variances(NamedTuple):
    """How the targets' variance is split between the parts of the model."""

    user_effects: float
    item_effects: float
    factors: float  # of p_u · q_i
    noise: float


class Chain:
    """The sampler's state, for targets of variance about 1 at the cells of `train`."""

    def __init__(
        self,
        train: Ratings,
        rank: int,
        rng: np.random.Generator,
        start: Variances | None = None,
        overrelaxation: float = 0.0,
    ) -> None:
        start = start or Variances(0.1, 0.1, factors=0.01 * rank, noise=0.49)
        factors = [np.sqrt(start.factors / rank)] * rank  # the variance of each, on either side
        self.users = _SideState(train.by_user, np.array([start.user_effects, *factors]), rng)
        self.items = _SideState(train.by_item, np.array([start.item_effects, *factors]), rng)
        self.noise = np.full(train.shape[0], np.sqrt(start.noise))  # each user's standard deviation
        self.fitted = np.zeros(len(train))
        self._train = train
        self._rank = rank
        self._overrelaxation = overrelaxation
        self._rng = rng
        # A user's precision, which is 1 / noise², has a gamma prior with this shape and rate.
        self._shape = 10.0
        self._rate = 10 * start.noise

    def set_targets(self, targets: Array) -> None:
        """Call this before the first sweep, and whenever they change."""
        self._targets = targets.astype(np.float32, copy=False)
        self._by_user = self._targets.take(self._train.by_user.order)
        self._by_item = self._targets.take(self._train.by_item.order)

    def sweep(self, *, hold_variances: bool = False) -> None:
        """Draw the users, the items, their priors and the noise, each given the rest."""
        users, items, train = self.users, self.items, self._train
        # A user's ratings all have that user's noise. An item's have many users' noises, so they
        # are weighted to have a noise of 1.
        users.draw(self._by_user, items.values, self.noise[:, None], None, self._overrelaxation)
        items.draw(
            self._by_item, users.values, np.ones((1, 1)), 1 / self.noise, self._overrelaxation
        )
        squares = np.zeros(train.shape[0])
        sides = users.values, items.values
        fit_and_errors(train.users, train.items, self._targets, sides, self.fitted, squares)
        if not hold_variances:
            users.draw_prior()
            items.draw_prior()
            self._draw_noise(squares)

    def mean_over(self, sweeps: int) -> tuple[Array, Array]:
        """Run these sweeps, and return the mean of the users' draws and that of the items'."""
        users, items = np.zeros_like(self.users.values), np.zeros_like(self.items.values)
        for _ in range(sweeps):
            self.sweep()
            users += self.users.values
            items += self.items.values
        return self.users.expected(users / sweeps), self.items.expected(items / sweeps)

    def _draw_noise(self, squares: Floats) -> None:
        """Draw each user's noise given their sum of squared errors, and fit its prior to the draws.

        The shape is the usual approximation to a gamma's maximum-likelihood shape. Two imagined
        users, of precision 1 and 3, keep the prior sound when the real ones are few.
        """
        counts = self._train.by_user.counts
        precision = self._rng.gamma(self._shape + counts / 2, 1 / (self._rate + squares / 2))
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
        self._prior_means: PriorMeans | None = None

    def use_features(self, groups: list[sparse.csr_array]) -> None:
        if groups:
            self._prior_means = PriorMeans(groups, self._seen, len(self._centre))

    def _means(self) -> Array:
        """The prior mean of each row, or one for all."""
        if self._prior_means:
            return self._centre + self._prior_means.shifts
        return self._centre[None]

    def draw(
        self, targets: Array, other: Array, noise: Floats, weights: Floats | None, relaxation: float
    ) -> None:
        """Draw every row given the other side's values. `targets` are in the order of the rows.

        With r for `relaxation`, a row x becomes mean − r · (x − mean) + √(1 − r²) · shock.
        """
        shocks = self._rng.standard_normal((len(self.values), len(self._centre)))
        shocks *= noise * np.sqrt((1 - relaxation) / (1 + relaxation))
        penalties = self._precision[None] * noise**2
        new = solve_side(self._rows, targets, other, penalties, self._means(), shocks, weights)
        if relaxation:
            new += relaxation * (new - self.values)
        self.values = new

    def expected(self, draw: Array) -> Array:
        """The draw, with the prior's mean for rows that have no rating and so are pure noise."""
        return np.where(self._seen[:, None], draw[:, : len(self._centre)], self._means())

    def draw_prior(self) -> None:
        """Draw the prior's mean and precision. Their normal-gamma prior weighs as one row at 0."""
        values = self.values[:, : len(self._centre)]
        if self._prior_means:
            self._prior_means.draw(values - self._centre, self._precision, self._rng)
            values = values - self._prior_means.shifts
        seen = values[self._seen].astype(np.float64)
        weight = len(seen) + 1
        centre = seen.sum(axis=0) / weight
        squares = np.square(seen - centre).sum(axis=0) + centre**2
        self._precision = self._rng.gamma(weight / 2, 2 / (0.1 + squares))
        spread = (weight * self._precision) ** -0.5
        self._centre = centre + spread * self._rng.standard_normal(len(centre))
