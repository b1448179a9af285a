"""Sweeps of the real ratings."""

import importlib
import json
import re

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.stats import qmc

import recoexp
from recoexp.methods import Method
from recoexp.reporting.findings import Advice, Gains
from recoexp.simulation.subsamples import _starts
from tests.conftest import ROOT, run_recoexp
from tests.execution.lab import slow
from tests.in_process import own_methods_run_in_this_process  # noqa: F401
from tests.planted import planted_clicks, planted_matrix, thinned
from tests.reporting.planted import findings_of

HALVES = ["0.5x", "1x"]
GRID = {"n": HALVES, "m": HALVES, "density": HALVES}
CELL = ["n", "m", "density"]
CLICKS = planted_clicks()


def frame_of(matrix):
    users, items = np.nonzero(~np.isnan(matrix))
    times = np.random.default_rng(0).integers(10**9, 2 * 10**9, len(users))
    ratings = matrix[users, items]
    return pd.DataFrame({"user": users, "item": items, "rating": ratings, "timestamp": times})


RATINGS = frame_of(thinned(planted_matrix(80, 48), 0.5))


def sweep(data, methods=("bias",), grid=GRID, out=None, **keys):
    config = {"population": "real", "datasets": [data], "methods": methods, "grid": grid}
    results = recoexp.run(config | keys, out=out)
    assert "failures" not in results.tables, list(results.tables["failures"]["error"])
    return results


class Spy(Method):
    """Keeps the original IDs of what it is given and asked, which the covariates hold."""

    unused: int = 0

    def fit(self, train, rng):
        def ids(pairs):
            users, items = (column.values for column in pairs.columns())
            return set(zip(users, items, strict=True))

        def predict(pairs):
            seen = {"shape": train.shape, "train": ids(train), "test": ids(pairs)}
            SEEN.append(seen)
            return np.zeros(len(pairs))

        return predict


SEEN = []


def spied(grid=GRID, method=Spy, **keys):
    SEEN.clear()
    data = {"frame": RATINGS.assign(u=RATINGS["user"], i=RATINGS["item"]), "covariates": ["u", "i"]}
    sweep(data, [method], grid, **keys)
    return sorted(SEEN, key=lambda seen: (seen["shape"], len(seen["train"])))


@pytest.mark.parametrize("kind", ["random", "per_user", "last", "time"])
def test_corners_and_thinnings_are_nested_and_every_density_has_the_same_test(kind):
    fits = spied(holdout={"kind": kind, "repeats": 1})
    pairs = set(zip(RATINGS["user"], RATINGS["item"], strict=True))
    whole = fits[-1]
    assert [fit["shape"] for fit in fits[::2]] == [(40, 24), (40, 48), (80, 24), (80, 48)]
    assert whole["train"] | whole["test"] == pairs
    for thin, full in zip(fits[::2], fits[1::2], strict=True):
        assert thin["test"] == full["test"] <= whole["test"]
        assert thin["train"] < full["train"] <= whole["train"]
        assert abs(len(thin["train"]) - len(full["train"]) / 2) <= 0.5
        assert fits[1]["train"] <= full["train"]
        users, items = map(set, zip(*full["train"] | full["test"], strict=True))
        assert (len(users), len(items)) == full["shape"]
        assert full["train"] | full["test"] == {p for p in pairs if p[0] in users and p[1] in items}


def test_four_repeats_of_a_quarter_cover_every_user_and_item_once():
    fits = spied({"n": "0.25x", "m": "0.25x", "density": "1x"}, holdout={"repeats": 4})
    for side, size in enumerate((80, 48)):
        ids = [sorted({pair[side] for pair in fit["train"] | fit["test"]}) for fit in fits]
        assert sorted(np.concatenate(ids)) == list(range(size))


def test_the_corners_start_at_the_points_of_sobols_sequence():
    expected = qmc.Sobol(2, scramble=False).random(64)
    assert {_starts(repeat) for repeat in range(1, 65)} == set(map(tuple, expected))


def test_tuning_in_a_cell_sees_only_that_cells_training_ratings_and_not_the_future():
    grid = {"n": "0.5x", "m": "0.5x", "density": "0.5x"}
    inner, outer = spied(grid, {"name": Spy, "tune": {"unused": [0]}}, holdout={"kind": "time"})
    assert inner["train"] | inner["test"] == outer["train"]
    times = RATINGS.set_index(["user", "item"])["timestamp"]
    rest, selection, test = (times[list(ids)] for ids in (*list(inner.values())[1:], outer["test"]))
    assert rest.max() < selection.min() < selection.max() < test.min()


