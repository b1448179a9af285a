import json

import numpy as np
import pandas as pd
import pytest
from statsmodels.nonparametric.smoothers_lowess import lowess

from recoexp.commands.describe.trend import find_trend, smooth


def wave(x):
    return 3 + np.sin(2 * np.pi * x)


@pytest.mark.parametrize("smoother", ["bin", "kernel", "loess"])
def test_each_smoother_recovers_a_planted_trend_that_a_wide_span_flattens(smoother):
    rng = np.random.default_rng(1)
    x = rng.random(30_000)
    y = wave(x) + rng.normal(0, 1, len(x))

    def error(span):
        curve = find_trend("x", x, y, smoother, span, is_time=False).curve
        return np.sqrt(np.mean((curve["smoothed"] - wave(curve["x"])) ** 2))

    assert error(0.1) < 0.05
    assert error(1) > 0.25


def test_the_command_finds_a_trend_planted_in_time(recoexp, tmp_path):
    rng = np.random.default_rng(2)
    users, items = np.divmod(np.arange(6_000), 50)
    x = rng.random(len(users))
    ratings = np.rint(wave(x) + rng.uniform(-0.5, 0.5, len(x)))
    table = {"user": users, "item": items, "rating": ratings, "timestamp": np.rint(1e9 + 1e8 * x)}
    pd.DataFrame(table).to_csv(tmp_path / "r.csv", index=False)
    options = ("--trend", "timestamp", "--smoother", "loess", "--span", 0.15, "--json")
    curve = json.loads(recoexp("describe", "r.csv", *options).stdout)[0]["trend"]["curve"]
    found = np.array([(pd.Timestamp(point["x"]).timestamp(), point["smoothed"]) for point in curve])
    np.testing.assert_allclose(found[:, 1], wave((found[:, 0] - 1e9) / 1e8), atol=0.1)


def test_loess_matches_statsmodels():
    rng = np.random.default_rng(3)
    x, y, grid = rng.random(300), rng.normal(size=300), np.linspace(0.01, 0.99, 23)
    expected = lowess(y, x, frac=0.3, it=0, xvals=grid)
    np.testing.assert_allclose(smooth(x, y, grid, "loess", 0.3), expected, atol=1e-9)


@pytest.mark.parametrize("smoother", ["bin", "kernel", "loess"])
def test_a_window_full_of_ties_gives_their_mean(smoother):
    x, y = np.repeat([2.0, 4, 8], 10), np.arange(30.0)
    found = smooth(x, y, np.array([2.0, 4, 8]), smoother, 0.1)
    np.testing.assert_allclose(found, [4.5, 14.5, 24.5])


def test_a_window_without_ratings_gives_no_value():
    x, y = np.array([0.0, 1, 10]), np.array([1.0, 3, 5])
    np.testing.assert_array_equal(smooth(x, y, np.array([0.5, 5]), "bin", 0.2), [2, np.nan])
