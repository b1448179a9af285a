"""scikit-learn's learners, by the names that `regression` gives them."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from sklearn import ensemble, linear_model, neighbors, neural_network, svm, tree
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, SplineTransformer

from recoexp.methods.ranges import Space, between

Learner = Literal[
    "ols",
    "ridge",
    "lasso",
    "logistic",
    "polynomial",
    "splines",
    "neighbours",
    "tree",
    "forest",
    "boosting",
    "svm",
    "network",
]

# Where these differ from the library's defaults, those would fit the noise in single ratings.
_STEPS: dict[str, Callable[[], list[Any]]] = {
    "ols": lambda: [linear_model.LinearRegression()],
    "ridge": lambda: [linear_model.Ridge()],
    "lasso": lambda: [linear_model.Lasso(alpha=0.01)],
    "logistic": lambda: [linear_model.LogisticRegression(max_iter=1000)],
    "polynomial": lambda: [PolynomialFeatures(include_bias=False), linear_model.Ridge()],
    "splines": lambda: [SplineTransformer(), linear_model.Ridge()],
    "neighbours": lambda: [neighbors.KNeighborsRegressor(n_neighbors=50)],
    "tree": lambda: [tree.DecisionTreeRegressor(min_samples_leaf=50, max_depth=8)],
    "forest": lambda: [ensemble.RandomForestRegressor(min_samples_leaf=20, max_features=0.33)],
    # The library would turn early stopping on at 10,001 rows, and so halve the time there.
    "boosting": lambda: [ensemble.HistGradientBoostingRegressor(early_stopping=False)],
    "svm": lambda: [svm.SVR()],
    "network": lambda: [neural_network.MLPRegressor(hidden_layer_sizes=(32,), alpha=1.0)],
}
# What `tune: auto` searches. The inputs and the target are standardised.
SPACES: dict[str, Space] = {
    "ridge": {"alpha": between(0.1, 100000, log=True)},
    "lasso": {"alpha": between(0.0001, 0.3, log=True)},
    "logistic": {"C": between(0.0001, 100, log=True)},
    "polynomial": {"alpha": between(0.1, 100000, log=True), "degree": [2, 3]},
    "splines": {"alpha": between(0.01, 1000, log=True), "n_knots": between(3, 12)},
    "neighbours": {"n_neighbors": between(3, 500, log=True)},
    "tree": {"min_samples_leaf": between(2, 500, log=True), "max_depth": between(2, 16)},
    "forest": {"min_samples_leaf": between(2, 200, log=True), "max_features": between(0.1, 1)},
    "boosting": {
        "learning_rate": between(0.01, 0.3, log=True),
        "max_leaf_nodes": between(4, 128, log=True),
        "min_samples_leaf": between(5, 200, log=True),
    },
    "svm": {"C": between(0.03, 30, log=True), "gamma": between(0.001, 1, log=True)},
    "network": {
        "alpha": between(0.001, 30, log=True),
        "learning_rate_init": between(0.0003, 0.01, log=True),
    },
}
_SET_BY_RECOEXP = {"random_state", "n_jobs", "verbose"}
_LARGEST_BATCH = 200


def parameters(learner: str) -> list[str]:
    """The names of the learner's parameters that a config may set."""
    names = set()
    for step in _STEPS[learner]():
        names.update(step.get_params())
    return sorted(names - _SET_BY_RECOEXP)


def number_types(name: str) -> set[type]:
    """Which of `int` and `float` scikit-learn declares for a parameter, in any of the learners."""
    found: set[type] = set()
    for make_steps in _STEPS.values():
        for step in make_steps():
            for constraint in step._parameter_constraints.get(name, ()):
                kind = getattr(constraint, "type", constraint)  # an interval has a type
                if isinstance(kind, type) and issubclass(kind, Real):
                    found.add(int if issubclass(kind, Integral) else float)
    return found


def steps(learner: str, params: dict[str, Any], seed: int = 0) -> list[Any]:
    """The learner's transformer, if it has one, and its estimator."""
    made = _STEPS[learner]()
    given = params | {"random_state": seed}
    for step in made:
        step.set_params(**{name: given[name] for name in step.get_params() if name in given})
    return made


def pipeline(learner: str, params: dict[str, Any], seed: int, x: np.ndarray) -> Pipeline:
    """The learner, set up for the training inputs `x`."""
    *transformers, estimator = steps(learner, params, seed)
    if learner == "neighbours":
        estimator.n_neighbors = min(estimator.n_neighbors, len(x))
    if learner == "network" and estimator.batch_size == "auto":
        estimator.batch_size = _even_batch_size(len(x))
    if not transformers:
        return make_pipeline(estimator)
    # Polynomials and splines apply to numbers, and leave indicators alone.
    numbers = [j for j, column in enumerate(x.T) if len(np.unique(column)) > 2]
    curves = ColumnTransformer([("curves", transformers[0], numbers)], remainder="passthrough")
    return make_pipeline(curves, estimator)


def _even_batch_size(rows: int) -> int:
    """A size that leaves the last batch at least half full.

    The library divides the penalty by a batch's size. With its batches of 200, the 201st row would
    be a batch of its own, whose step spoils the fit.
    """
    size = math.ceil(rows / math.ceil(rows / _LARGEST_BATCH))
    while 0 < rows % size < size / 2:
        size -= 1
    return size
