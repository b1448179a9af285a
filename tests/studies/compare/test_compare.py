import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from recoexp.data.scale import Scale
from recoexp.evaluation.metrics import Metric
from tests.planted import (
    fitted,
    planted_matrix,
    predicted,
    ratings_of,
    run_study,
    thinned,
    write_config,
    write_ratings,
)

KNOWN = thinned(planted_matrix(), 0.5)
TOTAL = int((~np.isnan(KNOWN)).sum())


def compare(folder, **keys):
    return run_study(folder, study="compare", **keys)


def test_overlapping_splits_get_the_corrected_standard_error(tmp_path):
    tables = compare(tmp_path, holdout={"repeats": 6, "size": 0.2}, metrics=["mae"])
    fits = tables["fits"]
    assert set(zip(fits["n"], fits["m"], strict=True)) == {(60, 40)}
    assert fits["density"].to_numpy() == pytest.approx(TOTAL / 2400)
    errors = fits.pivot(index="repeat", columns="method", values="mae")
    factor = np.sqrt(1 / 6 + fits["n_test"][0] / fits["n_train"][0])
    assert list(tables["summary"]["se"]) == pytest.approx(
        list(errors.std()[["mean", "bias"]] * factor)
    )
    difference = errors["mean"] - errors["bias"]
    p = 2 * stats.t.sf(difference.mean() / (difference.std() * factor), 5)
    assert tables["pairs"]["p_adjusted"][0] == pytest.approx(p)


def test_k_folds_test_every_rating_once(tmp_path):
    tables = compare(
        tmp_path, holdout={"kind": "kfold", "folds": 7, "repeats": 2}, methods=["mean"]
    )
    fits = tables["fits"]
    assert list(fits["repeat"]) == list(range(1, 15))
    assert fits["n_test"][:7].sum() == fits["n_test"][7:].sum() == TOTAL
    assert fits["mae"].nunique() == 14


def test_strata_show_where_the_errors_are(tmp_path):
    rng = np.random.default_rng(0)
    groups = np.repeat(["calm", "wild", "rare", ""], [38, 38, 2, 2])
    write_ratings(
        tmp_path / "ratings.csv", rng.normal(size=(80, 40)) * (1 + 4 * (groups == "wild"))[:, None]
    )
    pd.DataFrame({"user": range(1, 81), "group": groups, "age": range(80)}).to_csv(
        tmp_path / "users.csv", index=False
    )
    datasets = [{"path": "ratings.csv", "users": "users.csv"}]
    keys = {"strata": ["group", "age", "user_activity"], "methods": ["mean"], "metrics": ["mae"]}
    tables = compare(tmp_path, datasets=datasets, holdout={"size": 0.3}, **keys)
    strata = tables["strata"].set_index(["stratum", "level"])
    by_group = strata.loc["group"]
    assert by_group["too_small"].to_dict() == {
        "calm": False,
        "rare": True,
        "wild": False,
        "(missing)": True,
    }
    for level, spread in (("calm", 1), ("wild", 5)):
        assert (
            by_group.loc[level, "ci_low"]
            < spread * np.sqrt(2 / np.pi)
            < by_group.loc[level, "ci_high"]
        )
    assert list(strata.loc["age"].index) == ["0 to 19", "20 to 39", "40 to 59", "60 to 79"]
    assert list(strata.groupby("stratum")["count"].sum()) == pytest.approx([960] * 3)
    # Every user has 40 ratings, so only a count of the training ratings falls below 30.
    assert strata.loc["user_activity", "count"]["10 to 29"] > 480


