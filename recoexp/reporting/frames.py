"""Result tables: writing them as CSV, reading them back, and picking their rows."""

import csv
import io
from functools import cache

import numpy as np
import pandas as pd

from recoexp.arrays import Array
from recoexp.evaluation.cells import FACTORS
from recoexp.files import as_text_cell, from_text_cell

Tables = dict[str, pd.DataFrame]  # by the names of their files, without ".csv"

CELL_COLUMNS = ["dataset", *FACTORS]  # the columns with which most tables begin

_ROWS_AT_ONCE = 50_000

# Users' text can look like a number or like a missing value, so these are never parsed.
TEXT_COLUMNS = (
    *("dataset", "method", "other", "metric", "params", "stratum", "level", "error"),
    *("factor", "standing", "next_method", "fidelity", "reason", "edge"),
    *("feature", "features", "representation", "id", "covariate", "user", "item"),
)


def to_csv(table: pd.DataFrame) -> bytes:
    """Numbers get ten significant digits, and a value that does not exist is left empty."""
    file = io.BytesIO()
    for start in range(0, max(len(table), 1), _ROWS_AT_ONCE):
        part = table.iloc[start : start + _ROWS_AT_ONCE]
        cells = pd.DataFrame(
            {name: _as_cells(column) for name, column in part.items()}, dtype=object
        )
        file.write(csv_rows(cells, header=start == 0))
    return file.getvalue()


def csv_rows(cells: pd.DataFrame, *, header: bool = True) -> bytes:
    """The cells as they are, with the same line ends on every system."""
    text = cells.to_csv(index=False, header=header, lineterminator="\n")
    if "\r" in text:  # older versions of csv see no need to quote it, but it would end its row
        text = cells.to_csv(index=False, header=header, lineterminator="\n", quoting=csv.QUOTE_ALL)
    return text.encode()


def _as_cells(column: pd.Series) -> Array:
    """Each distinct value is formatted once, which is far quicker than pandas' `float_format`."""
    if column.name in TEXT_COLUMNS:
        codes, values = pd.factorize(column)
        texts = [as_text_cell(str(value)) for value in values]
    elif column.dtype.kind == "f":
        codes, values = pd.factorize(column.to_numpy(np.float64, na_value=np.nan) + 0.0)
        texts = [f"{value:.10g}" for value in values.tolist()]
    else:
        return column.to_numpy(object)
    return np.array([*texts, ""], object)[codes]  # a missing value has the code −1


def from_csv(content: bytes) -> pd.DataFrame:
    table = pd.read_csv(
        io.BytesIO(content),
        dtype=dict.fromkeys(TEXT_COLUMNS, object),
        keep_default_na=False,
        na_values=[""],
    )
    for name in table.columns.intersection(TEXT_COLUMNS):
        table[name] = table[name].map(cache(from_text_cell), na_action="ignore")
    if table.empty:  # with no rows, pandas cannot tell that the other columns are numbers
        return table.astype(dict.fromkeys(table.columns.difference(TEXT_COLUMNS), float))
    return table


def rows_where(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    """The rows that have these values in these columns."""
    if not values:
        return table
    matches = [table[name].to_numpy() == value for name, value in values.items()]
    return table[np.logical_and.reduce(matches)]


def rows_from(tables: Tables, name: str, **values: object) -> pd.DataFrame:
    """`rows_where` on a table that may be absent. The result is then empty, and has no columns."""
    if name not in tables:
        return pd.DataFrame()
    return rows_where(tables[name], **values)


def stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """The rows of all these tables. One with no rows has no say in the columns' types."""
    with_rows = [table for table in tables if len(table)]
    return pd.concat(with_rows or tables, ignore_index=True)
