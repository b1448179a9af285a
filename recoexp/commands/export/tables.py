"""A data set or its aEst as a table that is made block by block, so that any size fits memory."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recoexp.arrays import Array, Codes, Floats, Texts
from recoexp.data.dataset import Dataset
from recoexp.loading.numbers import number
from recoexp.loading.table import texts

_BLOCK_CELLS = 1_000_000

# Some rows of a table, as an array for each column.
Block = list[Array]
# Gives aEst's value for each pair of a user and an item.
CellValues = Callable[[Codes, Codes], Floats]


class ExportColumn(NamedTuple):
    """In a block, a column of text holds positions in its `labels`. One without holds numbers."""

    name: str
    labels: Texts | None = None


@dataclass(frozen=True)
class ExportTable:
    columns: list[ExportColumn]
    rows: int
    numbers: int  # how many cells hold a number
    blocks: Callable[[], Iterator[Block]]
    fill: str = ""  # what is written in place of a missing number

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def fill_is_text(self) -> bool:
        return number(self.fill) is None

    def all_text(self) -> list[str]:
        found = self.names
        for column in self.columns:
            if column.labels is not None:
                found.extend(column.labels)
        if self.fill_is_text:
            found.append(self.fill)
        return found


def plain_table(dataset: Dataset) -> ExportTable:
    columns = []
    arrays = []
    for covariate in dataset.ratings.covariates.rows:
        arrays.append(covariate.values)
        if covariate.kind == "number":
            columns.append(ExportColumn(covariate.name))
        else:
            # A missing category has the code -1, which picks the blank at the end.
            columns.append(ExportColumn(covariate.name, texts([*covariate.labels, ""])))
    columns.append(ExportColumn(str(dataset.target)))
    arrays.append(dataset.ratings.values)
    return table_of_arrays(columns, arrays)


def long_ratings(dataset: Dataset) -> ExportTable:
    ratings = dataset.ratings
    columns = _long_columns(dataset)
    arrays: list[Array] = [ratings.users, ratings.items, ratings.values]
    if ratings.are_interactions:
        columns[-1] = ExportColumn("count")
        if (ratings.values == 1).all():
            del columns[-1], arrays[-1]
    if dataset.ratings.times is not None:
        columns.append(ExportColumn("timestamp"))
        arrays.append(dataset.ratings.times)
    return table_of_arrays(columns, arrays)


def wide_ratings(dataset: Dataset) -> ExportTable:
    ratings = dataset.ratings
    n, m = ratings.shape

    def blocks() -> Iterator[Block]:
        for users in _user_blocks(dataset):
            # The ratings are sorted by user, so those of a block lie together.
            start, end = np.searchsorted(ratings.users, [users[0], users[-1] + 1])
            items_by_users = np.full((m, len(users)), np.nan)
            places = ratings.items[start:end], ratings.users[start:end] - users[0]
            items_by_users[places] = ratings.values[start:end]
            yield [users, *items_by_users]

    return ExportTable(_wide_columns(dataset), rows=n, numbers=len(ratings), blocks=blocks)


def long_aest(dataset: Dataset, fit_aest: Callable[[], CellValues]) -> ExportTable:
    """aEst is fitted only when the blocks are asked for, once the file is known to have room."""

    def blocks() -> Iterator[Block]:
        cell_values = fit_aest()
        return (_all_cells(dataset, users, cell_values) for users in _user_blocks(dataset))

    cells = math.prod(dataset.ratings.shape)
    return ExportTable(_long_columns(dataset), rows=cells, numbers=cells, blocks=blocks)


def wide_aest(dataset: Dataset, fit_aest: Callable[[], CellValues]) -> ExportTable:
    """Like `long_aest`, with a row for each user."""
    n, m = dataset.ratings.shape

    def block(users: Codes, cell_values: CellValues) -> Block:
        _, _, values = _all_cells(dataset, users, cell_values)
        return [users, *values.reshape(len(users), m).T]

    def blocks() -> Iterator[Block]:
        cell_values = fit_aest()
        return (block(users, cell_values) for users in _user_blocks(dataset))

    return ExportTable(_wide_columns(dataset), rows=n, numbers=n * m, blocks=blocks)


def _long_columns(dataset: Dataset) -> list[ExportColumn]:
    return [
        ExportColumn("user", dataset.user_ids),
        ExportColumn("item", dataset.item_ids),
        ExportColumn("rating"),
    ]


def _wide_columns(dataset: Dataset) -> list[ExportColumn]:
    item_columns = [ExportColumn(item) for item in dataset.item_ids]
    return [ExportColumn("user", dataset.user_ids), *item_columns]


def table_of_arrays(columns: list[ExportColumn], arrays: list[Array]) -> ExportTable:
    rows = len(arrays[0])
    rows_in_block = max(1, _BLOCK_CELLS // len(columns))

    def blocks() -> Iterator[Block]:
        for start in range(0, rows, rows_in_block):
            yield [array[start : start + rows_in_block] for array in arrays]

    number_columns = sum(column.labels is None for column in columns)
    return ExportTable(columns, rows=rows, numbers=rows * number_columns, blocks=blocks)


def _user_blocks(dataset: Dataset) -> Iterator[Codes]:
    n, m = dataset.ratings.shape
    users_in_block = max(1, _BLOCK_CELLS // m)
    for start in range(0, n, users_in_block):
        yield np.arange(start, min(start + users_in_block, n), dtype=np.int32)


def _all_cells(dataset: Dataset, users: Codes, cell_values: CellValues) -> Block:
    """Return the user, the item and the value of every cell in these users' rows."""
    items = np.arange(dataset.ratings.shape[1], dtype=np.int32)
    cell_users = np.repeat(users, len(items))
    cell_items = np.tile(items, len(users))
    return [cell_users, cell_items, cell_values(cell_users, cell_items)]
