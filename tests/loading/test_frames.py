import json
import pickle

import numpy as np
import pandas as pd
import pytest

import recoexp
from recoexp.errors import ConfigError, DataError
from recoexp.loading.spec import DatasetSpec
from recoexp.loading.table import cell_text
from tests.loading.conftest import load_entry, shown, triples


def ratings():
    """Twelve users and nine items, in no order."""
    rng = np.random.default_rng(1)
    users, items = np.divmod(rng.choice(12 * 9, 80, replace=False), 9)
    return pd.DataFrame(
        {"user": users * 3 + 2, "item": items + 7, "rating": rng.integers(2, 11, 80) / 2}
    )


def read(frame, **keys):
    return load_entry({"frame": frame, **keys}, None)


@pytest.fixture
def like_csv(tmp_path):
    """Load a frame, and check that it is unchanged and gives what its CSV gives."""

    def like_csv(frame, saved=None, **keys):
        before = frame.copy(deep=True)
        dataset = read(frame, **keys)
        pd.testing.assert_frame_equal(frame, before)
        frame.to_csv(tmp_path / "saved.csv", **(saved or {"index": False}))
        assert dataset.checksum == load_entry({"path": "saved.csv", **keys}, tmp_path).checksum
        return dataset

    return like_csv


@pytest.mark.parametrize(
    "dtype",
    [
        *("int64", "uint8", "float64", "float32", "str", "string", "object", "category"),
        *("Int64", "Float64", "int32[pyarrow]", "string[pyarrow]", "Sparse[int]"),
    ],
)
def test_ids_of_any_type_come_back_as_they_were_given(like_csv, dtype):
    if "pyarrow" in dtype:
        pytest.importorskip("pyarrow")
    frame = ratings()
    if dtype.startswith("string"):
        frame = frame.astype({"user": str, "item": str})
    frame = frame.astype({"user": dtype, "item": dtype})
    dataset = like_csv(frame)
    assert triples(dataset) == {(str(u), str(i)): r for u, i, r in ratings().itertuples(False)}
    assert [cell_text(user) for user in dataset.original_user_ids] == list(dataset.user_ids)
    assert set(dataset.original_item_ids) == set(frame["item"])
    assert dataset.original_user_ids.dtype == frame["user"].to_numpy().dtype


def test_ids_too_long_for_a_float_stay_apart(like_csv):
    frame = ratings()
    frame["user"] += 2**62
    assert like_csv(frame).original_user_ids.tolist() == sorted(set(frame["user"]))


def test_the_original_ids_follow_when_users_are_dropped(like_csv):
    dataset = like_csv(ratings(), min_user_ratings=7)
    assert 0 < len(dataset.user_ids) < 12
    assert dataset.original_user_ids.tolist() == [int(user) for user in dataset.user_ids]


@pytest.mark.parametrize("dtype", ["float64", "float32", "Float32", "category", "str", "object"])
def test_ratings_of_any_type_have_the_values_that_they_show(like_csv, dtype):
    frame = ratings()
    frame["rating"] = (frame["rating"] * 1.001).round(3)
    frame.loc[3, "rating"], frame.loc[4, "rating"] = np.nan, 99
    dataset = like_csv(frame.astype({"rating": dtype}), missing=[99])
    assert sorted(dataset.ratings.values) == sorted(frame["rating"].drop([3, 4]))


@pytest.mark.parametrize("dtype", ["bool", "boolean", "object"])
def test_true_and_false_are_the_ratings_1_and_0(dtype):
    liked = ratings().assign(rating=lambda frame: frame["rating"] > 3)
    as_numbers = read(liked.astype({"rating": int}))
    assert read(liked.astype({"rating": dtype})).checksum == as_numbers.checksum


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo", "seconds"])
def test_times_are_seconds_since_1970(like_csv, zone):
    frame = ratings().sort_values(["user", "item"])
    seconds = 1_700_000_000 + 4_001 * np.arange(len(frame))
    frame["timestamp"] = seconds
    if zone != "seconds":
        frame["timestamp"] = pd.to_datetime(seconds, unit="s", utc=True).tz_convert(zone)
    assert like_csv(frame).ratings.times.tolist() == seconds.tolist()


