import numpy as np
import pandas as pd
import pytest

from tests.planted import planted_matrix, run_study, thinned, write_ratings

METHODS = ["mean", "bias", "knn", "mf", "als", "implicit_als"]


def gaps(folder, dataset, methods=METHODS, completion="bayes_mf"):
    keys = {"datasets": [dataset], "methods": methods, "completion": completion}
    return run_study(folder, holdout={"repeats": 1}, **keys)["fidelity"]["gap"]


@pytest.mark.parametrize("name", ["insteval", "movielens-small", "ml-100k"])
def test_simulated_ratings_are_about_as_hard_as_real_ones(tmp_path, request, name):
    dataset = {"builtin": name}
    if name == "ml-100k":
        dataset["path"] = str(request.getfixturevalue("real_data") / name)
    found = gaps(tmp_path, dataset).abs()
    assert len(found) == len(METHODS)
    assert found.max() <= 0.05
    assert found.mean() <= 0.03


def test_point_predictions_are_far_too_easy(tmp_path):
    assert gaps(tmp_path, "insteval", ["bias", "als"], "als").max() < -0.6


def test_a_complete_matrix_has_no_gap(tmp_path):
    write_ratings(tmp_path / "ratings.csv", planted_matrix())
    assert list(gaps(tmp_path, {"path": "ratings.csv"}, ["bias"])) == [0]


def test_a_sweep_of_thinned_jester_agrees_with_one_of_the_whole_matrix(tmp_path, real_data):
    matrix = np.loadtxt(real_data / "jester" / "complete-users.csv", delimiter=",")[:, 1:]
    write_ratings(tmp_path / "ratings.csv", matrix)
    write_ratings(tmp_path / "thinned.csv", thinned(matrix, 0.2))
    summary = run_study(
        tmp_path,
        datasets=[{"path": "ratings.csv"}, {"path": "thinned.csv"}],
        completion="bayes_mf",
        grid={"n": [100, 400, 1600], "m": [25, 100], "density": [0.05, 0.2, 0.4]},
        holdout={"repeats": 5},
        methods=["mean", "bias", "knn", "mf", "als"],
        metrics=["mae_hidden"],
    )["summary"]
    means = pd.pivot(
        summary, index=["n", "m", "density", "method"], columns="dataset", values="mean"
    )
    differences = (means["thinned"] / means["ratings"] - 1).abs()
    print(f"mean {differences.mean():.2%}, largest {differences.max():.2%}")
    assert differences.mean() <= 0.04
    assert differences.max() <= 0.08
