"""How one table differs from another, row by row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recoexp.commands.verify.tolerance import Tolerance
from recoexp.reporting.frames import TEXT_COLUMNS
from recoexp.statistics.rows import CELL_COLUMNS

_MOST_SHOWN = 10
_NUMBER = "number"
# The columns that say what a row is about. The others say what was found there.
_COORDINATES = {*CELL_COLUMNS, "repeat", "from", "to", *TEXT_COLUMNS}
_COORDINATES -= {"standing", "next_method", "error", "edge", "use", "reason"}


@dataclass
class _Rows:
    """The rows that differ in one way: how many there are, and a line for each of the first."""

    count: int = 0
    first_lines: list[str] = field(default_factory=list)

    def add(self, count: int, lines: Iterable[str]) -> None:
        self.count += count
        self.first_lines += islice(lines, _MOST_SHOWN - len(self.first_lines))

    def lines(self) -> list[str]:
        if self.count <= _MOST_SHOWN:
            return self.first_lines
        return [*self.first_lines, f"... and {self.count - _MOST_SHOWN:,} more such rows."]


def table_differences(
    parts: Iterable[tuple[pd.DataFrame, pd.DataFrame]], tolerance: Tolerance, *, briefly: bool
) -> list[str]:
    """Return a line for each of the first rows that differ, or, `briefly`, one line for all.

    Each of the `parts` has some of the rows that were found, and those that are expected of them.
    """
    missing, extra, changed = _Rows(), _Rows(), _Rows()
    changed_columns: list[str] = []
    for found, expected in parts:
        if set(found) != set(expected):
            columns = ", ".join(sorted(set(found) ^ set(expected)))
            return [f"only one of the two has the column(s) {columns}."]
        shared, only_expected, only_found = _matched(found, expected)
        missing.add(len(only_expected), _unmatched_rows(only_expected, "is missing"))
        extra.add(len(only_found), _unmatched_rows(only_found, "is not in the reference"))

        found = found.loc[shared.pop("index_y"), expected.columns].reset_index(drop=True)
        expected = expected.loc[shared.pop("index_x")].reset_index(drop=True)
        differs = np.column_stack([~_agree(found[name], expected, tolerance) for name in expected])
        changed.add(int(differs.any(axis=1).sum()), _changed_rows(shared, found, expected, differs))
        changed_columns += list(expected.columns[differs.any(axis=0)])
    if briefly:
        return _in_one_line(changed_columns, changed.count, missing.count, extra.count)
    return [*missing.lines(), *extra.lines(), *changed.lines()]


def _matched(
    found: pd.DataFrame, expected: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The `_numbered` rows that both have, that only `expected` has, and that only `found` has.

    The first also have their index in `expected` and in `found`, as index_x and index_y.
    """
    coordinates = [name for name in expected if name in _COORDINATES]
    found_rows, expected_rows = _numbered(found, coordinates), _numbered(expected, coordinates)
    key = [*coordinates, _NUMBER]
    for name in coordinates:  # a damaged table can have text where the other has numbers
        kinds = {found_rows[name].dtype.kind, expected_rows[name].dtype.kind}
        if len(kinds) > 1 and not kinds <= set("if"):
            for rows in (found_rows, expected_rows):
                rows[name] = rows[name].map(_shown).astype(object)
    shared = expected_rows.reset_index().merge(found_rows.reset_index(), on=key)
    return shared, expected_rows.drop(shared["index_x"]), found_rows.drop(shared["index_y"])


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


def _in_one_line(columns: list[str], changed: int, missing: int, extra: int) -> list[str]:
    counts = []
    if changed:
        counts.append(f"{changed:,} differ in {', '.join(dict.fromkeys(columns))}")
    if missing:
        counts.append(f"{missing:,} are missing")
    if extra:
        counts.append(f"{extra:,} are not in the reference")
    if not counts:
        return []
    return [f"of the other rows, {'; '.join(counts)}."]


def _unmatched_rows(rows: pd.DataFrame, what: str) -> Iterator[str]:
    for i in range(len(rows)):
        yield f"{_name(rows, i)}: this row {what}."


def _changed_rows(
    names: pd.DataFrame, found: pd.DataFrame, expected: pd.DataFrame, differs: NDArray[np.bool_]
) -> Iterator[str]:
    for i in map(int, np.flatnonzero(differs.any(axis=1))):
        changes = [
            f"{expected.columns[j]} is {_shown(found.iat[i, j])}, not {_shown(expected.iat[i, j])}"
            for j in np.flatnonzero(differs[i])
        ]
        yield f"{_name(names, i)}: {'; '.join(changes)}."


def _shown(value: object) -> str:
    if pd.isna(value):
        return "empty"
    if isinstance(value, float):
        return f"{value:.10g}"
    return str(value)
