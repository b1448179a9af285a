import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from recoexp.data.scale import Scale
from recoexp.errors import DataError, TooLargeError
from recoexp.loading.ids import natural_key
from tests.loading.conftest import load_entry, triples

HEADER = "user,item,rating\n"
BODY = "a,x,1\na,y,2\nb,x,3\nb,z,4\nc,y,5\n"
RATINGS = {("a", "x"): 1, ("a", "y"): 2, ("b", "x"): 3, ("b", "z"): 4, ("c", "y"): 5}


@pytest.mark.parametrize(
    "text",
    [
        "who,what,how much\n" + BODY,
        "user_id:token,item_id:token,rating:float\n" + BODY,
        "Survey, spring, 2 waves\nRatings by user\n" + HEADER + BODY,
        "Survey,,\n,,\n" + BODY,
        "sep=,\n" + HEADER + BODY.replace("\n", ",,\n"),
        (HEADER + BODY).replace("\n", "\r"),
        "Film survey spring\n" + (HEADER + BODY).replace(",", ", "),
        '"who" "what" "stars"\n'
        + "".join(f"{i} {row.replace(',', ' ')}\n" for i, row in enumerate(BODY.split(), 1)),
        "user,item,rating,genres\n" + BODY.replace("\n", ",Comedy|Drama|War|Crime|Noir\n"),
        "title,movieId,score,userId\nT,x,1,a\nU,y,2,a\nT,x,3,b\nV,z,4,b\nU,y,5,c\n",
        HEADER + BODY.replace("a,", '="a",'),
        HEADER + "".join(f'"{u}" ,"{i}" ,{v}\n' for (u, i), v in RATINGS.items()),
        "# item user rating\n" + "".join(f"{i} {u} {v}\n" for (u, i), v in RATINGS.items()),
        "user,item,rating,review\n" + BODY.replace("\n", ',"so so;\nnot bad;\nat all;"\n'),
    ],
)
def test_titles_headers_and_separators_need_no_options(read, text):
    assert triples(read(text)) == RATINGS


def test_columns_are_picked_by_name_or_position(read):
    text = "p,q,r,s\n" + "".join(f"0,{v},{i},{u}\n" for (u, i), v in RATINGS.items())
    assert triples(read(text, columns={"user": "S", "item": 3, "rating": "q"})) == RATINGS


@pytest.mark.parametrize(
    ("text", "keys", "parts"),
    [
        ("user,item,timestamp\na,x,900000000\n", {"feedback": "ratings"}, ["needs ratings"]),
        ("1,2,900000000,4\n1,3,900000001,5\n", {}, ["which column is the user"]),
        ("user,item,rating,score\na,x,1,2\n", {}, ['"rating" or "score"']),
        ("0,1,2\n5,7,3\n5,8,4\n", {}, ["line 1", "header: true"]),
        (
            "".join(f"{i},7,{i + 20},4\n" for i in range(5)),
            {},
            ["columns: {user: 2, item: 3, rating: 4}"],
        ),
        ("a,x,good\n" + BODY, {}, ["line 1", '"good"']),
        (HEADER + BODY, {"columns": {"rating": "ratng"}}, ['Did you mean "rating"']),
        (HEADER + BODY, {"scale": [1, 4]}, ["line 6", "outside the scale of 1 to 4"]),
        (HEADER + 'a,x,1\nb,"y,2\nc,z,3\n', {}, ["line 3", "quote"]),
        ('user,item,rating,text\na,x,1,"so\nb,x,2,ok\nc,x,3,"fine"\n', {}, ["line 2", "quote"]),
        ('user,item,rating,text\na,x,1,"two\nlines"\n\nb,x,?!,ok\n', {}, ["line 5"]),
        ("a x 1 900000000\nb 2 900000000\nc x 2 900000000\n", {}, ["line 2", "fewer than 4"]),
        ('user,item,rating\na,x,"1,250"\nb,x,3\n', {}, ["line 2", "thousands"]),
        ("a,x,1,900000000\nb,2,900000000\nc,x,2,900000000\n", {}, ["line 2", "is absent"]),
        (HEADER + "a,x,NA\n", {}, ["no ratings"]),
        (b"\xd0\xcf\x11\xe0\0\0\x01", {}, ["not text"]),
        ("é,x,1\n".encode("cp1252"), {"encoding": "utf-8"}, ["not utf-8"]),
        (HEADER + BODY, {"sheet": "one"}, ["sheet does not apply"]),
        (HEADER + BODY, {"binarize": 6}, ["every value 0"]),
        (HEADER + BODY, {"min_user_ratings": 3}, ["no rating is left"]),
    ],
)
def test_what_is_unclear_or_wrong_is_refused_with_its_cause(refusal, text, keys, parts):
    message = refusal(text, **keys)
    assert [part for part in parts if part not in message] == [], message


