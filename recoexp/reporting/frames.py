"""Result tables: writing them as CSV, reading them back, and picking their rows."""

import io
from functools import cache

import numpy as np
import pandas as pd

from recoexp.evaluation.cells import FACTORS
from recoexp.files import as_text_cell, from_text_cell

Tables = dict[str, pd.DataFrame]  # by the names of their files, without ".csv"

CELL_COLUMNS = ["dataset", *FACTORS]  # the columns with which most tables begin

# Users' text can look like a number or like a missing value, so these are never parsed.
TEXT_COLUMNS = (
    *("dataset", "method", "other", "metric", "params", "stratum", "level", "error"),
    *("factor", "standing", "next_method", "fidelity", "reason"),
    *("feature", "features", "representation", "id", "covariate", "user", "item"),
)


def to_csv(table: pd.DataFrame) -> bytes:
    """Numbers get ten significant digits, and a value that does not exist is left empty."""
    as_cell = cache(lambda text: as_text_cell(str(text)))  # a long table repeats few texts
    texts = {}
    for name in table.columns.intersection(TEXT_COLUMNS):
        texts[name] = table[name].map(as_cell, na_action="ignore")
    content = table.assign(**texts).to_csv(index=False, float_format="%.10g", lineterminator="\n")
    return content.encode()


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
