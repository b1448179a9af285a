"""Files and frames with a row for each rating."""

import re
from dataclasses import replace

import numpy as np

from recoexp.arrays import Array, Mask
from recoexp.data.dataset import ONLY_AN_ORDER
from recoexp.loading.entries import Entries, require_ratings
from recoexp.loading.formats.header import Expectation
from recoexp.loading.formats.reader import FileOrFrame, read_sheet
from recoexp.loading.formats.rows import Row
from recoexp.loading.ids import anonymous_rows, check_ids, refuse_lists
from recoexp.loading.layouts.roles import ROLES, Roles, find_roles, order_is_assumed
from recoexp.loading.names import may_name_moment, names_id, names_moment, names_quantity, role_of
from recoexp.loading.numbers import CodedValues, Coding, has_digit, is_number, number, read_ratings
from recoexp.loading.sheet import Column, Sheet, plain
from recoexp.loading.spec import DatasetSpec
from recoexp.loading.times import (
    EARLIEST_TIMESTAMP,
    SPREADSHEET_DAYS,
    holds_clock_times,
    looks_like_date,
    read_times,
    seconds_of_day,
    span_of,
)
from recoexp.wording import counted

_ANY_SEPARATOR = re.compile(r"[\s,;|]+")


def read_long(source: FileOrFrame, spec: DatasetSpec) -> Entries:
    return long_entries(read_long_sheet(source, spec), spec)


def read_long_sheet(source: FileOrFrame, spec: DatasetSpec) -> Sheet:
    expected = Expectation(
        "ratings",
        list(spec.columns.stated.values()),
        is_header=lambda rows: _is_header(rows, spec),
        numeric=lambda names, rows: _timestamp_index(names, rows, spec),
        layout="long",
    )
    return read_sheet(source, spec, expected)


def long_entries(sheet: Sheet, spec: DatasetSpec) -> Entries:
    return entries_in(sheet, find_roles(sheet, spec), spec, "row")


def entries_in(sheet: Sheet, roles: Roles, spec: DatasetSpec, unit: str) -> Entries:
    """An entry for each row that has a user and a rating. Without ratings, each row counts 1."""
    users = roles["user"].as_text()
    is_anonymous = anonymous_rows(users, spec.anonymous)
    if is_anonymous.all():
        sheet.refuse("anonymous leaves no row.")
    if is_anonymous.any():
        sheet, roles = with_rows(sheet, roles, np.flatnonzero(~is_anonymous))
        users = roles["user"].as_text()
    items, rating = roles["item"].as_text(), roles.get("rating")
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
    if not spec.states_long_layout:
        refuse_lists(items, spec.layout)

    used = [column for role, column in roles.items() if role != "timestamp"]
    entries = Entries(
        sheet,
        users,
        items,
        ratings,
        other_columns=tuple(column for column in sheet.columns if column not in used),
        unit=unit,
        unrated=unrated,
        notes=(_note(sheet, roles, spec),),
        anonymous=int(np.count_nonzero(is_anonymous)),
        value_name=None if rating is None else rating.name,
    )
    if "timestamp" in roles:
        could_be_time = ratings.by_code > EARLIEST_TIMESTAMP
        if rating is not None and could_be_time.any():
            rating.refuse(
                rating.rows_with(could_be_time) & roles["timestamp"].blank,
                "the rating {} looks like the row's timestamp. "
                "A value before it is absent: add it.",
            )
        entries = _with_times(entries, roles["timestamp"], spec.time_format)
    elif spec.time_format:
        sheet.refuse("time_format needs times. Name their column, as in columns: {timestamp: 4}.")
    if unrated:
        return entries.take(np.flatnonzero(rated))
    return entries


def with_rows(sheet: Sheet, roles: Roles, rows: Array) -> tuple[Sheet, Roles]:
    """These rows of the sheet, and its roles among the new columns."""
    taken = sheet.take(rows)
    new_columns = dict(zip(sheet.columns, taken.columns, strict=True))
    return taken, {role: new_columns[column] for role, column in roles.items()}


