"""How one table differs from another, row by row."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recoexp.commands.verify.tolerance import Tolerance
from recoexp.errors import one_line
from recoexp.reporting.frames import CELL_COLUMNS, TEXT_COLUMNS, from_csv

_MOST_SHOWN = 10
# The columns that say what a row is about. The others say what was found there.
_COORDINATES = {*CELL_COLUMNS, "repeat", "from", "to", *TEXT_COLUMNS}
_COORDINATES -= {"standing", "next_method", "error"}


def read_table(path: Path) -> pd.DataFrame:
    """Read a CSV, or raise ValueError with the reason why it is no table."""
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            table = from_csv(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} cannot be read as a table ({one_line(error)}).") from None
    if not isinstance(table.index, pd.RangeIndex):  # pandas makes an index of the surplus cells
        raise ValueError(f"{path} has rows that are longer than its header.")
    return table


def table_differences(
    found: pd.DataFrame, expected: pd.DataFrame, tolerance: Tolerance, *, briefly: bool
) -> list[str]:
    """Return a line for each of the first rows that differ, or, `briefly`, one line for all."""
    if set(found) != set(expected):
        columns = ", ".join(sorted(set(found) ^ set(expected)))
        return [f"only one of the two has the column(s) {columns}."]
    coordinates = [name for name in expected if name in _COORDINATES]
    found = _index_by(found, coordinates)
    expected = _index_by(expected, coordinates)
    shared = expected.index.intersection(found.index, sort=False)
    missing = expected.index.difference(shared, sort=False)
    extra = found.index.difference(shared, sort=False)

    found = found.loc[shared, expected.columns]
    expected = expected.loc[shared]
    differs = np.column_stack([~_agree(found[name], expected, tolerance) for name in expected])
    if briefly:
        return _in_one_line(expected.columns, differs, len(missing), len(extra))
    return [
        *_unmatched_rows(missing, "is missing"),
        *_unmatched_rows(extra, "is not in the reference"),
        *_changed_rows(found, expected, differs),
    ]


def _index_by(table: pd.DataFrame, coordinates: list[str]) -> pd.DataFrame:
    """Name each row, as in "n = 20, method = als". Rows with the same name are numbered."""
    times_seen: dict[str, int] = {}
    names = []
    for row in table[coordinates].to_numpy(object):
        pairs = [f"{key} = {_shown(value)}" for key, value in zip(coordinates, row, strict=True)]
        name = ", ".join(pairs) or "row"
        times_seen[name] = times_seen.get(name, 0) + 1
        if times_seen[name] > 1:
            name += f" (no. {times_seen[name]})"
        names.append(name)
    return table.set_axis(names)


def _agree(
    found: pd.Series, expected_table: pd.DataFrame, tolerance: Tolerance
) -> NDArray[np.bool_]:
    """Compare one column. Text and counts must be equal, and an empty cell must stay empty."""
    expected = expected_table[found.name]
    equal = (found.astype(object) == expected.astype(object)) | (found.isna() & expected.isna())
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


def _unmatched_rows(rows: pd.Index, what: str) -> list[str]:
    lines = [f"{row}: this row {what}." for row in rows[:_MOST_SHOWN]]
    return lines + _count_of_the_rest(len(rows))


def _changed_rows(
    found: pd.DataFrame, expected: pd.DataFrame, differs: NDArray[np.bool_]
) -> list[str]:
    rows = np.flatnonzero(differs.any(axis=1))
    lines = []
    for i in rows[:_MOST_SHOWN]:
        changes = [
            f"{expected.columns[j]} is {_shown(found.iat[i, j])}, not {_shown(expected.iat[i, j])}"
            for j in np.flatnonzero(differs[i])
        ]
        lines.append(f"{expected.index[i]}: {'; '.join(changes)}.")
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
