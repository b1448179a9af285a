"""Matrices with a row for each user and a column for each item."""

import numpy as np
import pandas as pd

from recoexp.arrays import Array, Floats
from recoexp.loading.formats.header import Expectation, Row
from recoexp.loading.formats.reader import FileOrFrame, read_table
from recoexp.loading.ids import check_ids
from recoexp.loading.names import names_rows, names_summary, role_of
from recoexp.loading.numbers import Coding, read_ratings
from recoexp.loading.reading import Reading, own_values, require_ratings
from recoexp.loading.spec import DatasetSpec
from recoexp.loading.table import (
    Heading,
    Table,
    as_text,
    by_row,
    categorical,
    is_blank,
    is_text,
    matching,
    plain,
    refuse_cell,
    stack,
)
from recoexp.wording import counted, quoted


def read_wide(source: FileOrFrame, spec: DatasetSpec) -> Reading:
    covariates = [*(spec.covariates or ()), *(spec.categorical or ())]
    expected = Expectation(
        "ratings",
        [spec.columns.user or None, *covariates],
        is_header=lambda rows: _is_header(rows, spec),
        layout="wide",
    )
    return ratings_in_cells(read_table(source, spec, expected), spec, covariates)


def ratings_in_cells(table: Table, spec: DatasetSpec, covariates: list[str | int]) -> Reading:
    """The cells that have a rating. `covariates` may also name columns of side tables."""
    named = {table.lookup(reference) for reference in covariates}
    columns = [column for column in table.columns if column not in named]
    if table.has_header:
        columns = [column for column in columns if column.name or not table.is_empty(column)]
    ids = _find_user_column(table, columns, spec)
    columns = [column for column in columns if column not in (ids, table.index)]
    if not columns:
        table.refuse(f"no column is left for the items. The {table.noun} has {table.listing()}.")

    cells, rows, places = _filled_cells(table, columns)
    values = read_ratings(cells, spec, spec.stated_scale)
    rated = np.flatnonzero(values.notna())
    total = len(table) * len(columns)
    require_ratings(table, len(rated), total, "cell")
    values, rows, places = values[rated], rows[rated], places[rated]

    users, names = _users(table, ids, rows), _item_names(table, columns)
    if not spec.scale:
        _refuse_other_numbers(table, columns, places, np.asarray(values))
        _refuse_summaries(table, users, [names[place] for place in pd.unique(places)])
    roles = {"user": users.name, "item": cells.name, "rating": cells.name}
    frame_ids = own_values(table, roles)
    if table.given:
        labels = pd.Series([table.given[column].name for column in columns], names, dtype=object)
        frame_ids["item"] = labels.infer_objects()
    ratings = {"user": users.array, "item": categorical(names, places), "rating": values}
    return Reading(
        table,
        pd.DataFrame(ratings, rows, copy=False),
        roles,
        other_columns=[column for column in table.columns if column in named],
        notes=_notes(table, ids, rows, places, len(columns)),
        unit="cell",
        left_out={"unrated": total - len(rated)},
        frame_ids=frame_ids,
    )


def _filled_cells(table: Table, columns: list[Heading]) -> tuple[pd.Series, Array, Array]:
    """The cells that are not blank, with the position of each one's row and column."""
    parts, rows_by_column = [], []
    for column in columns:
        cells = table[column]
        filled = np.flatnonzero(~is_blank(cells))
        parts.append(cells.take(filled))
        rows_by_column.append(filled)
    rows = np.concatenate(rows_by_column)
    places = np.repeat(np.arange(len(columns)), [len(part) for part in parts])

    def where(cell: int) -> str:
        return f"{table.place(rows[cell])}, {columns[places[cell]].title}"

    heading = Heading("", 0, where, columns[0].decimal)
    return stack(parts, heading), rows, places


def _users(table: Table, ids: Heading | None, rows: Array) -> pd.Series:
    """The user of each of these rows."""
    if ids is None:
        numbers = table.cells.index
        users = pd.Series(categorical(map(str, numbers)), numbers, name=Heading("", 0, table.where))
    else:
        users = as_text(table[ids])
        check_ids(table, users, "user", needed=np.bincount(rows, minlength=len(table)) > 0)
    return users.take(rows)


