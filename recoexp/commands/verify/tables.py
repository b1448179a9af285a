"""How one table differs from another, row by row."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recoexp.commands.verify.tolerance import Tolerance
from recoexp.errors import one_line
from recoexp.reporting.frames import TEXT_COLUMNS, from_csv
from recoexp.statistics.rows import CELL_COLUMNS

_MOST_SHOWN = 10
_NUMBER = "number"
# The columns that say what a row is about. The others say what was found there.
_COORDINATES = {*CELL_COLUMNS, "repeat", "from", "to", *TEXT_COLUMNS}
_COORDINATES -= {"standing", "next_method", "error", "edge", "use", "reason"}


def read_table(path: Path) -> pd.DataFrame:
    """Read a CSV, or raise ValueError with the reason why it is no table."""
    try:
        return from_csv(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} cannot be read as a table ({one_line(error)}).") from None


def table_differences(
    found: pd.DataFrame, expected: pd.DataFrame, tolerance: Tolerance, *, briefly: bool
) -> list[str]:
    """Return a line for each of the first rows that differ, or, `briefly`, one line for all."""
    if set(found) != set(expected):
        columns = ", ".join(sorted(set(found) ^ set(expected)))
        return [f"only one of the two has the column(s) {columns}."]
    coordinates = [name for name in expected if name in _COORDINATES]
    found_rows, expected_rows = _numbered(found, coordinates), _numbered(expected, coordinates)
    key = [*coordinates, _NUMBER]
    for name in coordinates:  # a damaged table can have text where the other has numbers
        kinds = {found_rows[name].dtype.kind, expected_rows[name].dtype.kind}
        if len(kinds) > 1 and not kinds <= set("if"):
            for rows in (found_rows, expected_rows):
                rows[name] = rows[name].map(_shown).astype(object)
    shared = expected_rows.reset_index().merge(found_rows.reset_index(), on=key)
    missing = expected_rows.drop(shared["index_x"])
    extra = found_rows.drop(shared["index_y"])

    found = found.loc[shared["index_y"], expected.columns].reset_index(drop=True)
    expected = expected.loc[shared["index_x"]].reset_index(drop=True)
    differs = np.column_stack([~_agree(found[name], expected, tolerance) for name in expected])
    if briefly:
        return _in_one_line(expected.columns, differs, len(missing), len(extra))
    return [
        *_unmatched_rows(missing, "is missing"),
        *_unmatched_rows(extra, "is not in the reference"),
        *_changed_rows(shared[key], found, expected, differs),
    ]


def _numbered(table: pd.DataFrame, coordinates: list[str]) -> pd.DataFrame:
    """Each row's coordinates, and its number among the rows that have the same."""
    rows = table[coordinates].assign(**{_NUMBER: 0})
    rows[_NUMBER] = rows.groupby(list(rows), dropna=False, sort=False).cumcount() + 1
    return rows


def _name(rows: pd.DataFrame, position: int) -> str:
    """As in "n = 20, method = als", from `_numbered`."""
    *coordinates, (_, number) = ((key, rows[key].iloc[position]) for key in rows)
    name = ", ".join(f"{key} = {_shown(value)}" for key, value in coordinates) or "row"
    return f"{name} (no. {number})" if number > 1 else name


def _agree(
    found: pd.Series, expected_table: pd.DataFrame, tolerance: Tolerance
) -> NDArray[np.bool_]:
    """Compare one column. Text and counts must be equal, and an empty cell must stay empty."""
    expected = expected_table[found.name]
    if found.equals(expected):
        return np.ones(len(found), bool)
    if found.dtype != expected.dtype:
        equal = found.astype(object) == expected.astype(object)
    else:
        equal = found == expected
    equal |= found.isna() & expected.isna()
    are_counts_or_flags = found.dtype.kind == expected.dtype.kind and found.dtype.kind in ("i", "b")
    if expected.name in TEXT_COLUMNS or are_counts_or_flags:
        return equal.to_numpy()
    found = pd.to_numeric(found, errors="coerce").astype(float)
    expected = pd.to_numeric(expected, errors="coerce").astype(float)
    allowed = tolerance.allowed(expected, expected_table)
    close = np.isfinite(expected) & ((found - expected).abs() <= allowed)
    return (equal | close).to_numpy()


def _in_one_line(
    columns: pd.Index, differs: NDArray[np.bool_], missing: int, extra: int
) -> list[str]:
    counts = []
    if differs.any():
        changed_columns = ", ".join(columns[differs.any(axis=0)])
        counts.append(f"{differs.any(axis=1).sum():,} differ in {changed_columns}")
    if missing:
        counts.append(f"{missing:,} are missing")
    if extra:
        counts.append(f"{extra:,} are not in the reference")
    if not counts:
        return []
    return [f"of the other rows, {'; '.join(counts)}."]


def _unmatched_rows(rows: pd.DataFrame, what: str) -> list[str]:
    lines = [f"{_name(rows, i)}: this row {what}." for i in range(min(len(rows), _MOST_SHOWN))]
    return lines + _count_of_the_rest(len(rows))


def _changed_rows(
    names: pd.DataFrame, found: pd.DataFrame, expected: pd.DataFrame, differs: NDArray[np.bool_]
) -> list[str]:
    rows = np.flatnonzero(differs.any(axis=1))
    lines = []
    for i in rows[:_MOST_SHOWN]:
        changes = [
            f"{expected.columns[j]} is {_shown(found.iat[i, j])}, not {_shown(expected.iat[i, j])}"
            for j in np.flatnonzero(differs[i])
        ]
        lines.append(f"{_name(names, i)}: {'; '.join(changes)}.")
    return lines + _count_of_the_rest(len(rows))


def _count_of_the_rest(rows: int) -> list[str]:
    if rows <= _MOST_SHOWN:
        return []
    return [f"... and {rows - _MOST_SHOWN:,} more such rows."]


def _shown(value: object) -> str:
    if pd.isna(value):
        return "empty"
    if isinstance(value, float):
        return f"{value:.10g}"
    return str(value)
