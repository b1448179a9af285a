"""The warning about a user or an item whose count some methods square."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml

import recoexp
from recoexp.evaluation.entry import MethodEntry
from recoexp.evaluation.quadratic import quadratic_warnings
from recoexp.loading.load import load
from recoexp.loading.spec import DatasetSpec
from tests.conftest import run_recoexp
from tests.planted import planted_clicks, write_config

RANKERS = ["popularity", "item_knn", "user_knn", "rp3beta", "slim", "gf_cf", "ials"]


def with_crawler(count):
    crawled = pd.DataFrame({"user": 777, "item": np.arange(count) + 1})
    return pd.concat([planted_clicks()[["user", "item"]], crawled])


def planned(folder, data, **keys):
    data.to_csv(folder / "ratings.csv", index=False)
    write_config(folder, **{"study": "compare", "methods": RANKERS} | keys)
    return run_recoexp("run", "study.yaml", "--dry-run", "--jobs", 1, cwd=folder)


def test_a_crawler_is_named_with_the_methods_that_it_slows_and_is_in_the_estimate(tmp_path):
    done = planned(tmp_path, with_crawler(150_000))
    assert 'the user "777" has 150,000 interactions.' in done.stderr
    costs = "45 seconds for item_knn, 45 seconds for rp3beta and 45 seconds for slim."
    assert costs in done.stderr and "under anonymous" in done.stderr
    # Ten splits of three methods, each with four fifths of the crawler's rows.
    assert int(re.search(r"about (\d+) minutes", done.stdout)[1]) >= 30 * 45 * 0.8**2 / 60

    datasets = [{"path": "ratings.csv", "anonymous": [777]}]
    assert "square" not in planned(tmp_path, with_crawler(150_000), datasets=datasets).stderr


def test_a_real_sweep_names_an_item_that_everyone_has(tmp_path):
    log = with_crawler(100_000).rename(columns={"user": "item", "item": "user"})
    grid = {"n": ["0.5x", "1x"], "m": "1x", "density": "1x"}
    config = {"datasets": [{"path": "ratings.csv"}], "methods": RANKERS, "grid": grid}
    log.to_csv(tmp_path / "ratings.csv", index=False)
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(config))
    said = run_recoexp("run", "study.yaml", "--dry-run", cwd=tmp_path).stderr
    assert 'the item "777" has 100,000 interactions.' in said
    assert "roughly 20 seconds for user_knn and 70 seconds for gf_cf." in said


def test_ratings_count_for_knn_on_the_side_that_it_compares_and_likes_for_a_ranker(tmp_path):
    data = with_crawler(100_000)
    data["rating"] = np.where(np.arange(len(data)) % 2, 5, 1)
    by_user = {"name": "knn", "label": "by_user", "params": {"by": "user"}}
    tuned = by_user | {"label": "either", "params": {}, "tune": {"by": ["user", "item"]}}
    methods = [by_user, tuned, "slope_one", "item_knn"]
    said = planned(tmp_path, data, methods=methods, metrics="ndcg@10").stderr
    assert re.search(r"100,000 ratings.*roughly 10 seconds for either and 10 seconds for slo", said)
    assert re.search(r"50,000 likes.*roughly 5 seconds for item_knn\.", said)


def test_fit_and_recommend_warn_once_and_only_of_the_method_that_they_fit(tmp_path, caplog):
    log = with_crawler(30_000)
    recoexp.fit("popularity", log)
    assert "square" not in caplog.text
    recoexp.fit("item_knn", log)
    assert "roughly 2 seconds for item_knn." in caplog.text

    planned(tmp_path, log)
    arguments = ("study.yaml", "--method", "item_knn", "--to", "lists.csv")
    said = run_recoexp("recommend", *arguments, cwd=tmp_path).stderr
    assert said.count("square") == 1 and "roughly 2 seconds for item_knn." in said


@pytest.mark.parametrize(
    "spec",
    [
        {"path": "ml-1m/ratings.csv.gz"},
        {"path": "lastfm/user_artist.dat", "feedback": "interactions"},
        {"splits": [{"train": "gowalla/train.csv.gz", "test": "gowalla/test.csv.gz"}]},
        {"path": "jester/jester-data-1.csv.zip", "layout": "wide", "ignore": [1], "missing": [99]},
    ],
)
def test_ordinary_data_get_no_warning(real_data, spec):
    dataset = load(DatasetSpec.model_validate(spec), real_data)
    methods = [*RANKERS, "slope_one", {"name": "knn", "tune": "auto"}]
    assert not list(quadratic_warnings(dataset, map(MethodEntry.model_validate, methods)))