def test_a_plain_table_gets_the_classic_leaderboard(tmp_path, recoexp):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 400)
    table = {
        "x": x,
        "kind": rng.choice(["a", "b"], 400),
        "y": 100 + 10 * x**2 + rng.normal(size=400),
    }
    pd.DataFrame(table).to_csv(tmp_path / "table.csv", index=False)
    curve = {"name": "regression", "label": "curve", "params": {"learner": "polynomial"}}
    write_config(
        tmp_path,
        study="compare",
        datasets=[{"path": "table.csv", "layout": "table", "target": "y"}],
        holdout={"repeats": 1, "size": 100, "selection": 60},
        methods=["mean", "regression", curve | {"tune": {"degree": [1, 2]}}],
        strata=["kind"],
    )
    assert "curve is best" in recoexp("run", "study.yaml").stdout
    folder = tmp_path / "results" / "study"
    board, tuning = (pd.read_csv(folder / f"{name}.csv") for name in ("leaderboard", "tuning"))
    assert list(board.loc[0, ["method", "standing"]]) == ["curve", "winner"]
    assert board["mean"][0] == pytest.approx(np.sqrt(2 / np.pi), rel=0.2)
    assert [json.loads(text) for text in tuning["params"]] == [{}, {}, {"degree": 1}, {"degree": 2}]
    assert list(tuning["chosen"]) == [True, True, False, True]
    assert (tuning["se"] > 0).all()
    names = {path.name for path in (folder / "figures").iterdir()}
    assert names == {"leaderboard_table.png", "strata_table.kind.png"}


def test_test_ratings_beyond_the_training_range_change_no_prediction(tmp_path):
    train = np.array([[1, 2, 3], [2, 4, 5], [3, 5, np.nan], [5, np.nan, 5]])
    write_ratings(tmp_path / "train.csv", train)
    datasets = [{"splits": [{"train": "train.csv", "test": "test.csv"}]}]
    keys = {"holdout": {"kind": "given"}, "methods": ["moments"], "metrics": ["mae_train"]}
    errors = []
    for rating in (5, 9):
        write_ratings(tmp_path / "test.csv", np.where(np.isnan(train), rating, np.nan))
        errors.append(compare(tmp_path, datasets=datasets, **keys)["fits"]["mae_train"][0])
    assert errors[0] == errors[1]


def delong_se(truth, *predictions):
    """Of one AUC or of the difference of two, from the table of all (like, dislike) pairs."""
    tables = [(1 + np.sign(p[truth == 1][:, None] - p[truth == 0])) / 2 for p in predictions]
    table = tables[0] - tables[1] if len(tables) == 2 else tables[0]
    likes, dislikes = table.mean(axis=1), table.mean(axis=0)
    return np.sqrt(likes.var(ddof=1) / len(likes) + dislikes.var(ddof=1) / len(dislikes))


def test_auc_has_delongs_standard_error_with_three_likes_in_a_hundred(tmp_path):
    train = (np.random.default_rng(0).random((100, 32)) < 0.3).astype(float)
    test = np.full(train.shape, np.nan)
    cells = np.arange(100), np.arange(100) % 32
    truth = (np.arange(100) % 34 == 0).astype(float)
    train[cells], test[cells] = np.nan, truth
    write_ratings(tmp_path / "train.csv", train)
    write_ratings(tmp_path / "test.csv", test)
    datasets = [{"splits": [{"train": "train.csv", "test": "test.csv"}]}]
    keys = {"methods": ["user_mean", "item_mean"], "metrics": ["auc"], "strata": ["user_activity"]}
    tables = compare(tmp_path, datasets=datasets, holdout={"kind": "given"}, **keys)
    # The methods' own predictions, so that rounding breaks ties in the same way.
    predictions = [predicted(name, ratings_of(train))[cells] for name in keys["methods"]]
    expected = [delong_se(truth, predicted) for predicted in predictions]
    assert list(tables["summary"]["se"]) == pytest.approx(expected)
    assert list(tables["strata"]["se"]) == pytest.approx(expected)
    assert tables["pairs"]["se"][0] == pytest.approx(delong_se(truth, *predictions))


def test_auc_of_independent_rows_has_delongs_standard_error():
    likes = ratings_of(thinned((planted_matrix() >= 5).astype(float), 0.5))
    predictions = fitted("bias", likes, reg_user=5)(likes).clip(0, 1)
    score = Metric.named("auc").score(likes.values, predictions, likes.scale)
    assert score.se == pytest.approx(delong_se(likes.values, predictions))


def test_auc_with_a_single_like_has_no_standard_error():
    score = Metric.named("auc").score(np.eye(9)[4], np.arange(9.0), Scale(0, 1, 1))
    assert score.value == 0.5 and np.isnan(score.se)
