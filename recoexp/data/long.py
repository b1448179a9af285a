"""Files with a row for each rating."""

from dataclasses import replace
from typing import NoReturn

import numpy as np

from recoexp.data.entries import Entries, check_ids, require_ratings
from recoexp.data.grid import Row
from recoexp.data.names import named_as, names_rows, role_of
from recoexp.data.numbers import Coding, is_number, read_ratings
from recoexp.data.reader import Expectation, read_sheet
from recoexp.data.scale import Floats
from recoexp.data.sheet import Column, Sheet, counted, plain
from recoexp.data.sources import Source
from recoexp.data.spec import DatasetSpec
from recoexp.data.times import read_times
from recoexp.errors import DataError

_REQUIRED = ("user", "item", "rating")
_ROLES = (*_REQUIRED, "timestamp")
_EARLIEST_TIMESTAMP = 1e8  # 1973
_DAYS_TO_1970 = 25_569


def read_long(source: Source, spec: DatasetSpec) -> Entries:
    expected = Expectation(
        "ratings",
        list(spec.columns.stated.values()),
        lambda rows: _is_header(rows, spec),
        lambda names: _time_index(names, spec),
    )
    return long_entries(read_sheet(source, spec, expected), spec)


def long_entries(sheet: Sheet, spec: DatasetSpec) -> Entries:
    roles = _find_roles(sheet, spec)
    users, items, rating = (roles[role].as_text() for role in _REQUIRED)
    check_ids(users, "user")
    check_ids(items, "item")
    values = read_ratings(rating, spec, spec.stated_scale)
    rated = ~np.isnan(values)
    require_ratings(sheet.source, int(rated.sum()), len(sheet), "row")
    if not (spec.columns.rating or rating.name) and np.nanmin(values) > _EARLIEST_TIMESTAMP:
        _refuse_unclear(sheet, f"{rating.title} holds timestamps, not ratings")
    found = ", ".join(f"{role} = {roles[role].title}" for role in _ROLES if role in roles)
    others = tuple(each for each in sheet.columns if each not in [roles[r] for r in _REQUIRED])
    rows = np.arange(len(sheet), dtype=np.int32)
    notes = (f"Read {sheet.source} ({sheet.form}): {found}.",)
    entries = Entries(sheet, users, items, values, rows, others, "row", int((~rated).sum()), notes)
    if "timestamp" in roles:
        rating.refuse(
            (values > _EARLIEST_TIMESTAMP) & roles["timestamp"].blank,
            "the rating {} looks like the row's timestamp. A value before it is absent: add it.",
        )
        entries = _with_times(entries, roles["timestamp"], stated=bool(spec.columns.timestamp))
    return entries if rated.all() else entries.take(np.flatnonzero(rated))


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
    if "date" in plain(column.name) and _are_day_numbers(times):
        times = (times - _DAYS_TO_1970) * 86_400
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
        unclaimed = 4 not in [stated.get(role) for role in _REQUIRED] and not spec.ignore
        return 3 if len(names) == 4 and unclaimed else None
    claimed = {plain(str(stated.get(role))) for role in _REQUIRED}
    for i, name in enumerate(names):
        is_time = role_of(name) == "timestamp" or stated.get("timestamp") in (name, i + 1)
        if is_time and not claimed & {plain(name), str(i + 1)}:
            return i
    return None


def _find_roles(sheet: Sheet, spec: DatasetSpec) -> dict[str, Column]:
    roles = {role: sheet.find(to, f"columns.{role}") for role, to in spec.columns.stated.items()}
    if len(set(roles.values())) < len(roles):
        sheet.refuse("columns gives two roles to one column.")
    free = [each for each in sheet.columns if each.name or not each.blank.all()]
    for role in (role for role in _ROLES if role not in roles):
        found = named_as(role, [each for each in free if each not in roles.values()])
        if len(found) > 1 and role in _REQUIRED:
            _refuse_unclear(sheet, f"{found[0].title} or {found[1].title} could be the {role}")
        if len(found) == 1:
            roles[role] = found[0]
    if absent := [role for role in _REQUIRED if role not in roles]:
        if sheet.has_header and len(free) > 3 and names_rows(free[0].name) and _counts_up(free[0]):
            free = free[1:]
        roles = _by_position(sheet, free, roles, absent)
    return roles


def _by_position(
    sheet: Sheet, columns: list[Column], known: dict[str, Column], absent: list[str]
) -> dict[str, Column]:
    unclear = f"cannot tell which column is the {' or the '.join(absent)}"
    if len(columns) != 3 and (len(columns) != 4 or sheet.has_header):
        _refuse_unclear(sheet, unclear)
    if len(columns) == 4 and not known and len(sheet) > 3 and _counts_up(columns[0]):
        _refuse_unclear(sheet, "column 1 could be users or row numbers")
    placed = dict(zip(_ROLES, columns, strict=False))
    if all(placed.get(role) is column for role, column in known.items()):
        return placed
    left = [each for each in columns if each not in known.values()]
    if len(left) != 1 or len(absent) != 1:
        _refuse_unclear(sheet, unclear)
    return known | {absent[0]: left[0]}


def _counts_up(column: Column) -> bool:
    if len(column.labels) != len(column) or not column.is_text:
        return False
    return any(
        all(label == str(i) for i, label in enumerate(column.labels, start)) for start in (0, 1)
    )


def _refuse_unclear(sheet: Sheet, problem: str) -> NoReturn:
    sheet.refuse(
        f"{problem}. The file has {sheet.listing()}. In a config, give names or "
        "positions, as in columns: {user: 1, item: 2, rating: 3}. "
        "For a users × items matrix, set layout: wide."
    )
