"""Which columns of a long file hold the user, the item, the rating and the time."""

from typing import NoReturn

import numpy as np
import pandas as pd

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
    roles = {role: sheet.find(to, f"columns.{role}") for role, to in spec.columns.stated.items()}
    if len(set(roles.values())) < len(roles):
        sheet.refuse("columns gives two roles to one column.")
    free = [each for each in sheet.columns if each.name or not each.blank.all()]
    for role in (role for role in ROLES if role not in roles):
        found = named_as(role, [each for each in free if each not in roles.values()])
        if len(found) > 1 and role in REQUIRED:
            _refuse_unclear(sheet, f"{found[0].title} or {found[1].title} could be the {role}")
        if len(found) == 1:
            roles[role] = found[0]
    absent = [role for role in REQUIRED if role not in roles]
    if absent:
        if sheet.has_header and len(free) > 3 and names_rows(free[0].name) and _counts_up(free[0]):
            free = free[1:]
        if "rating" in absent:
            _require_a_column_for_ratings(sheet, free, roles)
        roles = _by_position(sheet, free, roles, absent)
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


def _by_position(
    sheet: Sheet, columns: list[Column], known: dict[str, Column], absent: list[str]
) -> dict[str, Column]:
    unclear = f"cannot tell which column is the {' or the '.join(absent)}"
    if len(columns) != 3 and (len(columns) != 4 or sheet.has_header):
        _refuse_unclear(sheet, unclear)
    if len(columns) == 4 and not known and len(sheet) > 3 and _counts_up(columns[0]):
        _refuse_unclear(sheet, "column 1 could be users or row numbers")
    placed = dict(zip(ROLES, columns, strict=False))
    if known.get("user") is columns[1] and known.get("item") is columns[0]:
        placed |= {"user": columns[1], "item": columns[0]}
    if all(placed.get(role) is column for role, column in known.items()):
        return placed
    left = [each for each in columns if each not in known.values()]
    if len(left) != 1 or len(absent) != 1:
        _refuse_unclear(sheet, unclear)
    return known | {absent[0]: left[0]}


def _require_a_column_for_ratings(
    sheet: Sheet, columns: list[Column], known: dict[str, Column]
) -> None:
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
    """A column that only its position makes the rating."""
    column = column.as_text()
    if names_quantity(column.name) or set(column.labels) == {"0", "1"}:
        return
    if names_moment(column.name):
        _refuse_no_rating(sheet, f"{column.title} is named as a time, not as a rating")
    if column.name and (names_rows(column.name) or names_id(column.name)):
        _refuse_no_rating(sheet, f"{column.title} is named as a row number or an ID")
    # A few ratings may count up by chance.
    if (len(sheet) > 5 or (sheet.has_header and not column.name)) and _counts_up(column):
        _refuse_no_rating(sheet, f"{column.title} holds row numbers, not ratings")
    if len(sheet) >= _FEWEST_TO_SHOW_REPEATS and _are_distinct_whole_numbers(column):
        reason = (
            f"{column.title} hardly ever repeats a value, so it looks like times or row numbers"
        )
        _refuse_no_rating(sheet, reason)


def _are_distinct_whole_numbers(column: Column) -> bool:
    if len(column.labels) < 0.9 * len(column):
        return False
    return all(label.removesuffix(".0").isdigit() for label in column.labels[:_SAMPLE] if label)


def _holds_times(column: Column, spec: DatasetSpec) -> bool:
    """Whether most values are dates, or seconds or finer units since 1970."""
    if spec.scale or (names_quantity(column.name) and not named_as("rating", [column])):
        return False
    first = column.take(np.flatnonzero(~column.blank)[:_SAMPLE]).compact().as_text()
    sample = first.labels[first.codes]
    numbers = np.array([number(text) for text in sample], float)
    is_time = numbers > EARLIEST_TIMESTAMP
    is_time |= np.array([looks_like_date(text) for text in sample], bool)
    is_time &= ~np.isin(sample, [*(spec.values or {})])
    eight_digits = sample[(numbers > 1970_00_00) & (numbers < 2100_00_00)]
    days = pd.to_datetime(eight_digits, format="%Y%m%d", errors="coerce")
    return bool(is_time.sum() + days.notna().sum() > len(sample) / 2)


def _counts_up(column: Column) -> bool:
    if len(column.labels) != len(column) or not (column.is_text or column.originals is not None):
        return False
    column = column.as_text()
    return any(
        all(label == str(i) for i, label in enumerate(column.labels[column.codes], start))
        for start in (0, 1)
    )


def _refuse_no_rating(sheet: Sheet, reason: str) -> NoReturn:
    sheet.refuse(
        f"there is no rating in this file: {reason}. Pairs of a user and an item without a "
        "rating are interactions, which recoexp cannot yet judge. "
        f"The file has {sheet.listing()}. If it does hold ratings, say in a config which column "
        "is the rating, as in columns: {user: 1, item: 2, rating: 3}. "
        "For a users × items matrix, set layout: wide."
    )


def _refuse_unclear(sheet: Sheet, problem: str) -> NoReturn:
    sheet.refuse(
        f"{problem}. The file has {sheet.listing()}. In a config, give names or "
        "positions, as in columns: {user: 1, item: 2, rating: 3}. "
        "For a users × items matrix, set layout: wide."
    )
