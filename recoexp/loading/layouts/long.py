"""Files and frames with a row for each rating."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from recoexp.arrays import Mask
from recoexp.data.dataset import ONLY_AN_ORDER
from recoexp.loading.formats.header import Expectation, Row
from recoexp.loading.formats.reader import FileOrFrame, read_table
from recoexp.loading.ids import anonymous_rows, check_ids, refuse_lists
from recoexp.loading.layouts.roles import ROLES, find_roles, order_is_assumed
from recoexp.loading.names import may_name_moment, names_id, names_moment, names_quantity, role_of
from recoexp.loading.numbers import Coding, has_digit, is_number, number, read_ratings
from recoexp.loading.reading import Reading, Roles, ones, own_values, require_ratings
from recoexp.loading.spec import DatasetSpec
from recoexp.loading.table import (
    Heading,
    Table,
    as_text,
    compact,
    is_blank,
    labels_of,
    matching,
    plain,
    refuse_rows,
)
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


def read_long(source: FileOrFrame, spec: DatasetSpec) -> Reading:
    table = read_long_table(source, spec)
    del source  # frees a file's bytes
    return ratings_in_rows(table, find_roles(table, spec), spec)


def read_long_table(source: FileOrFrame, spec: DatasetSpec) -> Table:
    expected = Expectation(
        "ratings",
        list(spec.columns.stated.values()),
        is_header=lambda rows: _is_header(rows, spec),
        numeric=lambda names, rows: _timestamp_index(names, rows, spec),
        layout="long",
    )
    return read_table(source, spec, expected)


def ratings_in_rows(table: Table, roles: Roles, spec: DatasetSpec, unit: str = "row") -> Reading:
    """The rows that have a user and a rating. Without ratings, each row counts 1."""
    left_out = {}
    users = as_text(table[roles["user"]])
    is_anonymous = anonymous_rows(users, spec.anonymous)
    if is_anonymous.all():
        table.refuse("anonymous leaves no row.")
    if is_anonymous.any():
        left_out["anonymous"] = int(is_anonymous.sum())
        table = table.take(np.flatnonzero(~is_anonymous))
        users = as_text(table[roles["user"]])
    items = as_text(table[roles["item"]])
    check_ids(table, users, "user")
    check_ids(table, items, "item")

    if "rating" in roles:
        values = read_ratings(table[roles["rating"]], spec, spec.stated_scale)
        unrated = left_out["unrated"] = int(np.count_nonzero(values.isna()))
        require_ratings(table, len(table) - unrated, len(table), "row")
        if unrated and table.separator:
            _refuse_joined_values(users, is_blank(table[roles["rating"]]))
            _refuse_joined_values(items, is_blank(table[roles["rating"]]))
    else:
        values = ones(len(table))
        _refuse_repeated_header(users, items)
    if not spec.states_long_layout:
        refuse_lists(items, spec.layout)

    used = [column for role, column in roles.items() if role != "timestamp"]
    reading = Reading(
        table,
        pd.DataFrame({"user": users.array, "item": items.array, "rating": values}, copy=False),
        roles,
        other_columns=[column for column in table.columns if column not in used],
        notes=(_note(table, roles, spec),),
        unit=unit,
        left_out=left_out,
        frame_ids=own_values(table, roles),
    )
    if "timestamp" in roles:
        _refuse_time_as_rating(table, roles, values)
        reading = _with_times(reading, spec.time_format)
    elif spec.time_format:
        table.refuse("time_format needs times. Name their column, as in columns: {timestamp: 4}.")
    if left_out.get("unrated"):
        return replace(reading, ratings=reading.ratings[values.notna()])
    return reading


def _note(table: Table, roles: Roles, spec: DatasetSpec) -> str:
    read = f"Read {table.source} ({table.form})"
    if spec.layout == "lists" and not table.has_header and len(roles) == len(table.columns) == 2:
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


def _refuse_joined_values(ids: pd.Series, without_rating: Mask) -> None:
    """With a wrong separator in it, a row has two values in one ID, and seems to be unrated."""
    known = set(labels_of(compact(ids[~without_rating])))
    if any(_ANY_SEPARATOR.search(label) for label in known):
        return

    def is_joined(label: str) -> bool:
        first, *others = _ANY_SEPARATOR.split(label)
        return bool(others) and (first in known or is_number(first))

    refuse_rows(
        ids,
        matching(ids, is_joined),
        "{} looks like two values with the wrong separator between them, and the row has no "
        "rating. Correct it, or write NA as its rating.",
    )


def _refuse_repeated_header(users: pd.Series, items: pd.Series) -> None:
    """Where there are ratings, such a row is found by the word that it has for one."""
    user_name, item_name = users.name.name, items.name.name
    if user_name and item_name:
        is_header = (users.array == user_name) & (items.array == item_name)
        refuse_rows(users, is_header, "this row repeats the header. Remove it.")


def _refuse_time_as_rating(table: Table, roles: Roles, values: pd.Categorical) -> None:
    if values.categories.max() > EARLIEST_TIMESTAMP:
        refuse_rows(
            table[roles["rating"]],
            (np.asarray(values) > EARLIEST_TIMESTAMP) & is_blank(table[roles["timestamp"]]),
            "the rating {} looks like the row's timestamp. A value before it is absent: add it.",
        )


def _with_times(reading: Reading, time_format: str | None) -> Reading:
    table, roles = reading.table, reading.roles
    times, number_format = read_times(table[roles["timestamp"]], time_format)
    notes = reading.notes
    unknown = int(np.count_nonzero(np.isnan(times)))
    if unknown:
        notes += (f"No time in {counted(unknown, reading.unit)}.",)
    if unknown == len(times):
        roles = {role: column for role, column in roles.items() if role != "timestamp"}
        return replace(reading, roles=roles, notes=notes)

    remarks = ""
    if number_format == SPREADSHEET_DAYS:
        remarks += " They are read as a spreadsheet's days since 1900."
    if number_format == "s" and not time_format and np.nanmax(times) < EARLIEST_TIMESTAMP:
        remarks += " If they are no seconds since 1970, only their order holds."
    if number_format == ONLY_AN_ORDER:
        remarks += " They give only an order. If they count from 1970, set time_format."
    else:
        clock = _clock_column(reading)
        if clock is not None and not np.nan_to_num(times % 86_400).any():
            times = times + seconds_of_day(table[clock])
            remarks += f" The time of day is from {clock.title}."
    notes += (f"The times run {span_of(times, number_format)}.{remarks}",)
    ratings = reading.ratings.assign(time=pd.Series(times, copy=False))
    return replace(reading, ratings=ratings, notes=notes, time_format=number_format)


def _clock_column(reading: Reading) -> Heading | None:
    """A column of values such as "14:05:33" that follows the dates, or is named as a time."""
    dates = reading.roles["timestamp"]
    for column in reading.other_columns:
        is_beside = column.position == dates.position + 1 and not names_quantity(column.name)
        is_named = may_name_moment(column.name) or plain(column.name).startswith("time")
        could_be_it = is_beside or is_named or not column.name
        if could_be_it and holds_clock_times(reading.table.samples[column]):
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
