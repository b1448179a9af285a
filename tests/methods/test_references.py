"""Against other tools' predictions, and published errors."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.planted import predicted, ratings_of, run_study


def matrix(name):
    table = pd.read_csv(Path(__file__).parent / "reference" / f"{name}.csv")
    return table.pivot(index="user", columns="item", values=table.columns[2]).to_numpy(float)


CONVERGED = {"centre": False, "reg": 5, "tol": 0, "max_iter": 1500}


@pytest.mark.parametrize(
    ("name", "params", "reference", "tolerance"),
    [
        ("bias", {"reg_user": 15, "reg_item": 10}, "surprise_baselineonly", 1e-7),
        ("slope_one", {"weighted": False}, "surprise_slopeone", 1e-12),
        ("linear", {}, "lm", 1e-10),
        ("random_effects", {}, "lmer", 1e-4),
        ("soft_impute", CONVERGED, "softimpute", 1e-3),
    ],
)
def test_predictions_match_the_other_tool(name, params, reference, tolerance):
    ours = predicted(name, ratings_of(matrix("ratings")), **params)
    np.testing.assert_allclose(ours, matrix(reference), rtol=0, atol=tolerance)


def test_random_effects_are_the_same_with_users_and_items_swapped():
    ours = predicted("random_effects", ratings_of(matrix("ratings").T))
    np.testing.assert_allclose(ours.T, matrix("lmer"), rtol=0, atol=1e-4)


def test_soft_impute_reaches_the_reference_objective():
    z = predicted("soft_impute", ratings_of(matrix("ratings")), **CONVERGED)
    objective = np.nansum((matrix("ratings") - z) ** 2) / 2 + 5 * np.linalg.norm(z, "nuc")
    assert objective == pytest.approx(762.938863415, abs=1e-6)


def given_splits(folder, real_data, methods, metrics, **keys):
    dataset = {"builtin": "ml-100k", "path": str(real_data / "ml-100k"), **keys}
    holdout = {"kind": "given"}
    config = {"datasets": [dataset], "holdout": holdout, "methods": methods, "metrics": metrics}
    return run_study(folder, study="compare", **config)["fits"]


def test_defaults_reach_the_other_tools_errors_on_movielens_100k(tmp_path, real_data):
    limits = {"bias": 0.942, "random_effects": 0.942, "slope_one": 0.948, "knn": 0.921}
    limits |= {"mf": 0.923, "soft_impute": 0.921, "implicit_als": 0.918, "als": 0.916}
    limits |= {"bayes_mf": 0.900}
    fits = given_splits(tmp_path, real_data, [*limits, "user_mean"], ["rmse", "mae"])
    errors = fits.groupby("method")["rmse"].mean()
    assert {name: errors[name] for name in limits if errors[name] > limits[name]} == {}
    first = fits.query("method == 'user_mean' and repeat == 1").iloc[0]
    assert (round(first["rmse"], 3), round(first["mae"], 4)) == (1.063, 0.8502)  # MyMediaLite's


def test_random_effects_have_lme4s_error_on_movielens_100k(tmp_path, real_data):
    fits = given_splits(tmp_path, real_data, ["random_effects"], ["rmse"])
    assert round(fits["rmse"].mean(), 4) == 0.9408


def test_logistic_mf_beats_the_majority_rule_on_movielens_100k(tmp_path, real_data):
    fits = given_splits(tmp_path, real_data, ["mean", "logistic_mf"], ["accuracy"], binarize=4)
    accuracy = fits.query("repeat == 1").set_index("method")["accuracy"]
    assert accuracy["mean"] == pytest.approx(0.562, abs=5e-4)
    assert accuracy["logistic_mf"] >= 0.665
