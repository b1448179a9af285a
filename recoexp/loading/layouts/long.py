"""Files and frames with a row for each rating."""

import re
from dataclasses import replace

import numpy as np

from recoexp.arrays import Mask
from recoexp.errors import DataError
from recoexp.loading.entries import Entries, require_ratings
from recoexp.loading.formats.header import Expectation
from recoexp.loading.formats.reader import FileOrFrame, read_sheet
from recoexp.loading.formats.rows import Row
from recoexp.loading.ids import check_ids
from recoexp.loading.layouts.looks import EARLIEST_TIMESTAMP
from recoexp.loading.layouts.roles import (
    ROLES,
    Roles,
    find_roles,
    order_is_assumed,
)
from recoexp.loading.names import names_id, role_of
from recoexp.loading.numbers import CodedValues, Coding, is_number, number, read_ratings
from recoexp.loading.sheet import Column, Sheet, plain
from recoexp.loading.spec import DatasetSpec
from recoexp.loading.times import looks_like_date, read_times, seconds_of_day
from recoexp.wording import counted

_DAYS_FROM_1900_TO_1970 = 25_569
_ANY_SEPARATOR = re.compile(r"[\s,;|]+")


def read_long(source: FileOrFrame, spec: DatasetSpec) -> Entries:
    expected = Expectation(
        "ratings",
        list(spec.columns.stated.values()),
        is_header=lambda rows: _is_header(rows, spec),
        numeric=lambda names, rows: _timestamp_index(names, rows, spec),
        layout="long",
    )
    return long_entries(read_sheet(source, spec, expected), spec)


def long_entries(sheet: Sheet, spec: DatasetSpec) -> Entries:
    """An entry for each row that has a rating. Without a column of them, each row counts 1."""
    roles = find_roles(sheet, spec)
    users, items, rating = roles["user"].as_text(), roles["item"].as_text(), roles.get("rating")
    check_ids(sheet, users, "user")
    check_ids(sheet, items, "item")
    ratings = CodedValues.ones(len(sheet))
    if rating is not None:
        ratings = read_ratings(rating, spec, spec.stated_scale)
    elif users.name and items.name:  # where there are ratings, such a row has a word for one
        is_header = users.rows_with(users.labels == users.name)
        is_header &= items.rows_with(items.labels == items.name)
        users.refuse(is_header, "this row repeats the header. Remove it.")
    rated = ratings.known()
    rated_count = int(np.count_nonzero(rated))
    require_ratings(sheet, rated_count, len(sheet), "row")
    unrated = len(sheet) - rated_count
    if rating is not None and unrated and sheet.separator:
        _refuse_joined_values(users, rating.blank)
        _refuse_joined_values(items, rating.blank)

    used = [column for role, column in roles.items() if role != "timestamp"]
    other_columns = tuple(column for column in sheet.columns if column not in used)
    notes = (_note(sheet, roles, spec),)
    entries = Entries(sheet, users, items, ratings, other_columns, "row", unrated, notes)
    entries = replace(entries, value_name=None if rating is None else rating.name)
    if "timestamp" in roles:
        could_be_time = ratings.by_code > EARLIEST_TIMESTAMP
        if rating is not None and could_be_time.any():
            rating.refuse(
                rating.rows_with(could_be_time) & roles["timestamp"].blank,
                "the rating {} looks like the row's timestamp. "
                "A value before it is absent: add it.",
            )
        entries = _with_times(entries, roles["timestamp"], is_stated=bool(spec.columns.timestamp))
        entries = _with_time_of_day(replace(entries, time_column=roles["timestamp"]))
    if unrated:
        return entries.take(np.flatnonzero(rated))
    return entries


def _note(sheet: Sheet, roles: Roles, spec: DatasetSpec) -> str:
    found = []
    for role in ROLES:
        if role in roles:
            name = "count" if role == "rating" and spec.has_counts else role
            found.append(f"{name} = {roles[role].title}")
    note = f"Read {sheet.source} ({sheet.form}): {', '.join(found)}."
    if order_is_assumed(roles, spec):
        note += " This order was assumed. If the items come first, set columns: {user: 2, item: 1}."
    if "rating" not in roles:
        note += " With no rating or count, each row is one interaction."
    return note


def _refuse_joined_values(ids: Column, without_rating: Mask) -> None:
    """With a wrong separator in it, a row has two values in one ID, and seems to be unrated."""
    known = set(ids.labels[np.unique(ids.codes[~without_rating])])
    if any(_ANY_SEPARATOR.search(label) for label in known):
        return
    joined = []
    for label in ids.labels:
        first, *others = _ANY_SEPARATOR.split(label)
        joined.append(bool(others) and (first in known or is_number(first)))
    ids.refuse_labels(
        np.array(joined, bool),
        "{} looks like two values with the wrong separator between them, and the row has no "
        "rating. Correct it, or write NA as its rating.",
    )


