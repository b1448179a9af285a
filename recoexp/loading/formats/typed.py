"""Files whose cells have types: xlsx workbooks, Parquet, and data frames."""

import importlib.util
import io
import itertools
import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from recoexp.errors import DataError, RecoexpError, suggest
from recoexp.loading.formats.raw import HEAD_ROWS, Body, Cells, Row, too_many_values
from recoexp.loading.formats.sources import Source
from recoexp.loading.sheet import Column, Sheet, cell_text, encode, texts
from recoexp.resources import require_memory
from recoexp.wording import quoted


class Workbook:
    """One sheet of an xlsx file: the one named, or else the first that holds a table."""

    decimal: str | None = "."

    def __init__(self, source: Source, sheet: str | None) -> None:
        self.name = source.name
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about styles, which are not read
                self._rows, self.form = _read_workbook(source, sheet)
        except RecoexpError:
            raise
        except Exception as error:  # openpyxl has no error class for a damaged file
            raise DataError(
                f"{source.name}: cannot read this workbook ({error}). Save it again as xlsx."
            ) from None
        self.head = self._rows[:HEAD_ROWS]

    def body(self, first_line: int, width: int, numeric: int | None) -> Body:
        rows = [row for row in self._rows if row.line >= first_line]
        require_memory(12 * len(rows) * width, f"Reading {self.name}", "Use a part of the file.")
        cells = np.full((len(rows), width), "", object)
        for i, row in enumerate(rows):
            if row.width > width:
                raise too_many_values(self.name, row, width)
            cells[i, : row.width] = row.cells[: row.width]
        lines = np.array([row.line for row in rows], np.int32)
        return Body([Cells(*encode(column)) for column in cells.T], lines)


def _read_workbook(source: Source, wanted: str | None) -> tuple[list[Row], str]:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(source.content), read_only=True, data_only=True)
    if wanted is not None and wanted not in book.sheetnames:
        hint = suggest(wanted, book.sheetnames)
        raise DataError(f"{source.name}: there is no sheet {quoted(wanted)}. {hint}")
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    for sheet in visible if wanted is None else [book[wanted]]:
        sheet.reset_dimensions()  # some programs state them wrongly
        numbered = zip(itertools.count(1), sheet.iter_rows())
        found = (Row(line, [*map(_shown, cells)]) for line, cells in numbered)
        rows = [row for row in found if any(row.cells)]
        if any(sum(map(bool, row.cells)) > 1 for row in rows):
            among = f" of {len(visible)}; the key sheet picks another" if len(visible) > 1 else ""
            return rows, f"xlsx, sheet {quoted(sheet.title)}{among}"
    return [], "xlsx"


def _shown(cell: Any) -> str:
    """With the zeros that a format such as 000 puts before an ID."""
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))
    return cell_text(cell.value)


def require_parquet(name: str) -> None:
    if importlib.util.find_spec("pyarrow") is None:
        raise DataError(f"{name}: Parquet needs an extra. Run: pip install 'recoexp[parquet]'")


def read_parquet(source: Source) -> Sheet:
    require_parquet(source.name)
    import pyarrow
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pyarrow.BufferReader(source.content))
        size = 24 * file.metadata.num_rows * file.metadata.num_columns
        require_memory(size, f"Reading {source.name}", "Use a part of the file.")
        table = file.read(use_threads=False)
        frame = table.to_pandas(ignore_metadata=True, integer_object_nulls=True, use_threads=False)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise DataError(f"{source.name}: cannot read this Parquet file ({error}).") from None
    names = ["" if name.startswith("__index_level_") else name for name in table.column_names]
    return frame_sheet(source.name, frame.set_axis(names, axis=1), "Parquet")


def frame_sheet(name: str, frame: pd.DataFrame, form: str) -> Sheet:
    def where(row: int) -> str:
        return f"{name}, row {row + 1}"

    columns = tuple(
        Column(str(title).strip(), position, *_frame_cells(values), where)
        for position, (title, values) in enumerate(frame.items(), 1)
    )
    return Sheet(name, columns, True, np.arange(1, len(frame) + 1, dtype=np.int32), form)


def _frame_cells(values: pd.Series) -> Cells:
    if values.dtype == object:
        values = values.map(nested_cell_text, na_action="ignore").astype(object)
    codes, distinct = pd.factorize(values.to_numpy() if values.dtype.kind == "f" else values)
    # A missing value has the code -1, which picks the blank at the end.
    shown = [*map(cell_text, distinct), *([""] if (codes < 0).any() else [])]
    merged, labels = encode(texts(shown))
    return Cells(merged[codes], labels)


def nested_cell_text(value: object) -> str:
    if isinstance(value, np.ndarray | list):
        return "|".join(map(cell_text, value))
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else cell_text(value)
