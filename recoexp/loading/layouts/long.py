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
from recoexp.loading.layouts.roles import (
    EARLIEST_TIMESTAMP,
    REQUIRED,
    ROLES,
    find_roles,
    order_is_assumed,
)
from recoexp.loading.names import role_of
from recoexp.loading.numbers import Coding, is_number, read_ratings
from recoexp.loading.sheet import Column, Sheet, plain
from recoexp.loading.spec import DatasetSpec
from recoexp.loading.times import read_times
from recoexp.wording import counted

_DAYS_FROM_1900_TO_1970 = 25_569
_ANY_SEPARATOR = re.compile(r"[\s,;|]+")


def read_long(source: FileOrFrame, spec: DatasetSpec) -> Entries:
    expected = Expectation(
        "ratings",
        list(spec.columns.stated.values()),
        is_header=lambda rows: _is_header(rows, spec),
        numeric=lambda names: _timestamp_index(names, spec),
        layout="long",
    )
    return long_entries(read_sheet(source, spec, expected), spec)


def long_entries(sheet: Sheet, spec: DatasetSpec) -> Entries:
    """An entry for each row that has a rating."""
    roles = find_roles(sheet, spec)
    users, items, rating = roles["user"].as_text(), roles["item"].as_text(), roles["rating"]
    check_ids(sheet, users, "user")
    check_ids(sheet, items, "item")
    ratings = read_ratings(rating, spec, spec.stated_scale)
    rated = ratings.known()
    rated_count = int(np.count_nonzero(rated))
    require_ratings(sheet, rated_count, len(sheet), "row")
    unrated = len(sheet) - rated_count
    if unrated and sheet.separator:
        _refuse_joined_values(users, rating.blank)
        _refuse_joined_values(items, rating.blank)

    required = [roles[role] for role in REQUIRED]
    other_columns = tuple(column for column in sheet.columns if column not in required)
    notes = (_note(sheet, roles, spec),)
    entries = Entries(sheet, users, items, ratings, other_columns, "row", unrated, notes)
    if "timestamp" in roles:
        could_be_time = ratings.by_code > EARLIEST_TIMESTAMP
        if could_be_time.any():
            rating.refuse(
                rating.rows_with(could_be_time) & roles["timestamp"].blank,
                "the rating {} looks like the row's timestamp. "
                "A value before it is absent: add it.",
            )
        entries = _with_times(entries, roles["timestamp"], is_stated=bool(spec.columns.timestamp))
    if unrated:
        return entries.take(np.flatnonzero(rated))
    return entries


def _note(sheet: Sheet, roles: dict[str, Column], spec: DatasetSpec) -> str:
    found = ", ".join(f"{role} = {roles[role].title}" for role in ROLES if role in roles)
    note = f"Read {sheet.source} ({sheet.form}): {found}."
    if order_is_assumed(roles, spec):
        note += " This order was assumed. If the items come first, set columns: {user: 2, item: 1}."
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


def _is_header(rows: list[Row], spec: DatasetSpec) -> bool | None:
    """Whether the first row is a header, or None if it could be either."""
    if any(isinstance(reference, str) for reference in spec.columns.stated.values()):
        return True
    first = rows[0].cells[: rows[0].width]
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
    # The row has words, so it is a header, unless they are IDs beside a blank or mistyped rating.
    if len(first) < 3:
        return False
    if any(map(role_of, first)):
        return True
    return not is_number(first[0]) and not _recurs_below(first, rows[1:])


def _recurs_below(cells: list[str], rows: list[Row]) -> bool:
    """Whether one of the cells is also in its column in one of the rows."""
    for row in rows:
        if any(cell and cell == below for cell, below in zip(cells, row.cells, strict=False)):
            return True
    return False


def _timestamp_index(names: list[str], spec: DatasetSpec) -> int | None:
    """The column to parse as numbers. Timestamps are nearly all distinct, so text would be slow."""
    stated = spec.columns.stated
    required = [stated.get(role) for role in REQUIRED]
    if not any(names):
        if len(names) == 4 and 4 not in required and not spec.ignore:
            return 3
        return None
    claimed = {plain(str(reference)) for reference in required}
    for i, name in enumerate(names):
        is_time = role_of(name) == "timestamp" or stated.get("timestamp") in (name, i + 1)
        if is_time and claimed.isdisjoint([plain(name), str(i + 1)]):
            return i
    return None
