"""What pandas parsed for a column of a text file, as codes and clean labels."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recoexp.data.grid import Cells
from recoexp.data.sheet import cell_text, encode, texts
from recoexp.files.text import from_text_cell

_WORD = 8
_MOST_BYTES = 3 * _WORD
_FORCED_TEXT = re.compile(r'="(.*)"')


def storage_for(sample: Iterable[str]) -> str:
    """Short text is parsed into bytes of a fixed size, in half the time that strings take."""
    longest = max((len(cell.encode()) for cell in sample), default=0)
    size = ((longest + 1) // _WORD + 1) * _WORD
    return f"S{size}" if size <= _MOST_BYTES else "object"


def may_be_cut(values: NDArray[Any]) -> bool:
    """Whether a value fills its fixed size."""
    size = values.itemsize
    return values.dtype.kind == "S" and bool(values.view(np.uint8)[size - 1 :: size].any())


def to_cells(values: NDArray[Any], numeric: bool) -> Cells:
    if numeric and values.dtype.kind in "if":
        return Cells(np.arange(len(values), dtype=np.int32), values.astype(float))
    if values.dtype.kind == "S":
        codes, labels = _encode_bytes(values)
    else:
        codes, labels = encode(texts(map(cell_text, values)) if numeric else values)
    merged, distinct = encode(texts(cleaned(labels)))
    return Cells(codes if len(distinct) == len(labels) else merged[codes], distinct)


def _encode_bytes(values: NDArray[np.bytes_]) -> Cells:
    """Eight bytes at a time, as integers."""
    first, *rest = values.view(np.uint64).reshape(len(values), -1).T
    codes, distinct = pd.factorize(first, size_hint=1024)
    if not rest:
        return Cells(codes.astype(np.int32), texts(map(bytes.decode, distinct.view("S8").tolist())))
    for words in filter(np.any, rest):
        more, distinct = pd.factorize(words, size_hint=1024)
        codes, distinct = pd.factorize(codes * len(distinct) + more, size_hint=1024)
    some_row = np.empty(len(distinct), np.int64)
    some_row[codes] = np.arange(len(codes))
    return Cells(codes.astype(np.int32), texts(map(bytes.decode, values[some_row].tolist())))


def cleaned(cells: Iterable[str]) -> list[str]:
    """Without the padding and the marks that keep text as text in a spreadsheet."""
    return [_unmarked(cell) if cell[:1] in "'=" else cell for cell in map(cell_text, cells)]


def _unmarked(cell: str) -> str:
    return match[1].strip() if (match := _FORCED_TEXT.fullmatch(cell)) else from_text_cell(cell)
