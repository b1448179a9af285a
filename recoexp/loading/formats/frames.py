"""From the user's DataFrame to a sheet. Numbers and dates stay numbers, which keeps this fast."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from recoexp.arrays import Array, Floats
from recoexp.errors import DataError
from recoexp.loading.formats.typed import factorize
from recoexp.loading.numbers import decimal_mark
from recoexp.loading.sheet import Column, Sheet, cell_text, texts
from recoexp.loading.times import seconds_since_1970


@dataclass(frozen=True, eq=False)
class InputFrame:
    name: str  # as messages show it
    frame: pd.DataFrame


def read_frame(source: InputFrame, layout: str) -> Sheet:
    """The frame's columns, after those levels of its index that hold data."""
    frame = source.frame
    header = _header(source, layout)
    row_labels = frame.index

    def where(row: int) -> str:
        return f"{source.name}, row {row + 1} (index {row_labels[[row]].tolist()[0]!r})"

    levels = _index_levels_with_data(frame, layout)
    names = [cell_text(level.name) for level in levels] + [cell_text(label) for label in header]
    # pandas labels columns 0, 1, 2 when they have no names. In a matrix, those are the items.
    is_numbered = header.tolist() == list(range(len(header)))
    has_header = layout == "wide" or bool(levels) or not is_numbered
    if not has_header:
        names = [""] * len(names)

    contents = levels + [values for _, values in frame.items()]
    columns = []
    for position, (name, values) in enumerate(zip(names, contents, strict=True), 1):
        columns.append(_column(name, position, values, where))
    columns = _with_decimal_mark(columns)

    index = None
    if layout != "long" and row_labels.nlevels == 1:
        index = columns[0] if levels else _column("", 0, row_labels, where)
    sheet = Sheet(
        source.name,
        tuple(columns),
        has_header,
        row_numbers=pd.RangeIndex(1, len(frame) + 1),
        form="a DataFrame",
        noun="frame",
        frame_index=index,
        frame_header=pd.Series(header, index=range(len(levels) + 1, len(columns) + 1)),
    )
    return sheet.without_blank_rows()


def _header(source: InputFrame, layout: str) -> pd.Index:
    header = source.frame.columns
    # `pivot` without `values` puts the name of the ratings above the items.
    while layout == "wide" and header.nlevels > 1 and header.get_level_values(0).nunique() == 1:
        header = header.droplevel(0)
    if header.nlevels > 1:
        raise DataError(
            f"{source.name}: its columns have {header.nlevels} levels of labels. Give each column "
            "one label. If it comes from pivot, name only the ratings under values."
        )
    return header


def _index_levels_with_data(frame: pd.DataFrame, layout: str) -> list[pd.Index]:
    """The levels that count as columns. Without a name, a level only tells the rows apart."""
    index = frame.index
    # The exception is what `stack` makes of a matrix: the user and the item, without names.
    is_stacked = layout == "long" and index.nlevels > 1 and len(frame.columns) < 3
    levels = []
    for number, name in enumerate(index.names):
        # `set_index(drop=False)` leaves a copy among the columns.
        is_own_column = name is not None and name not in frame.columns
        if is_own_column or (name is None and is_stacked):
            # By renaming first, a level whose name is a number cannot be taken for another.
            level = index.set_names([None] * index.nlevels).get_level_values(number)
            levels.append(level.rename(name))
    return levels


def _column(
    name: str, position: int, values: pd.Series | pd.Index, where: Callable[[int], str]
) -> Column:
    codes, originals = _factorize(values)
    labels = _labels_of(originals)
    if not len(originals):  # every row is blank
        originals, labels = pd.Index([np.nan]), np.array([np.nan])
        codes = np.zeros_like(codes)
    elif (codes < 0).any():
        codes = np.where(codes < 0, len(labels), codes)
        blank = "" if labels.dtype == object else np.nan
        originals = originals.append(originals[:1])  # any value will do for the blank
        labels = np.append(labels, blank)
    column = Column(
        name,
        position,
        codes.astype(np.int32),
        labels,
        where,
        originals=originals,
        holds_dates=originals.dtype.kind == "M",
    )
    if column.is_text:
        return column.relabelled(labels)  # 7 and "7", or "a" and "a ", have the same text
    return column


def _factorize(values: pd.Series | pd.Index) -> tuple[Array, pd.Index]:
    if isinstance(values.dtype, pd.SparseDtype):
        values = pd.Series(values.to_numpy())
    if isinstance(values.dtype, np.dtype) and not values.dtype.isnative:
        values = pd.Series(values.to_numpy().astype(values.dtype.newbyteorder()))
    if values.dtype == np.float16:
        values = values.astype(str).astype(float)  # pandas has no index of this type
    codes, distinct = factorize(values)
    if isinstance(distinct, pd.CategoricalIndex):
        distinct = distinct.categories.take(distinct.codes)
    return codes, distinct


def _labels_of(originals: pd.Index) -> Array:
    if originals.dtype.kind == "M":
        return seconds_since_1970(pd.to_datetime(originals, utc=True))
    if originals.dtype.kind in "iuf":
        return _as_floats(originals.to_numpy())
    return texts(cell_text(value) for value in originals.tolist())


def _as_floats(numbers: Array) -> Floats:
    if numbers.dtype == np.float32:
        return numbers.astype(str).astype(float)  # 3.7 as it is shown and saved, not 3.70000005
    return numbers.astype(float)


def _with_decimal_mark(columns: list[Column]) -> list[Column]:
    """Numbers that the frame holds as text are read by the same rule as those in a CSV."""
    decimal = decimal_mark([column.labels for column in columns if column.is_text], ".")
    marked = []
    for column in columns:
        if column.is_text:
            column = replace(column, decimal=decimal)
        marked.append(column)
    return marked
