"""What `export` checks before it writes: the file's name, the format's limits, and the disk."""

import re
import shutil
from pathlib import Path

import numpy as np

from recoexp.commands.export.formats import SUFFIXES
from recoexp.commands.export.tables import ExportTable
from recoexp.errors import ConfigError, ResultsError, TooLargeError
from recoexp.files.atomic import writing
from recoexp.loading.formats.frames import require_parquet
from recoexp.resources import require_memory
from recoexp.wording import quoted

_XLSX_ROWS = 1_048_576
_XLSX_COLUMNS = 16_384
_XLSX_LETTERS = 32_767  # in one cell
_NOT_IN_XLSX = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]")
_PARQUET_COMPRESSION = 10
_ADVICE = "Raise min_user_ratings and min_item_ratings to make it smaller."


def check_new_file(path: Path) -> None:
    """Refuse a name that is taken, or whose format we cannot write."""
    if path.suffix.lower() not in SUFFIXES:
        raise ConfigError(f"{path}: end the file's name in one of: {', '.join(SUFFIXES)}.")
    if path.suffix.lower() == ".parquet":
        require_parquet(str(path))
    with writing(path):
        if path.exists() or path.is_symlink():
            raise ResultsError(
                f"{path}: this file exists, and recoexp never overwrites one. "
                "Remove it, or choose another name."
            )


def check_room(table: ExportTable, path: Path) -> None:
    """Refuse a table that the format, the memory or the disk cannot hold."""
    columns = len(table.columns)
    what = f"{path}: a table of {table.rows:,} rows and {columns:,} columns"
    size = _bytes_as_text(table)
    if path.suffix.lower() == ".xlsx":
        _check_xlsx(table, what)
    if path.suffix.lower() == ".parquet":
        # Parquet's index is held in memory, and has an entry for each column of each block.
        require_memory(table.rows * columns**2 / 1e3, what, f"Leave out --wide. {_ADVICE}")
        size /= _PARQUET_COMPRESSION
    existing_folders = [folder for folder in path.absolute().parents if folder.exists()]
    free = shutil.disk_usage(existing_folders[0]).free
    if size > free:
        raise TooLargeError(
            f"{what} needs about {size / 1e9:,.1f} GB, "
            f"and the disk has {free / 1e9:,.1f} GB free. {_ADVICE}"
        )


def _bytes_as_text(table: ExportTable) -> float:
    """Estimate the size as a CSV: a separator for each cell, two bytes a number, and the text."""
    cells = table.rows * len(table.columns)
    size: float = cells + 2 * table.numbers + len(table.fill) * (cells - table.numbers)
    for column in table.columns:
        if column.labels is not None and table.rows:
            size += table.rows * float(np.mean([len(label) for label in column.labels]))
    return size


def _check_xlsx(table: ExportTable, what: str) -> None:
    if table.rows >= _XLSX_ROWS or len(table.columns) > _XLSX_COLUMNS:
        raise TooLargeError(
            f"{what} does not fit xlsx, which holds {_XLSX_ROWS - 1:,} rows below a header and "
            f"{_XLSX_COLUMNS:,} columns. Write .csv or .parquet."
        )
    for text in table.all_text():
        if _NOT_IN_XLSX.search(text) or len(text) > _XLSX_LETTERS:
            raise ResultsError(f"xlsx cannot hold the text {quoted(text)}. Write .csv or .parquet.")
