"""xlsx workbooks."""

import io
import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from recoexp.errors import DataError, RecoexpError, suggest
from recoexp.loading.formats.content import FileContent, require_room
from recoexp.loading.formats.header import HEAD_ROWS, Row, too_many_values
from recoexp.loading.table import categorical, cell_text
from recoexp.wording import quoted


class Workbook:
    """One sheet of an xlsx file: the one named, or else the first that holds a table."""

    decimal = "."
    separator = None

    def __init__(self, file: FileContent, sheet: str | None) -> None:
        self.name = file.name
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about styles, which are not read
                self._rows, self.form = _read_workbook(file, sheet)
        except RecoexpError:
            raise
        except Exception as error:  # openpyxl has no error class for a damaged file
            raise DataError(
                f"{file.name}: cannot read this workbook ({error}). Save it again as xlsx."
            ) from None
        self.head = self._rows[:HEAD_ROWS]

    def body(self, first_line: int, width: int, numeric: int | None) -> pd.DataFrame:
        """The rows from `first_line` on, by their line. All columns are text."""
        rows = [row for row in self._rows if row.line >= first_line]
        require_room(12 * len(rows) * width, self.name)
        cells = np.full((len(rows), width), "", object)
        for i, row in enumerate(rows):
            if row.width > width:
                raise too_many_values(self.name, row, width)
            cells[i, : row.width] = row.cells[: row.width]
        columns = {i: categorical(column) for i, column in enumerate(cells.T)}
        return pd.DataFrame(columns, [row.line for row in rows])


def _read_workbook(file: FileContent, wanted: str | None) -> tuple[list[Row], str]:
    """The rows of the sheet that are not blank, and words that say which sheet it is."""
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(file.data), read_only=True, data_only=True)
    if wanted is not None and wanted not in book.sheetnames:
        hint = suggest(wanted, book.sheetnames)
        raise DataError(f"{file.name}: there is no sheet {quoted(wanted)}. {hint}")
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    candidates = visible
    if wanted is not None:
        candidates = [book[wanted]]
    for sheet in candidates:
        rows = _filled_rows(sheet)
        if _hold_a_table(rows):
            form = f"xlsx, sheet {quoted(sheet.title)}"
            if len(visible) > 1:
                form += f" of {len(visible)}; the key sheet picks another"
            return rows, form
    return [], "xlsx"


def _filled_rows(sheet: Any) -> list[Row]:
    sheet.reset_dimensions()  # some programs state them wrongly
    rows = []
    for line, cells in enumerate(sheet.iter_rows(), 1):
        shown = [_shown(cell) for cell in cells]
        if any(shown):
            rows.append(Row(line, shown))
    return rows


def _hold_a_table(rows: list[Row]) -> bool:
    """Whether any row has more than one value."""
    return any(len(row.cells) - row.cells.count("") > 1 for row in rows)


def _shown(cell: Any) -> str:
    """A cell's text, with the zeros that a format such as 000 puts before an ID."""
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))
    return cell_text(cell.value)
