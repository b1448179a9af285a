"""The tables that `save` names. They can be larger than memory, so they are made fit by fit."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from recoexp.reporting.frames import ROWS_AT_ONCE, csv_pieces
from recoexp.reporting.results import SavedTables, StoredFits
from recoexp.studies.compare.records import SavedRows

FIT_COLUMNS = ("dataset", "repeat", "method")  # with which each of them begins


def saved_tables(done: StoredFits, metrics: list[str]) -> SavedTables:
    """A fit's `saved` is a function that reads its rows from the journal."""
    fits = [fit for fit in done if "saved" in fit]
    if not fits:
        return {}
    return {name: partial(_csv, name, fits, metrics) for name in fits[0]["saved"]()["tables"]}


def _csv(name: str, fits: StoredFits, metrics: list[str]) -> Iterator[bytes]:
    # A plain table's predictions have other columns than those of ratings.
    one_of_each_dataset = {fit["dataset"]: fit for fit in fits}
    columns: list[str] = []
    for fit in one_of_each_dataset.values():
        columns += [column for column in next(_parts(name, fit)) if column not in columns]
    scores = [metric for metric in metrics if metric in columns]  # in the config's order
    columns = [column for column in columns if column not in scores] + scores
    return csv_pieces(part.reindex(columns=columns) for fit in fits for part in _parts(name, fit))


def _parts(name: str, fit: dict[str, Any]) -> Iterator[pd.DataFrame]:
    """The fit's rows of this table, with the data's own IDs. There is at least one part."""
    stored = fit["saved"]()
    saved = SavedRows(tables={name: stored["tables"][name]}, ids=stored["ids"])
    columns = saved.tables[name]
    ids = {role: np.array(saved.ids[role], object) for role in saved.ids if role in columns}
    coordinates = {column: fit[column] for column in FIT_COLUMNS}
    count = max(map(len, columns.values()))
    for start in range(0, max(count, 1), ROWS_AT_ONCE):
        part = {column: values[start : start + ROWS_AT_ONCE] for column, values in columns.items()}
        for role in ids:
            part[role] = ids[role][part[role]]
        yield pd.DataFrame(coordinates | part)