def _note(sheet: Sheet, roles: Roles, spec: DatasetSpec) -> str:
    read = f"Read {sheet.source} ({sheet.form})"
    if spec.layout == "lists" and not sheet.has_header and len(roles) == len(sheet.columns) == 2:
        return f"{read}: each listed item is one interaction."
    found = []
    for role in ROLES:
        if role in roles:
            name = "count" if role == "rating" and spec.has_counts else role
            found.append(f"{name} = {roles[role].title}")
    note = f"{read}: {', '.join(found)}."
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


def _with_times(entries: Entries, column: Column, time_format: str | None) -> Entries:
    times, number_format = read_times(column, time_format)
    unknown = int(np.count_nonzero(np.isnan(times)))
    if unknown:
        entries = entries.with_note(f"No time in {counted(unknown, entries.unit)}.")
    if unknown == len(times):
        return entries

    remarks = ""
    if number_format == SPREADSHEET_DAYS:
        remarks += " They are read as a spreadsheet's days since 1900."
    if number_format == "s" and not time_format and np.nanmax(times) < EARLIEST_TIMESTAMP:
        remarks += " If they are no seconds since 1970, only their order holds."
    if number_format == ONLY_AN_ORDER:
        remarks += " They give only an order. If they count from 1970, set time_format."
    else:
        clock = _clock_column(entries, column)
        if clock is not None and not np.nan_to_num(times % 86_400).any():
            times = times + seconds_of_day(clock)
            remarks += f" The time of day is from {clock.title}."
    entries = entries.with_note(f"The times run {span_of(times, number_format)}.{remarks}")
    return replace(entries, times=times, time_column=column, time_format=number_format)


def _clock_column(entries: Entries, dates: Column) -> Column | None:
    """A column of values such as "14:05:33" that follows the dates, or is named as a time."""
    for column in entries.other_columns:
        is_beside = column.position == dates.position + 1 and not names_quantity(column.name)
        is_named = may_name_moment(column.name) or plain(column.name).startswith("time")
        if (is_beside or is_named or not column.name) and holds_clock_times(column):
            return column
    return None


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
    if any(role_of(cell) or (names_id(cell) and not has_digit(cell)) for cell in first):
        return not _recurs_below(first, rows)
    columns = [[row.cells[i] for row in rows if len(row.cells) > i] for i in (0, 1)]
    if first == ["0", "1"]:  # pandas writes these for columns without names
        all_are_numbers = all(is_number(cell) for column in columns for cell in column)
        return None if all_are_numbers else True
    if any(map(is_number, first)) or _recurs_below(first, rows) or not rows:
        return False
    for cell, below in zip(first, columns, strict=True):
        if all(map(is_number, below)) or (all(map(has_digit, below)) and not has_digit(cell)):
            return True
    if any(map(has_digit, first)) and all(any(map(has_digit, column)) for column in columns):
        return False
    return None


def _recurs_below(cells: list[str], rows: list[Row]) -> bool:
    """Whether one of the cells is also in its column in one of the rows."""
    for row in rows:
        if any(cell and cell == below for cell, below in zip(cells, row.cells, strict=False)):
            return True
    return False


def _timestamp_index(names: list[str], rows: list[Row], spec: DatasetSpec) -> int | None:
    """The column to parse as numbers. Timestamps are nearly all distinct, so text would be slow."""
    if "%" in (spec.time_format or ""):
        return None
    stated = spec.columns.stated
    others = [stated.get(role) for role in ROLES if role != "timestamp"]
    claimed = {plain(str(reference)) for reference in others}
    for i, name in enumerate(names):
        is_time = role_of(name) == "timestamp" or stated.get("timestamp") in (name, i + 1)
        is_time |= "timestamp" not in stated and names_moment(name) and _are_large(rows, i)
        if is_time and claimed.isdisjoint([plain(name), str(i + 1)]):
            return i
    if spec.ignore or str(len(names)) in claimed or any(names):
        return None
    if len(names) in (3, 4) and _are_large(rows, len(names) - 1):
        return len(names) - 1
    return None


def _are_large(rows: list[Row], index: int) -> bool:
    """Whether the cells at this index are all numbers as large as timestamps."""
    cells = [row.cells[index] if index < len(row.cells) else "" for row in rows]
    return all((number(cell) or 0) > EARLIEST_TIMESTAMP for cell in cells)
