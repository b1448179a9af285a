"""Files that must not pass for plain ratings, such as those in inputs/doubtful."""

import numpy as np
import pytest

from recoexp.errors import DataError
from tests.loading.conftest import load_entry, triples
from tests.loading.test_inputs import INPUTS

DOUBTFUL = INPUTS / "doubtful"
WIDE = {"layout": "wide"}


@pytest.mark.parametrize(
    ("name", "keys", "parts"),
    [
        ("zero-filled-matrix.txt", WIDE, ["missing: [0]", "scale"]),
        ("count-and-99.csv", WIDE, ["missing: [99]"]),
        ("minus-one.csv", {}, ["missing: [-1]", "scale"]),
        ("space-for-tab.tsv", {}, ["line 7", "wrong separator"]),
        ("item-first.arff", {}, ["ARFF", "header"]),
        ("blocks.txt", {}, ["Netflix Prize blocks", "user,item,rating"]),
        ("old-excel.xls", {}, ["(xls)", "Save it as xlsx"]),
        ("lfs-pointer.csv", {}, ["Git LFS pointer", "git lfs pull"]),
    ],
)
def test_each_doubtful_file_is_refused_with_its_cause(name, keys, parts):
    with pytest.raises(DataError) as caught:
        load_entry({"path": name, **keys}, DOUBTFUL)
    message = str(caught.value)
    assert [part for part in [name, *parts] if part not in message] == [], message


@pytest.mark.parametrize(
    ("name", "keys", "count"),
    [
        ("zero-filled-matrix.txt", WIDE | {"missing": [0]}, 6),
        ("zero-filled-matrix.txt", WIDE | {"scale": [0, 5]}, 50),
        ("minus-one.csv", {"missing": [-1]}, 13),
        ("minus-one.csv", {"scale": [-1, 10]}, 16),
        ("clicks.csv", {"columns": {"rating": 3}}, 10),
    ],
)
def test_the_keys_that_a_refusal_names_settle_it(name, keys, count):
    assert len(load_entry({"path": name, **keys}, DOUBTFUL).ratings) == count


def test_a_column_of_counts_is_no_item_once_99_is_missing():
    entry = {"path": "count-and-99.csv", "missing": [99], **WIDE}
    with pytest.raises(DataError, match="column 1"):
        load_entry(entry, DOUBTFUL)
    assert load_entry(entry | {"ignore": [1]}, DOUBTFUL).ratings.shape[1] == 100


def test_pandas_numbered_header_and_index_are_no_ratings():
    found = load_entry({"path": "numbered-header.csv"}, DOUBTFUL)
    assert triples(found) == triples(load_entry({"path": "cold-train.csv"}, DOUBTFUL))


def test_the_account_says_when_the_order_of_columns_was_assumed():
    note = load_entry({"path": "item-first.csv"}, DOUBTFUL).notes[0]
    assert "order was assumed" in note
    assert "columns: {user: 2, item: 1}" in note
    swapped = load_entry({"path": "item-first.csv", "columns": {"user": 2, "item": 1}}, DOUBTFUL)
    assert list(swapped.item_ids) == ["B00TEST000", "B00TEST001"]
    assert swapped.ratings.times is not None
    assert "assumed" not in swapped.notes[0]


def test_a_split_whose_ids_match_only_without_zeros_is_refused():
    entry = {"splits": [{"train": "cold-train.csv", "test": "cold-test.csv"}]}
    with pytest.raises(DataError, match=r'leading zeros.*"001" and "1"'):
        load_entry(entry, DOUBTFUL)


def test_a_study_refuses_constant_ratings_that_describe_shows(recoexp, tmp_path):
    (tmp_path / "r.csv").write_bytes((DOUBTFUL / "all-ones.csv").read_bytes())
    (tmp_path / "c.yaml").write_text("study: compare\ndatasets: {path: r.csv}\nmethods: mean\n")
    assert "every rating is 1" in recoexp("run", "c.yaml", "--out", "out", status=2).stderr
    assert not (tmp_path / "out").exists()
    recoexp("describe", "r.csv")


def rows(header, third):
    pairs = [f"u{i % 3},i{i // 3}" for i in range(9)]
    return "\n".join([header, *(pair + third.format(i + 1) for i, pair in enumerate(pairs))])


@pytest.mark.parametrize(
    "text",
    [
        rows("user,item", ""),
        rows("", ""),
        rows("", ",160000000{}000"),
        rows("", ",2024-01-0{}"),
        rows("", ",2024010{}"),
        rows("user,item,viewedOn", ",4400{}"),
        rows("user,item,clickedat", ",4400{}"),
        rows("user,item,event_id", ",5{}"),
    ],
)
def test_pairs_with_a_time_or_an_id_are_interactions(read, text):
    dataset = read(text)
    assert dataset.feedback == "interactions"
    assert triples(dataset) == {(f"u{u}", f"i{i}"): 1 for u in range(3) for i in range(3)}


@pytest.mark.parametrize("name", ["clicks.csv", "index-and-pairs.csv"])
def test_neither_a_time_nor_a_row_number_is_a_rating(name):
    dataset = load_entry({"path": name}, DOUBTFUL)
    assert dataset.feedback == "interactions"
    assert dataset.ratings.values.tolist() == [1] * 10


