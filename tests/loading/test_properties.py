import contextlib
import csv
import gzip
import io
import re
import tempfile
import unicodedata
from pathlib import Path

import openpyxl
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from recoexp.errors import RecoexpError
from tests.loading.conftest import load_entry, triples
from tests.loading.test_long import zipped

LETTERS = 'abAZ0179 ,;|:."#/éüß€'
IDS = (
    st.text(LETTERS, min_size=1, max_size=12).map(str.strip).filter(bool)
    | st.sampled_from(["NA", "null", "007", "7", "7.0", "1e3", "True", "x" * 40])
).filter(lambda text: "::" not in text and text == unicodedata.normalize("NFC", text))
VALUES = st.integers(-20, 20).map(lambda half: half / 2) | st.floats(-0.99, 0.99)
RATINGS = st.dictionaries(st.tuples(IDS, IDS), VALUES, min_size=1, max_size=12)


def load_bytes(content, **keys):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "r").write_bytes(content)
        return load_entry({"path": "r", **keys}, Path(folder))


@st.composite
def saved(draw, rows):
    """The rows as a file in any supported form of text."""
    separator = draw(st.sampled_from([",", ";", "\t", "|", "::", " "]))
    mark = draw(st.sampled_from(".,"))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    if any(letter in "".join(rows[0]) for letter in ",;| "):
        quoting = csv.QUOTE_ALL  # or the header itself could be split in two ways
    backslash = draw(st.booleans()) and quoting == csv.QUOTE_ALL
    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter="\x1f" if separator == "::" else separator,
        quoting=csv.QUOTE_ALL if separator == "::" else quoting,
        lineterminator=draw(st.sampled_from(["\n", "\r\n", "\n\n"])),
        doublequote=not backslash,
        escapechar="\\" if backslash else None,
    )
    for row in rows:
        writer.writerow(x if isinstance(x, str) else repr(x).replace(".", mark) for x in row)
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    content = text.getvalue().replace("\x1f", "::").encode(encoding)
    return draw(st.sampled_from([bytes, gzip.compress, lambda x: zipped({"r.csv": x})]))(content)


def long_rows(ratings):
    return [["user", "item", "rating"], *([*pair, value] for pair, value in ratings.items())]


def wide_rows(ratings):
    users, items = (list(dict.fromkeys(ids)) for ids in zip(*ratings, strict=True))
    body = ([user, *(ratings.get((user, item), "NA") for item in items)] for user in users)
    return [["user", *items], *body]


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


@settings(max_examples=100)
@given(RATINGS, st.data())
def test_any_ratings_in_any_long_form_are_read_back(ratings, data):
    content = data.draw(saved(long_rows(ratings)))
    assert triples(load_bytes(content, scale=[-10, 10])) == ratings


@settings(max_examples=60)
@given(RATINGS, st.data())
def test_any_ratings_in_any_wide_form_are_read_back(ratings, data):
    content = data.draw(saved(wide_rows(ratings)))
    assert triples(load_bytes(content, layout="wide", scale=[-10, 10])) == ratings


def is_kept_as_written(text):
    """False for the few IDs that docs/data.md says are tidied or refused."""
    is_marked = re.match(r"'+[=+\-@\t\r]|=\".*\"$", text)
    could_be_rows = "\n" in text and any(text.count(separator) > 1 for separator in ",;\t|")
    is_tidy = text == unicodedata.normalize("NFC", text.lstrip("\ufeff").strip())
    return is_tidy and not is_marked and not could_be_rows


ANY_CHARACTER = st.characters(codec="utf-8", exclude_characters="\0")
AWKWARD = st.sampled_from([*"ab7\\\"',;|:\t \n\r#=N", '\\"', "::", "\r\n", "\x1f", "\x1a"])
ANY_TEXT = st.lists(AWKWARD, max_size=6).map("".join) | st.text(ANY_CHARACTER, max_size=6)
ANY_IDS = ANY_TEXT.map(str.strip).filter(bool).filter(is_kept_as_written)
ANY_ROWS = st.dictionaries(
    st.tuples(ANY_IDS, ANY_IDS), st.tuples(st.integers(1, 5), ANY_TEXT), min_size=1, max_size=6
)
QUOTING = st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])


@settings(max_examples=150)
@given(ANY_ROWS, st.sampled_from(",;\t|"), QUOTING)
def test_whatever_csv_writes_is_read_back(rows, separator, quoting):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerow(["user", "item", "rating", "note"])
    writer.writerows([*pair, *rest] for pair, rest in rows.items())
    expected = {pair: rating for pair, (rating, _) in rows.items()}
    assert triples(load_bytes(text.getvalue().encode())) == expected


@settings(max_examples=150)
@given(ANY_ROWS, st.sampled_from([",", ";", "\t", "JSON"]), st.booleans())
def test_whatever_pandas_writes_is_read_back(rows, form, index):
    frame = pd.DataFrame(
        [[*pair, *rest] for pair, rest in rows.items()], columns=["user", "item", "rating", "note"]
    )
    if form == "JSON":
        text = frame.to_json(orient="records", lines=True, force_ascii=index)
    else:
        # Before Python 3.13, a carriage return is quoted only if the line end has one.
        line_end = "\r\n" if "\r" in frame.to_csv(lineterminator="\n") else "\n"
        text = frame.to_csv(sep=form, index=index, lineterminator=line_end)
    expected = {pair: rating for pair, (rating, _) in rows.items()}
    assert triples(load_bytes(text.encode())) == expected


SAMPLE = [["user", "item", "rating", "date"]]
SAMPLE += [[f"u{i % 3}", f"é,{i}", i / 2, f"2024-01-1{i}"] for i in range(6)]
LAYOUTS = [{}, {"covariates": 4}, {"layout": "wide"}, {"layout": "table", "target": 3}]
DAMAGE = st.binary(max_size=3) | st.sampled_from(
    [b'"', b"\n", b",", b"\\", b'\\"', b"\r", b"9" * 30]
)


@settings(max_examples=150)
@given(
    saved(SAMPLE) | st.just(workbook(SAMPLE)),
    st.lists(st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 5, 999]), DAMAGE), max_size=4),
    st.sampled_from(LAYOUTS),
)
def test_a_damaged_file_gives_sound_ratings_or_an_error_of_ours(content, edits, keys):
    for place, removed, inserted in edits:
        start = int(place * len(content))
        content = content[:start] + inserted + content[start + removed :]
    with contextlib.suppress(RecoexpError):
        ratings = load_bytes(content, **keys).ratings
        assert (
            ratings.scale.low <= ratings.values.min() <= ratings.values.max() <= ratings.scale.high
        )
