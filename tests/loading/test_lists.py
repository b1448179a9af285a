"""`layout: lists` and `ordered`."""

import pandas as pd
import pytest

import recoexp
from tests.loading.conftest import load_entry, triples

LISTS = {"7": ["30", "10", "20"], "8": ["20"], "9": ["10", "40", "30", "20"]}
PAIRS = {(user, item): 1 for user, items in LISTS.items() for item in items}
FRAME = pd.DataFrame({"user": list(LISTS), "items": list(LISTS.values())})


def saved(after_user, between):
    return "".join(f"{user}{after_user}{between.join(items)}\n" for user, items in LISTS.items())


@pytest.mark.parametrize(
    "text",
    [
        *(saved(mark, mark) for mark in (" ", ",", "\t", ";", ", ", "  ")),
        *(saved(*marks) for marks in ("\t ", "\t,", ",|", ";,")),
        saved(" ", " ").replace("\n", " \r\n\r\n") + "10\n",
        "\ufeffuser,item1,item2,item3,item4\n" + saved(",", ",").replace("\n", ",,\n"),
        "session,i1,i2,i3,i4\n" + saved(",", ","),
        "# made by hand\nuser_id items\n" + saved(" ", " "),
        saved(",", ",").replace("\n", ",NA\n"),
        "7,30,10.0,20.0,\n8,20,,,\n9,10,40.0,30.0,20.0\n",
        FRAME.to_csv(index=False),
        FRAME.assign(items=FRAME["items"].map(tuple)).to_csv(index=False),
        FRAME.to_json(orient="records", lines=True),
        FRAME.to_parquet(),
    ],
    ids=lambda text: ascii(text[:12]),
)
def test_each_way_of_saving_lists_gives_the_same_items_in_the_same_order(read, tmp_path, text):
    dataset = read(text, layout="lists", ordered=True)
    assert triples(dataset) == PAIRS
    assert dataset.ratings.times.tolist() == [2, 3, 1, 4, 5, 8, 7, 6]
    frame = load_entry({"frame": FRAME, "layout": "lists", "ordered": True}, tmp_path)
    assert dataset.checksum == frame.checksum


def test_names_with_spaces_stay_whole_between_other_separators(read):
    dataset = read('Ann Lee,warm toast,"soup, cold"\nBo,flan,tea,warm toast\n', layout="lists")
    assert list(dataset.user_ids) == ["Ann Lee", "Bo"]
    assert list(dataset.item_ids) == ["flan", "soup, cold", "tea", "warm toast"]


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("a 5\nb\nc 7\n", ["5", "7"]),
        ("1\t105,119\n2\t105,126\n", ["105", "119", "126"]),
        ('{"user": 1, "items": ["Toy Story 2"]}\n', ["Toy Story 2"]),
        ("user,items\na,\"['Good, Bad', 'Up']\"\n", ["Good, Bad", "Up"]),
    ],
)
def test_short_lists_and_titles_are_not_mistaken(read, text, items):
    assert list(read(text, layout="lists").item_ids) == items


def test_each_basket_keeps_its_time(read):
    text = "user,date,items\na,2024-01-01,tea|flan\na,2024-01-03,soup\n"
    dataset = read(text, layout="lists")
    assert (dataset.ratings.times - dataset.ratings.times.min()).tolist() == [0, 2 * 86_400, 0]


@pytest.mark.parametrize(
    ("text", "keys", "part"),
    [
        ("a x 3\nb x 4\na y 5\n", {}, 'line 3: "a" also begins line 1'),
        ("a 1:3 2:4\nb 1:5\n", {}, "an item with a value"),
        ('a,x,y\nb,"x,y\n', {}, "line 2: a quote"),
        ("", {}, "no ratings"),
        ("1 105,119,126\n2 105,126\n", {}, "a user and an item"),
        ("1,[105, 119, 7]\n2,[105, 126]\n", {}, "no plain ID"),
        ('{"user": 1, "items": [{"item_id": 5}, {"item_id": 6}]}\n', {}, "no plain ID"),
        ("U1\tN1-1 N2-0\nU2\tN2-1 N3-0\n", {}, "an item with a value"),
        ("user,date,items\na,2024-01-01,x|y\n", {"ordered": True}, 'has some in "date"'),
    ],
)
def test_what_is_no_list_of_items_is_refused(refusal, text, keys, part):
    assert part in refusal(text, layout="lists", **keys)


@pytest.mark.parametrize(
    ("items", "are_lists"),
    [
        (["4 7 9", "12 3", "88"], True),
        (["4", "7", "9", "4;7"], True),
        (["tea,flan", "flan,soup", "soup,tea"], True),
        (["[4, 7]", "[7, 4]", "[4]"], True),
        (["warm toast", "warm soup", "toast"], False),
        (["Star Wars", "Lone Star", "Wars of the Roses", "Godfather, The", "Birds, The"], False),
        (["shirt|red", "shirt|blue", "cap|red"], False),
    ],
)
def test_a_cell_of_several_items_is_told_from_a_name(read, refusal, items, are_lists):
    text = pd.DataFrame({"user": "a", "item": items}).to_csv(index=False)
    if are_lists:
        assert "layout: lists" in refusal(text)
    keys = {"layout": "long"} if are_lists else {}
    assert sorted(read(text, **keys).item_ids) == sorted(items)


def held_out(data, holdout):
    study = {"study": "compare", "datasets": [data], "methods": ["popularity"], "holdout": holdout}
    rows = recoexp.run(study | {"save": "predictions"}).tables["predictions"]
    return list(zip(rows["user"], rows["item"], strict=True))


def test_ordered_lists_are_split_by_each_users_last_but_not_by_time():
    data = {"frame": FRAME, "layout": "lists", "ordered": True}
    assert held_out(data, {"kind": "last"}) == [("7", "20"), ("9", "20")]
    with pytest.raises(recoexp.ConfigError, match="one user's ratings after another's"):
        held_out(data, {"kind": "time"})
    with pytest.raises(recoexp.ConfigError, match="ordered: true"):
        held_out(data | {"ordered": False}, {"kind": "last"})


def test_an_ordered_log_is_split_by_its_rows():
    log = pd.DataFrame({"user": [2, 1, 2, 1, 2, 1], "item": [6, 5, 4, 3, 2, 1]})
    data = {"frame": log, "ordered": True}
    assert held_out(data, {"kind": "time", "size": 2}) == [("1", "1"), ("2", "2")]


def test_an_ordered_test_file_comes_after_its_training_file(read):
    files = {"train.txt": "a 3 2 5\nb 3 2\n", "test.txt": "a 1 4\nb 1\n"}
    splits = [{"train": "train.txt", "test": "test.txt"}]
    dataset = read("", files, path=None, splits=splits, layout="lists", ordered=True)
    (split,) = dataset.splits
    assert dataset.ratings.times[split.train].max() < dataset.ratings.times[split.test].min()
