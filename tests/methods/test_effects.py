"""The baseline that all methods with user and item effects share."""

import numpy as np
import pytest

from recoexp.evaluation.entry import MethodEntry
from recoexp.methods.effects import EffectsMethod
from recoexp.methods.registry import NAMES, built_in
from recoexp.numerics.effect_penalties import estimated_penalties
from tests.planted import (
    planted_matrix,
    predicted,
    ratings_of,
    run_study,
    thinned,
    write_config,
    write_ratings,
)

TRAIN = ratings_of(np.pad(thinned(planted_matrix(), 0.3), (1, 0), constant_values=np.nan))
WITH_EFFECTS = [name for name in NAMES if issubclass(built_in(name), EffectsMethod)]


def hidden_rmse(name, truth, known):
    return np.sqrt(np.square(predicted(name, ratings_of(known)) - truth)[np.isnan(known)].mean())


@pytest.mark.parametrize("per_user", [2, 10])
def test_bias_is_as_good_as_the_mean_on_pure_noise(per_user):
    rng = np.random.default_rng(0)
    truth = rng.integers(1, 6, (1000, 300)).astype(float)
    known = np.where(rng.random(truth.shape).argsort(axis=1) < per_user, truth, np.nan)
    assert hidden_rmse("bias", truth, known) < 1.002 * hidden_rmse("mean", truth, known)


@pytest.mark.parametrize("spread", [0.2, 0.5, 1.5])
def test_no_method_wins_through_its_penalties_where_there_are_only_effects(spread):
    rng = np.random.default_rng(0)
    truth = rng.normal(3, 1, (400, 380)) + rng.normal(0, spread, (400, 1))
    truth += rng.normal(0, spread, 380)
    known = thinned(truth, 0.025)
    plain = max(hidden_rmse(name, truth, known) for name in ("bias", "knn"))
    for name in ("mf", "als", "implicit_als", "soft_impute", "bayes_mf"):
        assert hidden_rmse(name, truth, known) == pytest.approx(plain, rel=0.015), name
        assert hidden_rmse(name, truth, known) > 0.995 * plain, name


@pytest.mark.parametrize("name", [name for name in WITH_EFFECTS if name != "implicit_als"])
def test_auto_is_the_same_as_stating_the_estimate(name):
    """implicit_als is left out, as it also estimates them on a part of the ratings."""
    train = TRAIN.with_values(TRAIN.values // 4)
    user, item = estimated_penalties(train)
    for auto, stated in [
        ({}, {"reg_user": user, "reg_item": item}),
        ({"reg_user": 30}, {"reg_user": 30, "reg_item": item}),
        ({"reg_item": 0}, {"reg_user": user, "reg_item": 0}),
    ]:
        assert np.array_equal(predicted(name, train, **auto), predicted(name, train, **stated))


@pytest.mark.parametrize("name", ["mf", "als"])
def test_reg_bias_stands_for_each_penalty_that_is_not_stated(name):
    for short, full in [({}, (9, 9)), ({"reg_item": 2}, (9, 2))]:
        expected = predicted(name, TRAIN, reg_user=full[0], reg_item=full[1])
        assert np.array_equal(predicted(name, TRAIN, reg_bias=9, **short), expected)


def test_auto_survives_in_a_resolved_config():
    entry = MethodEntry(name="als", params={"reg_item": 3})
    resolved = entry.resolved()
    assert (resolved["params"]["reg_user"], resolved["params"]["reg_item"]) == ("auto", 3)
    assert MethodEntry.model_validate(resolved).identity() == entry.identity()


def test_auto_can_be_tuned_beside_numbers(tmp_path):
    write_ratings(tmp_path / "ratings.csv", thinned(planted_matrix(200, 120), 0.5))
    methods = [{"name": "bias", "tune": {"reg_user": [10**6, "auto"]}}]
    tuning = run_study(tmp_path, study="compare", methods=methods)["tuning"]
    assert set(tuning.query("chosen")["params"]) == {'{"reg_user": "auto"}'}


@pytest.mark.parametrize("value", ["estimated", -1])
def test_a_wrong_penalty_gets_one_message(tmp_path, recoexp, value):
    path = write_config(tmp_path, methods=[{"name": "knn", "params": {"reg_user": value}}])
    message = " ".join(recoexp("run", path.name, status=2).stderr.split())
    assert "params.reg_user: expected auto, or a number that is 0 or more." in message
    assert message.count("reg_user") == 1


def test_a_users_own_method_can_build_on_the_shared_baseline(tmp_path):
    (tmp_path / "own.py").write_text(
        "from recoexp.methods.effects import EffectsMethod\n"
        "class Own(EffectsMethod):\n"
        "    def fit(self, train, rng):\n"
        "        return self.fit_effects(train)\n"
    )
    fits = run_study(tmp_path, study="compare", methods=["bias", "own.py:Own"])["fits"]
    first, second = (list(errors) for _, errors in fits.groupby("method")["mae"])
    assert first == second
