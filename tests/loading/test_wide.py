import pytest

from tests.loading.conftest import shown, triples

ROWS = ["4,,2,1", "4,5,,3", "2,1,1,"]


def expected(users, items):
    cells = [row.split(",") for row in ROWS]
    return {
        (user, item): float(cell)
        for user, row in zip(users, cells, strict=True)
        for item, cell in zip(items, row, strict=True)
        if cell
    }


def matrix(header, users):
    rows = [f"{user},{row}" for user, row in zip(users, ROWS, strict=True)] if users else ROWS
    return "\n".join(filter(None, [header, *rows]))


@pytest.mark.parametrize(
    ("header", "users", "items"),
    [
        ("", "", "1234"),
        ("w,x,y,z", "", "wxyz"),
        ("", "abc", "1234"),
        ("", ["101", "205", "207"], "1234"),
        ("user,w,x,y,z", "312", "wxyz"),
        (",w,x,y,z", "abc", "wxyz"),
        (",1,2,3,4", "abc", "1234"),
        ("pid,5,6,7,9", ["11", "12", "13"], "5679"),
        ("Survey\nwho,w,x,y,z", "abc", "wxyz"),
    ],
)
def test_a_matrix_is_read_with_or_without_ids(read, header, users, items):
    dataset = read(matrix(header, users), layout="wide")
    assert triples(dataset) == expected(users or "123", items)


def test_empty_cells_may_be_left_off_the_ends_of_rows(read):
    dataset = read("user,w,x,y,z\na,1\nb,2,3\nc,,,4\n", layout="wide")
    assert triples(dataset) == {("a", "w"): 1, ("b", "w"): 2, ("b", "x"): 3, ("c", "y"): 4}
    assert "Left out 1 item without a rating." in dataset.notes
    assert dataset.notes[2].startswith("12 cells: 4 kept, 8 unrated")


def test_named_columns_become_covariates_of_the_users_that_remain(read):
    text = "n,party,v1,v2\n9,red,y,n\n8,green,?,?\n7,blue,?,y\n7,red,n,n\n"
    dataset = read(text, layout="wide", ignore="n", covariates="party", values={"y": 1, "n": 0})
    assert list(dataset.user_ids) == ["1", "3", "4"]
    assert shown(dataset.ratings.covariates.users) == {"party": ["red", "blue", "red"]}
    assert dataset.ratings.covariates.users[0].labels == ("blue", "red")


def test_a_first_column_that_counts_up_can_be_declared_to_hold_ratings(read):
    text = "1,5\n2,4\n3,4\n"
    assert read(text, layout="wide").ratings.shape == (3, 1)
    assert read(text, layout="wide", columns={"user": False}).ratings.shape == (3, 2)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (matrix("101,102,103,104", ""), ["line 1", "header: true"]),
        (matrix("3,four,2,2", ""), ["line 1", "header: true"]),
        (matrix("user,age,w,x,y,z", ["a,31", "b,45", "c,31"]), ['"age"', "covariates"]),
        (matrix("user,w,x,y,z", "abc") + "\nMean,3,3,2,2", ["line 5", '"Mean"']),
        (matrix("user,w,x,y,Total", "abc"), ['"Total"', "Ignore it"]),
        (matrix("movie,w,x,y,z", "abc"), ["must be users"]),
        (matrix("user,w,,y,z", "abc"), ["column 3 has no name"]),
        (matrix("user,w,x,y,z", "abc") + "\nd,1,ok,1,1", ['line 5, "x"', '"ok"']),
    ],
)
def test_what_is_no_rating_is_not_read_as_one(refusal, text, parts):
    message = refusal(text, layout="wide")
    assert [part for part in parts if part not in message] == [], message
