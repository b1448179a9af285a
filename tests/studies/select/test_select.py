import json

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats
from sklearn.linear_model import LinearRegression
from statsmodels.regression.linear_model import OLS

from recoexp import load, run
from recoexp.reporting.findings import FeatureSet
from recoexp.runner.opening import open_study
from tests.conftest import ROOT, run_recoexp
from tests.reporting.planted import findings_of
from tests.studies.analyses import copy_tables

ROWS, HELD, REPEATS = 120, 30, 6
PLANTED = """
study: select
datasets:
  - {path: planted.csv, layout: table, target: y}
holdout: {repeats: 6, size: 30}
metrics: [mae, rmse]
"""
NUMBERS = ["=1+1", "weak", "noise"]


def planted_table():
    rng = np.random.default_rng(5)
    table = pd.DataFrame(rng.normal(size=(ROWS, 3)), columns=NUMBERS)
    table["twice"] = 2 * table["weak"] + 1
    table["kind"] = rng.choice(["a", "b", "z"], ROWS)
    signal = 5 * table["=1+1"] + 2 * table["weak"] + 2 * (table["kind"] == "a")
    return table.assign(y=signal + rng.normal(size=ROWS))


def design_of(table):
    levels = {f"kind={level}": table["kind"] == level for level in ("a", "b")}
    return table[NUMBERS].assign(**levels).astype(float)


def t_values(x, y):
    """By the textbook's formula."""
    design = np.column_stack([np.ones(len(x)), x])
    inverse = np.linalg.inv(design.T @ design)
    beta = inverse @ design.T @ y
    variance = np.square(y - design @ beta).sum() / (len(x) - design.shape[1])
    return pd.Series((beta / np.sqrt(variance * np.diag(inverse)))[1:], x.columns)


def by_p_value(x, y):
    return list(t_values(x, y).abs().sort_values(ascending=False).index)


def errors_of(x, y, split):
    model = LinearRegression().fit(x.iloc[split.train], y.iloc[split.train])
    return (model.predict(x.iloc[split.test]) - y.iloc[split.test]).abs()


def config_of(folder, table, dataset_keys=None, **keys):
    table.to_csv(folder / "t.csv", index=False)
    dataset = {"path": str(folder / "t.csv"), "layout": "table", "target": "y"}
    return {"study": "select", "datasets": [dataset | (dataset_keys or {})], **keys}


def splits_of(config):
    study = open_study(config)
    (dataset,) = study.datasets.values()
    holdout = study.config.holdout
    return [holdout.split(dataset, 1, i + 1) for i in range(holdout.count(dataset))]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("select")
    planted_table().to_csv(folder / "planted.csv", index=False)
    (folder / "s.yaml").write_text(PLANTED)
    said = run_recoexp("run", "s.yaml", "--out", "out", "--jobs", 1, cwd=folder).stdout
    return folder, said


def test_the_order_and_p_values_are_those_of_least_squares_on_all_rows(planted):
    table = planted_table()
    x = design_of(table)
    found = load(planted[0] / "out").tables["features"].dropna(subset="place")
    assert list(found["feature"]) == by_p_value(x, table["y"])
    t = t_values(x, table["y"])[found["feature"]]
    assert list(found["p"]) == pytest.approx(2 * stats.t.sf(t.abs(), ROWS - 6), rel=1e-6, abs=0)
    fitted = LinearRegression().fit(x[found["feature"]], table["y"])
    assert list(found["coefficient"]) == pytest.approx(fitted.coef_)


