"""Writing a table of any size, block by block, as text, xlsx or Parquet."""

import csv
import io
import logging
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recoexp.arrays import Texts
from recoexp.errors import ConfigError, ResultsError, TooLargeError
from recoexp.files import as_text_cell
from recoexp.files.atomic import new_file, writing
from recoexp.loading.formats.typed import require_parquet
from recoexp.loading.numbers import number
from recoexp.loading.sheet import cell_text, texts
from recoexp.resources import require_memory
from recoexp.wording import counted, quoted

log = logging.getLogger(__name__)

Block = list[NDArray[Any]]  # for each column, codes into its labels, or floats

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_SUFFIXES = (*_SEPARATORS, ".xlsx", ".parquet")
_XLSX_ROWS, _XLSX_COLUMNS, _XLSX_LETTERS = 1_048_576, 16_384, 32_767
_NOT_IN_XLSX = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class Contents:
    names: list[str]
    labels: Sequence[Texts | None]  # of each column; None for numbers
    rows: int
    numbers: int  # how many cells hold one
    blocks: Callable[[], Iterator[Block]]
    fill: str = ""  # for the cells of numbers that hold none

    def all_text(self) -> list[str]:
        labels = [text for each in self.labels if each is not None for text in each]
        words = [self.fill] if number(self.fill) is None else []
        return [*self.names, *labels, *words]


def check_target(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise ConfigError(f"{path}: end the file's name in one of: {', '.join(_SUFFIXES)}.")
    if path.suffix.lower() == ".parquet":
        require_parquet(str(path))
    with writing(path):
        if path.exists() or path.is_symlink():
            raise ResultsError(
                f"{path}: this file exists, and export never overwrites one. "
                "Remove it, or choose another name."
            )


def write(contents: Contents, path: Path) -> None:
    """The file appears only once it is whole."""
    suffix = path.suffix.lower()
    _require_room(contents, path)
    with new_file(path) as file:
        if suffix == ".xlsx":
            _write_xlsx(contents, file)
        elif suffix == ".parquet":
            _write_parquet(contents, file)
        else:
            _write_text(contents, file, _SEPARATORS[suffix])


def _require_room(contents: Contents, path: Path) -> None:
    rows, columns, suffix = contents.rows, len(contents.names), path.suffix.lower()
    what = f"{path}: a table of {rows:,} rows and {columns:,} columns"
    advice = "Raise min_user_ratings and min_item_ratings to make it smaller."
    if suffix == ".xlsx":
        _check_xlsx(contents, what)
    if suffix == ".parquet":  # its index has an entry for each column of each block
        require_memory(rows * columns**2 / 1e3, what, f"Leave out --wide. {advice}")
    ids = sum(np.mean([*map(len, each)]) for each in contents.labels if each is not None)
    size: float = rows * (columns + ids) + 2 * contents.numbers
    size += len(contents.fill) * (rows * columns - contents.numbers)
    size /= 10 if suffix == ".parquet" else 1
    folder = next(each for each in path.absolute().parents if each.exists())
    if size > (free := shutil.disk_usage(folder).free):
        raise TooLargeError(
            f"{what} needs about {size / 1e9:,.1f} GB, "
            f"and the disk has {free / 1e9:,.1f} GB free. {advice}"
        )


def _check_xlsx(contents: Contents, what: str) -> None:
    if contents.rows >= _XLSX_ROWS or len(contents.names) > _XLSX_COLUMNS:
        raise TooLargeError(
            f"{what} does not fit xlsx, which holds {_XLSX_ROWS - 1:,} rows below a header and "
            f"{_XLSX_COLUMNS:,} columns. Write .csv or .parquet."
        )
    for text in contents.all_text():
        if _NOT_IN_XLSX.search(text) or len(text) > _XLSX_LETTERS:
            raise ResultsError(f"xlsx cannot hold the text {quoted(text)}. Write .csv or .parquet.")


def _write_text(contents: Contents, file: BinaryIO, separator: str) -> None:
    everything = contents.all_text()
    labels = [None if each is None else texts(map(as_text_cell, each)) for each in contents.labels]
    fill = contents.fill
    if number(fill) is None:
        fill = as_text_cell(fill)
    # Older versions of csv see no need to quote a carriage return.
    quote_all = any("\r" in text for text in everything)

    def write_rows(rows: list[list[str]]) -> None:
        text = io.StringIO()
        writer = csv.writer(
            text,
            delimiter=separator,
            lineterminator="\n",
            quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL,
        )
        writer.writerows(rows)
        file.write(text.getvalue().encode())

    write_rows([[as_text_cell(name) for name in contents.names]])
    for block in contents.blocks():
        write_rows(_cells(block, labels, fill))
    if marked := [text for text in everything if as_text_cell(text) != text]:
        log.warning(
            "Put an apostrophe before %s that a spreadsheet would run as a formula, such as %s. "
            "recoexp removes it when reading. .xlsx and .parquet keep such text exactly.",
            counted(len(marked), "name"),
            quoted(marked[0]),
        )


def _cells(block: Block, labels: Sequence[Texts | None], fill: str) -> list[list[str]]:
    """The block's rows. Each distinct number is formatted once."""
    cells = np.empty((len(block), len(block[0])), object)
    numeric = [i for i, each in enumerate(labels) if each is None]
    codes, numbers = pd.factorize(
        np.concatenate([block[i] for i in numeric]), use_na_sentinel=False
    )
    shown = texts(cell_text(value) or fill for value in numbers.tolist())
    cells[numeric] = shown[codes].reshape(len(numeric), -1)
    for i, each in enumerate(labels):
        if each is not None:
            cells[i] = each[block[i]]
    return cells.T.tolist()


def _write_xlsx(contents: Contents, file: BinaryIO) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("data")
    word = contents.fill if number(contents.fill) is None else None

    def typed(text: str, kind: str) -> object:
        """Left to itself, openpyxl takes "=1" for a formula and rounds numbers to 16 digits."""
        if not text:
            return None
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s" if text == word else kind
        return cell

    blocks = contents.blocks()
    sheet.append([typed(name, "s") for name in contents.names])
    kinds = ["n" if each is None else "s" for each in contents.labels]
    for block in blocks:
        for row in _cells(block, contents.labels, contents.fill):
            sheet.append([*map(typed, row, kinds)])
    book.save(file)


def _write_parquet(contents: Contents, file: BinaryIO) -> None:
    import pyarrow
    from pyarrow import parquet

    if len(set(contents.names)) < len(contents.names):
        raise ResultsError(
            'An item is called "user", and Parquet needs distinct names. Write .csv.'
        )
    types = [pyarrow.float64() if each is None else pyarrow.string() for each in contents.labels]
    schema = pyarrow.schema(zip(contents.names, types, strict=True))
    with parquet.ParquetWriter(file, schema) as writer:
        for block in contents.blocks():
            arrays = [
                pyarrow.array(values if labels is None else labels[values], kind, from_pandas=True)
                for values, labels, kind in zip(block, contents.labels, types, strict=True)
            ]
            if contents.fill:
                arrays[1:] = [each.fill_null(number(contents.fill)) for each in arrays[1:]]
            writer.write_table(pyarrow.table(arrays, schema=schema))