@pytest.mark.parametrize(
    ("text", "cause"),
    [(rows("", ",{}"), "row numbers"), (rows("user,item,rating", ",160000000{}"), "timestamps")],
)
def test_a_third_column_that_is_unlike_its_place_or_name_is_refused(refusal, text, cause):
    assert cause in refusal(text)


@pytest.mark.parametrize(
    "name", ["plays", "play_time", "view_time", "plays_last_week", "updated_rating", "price"]
)
def test_another_quantity_in_the_third_column_is_the_rating(read, name):
    assert read(rows(f"user,item,{name}", ",{}00")).ratings.values.max() == 900


def long_file(values):
    return "".join(f"u{i % 20},i{i // 20},{value}\n" for i, value in enumerate(values))


RATINGS = {
    "0/1": lambda rng, n: (rng.random(n) < 0.1).astype(int),
    "1 to 5": lambda rng, n: rng.choice([1, 2, 3, 4, 5], n, p=[0.06, 0.11, 0.27, 0.34, 0.22]),
    "1 to 5, mostly low": lambda rng, n: rng.choice(5, n, p=[0.3, 0.25, 0.2, 0.15, 0.1]) + 1,
    "half stars": lambda rng, n: (rng.binomial(9, 0.6, n) + 1) / 2,
    "0 to 5": lambda rng, n: rng.integers(0, 6, n),
    "0 to 5, mostly high": lambda rng, n: rng.binomial(5, 0.6, n),
    "0 to 3": lambda rng, n: rng.integers(0, 4, n),
    "1 to 10": lambda rng, n: rng.integers(1, 11, n),
    "0 to 10": lambda rng, n: rng.integers(0, 11, n),
    "0 to 10, often 0": lambda rng, n: rng.integers(0, 11, n) * (rng.random(n) < 0.85),
    "0 to 100": lambda rng, n: rng.integers(0, 101, n),
    "-10 to 10": lambda rng, n: rng.uniform(-10, 10, n).round(1),
    "-2 to 2": lambda rng, n: rng.integers(-2, 3, n),
    "votes": lambda rng, n: rng.choice([-1, 0, 1], n, p=[0.1, 0.7, 0.2]),
    "rare counts": lambda rng, n: rng.poisson(0.5, n),
    "counts": lambda rng, n: rng.poisson(3, n),
    "plays": lambda rng, n: rng.zipf(2, n),
    "prices": lambda rng, n: np.ceil(rng.lognormal(3, 1, n) / 10) * 10 - 1,
    "price points": lambda rng, n: rng.choice([9, 19, 29, 49, 99], n),
    "mostly free": lambda rng, n: rng.lognormal(1, 1, n).round(2) * (rng.random(n) < 0.3),
}


@pytest.mark.parametrize("kind", RATINGS)
def test_ordinary_values_load_without_options(read, kind):
    for count in (100, 2000):
        values = RATINGS[kind](np.random.default_rng(1), count)
        assert sorted(read(long_file(values)).ratings.values) == sorted(values)


def test_a_matrix_of_0_and_1_loads_however_few_its_ones(read):
    assert len(read("0,0,1,0\n0,0,0,0\n1,0,0,0\n", layout="wide").ratings) == 12


@pytest.mark.parametrize(
    ("kind", "code", "share"),
    [
        ("1 to 10", -1, 0.2),
        ("1 to 10", 0, 0.6),
        ("1 to 5", 0, 0.9),
        ("1 to 5", 0, 0.15),
        ("half stars", 0, 0.15),
        ("1 to 5", 9, 0.05),
        ("1 to 5, mostly low", 0, 0.8),
        ("0/1", -1, 0.8),
        ("0 to 3", -1, 0.6),
        ("1 to 5", 99, 0.002),
        ("1 to 5", 255, 0.05),
        ("0/1", 99, 0.1),
        ("-10 to 10", 99, 0.3),
        ("0 to 100", -999, 0.05),
    ],
)
def test_a_code_for_not_rated_is_refused_until_it_is_declared(read, refusal, kind, code, share):
    values = RATINGS[kind](np.random.default_rng(1), 500)
    coded = round(share * 500)
    values[:coded] = code
    assert f"missing: [{code}]" in refusal(long_file(values))
    assert f"missing: [{code}]" in refusal(long_file(values), binarize=1)
    assert len(read(long_file(values), missing=[code]).ratings) == 500 - coded


@pytest.mark.parametrize("header", ["", "user,item,t\n"])
@pytest.mark.parametrize("step", [1, 9_973])
def test_row_numbers_and_times_in_any_order_are_no_ratings(refusal, header, step):
    values = 2 + step * np.random.default_rng(1).permutation(60)
    assert "may hold times or row numbers" in refusal(header + long_file(values))


@pytest.mark.parametrize(
    ("name", "values"), [("clicked_on", [0, 1] * 30), ("price", range(3 * 10**8, 3 * 10**8 + 60))]
)
def test_a_name_or_values_that_say_how_much_outweigh_the_look_of_a_time(read, name, values):
    assert sorted(read(f"user,item,{name}\n{long_file(values)}").ratings.values) == sorted(values)


def test_a_dense_matrix_market_file_that_is_mostly_0_is_refused_as_a_matrix_is(refusal):
    values = "\n".join("000000000000000000111123")
    assert "missing: [0]" in refusal(f"%%MatrixMarket matrix array real general\n6 4\n{values}\n")


def test_an_id_in_braces_does_not_make_json(read):
    assert '{"a"}' in read('{"a"},x,1\nb,x,2\nb,y,4\n').user_ids
