"""Parquet, and the step from a table that a library has read, with types, to a sheet of text."""

import importlib.util
import re
from typing import Any

import numpy as np
import pandas as pd

from recoexp.arrays import Array
from recoexp.errors import DataError
from recoexp.loading.formats.content import FileContent, require_room
from recoexp.loading.formats.rows import Cells
from recoexp.loading.sheet import Column, Sheet, cell_text, encode, texts

PARQUET = rb"PAR1[\x00\x15]"


def require_parquet(name: str) -> None:
    if importlib.util.find_spec("pyarrow") is None:
        raise DataError(f"{name}: Parquet needs an extra. Run: pip install 'recoexp[parquet]'")


def read_parquet(file: FileContent) -> Sheet:
    require_parquet(file.name)
    import pyarrow
    from pyarrow import parquet

    try:
        opened = parquet.ParquetFile(pyarrow.BufferReader(file.data))
        size = 24 * opened.metadata.num_rows * opened.metadata.num_columns
        require_room(size, file.name)
        table = opened.read(use_threads=False)
        frame = table.to_pandas(ignore_metadata=True, integer_object_nulls=True, use_threads=False)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise DataError(f"{file.name}: cannot read this Parquet file ({error}).") from None
    # pandas saves an index that has no name under such a name.
    names = [re.sub("^__index_level_.*", "", name) for name in table.column_names]
    return typed_sheet(file.name, frame.set_axis(names, axis=1), "Parquet")


def typed_sheet(name: str, frame: pd.DataFrame, form: str) -> Sheet:
    def where(row: int) -> str:
        return f"{name}, row {row + 1}"

    columns = []
    for position, (title, values) in enumerate(frame.items(), 1):
        codes, labels = _cells(values)
        columns.append(Column(str(title).strip(), position, codes, labels, where))
    return Sheet(name, tuple(columns), True, pd.RangeIndex(1, len(frame) + 1), form)


def _cells(values: pd.Series) -> Cells:
    if values.dtype.kind == "f":
        values = values.to_numpy()  # so that a float32 is written with its own few digits
    codes, distinct = factorize(values)
    shown = [nested_cell_text(value) for value in distinct]
    if (codes < 0).any():
        shown.append("")  # a missing value has the code -1, which picks this last label
    merged, labels = encode(texts(shown))
    return Cells(merged[codes], labels)


def factorize(values: pd.Series | pd.Index | Array) -> tuple[Array, Any]:
    """Each row's position among the distinct values, which is -1 for a missing one."""
    try:
        return pd.factorize(values)
    except (TypeError, NotImplementedError):  # cells such as lists cannot be hashed
        cells = pd.Series(values.tolist(), dtype=object)
        return pd.factorize(cells.map(nested_cell_text, na_action="ignore"))


def nested_cell_text(value: object) -> str:
    """As `cell_text`, but a list becomes text such as "Comedy|Drama", and bytes are decoded."""
    if isinstance(value, np.ndarray | list):
        return "|".join(map(cell_text, value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return cell_text(value)
