"""Files with a row for each rating."""

import re
from dataclasses import replace

import numpy as np

from recoexp.arrays import Floats, Mask
from recoexp.errors import DataError
from recoexp.loading.entries import Entries, check_ids, require_ratings
from recoexp.loading.formats.frames import InputFrame
from recoexp.loading.formats.raw import Row
from recoexp.loading.formats.reader import Expectation, read_sheet
from recoexp.loading.formats.sources import Source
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

_DAYS_TO_1970 = 25_569
_ANY_SEPARATOR = re.compile(r"[\s,;|]+")


def read_long(source: Source | InputFrame, spec: DatasetSpec) -> Entries:
    expected = Expectation(
        "ratings",
        list(spec.columns.stated.values()),
        lambda rows: _is_header(rows, spec),
        lambda names: _time_index(names, spec),
        layout="long",
    )
    return long_entries(read_sheet(source, spec, expected), spec)


def long_entries(sheet: Sheet, spec: DatasetSpec) -> Entries:
    roles = find_roles(sheet, spec)
    users, items, rating = roles["user"].as_text(), roles["item"].as_text(), roles["rating"]
    if sheet.separator:
        rating = rating.as_text()
    check_ids(sheet, users, "user")
    check_ids(sheet, items, "item")
    values = read_ratings(rating, spec, spec.stated_scale)
    rated = ~np.isnan(values)
    require_ratings(sheet.source, int(rated.sum()), len(sheet), "row")
    if sheet.separator and not rated.all():
        for ids in (users, items):
            _refuse_joined_values(ids, rating.blank)
    found = ", ".join(f"{role} = {roles[role].title}" for role in ROLES if role in roles)
    others = tuple(each for each in sheet.columns if each not in [roles[r] for r in REQUIRED])
    rows = np.arange(len(sheet), dtype=np.int32)
    note = f"Read {sheet.source} ({sheet.form}): {found}."
    if order_is_assumed(roles, spec):
        note += " This order was assumed. If the items come first, set columns: {user: 2, item: 1}."
    notes = (note,)
    entries = Entries(sheet, users, items, values, rows, others, "row", int((~rated).sum()), notes)
    if "timestamp" in roles:
        rating.refuse(
            (values > EARLIEST_TIMESTAMP) & roles["timestamp"].blank,
            "the rating {} looks like the row's timestamp. A value before it is absent: add it.",
        )
        entries = _with_times(entries, roles["timestamp"], stated=bool(spec.columns.timestamp))
    return entries if rated.all() else entries.take(np.flatnonzero(rated))


def _refuse_joined_values(ids: Column, without_rating: Mask) -> None:
    """With a wrong separator in it, a row has two values in one ID, and seems to be unrated."""
    known = set(ids.labels[np.unique(ids.codes[~without_rating])])
    if any(_ANY_SEPARATOR.search(label) for label in known):
        return
    joined = []
    for label in ids.labels:
        first, *others = _ANY_SEPARATOR.split(label)
        joined.append(bool(others) and (first in known or is_number(first)))
    ids.refuse(
        ids.rows_with(np.array(joined, bool)),
        "{} looks like two values with the wrong separator between them, and the row has no "
        "rating. Correct it, or write NA as its rating.",
    )


def _with_times(entries: Entries, column: Column, stated: bool) -> Entries:
    try:
        times = read_times(column)
    except DataError as error:
        if stated:
            raise
        note = f"The times in {column.title} are not used. {error}"
        return replace(entries, notes=(*entries.notes, note), time_problem=str(error))
    if unknown := int(np.isnan(times).sum()):
        entries = replace(entries, notes=(*entries.notes, f"No time in {counted(unknown, 'row')}."))
    if unknown == len(times):
        return entries
    if re.search("date|time", plain(column.name)) and _are_day_numbers(times):
        times = (times - _DAYS_TO_1970) * 86_400
        note = f"The times in {column.title} are read as a spreadsheet's days since 1900."
        entries = replace(entries, notes=(*entries.notes, note))
    return replace(entries, times=times, dated=_are_moments(column, times))


def _are_day_numbers(times: Floats) -> bool:
    """A spreadsheet saves a date without its format as the days since 1900."""
    return bool(np.nanmin(times) >= _DAYS_TO_1970 and np.nanmax(times) < 3 * _DAYS_TO_1970)


def _are_moments(column: Column, times: Floats) -> bool:
    """Small numbers may be days, years or ranks: they give an order, and no seconds."""
    return plain(column.name) in ("timestamp", "time") or bool(np.nanmax(np.abs(times)) > 1e6)


def _is_header(rows: list[Row], spec: DatasetSpec) -> bool | None:
    first = rows[0].cells[: rows[0].width]
    if any(isinstance(each, str) for each in spec.columns.stated.values()):
        return True
    if first == [str(i) for i in range(len(first))] and len(first) >= 3:
        return None  # what pandas writes for columns without names
    if first == ["", *map(str, range(len(first) - 1))] and len(first) >= 3:
        return True  # the same, after the blank above its index
    coding = Coding(spec)
    position = spec.columns.rating
    rating = first[position - 1 : position] if isinstance(position, int) else first
    if any(cell and coding.value(cell) is not None for cell in rating):
        return False
    # Words only, so a header, unless they are IDs with a rating that is blank or mistyped.
    below = {(i, cell) for row in rows[1:] for i, cell in enumerate(row.cells) if cell}
    if any(map(role_of, first)) and rows[0].width >= 3:
        return True
    return rows[0].width >= 3 and not below & set(enumerate(first)) and not is_number(first[0])


def _time_index(names: list[str], spec: DatasetSpec) -> int | None:
    """Timestamps are nearly all distinct, which makes them slow to read as text."""
    stated = spec.columns.stated
    if not any(names):
        unclaimed = 4 not in [stated.get(role) for role in REQUIRED] and not spec.ignore
        return 3 if len(names) == 4 and unclaimed else None
    claimed = {plain(str(stated.get(role))) for role in REQUIRED}
    for i, name in enumerate(names):
        is_time = role_of(name) == "timestamp" or stated.get("timestamp") in (name, i + 1)
        if is_time and not claimed & {plain(name), str(i + 1)}:
            return i
    return None
