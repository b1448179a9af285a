"""A file with the ID of a user or an item on each line."""

import csv
import re
from collections.abc import Container
from pathlib import Path

from recoexp.errors import DataError
from recoexp.files import decode, from_text_cell
from recoexp.loading.names import role_of
from recoexp.loading.table import cell_text
from recoexp.wording import quoted


def read_ids(path: Path, role: str, known: Container[str]) -> list[str]:
    """Each ID once, in the file's order. A first line such as "item_id" is a header.

    A line that is no `known` ID is read as a row of a spreadsheet, which must have one cell.
    """
    try:
        decoded = decode(path.read_bytes())
    except OSError as error:
        raise DataError(f"{path}: cannot read this file: {error.strerror}.") from None
    if decoded is None or "\0" in decoded[0]:
        raise DataError(f"{path}: this is not plain text. Save it with one {role} on each line.")
    ids = []
    for number, line in enumerate(re.split(r"\r\n?|\n", decoded[0]), 1):
        cells = [cell_text(line)] if cell_text(line) in known else _cells_of(line)
        if len(cells) > 1 or len(line) > csv.field_size_limit():
            raise DataError(
                f"{path}, line {number}: {quoted(line)} is not one {role} of the data. Give a "
                "single ID on each line."
            )
        ids += cells
    if ids and ids[0] not in known and (role_of(ids[0]) == role or ids[0].lower() == "id"):
        del ids[0]
    if not ids:
        raise DataError(f"{path}: it lists no {role}.")
    return list(dict.fromkeys(ids))


def _cells_of(line: str) -> list[str]:
    """Those that are not blank."""
    separator = next((each for each in "\t;" if each in line), ",")
    row = next(csv.reader([line.strip()[: csv.field_size_limit()]], delimiter=separator))
    return [from_text_cell(cell) for cell in map(cell_text, row) if cell]