def test_each_split_is_scored_with_the_order_of_its_own_training_rows(planted):
    table = planted_table()
    x, y = design_of(table), table["y"]
    expected, orders = [], set()
    for split in splits_of(planted[0] / "s.yaml"):
        order = by_p_value(x.iloc[split.train], y.iloc[split.train])
        expected.append([errors_of(x[order[:i]], y, split).mean() for i in range(1, 6)])
        orders.add(tuple(order))
    assert len(orders) > 1
    found = load(planted[0] / "out").tables["selection"].query("metric == 'mae'")
    se = np.std(expected, axis=0, ddof=1) * np.sqrt(1 / REPEATS + HELD / (ROWS - HELD))
    assert list(found["mean"]) == pytest.approx(np.mean(expected, axis=0))
    assert list(found["se"]) == pytest.approx(se)
    half = se * stats.t.ppf(1 - 0.025 / 5, REPEATS - 1)
    assert list(found["joint_high"] - found["mean"]) == pytest.approx(half)


def test_the_smallest_good_set_is_the_planted_one_and_a_collinear_column_is_named(planted):
    folder, said = planted
    smallest = load(folder / "out").tables["selection"].query("within_one_se").iloc[0]
    assert smallest["features"] == "=1+1, weak, kind=a"
    chosen = findings_of(folder / "out", FeatureSet)[-1]
    assert (chosen.features, chosen.of) == (("=1+1", "weak", "kind=a"), 5)
    assert "were dropped: twice." in said
    assert '"\'=1+1, weak"' in (folder / "out/selection.csv").read_text()


def test_the_report_is_drawn_again_from_the_tables_alone(planted, tmp_path, recoexp):
    out = planted[0] / "out"
    copy_tables(out, tmp_path)
    assert recoexp("report", ".").stdout == planted[1]
    for name in ("report.html", "figures/selection_planted.png"):
        assert (tmp_path / name).read_bytes() == (out / name).read_bytes()


def test_the_resolved_config_with_more_repeats_needs_only_the_new_ones(planted):
    folder = planted[0]
    config = json.loads((folder / "out/manifest.json").read_text())["config"]
    config["holdout"]["repeats"] += 2
    (folder / "more.yaml").write_text(yaml.safe_dump(config))
    said = run_recoexp("run", "more.yaml", "--out", "out", "--dry-run", cwd=folder).stdout
    assert "9 fits: 7 done, 2 to do." in said


def test_another_rank_on_keeps_only_the_fit_on_all_rows(tmp_path):
    configs = [config_of(tmp_path, planted_table(), rank_on=x) for x in ("all", "training")]
    studies = [open_study(config) for config in configs]
    first, second = ({task.fits[0].key for task in study.tasks()} for study in studies)
    assert len(first & second) == 1


def test_ordering_on_all_rows_finds_a_gain_in_pure_noise_and_the_default_does_not(tmp_path):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 61))).add_prefix("x")
    table = noise.rename(columns={"x60": "y"})
    on_all_rows = run(config_of(tmp_path, table, rank_on="all")).tables["selection"]
    by_default = run(config_of(tmp_path, table)).tables["selection"]
    assert on_all_rows["change"][:10].mean() < 0 < by_default["change"][:10].mean()


def test_a_single_split_takes_its_standard_error_from_the_rows(tmp_path):
    table = planted_table()
    config = config_of(tmp_path, table, holdout={"repeats": 1, "size": 30})
    errors = errors_of(design_of(table), table["y"], splits_of(config)[0])
    assert run(config).tables["selection"]["se"].iloc[-1] == pytest.approx(errors.sem())


def test_a_missing_number_gets_the_mean_of_the_training_rows(tmp_path):
    table = planted_table()[["=1+1", "y"]]
    table.loc[::7, "=1+1"] = np.nan
    config = config_of(tmp_path, table, holdout={"repeats": 1, "size": 30})
    (split,) = splits_of(config)
    x = table[["=1+1"]].fillna(table["=1+1"].iloc[split.train].mean())
    found = run(config).tables["selection"]
    assert list(found["features"]) == ["=1+1", "=1+1, =1+1 (missing)"]
    assert found["mean"][0] == pytest.approx(errors_of(x, table["y"], split).mean())


