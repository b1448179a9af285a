"""What every method must do. A new name in the table gets these tests."""

from dataclasses import replace
from typing import Literal, get_args, get_origin

import numpy as np
import pytest

from recoexp import resources
from recoexp.data.covariates import Covariate, Covariates
from recoexp.data.ratings import Pairs
from recoexp.data.scale import Scale
from recoexp.errors import TooLargeError
from recoexp.evaluation.entry import MethodEntry
from recoexp.evaluation.predicting import score_in_blocks
from recoexp.methods.base import family_of
from recoexp.methods.registry import NAMES, built_in
from recoexp.numerics.factors import Factors
from tests.planted import all_pairs, fitted, planted_matrix, predicted, ratings_of, thinned

TRUTH = planted_matrix(90, 50)
KNOWN = thinned(TRUTH, 0.5)
RATERS = [name for name in NAMES if built_in(name).gives == "ratings"]
every_method = pytest.mark.parametrize("name", NAMES)


def suited(name, matrix):
    """On the scale that the method needs."""
    if name == "logistic_mf":
        return ratings_of(np.where(np.isnan(matrix), np.nan, matrix >= 4), scale=Scale(0, 1, 1))
    ratings = ratings_of(matrix, scale=Scale(0, 5, 1))
    return replace(ratings, times=np.random.default_rng(0).random(len(ratings)))


@every_method
def test_the_same_seed_gives_the_same_predictions(name):
    assert np.array_equal(*(predicted(name, suited(name, KNOWN)) for _ in range(2)))


@every_method
def test_a_prediction_does_not_depend_on_what_else_is_asked(name):
    train = suited(name, KNOWN)
    predict, pairs = fitted(name, train), all_pairs(train)
    some = np.random.default_rng(0).choice(len(pairs), 40)
    few = Pairs(pairs.users[some], pairs.items[some], pairs.shape, Covariates())
    np.testing.assert_allclose(predict(few), predict(pairs)[some], rtol=1e-12, atol=1e-12)


@every_method
def test_an_all_zero_user_gives_finite_predictions(name):
    matrix = KNOWN.copy()
    matrix[3] *= 0
    assert np.isfinite(predicted(name, suited(name, matrix))).all()


@every_method
@pytest.mark.parametrize("value", [0, 4.1])
def test_constant_ratings_are_predicted_as_they_are(name, value):
    train = suited(name, KNOWN * 0 + value)
    predictions = predicted(name, train)
    assert np.isfinite(predictions).all()
    if name in RATERS:
        tolerance = 0.05 if name == "logistic_mf" else 1e-6
        assert np.abs(predictions - train.values[0]).mean() < tolerance


@every_method
@pytest.mark.parametrize("ratings", [1, 2, 7])
def test_a_few_ratings_and_a_rank_above_the_size_give_finite_predictions(name, ratings):
    matrix = TRUTH[:4, :3].copy()
    matrix.flat[ratings:] = np.nan
    params = {"rank": 40} if "rank" in built_in(name).model_fields else {}
    assert np.isfinite(predicted(name, suited(name, matrix), **params)).all()


@pytest.mark.parametrize("name", RATERS)
def test_unseen_users_and_items_get_what_is_known(name):
    matrix = KNOWN.copy()
    matrix[0], matrix[:, 0] = np.nan, np.nan
    train = suited(name, matrix)
    predictions = predicted(name, train)
    assert abs(predictions[0, 0] - train.values.mean()) < 0.4 * train.values.std()
    if name not in ("mean", "item_mean"):
        assert np.corrcoef(predictions[1:, 0], np.nanmean(matrix[1:], axis=1))[0, 1] > 0.8
    if name not in ("mean", "user_mean"):
        assert np.corrcoef(predictions[0, 1:], np.nanmean(matrix[:, 1:], axis=0))[0, 1] > 0.8


