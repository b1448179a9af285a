"""The files in inputs/forms, and other forms that are read or named."""

import gzip
import io
import pickle
import tarfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite

from tests.loading.conftest import load_entry, shown, triples
from tests.loading.test_inputs import INPUTS

FORMS = INPUTS / "forms"
TESTED_ALONE = ("atomic.item", "r-matrix.txt", "serial-times.csv")
BANNER = "%%MatrixMarket matrix coordinate "


@pytest.mark.parametrize(
    "name", sorted(path.name for path in FORMS.iterdir() if path.name not in TESTED_ALONE)
)
def test_each_form_gives_the_same_ratings_without_options(name):
    ratings = load_entry({"path": name}, FORMS).ratings
    assert ratings.shape == (4, 4)
    assert ratings.users.tolist() == [0, 0, 0, 1, 1, 2, 2, 2, 3, 3]
    assert ratings.items.tolist() == [0, 1, 2, 0, 3, 1, 2, 3, 0, 2]
    assert ratings.values.tolist() == [5, 3, 4, 4, 1, 2, 5, 3, 1, 2]


def test_a_backslash_in_standard_csv_is_a_plain_character():
    assert list(load_entry({"path": "backslashes.csv"}, FORMS).user_ids) == ["A\\b", "Ab", "c", "d"]


def test_a_plain_backslash_survives_beside_escaped_quotes(read):
    text = '"user","item","rating"\n"A\\b","a \\"b\\" c",1\n"Ab","x",2\n'
    assert triples(read(text)) == {("A\\b", 'a "b" c'): 1, ("Ab", "x"): 2}


def test_a_recbole_sequence_is_a_list():
    known = load_entry({"path": "atomic.inter", "items": "atomic.item"}, FORMS).ratings.covariates
    assert [covariate.kind for covariate in known.items] == ["list"]
    assert list(shown(known.items).values()) == [["Comedy|Drama", "Drama"] * 2]


def test_r_s_matrix_has_no_name_above_its_users():
    ratings = triples(load_entry({"path": "r-matrix.txt", "layout": "wide"}, FORMS))
    assert ratings == {
        **{("u1", "i1"): 5, ("u1", "i3"): 3, ("u1", "i4"): 1, ("u2", "i2"): 2},
        **{("u2", "i3"): 4, ("u3", "i1"): 1, ("u3", "i2"): 1, ("u3", "i4"): 5},
    }


def test_a_spreadsheet_s_days_become_seconds():
    times = load_entry({"path": "serial-times.csv"}, FORMS).ratings.times
    assert np.diff(times).tolist() == [30 * 86_400] * 3


def test_what_scipy_writes_is_read_with_users_as_rows(read):
    content = io.BytesIO()
    mmwrite(content, sparse.coo_array([[1.5, 0, 3], [0, 4, 0]]))
    assert triples(read(content.getvalue())) == {("1", "1"): 1.5, ("1", "3"): 3, ("2", "2"): 4}


def test_json_lines_keep_ids_as_written_and_may_lack_a_rating(read):
    text = (
        '{"user": "007", "item": 9007199254740993, "rating": 1}\n'
        '{"user": "7", "item": 9007199254740992, "rating": 2}\n'
        '{"user": "7", "item": 5}\n'
    )
    assert triples(read(text)) == {("007", str(2**53 + 1)): 1, ("7", str(2**53)): 2}


def test_an_unclear_date_in_json_lines_is_not_guessed_at(refusal):
    assert "time_format" in refusal('{"user": 1, "item": 2, "rating": 3, "date": "01/02/2024"}\n')


@pytest.mark.parametrize("other", ["5.0", "null"])
def test_one_odd_id_in_json_lines_merges_no_long_ids(read, other):
    users = [str(10**16), str(10**16 + 1), other]
    text = "".join(f'{{"user": {user}, "item": 1, "rating": 3}}\n' for user in users)
    assert list(read(text, anonymous=[""]).user_ids[-2:]) == users[:2]


@pytest.mark.parametrize("form", ["json", "csv", "parquet"])
def test_true_and_false_are_read_from_a_frames_file_as_from_the_frame(read, tmp_path, form):
    frame = pd.DataFrame({"user": [1, 1, 2], "item": [1, 2, 1], "rating": [True, False, True]})
    options = {"orient": "records", "lines": True} if form == "json" else {}
    saved = read(getattr(frame, f"to_{form}")(**options))
    assert saved.ratings.values.tolist() == [1, 0, 1]
    assert saved.checksum == load_entry({"frame": frame}, tmp_path).checksum


@pytest.mark.parametrize("field", ["integer", "INTEGER", "Integer", "unsigned-integer"])
def test_matrix_market_keeps_the_fractions_of_a_file_that_calls_them_integers(read, field):
    assert triples(read(f"{BANNER}{field} general\n2 3 2\n1 1 3.5\n2 3 1\n"))["1", "1"] == 3.5


def tar_of(*names):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name in names:
            archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (BANNER + "real general\n2 3 2\n1 1 3,5\n2 3 1\n", "line 3"),
        (BANNER + "real general\n2 3 3\n1 1 3\n2 3 1\n", "cannot read this MatrixMarket"),
        (BANNER + "real general\n", "MatrixMarket"),
        ('{"user": 1, "item": 2, "rating": 3}\n{"user": 1, "it\n', "line 2"),
        ('[{"user": 1, "item": 2, "rating": 3}]', "a JSON document"),
        ("<!DOCTYPE html>\n<html>", "a web page"),
        (pickle.dumps([1]), "pickle"),
        (gzip.compress(b"RDX3\nX\n", mtime=0), "an R data file"),
        (tar_of("a.csv", "b.csv"), "2 files"),
        ((FORMS / "ratings.csv.xz").read_bytes()[:60], "cannot unpack"),
        ((FORMS / "ratings.csv.bz2").read_bytes()[:60], "cannot unpack"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_damaged_or_unread_form_is_named(refusal, content, cause):
    assert cause in refusal(content)