def _item_names(table: Table, columns: list[Heading]) -> list[str]:
    if not table.has_header:
        return [str(number) for number in range(1, len(columns) + 1)]
    for column in columns:
        if not column.name:
            table.refuse(f"{column.title} has no name in the header. Name it, or ignore it.")
    return [column.name for column in columns]


def _refuse_other_numbers(
    table: Table, columns: list[Heading], places: Array, values: Floats
) -> None:
    """Refuse a full column far above the others, which is likely a count, an age or an ID."""
    by_column = np.split(values, np.searchsorted(places, np.arange(1, len(columns))))
    ends = np.array([(part.min(), part.max()) for part in by_column if len(part)])
    low, high = np.median(ends, axis=0)
    for column, part in zip(columns, by_column, strict=True):
        is_full = len(part) >= max(3, 0.9 * len(table))
        if is_full and np.median(part) > high + max(high - low, 4):
            table.refuse(
                f"{column.title} runs from {part.min():g} to {part.max():g}, but most columns "
                f"run from {low:g} to {high:g}. List it under ignore or covariates, or name it "
                "as the user under columns. If it does hold ratings, state the scale."
            )


def _refuse_summaries(table: Table, users: pd.Series, items: list[str]) -> None:
    """Refuse a row or a column with a name such as "Total"."""
    otherwise = "or state the scale if it does hold ratings."
    is_summary = matching(users, names_summary)
    if is_summary.any():
        problem = f"the row {{}} seems to sum up the others. Remove it, {otherwise}"
        refuse_cell(users, int(is_summary.argmax()), problem)
    for name in filter(names_summary, items):
        table.refuse(
            f"the column {quoted(name)} seems to sum up the others. Ignore it, {otherwise}"
        )


def _notes(
    table: Table, ids: Heading | None, rows: Array, places: Array, width: int
) -> tuple[str, ...]:
    users = "users numbered by row"
    if ids is not None:
        users = f"user = {ids.title}"
    items = "items numbered by column"
    if table.has_header:
        items = "items named by the header"
    notes = [f"Read {table.source} ({table.form}): {len(table):,} × {width:,}, {users}, {items}."]
    left_out = []
    for noun, total, codes in (("user", len(table), rows), ("item", width, places)):
        without_rating = total - int(np.count_nonzero(np.bincount(codes)))
        if without_rating:
            left_out.append(counted(without_rating, noun))
    if left_out:
        notes.append(f"Left out {' and '.join(left_out)} without a rating.")
    return tuple(notes)


def _is_header(rows: list[Row], spec: DatasetSpec) -> bool | None:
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


def _find_user_column(table: Table, columns: list[Heading], spec: DatasetSpec) -> Heading | None:
    """The users' IDs: one of these columns, a frame's index, or None if there are none."""
    if spec.columns.user:
        return table.find(spec.columns.user, "columns.user")
    if spec.columns.user is False or not columns:
        return None
    index = table.index
    if index is not None and (index.name or is_text(table[index])):
        _refuse_items_as_rows(table, index)
        return index
    # An index of numbers without a name may merely count the rows, so a column comes first.
    if table.has_header:
        named = _named_as_users(table, columns)
        if named is not None:
            return named
    if _first_holds_ids(table, columns, Coding(spec)):
        return columns[0]
    return index


def _refuse_items_as_rows(table: Table, ids: Heading) -> None:
    if role_of(ids.name) == "item" and plain(ids.name) != "title":
        table.refuse(f"the rows are items ({ids.title}), but must be users. Transpose them.")


def _named_as_users(table: Table, columns: list[Heading]) -> Heading | None:
    _refuse_items_as_rows(table, columns[0])
    if names_rows(columns[0].name):
        return columns[0]
    for column in columns:
        if role_of(column.name) == "user":
            return column
    return None


def _first_holds_ids(table: Table, columns: list[Heading], coding: Coding) -> bool:
    """Whether the first column has distinct words, or distinct numbers that are not ratings."""
    first, others = table[columns[0]], columns[1:]
    if table.count_distinct(columns[0]) < len(table) or is_blank(first).any():
        return False
    values, words = coding.numbers(first)
    if words.any():
        return bool(words.mean() > 0.5)
    if not others:
        return False
    ratings = np.concatenate([coding.numbers(table[column])[0] for column in others])
    return _could_be_ids(by_row(first, values), ratings)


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