def test_covariates_of_every_type_are_those_of_the_csv(like_csv):
    frame = ratings()
    known = frame["item"] != 8
    frame["price"] = (frame["item"] * 1.1).where(known)
    frame["shelf"] = (frame["item"] % 3).where(known)
    frame["floor"] = frame["shelf"].astype("Int64")
    frame["genre"] = frame["shelf"].map({0: "a|b", 1: "b", 2: "c"}).astype("category")
    frame["new"] = frame["user"] > 10
    frame["joined"] = pd.to_datetime(frame["user"] * 400, unit="D").where(known)
    frame["day"] = frame["joined"]
    dataset = like_csv(frame, covariates=list(frame)[3:], categorical=["shelf", "floor", "day"])
    assert len(dataset.ratings.covariates.names) == 7


@pytest.mark.parametrize("form", ["parquet", "json"])
def test_a_frame_saved_with_its_types_gives_the_same_data_set(tmp_path, form):
    frame = ratings()
    frame["timestamp"] = 1_700_000_000 + 4_001 * frame.index
    frame["price"] = (frame["item"] / 4).where(frame["item"] != 8)
    frame["genres"] = [["a", f"b{item % 2}"] for item in frame["item"]]
    saved = frame.reindex(range(-1, len(frame)))  # a blank row comes first
    if form == "parquet":
        pytest.importorskip("pyarrow")
        saved.reset_index(drop=True).to_parquet(tmp_path / "r")
    else:
        saved.to_json(tmp_path / "r", orient="records", lines=True)
    keys = {"covariates": ["price", "genres"]}
    dataset = load_entry({"path": "r", **keys}, tmp_path)
    assert dataset.checksum == read(frame, **keys).checksum
    assert "1 blank row skipped" in dataset.notes[0]


def test_parquet_s_bytes_and_short_floats_are_read_as_they_show(tmp_path):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"user": [b"a", "é".encode()], "item": 7, "rating": [1, 2]})
    frame.assign(size=np.float32([0.1, 2])).to_parquet(tmp_path / "r")
    dataset = load_entry({"path": "r", "categorical": ["size"]}, tmp_path)
    assert dataset.user_ids.tolist() == ["a", "é"]
    assert shown(dataset.ratings.covariates.users) == {"size": ["0.1", "2"]}


def test_columns_numbered_by_pandas_go_by_position(like_csv):
    frame = ratings().set_axis(range(3), axis=1)
    dataset = like_csv(frame, saved={"index": False, "header": False})
    assert "This order was assumed" in dataset.notes[0]


def test_a_header_that_is_a_multiindex_of_one_level_is_a_plain_one():
    frame = ratings()
    frame.columns = pd.MultiIndex.from_arrays([frame.columns])
    assert read(frame).notes == read(ratings()).notes


def test_the_index_counts_only_where_it_holds_data():
    frame = ratings()
    matrix = frame.pivot(index="user", columns="item", values="rating")
    for other in (
        frame.sample(frac=1, random_state=1),
        frame.set_index("user"),
        frame.set_index("user", drop=False),
        frame.set_index(["item", "user"]),
        matrix.rename_axis(index=None, columns=None).stack().to_frame(),
    ):
        assert triples(read(other)) == triples(read(frame))


def test_a_matrix_has_its_users_in_the_index_and_its_items_in_the_header(like_csv):
    frame = ratings()
    matrix = frame.pivot(index="user", columns="item", values="rating")
    like_csv(matrix, saved={"index": True}, layout="wide")
    for other in (
        matrix,
        matrix.rename_axis(index="s"),
        matrix.rename_axis(index=None),
        matrix.reset_index(),
        frame.pivot(index="user", columns="item"),
    ):
        dataset = read(other, layout="wide")
        assert dataset.checksum == read(frame).checksum
        assert dataset.original_user_ids.tolist() == matrix.index.tolist()
        assert dataset.original_item_ids.tolist() == matrix.columns.tolist()
        assert dataset.original_item_ids.dtype == np.int64


def test_a_plain_table_is_that_of_the_csv(like_csv):
    frame = ratings().rename(columns={"user": "age", "item": "size", "rating": "wage"})
    assert like_csv(frame, layout="table", target="wage").size["m"] == 2


def test_a_side_table_is_joined_by_a_column_or_by_its_index():
    users = pd.DataFrame({"user": [8.0, 2.0, 5.0], "age": [40, 20, 40]})
    for table in (
        users,
        users.set_index("user"),
        users.set_index("user").rename_axis(None),
        {"frame": users.set_axis(["who", "age"], axis=1).iloc[:, ::-1], "key": "who"},
    ):
        ages = shown(read(ratings(), users=table).ratings.covariates.users)["age"]
        assert ages[:4] == [20, 40, 40, None]


