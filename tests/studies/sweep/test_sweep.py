import json
import re

import numpy as np
import pandas as pd
import pytest

from recoexp.execution.tasks import unfinished
from recoexp.reporting.display import Names
from recoexp.reporting.findings import Advice
from recoexp.reporting.sentences import in_words
from recoexp.runner.opening import open_study
from recoexp.statistics.scores import ScoreArray
from recoexp.studies import base
from tests.conftest import run_recoexp
from tests.planted import keys_of, planted_matrix, run_study, thinned, write_config, write_ratings
from tests.reporting.planted import findings_of

GRID = {"n": [21, 45], "m": [15, 30], "density": [0.25, 1]}
CELL = ["dataset", "n", "m", "density"]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    write_config(folder, grid=GRID, metrics=["mae", "accuracy", "mae_hidden", "rmse_hidden"])
    return folder, run_recoexp("run", "study.yaml", "--jobs", 1, cwd=folder)


def table(swept, name):
    return pd.read_csv(swept[0] / "results" / "study" / f"{name}.csv")


def test_the_tables_have_their_documented_columns(swept):
    columns = {
        "fits": "repeat draw method n_train n_test n_cold mae accuracy mae_hidden rmse_hidden "
        "ratings_each",
        "advice": "ratings_per_user ratings_per_item ratings_each use reason gain gain_low "
        "gain_high",
        "summary": "method metric mean se ci_low ci_high joint_low joint_high repeats "
        "se_given_aest supported",
        "timings": "repeat draw method fit_seconds predict_seconds",
        "pairs": "metric method other difference se p_adjusted ci_low ci_high df",
    }
    for name, rest in columns.items():
        assert list(table(swept, name)) == [*CELL, *rest.split()]
    fidelity = "dataset method real_mae simulated_mae gap se ratings_each"
    fidelity += " real_gain real_gain_low real_gain_high"
    assert " ".join(table(swept, "fidelity")) == fidelity
    assert not (swept[0] / "results/study/floor.csv").exists()
    assert not (swept[0] / "results/study/failures.csv").exists()


def test_every_cell_has_exactly_its_ratings_and_density_one_has_no_hidden_error(swept):
    fits = table(swept, "fits")
    assert len(fits) == 8 * 3 * 2
    kept = (fits["density"] * fits["n"] * fits["m"]).round()
    assert (fits["n_train"] + fits["n_test"] == kept).all()
    assert (fits["n_test"] == (0.1 * kept).round()).all()
    assert (fits["mae_hidden"].isna() == (fits["density"] == 1)).all()


def test_the_figures_are_there_and_the_terminal_shows_the_findings(swept):
    kinds = [
        "overview",
        "by_n",
        "by_m",
        "by_density",
        "winners",
        "timings_overview",
        "timings_tradeoff",
    ]
    figures = swept[0] / "results/study/figures"
    expected = {"curve.png", *(f"{kind}_ratings.png" for kind in kinds)}
    assert {path.name for path in figures.iterdir()} == expected
    [advice] = findings_of(swept[0] / "results/study", Advice)
    assert advice.method == "bias" and str(in_words(advice, Names())) in swept[1].stdout


def test_a_dry_run_counts_what_more_methods_cells_and_repeats_would_add(swept):
    folder = swept[0]
    metrics = ["mae", "accuracy", "mae_hidden", "rmse_hidden"]
    grown = {"grid": GRID | {"n": [21, 45, 60]}, "holdout": {"repeats": 4}, "metrics": metrics}
    write_config(folder, "more.yaml", methods=["item_mean", "mean", "bias"], **grown)
    before = sorted(folder.rglob("*"))
    shown = run_recoexp(
        "run", "more.yaml", "--out", "results/study", "--dry-run", cwd=folder
    ).stdout
    assert "174 fits: 68 done, 106 to do." in shown
    assert re.search(r"n = 21, m = 15, density = 0.25 +6 +6", shown)
    assert sorted(folder.rglob("*")) == before


def test_the_manifests_config_runs_the_same_study(swept):
    manifest = json.loads((swept[0] / "results/study/manifest.json").read_text())
    assert manifest["config"]["methods"][1]["params"] == {"reg_user": "auto", "reg_item": "auto"}
    (swept[0] / "again.yaml").write_text(json.dumps(manifest["config"]))
    shown = run_recoexp("run", "again.yaml", "--out", "results/study", "--dry-run", cwd=swept[0])
    assert "68 done, 0 to do" in shown.stdout
    assert str(swept[0]) not in json.dumps(manifest)


