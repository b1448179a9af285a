"""The logs in inputs/logs, which are invented after real ones."""

import re

import pandas as pd
import pytest
import yaml

import recoexp
from recoexp.errors import DataError
from tests.conftest import run_recoexp
from tests.loading.conftest import load_entry, triples
from tests.loading.test_inputs import INPUTS

LOGS = INPUTS / "logs"
INTERACTIONS = {"feedback": "interactions"}
EITHER_FEEDBACK = pytest.mark.parametrize("keys", [{}, INTERACTIONS])


def loaded(name, **keys):
    return load_entry({"path": name, **keys}, LOGS)


def question(name, **keys):
    with pytest.raises(DataError) as caught:
        loaded(name, **keys)
    return str(caught.value)


def years(dataset):
    return set(pd.to_datetime(dataset.seconds, unit="s").year)


@EITHER_FEEDBACK
@pytest.mark.parametrize(
    "name",
    [
        *("text-column.csv", "visitor-events.csv", "weekday-times.csv", "metadata-rows.csv"),
        "serial-clicks.csv",
    ],
)
def test_a_log_with_named_columns_needs_no_options(name, keys):
    dataset = loaded(name, **keys)
    assert dataset.feedback == "interactions"
    assert dataset.ratings.values.tolist() == [1] * 12
    assert years(dataset) <= {2020, 2021}


def test_the_rating_of_a_review_is_overall_and_not_vote():
    values = loaded("overall-and-vote.jsonl").ratings.values
    assert (len(values), values.mean()) == (12, 3.5)


@EITHER_FEEDBACK
def test_a_weight_beside_a_time_gives_the_values(keys):
    dataset = loaded("weight-and-datetime.csv", **keys)
    assert sorted(dataset.ratings.values) == [1] * 4 + [2] * 4 + [3] * 4
    assert years(dataset) == {2021}


@EITHER_FEEDBACK
@pytest.mark.parametrize(
    ("name", "first_pair", "count"),
    [
        ("date-time-first.csv", ("1", "toast"), 12),
        ("date-then-clock.csv", ("u0", "toast"), 12),
        ("id-name-plays.tsv", ("ab0f", "id-0c"), 12),
        ("check-ins.tsv", ("0", "9000"), 12),
        ("item-title-reader.csv", ("h0x9", "100"), 12),
        ("session-time-item-category.dat", ("1", "31000"), 56),
    ],
)
def test_unclear_roles_are_asked_for_with_a_line_that_settles_them(name, first_pair, count, keys):
    message = question(name, **keys)
    assert all(cell in message for cell in first_pair)
    line = yaml.safe_load(re.search(r"^ +(columns: .*)$", message, re.MULTILINE)[1])
    pairs = triples(loaded(name, **line, **keys))
    assert first_pair in pairs and len(pairs) == count


def test_a_question_ends_the_command_with_status_2_and_shows_the_rows(tmp_path):
    study = {"study": "compare", "datasets": [{"path": str(LOGS / "check-ins.tsv")}]}
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(study | {"methods": ["popularity"]}))
    for command in ("run", "describe"):
        lines = run_recoexp(command, "c.yaml", cwd=tmp_path, status=2).stderr.splitlines()
        assert ["0", "2021-03-14T08:05:09Z", "48.1234", "11.5321", "9000"] in map(str.split, lines)


def held_out(name, holdout, **keys):
    data = {"path": LOGS / name, **keys}
    study = {"study": "compare", "datasets": [data], "methods": ["popularity"], "holdout": holdout}
    return recoexp.run(study | {"save": "predictions"}).tables["predictions"]


def test_a_clock_column_decides_which_item_is_the_last():
    columns = {"user": 1, "item": 2, "timestamp": 3}
    tested = held_out("date-then-clock.csv", {"kind": "last"}, columns=columns)
    assert list(tested["item"]) == ["soup", "flan", "flan", "flan"]


@EITHER_FEEDBACK
@pytest.mark.parametrize(
    ("name", "time_format"),
    [
        ("two-digit-year-first.csv", "%y/%m/%d"),
        ("day-month-year-digits.csv", "%d%m%Y"),
        ("hour-stamps.csv", "%Y%m%d%H"),
        ("mixed-units.csv", None),
    ],
)
def test_unclear_times_are_asked_for(name, time_format, keys):
    assert "time_format" in question(name, **keys)
    if time_format:
        assert years(loaded(name, time_format=time_format, **keys)) <= {2021, 2022}


@pytest.mark.parametrize(
    ("name", "keys", "number", "date"),
    [
        ("serial-cut.csv", {}, 44278, "2021-03-23"),
        ("hour-stamps.csv", {"time_format": "%Y%m%d%H"}, 2021032500, "2021-03-25"),
    ],
)
def test_a_cut_can_be_written_as_the_files_times_are(name, keys, number, date):
    by_number, by_date = (
        held_out(name, {"kind": "time", "at": at}, **keys) for at in (number, date)
    )
    assert len(by_number) == 3 and by_number.equals(by_date)


