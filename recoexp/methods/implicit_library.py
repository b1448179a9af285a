"""The `implicit` library's models. They repeat exactly only on one thread."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking
from implicit.cpu.lmf import LogisticMatrixFactorization
from implicit.recommender_base import ModelFitError
from scipy import sparse

from recoexp.arrays import Array, Codes, Floats, Mask
from recoexp.config import Count
from recoexp.data.ratings import Pairs, Ratings
from recoexp.data.splits import can_split, holdout
from recoexp.methods.base import (
    Family,
    Method,
    NonNegative,
    Positive,
    Predictor,
    Rank,
    shared,
    standardised,
)
from recoexp.methods.effects import Effects, EffectsMethod
from recoexp.methods.ranges import Space, between
from recoexp.numerics.convergence import DivergedError
from recoexp.numerics.factors import Factors, plain_factors, require_room
from recoexp.numerics.vectors import padded
from recoexp.seeds import library_seed

_HELD_SHARE = 0.1  # of the training ratings, on which the map from scores to ratings is learned
_MAP_PENALTY = 10
_FURTHER_ITERATIONS = 2


class ImplicitALS(EffectsMethod):
    """The `implicit` library's ALS as a rating predictor.

    It is fitted to the residuals of `bias` on standardised ratings: a positive one is a like, a
    negative one a dislike, with confidence alpha · |residual| (Hu, Koren and Volinsky 2008). Its
    score is no rating, so a ridge regression maps a constant, the baseline and the score to the
    residual. That map is learned on a tenth of the training ratings, which join the fit only for
    two last iterations. An unseen user or item has score 0. `reg_user` and `reg_item` are those
    of `bias`.
    """

    family: ClassVar[Family] = "factor"

    rank: Rank = 16
    reg: Positive = 80
    alpha: Positive = 20
    iterations: Count = 6

    def search_space(self) -> Space:
        return {
            "reg": between(10, 600, log=True),
            "alpha": between(2, 100, log=True),
            "rank": between(4, 64, log=True),
        }

    def fit(self, train: Ratings, rng: np.random.Generator) -> Predictor:
        require_room(train, self.rank, "implicit_als")
        values, mean, unit = standardised(train.values)
        train = train.with_values(values)
        model = AlternatingLeastSquares(
            factors=self.rank,
            regularization=self.reg,
            alpha=self.alpha,
            iterations=self.iterations,
            num_threads=1,
            random_state=library_seed(rng),
        )
        weights: Array = np.zeros(3)
        if can_split(_HELD_SHARE, len(train)):
            inner_rows, held_rows = holdout(len(train), _HELD_SHARE, rng)
            inner = train.take(inner_rows)
            inner_baseline = self.fit_effects(inner)
            inner_scores = _fit_to_residuals(model, inner_baseline, inner)
            held = train.take(held_rows)
            x = _map_inputs(inner_baseline, inner_scores, held)
            y = inner_baseline.residuals(held)
            weights = np.linalg.solve(x.T @ x + _MAP_PENALTY * np.eye(3), x.T @ y)
            model.iterations = _FURTHER_ITERATIONS  # the next fit goes on from these factors
        baseline = self.fit_effects(train)
        scores = _fit_to_residuals(model, baseline, train)

        def predict(pairs: Pairs) -> Floats:
            correction = (_map_inputs(baseline, scores, pairs) * weights).sum(axis=1)
            return mean + unit * (baseline(pairs) + correction)

        return predict


def _fit_to_residuals(model: AlternatingLeastSquares, baseline: Effects, train: Ratings) -> Factors:
    _fit(model, _matrix(train, baseline.residuals(train)))
    return _factors(model.user_factors, model.item_factors)


def _map_inputs(baseline: Effects, scores: Factors, pairs: Pairs) -> Floats:
    return np.column_stack([np.ones(len(pairs)), baseline(pairs) - baseline.mean, scores(pairs)])


@dataclass(frozen=True, eq=False)
class _FactorsOrPopularity(Factors):
    """A user who shares no like with another gets the items' numbers of likes as scores."""

    is_alone: Mask  # by user
    popularity: Array  # by item

    def at(self, users: Array, items: Array) -> Floats:
        return np.where(self.is_alone[users], self.popularity[items], super().at(users, items))

    def score_users(self, users: Codes) -> Floats:
        scores = super().score_users(users)
        scores[self.is_alone[users]] = self.popularity
        return scores


