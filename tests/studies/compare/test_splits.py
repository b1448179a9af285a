"""Holdouts by user and by time, seen through what a method is given."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import recoexp
from recoexp.methods import Method
from recoexp.reporting.method_text import paragraph
from tests.in_process import own_methods_run_in_this_process  # noqa: F401
from tests.planted import planted_clicks
from tests.reporting.planted import centre_of

START = 1_600_000_000


class Spy(Method):
    """Keeps what each fit is given."""

    unused: int = 0

    def fit(self, train, rng):
        given = {"user": train.users + 1, "item": train.items + 1, "count": train.values}
        GIVEN.append(pd.DataFrame(given))
        return lambda pairs: np.zeros(len(pairs))


GIVEN = []
TUNED_SPY = {"name": Spy, "tune": {"unused": [0]}}


def compare(data, holdout, methods=(TUNED_SPY,), **keys):
    GIVEN.clear()
    study = {"study": "compare", "datasets": [data], "methods": methods, "holdout": holdout}
    return recoexp.run(study | {"save": "predictions"} | keys)


def parts(clicks, holdout, **keys):
    """The log's rows that tuning was fitted to, that it was judged on, and that were tested."""
    test = compare(clicks, holdout, **keys).tables["predictions"].astype({"user": int, "item": int})
    inner, outer = (pd.MultiIndex.from_frame(given[["user", "item"]]) for given in GIVEN)
    log = clicks.set_index(["user", "item"])
    tested = pd.MultiIndex.from_frame(test[["user", "item"]])
    assert outer.intersection(tested).empty
    return log.loc[inner], log.loc[outer.difference(inner)], log.loc[tested]


@pytest.mark.parametrize("size", [0.3, 2])
def test_per_user_holds_out_the_same_share_or_number_of_each_users_ratings(size):
    clicks = planted_clicks()
    _, selection, test = parts(clicks, {"kind": "per_user", "size": size, "repeats": 1})
    counts = clicks.groupby("user").size()
    for held in (test, selection):
        expected = (size * counts).round() if size < 1 else counts * 0 + size
        assert held.groupby("user").size().to_dict() == expected.to_dict()
        counts -= expected


def test_last_holds_out_each_users_latest_and_tunes_on_the_one_before():
    rest, selection, test = (
        part["timestamp"].groupby("user") for part in parts(planted_clicks(), {"kind": "last"})
    )
    assert set(test.size()) == set(selection.size()) == {1}
    assert (rest.max() < selection.min()).all() and (selection.max() < test.min()).all()


@pytest.mark.parametrize("cut", [{"size": 0.25}, {"at": "2020-12-01"}, {"at": 1_606_780_800_000}])
def test_with_time_no_fit_sees_a_later_interaction(cut):
    clicks = planted_clicks()
    rest, selection, test = (part["timestamp"] for part in parts(clicks, {"kind": "time"} | cut))
    assert rest.max() < selection.min() < selection.max() < test.min()
    expected = (clicks["timestamp"] >= 1_606_780_800).sum()
    assert len(test) == (round(0.25 * len(clicks)) if "size" in cut else expected)


@pytest.mark.parametrize("holdout", [{"kind": "time", "size": 2}, {"kind": "last"}])
def test_a_count_leaves_out_the_repeats_that_came_after_the_cut(holdout):
    rows = [(1, 1, 0), (1, 1, 0), (1, 1, 5), (1, 1, 25), (1, 1, 45), (1, 2, 20), (1, 3, 40)]
    rows += [(2, 1, 1), (2, 2, 21), (2, 3, 41)]
    log = pd.DataFrame(rows, columns=["user", "item", "timestamp"])
    compare(log, holdout)
    assert [given["count"][0] for given in GIVEN] == [3, 4]


@pytest.mark.parametrize("kind", ["last", "time"])
def test_ties_in_time_are_broken_by_the_seed_and_not_by_the_ids(kind):
    clicks = planted_clicks()
    clicks["timestamp"] = START + (clicks.index % 2)
    first, again, other = (parts(clicks, {"kind": kind}, seed=seed)[2] for seed in (1, 1, 2))
    assert first.index.equals(again.index) and not first.index.equals(other.index)
    for name, middle in (("user", 60), ("item", 35)):
        assert first.reset_index()[name].mean() == pytest.approx(middle, rel=0.2)


def test_times_that_give_only_an_order_serve_too():
    clicks = (
        planted_clicks().assign(day=lambda log: log["timestamp"] % 30).drop(columns="timestamp")
    )
    _, _, test = parts(clicks, {"kind": "time", "at": 25})
    assert (test["day"].min(), len(test)) == (25, (clicks["day"] >= 25).sum())


CLICKS = planted_clicks()


