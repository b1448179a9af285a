"""Times decide splits, so they are read only where that is certain."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from tests.loading.conftest import load_entry

MOMENTS = pd.date_range("2021-03-02 08:00", periods=40, freq="247h", tz="UTC")


def log(times, name="date"):
    return f"user,item,{name}\n" + "".join(f"a,{i},{time}\n" for i, time in enumerate(times))


def seconds(moments):
    return [moment.timestamp() for moment in moments]


@pytest.mark.parametrize(
    "written",
    [
        *("1706659200", "1706659200000", "1706659200000000", "1706659200000000000"),
        *("20240131", "20240131000000", "45322", "2024-01-31", "2024/01/31", "31.01.2024"),
        *("1/31/24", "31/01/2024 00:00", "2024-01-31T01:00:00+01:00", "31 Jan 2024"),
        *("Wed Jan 31 01:00:00 +0100 2024", '"Wed, 31 Jan 2024 00:00:00 GMT"'),
    ],
)
def test_times_are_read_in_their_usual_forms(read, written):
    dataset = read(log([written]))
    assert dataset.seconds.tolist() == [datetime(2024, 1, 31, tzinfo=UTC).timestamp()]
    assert "The times run from 2024-01-31T00:00:00Z to 2024-01-31T00:00:00Z." in dataset.notes[1]


@pytest.mark.parametrize(
    "pattern",
    [
        *("%y/%m/%d", "%d/%m/%y", "%d.%m.%y", "%y-%m-%d %H:%M", "%d-%b-%y", "%d%m%Y", "%m%d%Y"),
        *("%y%m%d", "%d%m%y", "%Y%m%d%H", "%y%m%d%H", "%Y%m%d%H%M", "%y%m%d%H%M%S", "%d%m%Y%H%M"),
    ],
)
def test_a_form_with_several_readings_is_asked_for_and_then_read(read, refusal, tmp_path, pattern):
    written = MOMENTS.strftime(pattern)
    assert "time_format" in refusal(log(written))
    true = seconds(MOMENTS if "%H" in pattern else MOMENTS.normalize())
    assert read(log(written), time_format=pattern).seconds.tolist() == true
    frame = pd.read_csv(tmp_path / "ratings.csv")  # where they are numbers, they lose their zeros
    assert load_entry({"frame": frame, "time_format": pattern}, tmp_path).seconds.tolist() == true


@pytest.mark.parametrize(
    ("times", "line"),
    [
        (["01/02/2024", "02/02/2024"], 2),
        (["21/03/15", *(f"{day}/04/21" for day in range(10, 30)), "31/02/21"], 2),
        ([1_650_000_000_000, 1_650_000_100_000, 1_650_000_200], 4),
        ([1_650_000_000, 1_650_000_100_000, 1_650_000_200], 3),
        ([1_650_000_000, 0, 1_650_000_200], 3),
        (["2024-01-31", "yesterday 9"], 3),
    ],
)
def test_a_time_that_is_not_certain_is_refused_at_its_line(read, refusal, times, line):
    message = refusal(log(times))
    assert f"line {line}:" in message and "time_format" in message
    assert read(log(times), ignore=["date"]).ratings.times is None


def test_small_numbers_give_only_an_order_unless_their_unit_is_stated(read):
    text = log([5000, 1000], "time")
    assert read(text).seconds is None and read(text).ratings.times.tolist() == [5000, 1000]
    assert read(text, time_format="ms").seconds.tolist() == [5, 1]


def test_a_time_without_a_zone_is_in_utc_whatever_the_row_above_has(read):
    times = read(
        log(["2024-01-31T12:00:00+05:00", "2024-01-31T12:00:00", "2024-01-31"])
    ).ratings.times
    assert np.diff(times).tolist() == [5 * 3600, -12 * 3600]


@pytest.mark.parametrize("name", ["time", "Uhrzeit", "clock"])
def test_a_clock_beside_the_dates_is_read_or_refused(read, refusal, name):
    text = log(MOMENTS.strftime("%Y-%m-%d,%H:%M:%S"), f"date,{name}")
    assert read(text).seconds.tolist() == seconds(MOMENTS)
    assert "line 42" in refusal(text + "a,x,2024-01-31,25:00:00\n")


def test_a_frames_time_since_midnight_is_a_clock(tmp_path):
    days = MOMENTS.normalize()
    frame = pd.DataFrame({"user": 1, "item": range(40), "date": days, "time": MOMENTS - days})
    assert load_entry({"frame": frame}, tmp_path).seconds.tolist() == seconds(MOMENTS)


@pytest.mark.parametrize("name", ["duration", "duration_time", "runtime"])
def test_a_duration_is_no_clock(read, name):
    assert read(log(["2024-01-31,03:45"], f"date,{name}")).ratings.times % 86_400 == 0


def test_a_time_format_that_does_not_fit_is_refused(read, refusal):
    assert "line 2" in refusal(log(["2024-01-31"]), time_format="%d/%m/%Y")
    assert "time_format needs times" in refusal("user,item\n1,2\n", time_format="s")
    for wrong in ("dd/mm/yyyy", "%Q", "%d%d"):
        with pytest.raises(ValidationError, match="a pattern of strptime"):
            read(log(["2024-01-31"]), time_format=wrong)


@pytest.mark.parametrize("times", [["01012020", "09282021"], ["030120", "031521", "040122"]])
def test_dates_that_all_begin_with_a_zero_are_asked_about_too(refusal, times):
    assert "time_format" in refusal(log(times))


@pytest.mark.parametrize(
    ("names", "cells", "exact"),
    [
        ("date,time", "2023-11-14,170000000{}", 4),
        ("event_date,event_timestamp", "20231114,170000000{}000000", 4),
        ("clicked_at,time", "2023-11-14 22:13:2{},35", 3),
    ],
)
def test_two_columns_that_could_be_the_time_are_asked_about(read, refusal, names, cells, exact):
    text = log([cells.format(i) for i in range(5)], names)
    assert f"columns: {{user: 1, item: 2, timestamp: {exact}}}" in refusal(text)
    dataset = read(text, columns={"user": 1, "item": 2, "timestamp": exact})
    assert dataset.seconds.tolist() == [1_700_000_000 + i for i in range(5)]


def test_the_files_of_a_split_have_their_times_in_one_unit(read, refusal):
    files = {"test.csv": "user,item,time\na,x,28000\n"}
    keys = {"path": None, "splits": [{"train": "ratings.csv", "test": "test.csv"}]}
    assert "another unit" in refusal(log([0, 27_900], "time"), files, **keys)
    times = read(log([0, 27_900], "time"), files, time_format="s", **keys).ratings.times
    assert times.tolist() == [0, 27_900, 28_000]


def test_times_go_with_their_ratings_and_not_with_the_pairs_that_a_method_is_asked_about(read):
    ratings = read("user,item,rating,timestamp\nb,x,1,30\na,y,5,20\na,z,4,10\n").ratings
    assert ratings.times.tolist() == [20, 10, 30]
    assert ratings.take(np.array([2, 0])).times.tolist() == [30, 20]
    assert ratings.likes().times.tolist() == [20, 10]
    assert not hasattr(ratings.pairs, "times")
