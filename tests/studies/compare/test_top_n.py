"""Comparisons of top-N lists."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import recoexp
from recoexp.methods import Method
from recoexp.reporting.frames import from_csv
from tests.conftest import ROOT, run_recoexp
from tests.execution.lab import slow
from tests.in_process import own_methods_run_in_this_process  # noqa: F401
from tests.planted import planted_clicks, planted_matrix, thinned, write_config, write_ratings

RANKERS = ["item_knn", "user_knn", "rp3beta", "ease", "ials"]
CLICKS = planted_clicks()
ONCE = {"repeats": 1}


def compare(data, methods, **keys):
    study = {"study": "compare", "datasets": [data], "methods": methods, "holdout": ONCE}
    results = recoexp.run(study | keys)
    assert "failures" not in results.tables, list(results.tables["failures"]["error"])
    return results


def given(train, test, methods, **keys):
    data = {"splits": [{"train": train, "test": test}]}
    return compare(data, methods, holdout={"kind": "given"}, **keys)


def test_a_log_needs_only_its_path_and_the_methods(tmp_path):
    log = CLICKS.assign(
        user="=u" + CLICKS["user"].astype(str), item=CLICKS["item"].map("{:03}".format)
    )
    log.drop(columns="timestamp").to_csv(tmp_path / "ratings.csv", index=False)
    save = ["predictions", "recommendations", "per_user"]
    write_config(tmp_path, study="compare", methods=["popularity", *RANKERS], save=save)
    shown = run_recoexp("run", "study.yaml", "--out", "out", cwd=tmp_path).stdout
    assert "popularity is beaten by item_knn, user_knn, rp3beta, ease and ials" in shown
    assert "which items users really picked" in shown

    results = recoexp.load(tmp_path / "out")
    assert results.manifest["config"]["holdout"] == {"kind": "per_user", "repeats": 10, "size": 0.2}
    tables, key = results.tables, ["repeat", "method"]
    means = tables["per_user"].groupby(key, sort=False)[["ndcg@10", "recall@10"]].mean()
    np.testing.assert_allclose(means, tables["fits"][["ndcg@10", "recall@10"]])
    lists, tested = tables["recommendations"], tables["predictions"]
    assert set(lists["user"]) <= set(log["user"]) and set(lists["item"]) <= set(log["item"])
    assert ",'=u1,1," in (tmp_path / "out" / "recommendations.csv").read_text()
    # Every recommended pair that is in the log was held out, so none is a training pair.
    in_log = lists.merge(log)
    assert len(in_log.merge(tested, on=[*key, "user", "item"])) == len(in_log) > 0

    before = (tmp_path / "out" / "per_user.csv").read_bytes()
    (tmp_path / "ratings.csv").unlink()
    (tmp_path / "out" / "per_user.csv").unlink()
    run_recoexp("report", "out", cwd=tmp_path)
    assert from_csv((tmp_path / "out" / "per_user.csv").read_bytes()).equals(from_csv(before))


def test_other_ids_for_the_same_matrix_are_saved_anew(tmp_path):
    study = {"study": "compare", "methods": "popularity", "holdout": ONCE, "save": "per_user"}
    recoexp.run(study | {"datasets": [CLICKS]}, out=tmp_path)
    renamed = CLICKS.assign(user=CLICKS["user"] + 1000)
    assert (
        recoexp.run(study | {"datasets": [renamed]}, out=tmp_path).tables["per_user"]["user"][0]
        == "1001"
    )


def test_changing_only_the_test_set_changes_no_recommendation():
    train = CLICKS[CLICKS.index % 3 > 0]
    first = CLICKS[CLICKS.index % 3 == 0]
    unmet = pd.merge(
        CLICKS[["user"]].drop_duplicates(), CLICKS[["item"]].drop_duplicates(), "cross"
    )
    unmet = pd.concat([unmet, CLICKS[["user", "item"]]]).drop_duplicates(keep=False)
    second = unmet[unmet["user"] % 2 == 0].sample(300, random_state=0).assign(timestamp=1.7e9)
    tuned = {"name": "ease", "label": "tuned", "tune": {"reg": [1, 30, 1000]}}
    methods = ["mean", "popularity", *RANKERS, "implicit_bpr", "implicit_lmf", tuned]
    one, other = (
        given(train, test, methods, save="recommendations").tables["recommendations"]
        for test in (first, second)
    )
    assert len(one.merge(other)) == len(other) > 0


def test_a_user_who_is_only_in_the_test_set_changes_no_other_list():
    train, test = CLICKS[CLICKS.index % 3 > 0], CLICKS[CLICKS.index % 3 == 0]
    with_stranger = pd.concat([test, test[:1].assign(user=0)])
    one, other = (
        given(
            train, part, ["mean", *RANKERS, "implicit_bpr", "implicit_lmf"], save="recommendations"
        ).tables["recommendations"]
        for part in (test, with_stranger)
    )
    assert len(one.merge(other)) == len(one) < len(other)


def test_random_interactions_give_every_method_chance():
    rng = np.random.default_rng(0)
    items = rng.random((1500, 60)).argsort(axis=1)[:, :10]
    log = pd.DataFrame({"user": np.arange(1500).repeat(10), "item": items.ravel()})
    methods = ["mean", "bias", "popularity", *RANKERS, "implicit_bpr", "implicit_lmf"]
    summary = compare(log, methods, metrics="recall@10").tables["summary"]
    assert (np.abs(summary["mean"] - 10 / 52) < 3.5 * summary["se"]).all()


def test_one_splits_intervals_and_tests_come_from_the_users_scores():
    tables = compare(CLICKS, ["popularity", "ease"], metrics="map@5", save="per_user").tables
    scores = tables["per_user"].pivot(index="user", columns="method", values="map@5")
    assert list(tables["summary"]["se"]) == pytest.approx(
        list(scores[["popularity", "ease"]].sem())
    )
    test = stats.ttest_rel(scores["popularity"], scores["ease"])
    pair = tables["pairs"].iloc[0]
    assert pair["p_adjusted"] == pytest.approx(test.pvalue, rel=1e-4, abs=0)
    assert [pair["ci_low"], pair["ci_high"]] == pytest.approx(list(test.confidence_interval()))


def test_in_ratings_only_a_held_out_like_is_relevant():
    train = pd.DataFrame(
        {"user": [1, 2, 3, 3, 3], "item": [1, 1, 2, 3, 4], "rating": [5, 1, 5, 1, 1]}
    )
    test = pd.DataFrame({"user": [1, 1, 2], "item": [2, 3, 2], "rating": [4, 3, 3]})
    results = given(train, test, ["popularity"], metrics=["recall@1", "mae"], save="per_user")
    assert results.tables["fits"]["recall@1"][0] == 1
    assert results.tables["per_user"]["recall@1"].tolist() == pytest.approx(
        [1, np.nan], nan_ok=True
    )
    assert "not scored for 1 test user with no held-out like" in results.notes[-1]


STARS = CLICKS.assign(rating=1 + CLICKS.index % 5)


@pytest.mark.parametrize("stray", [6, 5.5])
def test_a_stray_test_rating_changes_neither_the_fit_nor_what_a_hit_is(stray):
    train, test = STARS[STARS.index % 7 > 0], STARS[STARS.index % 7 == 0]
    with_stray = test.assign(rating=test["rating"].mask(test.index == 14, stray))
    clean, found = (
        given(train, part, ["item_knn"], metrics="ndcg@10") for part in (test, with_stray)
    )
    assert found.tables["fits"].equals(clean.tables["fits"])
    assert "a held-out rating of 4 or more is a hit" in repr(found)


def test_a_stray_among_many_ratings_moves_no_like_in_any_split_or_fit():
    clicks = planted_clicks(600, 90)
    clean = clicks.assign(rating=1 + clicks.index % 5)
    with_stray = clean.assign(rating=clean["rating"].mask(clean.index == 4, 6))
    keys = {"metrics": "ndcg@10", "holdout": {"repeats": 4}}
    one, other = (compare(data, ["item_knn"], **keys) for data in (clean, with_stray))
    assert one.tables["fits"].equals(other.tables["fits"])
    one, other = (recoexp.fit("item_knn", data).recommend() for data in (clean, with_stray))
    assert one.equals(other)


def test_splits_that_disagree_on_what_a_like_is_need_a_scale_or_a_threshold():
    ratings = STARS.assign(rating=STARS["rating"].mask(STARS.index == 4, 6))
    keys = {"metrics": "ndcg@10", "holdout": {"kind": "kfold"}}
    with pytest.raises(recoexp.ConfigError, match="disagree on what a like is"):
        compare(ratings, ["ease"], **keys)
    stated = compare({"frame": ratings, "binarize": 3}, ["ease"], **keys)
    assert "a held-out rating of 3 or more is a hit" in repr(stated)


def test_a_test_set_without_a_like_is_refused():
    with pytest.raises(recoexp.ConfigError, match="no test rating of data is a like, which is 5"):
        given(CLICKS[9:].assign(rating=5), CLICKS[:9].assign(rating=1), ["ease"], metrics="map@3")


def test_play_counts_are_not_ranked_as_ratings_unless_the_config_says_so():
    plays = CLICKS.assign(weight=np.random.default_rng(0).lognormal(4, 2, len(CLICKS)).round() + 1)
    with pytest.raises(recoexp.ConfigError, match=r"look like counts.*feedback: interactions"):
        compare(plays, ["ease"], metrics="ndcg@3")
    stated = compare({"frame": plays, "feedback": "interactions"}, ["ease"], metrics="ndcg@3")
    assert stated.tables["summary"]["mean"].item() > 0


@pytest.mark.parametrize(("repeats", "is_cautioned"), [(1, True), (2, False)])
def test_tuning_on_a_single_split_is_cautioned(repeats, is_cautioned):
    methods = ["popularity", {"name": "ease", "tune": "auto", "trials": 3}]
    holdout = {"kind": "per_user", "repeats": repeats}
    results = compare(CLICKS, methods, metrics="ndcg@3", holdout=holdout)
    assert any("Tuning ease again" in each for each in results.cautions) == is_cautioned


def test_the_interval_of_a_lead_allows_for_the_luck_of_both_means():
    tables = compare(CLICKS, ["popularity", "ease"], metrics="hit@3", save="per_user").tables
    scores = tables["per_user"].pivot(index="user", columns="method", values="hit@3")
    for share in tables["winners"].iloc[0][["lead_low", "lead_high"]]:
        test = stats.ttest_rel(scores["ease"], (1 + share) * scores["popularity"])
        assert test.pvalue == pytest.approx(0.05, rel=1e-5)


def test_strata_judge_the_same_lists_by_the_test_ratings_of_each_level():
    items = pd.DataFrame({"item": range(1, 71), "kind": ["odd", "even"] * 35})
    users = pd.DataFrame({"user": range(1, 121), "team": ["a", "b", "c"] * 40})
    data = {"frame": CLICKS, "users": users, "items": items}
    keys = {"strata": ["team", "kind"], "save": ["predictions", "recommendations"]}
    tables = compare(data, ["ease"], metrics="recall@5", **keys).tables
    tested = tables["predictions"].merge(tables["recommendations"], "left", ["user", "item"])
    tested = tested.astype({"user": int, "item": int}).merge(users).merge(items)
    tested["is_hit"] = tested["rank"].notna()
    assert len(tables["strata"]) == 5
    for row in tables["strata"].itertuples():
        recalls = tested[tested[row.stratum] == row.level].groupby("user")["is_hit"].mean()
        assert (row.mean, row.se, row.count) == pytest.approx(
            (recalls.mean(), recalls.sem(), len(recalls))
        )


class SeesCovariates(Method):
    def fit(self, train, rng):
        def predict(pairs):
            (mood,) = pairs.columns()
            assert len(mood.values) == len(pairs)
            return np.where(mood.missing, 0, mood.values)

        return predict


def test_a_covariate_of_single_ratings_does_not_give_the_test_items_away():
    ratings = CLICKS.assign(rating=4 + CLICKS.index % 2, mood=1 + CLICKS.index % 7)
    data = {"frame": ratings, "covariates": ["mood"], "scale": [1, 5]}
    adjusted = {"name": "bias", "adjust_for_covariates": True}
    methods = ["mean", SeesCovariates, "linear", "regression", adjusted]
    fits = compare(data, methods, metrics=["ndcg@10", "mae"]).tables["fits"]
    assert fits["ndcg@10"][1] == fits["ndcg@10"][0]


class SlowToRank(Method):
    def fit(self, train, rng):
        def predict(pairs):
            NOW[0] += len(pairs)
            return np.zeros(len(pairs))

        return predict


NOW = [0.0]


@pytest.mark.parametrize(("study", "pairs"), [("compare", 60 * 40), ("sweep", 30 * 20)])
def test_ranking_counts_in_predict_seconds(tmp_path, monkeypatch, study, pairs):
    monkeypatch.setattr("recoexp.numerics.kernels._clock", lambda: NOW[0])
    monkeypatch.setattr("recoexp.numerics.kernels._compiler_clock", lambda: NOW[0])
    write_ratings(tmp_path / "r.csv", thinned(planted_matrix(), 0.5))
    config = {"study": study, "datasets": [{"path": tmp_path / "r.csv"}], "holdout": ONCE}
    if study == "sweep":
        config |= {"grid": {"n": 30, "m": 20, "density": 0.4}, "completion": "bias"}
    results = recoexp.run(config | {"methods": [SlowToRank], "metrics": "ndcg@5"})
    assert results.tables["timings"]["predict_seconds"].tolist() == [pairs]
    question = "would rate highly" if study == "sweep" else "picked and liked"
    assert question in repr(results)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"study": "compare", "metrics": ["ndcg@5", "rmse"]}, r"metrics\[1\]: rmse.*ndcg@10"),
        ({"study": "compare", "metrics": "ndcg"}, "as in ndcg@10"),
        ({"grid": {"n": 9, "m": 9, "density": 0.1}, "metrics": "coverage@3"}, "number of lists"),
        ({"study": "compare", "save": "lists"}, "recommendations"),
    ],
)
def test_what_interactions_cannot_give_is_a_config_error(keys, message):
    with pytest.raises(recoexp.ConfigError, match=message):
        recoexp.run({"datasets": [CLICKS], "methods": ["popularity"]} | keys)


def test_segments_of_interactions_find_the_planted_tastes():
    log = CLICKS.assign(plays=np.random.default_rng(0).zipf(1.5, len(CLICKS)))
    study = {"study": "segment", "datasets": [{"frame": log, "feedback": "interactions"}], "k": 4}
    segments = recoexp.run(study | {"representations": ["zeros", {"factors": "ials"}]}).tables[
        "segments"
    ]
    tastes = segments["id"].astype(int) % 4
    assert (
        pd.crosstab([segments["representation"], tastes], segments["segment"]).max(axis=1).min()
        >= 28
    )


@slow
def test_the_shipped_config_finds_every_method_better_than_popularity(tmp_path):
    run_recoexp("run", ROOT / "configs" / "top-n.yaml", "--out", "out", cwd=tmp_path)
    board = recoexp.load(tmp_path / "out").tables["leaderboard"]
    assert list(board["method"][-1:]) == ["popularity"]
    assert "paired difference" in (tmp_path / "out" / "report.html").read_text("utf-8")