def _with_times(entries: Entries, column: Column, is_stated: bool) -> Entries:
    """Add the times. If they cannot be read, that is an error only if the config names them."""
    try:
        times = read_times(column)
    except DataError as error:
        if is_stated:
            raise
        entries = entries.with_note(f"The times in {column.title} are not used. {error}")
        return replace(entries, time_problem=str(error))
    unknown = int(np.count_nonzero(np.isnan(times)))
    if unknown:
        entries = entries.with_note(f"No time in {counted(unknown, 'row')}.")
    if unknown == len(times):
        return entries

    name = plain(column.name)
    low, high = np.nanmin(times), np.nanmax(times)
    # A spreadsheet saves a date without its format as the number of days since 1900.
    could_be_days = low >= _DAYS_FROM_1900_TO_1970 and high < 3 * _DAYS_FROM_1900_TO_1970
    if could_be_days and re.search("date|time", name):
        times = (times - _DAYS_FROM_1900_TO_1970) * 86_400
        low, high = np.nanmin(times), np.nanmax(times)
        note = f"The times in {column.title} are read as a spreadsheet's days since 1900."
        entries = entries.with_note(note)
    # Small numbers may be days, years or ranks, which give only an order.
    are_seconds = name in ("timestamp", "time") or bool(max(-low, high) > 1e6)
    return replace(entries, times=times, times_are_seconds=are_seconds)


def _with_time_of_day(entries: Entries) -> Entries:
    """Add a column such as "14:05:33" to times that are whole days."""
    if entries.times is None or not entries.times_are_seconds:
        return entries
    for column in entries.other_columns:
        if column is not entries.time_column and "time" in plain(column.name):
            seconds = seconds_of_day(column)
            if seconds is not None and not np.nan_to_num(entries.times % 86_400).any():
                entries = replace(entries, times=entries.times + seconds)
                return entries.with_note(f"The time of day is from {column.title}.")
    return entries


def _is_header(rows: list[Row], spec: DatasetSpec) -> bool | None:
    """Whether the first row is a header, or None if it could be either."""
    if any(isinstance(reference, str) for reference in spec.columns.stated.values()):
        return True
    first = rows[0].cells[: rows[0].width]
    if len(first) == 2:
        return _is_header_of_pairs(first, rows[1:])
    numbered = [str(i) for i in range(len(first))]  # pandas writes these for columns without names
    if len(first) >= 3 and first == numbered:
        return None
    if len(first) >= 3 and first == ["", *numbered[:-1]]:  # with the blank above its index
        return True

    could_be_rating = first
    if isinstance(spec.columns.rating, int):
        could_be_rating = first[spec.columns.rating - 1 : spec.columns.rating]
    coding = Coding(spec)
    if any(cell and coding.value(cell) is not None for cell in could_be_rating):
        return False
    if any(map(looks_like_date, first)):
        return False
    # The row has words, so it is a header, unless they are IDs beside a blank or mistyped rating.
    if len(first) < 3:
        return False
    if any(map(role_of, first)):
        return True
    return not is_number(first[0]) and not _recurs_below(first, rows[1:])


def _is_header_of_pairs(first: list[str], rows: list[Row]) -> bool | None:
    """With two columns there is no rating to go by, so the row is compared with those below."""
    if any(role_of(cell) or (names_id(cell) and not _has_digit(cell)) for cell in first):
        return not _recurs_below(first, rows)
    columns = [[row.cells[i] for row in rows if len(row.cells) > i] for i in (0, 1)]
    if first == ["0", "1"]:  # pandas writes these for columns without names
        all_are_numbers = all(is_number(cell) for column in columns for cell in column)
        return None if all_are_numbers else True
    if any(map(is_number, first)) or _recurs_below(first, rows) or not rows:
        return False
    for cell, below in zip(first, columns, strict=True):
        if all(map(is_number, below)) or (all(map(_has_digit, below)) and not _has_digit(cell)):
            return True
    if any(map(_has_digit, first)) and all(any(map(_has_digit, column)) for column in columns):
        return False
    return None


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _recurs_below(cells: list[str], rows: list[Row]) -> bool:
    """Whether one of the cells is also in its column in one of the rows."""
    for row in rows:
        if any(cell and cell == below for cell, below in zip(cells, row.cells, strict=False)):
            return True
    return False


def _timestamp_index(names: list[str], rows: list[Row], spec: DatasetSpec) -> int | None:
    """The column to parse as numbers. Timestamps are nearly all distinct, so text would be slow."""
    stated = spec.columns.stated
    others = [stated.get(role) for role in ROLES if role != "timestamp"]
    claimed = {plain(str(reference)) for reference in others}
    for i, name in enumerate(names):
        is_time = role_of(name) == "timestamp" or stated.get("timestamp") in (name, i + 1)
        if is_time and claimed.isdisjoint([plain(name), str(i + 1)]):
            return i
    if spec.ignore or str(len(names)) in claimed or any(names):
        return None
    if len(names) == 4:
        return 3
    if len(names) == 3 and all((number(row.cells[-1]) or 0) > EARLIEST_TIMESTAMP for row in rows):
        return 2
    return None