def test_a_result_is_unchanged_when_the_grid_the_methods_or_the_metrics_grow(tmp_path):
    small = run_study(tmp_path, methods=["mf"], metrics=["mae_hidden"])["fits"]
    grid = {"n": [10, 30, 50], "m": [40, 20], "density": [0.4, 0.7]}
    grown = {"grid": grid, "holdout": {"repeats": 4}, "metrics": ["ndcg@3", "mae_hidden"]}
    large = run_study(tmp_path, methods=["als", "mf"], **grown)["fits"]
    assert len(small) == 3
    pd.testing.assert_frame_equal(small.merge(large[small.columns]), small)


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 2},
        {"order": "as_given"},
        {"sprinkle": "popularity"},
        {"holdout": {"repeats": 3, "size": 0.2}},
        {"holdout": {"repeats": 3, "selection": 0.3}},
        {"completion": {"params": {"sweeps": 11}}},
        {"completion": {"params": {"sweeps": 10}, "noise": "none"}},
        {"metrics": ["mse"]},
        {"methods": [{"name": "bias", "params": {"reg_user": 14}}]},
        {"methods": [{"name": "knn", "label": "bias"}]},
        {"methods": [{"name": "bias", "tune": {"reg_user": [15, 1]}}]},
        {"datasets": [{"path": "ratings.csv", "scale": [0, 5]}]},
    ],
    ids=str,
)
def test_a_changed_setting_finds_no_stored_result(tmp_path, change):
    assert keys_of(tmp_path).isdisjoint(keys_of(tmp_path, **change))


def test_changed_data_code_or_libraries_find_no_stored_result(tmp_path, monkeypatch):
    seen = keys_of(tmp_path)
    matrix = thinned(planted_matrix(), 0.5)
    matrix.flat[np.nanargmax(matrix)] -= 1
    write_ratings(tmp_path / "ratings.csv", matrix)
    seen |= keys_of(tmp_path)
    monkeypatch.setattr(base, "library_versions", lambda: {"numpy": "1"})
    seen |= keys_of(tmp_path)
    monkeypatch.setattr(base, "code_digest", lambda: "edited")
    seen |= keys_of(tmp_path)
    assert len(seen) == 4 * 6


def test_a_renamed_data_set_keeps_its_keys_and_other_times_do_not(tmp_path):
    before = keys_of(tmp_path)
    assert keys_of(tmp_path, datasets=[{"path": "ratings.csv", "name": "other"}]) == before
    ratings = pd.read_csv(tmp_path / "ratings.csv")
    for time in (1_600_000_000, 1_700_000_000):
        ratings.assign(timestamp=time + ratings.index).to_csv(tmp_path / "ratings.csv", index=False)
        assert keys_of(tmp_path).isdisjoint(before)
        before = keys_of(tmp_path)


def test_the_same_data_under_two_names_get_the_same_rows(tmp_path):
    twice = [{"path": "ratings.csv", "name": name} for name in ("one", "two")]
    fits = run_study(tmp_path, datasets=twice)["fits"].set_index("dataset")
    assert len(fits) == 12
    assert fits.loc["one"].to_numpy().tolist() == fits.loc["two"].to_numpy().tolist()


def test_as_given_takes_the_first_ids_in_natural_order(tmp_path):
    matrix = np.full((12, 11), 5.0)
    matrix[:4, :3] = 1  # IDs 1 to 4 and 1 to 3, and not 10, 11 or 12
    write_ratings(tmp_path / "ratings.csv", matrix)
    grid = {"n": 4, "m": 3, "density": 1}
    given, shuffled = (
        run_study(tmp_path, grid=grid, order=o)["fits"] for o in ("as_given", "shuffled")
    )
    assert given["mae"].max() == 0 < shuffled["mae"].max()


def test_around_runs_only_the_three_lines_through_its_point(tmp_path):
    around = {"n": 30, "m": 20, "density": 0.5}
    tables = run_study(
        tmp_path, grid={"n": [15, 60], "m": [20, 40], "density": 0.25, "around": around}
    )
    cells = set(tables["fits"][["n", "m", "density"]].itertuples(index=False, name=None))
    assert cells == {(30, 20, 0.5), (15, 20, 0.5), (60, 20, 0.5), (30, 40, 0.5), (30, 20, 0.25)}
    steps = tables["effects"].query("method == 'bias' and metric == 'mae'")
    assert list(steps["from"]) == [15, 30, 20, 0.25]


def test_popularity_keeps_the_ratings_of_active_users_and_so_flatters_the_holdout(tmp_path):
    rng = np.random.default_rng(0)
    matrix = rng.normal(0, 2, (80, 1)) + rng.normal(0, 0.2, (80, 50))
    matrix[20:] = np.where(np.eye(60, 50) + np.eye(60, 50, -50), matrix[20:], np.nan)
    write_ratings(tmp_path / "ratings.csv", matrix)
    keys = {
        "grid": {"n": 80, "m": 50, "density": 0.1},
        "completion": "moments",
        "methods": ["user_mean"],
    }
    fits = {
        kind: run_study(tmp_path, sprinkle=kind, **keys)["fits"]
        for kind in ("uniform", "popularity")
    }
    flattery = {kind: each["mae_hidden"].mean() / each["mae"].mean() for kind, each in fits.items()}
    assert flattery["popularity"] > 2 > flattery["uniform"]
    assert set(fits["popularity"]["n_train"]) == {360}