@pytest.mark.parametrize("rank_on", ["training", "all"])
def test_a_level_that_a_training_set_lacks_adds_nothing_there(tmp_path, rank_on):
    table = planted_table()[["y"]].assign(kind=["rare"] + ["usual"] * (ROWS - 1))
    config = config_of(tmp_path, table, holdout={"kind": "kfold", "folds": 3}, rank_on=rank_on)
    scores = run(config).tables["fits"].pivot(index="repeat", columns="size", values="mae")
    assert list(scores[0] == scores[1]) == [0 in split.test for split in splits_of(config)]


def test_ratings_have_the_features_of_their_items_with_every_level_of_a_list(tmp_path):
    genres = ["A", "B", "A|B", "C", "B|C", "A|C", "A|B|C"]
    rng = np.random.default_rng(1)
    rows = [
        (user, item, 2 + 2 * ("C" in text) + rng.integers(2), text)
        for user in range(12)
        for item, text in enumerate(genres)
    ]
    table = pd.DataFrame(rows, columns=["user", "item", "rating", "genres"])
    table.to_csv(tmp_path / "r.csv", index=False)
    dataset = {"path": str(tmp_path / "r.csv"), "covariates": "genres"}
    found = run({"study": "select", "datasets": [dataset]}).tables["features"]
    assert found["feature"][0] == "genres=C"
    assert set(found.dropna()["feature"]) == {"genres=A", "genres=B", "genres=C"}


def test_p_values_that_underflow_still_have_an_order(tmp_path):
    rng = np.random.default_rng(2)
    table = pd.DataFrame(rng.normal(size=(2000, 3)), columns=["lesser", "greater", "y"])
    table["y"] += 10 * table["lesser"] + 20 * table["greater"]
    found = run(config_of(tmp_path, table, holdout={"repeats": 2})).tables["features"]
    assert list(found["p"]) == [0, 0]
    assert list(found["feature"]) == ["greater", "lesser"]


def test_the_estimates_are_those_of_statsmodels_to_the_digits_that_are_stored(tmp_path):
    rng = np.random.default_rng(4)
    table = pd.DataFrame(rng.normal(size=(2000, 4)), columns=["huge", "large", "small", "none"])
    table["nearly"] = table["small"] + rng.normal(0, 0.01, 2000)
    table["collinear"] = table["large"] - 2 * table["none"]
    signal = 20 * table["huge"] + 0.8 * table["large"] + 0.1 * table["small"]
    table["y"] = signal + rng.normal(size=2000)
    config = config_of(tmp_path, table, holdout={"repeats": 1})
    found = run(config).tables["features"].set_index("feature")

    assert found.loc["collinear"].drop("dataset").isna().all()
    found = found.drop("collinear")
    fit = OLS(table["y"], table[found.index].assign(intercept=1.0)).fit()
    expected = {"coefficient": fit.params, "se": fit.bse, "t": fit.tvalues, "p": fit.pvalues}
    for name, values in expected.items():
        assert list(found[name]) == pytest.approx(list(values[found.index]), rel=1e-9, abs=0)
    assert found["p"]["huge"] == 0 < found["p"]["large"] < 1e-100


def test_all_that_is_wrong_is_said_before_any_work(tmp_path, recoexp):
    table = planted_table()
    table.head(7).to_csv(tmp_path / "few.csv", index=False)
    table.assign(y=1).to_csv(tmp_path / "flat.csv", index=False)
    many = pd.DataFrame({"code": [f"c{i}" for i in range(1100)], "y": range(1100)})
    many.to_csv(tmp_path / "many.csv", index=False)
    (tmp_path / "s.yaml").write_text("""study: select
datasets:
  - {path: few.csv, layout: table, target: y}
  - {path: flat.csv, layout: table, target: y}
  - {path: many.csv, layout: table, target: y, covariates: code}
  - {path: many.csv, name: bare, layout: table, target: y}
holdout: {selection: 0.2}
metrics: [mae_hidden, auc]
""")
    said = recoexp("run", "s.yaml", status=2).stderr
    for part in (
        "s.yaml:3: datasets[0]: few has too few rows",
        "flat: every value of the target is 1, so there is nothing to predict",
        '1,099 come from "code"',
        "bare has no covariate that varies",
        "holdout.selection: this is for tuning",
        "mae_hidden does not judge the holdout",
        "auc does not apply to few",
    ):
        assert part in said
    assert not (tmp_path / "results").exists()


