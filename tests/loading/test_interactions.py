"""Files of clicks, plays and purchases."""

import json

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from tests.loading.conftest import load_entry, triples

PAIRS = {("1", "10"): 1, ("1", "20"): 1, ("2", "10"): 1, ("3", "30"): 1, ("3", "20"): 1}
INTERACTIONS = {"feedback": "interactions"}


def saved(header, row="{user},{item}"):
    rows = [row.format(user=user, item=item, n=n) for n, (user, item) in enumerate(PAIRS)]
    return "\n".join([header, *rows]).lstrip("\n")


@pytest.mark.parametrize(
    ("text", "has_times"),
    [
        (saved(""), False),
        (saved("", "{user}\t{item}"), False),
        (saved("visitor,page"), False),
        (saved("V1 V2", "{user} {item}"), False),
        (saved("itemID;userID", "{item};{user}"), False),
        (saved(",user,item", "{n},{user},{item}"), False),
        (saved(",0,1", "{n},{user},{item}"), False),
        (saved("", "{user},{item},170000000{n}"), True),
        (saved("", "{user},{item},2024-01-1{n}"), True),
        (saved("visitor,page,when", "{user},{item},2024-01-1{n} 10:00"), True),
        (saved("timestamp,visitor,page", "170000000{n},{user},{item}"), True),
        (saved(",user,item,date", "{n},{user},{item},2024-01-1{n}"), True),
        (saved("visitor,clicked_at,page", "{user},170000000{n},{item}"), True),
        (saved("", "{user},2014-04-07T10:51:0{n}.277Z,{item}"), True),
        (saved("user,item,view_time", "{user},{item},170000000{n}"), True),
        (saved("session_id,user_id,item_id,t", "7,{user},{item},170000000{n}"), True),
        (saved("user,item,event,timestamp", "{user},{item},view,170000000{n}"), True),
        (saved("user,item,coupon,timestamp", "{user},{item},NULL,170000000{n}"), True),
        (saved("app,visitorId,video_id,title,ds", "1.2.3,{user},{item},T,2024-01-1{n}"), True),
        (saved("user,item,label,eventTime,query", "{user},{item},L{n},170000000{n},x 2"), True),
        (saved("user,item,device,release_date", "{user},{item},phone,2024-01-1{n}"), False),
        (saved("user,item,record_label,date", "{user},{item},EMI,2024-01-1{n}"), True),
        (saved("user,item,day", "{user},{item},1{n}"), True),
        (saved("%%MatrixMarket matrix coordinate pattern general\n3 30 5", "{user} {item}"), False),
    ],
)
def test_pairs_with_perhaps_a_time_need_no_options(read, text, has_times):
    dataset = read(text)
    assert (dataset.feedback, triples(dataset)) == ("interactions", PAIRS)
    assert (dataset.ratings.times is not None) == has_times


@pytest.mark.parametrize(
    ("text", "users"),
    [
        ("ann,pear,2024-01-01\nbob,fig,2024-01-02\n", ["ann", "bob"]),
        ("ann,pear\nbob,fig\nann,fig\n", ["ann", "bob"]),
        ("a1f,B07\nc22,B09\n", ["a1f", "c22"]),
        ("who,what\na1f,B07\nc22,B09\n", ["a1f", "c22"]),
        ("0,1\nann,pear\nbob,fig\n", ["ann", "bob"]),
    ],
)
def test_a_first_row_of_words_is_told_from_a_header(read, text, users):
    assert list(read(text).user_ids) == users