def test_a_spreadsheets_days_are_exported_as_times(recoexp, tmp_path):
    recoexp("export", LOGS / "serial-clicks.csv", "--to", "out.csv")
    first = pd.read_csv(tmp_path / "out.csv")["timestamp"].min()
    assert first == pd.Timestamp("2021-03-14", tz="UTC").timestamp()


def test_init_takes_hours_played_for_counts(recoexp, tmp_path):
    assert "look like counts" in " ".join(loaded("hours-played.tsv").notes)
    hours = pd.read_csv(LOGS / "hours-played.tsv", sep="\t")
    copies = [hours.assign(User_ID=hours["User_ID"] + 100 * copy) for copy in range(20)]
    pd.concat(copies).to_csv(tmp_path / "hours.csv", index=False)
    recoexp("init", "--data", "hours.csv")
    (entry,) = yaml.safe_load((tmp_path / "sweep.yaml").read_text())["datasets"]
    assert entry["feedback"] == "interactions"


@EITHER_FEEDBACK
def test_a_user_na_who_dwarfs_the_others_is_asked_about(keys):
    assert 'anonymous: ["NA"]' in question("anonymous-na.csv", **keys)
    dataset = loaded("anonymous-na.csv", anonymous=["NA"], **keys)
    assert "NA" not in dataset.user_ids
    assert "30 rows: 6 kept, 24 anonymous" in " ".join(dataset.notes)
    assert "NA" in loaded("anonymous-na.csv", anonymous=[], **keys).user_ids


@EITHER_FEEDBACK
def test_guests_orders_are_left_out(keys):
    columns = {"user": "CustomerID", "item": "StockCode", "rating": "Quantity"}
    keys = keys | {"columns": columns, "min_rating": 1}
    assert 'anonymous: [""]' in question("guest-orders.csv", **keys)
    dataset = loaded("guest-orders.csv", anonymous=[""], **keys)
    assert (len(dataset.ratings), list(dataset.user_ids)) == (12, ["801", "802", "803", "804"])


@pytest.mark.parametrize(
    ("nobody", "rows", "is_asked"),
    [("guest", 30, True), ("-1", 30, True), ("0", 30, False), ("0", 200, True), ("NA", 4, False)],
)
def test_an_id_for_nobody_is_asked_about_only_if_it_is_too_large(tmp_path, nobody, rows, is_asked):
    users = [nobody] * rows + ["busy"] * 40 + [f"u{i // 3}" for i in range(60)]
    entry = {"frame": pd.DataFrame({"user": users, "item": range(len(users))})}
    if is_asked:
        with pytest.raises(DataError, match=re.escape(f'anonymous: ["{nobody}"]')):
            load_entry(entry, tmp_path)
    else:
        assert nobody in load_entry(entry, tmp_path).user_ids
    assert len(load_entry(entry | {"anonymous": nobody}, tmp_path).ratings) == 100


@EITHER_FEEDBACK
@pytest.mark.parametrize(
    ("name", "count", "shape"),
    [("list-per-user.txt", 34, (8, 16)), ("piped-items.csv", 18, (8, 5))],
)
def test_lists_are_asked_about_and_then_read(name, count, shape, keys):
    assert "layout: lists" in question(name, **keys)
    ratings = loaded(name, layout="lists", **keys).ratings
    assert (len(ratings), ratings.shape) == (count, shape)


@EITHER_FEEDBACK
def test_a_history_in_one_cell_is_no_item_even_if_columns_names_it(keys):
    assert "columns: {" in question("impressions.tsv", **keys)
    keys = keys | {"columns": {"user": 2, "item": 4, "timestamp": 3}}
    assert "layout: lists" in question("impressions.tsv", **keys)
    assert ("U10", "N7") in triples(loaded("impressions.tsv", layout="lists", **keys))


def test_listing_one_id_for_nobody_does_not_let_another_pass(refusal):
    text = "user,item\n,1\n" + "".join(f"NULL,{i}\nu{i},{i}\n" for i in range(20))
    assert 'anonymous: ["", "NULL"]' in refusal(text, anonymous=["", "null"])


def test_a_stated_user_item_and_time_make_a_log_whatever_numbers_it_also_has(read):
    rows = "".join(f"{i // 3};{i % 7};{i};{977 * i};2016-05-1{i % 9}\n" for i in range(60))
    text = "sessionId;userId;itemId;timeframe;eventdate\n" + rows
    for keys in ({}, INTERACTIONS):
        dataset = read(text, columns={"user": 2, "item": 3, "timestamp": 5}, **keys)
        assert dataset.ratings.values.tolist() == [1] * 60


def test_half_an_emoji_in_an_id_can_be_exported(recoexp, tmp_path):
    (tmp_path / "r.jsonl").write_text('{"user": "a\\ud83d", "item": 1, "rating": 3}\n')
    recoexp("export", "r.jsonl", "--to", "out.csv")
    assert "a\\ud83d,1,3" in (tmp_path / "out.csv").read_text()