@pytest.mark.parametrize("name", [name for name in NAMES if name not in ("mean", "random")])
def test_it_learns_the_planted_structure(name):
    hidden = np.isnan(KNOWN)
    own, baseline = (
        np.corrcoef(predicted(method, suited(method, KNOWN))[hidden], TRUTH[hidden])[0, 1]
        for method in (name, "bias")
    )
    finds_tastes = name in ("knn", "mf", "als", "bayes_mf", "soft_impute", "implicit_als")
    assert own > (baseline + 0.05 if finds_tastes else 0.2)


@pytest.mark.parametrize("name", [name for name in RATERS if name != "logistic_mf"])
def test_defaults_mean_the_same_on_any_scale(name):
    stars = predicted(name, ratings_of(KNOWN))
    other = predicted(name, ratings_of(5 * KNOWN - 15))
    np.testing.assert_allclose((other + 15) / 5, stars, atol=2e-3)


@every_method
def test_it_says_whether_it_has_factors(name):
    assert isinstance(fitted(name, suited(name, KNOWN)), Factors) == built_in(name).has_factors


@every_method
def test_scoring_a_block_of_users_agrees_with_predicting_their_pairs(name):
    train, users = suited(name, KNOWN), np.array([70, 3, 4], np.int32)
    blocks = []
    score_in_blocks(fitted(name, train), train, users, lambda _, scores: blocks.append(scores))
    [scores] = blocks
    np.testing.assert_allclose(scores, predicted(name, train)[users], rtol=1e-12, atol=1e-12)


@every_method
def test_it_has_a_family_and_auto_tunes_whatever_parameters_it_has(name):
    assert family_of(built_in(name))
    if built_in(name).model_fields:
        search = MethodEntry.model_validate({"name": name, "tune": "auto"}).search
        first, second, *_ = search.combinations(np.random.default_rng(0))
        train = suited(name, KNOWN)
        assert np.array_equal(predicted(name, train, **first), predicted(name, train))
        assert not np.array_equal(predicted(name, train, **second), predicted(name, train))


def another_value(parameter, field):
    if get_origin(field.annotation) is Literal:
        return next(value for value in get_args(field.annotation) if value != field.default)
    if isinstance(field.default, bool):
        return not field.default
    if field.default == "auto":
        return 20.0
    special = {
        "window": 2,
        "rank": 3,
        "tol": 50.0,
        "k": 2,
        "max_iter": 2,
        "iterations": 2,
        "beta": 1.0,
    }
    return special.get(parameter, 3 * field.default if field.default else 2.0)


@pytest.mark.parametrize(
    ("name", "parameter"), [(name, key) for name in NAMES for key in built_in(name).model_fields]
)
def test_each_parameter_changes_the_predictions(name, parameter):
    matrix = KNOWN.copy()
    matrix[0], matrix[:, 0] = np.nan, np.nan  # logistic_mf uses its effects only for the unseen
    train = suited(name, matrix)
    if parameter == "confidence":  # the ratings serve as counts
        train = replace(train, are_interactions=True)
    if parameter == "covariates":
        ages = Covariate("age", "number", TRUTH.mean(axis=1))
        train = replace(train, covariates=Covariates(users=(ages,)))
    base = {"penalty": "ridge"} if (name, parameter) == ("linear", "reg") else {}
    change = {parameter: another_value(parameter, built_in(name).model_fields[parameter])}
    assert not np.allclose(predicted(name, train, **base), predicted(name, train, **base | change))


@pytest.mark.parametrize("name", [name for name in NAMES if "rank" in built_in(name).model_fields])
def test_factors_that_cannot_fit_are_refused_with_the_estimate(name, monkeypatch):
    monkeypatch.setattr(resources, "free_memory", lambda: 10**8)
    train = replace(suited(name, KNOWN), shape=(10**6, 50))
    with pytest.raises(
        TooLargeError, match=r"needs about [\d.,]+ GB of memory, and 0.1 GB is free"
    ):
        fitted(name, train)
