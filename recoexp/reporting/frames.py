"""Tidy frames as CSV bytes, and back."""

import io

import numpy as np
import pandas as pd

from recoexp.files import as_text_cell, from_text_cell

Tables = dict[str, pd.DataFrame]

CELL = ["dataset", "n", "m", "density"]

# Users' text can look like a number or like a missing value, so these are never parsed.
TEXT_COLUMNS = (
    *("dataset", "method", "other", "metric", "params", "stratum", "level", "error"),
    *("factor", "standing", "fidelity", "reason"),
    *("feature", "features", "representation", "id", "covariate"),
)


def to_csv(table: pd.DataFrame) -> bytes:
    """Ten significant digits; a value that does not exist is an empty cell."""
    texts = {
        name: table[name].map(lambda text: as_text_cell(str(text)), na_action="ignore")
        for name in table.columns.intersection(TEXT_COLUMNS)
    }
    return (
        table.assign(**texts)
        .to_csv(index=False, float_format="%.10g", lineterminator="\n")
        .encode()
    )


def from_csv(content: bytes) -> pd.DataFrame:
    table = pd.read_csv(
        io.BytesIO(content),
        dtype=dict.fromkeys(TEXT_COLUMNS, object),
        keep_default_na=False,
        na_values=[""],
    )
    for name in table.columns.intersection(TEXT_COLUMNS):
        table[name] = table[name].map(from_text_cell, na_action="ignore")
    if table.empty:  # no row shows that the other columns are numbers
        return table.astype(dict.fromkeys(table.columns.difference(TEXT_COLUMNS), float))
    return table


def select(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    """The rows that have these values."""
    matches = [table[name].to_numpy() == value for name, value in values.items()]
    return table[np.logical_and.reduce(matches)] if matches else table
