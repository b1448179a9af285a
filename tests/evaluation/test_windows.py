from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import recoexp
from recoexp.errors import ConfigError
from recoexp.methods import Method
from tests.in_process import own_methods_run_in_this_process  # noqa: F401
from tests.planted import DAY, FIRST_DAY, planted_log

DAYS = {"kind": "time", "at": "2024-02-20", "every": "2d", "windows": 3}
START = FIRST_DAY + 50 * DAY


def run(log, **keys):
    study = {"study": "compare", "datasets": [log], "methods": ["popularity"]}
    results = recoexp.run(study | keys)
    assert "failures" not in results.tables, list(results.tables["failures"]["error"])
    return results


def spy():
    class Spy(Method):
        """It would pick the items that have no training row, if it could."""

        gives: ClassVar = "ranks"
        times: ClassVar = []
        size: int = 1

        def fit(self, train, rng):
            self.times.append(train.times)
            scores = rng.random(train.shape[1]) + (train.by_item.counts == 0)
            return lambda pairs: scores[pairs.items]

    return Spy


def test_a_log_with_times_is_judged_by_default_on_its_last_tenth_in_five_windows():
    log = planted_log()
    results = run(log)
    assert results.manifest["config"]["holdout"] == {
        "kind": "time",
        "repeats": 1,
        "size": 0.1,
        "windows": 5,
    }
    fits = results.tables["fits"]
    assert list(fits["repeat"]) == [1, 2, 3, 4, 5]
    assert list(fits["n_test"]) == pytest.approx([len(log) / 50] * 5, abs=1)
    assert list(fits["n_train"] + fits["n_test"]) == [*fits["n_train"][1:], len(log)]


@pytest.mark.parametrize(
    ("change", "keys"),
    [
        (lambda log: log, {"holdout": {"repeats": 2}}),
        (lambda log: log.drop(columns="timestamp"), {}),
        (lambda log: log.assign(timestamp=log["timestamp"] // (20 * DAY) * 20 * DAY), {}),
    ],
    ids=["stated", "no times", "coarse times"],
)
def test_a_stated_holdout_and_a_log_without_fine_times_are_split_per_user(change, keys):
    assert run(change(planted_log()), **keys).manifest["config"]["holdout"]["kind"] == "per_user"


def test_windows_of_a_length_hold_those_days_and_the_interval_is_for_another_one():
    log = planted_log()
    tables = run(log, holdout=DAYS).tables
    windows = (log["timestamp"] - START) // (2 * DAY)
    assert list(tables["fits"]["n_test"]) == [(windows == each).sum() for each in range(3)]
    scores, mean = tables["fits"]["ndcg@10"], tables["summary"].iloc[0]
    half = stats.t.ppf(0.975, 2) * scores.std() * np.sqrt(1 / 3 + 1)
    assert (mean["mean"], mean["ci_high"]) == pytest.approx((scores.mean(), scores.mean() + half))


def test_without_at_the_windows_end_with_the_last_day():
    log = planted_log()
    log["timestamp"] = log["timestamp"] // DAY * DAY
    fits = run(log, holdout={"kind": "time", "every": "1d", "windows": 4}).tables["fits"]
    assert list(fits["n_test"]) == list(log.groupby("timestamp").size()[-4:])


def test_no_fit_and_no_tuning_sees_a_windows_own_day():
    log, method = planted_log(), spy()
    log["timestamp"] = log["timestamp"] // DAY * DAY
    fits = run(log, methods=[{"name": method, "trend": "auto"}]).tables["fits"]
    ends = sorted(times.max() for times in method.times)
    times = np.sort(log["timestamp"])
    assert len(ends) == 10  # one fit for the trend and one for the test, in each window
    for count in fits["n_train"]:
        assert times[count - 1] < times[count]
        assert times[count - 1] in ends
    assert ends[0] < times[fits["n_train"][0] - 1]
    assert ends[-1] == times[fits["n_train"].iloc[-1] - 1]


def test_nothing_at_or_after_a_windows_start_changes_its_lists():
    log = planted_log()
    is_late = log["timestamp"] >= START + 2 * DAY
    rng = np.random.default_rng(0)
    late = log[is_late].assign(item=rng.integers(-40, 200, is_late.sum()))
    newcomers = late.assign(user=rng.integers(-300, 900, len(late)), timestamp=START + 2 * DAY)
    again = log[~is_late].sample(500, random_state=0).assign(timestamp=START + 2 * DAY)
    methods = [
        "popularity",
        {"name": "rp3beta", "tune": "auto", "trials": 4, "trend": "auto"},
        {"name": "ials", "params": {"confidence": "linear", "iterations": 2}},
        "ease",
        "mf",
        {"name": spy(), "label": "spy"},
    ]
    lists = []
    for data in (log, pd.concat([log[~is_late], late, newcomers, again])):
        tables = run(data, holdout=DAYS, methods=methods, save="recommendations").tables
        lists.append(tables["recommendations"].query("repeat <= 2"))
    both = lists[0].merge(lists[1], on=["repeat", "method", "user", "rank"])
    assert (both.groupby("repeat").size() > 3000).all()
    assert (both["item_x"] == both["item_y"]).all()
    assert (both["score_x"] == both["score_y"]).all()
    assert set(lists[1]["item"]) <= set(log["item"][~is_late].astype(str))


def test_the_score_of_users_with_a_history_stands_beside_that_of_all():
    results = run(planted_log(n=3000), save="per_user")
    users = results.tables["per_user"]
    assert 0.1 < (users["n_train"] == 0).mean() < 0.5
    expected = users[users["n_train"] > 0].groupby("repeat")["ndcg@10"].mean().mean()
    mean = results.tables["summary"].iloc[0]
    assert mean["with_history_low"] < mean["with_history"] == pytest.approx(expected)
    assert mean["mean"] != pytest.approx(expected)
    assert "users with a history" in results._repr_html_()
    assert any("no method has a trend" in caution for caution in results.cautions)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"every": "1d"}, "Say how many"),
        ({"every": "1m", "windows": 2}, "give a length of time"),
        ({"every": 3, "windows": 2}, "give a unit too"),
        ({"every": "1d", "windows": 2, "size": 0.1}, "size or every, not both"),
        ({"at": "2024-02-20", "windows": 2}, "also give their length"),
        ({"windows": 2, "repeats": 2}, "each window is a repeat"),
        ({"at": "2024-02-20", "every": "1w", "windows": 3}, "window 3, from 2024-03-05.* is empty"),
        ({"every": "5w", "windows": 2}, "nothing is left to train on"),
        ({"size": 3, "windows": 20}, "too few distinct times"),
        ({"kind": "last", "windows": 2}, "does not apply to kind: last"),
    ],
)
def test_windows_that_cannot_be_cut_are_refused_with_the_cause(keys, message):
    with pytest.raises(ConfigError, match=message):
        run(planted_log(), holdout={"kind": "time"} | keys)


@pytest.mark.parametrize(
    ("windows", "said"), [(3, "is for one other window"), (1, "and not for the period")]
)
def test_a_sweep_over_windows_says_whether_its_intervals_are_for_another_window(
    tmp_path, windows, said
):
    grid = {"n": ["0.5x", "1x"], "m": "1x", "density": "1x"}
    study = {"datasets": [planted_log()], "methods": ["popularity"], "grid": grid}
    recoexp.run(study | {"holdout": DAYS | {"windows": windows}}, out=tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert said in page and "other users and items" not in page
    assert "clustered by user for lists" in page