@pytest.mark.parametrize(
    ("text", "keys", "part"),
    [
        ("ann,pear\nbob,fig\n", {}, "header: true"),
        ("0,1\n0,2\n1,1\n", {}, "header: true"),
        ("height,weight\n1.82,80.5\n1.65,61.2\n", {}, "times or measurements"),
        ("u1 10 3,5\nu1 20 4,5\nu2 10 1,5\n", {}, "several values in one"),
        ("user,item\n1,2\nuser,item\n3,4\n", {}, "line 3: this row repeats the header"),
        (saved("user,item,event", "{user},{item},view"), {}, "feedback: interactions"),
        ("user,rating\n1,4\n2,5\n", {}, "which column is the item"),
        (saved("", "{user},{item},good,170000000{n}"), {}, "words need values"),
        (saved("user,item,liked,date", "{user},{item},yes,2024-01-1{n}") + "\n9,9,no,", {}, "yes"),
        (saved("user,item,y,age,date", "{user},{item},3,4,2024-01-1{n}"), {}, '"y" or another'),
        (saved("user,item,price,timestamp", "{user},{item},3,170000000{n}"), {}, '"price" or'),
        (saved("user,item,comment_count,date", "{user},{item},3,2024-01-1{n}"), {}, "or another"),
        (saved("user,item,y,vote_count", "{user},{item},3,4"), {}, '"y" or another'),
        (saved("", "2024-01-1{n},09:1{n},{user}"), {}, "times or measurements"),
        (saved("", "{user},48.1{n}5,{item}"), {}, "times or measurements"),
        (saved("", "{user},{item},3,{n}7"), {}, "which column is the user or the item"),
        ("".join(f"17000000{i},{i % 3},{i}\n" for i in range(10, 40)), {}, "times or measurements"),
        (saved("user,item,listen_time", "{user},{item},2{n}"), {}, "could say when"),
        (saved("user,item,shelf", "{user},{item},{n}"), INTERACTIONS, "ignore: [3]"),
        (saved("user,item"), {"binarize": 1}, "binarize needs ratings"),
        (saved("user,item"), INTERACTIONS | {"min_rating": 4}, "min_rating needs ratings"),
        (saved("user,item,n", "{user},{item},-1"), INTERACTIONS, "line 2: -1 cannot be a count"),
        (saved("user,item,plays", "{user},{item},0"), INTERACTIONS, "every count is 0"),
        (saved("user,item,n", "{user},{item},3"), INTERACTIONS | {"min_rating": 4}, "highest"),
        (saved("user,item,views,clicks", "{user},{item},3,1"), INTERACTIONS, '"views" or "clicks"'),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(refusal, text, keys, part):
    assert part in refusal(text, **keys)


@pytest.mark.parametrize(
    "keys",
    [
        {"min_rating": 4, "feedback": "ratings"},
        INTERACTIONS | {"binarize": 4},
        INTERACTIONS | {"duplicates": "mean"},
    ],
)
def test_keys_that_do_not_go_together_are_refused(read, keys):
    with pytest.raises(ValidationError, match="interactions"):
        read(saved("user,item,rating", "{user},{item},4"), **keys)


@pytest.mark.parametrize(
    ("header", "row", "count"),
    [
        ("user,item,event,timestamp", "{user},{item},view,170000000{n}", 1),
        ("user,item,shop,price,seen_at", "{user},{item},7,0,170000000{n}", 1),
        ("user,item,user_follower_count,date,tab", "{user},{item},0,2024-01-1{n},a", 1),
        ("user,artist,plays,timestamp", "{user},{item},6,170000000{n}", 6),
        ("shop,user,item,play_count,date", "7,{user},{item},6,2024-01-1{n}", 6),
        ("", "{user},{item},6,170000000{n}", 6),
    ],
)
def test_a_log_may_have_other_columns_and_a_count(read, header, row, count):
    dataset = read(saved(header, row), **INTERACTIONS)
    assert triples(dataset) == dict.fromkeys(PAIRS, count)
    assert dataset.ratings.times is not None


def test_repeated_pairs_add_up_and_keep_their_first_time_in_any_order(read):
    rows = ["a,x,2,300", "a,x,5,100", "a,x,0,50", "b,x,1,200", "a,y,4,400", "a,x,1,", "c,z,0,1"]
    checksums = set()
    for seed in range(4):
        shuffled = np.random.default_rng(seed).permutation(rows)
        dataset = read("\n".join(["user,item,plays,timestamp", *shuffled]), **INTERACTIONS)
        assert triples(dataset) == {("a", "x"): 8, ("a", "y"): 4, ("b", "x"): 1}
        assert dataset.ratings.times.tolist() == [100, 400, 200]
        checksums.add(dataset.checksum)
    assert len(checksums) == 1
    assert "7 rows: 3 kept, 2 with a count of 0 or none, 2 repeated (added up)" in dataset.notes[-1]


@pytest.mark.parametrize(
    ("header", "moment"),
    [
        ("date,time", "2024-01-31,{}:05:00"),
        ("date,time", "1/31/2024,{}:05 AM"),
        ("date", "1/31/2024 {}:05:00 AM"),
    ],
)
def test_the_time_of_day_counts_in_its_own_column_and_on_a_twelve_hour_clock(read, header, moment):
    rows = [f"a,{hour},{moment.format(hour)}" for hour in (3, 11)]
    dataset = read("\n".join([f"user,item,{header}", *rows]), **INTERACTIONS)
    assert dataset.ratings.times.tolist() == [1_706_659_200 + 3600 * hour + 300 for hour in (3, 11)]


def test_repeats_that_are_even_in_time_show_no_trend(recoexp, tmp_path):
    rng = np.random.default_rng(0)
    log = {"user": rng.integers(9, size=900), "item": rng.integers(30, size=900)}
    pd.DataFrame(log | {"timestamp": 17 * 10**8 + np.arange(900)}).to_csv(tmp_path / "r.csv")
    (summary,) = json.loads(recoexp("describe", "r.csv", "--trend", "time", "--json").stdout)
    assert [point["smoothed"] for point in summary["trend"]["curve"]] == pytest.approx([1] * 200)


def test_min_rating_keeps_the_likes_before_the_minimums(read):
    text = "user,item,rating\na,x,5\na,y,4\na,z,3\nb,x,4\nb,y,1\nc,z,2\n"
    dataset = read(text, min_rating=4, min_user_ratings=2, **INTERACTIONS)
    assert triples(dataset) == {("a", "x"): 1, ("a", "y"): 1}
    assert "2 kept, 0 unrated, 3 below min_rating, 0 repeated, 1 filtered" in dataset.notes[-1]
    assert read(text, min_rating=4, **INTERACTIONS).ratings.shape == (2, 2)


def test_with_min_rating_only_a_code_that_would_pass_for_a_like_is_refused(read, refusal):
    def text(code):
        return "".join(f"u{i % 9},i{i // 9},{code if i % 3 else 1 + i % 10}\n" for i in range(300))

    assert len(read(text(0), min_rating=0, **INTERACTIONS).ratings) == 300
    assert len(read(text(0), min_rating=8, **INTERACTIONS).ratings) == 30
    assert "missing: [99]" in refusal(text(99), min_rating=8, **INTERACTIONS)


def test_a_matrix_of_zeros_and_ones_holds_interactions_where_it_has_a_one(read):
    dataset = read("user,x,y,z\na,1,0,0\nb,0,1,0\n", layout="wide", **INTERACTIONS)
    assert triples(dataset) == {("a", "x"): 1, ("b", "y"): 1}


def test_the_account_points_to_the_key_only_where_ratings_look_like_counts(read):
    rng = np.random.default_rng(0)

    def notes(name, values):
        rows = [f"u{i % 20},i{i // 20},{value}" for i, value in enumerate(values)]
        return " ".join(read("\n".join([f"user,item,{name}", *rows])).notes)

    assert "feedback: interactions" in notes("y", rng.geometric(0.1, 400))
    assert "feedback: interactions" in notes("plays", rng.integers(1, 4, 400))
    assert "feedback" not in notes("y", rng.integers(1, 101, 400))
    assert "feedback" not in notes(
        "y", rng.choice([1, 2, 3, 4, 5], 400, p=[0.6, 0.2, 0.12, 0.05, 0.03])
    )


def test_a_split_of_one_file_with_ratings_and_one_without_is_refused(refusal):
    files = {"test.csv": "user,item\n9,9\n"}
    splits = [{"train": "ratings.csv", "test": "test.csv"}]
    message = refusal(saved("user,item,rating", "{user},{item},{n}"), files, splits=splits)
    assert "test.csv: it has no ratings, but" in message


@pytest.mark.parametrize("row", ["{user},{item}", "{user},{item},170000000{n}\n1,10,180000000{n}"])
def test_interactions_are_described_and_exported(recoexp, tmp_path, row):
    (tmp_path / "r.csv").write_text(saved("", row))
    (summary,) = json.loads(recoexp("describe", "r.csv", "--json", "--out", "figures").stdout)
    assert (summary["feedback"], summary["ratings"]) == ("interactions", 5)
    before = load_entry({"path": "r.csv"}, tmp_path)
    for name in ("out.csv", "out.xlsx", "out.parquet"):
        message = recoexp("export", "r.csv", "--to", name).stderr
        keys = INTERACTIONS if "feedback: interactions" in message else {}
        after = load_entry({"path": name} | keys, tmp_path)
        assert triples(after) == triples(before)
        np.testing.assert_array_equal(after.ratings.times, before.ratings.times)


def test_a_frame_of_clicks_reads_as_its_file_does(read, tmp_path):
    frame = pd.DataFrame(list(PAIRS), columns=["visitor", "page"]).astype(int)
    frame["when"] = pd.date_range("2024-01-01", periods=5)
    assert load_entry({"frame": frame}, tmp_path).checksum == read(frame.to_csv()).checksum