@pytest.mark.parametrize("extra", [",5", ",5,6,7"])
@pytest.mark.parametrize("row", [150, 200])
def test_an_extra_value_is_found_even_where_the_parser_starts_a_block(
    refusal, monkeypatch, row, extra
):
    monkeypatch.setattr("recoexp.loading.formats.delimited._BLOCK_ROWS", 200)
    lines = [f"{i},x,3" for i in range(row + 5)]
    lines[row] += extra
    assert f"line {row + 2}: " in refusal(HEADER + "\n".join(lines))


def test_ratings_keep_their_pairs_when_they_are_sorted(read):
    # Over 255 different ratings, so that their codes need more than one byte.
    rated = {(str(i * 37 % 23), str(i * 11 % 19)): i / 8 for i in range(300)}
    dataset = read(HEADER + "".join(f"{u},{i},{rating}\n" for (u, i), rating in rated.items()))
    assert triples(dataset) == rated
    assert list(triples(dataset)) == sorted(rated, key=lambda pair: (int(pair[0]), int(pair[1])))


def test_long_ids_far_down_the_file_are_not_cut(read):
    rows = "".join(f"{i},x,3\n" for i in range(200))
    dataset = read(HEADER + rows + "customer-é-0001,x,1\ncustomer-é-0002,x,2\n")
    assert list(dataset.user_ids[-2:]) == ["customer-é-0001", "customer-é-0002"]


def test_ids_that_look_like_numbers_or_truth_values_stay_text_in_every_block(read, monkeypatch):
    monkeypatch.setattr("recoexp.loading.formats.delimited._BLOCK_ROWS", 2)
    pairs = [("a", "TRUE"), ("7", "true"), ("007", "TRUE"), ("7.0", "False"), ("7", "TRUE")]
    dataset = read(HEADER + "".join(f"{user},{item},3\n" for user, item in pairs))
    assert triples(dataset) == dict.fromkeys(pairs, 3)


def test_codes_follow_the_natural_order_of_ids(read):
    for ids in (["0", "00", "2", "007", "7", "10"], ["2", "007", "7", "10", "u2", "u10", "u10b"]):
        dataset = read(HEADER + "".join(f"{user},x,1\n" for user in reversed(ids)))
        assert list(dataset.user_ids) == ids == sorted(set(ids), key=natural_key)
        assert dataset.ratings.users.tolist() == list(range(len(ids)))
        assert dataset.ratings.users.dtype == np.int32


def test_an_accent_is_the_same_in_either_unicode_form_and_case_is_pointed_out(read):
    dataset = read(HEADER + "Jose\u0301,x,1\nJos\u00e9,y,2\njos\u00e9,x,3\n")
    assert list(dataset.user_ids) == ["José", "josé"]
    assert any('"José" and "josé"' in note for note in dataset.notes)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_few_symbols_do_not_mislead_the_decoder(read, encoding):
    assert list(read((HEADER + "€,0,1\n").encode(encoding)).user_ids) == ["€"]


def test_every_row_is_accounted_for_and_minimums_hold_together(read):
    # Dropping z leaves c with one rating, and dropping c leaves w with one.
    rows = "a,x,1\na,y,2\nb,x,3\nb,y,4\nb,y,5\nc,z,1\nc,w,2\na,w,3\nd,x,0\nd,y,\n"
    dataset = read(HEADER + rows, missing=[0], min_user_ratings=2, min_item_ratings=2)
    assert triples(dataset) == {("a", "x"): 1, ("a", "y"): 2, ("b", "x"): 3, ("b", "y"): 5}
    assert dataset.ratings.shape == (2, 2)
    assert dataset.notes[1] == (
        "10 rows: 4 kept, 2 unrated, 1 repeated (the last by position counts), 3 filtered."
    )