SPLITS = {
    "splits": [{"train": RATINGS.drop(RATINGS.index[i::4]), "test": RATINGS[i::4]} for i in (0, 1)]
}


@pytest.mark.parametrize(
    ("data", "holdout"),
    [
        (RATINGS, {"repeats": 3}),
        (RATINGS, {"kind": "kfold", "folds": 3}),
        (SPLITS, {"kind": "given"}),
        (RATINGS, {"kind": "last"}),
        (CLICKS, {"repeats": 2}),
        (CLICKS, {"kind": "time"}),
    ],
)
def test_the_whole_data_as_a_cell_have_the_fits_of_a_comparison(data, holdout):
    methods = ["mean", {"name": "als", "tune": {"rank": [1, 2]}}]
    if data is CLICKS:
        methods = ["popularity", {"name": "ease", "tune": {"reg": [3, 30]}}]
    tables = sweep(data, methods, holdout=holdout).tables
    study = {"study": "compare", "datasets": [data], "methods": methods, "holdout": holdout}
    compared = recoexp.run(study).tables["fits"]
    assert tables["fits"].merge(compared[CELL].drop_duplicates()).equals(compared)
    assert tables["summary"]["se"].gt(0).all()


class Unseen(Method):
    def fit(self, train, rng):
        return lambda pairs: 1.0 * (train.matrix()[pairs.users, pairs.items] == 0)


def test_items_that_were_thinned_away_are_no_candidates():
    grid = {"n": "1x", "m": "1x", "density": ["0.25x", "1x"]}
    log = pd.DataFrame(np.argwhere(np.ones((30, 10))), columns=["user", "item"])
    fits = sweep(log, [Unseen], grid, metrics="precision@2").tables["fits"]
    assert set(fits["precision@2"]) == {1}


def test_more_cells_and_repeats_change_no_fit_and_workers_give_the_same(tmp_path):
    few = sweep(RATINGS, grid=GRID | {"n": "0.5x"}, holdout={"repeats": 2}).tables["fits"]
    RATINGS.to_csv(tmp_path / "data.csv")
    config = {"population": "real", "datasets": [{"path": "data.csv"}], "methods": ["bias"]}
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(config | {"grid": GRID}))
    for part in ("1/2", "2/2"):
        run_recoexp("run", "c.yaml", "--out", "out", "--shard", part, cwd=tmp_path)
    (tmp_path / "data.csv").rename(tmp_path / "moved.csv")
    run_recoexp("report", "out", cwd=tmp_path)
    results = recoexp.load(tmp_path / "out")
    assert len(few.merge(results.tables["fits"])) == len(few)
    assert "draw" not in few
    assert "aEst" not in (tmp_path / "out" / "report.html").read_text("utf-8")
    again = results.manifest["config"] | {"datasets": [RATINGS]}
    assert recoexp.run(again).tables["summary"].equals(results.tables["summary"])


@pytest.mark.parametrize("population", ["real", "aest"])
def test_multiples_are_resolved_for_each_data_set(population):
    datasets = [{"name": "a", "frame": RATINGS}, {"name": "b", "frame": RATINGS.query("user < 40")}]
    config = {"population": population, "datasets": datasets, "methods": "bias"}
    if population == "aest":
        config["completion"] = "bias"
    results = recoexp.run(config | {"grid": {"n": ["0.5x", 20], "m": "1X", "density": "0.5x"}})
    cells = results.tables["summary"].drop_duplicates(["dataset", *CELL])
    assert cells[["dataset", "n", "m"]].values.tolist() == [
        ["a", 20, 48],
        ["a", 40, 48],
        ["b", 20, 48],
    ]
    assert cells["density"].iloc[0] == pytest.approx(len(RATINGS) / 80 / 48 / 2)


@pytest.mark.parametrize(("count", "cells"), [(200, 4), (500, 7), (1800, 8)])
def test_without_a_grid_one_is_chosen_and_shown(count, cells):
    data = RATINGS.sample(count, random_state=0)
    results = recoexp.run({"population": "real", "datasets": [data], "methods": ["bias"]})
    assert re.search(rf"With no grid.* n = .*\({cells} cells\)", results.notes[-1])
    assert len(results.tables["summary"].drop_duplicates(CELL)) == cells


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"grid": GRID | {"density": "2x"}}, "can only be thinned.*population: aest"),
        ({"grid": GRID | {"density": 0.9}}, "can only be thinned"),
        ({"grid": GRID | {"n": "2x"}}, "no more users than 1x"),
        ({"grid": GRID | {"n": "half"}}, "such as 0.5x"),
        ({"grid": {"n": 2, "m": 2, "density": "1x"}}, "too small"),
        ({"metrics": "rmse_hidden"}, "only population: aest has. Use rmse"),
        ({"completion": "bias"}, "completion: this key is for aEst"),
        ({"datasets": [RATINGS[:150]]}, "too small to sweep"),
        ({"datasets": [CLICKS], "population": "aest"}, "Set population: real"),
        ({"population": "aest", "holdout": {"kind": "last"}}, "Set population: real"),
        ({"population": "aest", "grid": GRID | {"density": "3x"}}, "above 1"),
    ],
)
def test_what_the_population_cannot_give_is_refused(keys, message):
    with pytest.raises(recoexp.ConfigError, match=message):
        recoexp.run({"population": "real", "datasets": [RATINGS], "methods": ["bias"]} | keys)


