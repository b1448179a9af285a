"""Which columns of a long file hold the user, the item, the rating and the time."""

from typing import NoReturn

import numpy as np
import pandas as pd

from recoexp.arrays import Texts
from recoexp.loading.names import named_as, names_id, names_moment, names_quantity, names_rows
from recoexp.loading.numbers import number
from recoexp.loading.sheet import Column, Sheet
from recoexp.loading.spec import DatasetSpec
from recoexp.loading.times import looks_like_date

REQUIRED = ("user", "item", "rating")
ROLES = (*REQUIRED, "timestamp")
EARLIEST_TIMESTAMP = 1e8  # 1973

_SAMPLE = 200
_FEWEST_TO_SHOW_REPEATS = 50  # among this many ratings, some are equal


def find_roles(sheet: Sheet, spec: DatasetSpec) -> dict[str, Column]:
    """The column of each role: as the config states it, or by its name, or by its position."""
    roles = {}
    for role, reference in spec.columns.stated.items():
        roles[role] = sheet.find(reference, f"columns.{role}")
    if len(set(roles.values())) < len(roles):
        sheet.refuse("columns gives two roles to one column.")
    columns = [column for column in sheet.columns if column.name or not column.is_empty]
    roles = _add_by_name(sheet, columns, roles)

    absent = [role for role in REQUIRED if role not in roles]
    if absent:
        may_have_index = sheet.has_header and len(columns) > 3 and names_rows(columns[0].name)
        if may_have_index and _counts_up(columns[0]):
            columns = columns[1:]
        if "rating" in absent:
            _require_a_column_for_ratings(sheet, columns, roles)
        roles = _add_by_position(sheet, columns, roles, absent)
        if "rating" in absent:
            _check_unnamed_rating(sheet, roles["rating"])
    if not spec.columns.rating and _holds_times(roles["rating"], spec):
        _refuse_no_rating(sheet, f"{roles['rating'].title} holds timestamps, not ratings")
    return roles


def order_is_assumed(roles: dict[str, Column], spec: DatasetSpec) -> bool:
    """Whether nothing but their positions tells the users from the items."""
    for role in ("user", "item"):
        if role in spec.columns.stated or named_as(role, [roles[role]]):
            return False
    return True


def _add_by_name(
    sheet: Sheet, columns: list[Column], known: dict[str, Column]
) -> dict[str, Column]:
    roles = dict(known)
    for role in ROLES:
        if role in roles:
            continue
        found = named_as(role, [column for column in columns if column not in roles.values()])
        if len(found) == 1:
            roles[role] = found[0]
        elif found and role in REQUIRED:
            _refuse_unclear(sheet, f"{found[0].title} or {found[1].title} could be the {role}")
    return roles


def _add_by_position(
    sheet: Sheet, columns: list[Column], known: dict[str, Column], absent: list[str]
) -> dict[str, Column]:
    unclear = f"cannot tell which column is the {' or the '.join(absent)}"
    has_usual_width = len(columns) == 3 or (len(columns) == 4 and not sheet.has_header)
    if not has_usual_width:
        _refuse_unclear(sheet, unclear)
    if len(columns) == 4 and not known and len(sheet) > 3 and _counts_up(columns[0]):
        _refuse_unclear(sheet, "column 1 could be users or row numbers")
    placed = dict(zip(ROLES, columns, strict=False))
    if known.get("user") is columns[1] and known.get("item") is columns[0]:
        placed |= {"user": columns[1], "item": columns[0]}
    if all(placed.get(role) is column for role, column in known.items()):
        return placed
    left = [column for column in columns if column not in known.values()]
    if len(left) != 1 or len(absent) != 1:
        _refuse_unclear(sheet, unclear)
    return known | {absent[0]: left[0]}


def _require_a_column_for_ratings(
    sheet: Sheet, columns: list[Column], known: dict[str, Column]
) -> None:
    """Refuse a sheet whose columns are used up by the IDs, a time and row numbers."""
    if len(columns) == 2:
        _refuse_no_rating(sheet, "it has only two columns with values")
    if len(columns) != 3:
        return
    if "timestamp" in known:
        _refuse_no_rating(sheet, f"{known['timestamp'].title} holds timestamps, not ratings")
    first, second, _ = columns
    if first in known.values():
        return
    if sheet.has_header:
        # The index that pandas and R write has no name, and need not be in order.
        if names_rows(first.name) and len(first.labels) == len(sheet) > 3:
            _refuse_no_rating(sheet, f"{first.title} holds row numbers, which leaves two columns")
    elif len(sheet) > 3 and len(second.labels) > 1 and _counts_up(first):
        _refuse_unclear(sheet, "column 1 could be users, or row numbers in a file with no rating")


