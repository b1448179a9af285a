"""Which method is best at the size of a forecast, and which are too near to call."""

import numpy as np
import pandas as pd

from recoexp.commands.forecast.curves import nearest_cell
from recoexp.evaluation.cells import Cell
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.results import StudyResults
from recoexp.statistics.pairs import needed_difference, ordered_pairs
from recoexp.statistics.rows import rows_where


def with_standings(forecasts: pd.DataFrame, results: StudyResults) -> pd.DataFrame:
    """Add the columns `best`, for the best mean, and `may_be_best`, if none is clearly better.

    They replace `half_width`, the half-interval of the way from a measured cell to the forecast.
    No method is marked if one without a forecast was better than it in the nearest cell.
    """
    forecasts = forecasts.assign(best=False, may_be_best=False)
    for (dataset, metric), rows in forecasts.groupby(["dataset", "metric"]):
        key = {"dataset": dataset, "metric": metric}
        cells = results.rows("summary", **key).dropna(subset="mean")
        sign = Metric.named(metric).sign
        best = rows.loc[(sign * rows["mean"]).idxmin()]
        nearest = nearest_cell(rows_where(cells, method=best["method"]), Cell.of(best))
        key |= Cell.of(nearest)._asdict()
        there = rows_where(cells, **key)
        without_forecast = there["mean"][~there["method"].isin(rows["method"])]
        if (sign * without_forecast < sign * nearest["mean"]).any():
            continue
        ranges = rows["high"] - rows["mean"]  # these serve where no paired interval is known
        halves = rows["half_width"].fillna(ranges)
        pairs = ordered_pairs(results.rows("pairs", **key))
        is_beaten = pd.Series(False, rows.index)
        for index, rival in rows.iterrows():
            measured = _needed_gaps(pairs, rival["method"], rows["method"])
            measured = measured.fillna(np.hypot(ranges, ranges[index]))
            needed = np.sqrt(halves**2 + halves[index] ** 2 + measured**2)
            is_beaten |= sign * (rows["mean"] - rival["mean"]) > needed
        forecasts.loc[best.name, "best"] = True
        forecasts.loc[rows.index, "may_be_best"] = ~is_beaten
    return forecasts.drop(columns="half_width")


def _needed_gaps(pairs: pd.DataFrame, rival: str, methods: pd.Series) -> pd.Series:
    """From a cell's `ordered_pairs`: the gap that it needs to tell each method from the rival."""
    needed = needed_difference(rows_where(pairs, method=rival).set_index("other"))
    return methods.map(needed).astype(float)
