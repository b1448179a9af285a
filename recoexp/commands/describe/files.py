"""The files of `describe --out`."""

import logging

import numpy as np
import pandas as pd

from recoexp.arrays import Codes, Floats, Texts
from recoexp.commands.describe import figures
from recoexp.commands.describe.groups import Groups, densities
from recoexp.commands.describe.summary import Summary, mean_waits
from recoexp.commands.describe.trend import Trend
from recoexp.data.dataset import Dataset
from recoexp.files import as_text_cell, file_name
from recoexp.reporting.canvas import PlannedFigure, render, why_letters_are_missing
from recoexp.reporting.frames import csv_rows

log = logging.getLogger(__name__)

_TEXT_COLUMNS = ["user", "item", "level"]


def output_files(
    dataset: Dataset, summary: Summary, groups: Groups | None, trend: Trend | None
) -> dict[str, bytes]:
    """Return one data set's tables and figures, by their files' names."""
    value_label = dataset.target or _value_name(dataset).capitalize()
    tables = {}
    planned = [figures.histogram(dataset.name, pd.DataFrame(summary["histogram"]), value_label)]
    if not dataset.is_table:
        ratings = dataset.ratings
        tables["users"] = _table_by_id("user", dataset.user_ids, ratings.users, ratings.values)
        tables["items"] = _table_by_id("item", dataset.item_ids, ratings.items, ratings.values)
        counts = {"user": np.bincount(ratings.users), "item": np.bincount(ratings.items)}
        planned.append(figures.activity(dataset.name, counts, dataset.feedback))
        if dataset.seconds is not None:
            waits = mean_waits(dataset)
            tables["users"]["mean_wait_seconds"] = waits
            if (waits > 0).any():
                known = waits[~np.isnan(waits)]
                planned.append(figures.waits(dataset.name, known, dataset.feedback))
    if groups:
        tables[f"by-{file_name(groups.column.lower())}"] = groups.table()
        if groups.drawn:
            planned.append(_densities_figure(dataset, groups))
    if trend:
        tables[f"trend-{file_name(trend.column.lower())}"] = pd.DataFrame(summary["trend"]["curve"])
        planned.append(figures.trend(dataset.name, trend, value_label))

    files = {f"{stem}.csv": _to_csv(table) for stem, table in tables.items()}
    for figure in planned:
        rendered = render(figure)
        files |= rendered.files
        if rendered.missing_letters:
            log.warning("%s", why_letters_are_missing(rendered.missing_letters))
    return {f"{file_name(dataset.name)}-{name}": content for name, content in files.items()}


def _value_name(dataset: Dataset) -> str:
    return "count" if dataset.ratings.are_interactions else "rating"


def _table_by_id(noun: str, ids: Texts, codes: Codes, values: Floats) -> pd.DataFrame:
    """Return a row for each user or item: its ID, and the number and the mean of its ratings."""
    counts = np.bincount(codes)
    return pd.DataFrame({noun: ids, "ratings": counts, "mean": np.bincount(codes, values) / counts})


def _densities_figure(dataset: Dataset, groups: Groups) -> PlannedFigure:
    label = dataset.target or f"Mean {_value_name(dataset)} of each {groups.of.removesuffix('s')}"
    curves = densities(groups, dataset.ratings.scale)
    return figures.densities(dataset.name, groups, curves, label)


def _to_csv(table: pd.DataFrame) -> bytes:
    """Numbers keep all their digits, and users' text is marked so that no spreadsheet runs it."""
    texts = {name: table[name].map(as_text_cell) for name in _TEXT_COLUMNS if name in table}
    return csv_rows(table.assign(**texts))
