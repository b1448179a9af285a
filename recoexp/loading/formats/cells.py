"""From what pandas parsed for a column of a text file to codes and clean labels."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from recoexp.files.text import from_text_cell
from recoexp.loading.formats.rows import Cells
from recoexp.loading.sheet import cell_text, encode, texts

_FORCED_TEXT = re.compile(r'="(.*)"')


def text_cells(blocks: list[pd.Series]) -> Cells:
    """Join the blocks of a column that was parsed as text or as categories."""
    parts = [block.astype("category").array for block in blocks]
    categories = [part.categories.to_numpy(object) for part in parts]
    # A column's kind is judged by its first labels, so those must be from the top of the file.
    top = categories[0][pd.unique(parts[0].codes)]
    label_codes, labels = _encode_cleaned(np.concatenate([top, *categories]))

    codes = np.empty(sum(map(len, parts)), np.int32)
    first_row, first_label = 0, len(top)
    for part in parts:
        codes[first_row : first_row + len(part)] = label_codes[first_label:][part.codes]
        first_row += len(part)
        first_label += len(part.categories)
    return Cells(codes, labels)


def number_cells(blocks: list[pd.Series]) -> Cells:
    """Join the blocks of a column whose type pandas chose. If all are numbers, they stay so."""
    if all(block.dtype.kind in "if" for block in blocks):
        values = np.concatenate(blocks, dtype=float)
        return Cells(np.arange(len(values), dtype=np.int32), values)
    cells: list[str] = []
    for block in blocks:
        cells.extend(cell_text(value) for value in block.tolist())
    return _encode_cleaned(texts(cells))


def has_values(block: pd.Series) -> bool:
    """Whether any cell of the block is not blank."""
    return any(cleaned(block.astype("category").cat.categories))


def _encode_cleaned(cells: np.ndarray) -> Cells:
    codes, raw_labels = encode(cells)
    merged, labels = encode(texts(cleaned(raw_labels)))
    return Cells(merged[codes], labels)


def cleaned(cells: Iterable[str]) -> list[str]:
    """The cells without padding, and without the marks that keep text as text in a spreadsheet.

    If a value occurs both with and without such a mark, the marks are part of the values and stay.
    """
    stripped = [cell_text(cell) for cell in cells]
    if not any(cell.startswith(("'", "=")) for cell in stripped):
        return stripped
    unmarked = [_unmarked(cell) for cell in stripped]
    if len(set(unmarked)) < len(set(stripped)):
        return stripped
    return unmarked


def _unmarked(cell: str) -> str:
    match = _FORCED_TEXT.fullmatch(cell)
    if match:
        return match[1].strip()
    return from_text_cell(cell)