def test_the_shipped_config_is_sound():
    assert len(open_study(ROOT / "configs/select.yaml").tasks()) == 22


def test_baseball_players_give_the_published_order_and_errors(real_data, tmp_path):
    players = pd.read_csv(real_data / "tables/mlb.csv").rename(columns={"Weight": "y"})
    covariates = {"covariates": ["Position", "Height", "Age"]}
    config = config_of(
        tmp_path, players, covariates, rank_on="all", holdout={"repeats": 50, "size": 250}
    )
    found = run(config).tables["selection"]
    assert found["features"].iloc[-1].replace("Position=", "") == (
        "Height, Age, Shortstop, Second_Baseman, First_Baseman, Relief_Pitcher, Catcher, "
        "Starting_Pitcher, Outfielder"
    )
    # Those figures and ours are each uncertain by 0.09, from the choice of holdouts.
    tolerance = 1.96 * np.hypot(0.09, 0.09)
    assert list(found["mean"][[0, 1, 8]]) == pytest.approx([14.09, 13.54, 13.01], abs=tolerance)


def test_weeks_worked_say_most_about_engineers_wages(real_data, tmp_path):
    wages = pd.read_csv(real_data / "tables/pef.csv").rename(columns={"wageinc": "y"})
    config = config_of(tmp_path, wages, {"categorical": ["occ", "sex"]})
    found = run(config).tables["selection"]
    assert found["features"][0] == "wkswrkd"
    assert (found["change_high"] < 0).all()


@pytest.mark.parametrize(("scale", "error"), [({}, 4), ({"scale": [1, 9]}, 0)])
def test_predictions_are_clipped_to_the_training_range_unless_stated(tmp_path, scale, error):
    table = pd.DataFrame({"user": range(7), "item": 1, "rating": [1, 2, 3, 4, 5, 3, 9]})
    table = table.assign(x=table["rating"])
    table[:6].to_csv(tmp_path / "a.csv", index=False)
    table[6:].to_csv(tmp_path / "b.csv", index=False)
    split = {"train": str(tmp_path / "a.csv"), "test": str(tmp_path / "b.csv")}
    dataset = {"splits": [split], "covariates": "x", **scale}
    config = {"study": "select", "datasets": [dataset], "holdout": {"kind": "given"}}
    fits = run(config).tables["fits"]
    assert fits["mae"].iloc[-1] == pytest.approx(error, abs=1e-9)


def test_over_windows_the_intervals_are_those_that_the_method_text_describes():
    rng = np.random.default_rng(0)
    users, items = np.divmod(np.arange(1200), 30)
    frame = pd.DataFrame({"user": users, "item": items, "x": rng.normal(size=1200)})
    frame["rating"] = frame["x"] + rng.normal(size=1200)
    frame["timestamp"] = 1_700_000_000 + rng.permutation(1200)
    dataset = {"frame": frame, "covariates": ["x"]}
    holdout = {"kind": "time", "size": 0.2, "windows": 5}
    tables = run({"study": "select", "datasets": [dataset], "holdout": holdout}).tables
    errors = tables["fits"].pivot(index="repeat", columns="size", values="mae")
    row = tables["selection"].query("metric == 'mae'").iloc[0]
    assert row["se"] == pytest.approx(errors[1].std() * np.sqrt(1 / 5 + 1))
    se_of_change = (errors[1] - errors[0]).std() * np.sqrt(1 / 5 + 1 / 3)
    assert row["change_high"] - row["change"] == pytest.approx(stats.t.ppf(0.975, 4) * se_of_change)
