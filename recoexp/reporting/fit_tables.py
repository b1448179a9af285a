"""The tables that list each fit's record: fits, timings, tuning and convergence."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from recoexp.evaluation.records import CellCoordinates, FinishedFit, FitRecord
from recoexp.evaluation.windows import SECONDS_PER_DAY
from recoexp.reporting.manifest import Manifest
from recoexp.statistics.rows import CELL_COLUMNS, Tables

FIT_COLUMNS = [*CELL_COLUMNS, "repeat", "method"]
WITH_HISTORY = "_with_history"  # ends a metric's column for the users who came before a window
CONVERGENCE_COLUMNS = ["method", "unconverged", "fits", "reason"]


def fit_tables(
    fits: Sequence[FinishedFit[CellCoordinates, FitRecord]], manifest: Manifest
) -> Tables:
    """The rows are in the order of `fits`. A tuning table needs a fit with a selection set."""
    # All methods of a split share its coordinates, so each is spelt out only once.
    places: dict[CellCoordinates, int] = {}
    place_of_fit = [places.setdefault(fit.at, len(places)) for fit in fits]
    coordinates = pd.DataFrame([at.stored() for at in places]).take(place_of_fit)
    coordinates = coordinates.reset_index(drop=True).assign(method=[fit.method for fit in fits])

    def columns(*names: str) -> dict[str, list[float]]:
        return {name: [getattr(fit.record, name) for fit in fits] for name in names}

    metrics = manifest.config.metrics
    scores = {metric: [fit.record.scores[metric] for fit in fits] for metric in metrics}
    counts = columns("n_train", "n_test", "n_cold")
    further = _columns_on_time(fits, manifest)
    tables = {
        "fits": coordinates.assign(**counts, **scores, **columns("ratings_each"), **further),
        "timings": coordinates.assign(**columns("fit_seconds", "predict_seconds")),
    }
    tuning_rows = []
    for fit in fits:
        for tried in fit.record.tuning or []:
            row = fit.at.stored() | {"method": fit.method} | dict(tried)
            tuning_rows.append(row | {"params": json.dumps(tried.params)})
    if tuning_rows:
        tables["tuning"] = pd.DataFrame(tuning_rows)
    return tables


def _columns_on_time(
    fits: Sequence[FinishedFit[CellCoordinates, FitRecord]], manifest: Manifest
) -> dict[str, list[float]]:
    """Those of fits.csv that only windows, a trend and `sprinkle: recent` have."""
    config = manifest.config

    def in_days(span: float | None, dataset: str) -> float:
        if span is None or not manifest.splits[dataset].has_dates:
            return np.nan
        return span / SECONDS_PER_DAY

    columns: dict[str, list[float]] = defaultdict(list)
    has_trends = any(entry.trend for entry in config.methods)
    for fit in fits:
        trend, dataset = fit.record.trend, fit.at.dataset
        if fit.record.with_history is not None:
            for metric in config.metrics:
                columns[metric + WITH_HISTORY].append(fit.record.with_history.get(metric, np.nan))
        if has_trends:
            columns["half_life"].append(trend.half_life if trend else np.nan)
            columns["half_life_days"].append(in_days(trend.span if trend else None, dataset))
            columns["power"].append(trend.power if trend else np.nan)
        if config.sprinkle == "recent":
            columns["history_days"].append(in_days(fit.record.span, dataset))
    return columns


def convergence_table(fits: Iterable[tuple[str, str | None]]) -> Tables:
    """From each fit's method and the reason why its solver stopped early, if it did.

    A method has a row, with its first reason, if any of its fits stopped early. If no method has a
    row, there is no table.
    """
    reasons_by_method: dict[str, list[str | None]] = {}
    for method, reason in fits:
        reasons_by_method.setdefault(method, []).append(reason)
    rows = []
    for method, reasons in reasons_by_method.items():
        given = [reason for reason in reasons if reason]
        if given:
            rows.append((method, len(given), len(reasons), given[0]))
    if not rows:
        return {}
    return {"convergence": pd.DataFrame(rows, columns=CONVERGENCE_COLUMNS)}
