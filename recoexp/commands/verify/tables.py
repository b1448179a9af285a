"""How one table differs from another, row by row."""

import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recoexp.commands.verify.tolerance import Tolerance
from recoexp.errors import one_line
from recoexp.reporting.frames import CELL, TEXT_COLUMNS, from_csv

_MOST_SHOWN = 10
# What a row is about, as opposed to what was found there.
_COORDINATES = {*CELL, "repeat", "from", "to", *TEXT_COLUMNS} - {"standing", "error"}


def table_differences(
    found: pd.DataFrame, expected: pd.DataFrame, tolerance: Tolerance, *, briefly: bool
) -> list[str]:
    """A line for each of the first rows that differ, or `briefly` one line for the table."""
    if set(found) != set(expected):
        columns = ", ".join(sorted(set(found) ^ set(expected)))
        return [f"only one of the two has the column(s) {columns}."]
    keys = [name for name in expected if name in _COORDINATES]
    found, expected = _by_row_name(found, keys), _by_row_name(expected, keys)
    shared = expected.index.intersection(found.index, sort=False)
    missing = expected.index.difference(shared, sort=False)
    extra = found.index.difference(shared, sort=False)
    found, expected = found.loc[shared, expected.columns], expected.loc[shared]
    off = np.column_stack([~_agree(found[name], expected, tolerance) for name in expected])
    if not briefly:
        return [
            *_first_of("is missing", missing),
            *_first_of("is not in the reference", extra),
            *_changed_rows(found, expected, off),
        ]
    parts = []
    if off.any():
        columns = ", ".join(expected.columns[off.any(axis=0)])
        parts.append(f"{off.any(axis=1).sum():,} differ in {columns}")
    if len(missing):
        parts.append(f"{len(missing):,} are missing")
    if len(extra):
        parts.append(f"{len(extra):,} are not in the reference")
    return [f"of the other rows, {'; '.join(parts)}."] if parts else []


def read_table(path: Path) -> pd.DataFrame:
    """Raises ValueError, with the cause, for a file that is no table."""
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            table = from_csv(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} cannot be read as a table ({one_line(error)}).") from None
    if not isinstance(table.index, pd.RangeIndex):
        raise ValueError(f"{path} has rows that are longer than its header.")
    return table


def _by_row_name(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Rows with the same coordinates are told apart by their order."""
    rows = table[keys].to_numpy(object)
    names = pd.Series([", ".join(map(_pair, keys, row)) or "row" for row in rows], dtype=object)
    counts = names.groupby(names).cumcount() + 1
    return table.set_axis(
        [name if n == 1 else f"{name} (no. {n})" for name, n in zip(names, counts, strict=True)]
    )


def _pair(name: str, value: object) -> str:
    return f"{name} = {_shown(value)}"


def _shown(value: object) -> str:
    if pd.isna(value):
        return "empty"
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _first_of(what: str, rows: pd.Index) -> Iterator[str]:
    yield from (f"{row}: this row {what}." for row in rows[:_MOST_SHOWN])
    yield from _and_more(len(rows))


def _and_more(count: int) -> Iterator[str]:
    if count > _MOST_SHOWN:
        yield f"... and {count - _MOST_SHOWN:,} more such rows."


def _changed_rows(
    found: pd.DataFrame, expected: pd.DataFrame, off: NDArray[np.bool_]
) -> Iterator[str]:
    rows = np.flatnonzero(off.any(axis=1))
    for i in islice(rows, _MOST_SHOWN):
        changes = "; ".join(
            f"{expected.columns[j]} is {_shown(found.iat[i, j])}, not {_shown(expected.iat[i, j])}"
            for j in np.flatnonzero(off[i])
        )
        yield f"{expected.index[i]}: {changes}."
    yield from _and_more(len(rows))


def _agree(found: pd.Series, table: pd.DataFrame, tolerance: Tolerance) -> NDArray[np.bool_]:
    """Text and counts must be equal, and an empty cell equals only an empty cell."""
    expected = table[found.name]
    same = (found.astype(object) == expected.astype(object)) | (found.isna() & expected.isna())
    if expected.name in TEXT_COLUMNS or found.dtype.kind + expected.dtype.kind in ("ii", "bb"):
        return same.to_numpy()
    ours, theirs = (pd.to_numeric(x, errors="coerce").astype(float) for x in (found, expected))
    close = np.isfinite(theirs) & ((ours - theirs).abs() <= tolerance.allowed(theirs, table))
    return (same | close).to_numpy()
