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
    """From blocks of text or categories."""
    parts = [block.astype("category").array for block in blocks]
    # The first labels are those at the top of the file, as a column's kind is judged by them.
    first = parts[0]
    parts[0] = first.reorder_categories(first.categories[pd.unique(first.codes)])
    labels = np.concatenate([part.categories.to_numpy(object) for part in parts])
    merged, distinct = _with_clean_labels(*encode(labels))
    codes = np.empty(sum(map(len, parts)), np.int32)
    row = label = 0
    for part in parts:
        codes[row : row + len(part)] = merged[label:][part.codes]
        row += len(part)
        label += len(part.categories)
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
