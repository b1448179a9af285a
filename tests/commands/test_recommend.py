import json
import re

import numpy as np
import pandas as pd
import pytest
import yaml

import recoexp as api
from recoexp.errors import DataError
from tests.conftest import run_recoexp
from tests.execution.lab import slow
from tests.planted import DAY, planted_log, write_config

TUNED = {"name": "rp3beta", "label": "walk", "tune": "auto", "trials": 3, "trend": "auto"}
STUDY = {"study": "compare", "datasets": [{"path": "log.csv"}], "methods": ["popularity", TUNED]}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A folder with a log, a config and its results."""
    folder = tmp_path_factory.mktemp("shop")
    log = planted_log()
    log.assign(item="=sku " + log["item"].astype(str)).to_csv(folder / "log.csv", index=False)
    (folder / "study.yaml").write_text(yaml.safe_dump(STUDY))
    run_recoexp("run", "study.yaml", cwd=folder)
    return folder


@pytest.fixture
def recommend(shop, tmp_path):
    def command(*options, config="study.yaml", status=0):
        to = tmp_path / "lists.csv"
        done = run_recoexp("recommend", config, "--to", to, *options, cwd=shop, status=status)
        if status:
            assert not to.exists()
            return done.stderr
        lists = pd.read_csv(to)
        to.unlink()
        return lists.assign(item=lists["item"].str.removeprefix("'")), done.stdout + done.stderr

    return command


def test_the_best_method_is_tuned_fitted_to_all_the_data_and_named(shop, recommend):
    lists, said = recommend("--k", "4")
    log = pd.read_csv(shop / "log.csv")
    assert list(lists.columns) == ["user", "rank", "item", "score"]
    assert lists.groupby("user").size().to_dict() == dict.fromkeys(log["user"], 4)
    assert lists.merge(log).empty
    model = api.fit(TUNED, log)
    pd.testing.assert_frame_equal(lists, model.recommend(k=4), check_dtype=False)
    assert "walk is best" in said
    assert f"Fitted walk (rp3beta, k = {model.params['k']}, " in said
    assert f"half_life = {model.trend['half_life']} ({24 * model.trend['days']:.0f} hours)" in said


def test_lists_keep_to_the_listed_users_and_the_items_in_stock(shop, recommend, tmp_path):
    (tmp_path / "users.txt").write_bytes("user_id\r\n7\r\n\r\nnew\r\n3\r\n7\r\n".encode("utf-16"))
    stock = [f"=sku {number}" for number in range(10, 40)]
    (tmp_path / "stock.txt").write_text("\n".join([f'"{stock[0]}",', *stock[1:], "unsold"]))
    files = "--users", tmp_path / "users.txt", "--items", tmp_path / "stock.txt"
    lists, said = recommend("--method", "popularity", "--k", "50", *files)
    assert list(lists["user"].unique()) == ["7", "new", "3"]
    log = pd.read_csv(shop / "log.csv")
    counts = log["item"][log["item"].isin(stock)].value_counts()
    assert lists.query("user == 'new'").set_index("item")["score"].to_dict() == counts.to_dict()
    assert set(lists.query("user == '7'")["item"]) == set(counts.index) - set(
        log.query("user == 7")["item"]
    )
    assert 'lack 1 of its 3 users ("new")' in said and 'lack 1 of its 31 items ("unsold")' in said


def test_items_limit_the_lists_in_python_too():
    model = api.fit("item_knn", planted_log())
    everything, stock = model.recommend([5, 6], k=1000), set(range(0, 90, 3))
    expected = everything[everything["item"].isin(stock)].groupby("user").head(4)
    assert list(model.recommend([5, 6], k=4, items=stock)["item"]) == list(expected["item"])
    with pytest.raises(DataError, match="None of these items is in the data"):
        model.recommend(items=["a"])


def test_newer_data_are_used_and_results_of_other_settings_are_refused(shop, recommend, tmp_path):
    pd.read_csv(shop / "log.csv").head(3000).to_csv(tmp_path / "log.csv", index=False)
    config, results = tmp_path / "other.yaml", ("--results", "results/study")
    config.write_text(yaml.safe_dump(STUDY))
    assert "first run: recoexp run" in recommend(config=config, status=2)
    _, said = recommend(*results, config=config)
    assert "has changed since the study" in said and "all 3,000 interactions" in said
    config.write_text(yaml.safe_dump(STUDY | {"methods": ["popularity", TUNED | {"trials": 4}]}))
    assert "differ from" in recommend(*results, config=config, status=2)


def test_what_cannot_give_lists_is_refused_and_nothing_is_overwritten(shop, recommend, tmp_path):
    assert 'Did you mean "walk"?' in recommend("--method", "wlak", status=2)
    for text, message in (("1\n2\n", "no item of"), ("a,1\n", "single ID"), ("\n", "lists no")):
        (tmp_path / "stock.txt").write_text(text)
        assert message in recommend("--items", tmp_path / "stock.txt", status=2)
    assert "simulated ratings" in recommend(config=write_config(tmp_path), status=2)
    done = run_recoexp("recommend", "study.yaml", "--to", "log.csv", cwd=shop, status=2)
    assert "never overwrites" in done.stderr


def recent_popularity(past, window):
    """The nDCG@10 of the last week's most clicked items, less each user's own."""
    last_week = past[past["time"] > past["time"].max() - 7 * DAY]
    top = last_week["item"].value_counts().index[:400]
    seen, discounts, scores = past.groupby("user")["item"].agg(set), 1 / np.log2(range(2, 12)), []
    for user, items in window.groupby("user")["item"]:
        hits = top[~top.isin(seen.get(user, []))][:10].isin(items)
        scores.append(discounts[hits].sum() / discounts[: len(items)].sum())
    return np.mean(scores)


@slow
def test_three_commands_lead_from_movietweetings_to_lists_that_beat_last_weeks_counts(
    real_data, recoexp, tmp_path
):
    path = real_data / "movietweetings" / "ratings.dat.gz"
    data = {"datasets": [{"path": str(path), "feedback": "interactions", "min_rating": 0}]}
    (tmp_path / "data.yaml").write_text(json.dumps(data))
    recoexp("init", "--data", "data.yaml")
    recoexp("run", "sweep.yaml")
    said = recoexp("recommend", "sweep.yaml", "--to", "lists.csv").stdout
    assert len(pd.read_csv(tmp_path / "lists.csv")) == 165_540

    method = re.search(r"Fitted (\w+)", said)[1]
    summary = pd.read_csv(tmp_path / "results" / "sweep" / "summary.csv")
    score = summary.query("metric == 'ndcg@10' and method == @method")["mean"].iloc[-1]
    log = pd.read_csv(path, sep="::", names=["user", "item", "_", "time"], engine="python")
    log = log.sort_values("time")
    starts = range(90_000, 100_000, 2000)
    reference = np.mean([recent_popularity(log[:at], log[at : at + 2000]) for at in starts])
    assert reference == pytest.approx(0.124, abs=0.003)
    assert score >= max(reference, 0.125), method


def test_no_list_holds_an_item_that_the_user_rated_badly(recoexp, tmp_path):
    log = planted_log().assign(rating=lambda log: 1 + log.index % 5)
    log.to_csv(tmp_path / "log.csv", index=False)
    data = [{"path": "log.csv", "min_rating": 4, "min_user_ratings": 3}]
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(STUDY | {"datasets": data}))
    said = recoexp("recommend", "study.yaml", "--to", "lists.csv", "--method", "popularity").stderr
    lists = pd.read_csv(tmp_path / "lists.csv")
    assert len(lists) > 3000 and lists.merge(log).empty
    assert f"filters drop {log['user'].nunique() - lists['user'].nunique()} users" in said
