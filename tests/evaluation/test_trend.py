from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import recoexp
from recoexp.errors import ConfigError
from recoexp.methods import Method
from tests.in_process import own_methods_run_in_this_process  # noqa: F401
from tests.planted import DAY, planted_clicks, planted_log

TREND = {"half_life": 0.05, "power": 0.5}


class ByCode(Method):
    gives: ClassVar = "ranks"

    def fit(self, train, rng):
        return lambda pairs: pairs.items - 20.5


def multipliers(log):
    ages = 1 - log["timestamp"].rank(method="max", pct=True)
    recent = (0.5 ** (ages / TREND["half_life"])).groupby(log["item"]).sum()
    plain = log["item"].value_counts(normalize=True) * recent.sum()
    return ((recent + 1) / (plain + 1)) ** TREND["power"]


def compared(log, methods, **keys):
    return recoexp.run({"study": "compare", "datasets": [log], "methods": methods} | keys)


@pytest.mark.parametrize("method", ["popularity", "ease", "ials", ByCode])
def test_a_trend_multiplies_any_rankers_positive_scores_by_the_formula(method):
    log = planted_log()
    log["timestamp"] = log["timestamp"] // DAY * DAY
    plain = recoexp.fit(method, log).recommend([1, 2, 3], k=200)
    model = recoexp.fit({"name": method, "trend": TREND}, log)
    lists = model.recommend([1, 2, 3], k=200)
    both = lists.merge(plain, on=["user", "item"], suffixes=("", "_plain"))
    multiplier = both["item"].map(multipliers(log)).where(both["score_plain"] > 0, 1)
    assert len(both) == len(plain) > 100
    np.testing.assert_allclose(both["score"], both["score_plain"] * multiplier, rtol=1e-5)
    np.testing.assert_allclose(model.predict(lists["user"], lists["item"]), lists["score"], 1e-5)
    assert lists.groupby("user")["score"].is_monotonic_decreasing.all()
    assert model.trend["days"] == pytest.approx(0.05 * 60, rel=0.2)


def test_a_trend_changes_no_predicted_rating():
    log = planted_log().assign(rating=lambda log: 1 + log["item"] % 5)
    methods = ["bias", {"name": "bias", "label": "trended", "trend": TREND}]
    fits = compared(log, methods, metrics=["mae", "ndcg@10"]).tables["fits"]
    means = fits.groupby("method")[["mae", "ndcg@10"]].mean()
    assert means["mae"].nunique() == 1
    assert means["ndcg@10"].nunique() == 2


@pytest.mark.parametrize("drifts", [True, False])
def test_auto_gains_where_tastes_drift_and_keeps_no_trend_where_they_do_not(drifts):
    methods = ["rp3beta", {"name": "rp3beta", "label": "trended", "trend": "auto"}]
    results = compared(planted_log(drifts=drifts, n=1000), methods)
    fits, tuning = results.tables["fits"], results.tables["tuning"]
    means = fits.groupby("method")["ndcg@10"].mean()
    assert list(tuning.groupby("repeat")["chosen"].agg(["size", "sum"]).mean()) == [13, 1]
    if drifts:
        assert means["trended"] > 1.3 * means["rp3beta"]
        assert fits["half_life_days"].median() < 7
        assert any("trend has a typical half-life of" in finding for finding in results.findings)
    else:
        assert means["trended"] == means["rp3beta"]
        assert fits["half_life"].isna().all()


@pytest.mark.parametrize(
    ("trend", "log", "keys", "message"),
    [
        ("auto", planted_clicks().drop(columns="timestamp"), {}, "trend needs each rating's time"),
        ({"half_life": "7d"}, planted_clicks(), {}, "is a share of the training rows"),
        ({"half_life": 0.1, "powr": 1}, planted_clicks(), {}, 'Did you mean "power"'),
        (True, planted_clicks(), {}, "give auto, or two numbers"),
        ("auto", "movielens-small", {}, "needs a ranking metric"),
        ("auto", "movielens-small", {"study": "sweep", "metrics": "ndcg@5"}, "aEst has none"),
    ],
)
def test_a_trend_that_cannot_apply_is_refused_with_the_cause(trend, log, keys, message):
    with pytest.raises(ConfigError, match=message):
        compared(log, [{"name": "bias", "trend": trend}], **keys)


def test_a_shorter_history_keeps_the_newest_rows_and_older_items_stay_out_of_lists():
    log = planted_log()
    holdout = {"kind": "time", "at": "2024-02-20", "every": "1w", "windows": 1}
    grid = {"n": "1x", "m": "1x", "density": ["0.125x", "1x"]}
    keys = {"study": "sweep", "grid": grid, "sprinkle": "recent", "holdout": holdout}
    fit = compared(log, ["popularity"], metrics="hit@1", **keys).tables["fits"].iloc[0]

    start = pd.Timestamp("2024-02-20").timestamp()
    past = log[log["timestamp"] < start]
    recent = past.tail(round(len(past) / 8))
    assert fit["history_days"] == pytest.approx(np.ptp(recent["timestamp"]) / DAY, abs=1e-3)
    counts, lowest, highest = recent["item"].value_counts(), [], []
    for user, rows in log[log["timestamp"].between(start, start + 7 * DAY - 1)].groupby("user"):
        left = counts.drop(past["item"][past["user"] == user], errors="ignore")
        is_hit = left.index[left == left.max()].isin(rows["item"])  # the best may tie
        lowest.append(is_hit.all())
        highest.append(is_hit.any())
    assert np.mean(lowest) - 1e-9 <= fit["hit@1"] <= np.mean(highest) + 1e-9


@pytest.mark.parametrize(
    ("drifts", "method", "words"),
    [(True, "popularity", "A shorter history is better"), (False, "rp3beta", "its long history")],
)
def test_the_findings_say_how_many_days_of_history_are_needed(drifts, method, words):
    grid = {"n": "1x", "m": "1x", "density": ["0.1x", "1x"]}
    log = planted_log(drifts=drifts, n=1500, m=300, rows=12_000)
    results = compared(log, [method], study="sweep", grid=grid, sprinkle="recent")
    [finding] = [each for each in results.findings if words in each]
    days = results.tables["history"]["days"]
    assert list(days[:2]) == pytest.approx([5.6, 56], rel=0.15)
    assert f"On the last {days[0]:.1f} days" in finding
    assert results.plot(x="density").axes[0].get_xlabel() == "Days of history"
    is_said = any("Defaults can decide" in each for each in results.findings)
    assert is_said == (method == "rp3beta")


def test_one_split_of_dates_holds_a_shorter_history_against_the_longest_in_whole_days():
    log = planted_log().assign(timestamp=lambda log: log["timestamp"] // DAY * DAY)
    grid = {"n": "1x", "m": "1x", "density": ["0.01x", "0.5x", "1x"]}
    keys = {"study": "sweep", "grid": grid, "sprinkle": "recent"}
    results = compared(log, ["popularity"], holdout={"kind": "time", "at": "2024-02-20"}, **keys)
    assert any("the last 1 day," in each and "on 50 days" in each for each in results.findings)


def test_a_random_holdout_gives_no_advice_on_trends_or_histories():
    grid = {"n": "1x", "m": "1x", "density": ["0.5x", "1x"]}
    keys = {"study": "sweep", "grid": grid, "sprinkle": "recent", "holdout": {"repeats": 2}}
    results = compared(planted_log(), [{"name": "popularity", "trend": "auto"}], **keys)
    assert not any("No trend" in each or "long history" in each for each in results.findings)
    assert any("loses here even where it would win" in each for each in results.cautions)