def test_methods_that_only_rank_have_no_rating_metrics_and_no_fidelity(tmp_path):
    tables = run_study(tmp_path, methods=["mean", "popularity"], metrics=["ndcg@3", "mae"])
    means = tables["fits"].groupby("method")[["ndcg@3", "mae"]].mean()
    assert means.loc["popularity", "ndcg@3"] > means.loc["mean", "ndcg@3"]
    assert list(means["mae"].isna()) == [False, True]
    assert list(tables["fidelity"]["method"]) == ["mean"]


def test_covariates_follow_their_users_into_corners(tmp_path):
    groups = np.random.default_rng(0).integers(2, size=60)
    write_ratings(tmp_path / "ratings.csv", np.tile(1.0 + 4 * groups[:, None], 40))
    pd.DataFrame({"user": range(1, 61), "group": groups}).to_csv(
        tmp_path / "users.csv", index=False
    )
    datasets = [{"path": "ratings.csv", "users": "users.csv"}]
    methods = ["mean", {"name": "mean", "label": "adjusted", "adjust_for_covariates": True}]
    errors = (
        run_study(tmp_path, datasets=datasets, methods=methods)["fits"]
        .groupby("method")["mae"]
        .max()
    )
    assert errors["adjusted"] < 0.2 < 1.5 < errors["mean"]


def test_repeats_are_dealt_to_the_draws_in_turn_and_more_of_either_reuses_the_fits(tmp_path):
    def keys(repeats, draws):
        completion = {"params": {"sweeps": 10}, "draws": draws}
        return {"holdout": {"repeats": repeats}, "completion": completion}

    fits = run_study(tmp_path, methods=["mean"], **keys(7, 3))["fits"]
    assert list(fits["draw"]) == [1, 2, 3, 1, 2, 3, 1]
    assert keys_of(tmp_path, **keys(7, 3)) < keys_of(tmp_path, **keys(9, 3))
    assert len(keys_of(tmp_path, **keys(7, 3)) & keys_of(tmp_path, **keys(7, 4))) == 3 * 2


def test_without_a_posterior_there_is_one_draw_and_more_are_refused(tmp_path, recoexp):
    tables = run_study(tmp_path, completion="bias")
    assert set(tables["fits"]["draw"]) == {1}
    assert list(tables["summary"]["se"]) == list(tables["summary"]["se_given_aest"])
    write_config(tmp_path, completion={"method": "bias", "draws": 2})
    assert "no posterior" in recoexp("run", "study.yaml", status=2).stderr


def test_rmse_pools_the_squares_of_small_test_sets(tmp_path):
    tables = run_study(tmp_path, holdout={"repeats": 10, "size": 2}, metrics=["rmse", "mse"])
    means = tables["summary"].pivot(index="method", columns="metric", values="mean")
    np.testing.assert_allclose(means["rmse"] ** 2, means["mse"])
    assert (tables["fits"].groupby("method")["rmse"].mean() < 0.98 * means["rmse"]).all()


def test_intervals_cover_the_expected_error_in_95_percent_of_studies(tmp_path):
    """For `mean` on k cells of a shuffled corner, the expected MSE is (1 + 1/k) · E(x − y)² / 2
    over two of its cells, which share a row, a column or neither."""
    matrix, n, m, k = planted_matrix(60, 40, noise=0.8), 20, 15, 90
    write_ratings(tmp_path / "ratings.csv", matrix)
    in_row, in_column = matrix.var(axis=1, ddof=1).mean(), matrix.var(axis=0, ddof=1).mean()
    apart = (matrix.var(ddof=1) * (60 * 40 - 1) - 39 * in_row - 59 * in_column) / (59 * 39)
    half_square = (m - 1) * in_row + (n - 1) * in_column + (n - 1) * (m - 1) * apart
    expected = (1 + 1 / k) * half_square / (n * m - 1)

    keys = {"grid": {"n": n, "m": m, "density": 0.5}, "holdout": {"repeats": 10_000, "size": 60}}
    fits = run_study(tmp_path, methods=["mean"], metrics=["mse"], **keys)["fits"]
    studies = fits.assign(dataset=fits.index // 10, repeat=fits.index % 10 + 1)
    summary = ScoreArray.of(studies, ["mean"], ["mse"]).summary()
    assert len(summary) == 1000
    assert 926 <= ((summary["ci_low"] < expected) & (expected < summary["ci_high"])).sum() <= 971


def test_repeats_take_turns_so_that_a_slow_spell_falls_on_all_cells_and_fidelity_is_last(tmp_path):
    tasks = unfinished(open_study(write_config(tmp_path, grid=GRID)).tasks(), ())
    places = [task.fits[0].where for task in tasks]
    assert [where["repeat"] for where in places[:24]] == [1] * 8 + [2] * 8 + [3] * 8
    assert ["fidelity" in where for where in places] == [False] * 24 + [True] * 10


def test_the_order_in_which_methods_are_timed_does_not_follow_the_config(tmp_path):
    def orders(methods):
        tasks = open_study(write_config(tmp_path, grid=GRID, methods=methods)).tasks()
        return [tuple(fit.where["method"] for fit in task.fits) for task in unfinished(tasks, ())]

    assert orders(["mean", "bias"]) == orders(["bias", "mean"])
    assert len(set(orders(["mean", "bias"]))) == 2
