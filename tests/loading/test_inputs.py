"""Small files as users save them. Those in same/ all hold the same eight ratings."""

from pathlib import Path

import pytest

from recoexp.errors import DataError
from tests.loading.conftest import load_entry, triples

INPUTS = Path(__file__).parent / "inputs"
CAUSES = {
    "empty.csv": ["no ratings"],
    "header-only.csv": ["no ratings"],
    "word-for-rating.csv": ["line 5", '"good"', "values", "missing"],
    "infinite-rating.csv": ["line 5", "infinite"],
    "extra-field.csv": ["line 5", "4 values"],
    "no-user.csv": ["line 5", "user is blank"],
    "unknown-columns.csv": ['"s", "d", "age", "dept", "y"', "columns:"],
    "matrix-without-layout.csv": ["layout: wide", "columns:"],
}


@pytest.mark.parametrize("name", sorted(path.name for path in (INPUTS / "same").iterdir()))
def test_each_way_of_saving_gives_the_same_ratings(name):
    dataset = load_entry({"path": name}, INPUTS / "same")
    odd = '"x;1"' if name == "backslash-quotes.csv" else "x"
    assert triples(dataset) == {
        ("007", "0123"): 3.5,
        ("007", "123"): 4,
        ("007", odd): 3.5,
        ("7", "0123"): 0,
        ("7", "Amélie"): 2.5,
        ("NA", "123"): 5,
        ("NA", "Amélie"): 1,
        ("NA", odd): 4.5,
    }
    assert list(dataset.user_ids) == ["007", "7", "NA"]


@pytest.mark.parametrize("name", sorted(path.name for path in (INPUTS / "refused").iterdir()))
def test_each_faulty_file_is_refused_with_its_cause(name):
    with pytest.raises(DataError) as caught:
        load_entry({"path": name}, INPUTS / "refused")
    assert [part for part in [name, *CAUSES[name]] if part not in str(caught.value)] == []


def test_a_refusal_ends_the_command_with_status_2(recoexp):
    done = recoexp("describe", INPUTS / "refused" / "word-for-rating.csv", status=2)
    assert "word-for-rating.csv, line 5" in done.stderr
    assert done.stdout == ""
