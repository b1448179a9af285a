"""`recoexp export`."""

import json
import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from recoexp.arrays import Codes, Floats, Texts
from recoexp.commands.export.formats import Block, Contents, check_target, write
from recoexp.commands.source import DataConfig, open_source
from recoexp.data.dataset import Dataset
from recoexp.errors import ConfigError, suggest
from recoexp.loading.load import load
from recoexp.loading.numbers import number
from recoexp.loading.sheet import cell_text, texts
from recoexp.loading.spec import DatasetSpec
from recoexp.wording import counted

log = logging.getLogger(__name__)

_BLOCK_CELLS = 1_000_000

Values = Callable[[Codes, Codes], Floats]


def export_source(
    source: str, to: Path, *, aest: bool, wide: bool, name: str | None, fill: str | None = None
) -> None:
    check_target(to)
    if fill is not None and (aest or not wide):
        raise ConfigError("--fill is for the empty cells of --wide. With --aest there are none.")
    if aest:
        contents = _aest(source, name, wide)
    else:
        config, folder = open_source(source, DataConfig)
        dataset = _load(_pick(config, source, name, matrix=wide), folder)
        contents = _table(dataset) if dataset.is_table else (_wide if wide else _long)(dataset)
        if fill:
            contents = replace(contents, fill=_checked_fill(fill.strip(), dataset, to))
    write(contents, to)
    hint = ""
    if wide:
        hint = f" To read it back, set layout: wide{_missing_key(contents.fill)}."
    size = f"{counted(contents.rows, 'row')} of {counted(len(contents.names), 'column')}"
    log.info("Wrote %s to %s.%s", size, to, hint)


def _checked_fill(fill: str, dataset: Dataset, to: Path) -> str:
    value = number(fill)
    if value is None:
        if to.suffix.lower() == ".parquet":
            raise ConfigError("--fill: Parquet's columns hold numbers. Give one, or write .csv.")
        return fill
    if np.any(dataset.ratings.values == value):
        raise ConfigError(
            f"--fill: {fill} is also a rating in {dataset.name}, so the file would not show which "
            "cells are empty. Choose another value, such as NA."
        )
    return cell_text(value)


def _missing_key(fill: str) -> str:
    if not fill:
        return ""
    if number(fill) is None:
        fill = json.dumps(fill, ensure_ascii=False)
    return f" and missing: [{fill}]"


def _aest(source: str, name: str | None, wide: bool) -> Contents:
    # Imported here because the methods behind it take long to load.
    from recoexp.simulation.completion import Completion, complete

    class AEstConfig(DataConfig):
        seed: Annotated[int, Field(ge=0)] = 1
        completion: Completion = Completion()

    config, folder = open_source(source, AEstConfig)
    dataset = _load(_pick(config, source, name, matrix=True), folder)

    def blocks() -> Iterator[Block]:
        """Fitted only once the file is known to have room."""
        values = complete(dataset, config.completion, config.seed).values
        return _filled(dataset, values, wide)

    cells = math.prod(dataset.ratings.shape)
    if wide:
        return _matrix(dataset, cells, blocks)
    labels = [dataset.user_ids, dataset.item_ids, None]
    return Contents(["user", "item", "rating"], labels, cells, cells, blocks)


def _pick(config: DataConfig, source: str, name: str | None, matrix: bool) -> DatasetSpec:
    specs = {spec.name: spec for spec in config.datasets}
    if name is None and len(specs) > 1:
        raise ConfigError(
            f"{source} has {len(specs)} data sets, and a file holds one. "
            f"Add --dataset with one of: {', '.join(specs)}."
        )
    if name is not None and name not in specs:
        raise ConfigError(f'{source} has no data set "{name}". {suggest(name, specs)}')
    spec = specs[name] if name else config.datasets[0]
    if matrix and spec.layout == "table":
        raise ConfigError(f"{spec.name} is a plain table: --wide and --aest apply to ratings only.")
    return spec


def _load(spec: DatasetSpec, folder: Path) -> Dataset:
    dataset = load(spec, folder)
    for note in dataset.notes:
        log.info("%s", note)
    return dataset


def _listed(names: list[str], labels: list[Texts | None], columns: Block) -> Contents:
    rows, size = len(columns[0]), max(1, _BLOCK_CELLS // len(columns))

    def blocks() -> Iterator[Block]:
        return ([each[start : start + size] for each in columns] for start in range(0, rows, size))

    return Contents(names, labels, rows, rows * sum(each is None for each in labels), blocks)


def _long(dataset: Dataset) -> Contents:
    ratings = dataset.ratings
    times = [] if dataset.times is None else [dataset.times]
    names = ["user", "item", "rating", "timestamp"][: 3 + len(times)]
    labels = [dataset.user_ids, dataset.item_ids, None, None][: len(names)]
    return _listed(names, labels, [ratings.users, ratings.items, ratings.values, *times])


def _table(dataset: Dataset) -> Contents:
    columns = dataset.ratings.covariates.rows
    names = [*(each.name for each in columns), str(dataset.target)]
    # A missing category has the code -1, which picks the blank at the end.
    labels = [None if each.kind == "number" else texts([*each.labels, ""]) for each in columns]
    values = [*(each.values for each in columns), dataset.ratings.values]
    return _listed(names, [*labels, None], values)


def _wide(dataset: Dataset) -> Contents:
    ratings = dataset.ratings

    def blocks() -> Iterator[Block]:
        for users in _user_blocks(dataset):
            own = slice(*np.searchsorted(ratings.users, [users[0], users[-1] + 1]))
            matrix = np.full((ratings.shape[1], len(users)), np.nan)
            matrix[ratings.items[own], ratings.users[own] - users[0]] = ratings.values[own]
            yield [users, *matrix]

    return _matrix(dataset, len(ratings), blocks)


def _matrix(dataset: Dataset, numbers: int, blocks: Callable[[], Iterator[Block]]) -> Contents:
    users, items = dataset.ratings.shape
    labels = [dataset.user_ids, *[None] * items]
    return Contents(["user", *dataset.item_ids], labels, users, numbers, blocks)


def _filled(dataset: Dataset, values: Values, wide: bool) -> Iterator[Block]:
    all_items = np.arange(dataset.ratings.shape[1], dtype=np.int32)
    for block in _user_blocks(dataset):
        users, items = np.repeat(block, len(all_items)), np.tile(all_items, len(block))
        cells = values(users, items)
        yield [block, *cells.reshape(len(block), -1).T] if wide else [users, items, cells]


def _user_blocks(dataset: Dataset) -> Iterator[Codes]:
    users, items = dataset.ratings.shape
    size = max(1, _BLOCK_CELLS // items)
    return (np.arange(i, min(i + size, users), dtype=np.int32) for i in range(0, users, size))
