"""`recoexp export`: check the options, load the data set, and write it."""

import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from recoexp.commands.data_argument import DataConfig, chosen_name, read_data_argument
from recoexp.commands.export import tables
from recoexp.commands.export.checks import check_new_file, check_room
from recoexp.commands.export.formats import write
from recoexp.commands.export.tables import ExportTable
from recoexp.data.dataset import Dataset
from recoexp.errors import ConfigError
from recoexp.files import is_utf_8
from recoexp.loading.load import load
from recoexp.loading.numbers import number
from recoexp.loading.spec import DatasetSpec
from recoexp.loading.table import cell_text
from recoexp.wording import counted, listed

log = logging.getLogger(__name__)


def export_data(
    argument: str,
    to: Path,
    *,
    aest: bool = False,
    wide: bool = False,
    dataset_name: str | None = None,
    fill: str | None = None,
) -> None:
    """Write the data set that the argument names, or its aEst, to the new file `to`."""
    check_new_file(to)
    if fill is not None and (aest or not wide):
        raise ConfigError("--fill is for the empty cells of --wide. With --aest there are none.")
    keys = []  # that read the file back
    if aest:
        table = _aest_table(argument, dataset_name, wide=wide)
    else:
        config, folder = read_data_argument(argument, DataConfig)
        dataset = _load(_choose_dataset(config, argument, dataset_name), folder, needs_matrix=wide)
        table = _ratings_table(dataset, wide=wide)
        if fill:
            table = replace(table, fill=_checked_fill(fill.strip(), dataset, to))
        if dataset.ratings.are_interactions and (wide or "count" in table.names):
            keys.append("feedback: interactions")
    check_room(table, to)
    write(table, to)

    size = f"{counted(table.rows, 'row')} of {counted(len(table.columns), 'column')}"
    message = f"Wrote {size} to {to}."
    if wide:
        keys += _keys_for_a_matrix(table.fill)
    if keys:
        message += f" To read it back, set {listed(keys)}."
    log.info("%s", message)


def _ratings_table(dataset: Dataset, *, wide: bool) -> ExportTable:
    if dataset.is_table:
        return tables.plain_table(dataset)
    if wide:
        return tables.wide_ratings(dataset)
    return tables.long_ratings(dataset)


def _aest_table(argument: str, dataset_name: str | None, *, wide: bool) -> ExportTable:
    # This is imported here because the methods behind it take long to load.
    from recoexp.simulation.completing import complete
    from recoexp.simulation.completion import Completion

    class AEstConfig(DataConfig):
        seed: Annotated[int, Field(ge=0)] = 1
        completion: Completion = Completion()

    config, folder = read_data_argument(argument, AEstConfig)
    dataset = _load(_choose_dataset(config, argument, dataset_name), folder, needs_matrix=True)
    if dataset.ratings.are_interactions:
        raise ConfigError(f"aEst needs ratings, and {dataset.name} has interactions.")

    def fit_aest() -> tables.CellValues:
        return complete(dataset, config.completion, config.seed)[1].values

    if wide:
        return tables.wide_aest(dataset, fit_aest)
    return tables.long_aest(dataset, fit_aest)


def _choose_dataset(config: DataConfig, argument: str, name: str | None) -> DatasetSpec:
    specs = {spec.name: spec for spec in config.datasets}
    return specs[chosen_name(list(specs), argument, name)]


def _load(spec: DatasetSpec, folder: Path, *, needs_matrix: bool) -> Dataset:
    if needs_matrix and spec.layout == "table":
        raise ConfigError(f"{spec.name} is a plain table: --wide and --aest apply to ratings only.")
    dataset = load(spec, folder)
    for note in dataset.notes:
        log.info("%s", note)
    return dataset


def _checked_fill(fill: str, dataset: Dataset, to: Path) -> str:
    """Return the value of --fill as it will be written."""
    if not is_utf_8(fill):
        raise ConfigError("--fill: this is not valid UTF-8. Give another value, such as NA.")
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


def _keys_for_a_matrix(fill: str) -> list[str]:
    if not fill:
        return ["layout: wide"]
    if number(fill) is None:
        fill = json.dumps(fill, ensure_ascii=False)  # quoted in a way that YAML reads too
    return ["layout: wide", f"missing: [{fill}]"]
