"""Whole data sets, methods, metrics, cells and repeats that only one of two folders has."""

import pandas as pd

from recoexp import wording
from recoexp.statistics.rows import CELL_COLUMNS, Tables

_MOST_NAMED = 5
# For each kind of part, the columns that can name one. A row of pairs.csv names two methods.
_NAMING_COLUMNS = {
    "data set": [["dataset"]],
    "method": [["method"], ["other"]],
    "metric": [["metric"]],
    "cell": [CELL_COLUMNS],
    "repeat": [["repeat"]],
}

Part = tuple[object, ...]  # its values in those columns


def without_absent_parts(found: Tables, expected: Tables) -> tuple[list[str], Tables, Tables]:
    """Return a line for each kind of part that a side lacks, and both sides without those parts."""
    lines = []
    for kind in _NAMING_COLUMNS:
        in_found, in_expected = _parts_in(found, kind), _parts_in(expected, kind)
        if (
            not in_found or not in_expected
        ):  # a side with no such rows at all is compared row by row
            continue
        missing = [part for part in in_expected if part not in in_found]
        extra = [part for part in in_found if part not in in_expected]
        if missing:
            lines.append(f"Missing: {_list_parts(kind, missing)}.")
            expected = _without(expected, kind, missing)
        if extra:
            lines.append(f"Not in the reference: {_list_parts(kind, extra)}.")
            found = _without(found, kind, extra)
    return lines, found, expected


def _naming_columns(table: pd.DataFrame, kind: str) -> list[list[str]]:
    """Find where this table names such parts. `other` is a method only if it is beside `method`."""
    choices = _NAMING_COLUMNS[kind]
    if not set(choices[0]) <= set(table):
        return []
    return [columns for columns in choices if set(columns) <= set(table)]


def _parts_in(tables: Tables, kind: str) -> dict[Part, None]:
    """Return the parts of this kind as a dict's keys, in the order in which they first appear."""
    parts: dict[Part, None] = {}
    for table in tables.values():
        for columns in _naming_columns(table, kind):
            distinct = table[columns].dropna().drop_duplicates()
            parts |= dict.fromkeys(distinct.itertuples(index=False, name=None))
    return parts


def _without(tables: Tables, kind: str, parts: list[Part]) -> Tables:
    unwanted = set(parts)
    remaining = {}
    for name, table in tables.items():
        for columns in _naming_columns(table, kind):
            rows = table[columns].itertuples(index=False, name=None)
            table = table.loc[[row not in unwanted for row in rows]]
        remaining[name] = table
    return remaining


def _list_parts(kind: str, parts: list[Part]) -> str:
    names = []
    for part in parts[:_MOST_NAMED]:
        if kind == "cell":
            dataset, n, m, density = part
            names.append(f"({dataset}, n = {n}, m = {m}, density = {density})")
        else:
            names.append(str(part[0]))
    if len(parts) > _MOST_NAMED:
        names.append(f"{len(parts) - _MOST_NAMED:,} more")
    if len(parts) == 1:
        return f"the {kind} {names[0]}"
    return f"the {kind}s {wording.listed(names)}"
