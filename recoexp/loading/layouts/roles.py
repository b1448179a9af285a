"""Which columns of a long file hold the user, the item, the rating and the time."""

import re
from typing import NoReturn

from recoexp.loading.layouts import looks
from recoexp.loading.names import (
    named_as,
    names_count,
    names_id,
    names_moment,
    names_outcome,
    names_quantity,
    names_rating,
    names_rows,
)
from recoexp.loading.numbers import Coding
from recoexp.loading.sheet import Column, Sheet
from recoexp.loading.spec import DatasetSpec

ROLES = ("user", "item", "rating", "timestamp")

_FEWEST_TO_SHOW_REPEATS = 50  # among this many ratings, some are equal
_MOST_STARS = 21  # a column with more values may hold IDs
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
        if not spec.columns.rating and looks.holds_times(roles["rating"], spec):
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
    if len(columns) > 3 and looks.counts_up(first):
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
    if len(columns) == 4 and not known and len(sheet) > 3 and looks.counts_up(columns[0]):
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
    known = _add_time_by_values(columns, known, sheet.has_header)
    if _has_both_ids(known) and sheet.has_header:
        columns = [c for c in columns if c in known.values() or not _is_another_id(c.name)]
    are_interactions = spec.feedback == "interactions"
    if are_interactions and _has_both_ids(known) and (sheet.has_header or len(columns) > 4):
        return _add_count_and_time(sheet, columns, known, spec)
    without_time = [column for column in columns if column is not known.get("timestamp")]
    if len(without_time) == 2:
        return _add_by_position(sheet, without_time, known, ROLES[:2])
    is_unlabelled = len(columns) == 3 and not sheet.has_header and columns[0] not in known.values()
    if (
        is_unlabelled
        and len(sheet) > 3
        and len(columns[1].labels) > 1
        and looks.counts_up(columns[0])
    ):
        _refuse_unclear(sheet, "column 1 could be users, or row numbers in a file with no rating")
    if are_interactions:
        columns = without_time
    roles = _add_by_position(sheet, columns, known, ROLES[:3])
    roles = _with_unnamed_column_checked(sheet, roles, spec, ids_are_sure=_has_both_ids(known))
    if "timestamp" not in roles and len(roles.get("rating", roles["user"]).labels) > _MOST_STARS:
        for column in _without_roles([roles["user"], roles["item"]], known):
            if looks.has_recent_seconds(column) and len(column.labels) > 0.9 * len(column):
                _refuse_unclear(sheet, f"{column.title} could hold IDs or times")
    return roles


def _is_another_id(name: str) -> bool:
    return names_id(name) and not names_rating(name)


def _add_time_by_values(columns: list[Column], known: Roles, has_header: bool) -> Roles:
    """Wherever it stands, a column of dates is the time. So are seconds, if their name fits."""
    if "timestamp" in known:
        return known
    found = []
    for column in _without_roles(columns, known):
        may_be_time = names_moment(column.name) or column.name.lower().endswith("time")
        if has_header and _has_both_ids(known):
            may_be_time |= not (names_id(column.name) or names_quantity(column.name))
        if looks.holds_dates(column) or (may_be_time and looks.has_recent_seconds(column)):
            found.append(column)
    if len(found) != 1:
        return known
    return known | {"timestamp": found[0]}


def _add_count_and_time(
    sheet: Sheet, columns: list[Column], known: Roles, spec: DatasetSpec
) -> Roles:
    """For interactions whose IDs are known. A log may have any number of other columns."""
    roles = dict(known)
    others = _without_roles(columns, roles)
    moments = [column for column in others if names_moment(column.name)]
    if "timestamp" not in roles and len(moments) == 1 and not _may_be_duration(moments[0], spec):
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
    if looks.holds_times(column, spec) or (names_moment(column.name) and not is_quantity):
        if "timestamp" in roles:
            _refuse_unclear(sheet, f"{column.title} holds times, not ratings")
        if _may_be_duration(column, spec):
            _refuse_unclear(sheet, f"{column.title} could say when, or for how long")
        return without | {"timestamp": column}
    if spec.has_counts and column.name and not names_count(column.name):
        _refuse_doubtful_zeros(sheet, column, spec)
    if is_quantity:
        return roles

    # A few ratings may count up by chance, so a short column also needs an index's blank name.
    has_blank_name = sheet.has_header and not column.name
    numbers_rows = (len(sheet) > 5 or has_blank_name) and looks.counts_up(column)
    if numbers_rows or (column.name and (names_rows(column.name) or names_id(column.name))):
        if not ids_are_sure or names_rating(column.name):
            _refuse_unclear(sheet, f"{column.title} holds row numbers or IDs, not ratings")
        return without
    if len(sheet) >= _FEWEST_TO_SHOW_REPEATS and looks.are_distinct_whole_numbers(column):
        problem = f"{column.title} hardly ever repeats, so it may hold times or row numbers"
        _refuse_unclear(sheet, problem)
    if looks.holds_only_words(column, spec):  # such as "view" and "buy"
        if spec.has_counts:
            return without
        if ids_are_sure and column.name:
            _refuse_unclear(sheet, f"{column.title} holds words, which need values to be ratings")
    return roles


def _may_be_duration(column: Column, spec: DatasetSpec) -> bool:
    return column.name.lower().endswith(("time", "hour")) and not looks.holds_times(column, spec)


def _refuse_doubtful_zeros(sheet: Sheet, column: Column, spec: DatasetSpec) -> None:
    """A count of 0 drops its row, which must not happen on a guess."""
    is_named = names_outcome(column.name) or names_rows(column.name) or names_id(column.name)
    if not is_named and (Coding(spec).numbers(column).values == 0).any():
        sheet.refuse(
            f"{column.title} could be a count, and its rows with 0 would then be dropped. If it "
            f"is, set columns: {{rating: {column.position}}}, and if not, "
            f"ignore: [{column.position}]."
        )


def _refuse_unlikely_ids(sheet: Sheet, roles: Roles, spec: DatasetSpec) -> None:
    """Two columns are not taken for interactions if one looks like measurements or joined cells."""
    for role in ("user", "item"):
        column = roles[role]
        if role in spec.columns.stated or named_as(role, [column]):
            continue
        sample = looks.first_values(column)
        for pattern, what in ((_FRACTION, "fractions"), (_JOINED, "several values in one")):
            if sum(bool(pattern.fullmatch(text)) for text in sample) > len(sample) / 2:
                _refuse_unclear(sheet, f"there is no rating, and {column.title} holds {what}")


def _refuse_unclear(sheet: Sheet, problem: str) -> NoReturn:
    sheet.refuse(
        f"{problem}. The {sheet.noun} has {sheet.listing()}. In a config, give names or "
        "positions, as in columns: {user: 1, item: 2, rating: 3, timestamp: 4}, and list others "
        "under ignore. For clicks or plays, which need no rating, set feedback: interactions. "
        "For a users × items matrix, set layout: wide."
    )
