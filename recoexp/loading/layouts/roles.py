"""Which columns of a long file hold the user, the item, the rating and the time."""

import re
from typing import NoReturn

import numpy as np
import pandas as pd

from recoexp.arrays import Texts
from recoexp.loading.names import (
    named_as,
    names_count,
    names_id,
    names_moment,
    names_outcome,
    names_quantity,
    names_rows,
)
from recoexp.loading.numbers import Coding, number
from recoexp.loading.sheet import Column, Sheet
from recoexp.loading.spec import DatasetSpec
from recoexp.loading.times import looks_like_date

ROLES = ("user", "item", "rating", "timestamp")
EARLIEST_TIMESTAMP = 1e8  # 1973

_SAMPLE = 200
_FEWEST_TO_SHOW_REPEATS = 50  # among this many ratings, some are equal
_FRACTION = re.compile(r"[-+]?\d*[.,]\d*[1-9]\d*")
_JOINED = re.compile(r".*[\s,;|][-+]?[\d.]+")  # as in "7 12 3", which was split at a decimal comma

Roles = dict[str, Column]


def find_roles(sheet: Sheet, spec: DatasetSpec) -> Roles:
    """The column of each role: as the config states it, or by its name, or by its position.

    Interactions may have no "rating". If they have one, it is their count or their rating.
    """
    roles = {}
    for role, reference in spec.columns.stated.items():
        roles[role] = sheet.find(reference, f"columns.{role}")
    if len(set(roles.values())) < len(roles):
        sheet.refuse("columns gives two roles to one column.")
    columns = [column for column in sheet.columns if column.name or not column.is_empty]
    roles = _add_by_name(sheet, columns, roles)
    columns = _without_row_numbers(sheet, columns, roles)

    if "rating" in roles:
        roles = _add_by_position(sheet, columns, roles, ROLES[:3])
        if not spec.columns.rating and _holds_times(roles["rating"], spec):
            _refuse_unclear(sheet, f"{roles['rating'].title} holds timestamps, not ratings")
        return roles

    roles = _without_named_rating(sheet, columns, roles, spec)
    if "rating" not in roles:
        if spec.key_that_needs_ratings:
            problem = f"{spec.key_that_needs_ratings} needs ratings, and no column holds any"
            _refuse_unclear(sheet, problem)
        if spec.feedback is None:
            _refuse_unlikely_ids(sheet, roles, spec)
    return roles


def order_is_assumed(roles: dict[str, Column], spec: DatasetSpec) -> bool:
    """Whether nothing but their positions tells the users from the items."""
    for role in ("user", "item"):
        if role in spec.columns.stated or named_as(role, [roles[role]]):
            return False
    return True


def _add_by_name(sheet: Sheet, columns: list[Column], known: Roles) -> Roles:
    roles = dict(known)
    for role in ROLES:
        if role in roles:
            continue
        found = named_as(role, _without_roles(columns, roles))
        if len(found) == 1:
            roles[role] = found[0]
        elif found and role != "timestamp":
            _refuse_unclear(sheet, f"{found[0].title} or {found[1].title} could be the {role}")
    return roles


def _without_roles(columns: list[Column], roles: Roles) -> list[Column]:
    return [column for column in columns if column not in roles.values()]


def _has_both_ids(roles: Roles) -> bool:
    return "user" in roles and "item" in roles


def _without_row_numbers(sheet: Sheet, columns: list[Column], known: Roles) -> list[Column]:
    """Leave out a first column that only tells the rows apart, such as pandas' index."""
    if len(columns) < 3 or columns[0] in known.values():
        return columns
    first = columns[0]
    if not sheet.has_header or not names_rows(first.name):
        return columns
    if len(columns) > 3 and _counts_up(first):
        return columns[1:]
    # The index that pandas and R write has no name, and need not be in order.
    if "rating" in known or len(first.labels) < len(sheet):
        return columns
    if _has_both_ids(known) or (not first.name and len(sheet) > 3):
        return columns[1:]
    if len(sheet) > 3:
        _refuse_unclear(sheet, f"{first.title} could be users or row numbers")
    return columns


def _add_by_position(
    sheet: Sheet, columns: list[Column], known: Roles, wanted: tuple[str, ...]
) -> Roles:
    """Place the `wanted` roles in their usual order. Without a header, a time may follow three."""
    absent = [role for role in wanted if role not in known]
    if not absent:
        return known
    unclear = f"cannot tell which column is the {' or the '.join(absent)}"
    has_usual_width = len(columns) == len(wanted) or (len(columns) == 4 and not sheet.has_header)
    if not has_usual_width:
        _refuse_unclear(sheet, unclear)
    if len(columns) == 4 and not known and len(sheet) > 3 and _counts_up(columns[0]):
        _refuse_unclear(sheet, "column 1 could be users or row numbers")
    placed = dict(zip(ROLES, columns, strict=False))
    if known.get("user") is columns[1] and known.get("item") is columns[0]:
        placed |= {"user": columns[1], "item": columns[0]}
    if all(placed.get(role) is column for role, column in known.items() if column in columns):
        return placed | known
    left = _without_roles(columns, known)
    if len(left) != 1 or len(absent) != 1:
        _refuse_unclear(sheet, unclear)
    return known | {absent[0]: left[0]}


