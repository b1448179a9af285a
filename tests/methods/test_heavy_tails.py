"""Prices, play counts and slips of the keyboard."""

import numpy as np
import pytest

from recoexp.methods import sgd
from recoexp.methods.registry import NAMES, built_in
from tests.planted import planted_matrix, predicted, ratings_of, run_study, thinned

STARS = planted_matrix(300, 200)
RNG = np.random.default_rng(0)
SLIP = STARS.copy()
SLIP[tuple(np.argwhere(~np.isnan(thinned(STARS, 0.2)))[0])] = 555
HEAVY = {
    "lognormal": np.exp(1.5 * STARS + RNG.normal(0, 1, (300, 1)) + RNG.normal(0, 1, 200)),
    "pareto": STARS * (1 + RNG.pareto(1.2, STARS.shape)),
    "outlier": SLIP,
}
RATERS = [name for name in NAMES if built_in(name).gives == "ratings" and name != "logistic_mf"]


@pytest.mark.parametrize("kind", HEAVY)
@pytest.mark.parametrize("name", RATERS)
def test_no_method_diverges(name, kind):
    train = ratings_of(thinned(HEAVY[kind], 0.2))
    assert np.abs(predicted(name, train)).max() < 3 * train.values.max()


@pytest.mark.parametrize("kind", HEAVY)
@pytest.mark.parametrize("nonnegative", [False, True])
def test_mf_is_nearly_as_good_as_als(kind, nonnegative):
    known = thinned(HEAVY[kind], 0.2)
    train, hidden = ratings_of(known), np.isnan(known)

    def error(name, **params):
        predictions = train.scale.clip(predicted(name, train, **params))
        return np.abs(predictions - HEAVY[kind])[hidden].mean()

    for seed in range(5):
        assert error("mf", seed=seed, nonnegative=nonnegative) < 1.1 * error("als")


def test_the_cap_on_errors_changes_nothing_on_stars(monkeypatch):
    train = ratings_of(thinned(STARS, 0.2))
    capped = predicted("mf", train)
    monkeypatch.setattr(sgd, "_LARGEST_ERROR", np.inf)
    assert np.array_equal(capped, predicted("mf", train))


def test_mf_is_nearly_as_good_as_als_on_last_fm_plays(tmp_path, real_data):
    plays = {"path": str(real_data / "lastfm" / "user_artist.dat")}
    methods = ["als", "mf", {"name": "mf", "label": "nmf", "params": {"nonnegative": True}}]
    summary = run_study(tmp_path, study="compare", datasets=[plays], methods=methods)["summary"]
    means = summary.pivot(index="method", columns="metric", values="mean")
    assert (means <= 1.05 * means.loc["als"]).all(axis=None)
