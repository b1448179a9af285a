import numpy as np
import pandas as pd
import pytest

from tests.loading.conftest import load_entry, shown

RATINGS = "user,item,rating\n1,x,1\n1,y,2\n2,x,3\n10,y,4\n"
USERS = "id;age;zip;job\n10;31,5;2139;cook\n1;NULL;94043;pilot\n99;20;1000;judge\n"
ITEMS = "item,genres,released\ny,War|Drama,1995-07-02\nx,Drama,\n"


def test_side_tables_are_joined_by_id_and_may_lack_some(read):
    dataset = read(RATINGS, {"u.csv": USERS, "i.csv": ITEMS}, users="u.csv", items="i.csv")
    known = dataset.ratings.covariates
    assert shown(known.users) == {
        "age": [None, None, 31.5],
        "zip": ["94043", None, "2139"],
        "job": ["pilot", None, "cook"],
    }
    genres, released = known.items
    levels, members = genres.indicators()
    assert (levels, members.toarray().tolist()) == (["Drama", "War"], [[1, 0], [1, 1]])
    assert released.values[1] == pytest.approx(1995.5, abs=0.01)
    assert any("to 2 of the 3 users" in note for note in dataset.notes)


def test_covariates_picks_columns_and_categorical_keeps_numbers_as_text(read):
    keys = {"users": "u.csv", "covariates": ["Age"], "categorical": ["age"]}
    users = read(RATINGS, {"u.csv": USERS}, **keys).ratings.covariates.users
    assert shown(users) == {"age": [None, None, "31,5"]}
    none = read(RATINGS, {"u.csv": USERS}, users="u.csv", covariates=[])
    assert none.ratings.covariates.names == []


def test_a_column_of_the_ratings_goes_to_the_side_that_it_describes(read):
    text = "user,item,rating,age,year,hour\nb,x,1,0,1990,8\na,x,2,30,1990,9\na,y,3,30,2001,7\n"
    assert read(text).ratings.covariates.names == []
    known = read(text, covariates=["age", "year", 6], missing=[0]).ratings.covariates
    assert shown(known.users) == {"age": [30, 0]}
    assert shown(known.items) == {"year": [1990, 2001]}
    assert shown(known.rows) == {"hour": [9, 7, 8]}


def test_names_and_free_text_are_left_out_unless_asked_for(read):
    ratings = "user,item,rating\n" + "".join(f"{i},x,{i % 5}\n" for i in range(30))
    users = "user,email,sex\n" + "".join(f"{i},p{i}@b,{'FM'[i % 2]}\n" for i in range(30))
    dataset = read(ratings, {"u.csv": users}, users="u.csv")
    assert dataset.ratings.covariates.names == ["sex"]
    assert '"email" (30 different values)' in dataset.notes[-1]
    assert read(ratings, users="u.csv", covariates="email").ratings.covariates.names == ["email"]


def test_columns_without_names_or_with_the_same_name_are_told_apart(read):
    files = {
        "u.csv": "1|a\n2|b\n",
        "v.csv": "user,age\n1,3\n2,4\n",
        "i.csv": "item,age\nx,1\ny,2\n",
    }
    assert read(RATINGS, files, users="u.csv").ratings.covariates.names == ["user_2"]
    both = read(RATINGS, files, users="v.csv", items="i.csv")
    assert both.ratings.covariates.names == ["user_age", "item_age"]


def test_the_order_of_rows_changes_no_checksum_but_a_covariate_does(read):
    def upside_down(text):
        header, *rows = text.splitlines()
        return "\n".join([header, *reversed(rows)])

    checksum = read(RATINGS, {"u.csv": USERS}, users="u.csv").checksum
    turned = read(upside_down(RATINGS), {"u.csv": upside_down(USERS)}, users="u.csv")
    assert turned.checksum == checksum
    assert read(RATINGS, {"u.csv": USERS.replace("31", "32")}, users="u.csv").checksum != checksum