def near_zero(*shape):
    ratings = np.random.default_rng(0).normal(0, 1e-3, shape)
    return {"frame": frame_of(ratings), "scale": [-9, 9], "name": "planted"}


class Planted(Method):
    """On ratings that are all near 0, its error is level · n^−0.2 · (ratings per user)^−power."""

    level: float = 1.0
    power: float = 0.0

    def fit(self, train, rng):
        per_user = len(train) / train.shape[0]
        error = self.level * train.shape[0] ** -0.2 * per_user**-self.power
        return lambda pairs: np.full(len(pairs), error)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    methods = [
        {"name": Planted, "label": "flat"},
        {"name": Planted, "label": "steep", "params": {"level": 8, "power": 0.5}},
    ]
    grid = {"n": HALVES, "m": "1x", "density": ["0.125x", "0.25x", *HALVES]}
    return folder, sweep(near_zero(64, 200), methods, grid, folder)


def test_the_findings_give_each_methods_last_doublings_and_where_the_best_changes(planted):
    [gains] = findings_of(planted[0], Gains)
    assert (gains.method, gains.are_last, gains.largest) == ("steep", True, "density")
    last = [step.gain.value for step in gains.doublings.values()]
    assert last == pytest.approx([1 - 2**-0.2, 1 - 2**-0.5], abs=0.001)
    assert re.search(r"flat</td>(<td>[^<]*</td>){2}<td>12.9% ", planted[1]._repr_html_())
    advice = planted[1].tables["advice"]
    assert list(advice["use"]) == list(np.where(advice["density"] >= 0.5, "steep", "flat"))
    assert findings_of(planted[0], Advice)[0].method == "steep"


def test_a_forecast_gives_the_error_its_change_the_best_method_and_the_time(planted):
    def forecast(*options, status=0):
        return run_recoexp("forecast", ".", *options, cwd=planted[0], status=status)

    flat, _, steep, _ = json.loads(forecast("--n", "3x", "--json").stdout)
    assert (steep["n"], steep["m"], steep["density"]) == (192, 200, 1)
    assert (flat["best"], steep["best"]) == (False, True)
    assert steep["low"] < 8 * 192**-0.2 * 180**-0.5 < steep["high"] < 1.2 * steep["mean"]
    assert steep["change_low"] < 3**-0.2 - 1 < steep["change_high"] < 0 < steep["seconds"]

    flat, _, steep, _ = json.loads(forecast("--n", 45, "--density", "0.2x", "--json").stdout)
    assert steep["mean"] == pytest.approx(8 * 45**-0.2 * 36**-0.5, rel=0.002)
    assert flat["best"]
    assert "steep has the best forecast MAE there" in forecast("--n", "2x").stdout
    assert "only m = 200" in forecast("--m", "2x", status=2).stderr
    assert "too far" in forecast("--n", "5x", status=2).stderr
    assert "such as 3x" in forecast("--n", "many", status=2).stderr


class Fragile(Planted):
    fails_at: int = 0  # this many training ratings, or fewer

    def fit(self, train, rng):
        if len(train) <= self.fails_at:
            raise ValueError("too few")
        return super().fit(train, rng)


@pytest.mark.parametrize(("fails_at", "best"), [(1500, ["good"]), (3000, [])])
def test_a_method_that_failed_somewhere_is_forecast_or_named(tmp_path, fails_at, best):
    data = near_zero(64, 100)
    methods = [
        {"name": Fragile, "label": "good", "params": {"fails_at": fails_at}},
        {"name": Planted, "label": "weak", "params": {"level": 2}},
    ]
    config = {"population": "real", "datasets": [data], "methods": methods, "metrics": "mae"}
    recoexp.run(config | {"grid": GRID | {"m": "1x"}}, out=tmp_path)
    done = run_recoexp("forecast", ".", "--n", "2x", "--json", cwd=tmp_path)
    assert [row["method"] for row in json.loads(done.stdout) if row["best"]] == best
    assert ("good has no forecast" in done.stderr) == (not best)


