"""The tables that list each fit's record: fits.csv, timings.csv and tuning.csv."""

import json
from collections.abc import Sequence

import pandas as pd

from recoexp.evaluation.records import CellCoordinates, FinishedFit, FitRecord
from recoexp.reporting.frames import Tables


def fit_tables(
    fits: Sequence[FinishedFit[CellCoordinates, FitRecord]], metrics: list[str]
) -> Tables:
    """The rows are in the order of `fits`. A tuning table needs a fit with a selection set."""
    score_rows = []
    timing_rows = []
    tuning_rows = []
    for fit in fits:
        record = fit.record
        coordinates = fit.at.stored() | {"method": fit.method}
        counts = {"n_train": record.n_train, "n_test": record.n_test, "n_cold": record.n_cold}
        scores = {metric: record.scores[metric] for metric in metrics}
        seconds = {"fit_seconds": record.fit_seconds, "predict_seconds": record.predict_seconds}
        score_rows.append(coordinates | counts | scores)
        timing_rows.append(coordinates | seconds)
        for tried in record.tuning or []:
            tuning_rows.append(coordinates | dict(tried) | {"params": json.dumps(tried.params)})

    tables = {"fits": pd.DataFrame(score_rows), "timings": pd.DataFrame(timing_rows)}
    if tuning_rows:
        tables["tuning"] = pd.DataFrame(tuning_rows)
    return tables
