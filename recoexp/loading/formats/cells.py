"""What pandas parsed for a column of a text file, as codes and clean labels."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from recoexp.files.text import from_text_cell
from recoexp.loading.formats.raw import Cells
from recoexp.loading.sheet import cell_text, encode, texts

_FORCED_TEXT = re.compile(r'="(.*)"')


def text_cells(blocks: list[pd.Series]) -> Cells:
    """From blocks of text or categories. The labels are in the order of the file."""
    parts = [block.astype("category").array for block in blocks]
    orders = [pd.unique(part.codes) for part in parts]
    labels = [
        part.categories.to_numpy(object)[order] for part, order in zip(parts, orders, strict=True)
    ]
    merged, distinct = _with_clean_labels(*encode(np.concatenate(labels)))
    codes = np.empty(sum(map(len, parts)), np.int32)
    row = label = 0
    for part, order in zip(parts, orders, strict=True):
        new_codes = np.empty(len(order), np.int32)
        new_codes[order] = merged[label : label + len(order)]
        codes[row : row + len(part)] = new_codes[part.codes]
        row += len(part)
        label += len(order)
    return Cells(codes, distinct)


def has_values(block: pd.Series) -> bool:
    return any(cleaned(block.astype("category").cat.categories))


def number_cells(blocks: list[pd.Series]) -> Cells:
    """From blocks whose type pandas chose. They stay numbers if all of them are."""
    if all(block.dtype.kind in "if" for block in blocks):
        values = np.concatenate(blocks, dtype=float)
        return Cells(np.arange(len(values), dtype=np.int32), values)
    return _with_clean_labels(*encode(texts(cell_text(x) for b in blocks for x in b.tolist())))


def _with_clean_labels(codes: np.ndarray, labels: Iterable[str]) -> Cells:
    merged, distinct = encode(texts(cleaned(labels)))
    return Cells(merged[codes], distinct)


def cleaned(cells: Iterable[str]) -> list[str]:
    """Without the padding and the marks that keep text as text in a spreadsheet.

    Where a value occurs both with and without such a mark, the marks are part of the values.
    """
    stripped = [cell_text(cell) for cell in cells]
    unmarked = [_unmarked(cell) if cell[:1] in "'=" else cell for cell in stripped]
    if unmarked != stripped and len(set(unmarked)) < len(set(stripped)):
        return stripped
    return unmarked


def _unmarked(cell: str) -> str:
    match = _FORCED_TEXT.fullmatch(cell)
    if match:
        return match[1].strip()
    return from_text_cell(cell)
