"""Writing a table of any size, block by block, as text, xlsx or Parquet."""

import csv
import io
import logging
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd

from recoexp.commands.export.tables import Block, ExportColumn, ExportTable
from recoexp.errors import ResultsError
from recoexp.files import as_text_cell
from recoexp.files.atomic import new_file
from recoexp.loading.numbers import number
from recoexp.loading.table import cell_text, texts
from recoexp.wording import counted, quoted

log = logging.getLogger(__name__)

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
SUFFIXES = (*_SEPARATORS, ".xlsx", ".parquet")


def write(table: ExportTable, path: Path) -> None:
    """Write the format that the path's suffix names. The file appears only once it is whole."""
    suffix = path.suffix.lower()
    with new_file(path) as file:
        if suffix == ".xlsx":
            _write_xlsx(table, file)
        elif suffix == ".parquet":
            _write_parquet(table, file)
        else:
            _write_text(table, file, _SEPARATORS[suffix])


def _write_text(table: ExportTable, file: BinaryIO, separator: str) -> None:
    all_text = table.all_text()
    # Older versions of csv see no need to quote a carriage return.
    quote_all = any("\r" in text for text in all_text)

    def write_rows(rows: list[list[str]]) -> None:
        buffer = io.StringIO()
        writer = csv.writer(
            buffer,
            delimiter=separator,
            lineterminator="\n",
            quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL,
        )
        writer.writerows(rows)
        file.write(buffer.getvalue().encode())

    columns = [_safe_for_spreadsheets(column) for column in table.columns]
    fill = table.fill
    if table.fill_is_text:
        fill = as_text_cell(fill)
    write_rows([[column.name for column in columns]])
    for block in table.blocks():
        write_rows(_rows_of_text(block, columns, fill))

    marked = [text for text in all_text if as_text_cell(text) != text]
    if marked:
        log.warning(
            "Put an apostrophe before %s that a spreadsheet would run as a formula, such as %s. "
            "recoexp removes it when reading. .xlsx and .parquet keep such text exactly.",
            counted(len(marked), "name"),
            quoted(marked[0]),
        )


def _safe_for_spreadsheets(column: ExportColumn) -> ExportColumn:
    name = as_text_cell(column.name)
    if column.labels is None:
        return ExportColumn(name)
    return ExportColumn(name, texts(map(as_text_cell, column.labels)))


def _rows_of_text(block: Block, columns: list[ExportColumn], fill: str) -> list[list[str]]:
    """Turn a block into rows of text. For speed, each distinct number is formatted only once."""
    cells = np.empty((len(block), len(block[0])), object)
    number_columns = []
    for i, column in enumerate(columns):
        if column.labels is None:
            number_columns.append(i)
        else:
            cells[i] = column.labels[block[i]]
    if number_columns:
        numbers = np.concatenate([block[i] for i in number_columns])
        codes, distinct = pd.factorize(numbers, use_na_sentinel=False)
        formatted = texts(cell_text(value) or fill for value in distinct.tolist())
        cells[number_columns] = formatted[codes].reshape(len(number_columns), -1)
    return cells.T.tolist()


def _write_xlsx(table: ExportTable, file: BinaryIO) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("data")
    fill_is_text = table.fill_is_text

    def typed_cell(text: str, column_is_text: bool) -> object:
        """Left to itself, openpyxl takes "=1" for a formula and rounds numbers to 16 digits."""
        if not text:
            return None
        cell = WriteOnlyCell(sheet, text)
        if column_is_text or (fill_is_text and text == table.fill):
            cell.data_type = "s"
        else:
            cell.data_type = "n"
        return cell

    blocks = table.blocks()  # fitting aEst can fail, and a sheet that is begun must be finished
    sheet.append([typed_cell(name, column_is_text=True) for name in table.names])
    is_text = [column.labels is not None for column in table.columns]
    for block in blocks:
        for row in _rows_of_text(block, table.columns, table.fill):
            sheet.append(list(map(typed_cell, row, is_text)))
    book.save(file)


def _write_parquet(table: ExportTable, file: BinaryIO) -> None:
    import pyarrow
    from pyarrow import parquet

    if len(set(table.names)) < len(table.names):
        raise ResultsError(
            'An item is called "user", and Parquet needs distinct names. Write .csv.'
        )
    fields = []
    for column in table.columns:
        if column.labels is None:
            fields.append((column.name, pyarrow.float64()))
        else:
            fields.append((column.name, pyarrow.string()))
    schema = pyarrow.schema(fields)
    fill = number(table.fill)

    def arrow_array(column: ExportColumn, values: np.ndarray) -> pyarrow.Array:
        if column.labels is not None:
            return pyarrow.array(column.labels[values], pyarrow.string(), from_pandas=True)
        numbers = pyarrow.array(values, pyarrow.float64(), from_pandas=True)  # NaN becomes null
        if table.fill:
            return numbers.fill_null(fill)
        return numbers

    with parquet.ParquetWriter(file, schema) as writer:
        for block in table.blocks():
            arrays = list(map(arrow_array, table.columns, block))
            writer.write_table(pyarrow.table(arrays, schema=schema))
