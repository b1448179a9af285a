"""Ratings or a table's target as an ordinary supervised problem."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import ConfigDict, model_validator
from sklearn.preprocessing import StandardScaler

from recoexp.arrays import Array, Floats
from recoexp.config import Count, refuse
from recoexp.data.ratings import Pairs, Ratings
from recoexp.data.splits import folds
from recoexp.errors import FitError, suggest
from recoexp.methods import learners
from recoexp.methods.base import Family, Method, Predictor, standardised
from recoexp.methods.encoding import fit_encoder
from recoexp.methods.ranges import Space
from recoexp.numerics.convergence import DivergedError
from recoexp.resources import require_memory
from recoexp.seeds import library_seed

_FOLDS = 10
_PRIOR_RATINGS = 5
_MOST_LEVELS = 100
_WIDEST_FOR_TREE = 11  # columns of covariates; with more, comparing all rows is quicker


class Regression(Method):
    """A scikit-learn learner on user and item means and counts, and the covariates.

    A training rating's means and log counts come from the other nine of ten folds, so they do not
    hold that rating. Means are shrunk by five ratings towards the overall mean, which an unseen
    user or item gets. A category enters by its 100 commonest levels. Inputs are standardised on
    the training rows. Any other parameter goes to the learner by name. `chunks` fits the learner
    on that many random parts, and averages the predictions.
    """

    family: ClassVar[Family] = "non-factor"

    model_config = ConfigDict(extra="allow")
    takes_tables: ClassVar[bool] = True

    learner: learners.Learner = "ridge"
    chunks: Count = 1

    def search_space(self) -> Space:
        return learners.SPACES.get(self.learner, {})

    @classmethod
    def number_types(cls, name: str) -> set[type]:
        return super().number_types(name) or learners.number_types(name)

    @model_validator(mode="after")
    def _learner_takes_the_rest(self) -> Self:
        known = learners.parameters(self.learner)
        problems = []
        for name, value in (self.model_extra or {}).items():
            if name not in known:
                hint = suggest(name, [*type(self).model_fields, *known])
                problems.append(((name,), f'"{name}" is not a parameter of {self.learner}. {hint}'))
                continue
            try:
                for step in learners.steps(self.learner, {name: value}):
                    step._validate_params()
            except ValueError as error:
                problems.append(((name,), str(error)))
        if problems:
            refuse(problems)
        return self

    def why_unsuitable(self, ratings: Ratings) -> str | None:
        if self.learner == "logistic" and not ratings.scale.binary:
            return "the logistic learner needs 0/1 ratings. Set `binarize` on the data set."
        return None

    def fit(self, train: Ratings, rng: np.random.Generator) -> Predictor:
        if self.chunks > len(train):
            raise FitError(f"chunks is {self.chunks}, but there are {len(train)} training ratings.")
        encode = fit_encoder(train.columns(), _MOST_LEVELS)

        def inputs(pairs: Pairs, summaries: Floats) -> Floats:
            covariates = encode(pairs.columns(), len(pairs))
            size = 32 * len(pairs) * (covariates.shape[1] + 4)
            require_memory(size, "regression", "Name fewer `covariates` on the data set.")
            return np.hstack([summaries, covariates.toarray()])

        summaries = _out_of_fold(train, rng)
        # An unseen user's count of 0 can lie far below all that the learner saw, so the inputs
        # of a prediction are clipped to the range of training.
        lowest, highest = summaries.min(axis=0), summaries.max(axis=0)
        x = inputs(train, summaries)
        scaler = StandardScaler().fit(x)
        x = scaler.transform(x)
        parts = np.array_split(rng.permutation(len(train)), self.chunks)
        params = self._learner_params(train)
        models = []
        for part in parts:
            rows = np.sort(part)
            models.append(self._learn(x[rows], train.values[rows], params, rng))

        def predict(pairs: Pairs) -> Floats:
            clipped = _summaries(train, pairs).clip(lowest, highest)
            scaled = scaler.transform(inputs(pairs, clipped))
            return np.mean([model(scaled) for model in models], axis=0)

        return predict

    def _learner_params(self, train: Ratings) -> dict[str, Any]:
        """The learner's parameters, with a fixed choice of how to search for neighbours.

        scikit-learn would choose by the numbers of rows and columns, and a sweep would take the
        switch for an effect of size. This choice goes by the levels of the whole data set.
        """
        params = dict(self.model_extra or {})
        if self.learner == "neighbours" and not params.keys() & {"algorithm", "metric", "p"}:
            known = train.covariates
            covariates = (*known.users, *known.items, *known.rows)
            width = sum(max(len(covariate.labels), 1) for covariate in covariates)
            params["algorithm"] = "kd_tree" if width <= _WIDEST_FOR_TREE else "brute"
        return params

    def _learn(
        self, x: Floats, y: Floats, params: dict[str, Any], rng: np.random.Generator
    ) -> Callable[[Floats], Any]:
        model = learners.pipeline(self.learner, params, library_seed(rng), x)
        if np.ptp(y) == 0:
            return lambda rows: np.full(len(rows), y[0])
        if self.learner == "logistic":
            return _learn_probabilities(model, x, y)
        targets, mean, unit = standardised(y)
        try:
            model.fit(x, targets)
        except ValueError as error:
            if "non-finite parameter weights" in str(error):  # it has no class of its own
                raise DivergedError("the learner's weights became NaN or infinite.") from error
            raise
        return lambda rows: mean + unit * model.predict(rows)


def _learn_probabilities(model: Any, x: Floats, y: Floats) -> Callable[[Floats], Any]:
    """Fit a classifier to ratings that can lie between 0 and 1, as adjusted ratings do.

    Each row counts as a like with its rating as the weight, and as a dislike with the rest.
    """
    weights = np.append(y, 1 - y).clip(0, 1)
    used = np.flatnonzero(weights)
    is_like = used < len(y)
    estimator_name = model.steps[-1][0]
    model.fit(x[used % len(y)], is_like, **{f"{estimator_name}__sample_weight": weights[used]})
    return lambda rows: model.predict_proba(rows)[:, 1]


def _out_of_fold(train: Ratings, rng: np.random.Generator) -> Floats:
    """Each training rating's summaries, computed from the folds that it is not in."""
    assignment = folds(len(train), _FOLDS, rng)
    parts = []
    for fold in range(_FOLDS):
        in_fold = assignment == fold
        parts.append(_summaries(train, train.take(in_fold), used=~in_fold))
    result = np.empty((len(train), parts[0].shape[1]))
    result[np.argsort(assignment, kind="stable")] = np.vstack(parts)
    return result


def _summaries(train: Ratings, pairs: Pairs, used: Array | None = None) -> Floats:
    """Each pair's user mean, user count, item mean and item count over the `used` ratings."""
    if train.is_table:
        if train.covariates.names:
            return np.zeros((len(pairs), 0))
        return np.zeros((len(pairs), 1))  # a learner needs at least one column
    weights = np.ones(len(train))
    if used is not None:
        weights = used.astype(np.float64)
    centred = train.values - train.values.mean()
    columns = []
    n, m = train.shape
    for codes, asked, size in ((train.users, pairs.users, n), (train.items, pairs.items, m)):
        counts = np.bincount(codes, weights, size)
        means = np.bincount(codes, weights * centred, size) / (counts + _PRIOR_RATINGS)
        columns += [means[asked], np.log1p(counts[asked])]
    return np.column_stack(columns)