@pytest.mark.parametrize(
    ("users", "keys", "parts"),
    [
        ("user,age\n1,20\n2,30\n1,21\n", {}, ["u.csv, line 4", "already has a row"]),
        ("user,age\nu1,20\nu2,30\n", {}, ['"u1"', '"1"', "key"]),
        ("movieId,year\n1,1990\n2,1991\n", {}, ["Set key"]),
        (",code,age\n1,10,20\n2,1,30\n", {}, ["Set key"]),
        ("user,age\n1,20\n2,unknown\n10,30\n", {}, ["line 3", "missing", "categorical"]),
        ("user,pay\n1,$20\n2,$30\n", {}, ["line 2", '"$20"']),
        (USERS, {"covariates": ["jobb"]}, ['Did you mean "job"']),
        (USERS, {"covariates": ["rating"]}, ["not a column that can be a covariate"]),
        (USERS, {"covariates": ["job"], "categorical": ["age"]}, ["not covariates"]),
    ],
)
def test_a_doubtful_join_or_column_is_refused(refusal, users, keys, parts):
    message = refusal(RATINGS, {"u.csv": users}, users="u.csv", **keys)
    assert [part for part in parts if part not in message] == [], message


def planted_items(seed=0):
    """Ratings of 150 items, and what is known of those, before and after the ratings."""
    rng = np.random.default_rng(seed)
    quality = rng.normal(size=150)
    users, items = np.nonzero(rng.random((80, 150)) < rng.uniform(0.05, 0.5, 150))
    values = rng.normal(size=80)[users] / 3 + quality[items] + rng.normal(size=len(users))
    ratings = pd.DataFrame({"user": users, "item": items, "rating": values.round(2)})
    by_item = ratings.groupby("item")["rating"]
    before = {"quality": quality, "band": pd.cut(quality, 12).astype(str), "price": rng.random(150)}
    after = {
        "x1": by_item.mean().round(1),
        "x2": np.log(by_item.size()),
        "x3": by_item.sum(),
        "x4": pd.cut(by_item.mean(), 15).astype(str),
        "average_rating": quality,
        "num_reviews": rng.integers(9, size=150),
    }
    return ratings, pd.DataFrame(before | after).rename_axis("item")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("side", ["items", "users"])
def test_a_side_column_that_sums_up_the_ratings_is_withheld_until_named(tmp_path, side, seed):
    ratings, table = planted_items(seed)
    if side == "users":
        ratings = ratings.rename(columns={"user": "item", "item": "user"})
        table = table.rename_axis("user")
    dataset = load_entry({"frame": ratings, side: table}, tmp_path)
    assert dataset.ratings.covariates.names == ["quality", "band", "price"]
    assert '"x1" (it seems to sum up the ratings' in dataset.notes[-1]
    named = load_entry({"frame": ratings, side: table, "covariates": ["x1"]}, tmp_path)
    assert named.ratings.covariates.names == ["x1"]


def test_means_of_real_ratings_are_withheld_under_any_name(real_data, tmp_path):
    names = ["user", "item", "rating", "timestamp"]
    ratings = pd.read_csv(real_data / "ml-100k" / "u.data", sep="\t", names=names)
    by_item = ratings.groupby("item")["rating"]
    shrunk = (by_item.sum() + 25 * 3.5) / (by_item.size() + 25)
    table = pd.DataFrame({"a": by_item.mean().round(1), "b": by_item.median(), "c": shrunk})
    assert load_entry({"frame": ratings, "items": table}, tmp_path).ratings.covariates.names == []


def test_unrelated_columns_are_not_withheld_from_heavy_tailed_counts(tmp_path):
    rng = np.random.default_rng(0)
    items = np.minimum(rng.zipf(1.2, 5000), 10**4)
    plays = pd.DataFrame({"user": rng.integers(200, size=5000), "item": items})
    plays["plays"] = np.ceil(rng.lognormal(size=5000) * 10**4 / items)
    table = pd.DataFrame({"item": np.unique(items)})
    table["price"] = rng.random(len(table))
    entry = {"frame": plays, "items": table, "feedback": "interactions"}
    assert load_entry(entry, tmp_path).ratings.covariates.names == ["price"]
