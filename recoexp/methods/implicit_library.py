"""The `implicit` library's models. They repeat exactly only on one thread."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking
from implicit.cpu.lmf import LogisticMatrixFactorization
from implicit.recommender_base import ModelFitError
from scipy import sparse

from recoexp.arrays import Array, Floats
from recoexp.config import Count
from recoexp.data.ratings import Pairs, Ratings
from recoexp.data.splits import can_split, holdout
from recoexp.methods.base import (
    Family,
    NonNegative,
    Positive,
    Predictor,
    Rank,
    standardised,
)
from recoexp.methods.effects import Effects, EffectsMethod
from recoexp.methods.factor_rankers import FactorRanker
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
    return plain_factors(padded(model.user_factors), padded(model.item_factors))


def _map_inputs(baseline: Effects, scores: Factors, pairs: Pairs) -> Floats:
    return np.column_stack([np.ones(len(pairs)), baseline(pairs) - baseline.mean, scores(pairs)])


class _LikesModel(FactorRanker):
    """A model that is given only the likes, as the library takes every stored entry for a like."""

    scores_histories: ClassVar[bool] = False

    @abstractmethod
    def _model(self, **common: Any) -> Any: ...

    def fit_factors(self, likes: Ratings, rng: np.random.Generator) -> tuple[Array, Array]:
        model = self._model(factors=self.rank, num_threads=1, random_state=library_seed(rng))
        _fit(model, _matrix(likes, np.ones(len(likes))))
        return padded(model.user_factors), padded(model.item_factors)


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