class _LikesModel(Method):
    """A model that is given only the likes, as the library takes every stored entry for a like."""

    gives: ClassVar[Literal["ratings", "ranks"]] = "ranks"
    has_factors: ClassVar[bool] = True

    rank: Rank = 16

    @abstractmethod
    def _model(self, **common: Any) -> Any: ...

    def _weights(self, counts: Floats) -> Floats:
        return np.ones(len(counts))

    def fit(self, train: Ratings, rng: np.random.Generator) -> Factors:
        require_room(train, self.rank, "this method")
        likes = shared(Ratings.likes, train)
        n, m = train.shape
        if len(likes) == 0:
            return _factors(np.zeros((n, 1)), np.zeros((m, 1)))
        model = self._model(factors=self.rank, num_threads=1, random_state=library_seed(rng))
        # Users and items with no like are left out, as they would shift the others' random numbers.
        has_user, has_item = likes.by_user.counts > 0, likes.by_item.counts > 0
        counts = train.values if train.are_interactions else likes.values
        _fit(model, _matrix(likes, self._weights(counts))[has_user][:, has_item])
        users = np.tile(model.user_factors.mean(axis=0), (n, 1))
        users[has_user] = model.user_factors
        items = np.zeros((m, users.shape[1]), np.float32)
        items[has_item] = model.item_factors
        scores = _factors(users, items)
        # An item with no like would score 0, which can be above all the liked ones.
        bound = np.abs(scores.users).sum(axis=1).max() * np.abs(scores.items).max()
        scores.item_effects[~has_item] = -1 - bound
        popularity = likes.by_item.counts
        is_alone = np.bincount(likes.users, popularity[likes.items] > 1, n) == 0
        return _FactorsOrPopularity(**vars(scores), is_alone=is_alone, popularity=popularity)


class IALS(_LikesModel):
    """The `implicit` library's ALS on likes. It only ranks.

    Its factors minimise Σ c · (x − p_u · q_i)² + reg · (Σ |p_u|² + Σ |q_i|²) over all users and
    items (Hu, Koren and Volinsky 2008). Without a like, x is 0 and c is 1. With one, x is 1 and
    c is 1 + alpha · f, where f is 1 for `confidence: binary`, the interaction's count for `linear`,
    and log₂(1 + count) for `log`. A user who shares no like with another gets the items in the
    order of their likes, and an item with no like comes last.
    """

    rank: Rank = 32
    reg: Positive = 60
    alpha: NonNegative = 8
    iterations: Count = 15
    confidence: Literal["binary", "linear", "log"] = "binary"

    def search_space(self) -> Space:
        return {
            "reg": between(1, 300, log=True),
            "alpha": between(0.5, 100, log=True),
            "rank": between(8, 128, log=True),
        }

    def _model(self, **common: Any) -> Any:
        return AlternatingLeastSquares(
            regularization=self.reg, iterations=self.iterations, **common
        )

    def _weights(self, counts: Floats) -> Floats:
        strengths = np.ones(len(counts))
        if self.confidence == "linear":
            strengths = counts
        elif self.confidence == "log":
            strengths = np.log2(1 + counts)
        return 1 + self.alpha * strengths


class ImplicitBPR(_LikesModel):
    """The `implicit` library's variant of Bayesian personalised ranking. It only ranks.

    It learns factors and an item bias under which a user's likes score above other items. It draws
    those others in proportion to their popularity, which holds popular items back. So it is not the
    BPR of Rendle and others (2009), who draw them uniformly. A user who shares no like with another
    gets the items in the order of their likes, and an item with no like comes last.
    """

    reg: NonNegative = 0.01
    learning_rate: Positive = 0.01
    iterations: Count = 100

    def search_space(self) -> Space:
        return {
            "reg": between(0.0005, 0.1, log=True),
            "learning_rate": between(0.003, 0.1, log=True),
            "rank": between(8, 128, log=True),
        }

    def _model(self, **common: Any) -> Any:
        return BayesianPersonalizedRanking(
            regularization=self.reg,
            learning_rate=self.learning_rate,
            iterations=self.iterations,
            **common,
        )


class ImplicitLMF(_LikesModel):
    """The `implicit` library's variant of logistic matrix factorisation. It only ranks.

    It learns factors and biases whose logistic score tells a user's likes from sampled other items.
    In each pass it draws at most rank + 2 of those for a user, however many likes they have. So it
    is not the method of Johnson (2014), whose loss counts every item. A user who shares no like
    with another gets the items in the order of their likes, and an item with no like comes last.
    """

    reg: NonNegative = 0.6
    learning_rate: Positive = 1.0
    iterations: Count = 30

    def search_space(self) -> Space:
        return {
            "reg": between(0.1, 100, log=True),
            "learning_rate": between(0.1, 3, log=True),
            "rank": between(4, 64, log=True),
        }

    def _model(self, **common: Any) -> Any:
        return LogisticMatrixFactorization(
            regularization=self.reg,
            learning_rate=self.learning_rate,
            iterations=self.iterations,
            **common,
        )


def _fit(model: Any, matrix: sparse.csr_matrix) -> None:
    try:
        model.fit(matrix, show_progress=False)
    except ModelFitError as error:
        raise DivergedError("its factors became NaN.") from error


def _matrix(train: Ratings, values: Array) -> sparse.csr_matrix:
    matrix = sparse.csr_matrix(train.matrix(values.astype(np.float32)))
    matrix.eliminate_zeros()
    return matrix


def _factors(users: Array, items: Array) -> Factors:
    return plain_factors(padded(users), padded(items))
