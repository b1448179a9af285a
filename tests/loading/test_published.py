"""Published data sets, against the counts that their publishers give."""

import csv
import hashlib

import numpy as np
import pytest
import yaml

import recoexp
from recoexp.loading.builtin import DOWNLOADS
from tests.conftest import ROOT
from tests.loading.conftest import load_entry, shown, triples

BOOKS = {
    "path": "book-crossing/BX-Book-Ratings-excerpt.csv",
    "missing": [0],
    "users": {"path": "book-crossing/BX-Users.csv", "key": "User-ID", "missing": ["NULL"]},
}
JOKES = {"layout": "wide", "ignore": [1], "missing": [99], "scale": [-10, 10]}
INSTEVAL = {"path": "insteval/InstEval.csv", "columns": {"user": "s", "item": "d", "rating": "y"}}
SETS = {
    "ml-100k": {"builtin": "ml-100k", "path": "ml-100k"},
    "ml-1m": {"builtin": "ml-1m", "path": "ml-1m-excerpt"},
    "house-votes": {"builtin": "house-votes", "path": "house-votes"},
    "books": {"path": BOOKS["path"], "missing": [0]},
    "jester": {"path": "jester/jester-data-1.csv.zip", **JOKES},
    "jester-complete": {"path": "jester/complete-users.csv", **JOKES},
}


@pytest.mark.parametrize(
    ("name", "count", "shape"),
    [("ml-1m", 50_440, (331, 3_077)), ("jester", 1_810_455, (24_983, 100))],
)
def test_sizes_are_as_published(real_data, name, count, shape):
    ratings = load_entry(SETS[name], real_data).ratings
    assert (len(ratings), ratings.shape) == (count, shape)


def test_movielens_100k_comes_with_its_splits_and_covariates(real_data):
    dataset = load_entry(SETS["ml-100k"], real_data)
    ratings = dataset.ratings
    assert (len(ratings), ratings.shape) == (100_000, (943, 1_682))
    assert ratings.values.mean() == pytest.approx(3.52986)
    assert [(len(train), len(test)) for train, test in dataset.splits] == [(80_000, 20_000)] * 5
    test = ratings.take(dataset.splits[2].test)
    published = np.loadtxt(real_data / "ml-100k" / "u3.test")[:, :3]
    np.testing.assert_array_equal(np.c_[test.users + 1, test.items + 1, test.values], published)
    first = {name: values[0] for name, values in shown(ratings.take([0]).columns()).items()}
    assert first == {
        **{"age": 24, "gender": "M", "occupation": "technician"},
        **{"year": 1995, "genres": "Animation|Children's|Comedy"},
    }


def test_insteval_from_a_file_equals_the_built_in_one(real_data):
    keys = {"covariates": [3, 4, 5, 6], "categorical": ["service", "dept"]}
    assert load_entry(INSTEVAL | keys, real_data).checksum == load_entry("insteval", ROOT).checksum


def test_house_votes_loses_only_the_member_who_never_voted(real_data):
    dataset = load_entry(SETS["house-votes"], real_data)
    assert (len(dataset.ratings), dataset.ratings.shape) == (435 * 16 - 392, (434, 16))
    assert "Left out 1 user without a rating." in dataset.notes
    assert shown(dataset.ratings.covariates.users)["party"].count("democrat") == 267
    content = (real_data / "house-votes" / "house-votes-84.data").read_bytes()
    assert DOWNLOADS["house-votes"].checksum == f"sha256:{hashlib.sha256(content).hexdigest()}"


def test_book_crossing_keeps_all_its_users_and_their_quotes(real_data, tmp_path):
    account = load_entry(SETS["books"], real_data).notes[1]
    assert account.startswith("39,268 rows: 15,111 kept, 24,157 unrated")
    (tmp_path / "r.csv").write_text("268;a;1\n278858;a;2\n")
    entry = BOOKS | {"path": str(tmp_path / "r.csv"), "covariates": ["Location"]}
    dataset = load_entry(entry, real_data)
    assert any("278,858 rows" in note for note in dataset.notes)
    assert shown(dataset.ratings.covariates.users)["Location"][0] == 'århus, "n/a", denmark'


def test_jester_s_zeros_are_ratings(real_data):
    ratings = load_entry(SETS["jester-complete"], real_data).ratings
    assert (ratings.shape, ratings.density) == ((7_200, 100), 1)
    assert np.count_nonzero(ratings.values == 0) == 2_226


@pytest.mark.parametrize(("file", "target"), [("mlb.csv", "Weight"), ("pef.csv", "wageinc")])
def test_plain_tables_keep_every_row_in_order(real_data, file, target):
    dataset = load_entry({"path": file, "layout": "table", "target": target}, real_data / "tables")
    rows = csv.DictReader((real_data / "tables" / file).read_text().splitlines())
    assert dataset.ratings.values.tolist() == [float(row[target]) for row in rows]


def test_the_example_configs_read_files_of_the_published_form(real_data, tmp_path):
    books, jokes = (
        yaml.safe_load((ROOT / "configs" / f"{name}.yaml").read_text())["datasets"][0]
        for name in ("book-crossing", "jester")
    )
    header = b'"User-ID";"ISBN";"Book-Rating"\r\n'
    (tmp_path / "r.csv").write_bytes(header + (real_data / BOOKS["path"]).read_bytes())
    books["users"]["path"] = BOOKS["users"]["path"]
    books |= {"path": str(tmp_path / "r.csv"), "min_user_ratings": 1, "min_item_ratings": 1}
    assert triples(load_entry(books, real_data)) == triples(load_entry(SETS["books"], real_data))
    complete = load_entry(jokes | {"path": SETS["jester-complete"]["path"]}, real_data)
    assert complete.ratings.shape == (7_200, 100)


def test_a_small_sweep_finishes_on_sets_of_each_kind(real_data):
    """They have covariates, 0/1 votes, hardly any ratings for each item, and no missing cell."""
    names = ["ml-1m", "house-votes", "books", "jester-complete"]
    entries = []
    for name in names:
        entries.append(SETS[name] | {"name": name, "path": real_data / SETS[name]["path"]})
    config = {
        "datasets": entries,
        "completion": {"params": {"rank": 2, "sweeps": 4}},
        "grid": {"n": 80, "m": 15, "density": 0.5},
        "holdout": {"repeats": 2},
        "methods": ["mean"],
    }
    fits = recoexp.run(config).tables["fits"]
    assert fits["dataset"].value_counts().to_dict() == dict.fromkeys(names, 2)
    assert (fits["n_train"] + fits["n_test"] == 600).all()
    assert (fits["mae_hidden"] > 0).all()
