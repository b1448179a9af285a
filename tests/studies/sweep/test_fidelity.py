import numpy as np
import pandas as pd
import pytest
import yaml

from recoexp import run
from tests.execution.lab import slow
from tests.in_process import own_methods_run_in_this_process  # noqa: F401
from tests.planted import planted_matrix, run_study, thinned, write_config, write_ratings
from tests.reporting.planted import centre_of

METHODS = ["mean", "bias", "knn", "mf", "als", "implicit_als"]


def gaps(folder, dataset, methods=METHODS, completion="bayes_mf"):
    keys = {
        "datasets": [dataset],
        "methods": methods,
        "completion": {"method": completion, "draws": 1},
    }
    keys["grid"] = {"n": 600, "m": 600, "density": 0.2}  # large enough for all ratings to be used
    return run_study(folder, holdout={"repeats": 1}, **keys)["fidelity"]["gap"]


@pytest.mark.parametrize("name", ["insteval", "movielens-small", "ml-100k"])
@slow
def test_simulated_ratings_are_about_as_hard_as_real_ones(tmp_path, request, name):
    dataset = {"builtin": name}
    if name == "ml-100k":
        dataset["path"] = str(request.getfixturevalue("real_data") / name)
    found = gaps(tmp_path, dataset).abs()
    assert len(found) == len(METHODS)
    assert found.max() <= 0.05
    assert found.mean() <= 0.03
    assert found[METHODS.index("knn")] <= 0.005


def test_point_predictions_are_far_too_easy(tmp_path):
    assert gaps(tmp_path, "insteval", ["bias", "als"], "als").max() < -0.6


def test_a_complete_matrix_has_no_gap(tmp_path):
    write_ratings(tmp_path / "ratings.csv", planted_matrix())
    assert list(run_study(tmp_path)["fidelity"]["gap"]) == [0, 0]


@pytest.mark.parametrize("scale", ["rare values", "continuous"])
def test_a_sample_that_lacks_some_rating_values_still_has_matched_gaps(tmp_path, scale):
    matrix = thinned(planted_matrix(400, 90), 0.5)
    if scale == "continuous":
        matrix += np.random.default_rng(0).normal(0, 0.2, matrix.shape)
    else:
        matrix[:3, 0] = 0.5, 1.5, 2.5
    write_ratings(tmp_path / "ratings.csv", matrix)
    tables = run_study(tmp_path, completion={"draws": 1, "params": {"sweeps": 40}})
    assert list(tables["own_size"]["fidelity_ratings"]) == [4000]
    assert tables["fidelity"]["gap"].abs().max() < 0.005


def test_ratings_at_random_cells_are_not_said_to_gather(tmp_path):
    for seed in range(6):
        config = yaml.safe_load(
            write_config(tmp_path, seed=seed, completion={"draws": 1}).read_text()
        )
        config["datasets"] = [{"path": str(tmp_path / "ratings.csv")}]
        said = centre_of(run(config)).conclusions.tables[-1].note
        assert "spread evenly" in said and "gather" not in said


RECORDER = """\
from pathlib import Path
import numpy as np
from recoexp.methods import Method

class Recorder(Method):
    def fit(self, train, rng):
        with Path("sizes.txt").open("a") as file:
            print(len(train), file=file)
        return lambda pairs: np.full(len(pairs), train.values.mean())
"""


def test_a_small_sweep_checks_a_sample_last_and_still_states_the_real_size_and_error(tmp_path):
    (tmp_path / "own.py").write_text(RECORDER)
    keys = {"datasets": ["insteval"], "methods": ["own.py:Recorder"]}
    [own_size] = run_study(tmp_path, **keys)["own_size"].itertuples()
    assert (tmp_path / "sizes.txt").read_text().split() == ["216"] * 3 + ["3200"] * 10

    keys = {"datasets": ["insteval"], "methods": ["bias"], "holdout": {"kind": "kfold"}}
    real = run_study(tmp_path, study="compare", metrics=["mae"], **keys)["summary"]["mean"][0]
    assert (own_size.n, own_size.m, own_size.ratings) == (2972, 1128, 73_421)
    assert own_size.real_mae == pytest.approx(real, rel=0.002)


@slow
def test_evenly_spread_ratings_are_shown_to_be_harder_than_movielens_own(tmp_path, recoexp):
    write_config(tmp_path, datasets=["movielens-small"], completion={"draws": 1})
    said = recoexp("run", "study.yaml", "--out", "out").stdout
    [row] = pd.read_csv(tmp_path / "out" / "own_size.csv").itertuples()
    assert row.even_mae > 1.05 * row.real_mae
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "100,004 ratings at n = 671, m = 9,066" in page
    assert f"MAE of {row.real_mae:.3f}" in page and "gather where they are easier" in page
    assert "a sample of 4,000 of its 100,004 ratings" in page
    assert "conditional on one aEst" in said


def test_a_gaps_standard_error_is_how_much_it_varies_between_samples(tmp_path):
    keys = {"datasets": ["insteval"], "methods": ["mean"], "holdout": {"repeats": 1}}
    keys["completion"] = "mean"  # whose constant predictions add no chance of their own
    rows = pd.concat(run_study(tmp_path, seed=seed, **keys)["fidelity"] for seed in range(12))
    assert (rows["se"] * rows["real_mae"]).mean() == pytest.approx(rows["real_mae"].std(), rel=0.6)
