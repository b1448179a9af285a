"""Result tables as CSV files."""

import csv
import io
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
import pandas as pd

from recoexp.arrays import Array
from recoexp.files import as_text_cell, from_text_cell

_DIGITS = 10  # significant ones
ROWS_AT_ONCE = 50_000

# Users' text can look like a number or like a missing value, so these are never parsed.
TEXT_COLUMNS = (
    *("dataset", "method", "other", "metric", "params", "stratum", "level", "error"),
    *("factor", "standing", "next_method", "use", "fidelity", "reason", "edge"),
    *("feature", "features", "representation", "id", "covariate", "among", "user", "item"),
)
_FLAG_COLUMNS = (
    *("supported", "chosen", "tuned", "too_small", "worth_cost"),
    *("best", "within_one_se", "used"),
)


def as_stored(table: pd.DataFrame) -> pd.DataFrame:
    """With the values and the types that its CSV file gives back.

    All that follows from a table then comes out the same in a folder that has only the files.
    """
    columns = {}
    for name, column in table.reset_index(drop=True).infer_objects().items():
        if name in TEXT_COLUMNS:
            is_text = column.notna() & (column != "")
            column = column.astype(object).where(is_text, np.nan).map(str, na_action="ignore")
        elif column.empty:
            column = column.astype(np.float64)
        elif column.dtype.kind in "iuf":
            codes, texts = _number_texts(column)
            numbers = np.array([*texts, "nan"], np.float64)[codes]
            is_whole = (np.abs(numbers) < 10**_DIGITS).all() and (numbers % 1 == 0).all()
            column = pd.Series(numbers.astype(np.int64) if is_whole else numbers)
        columns[name] = column
    return pd.DataFrame(columns)


def to_csv(table: pd.DataFrame) -> bytes:
    """Numbers get ten significant digits, and a value that does not exist is left empty."""
    starts = range(0, max(len(table), 1), ROWS_AT_ONCE)
    return b"".join(csv_pieces(table.iloc[start : start + ROWS_AT_ONCE] for start in starts))


def csv_pieces(parts: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    """`to_csv` of a table that comes in one part or more, each of up to ROWS_AT_ONCE rows.

    `csv_rows` quotes a whole piece alike, so the pieces end at the same rows whatever the parts.
    """
    waiting = pd.DataFrame()
    is_first = True
    for part in parts:
        cells = pd.DataFrame(
            {name: _as_cells(column) for name, column in part.items()}, dtype=object
        )
        waiting = pd.concat([waiting, cells]) if len(waiting) else cells
        if len(waiting) >= ROWS_AT_ONCE:
            yield csv_rows(waiting.iloc[:ROWS_AT_ONCE], header=is_first)
            waiting = waiting.iloc[ROWS_AT_ONCE:]
            is_first = False
    if is_first or len(waiting):
        yield csv_rows(waiting, header=is_first)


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
        codes, texts = _number_texts(column)
    else:
        return column.to_numpy(object)
    return np.array([*texts, ""], object)[codes]  # a missing value has the code −1


def _number_texts(column: pd.Series) -> tuple[Array, list[str]]:
    """Each row's code, and the text of each code."""
    codes, values = pd.factorize(column.to_numpy(np.float64, na_value=np.nan) + 0.0)
    return codes, [f"{value:.{_DIGITS}g}" for value in values.tolist()]


def from_csv(content: bytes) -> pd.DataFrame:
    """Raises ValueError if it is no table."""
    table = pd.read_csv(
        io.BytesIO(content),
        dtype=dict.fromkeys(TEXT_COLUMNS, object),
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
    )
    if not isinstance(table.index, pd.RangeIndex):  # pandas makes an index of the surplus cells
        raise ValueError("it has rows that are longer than its header")
    for name in table.columns.intersection(TEXT_COLUMNS):
        table[name] = table[name].map(cache(from_text_cell), na_action="ignore")
    if table.empty:  # with no rows, pandas cannot tell that the other columns are numbers
        return table.astype(dict.fromkeys(table.columns.difference(TEXT_COLUMNS), float))
    return table


def check_columns(table: pd.DataFrame, names: Iterable[str], labels: dict[str, list[str]]) -> None:
    """Raise ValueError unless a table from a file has these columns, each of its own type.

    `labels` has the only texts that some of them may hold.
    """
    for name in names:
        if name not in table:
            raise ValueError(f"it has no column {name}")
        if name in labels and not table[name].isin(labels[name]).all():
            raise ValueError(f"its column {name} names what the manifest does not")
        if table.empty or name in TEXT_COLUMNS:
            continue
        if name in _FLAG_COLUMNS and table[name].dtype.kind != "b":
            raise ValueError(f"its column {name} holds more than True and False")
        if name not in _FLAG_COLUMNS and table[name].dtype.kind not in "if":
            raise ValueError(f"its column {name} holds more than numbers")
