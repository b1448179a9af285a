"""Scoring users from a history that the method was not fitted on."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import recoexp
from recoexp.errors import ConfigError, DataError
from recoexp.methods import LikesMethod
from recoexp.methods.registry import built_in
from tests.in_process import own_methods_run_in_this_process  # noqa: F401
from tests.planted import DAY, planted_clicks, planted_log

EXACT = [
    *("random", "popularity", "item_knn", "user_knn", "rp3beta", "ease", "slim", "gf_cf"),
    *("pure_svd", "ials", "next_item"),
]
LOG = planted_log(drifts=False, n=200, rows=2000)
USERS = {"kind": "users", "size": 0.2, "repeats": 1}


def run(log, methods, **keys):
    results = recoexp.run({"study": "compare", "datasets": [log], "methods": methods} | keys)
    assert "failures" not in results.tables, list(results.tables["failures"]["error"])
    return results


def spy():
    class Spy(LikesMethod):
        calls: ClassVar = []

        def fit_likes(self, likes, rng):
            def score_histories(histories):
                self.calls.append((likes, histories))
                return lambda users: np.ones((len(users), likes.shape[1]))

            return score_histories

    return Spy


@pytest.mark.parametrize("name", [*EXACT, "bpr"])
def test_a_training_users_history_gives_the_list_that_they_get_anyway(name):
    model = recoexp.fit(name, LOG)
    histories = LOG[LOG["user"] % 3 == 0].sample(frac=1, random_state=0)
    own = model.recommend(histories["user"].unique())
    found = model.recommend(histories=histories.assign(user=-histories["user"]))
    found["user"] *= -1
    if name == "bpr":
        assert len(found.merge(own, on=["user", "item"])) > 0.85 * len(own)
    else:
        pd.testing.assert_frame_equal(found, own, rtol=1e-4)


@pytest.mark.parametrize("shape", [(60, 40), (20, 90)])
def test_ease_scores_a_new_history_by_its_weights_whichever_side_it_inverts(shape):
    log = planted_clicks(*shape).drop(columns="timestamp")
    x = pd.crosstab(log["user"], log["item"])
    inverse = np.linalg.inv(x.T @ x + 5 * np.eye(x.shape[1]))
    weights = pd.DataFrame(
        np.eye(len(inverse)) - inverse / inverse.diagonal(), x.columns, x.columns
    )
    visit = pd.DataFrame({"user": "new", "item": [*x.columns[:3], "unknown"]})
    lists = recoexp.fit("ease", log, params={"reg": 5}).recommend(histories=visit, k=8)
    expected = weights.iloc[:3, 3:].sum().nlargest(8)
    np.testing.assert_allclose(lists["score"], expected, atol=1e-5)


def test_a_history_without_times_is_in_the_order_of_its_rows():
    steps = pd.DataFrame([(u, (u + t) % 30, t) for u in range(90) for t in range(5)])
    model = recoexp.fit("next_item", steps.set_axis(["user", "item", "timestamp"], axis=1))
    visit = pd.DataFrame({"user": "new", "item": [20, 5]})
    assert model.recommend(histories=visit, k=1)["item"].item() == 6
    dated = visit.assign(time=["2024-02-01", "2024-01-01"])
    assert model.recommend(histories=dated, k=1)["item"].item() == 21


def test_histories_that_cannot_be_scored_are_refused():
    model = recoexp.fit("ease", LOG)
    with pytest.raises(DataError, match="first drop any"):
        model.recommend(histories=LOG.assign(rating=1))
    with pytest.raises(DataError, match="no time at position 0"):
        model.recommend(histories=LOG.assign(timestamp="01/02/03"))
    with pytest.raises(ConfigError, match="not both"):
        model.recommend([1], histories=LOG)
    with pytest.raises(ConfigError, match="bias cannot score a history"):
        recoexp.fit("bias", LOG).recommend(histories=LOG)


def test_held_out_users_are_in_no_fit_and_show_four_fifths_of_their_items():
    method = spy()
    tables = run(LOG, [{"name": method, "trend": "auto"}], holdout=USERS, save="per_user").tables
    (tuned_on, selection), (likes, histories) = method.calls
    tested = tables["per_user"]
    assert len(tested) == 40 and set(histories.users) == set(tested["user"].astype(int) - 1)
    assert len(likes) == (~LOG["user"].isin(tested["user"].astype(int))).sum()
    assert list(tested["n_test"]) == list(np.rint(0.2 * (tested["n_train"] + tested["n_test"])))
    assert (len(set(tuned_on.users)), len(set(selection.users))) == (128, 32)
    assert len(tuned_on) + len(selection) < len(likes)


def test_changing_a_held_out_users_items_changes_no_other_users_list():
    methods = [*EXACT, "bpr", {"name": "rp3beta", "label": "tuned", "tune": "auto", "trials": 3}]
    before = run(LOG, methods, holdout=USERS, save="recommendations").tables["recommendations"]
    user = int(before["user"].iloc[30])
    own = pd.DataFrame(
        {"user": user, "item": range(-20, 60, 3), "timestamp": LOG["timestamp"].max()}
    )
    changed = pd.concat([LOG[LOG["user"] != user], own])
    after = run(changed, methods, holdout=USERS, save="recommendations").tables["recommendations"]
    is_other = before["user"] != str(user)
    pd.testing.assert_frame_equal(after[is_other], before[is_other])
    assert not after[~is_other].equals(before[~is_other])


@pytest.mark.parametrize("kind", ["last", "given"])
def test_the_selection_item_is_in_the_history_and_in_no_fit(kind):
    log, method = LOG.groupby("user").filter(lambda rows: len(rows) > 2), spy()
    age = log.groupby("user").cumcount(ascending=False)
    data = log
    if kind == "given":
        data = {
            "splits": [{"train": log[age > 1], "selection": log[age == 1], "test": log[age == 0]}]
        }
    run(data, [method], holdout={"kind": kind, "selection_in_history": True})
    [(likes, histories)] = method.calls
    assert sorted(likes.times) == sorted(log["timestamp"][age > 1])
    assert sorted(histories.times) == sorted(log["timestamp"][age > 0])


@pytest.mark.parametrize("holdout", [USERS, {"kind": "last", "selection_in_history": True}])
def test_a_study_that_needs_histories_refuses_a_method_without_them(holdout):
    class Plain(built_in("popularity")):
        def fit(self, train, rng):
            raise AssertionError

    with pytest.raises(ConfigError, match=r"methods\[1\].*Plain cannot score a history"):
        run(LOG, ["ease", Plain], holdout=holdout)


def walks(*, shuffled):
    """Each user walks round a ring of items, in steps of one or two."""
    rng = np.random.default_rng(0)
    items = (rng.integers(200, size=(1500, 1)) + rng.integers(1, 3, (1500, 8)).cumsum(1)) % 200
    if shuffled:
        items = rng.permuted(items, axis=1)
    times = 1.6e9 + DAY * (rng.uniform(0, 50, (1500, 1)) + np.arange(8))
    columns = {"user": np.arange(1500).repeat(8), "item": items.ravel(), "timestamp": times.ravel()}
    return pd.DataFrame(columns)


@pytest.mark.parametrize("shuffled", [False, True])
def test_next_item_gains_from_order_only_if_there_is_one(shuffled):
    blind = {"name": "next_item", "label": "blind", "params": {"decay": 0, "back": 1, "recency": 0}}
    methods = [{"name": "next_item", "tune": "auto"}, blind | {"tune": "auto"}]
    pair = run(walks(shuffled=shuffled), methods, holdout={"kind": "last"}).tables["pairs"].iloc[0]
    assert pair["ci_low"] < 0 if shuffled else pair["ci_low"] > 0.1


@pytest.mark.parametrize(
    "holdout",
    [
        {"kind": "time", "size": 0.2, "windows": 2},
        {"kind": "last", "selection_in_history": True},
        {"kind": "users", "repeats": 2},
    ],
)
def test_a_sweep_takes_next_item_under_each_protocol_and_its_whole_is_the_comparison(holdout):
    log, methods = walks(shuffled=False), [{"name": "next_item", "tune": "auto", "trials": 2}]
    grid = {axis: ["0.5x", "1x"] for axis in ("n", "m", "density")}
    fits = run(log, methods, study="sweep", grid=grid, holdout=holdout).tables["fits"]
    whole = run(log, methods, holdout=holdout).tables["fits"]
    assert list(fits["ndcg@10"][-len(whole) :]) == list(whole["ndcg@10"])
    assert fits["n_train"].min() == pytest.approx(whole["n_train"].min() / 8, rel=0.3)


def test_next_item_refuses_data_without_an_order_and_the_account_counts_ties():
    with pytest.raises(ConfigError, match="the order of a user's items needs each"):
        run(LOG.drop(columns="timestamp"), ["next_item"])
    log = LOG.assign(timestamp=LOG["timestamp"] // DAY * DAY)
    tied = log[log.duplicated(["user", "timestamp"])]["user"].nunique()
    [*_, account] = run(log, ["next_item"], holdout={"kind": "last"}).notes
    assert f"For {tied} users, times tie" in account


def test_gini_is_that_of_the_lists_counts_over_the_whole_catalogue():
    keys = {"holdout": {"repeats": 1}, "metrics": ["ndcg@5", "gini@5"], "save": "recommendations"}
    tables = run(LOG, ["popularity", "random"], **keys).tables
    for label, lists in tables["recommendations"].groupby("method"):
        counts = (
            lists["item"].astype(int).value_counts().reindex(LOG["item"].unique(), fill_value=0)
        )
        expected = np.abs(np.subtract.outer(*[counts.to_numpy()] * 2)).mean() / 2 / counts.mean()
        row = tables["summary"].set_index(["method", "metric"]).loc[label, "gini@5"]
        assert row["ci_low"] < row["mean"] == pytest.approx(expected)
    assert list(tables["winners"].query("metric == 'gini@5'")["method"]) == ["random"]


def test_users_with_the_same_history_get_their_own_random_lists_in_a_study():
    log = pd.DataFrame({"user": [*range(300)] * 2, "item": [0] * 300 + [*range(1, 301)]})
    keys = {"holdout": {"kind": "last"}, "metrics": "coverage@10"}
    tables = run({"frame": log, "ordered": True}, ["random"], **keys).tables
    assert tables["summary"]["mean"].item() > 0.95


def test_a_visitor_who_shares_an_item_with_one_user_is_folded_in():
    log = pd.DataFrame({"user": [1, 1, 2, 2, 3, 3], "item": [1, 2, 1, 2, 8, 9]})
    visit = pd.DataFrame({"user": ["new"], "item": [8]})
    model = recoexp.fit("ials", log, params={"reg": 0.1})
    assert model.recommend(histories=visit, k=1)["item"].item() == 9


@pytest.mark.parametrize("study", ["compare", "sweep"])
def test_held_out_users_are_not_counted_for_a_selection_set(study):
    """Of 120 users, 100 are held out. A sweep's corner has 60 of the 120."""
    keys = {
        "study": study,
        "holdout": {"kind": "users", "size": 100, "repeats": 1, "selection": 30},
    }
    if study == "sweep":
        keys["grid"] = {"n": 60, "m": "1x", "density": "1x"}
    with pytest.raises(ConfigError, match=r"has (20|1?\d) users with three ratings or more"):
        run(planted_clicks(), [{"name": "item_knn", "tune": {"k": [5, 10]}}], **keys)