def _check_unnamed_rating(sheet: Sheet, column: Column) -> None:
    """Refuse a column that only its position makes the rating, if it looks like something else."""
    is_binary = len(column.labels) == 2 and set(column.as_text().labels) == {"0", "1"}
    if names_quantity(column.name) or is_binary:
        return
    if names_moment(column.name):
        _refuse_no_rating(sheet, f"{column.title} is named as a time, not as a rating")
    if column.name and (names_rows(column.name) or names_id(column.name)):
        _refuse_no_rating(sheet, f"{column.title} is named as a row number or an ID")
    # A few ratings may count up by chance, so a short column also needs an index's blank name.
    has_blank_name = sheet.has_header and not column.name
    if (len(sheet) > 5 or has_blank_name) and _counts_up(column):
        _refuse_no_rating(sheet, f"{column.title} holds row numbers, not ratings")
    if len(sheet) >= _FEWEST_TO_SHOW_REPEATS and _are_distinct_whole_numbers(column):
        reason = (
            f"{column.title} hardly ever repeats a value, so it looks like times or row numbers"
        )
        _refuse_no_rating(sheet, reason)


def _are_distinct_whole_numbers(column: Column) -> bool:
    if len(column.labels) < 0.9 * len(column):
        return False
    return all(text.removesuffix(".0").isdigit() for text in _first_values(column))


def _first_values(column: Column) -> Texts:
    """The text of the first cells that are not blank."""
    rows = np.arange(min(len(column), _SAMPLE))
    if column.blank_labels.any():
        rows = np.flatnonzero(~column.blank)[:_SAMPLE]
    first = column.take(rows).compact().as_text()
    return first.labels[first.codes]


def _holds_times(column: Column, spec: DatasetSpec) -> bool:
    """Whether most values are dates, or seconds or finer units since 1970."""
    if spec.scale or (names_quantity(column.name) and not named_as("rating", [column])):
        return False
    sample = _first_values(column)
    numbers = np.array([number(text) for text in sample], float)
    is_time = numbers > EARLIEST_TIMESTAMP
    is_time |= np.array([looks_like_date(text) for text in sample], bool)
    is_time &= ~np.isin(sample, [*(spec.values or {})])
    eight_digits = sample[(numbers > 1970_00_00) & (numbers < 2100_00_00)]
    days = pd.to_datetime(eight_digits, format="%Y%m%d", errors="coerce")
    return bool(is_time.sum() + days.notna().sum() > len(sample) / 2)


def _counts_up(column: Column) -> bool:
    """Whether the column numbers the rows, from 0 or from 1."""
    if len(column.labels) != len(column) or column.text_at(0) not in ("0", "1"):
        return False
    values = column.labels[column.codes]
    start = int(column.text_at(0))
    if column.is_text:
        return all(text == str(number) for number, text in enumerate(values, start))
    is_from_frame = column.originals is not None  # a file's floats are its timestamps
    return is_from_frame and np.array_equal(values, np.arange(start, start + len(values)))


def _refuse_no_rating(sheet: Sheet, reason: str) -> NoReturn:
    sheet.refuse(
        f"there is no rating in this {sheet.noun}: {reason}. Pairs of a user and an item without a "
        "rating are interactions, which recoexp cannot yet judge. "
        f"The {sheet.noun} has {sheet.listing()}. If it does hold ratings, say in a config which "
        "column is the rating, as in columns: {user: 1, item: 2, rating: 3}. "
        "For a users × items matrix, set layout: wide."
    )


def _refuse_unclear(sheet: Sheet, problem: str) -> NoReturn:
    sheet.refuse(
        f"{problem}. The {sheet.noun} has {sheet.listing()}. In a config, give names or "
        "positions, as in columns: {user: 1, item: 2, rating: 3}. "
        "For a users × items matrix, set layout: wide."
    )
