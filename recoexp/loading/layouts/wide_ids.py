"""Whether a matrix has the items' IDs in its first row, and which column has the users' IDs."""

import numpy as np

from recoexp.arrays import Floats
from recoexp.loading.formats.rows import Row
from recoexp.loading.names import names_rows, role_of
from recoexp.loading.numbers import Coding
from recoexp.loading.sheet import Column, Sheet, plain
from recoexp.loading.spec import DatasetSpec


def is_header(rows: list[Row], spec: DatasetSpec) -> bool | None:
    """Whether the first row is a header, or None if it could be either."""
    first, below = rows[0].cells[: rows[0].width], rows[1:]
    corner = first[0]
    if isinstance(spec.columns.user, str) or role_of(corner) in ("user", "item"):
        return True
    if corner and names_rows(corner):
        return True

    coding = Coding(spec)
    top = np.array([coding.value(cell) for cell in first[1:]], float)
    body: list[float | None] = []
    for row in below:
        body.extend(coding.value(cell) for cell in row.cells[1:])
    top_could_be_ids = _could_be_ids(top, np.array(body, float))
    words = _count_words_above_numbers(first, below, coding)
    if words:
        if top_could_be_ids or words >= np.count_nonzero(~np.isnan(top)):
            return True
        return None  # a word among ratings, or numbers among names
    if not top_could_be_ids:
        return False
    left = [row.cells[0] for row in below]
    if not corner and all(left) and len(set(left)) == len(left):
        return True  # the empty corner is above a column of IDs
    return None


def _count_words_above_numbers(first: list[str], below: list[Row], coding: Coding) -> int:
    count = 0
    for i, cell in enumerate(first):
        if coding.value(cell) is None:
            column = [row.cells[i] for row in below if i < len(row.cells)]
            if all(coding.value(lower) is not None for lower in column):
                count += 1
    return count


def find_user_column(sheet: Sheet, columns: list[Column], spec: DatasetSpec) -> Column | None:
    """The users' IDs: one of these columns, a frame's index, or None if there are none."""
    if spec.columns.user:
        return sheet.find(spec.columns.user, "columns.user")
    if spec.columns.user is False or not columns:
        return None
    index = sheet.frame_index
    if index is not None and (index.name or index.is_text):
        _refuse_items_as_rows(sheet, index)
        return index
    # An index of numbers without a name may merely count the rows, so a column comes first.
    if sheet.has_header:
        named = _named_as_users(sheet, columns)
        if named is not None:
            return named
    if _first_holds_ids(columns, Coding(spec)):
        return columns[0]
    return index


def _refuse_items_as_rows(sheet: Sheet, ids: Column) -> None:
    if role_of(ids.name) == "item" and plain(ids.name) != "title":
        sheet.refuse(f"the rows are items ({ids.title}), but must be users. Transpose them.")


def _named_as_users(sheet: Sheet, columns: list[Column]) -> Column | None:
    _refuse_items_as_rows(sheet, columns[0])
    if names_rows(columns[0].name):
        return columns[0]
    for column in columns:
        if role_of(column.name) == "user":
            return column
    return None


def _first_holds_ids(columns: list[Column], coding: Coding) -> bool:
    """Whether the first column has distinct words, or distinct numbers that are not ratings."""
    first, *others = columns
    if len(first.labels) < len(first) or first.blank.any():
        return False
    values, words = coding.numbers(first)
    if words.any():
        return bool(words.mean() > 0.5)
    if not others:
        return False
    ratings = np.concatenate([coding.numbers(column).values for column in others])
    return _could_be_ids(values[first.codes], ratings)


def _could_be_ids(values: Floats, ratings: Floats) -> bool:
    """Whether these are distinct whole numbers that count up, or mostly lie outside the ratings."""
    if len(values) < 2 or np.any(values != np.floor(values)) or len(set(values)) < len(values):
        return False
    if len(values) > 2 and values[0] in (0, 1, 2) and np.all(np.diff(values) == 1):
        return True
    if len(values) >= 8 and np.all(np.diff(values) > 0):
        return True
    ratings = ratings[~np.isnan(ratings)]
    if not len(ratings):
        return False
    outside = (values < ratings.min()) | (values > ratings.max())
    return bool(outside.mean() > 0.5)
