"""Picking and stacking the rows of result tables."""

import numpy as np
import pandas as pd

from recoexp.evaluation.cells import AXES

Tables = dict[str, pd.DataFrame]  # by the names of their files, without ".csv"

CELL_COLUMNS = ["dataset", *AXES]  # the columns with which most tables begin


def rows_where(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    """The rows that have these values in these columns."""
    if not values:
        return table
    matches = [table[name].to_numpy() == value for name, value in values.items()]
    return table[np.logical_and.reduce(matches)]


def stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """The rows of all these tables. One with no rows has no say in the columns' types."""
    with_rows = [table for table in tables if len(table)]
    return pd.concat(with_rows or tables, ignore_index=True)
