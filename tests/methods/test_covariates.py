from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

from recoexp.data.covariates import Covariate, Covariates
from recoexp.data.ratings import Ratings
from recoexp.data.scale import UNBOUNDED
from recoexp.evaluation.entry import MethodEntry
from recoexp.methods.encoding import fit_encoder
from recoexp.methods.learners import Learner
from tests.planted import all_pairs, fitted, predicted, ratings_of, run_study, thinned

RNG = np.random.default_rng(0)
GROUP, KIND = RNG.integers(2, size=150), RNG.integers(2, size=40)
COVARIATES = Covariates(
    users=(Covariate("group", "category", GROUP.astype(np.int32), ("a", "b")),),
    items=(Covariate("kind", "number", KIND.astype(float)),),
)
NOISE = RNG.normal(0, 0.3, (150, 40))
TASTE = 3 + np.where(GROUP[:, None] == KIND, 1, -1) + NOISE  # each group likes its own kind
LEVELS = 2 + GROUP[:, None] + KIND + NOISE


def cold_error(truth, cold=np.s_[:20], **entry):
    known = thinned(truth, 0.5)
    known[cold] = np.nan
    train = ratings_of(known, COVARIATES)
    predict = MethodEntry(**entry).fitter({})(train, np.random.default_rng(0))
    return np.abs(predict(all_pairs(train)).reshape(truth.shape) - truth)[cold].mean()


@pytest.mark.parametrize("cold", [np.s_[:20], np.s_[:, :5]])
def test_neighbours_beat_the_default_where_covariates_carry_the_taste(cold):
    assert cold_error(TASTE, cold, name="als") > 0.9
    assert cold_error(TASTE, cold, name="als", cold_start="neighbours") < 0.45


@pytest.mark.parametrize("name", ["mean", "bias", "knn", "mf", "soft_impute"])
def test_adjusting_gives_unseen_users_their_covariates_effect(name):
    assert cold_error(LEVELS, name=name) > 0.45
    assert cold_error(LEVELS, name=name, adjust_for_covariates=True) < 0.27


def test_linear_gives_unseen_users_their_covariates_effect():
    assert cold_error(LEVELS, name="linear") < 0.27


@pytest.mark.parametrize("learner", get_args(Learner))
def test_every_learner_learns_from_covariates_and_repeats(learner):
    truth = (LEVELS > 2.5).astype(float) if learner == "logistic" else LEVELS
    known = thinned(truth, 0.15)
    known[:20] = np.nan
    train = ratings_of(known, COVARIATES)
    first, second = (predicted("regression", train, learner=learner) for _ in range(2))
    assert np.array_equal(first, second)
    assert np.corrcoef(first[:20].ravel(), truth[:20].ravel())[0, 1] > 0.6


def test_a_learners_own_parameters_reach_it():
    train = ratings_of(thinned(LEVELS, 0.2), COVARIATES)
    assert len(np.unique(predicted("regression", train, learner="tree", max_depth=1))) == 2


def test_means_out_of_fold_do_not_give_pure_noise_away():
    train = ratings_of(thinned(np.random.default_rng(1).normal(size=(900, 700)), 0.004))
    assert fitted("regression", train, learner="ols")(train).std() < 0.15


def test_the_encoder_knows_only_its_training_rows():
    age = Covariate("age", "number", np.array([10, 30, np.nan, 50]))
    genres = Covariate("genres", "list", np.array([0, 1, -1, 2], np.int32), ("a|b", "b", "b|c"))
    encode = fit_encoder(tuple(replace(c, values=c.values[:3]) for c in (age, genres)))
    expected = [[-1, 0, 1, 1], [1, 0, 0, 1], [0, 1, 0, 0], [3, 0, 0, 1]]
    np.testing.assert_allclose(encode((age, genres), 4).toarray(), expected)


def test_regression_on_a_plain_table_uses_no_means_of_users_or_items():
    x = np.random.default_rng(3).normal(size=50)
    zeros = np.zeros(50, np.int32)
    covariates = Covariates(rows=(Covariate("x", "number", x),))
    table = Ratings(zeros, zeros, (1, 1), covariates, x**2, UNBOUNDED, is_table=True)
    train = table.take(np.arange(40))
    line = np.polyval(np.polyfit(x[:40], train.values, 1), x)
    np.testing.assert_allclose(fitted("regression", train, learner="ols")(table.pairs), line)


def test_factor_methods_run_with_covariates_on_book_crossing(tmp_path, real_data):
    folder = real_data / "book-crossing"
    users = {"path": str(folder / "BX-Users.csv"), "key": "User-ID"}
    books = {"path": str(folder / "BX-Book-Ratings-excerpt.csv"), "missing": [0], "users": users}
    uses = {"adjust_for_covariates": True, "cold_start": "neighbours"}
    methods = ["mean", {"name": "mf", **uses}, {"name": "soft_impute", **uses}]
    config = {"datasets": [books], "methods": methods, "holdout": {"repeats": 1}}
    errors = run_study(tmp_path, study="compare", **config)["fits"].set_index("method")["mae"]
    assert max(errors["mf"], errors["soft_impute"]) < errors["mean"]


def test_adjusting_the_logistic_learner_does_not_count_the_covariates_twice():
    chance = np.tile(0.3 + 0.4 * GROUP[:, None], 40)
    likes = (np.random.default_rng(2).random(chance.shape) < chance).astype(float)
    entry = MethodEntry(
        name="regression", params={"learner": "logistic"}, adjust_for_covariates=True
    )
    train = ratings_of(likes, COVARIATES)
    predictions = entry.fitter({})(train, np.random.default_rng(0))(all_pairs(train))
    assert np.abs(predictions - chance.ravel()).mean() < 0.08
