"""The tables that list each fit's record: fits, timings, tuning and convergence."""

import json
from collections.abc import Iterable, Sequence

import pandas as pd

from recoexp.evaluation.records import CellCoordinates, FinishedFit, FitRecord
from recoexp.statistics.rows import CELL_COLUMNS, Tables

FIT_COLUMNS = [*CELL_COLUMNS, "repeat", "method"]
CONVERGENCE_COLUMNS = ["method", "unconverged", "fits", "reason"]


def fit_tables(
    fits: Sequence[FinishedFit[CellCoordinates, FitRecord]], metrics: list[str]
) -> Tables:
    """The rows are in the order of `fits`. A tuning table needs a fit with a selection set."""
    # All methods of a split share its coordinates, so each is spelt out only once.
    places: dict[CellCoordinates, int] = {}
    place_of_fit = [places.setdefault(fit.at, len(places)) for fit in fits]
    coordinates = pd.DataFrame([at.stored() for at in places]).take(place_of_fit)
    coordinates = coordinates.reset_index(drop=True).assign(method=[fit.method for fit in fits])

    def columns(*names: str) -> dict[str, list[float]]:
        return {name: [getattr(fit.record, name) for fit in fits] for name in names}

    scores = {metric: [fit.record.scores[metric] for fit in fits] for metric in metrics}
    counts = columns("n_train", "n_test", "n_cold")
    tables = {
        "fits": coordinates.assign(**counts, **scores, **columns("ratings_each")),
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
