"""Whole data sets, methods, metrics, cells and repeats that only one of two folders has."""

from collections.abc import Iterator

import pandas as pd

from recoexp import wording
from recoexp.reporting.frames import CELL, Tables

_MOST_NAMED = 5
# For each kind of part, the columns that can name one. A pair of methods names two.
_PARTS = {
    "data set": [["dataset"]],
    "method": [["method"], ["other"]],
    "metric": [["metric"]],
    "cell": [CELL],
    "repeat": [["repeat"]],
}

Part = tuple[object, ...]


def without_absent_parts(found: Tables, expected: Tables) -> tuple[list[str], Tables, Tables]:
    """A line for each kind of part that one side lacks, and both sides without those parts."""
    lines = []
    for kind in _PARTS:
        ours, theirs = _parts_in(found, kind), _parts_in(expected, kind)
        missing = [part for part in theirs if part not in ours]
        extra = [part for part in ours if part not in theirs]
        if not ours or not theirs:  # with no row at all, there is nothing to call a part of
            continue
        if missing:
            lines.append(f"Missing: {_named(kind, missing)}.")
            expected = _without(expected, kind, missing)
        if extra:
            lines.append(f"Not in the reference: {_named(kind, extra)}.")
            found = _without(found, kind, extra)
    return lines, found, expected


def _naming_columns(table: pd.DataFrame, kind: str) -> Iterator[list[str]]:
    """Without the first of them, the others mean something else."""
    if set(_PARTS[kind][0]) <= set(table):
        yield from (columns for columns in _PARTS[kind] if set(columns) <= set(table))


def _parts_in(tables: Tables, kind: str) -> dict[Part, None]:
    """In the order in which they first appear."""
    parts: dict[Part, None] = {}
    for table in tables.values():
        for columns in _naming_columns(table, kind):
            distinct = table[columns].dropna().drop_duplicates()
            parts |= dict.fromkeys(distinct.itertuples(index=False, name=None))
    return parts


def _without(tables: Tables, kind: str, parts: list[Part]) -> Tables:
    left, unwanted = {}, set(parts)
    for name, table in tables.items():
        for columns in _naming_columns(table, kind):
            rows = table[columns].itertuples(index=False, name=None)
            table = table.loc[[row not in unwanted for row in rows]]
        left[name] = table
    return left


def _named(kind: str, parts: list[Part]) -> str:
    names = []
    for part in parts[:_MOST_NAMED]:
        if kind == "cell":
            dataset, n, m, density = part
            names.append(f"({dataset}, n = {n}, m = {m}, density = {density})")
        else:
            names.append(str(part[0]))
    if len(parts) > _MOST_NAMED:
        names.append(f"{len(parts) - _MOST_NAMED:,} more")
    noun = kind if len(parts) == 1 else f"{kind}s"
    return f"the {noun} {wording.listed(names)}"