@pytest.mark.parametrize(("rule", "rating"), [("last", 1), ("first", 4), ("mean", 7 / 3)])
def test_repeats_are_settled_by_time_and_keep_the_scale_s_step(read, rule, rating):
    rows = "a,x,2,2024-02-01\na,x,1,2024-10-01\na,x,4,2023-12-31\nb,x,5,2024-01-01\nb,y,1,\n"
    dataset = read("user,item,rating,date\n" + rows, duplicates=rule)
    assert triples(dataset)["a", "x"] == rating
    assert rule != "mean" or dataset.ratings.scale == Scale(1, 5, 1)


def test_many_repeats_are_refused_unless_duplicates_is_set(read, refusal):
    assert len(read(HEADER + BODY + "a,x,5\n").ratings) == 5
    assert "line 7" in refusal(HEADER + BODY + "a,x,5\n", duplicates="error")
    assert "probably wrong" in refusal(HEADER + BODY + "a,x,5\na,y,5\n")
    assert len(read(HEADER + BODY + "a,x,5\na,y,5\n", duplicates="last").ratings) == 5


def test_values_missing_and_binarize_recode_ratings(read):
    text = HEADER + "a,x,Good\na,y,bad\nb,x,99.0\nb,y,0\nc,x,-\n"
    keys = {"values": {"good": 5, "bad": 1}, "missing": [99, "-"]}
    assert triples(read(text, **keys)) == {("a", "x"): 5, ("a", "y"): 1, ("b", "y"): 0}
    liked = read(text, **keys, binarize=1).ratings
    assert liked.values.tolist() == [1, 1, 0]
    assert liked.scale.binary


@pytest.mark.parametrize(
    ("written", "values"),
    [
        (["3,125", "2,5"], [3.125, 2.5]),
        (["1.250", "2,5"], [1250, 2.5]),
        (["1,250", "1,000.5"], [1250, 1000.5]),
        (["1 250", "−2e1"], [1250, -20]),
    ],
)
def test_other_values_settle_what_a_comma_or_a_point_means(read, written, values):
    text = "user;item;rating\n" + "".join(f"a;{i};{cell}\n" for i, cell in enumerate(written))
    assert read(text).ratings.values.tolist() == values


def test_a_rating_far_from_the_others_is_pointed_out(read):
    assert any("missing: [55]" in note for note in read(HEADER + BODY + "c,z,55\n").notes)
    assert not any("missing" in note for note in read(HEADER + BODY).notes)


def test_a_workbook_s_table_is_found_behind_a_sheet_of_notes(read):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    for name, rating in (("spring", 3.125), ("autumn", 2)):
        sheet = book.create_sheet(name)
        for row in (["Survey"], [], ["User", "Item", "Rating"], [7, "x", rating], [7.0, "y", 1]):
            sheet.append(row)
        sheet["A4"].number_format = "000"
    content = io.BytesIO()
    book.save(content)
    assert triples(read(content.getvalue())) == {("007", "x"): 3.125, ("7", "y"): 1}
    assert triples(read(content.getvalue(), sheet="autumn"))["007", "x"] == 2


def test_parquet_keeps_large_ids_and_reads_dates(read):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"user": [2**60, 2**60 + 1], "item": "x", "rating": np.float32([0.1, 2])})
    frame["timestamp"] = pd.to_datetime(["1970-01-02", None])
    dataset = read(frame.set_axis([5, 3]).to_parquet())
    assert triples(dataset) == {(str(2**60), "x"): 0.1, (str(2**60 + 1), "x"): 2}
    np.testing.assert_array_equal(dataset.ratings.times, [86_400, np.nan])


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def test_an_archive_must_hold_one_file_beside_those_of_macos(read, refusal):
    assert triples(read(zipped({"d/r.csv": BODY, "__MACOSX/d/._r.csv": "x"}))) == RATINGS
    assert "2 files" in refusal(zipped({"r.csv": BODY, "s.csv": BODY}))


def test_an_archive_that_would_not_fit_is_refused_before_it_is_unpacked(read, monkeypatch):
    monkeypatch.setattr("recoexp.resources.free_memory", lambda: 10**8)
    with pytest.raises(TooLargeError, match="GB of memory"):
        read(zipped({"r.csv": "0" * 3 * 10**7}))


def test_a_misspelt_path_gets_a_suggestion(tmp_path):
    (tmp_path / "ratings.csv").touch()
    with pytest.raises(DataError, match=r'Did you mean "ratings\.csv"'):
        load_entry({"path": "rating.csv"}, tmp_path)