def test_a_split_can_be_two_frames(tmp_path):
    train, test = ratings()[:60], ratings()[60:]
    train.to_csv(tmp_path / "train.csv", index=False)
    test.to_csv(tmp_path / "test.csv", index=False)
    saved = load_entry({"splits": [{"train": "train.csv", "test": "test.csv"}]}, tmp_path)
    dataset = load_entry({"splits": [{"train": train, "test": test}]}, tmp_path)
    assert (dataset.name, dataset.checksum) == ("data", saved.checksum)
    assert dataset.original_item_ids.tolist() == list(range(7, 16))
    assert saved.original_item_ids.tolist() == [str(item) for item in range(7, 16)]


@pytest.mark.parametrize(
    ("frame", "keys", "text"),
    [
        (pd.DataFrame(), {}, "no ratings in this frame"),
        (ratings()[:0], {"layout": "wide"}, "no ratings in this frame"),
        (ratings().replace({"user": {2: np.nan}}), {}, "): the user is blank"),
        (pd.concat([ratings(), ratings()["rating"]], axis=1), {}, "could be the rating"),
        (ratings().assign(rating=pd.Timestamp("2020-01-01")), {}, "holds timestamps"),
        (ratings().assign(rating=[np.inf] + [1] * 79), {}, 'row 1 (index 0): "inf" is infinite'),
        (ratings().pivot(index="item", columns="user"), {"layout": "wide"}, "Transpose"),
        (ratings().groupby("user").agg(["min", "max"]), {}, "2 levels"),
    ],
)
def test_a_frame_that_cannot_be_read_is_refused_with_the_cause(frame, keys, text):
    with pytest.raises(DataError) as caught:
        read(frame, **keys)
    assert text in str(caught.value)


@pytest.mark.parametrize(
    ("entry", "text"),
    [
        ({"frame": ratings(), "separator": ";"}, "separator: this key says how to read a file"),
        ({"frame": ratings(), "users": {"frame": ratings(), "header": True}}, "users.header: "),
        ({"frame": ratings(), "path": "r.csv"}, "not both"),
        ({"frame": ratings(), "builtin": "insteval"}, "frame: a built-in"),
        ({"frame": "df"}, "only in a dict in Python"),
        ({"frame": np.ones((200_000, 3))}, "frame: give a pandas DataFrame"),
        ({"path": ratings()}, "under frame"),
    ],
)
def test_a_key_that_does_not_go_with_a_frame_is_an_error(entry, text):
    with pytest.raises(ConfigError) as caught:
        recoexp.run({"study": "compare", "datasets": [entry], "methods": ["mean"]})
    assert text in str(caught.value)


def test_a_config_is_stored_and_sent_without_its_frames():
    large = pd.DataFrame(np.zeros((10_000, 3)))
    entry = {"frame": large, "users": large, "splits": [{"train": large, "test": "test.csv"}]}
    spec = DatasetSpec.model_validate(entry)
    assert len(pickle.dumps(spec)) < 5_000
    assert json.loads(spec.model_dump_json(exclude_defaults=True)) == {
        "name": "data",
        "frame": "a DataFrame",
        "users": {"frame": "a DataFrame"},
        "splits": [{"train": "a DataFrame", "test": "test.csv"}],
    }


def test_a_study_gives_the_same_scores_from_a_frame_and_from_its_file(tmp_path):
    ratings().to_csv(tmp_path / "data.csv", index=False)
    study = {"study": "compare", "methods": ["mean"], "holdout": {"repeats": 2}}
    from_frame = recoexp.run(study | {"datasets": [ratings()]})
    from_file = recoexp.run(study | {"datasets": [{"path": tmp_path / "data.csv"}]})
    pd.testing.assert_frame_equal(from_frame.tables["fits"], from_file.tables["fits"])


def test_columns_in_the_other_byte_order_read_as_any_others(tmp_path):
    frame = pd.DataFrame({"user": [1, 1, 2], "item": [5, 6, 5], "rating": [1.5, 2, 3]})
    swapped = frame.astype({name: frame[name].dtype.newbyteorder() for name in frame})
    found, expected = (load_entry({"frame": each}, tmp_path) for each in (swapped, frame))
    assert found.checksum == expected.checksum
    model = recoexp.fit("item_mean", swapped)
    assert model.predict(swapped["user"], swapped["item"].to_numpy()).tolist() == [2.25, 2, 2.25]