@pytest.mark.parametrize(
    ("data", "holdout", "message"),
    [
        (CLICKS[["user", "item"]], {"kind": "last"}, "needs each rating's time, and data has none"),
        (
            CLICKS.assign(timestamp=CLICKS["timestamp"].shift()),
            {"kind": "time"},
            "none for 1 rating",
        ),
        (CLICKS.assign(timestamp=START), {"kind": "time"}, "all have the same"),
        (CLICKS.assign(timestamp="01/02/2024"), {"kind": "last"}, "Set time_format"),
        (CLICKS, {"kind": "time", "at": "2030-01-01"}, "times run from 2020-09-13"),
        (CLICKS, {"kind": "time", "at": "now"}, "give a date"),
        (CLICKS, {"kind": "time", "at": "2020-12-01", "size": 0.1}, "size or at, not both"),
        (CLICKS, {"kind": "last", "repeats": 3}, "only one split"),
        (CLICKS, {"kind": "last", "at": "2020-12-01"}, "does not apply to kind: last"),
        (CLICKS, {"size": 500}, "holding out 500 of each user's needs at least 501"),
        (CLICKS.groupby("user").head(2), {"kind": "last"}, "no user of data's training set"),
    ],
)
def test_a_split_that_the_data_cannot_give_is_refused(data, holdout, message):
    with pytest.raises(recoexp.ConfigError, match=message):
        compare(data, holdout)


def test_the_account_counts_the_users_who_are_not_tested_and_the_cold():
    rows = [(1, 1, 1), (1, 2, 2), (1, 9, 8), (2, 1, 3), (3, 1, 4), (3, 2, 7), (4, 8, 9)]
    log = pd.DataFrame(rows, columns=["user", "item", "timestamp"])
    note = compare(log, {"kind": "last"}, ["mean"]).notes[-1]
    assert "tests 2 users, and leaves out 2 users with too few" in note
    assert "0 cold test users and 1 cold test item (of 2)" in note
    note = compare(log, {"kind": "time", "size": 3}, ["mean"]).notes[-1]
    assert "tests 3 users. It has 1 cold test user and 2 cold test items (of 3)" in note


@pytest.mark.parametrize("selection_is_in_train", [False, True])
def test_a_given_selection_set_tunes_and_the_final_fit_has_the_training_file(selection_is_in_train):
    clicks = planted_clicks()
    test, selection, rest = (clicks[clicks.index % 5 == part] for part in (0, 1, 2))
    train = pd.concat([rest, selection]) if selection_is_in_train else rest
    data = {"splits": [{"train": train, "selection": selection, "test": test}]}
    methods = [TUNED_SPY, {"name": "ease", "tune": {"reg": [5]}}]
    tuning = compare(data, {"kind": "given"}, methods).tables["tuning"]
    assert [len(given) for given in GIVEN] == [len(rest), len(train)]
    data = {"splits": [{"train": rest, "test": selection}]}
    direct = compare(data, {"kind": "given"}, [{"name": "ease", "params": {"reg": 5}}])
    assert tuning["score"][1] == pytest.approx(direct.tables["fits"]["ndcg@10"][0], abs=0.005)


@pytest.mark.parametrize("study", ["compare", "sweep"])
def test_a_given_selection_sets_items_take_no_place_in_a_list(study):
    # Everyone likes items 1 to 3 most. The last user has them in training, selection and test.
    others = [(user, item) for user in range(1, 9) for item in range(1, 2 + min(user, 3))]
    train, selection, test = (
        pd.DataFrame(rows, columns=["user", "item"])
        for rows in ([*others, (9, 1)], [(9, 2)], [(9, 3)])
    )
    data = {"splits": [{"train": train, "selection": selection, "test": test}]}
    config = {"study": study, "datasets": [data], "methods": ["popularity"], "metrics": "hit@1"}
    if study == "sweep":
        config["grid"] = {"n": "1x", "m": "1x", "density": "1x"}
    results = recoexp.run(config | {"holdout": {"kind": "given"}})
    assert results.tables["fits"]["hit@1"].tolist() == [1]
    assert "any in a selection file" in paragraph(centre_of(results))


def test_a_selection_set_that_holds_test_ratings_is_refused():
    split = {"train": CLICKS[10:], "selection": CLICKS[:10], "test": CLICKS[:5]}
    with pytest.raises(recoexp.ConfigError, match="also in the selection frame"):
        compare({"splits": [split]}, {"kind": "given"})


@pytest.mark.parametrize("kind", ["time", "random", "given"])
def test_one_splits_interval_for_a_rating_error_comes_from_the_users(kind):
    rng = np.random.default_rng(0)
    data = ratings = planted_clicks()
    ratings["rating"] = rng.normal(0, ratings["user"] % 5 + 0.1).round(2)
    holdout = {"kind": kind, "size": 0.5, "repeats": 1}
    if kind == "given":
        data, holdout = {"splits": [{"train": ratings[::2], "test": ratings[1::2]}]}, {"kind": kind}
    results = compare(data, holdout, ["mean", "bias"], metrics=["mae"])
    assert "over the test users" in paragraph(centre_of(results))
    rows = results.tables["predictions"]
    errors = (rows["rating"] - rows["prediction"]).abs().to_numpy().reshape(2, -1)
    users = rows["user"][: errors.shape[1]].astype(int)

    def clustered_se(values):
        model = sm.OLS(values, np.ones(len(values)))
        return model.fit(cov_type="cluster", cov_kwds={"groups": users}).bse[0]

    assert list(results.tables["summary"]["se"]) == pytest.approx(list(map(clustered_se, errors)))
    pair = results.tables["pairs"].iloc[0]
    assert pair["se"] == pytest.approx(clustered_se(errors[0] - errors[1]))
    assert pair["df"] == users.nunique() - 1