def test_a_forecast_near_today_keeps_the_uncertainty_of_todays_gap(tmp_path):
    twins = [{"name": "mf", "label": f"mf{rank}", "params": {"rank": rank}} for rank in (3, 4)]
    sweep(RATINGS, ["mean", *twins], out=tmp_path, metrics="mae")
    assert pd.read_csv(tmp_path / "winners.csv")["standing"].iloc[-1] == "tied"
    rows = json.loads(run_recoexp("forecast", ".", "--json", cwd=tmp_path).stdout)
    assert [row["may_be_best"] for row in rows] == [False, True, True]


class Levelling(Method):
    def fit(self, train, rng):
        return lambda pairs: np.full(len(pairs), 1 + (len(train) / train.shape[0]) ** -0.5)


def test_a_wide_step_is_not_taken_for_the_last_doubling(tmp_path):
    data = near_zero(40, 200)
    sweep(data, [Levelling], {"n": "1x", "m": "1x", "density": ["0.05x", "1x"]}, tmp_path)
    done = run_recoexp("forecast", ".", "--density", "0.5x", "--json", cwd=tmp_path)
    row = json.loads(done.stdout)[0]
    assert row["change_low"] < (1 + 90**-0.5) / (1 + 180**-0.5) - 1 < row["change_high"]


def test_a_ranking_is_forecast_for_up_to_twice_the_users_and_for_nothing_else(tmp_path):
    clicks = planted_clicks(n=60, m=200).drop(columns="timestamp").sample(frac=0.3, random_state=0)
    config = {"datasets": [clicks], "methods": ["popularity", "item_knn"], "grid": GRID}
    results = recoexp.run(config, out=tmp_path)
    assert results.manifest["config"]["population"] == "real"
    assert "all of a corner's m items" in repr(recoexp.load(tmp_path))

    shown = run_recoexp("forecast", ".", "--n", "2x", "--json", cwd=tmp_path).stdout
    rows = pd.DataFrame(json.loads(shown)).query("metric == 'ndcg@10'").set_index("method")
    assert rows["best"].to_dict() == {"popularity": False, "item_knn": True}
    assert not rows["may_be_best"]["popularity"]
    steps = results.tables["gains"].query("metric == 'ndcg@10' and method == 'item_knn'")
    last = steps.set_index("factor")["per_doubling"]["n"]
    assert 0 < rows["change"]["item_knn"] == pytest.approx((1 + last) ** 0.75 - 1)

    for size, cause in (("--n", "beyond 120 users"), ("--density", "Change only --n")):
        done = run_recoexp("forecast", ".", size, "2.5x", cwd=tmp_path, status=2)
        assert "no forecast of ndcg@10 or recall@10" in done.stderr and cause in done.stderr
        assert "last doubling of" in done.stderr


@pytest.mark.parametrize("repeats", [2, 3, 10])
def test_a_sweeps_intervals_are_wider_than_a_comparisons_on_the_same_fits(repeats):
    keys = {"datasets": [RATINGS], "methods": ["mean", "bias"], "holdout": {"repeats": repeats}}
    compared = recoexp.run(keys | {"study": "compare"}).tables
    whole = dict.fromkeys(CELL, "1x")
    swept = recoexp.run(keys | {"population": "real", "grid": whole}).tables
    for name in ("summary", "pairs"):
        narrow, wide = (each[name].eval("ci_high - ci_low") for each in (compared, swept))
        assert (wide > narrow).all()


@pytest.fixture
def growth(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("growth")


def test_a_steps_interval_is_free_of_the_sampling_error_of_which_ratings_a_corner_tests(growth):
    tables = sweep(growth.planted_ratings(1), ["mean"], metrics="mae").tables
    steps, se = tables["gains"].query("factor != 'density'"), tables["summary"]["se"].min()
    assert (steps["change"].abs() < 0.2 * se).all() and (steps["se"] < 0.4 * se).all()


@slow
def test_intervals_cover_the_populations_errors(growth):
    covered = growth.planted_coverage(20, holdout={"repeats": 3})
    assert min(covered.values()) >= 0.92


@slow
def test_a_third_of_movielens_small_forecasts_the_whole(growth):
    scores = growth.scores(growth.forecasts(growth.frame_of({"builtin": "movielens-small"}), [1]))
    assert scores["Off, on average"] < min(0.02, scores["Assuming no change"] / 2)
    assert scores["Covered"] >= 0.85