def _without_named_rating(
    sheet: Sheet, columns: list[Column], known: Roles, spec: DatasetSpec
) -> Roles:
    """The roles where neither the config nor a usual name says which column is the rating."""
    are_interactions = spec.feedback == "interactions"
    if are_interactions and _has_both_ids(known) and (sheet.has_header or len(columns) > 4):
        return _add_count_and_time(sheet, columns, known, spec)
    without_time = [column for column in columns if column is not known.get("timestamp")]
    if len(without_time) == 2:
        return _add_by_position(sheet, without_time, known, ROLES[:2])
    is_unlabelled = len(columns) == 3 and not sheet.has_header and columns[0] not in known.values()
    if is_unlabelled and len(sheet) > 3 and len(columns[1].labels) > 1 and _counts_up(columns[0]):
        _refuse_unclear(sheet, "column 1 could be users, or row numbers in a file with no rating")
    if are_interactions:
        columns = without_time
    roles = _add_by_position(sheet, columns, known, ROLES[:3])
    return _with_unnamed_column_checked(sheet, roles, spec, ids_are_sure=_has_both_ids(known))


def _add_count_and_time(
    sheet: Sheet, columns: list[Column], known: Roles, spec: DatasetSpec
) -> Roles:
    """For interactions whose IDs are known. A log may have any number of other columns."""
    roles = dict(known)
    others = _without_roles(columns, roles)
    moments = [column for column in others if names_moment(column.name)]
    if "timestamp" not in roles and len(moments) == 1:
        roles["timestamp"] = moments[0]
    others = [column for column in others if column not in moments]
    counts = [column for column in others if names_count(column.name) or names_outcome(column.name)]
    if len(counts) > 1:
        _refuse_unclear(sheet, f"{counts[0].title} or {counts[1].title} could be the count")
    if counts:
        return roles | {"rating": counts[0]}
    if len(others) == 1:
        roles["rating"] = others[0]
        return _with_unnamed_column_checked(sheet, roles, spec, ids_are_sure=True)
    return roles


def _with_unnamed_column_checked(
    sheet: Sheet, roles: Roles, spec: DatasetSpec, *, ids_are_sure: bool
) -> Roles:
    """Only its position made a column the rating. It may instead be a time, or of no use."""
    column = roles["rating"]
    without = {role: found for role, found in roles.items() if role != "rating"}
    is_binary = len(column.labels) == 2 and set(column.as_text().labels) == {"0", "1"}
    is_quantity = names_quantity(column.name) or is_binary
    if _holds_times(column, spec) or (names_moment(column.name) and not is_quantity):
        if "timestamp" in roles:
            _refuse_unclear(sheet, f"{column.title} holds times, not ratings")
        return without | {"timestamp": column}
    if is_quantity:
        return roles

    # A few ratings may count up by chance, so a short column also needs an index's blank name.
    has_blank_name = sheet.has_header and not column.name
    numbers_rows = (len(sheet) > 5 or has_blank_name) and _counts_up(column)
    if numbers_rows or (column.name and (names_rows(column.name) or names_id(column.name))):
        if not ids_are_sure:
            _refuse_unclear(sheet, f"{column.title} holds row numbers or IDs, not ratings")
        return without
    if len(sheet) >= _FEWEST_TO_SHOW_REPEATS and _are_distinct_whole_numbers(column):
        problem = f"{column.title} hardly ever repeats a value, so it may hold times or row numbers"
        _refuse_unclear(sheet, problem)
    if spec.has_counts and _holds_only_words(column, spec):  # such as "view" and "buy"
        return without
    return roles


def _holds_only_words(column: Column, spec: DatasetSpec) -> bool:
    values, words = Coding(spec).numbers(column)
    is_boolean = set(column.as_text().labels) <= {"True", "False", "true", "false", "TRUE", "FALSE"}
    return bool(words.any() and np.isnan(values).all() and not is_boolean)


def _refuse_unlikely_ids(sheet: Sheet, roles: Roles, spec: DatasetSpec) -> None:
    """Two columns are not taken for interactions if one looks like measurements or joined cells."""
    for role in ("user", "item"):
        column = roles[role]
        if role in spec.columns.stated or named_as(role, [column]):
            continue
        sample = _first_values(column)
        for pattern, what in ((_FRACTION, "fractions"), (_JOINED, "several values in one")):
            if sum(bool(pattern.fullmatch(text)) for text in sample) > len(sample) / 2:
                _refuse_unclear(sheet, f"there is no rating, and {column.title} holds {what}")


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


def _refuse_unclear(sheet: Sheet, problem: str) -> NoReturn:
    sheet.refuse(
        f"{problem}. The {sheet.noun} has {sheet.listing()}. In a config, give names or "
        "positions, as in columns: {user: 1, item: 2, rating: 3, timestamp: 4}, and list others "
        "under ignore. For clicks or plays, which need no rating, set feedback: interactions. "
        "For a users × items matrix, set layout: wide."
    )
