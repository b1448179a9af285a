"""A forecast as tables and sentences for the terminal."""

from collections.abc import Iterator

import pandas as pd

from recoexp import wording
from recoexp.evaluation.cells import Cell
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.conclusions import Conclusions, DisplayTable
from recoexp.reporting.findings import BestForecast, Finding
from recoexp.statistics.intervals import Estimate
from recoexp.statistics.pairs import best_first


def as_conclusions(forecasts: pd.DataFrame) -> Conclusions:
    tables, cautions = [], []
    findings: list[Finding] = []
    for dataset, rows in forecasts.groupby("dataset", sort=False):
        point = wording.point(**Cell.of(rows.iloc[0])._asdict())
        changes = []
        for row in rows.itertuples():
            ends = row.change_low, row.change_high  # of a range, which is no exact 95% interval
            change = wording.percent(row.change, *ends, signed=True, named=False)
            changes.append(change if pd.notna(row.change) else "")
        seconds = [wording.number(each, 2) for each in rows["seconds"]]
        shown = rows[["method", "metric", "mean", "low", "high"]].assign(
            **{"change from 1x": changes, "seconds": seconds}
        )
        if not any(changes):
            shown = shown.drop(columns="change from 1x")
            cautions.append(
                f"On {dataset}, no change from the data's own size is given. That is out of this "
                "sweep's reach, or in a direction that it does not vary."
            )
        tables.append(DisplayTable(f"{dataset}: forecast at {point}", shown))
        findings += _best_method(dataset, rows)
    return Conclusions(findings, cautions=cautions, overview=tables)


def _best_method(dataset: str, rows: pd.DataFrame) -> Iterator[BestForecast]:
    """By the first metric."""
    metric = Metric.named(rows["metric"].iloc[0])
    rows = best_first(rows[rows["metric"] == metric.name], metric)
    if len(rows) < 2 or not rows["best"].any():
        return
    scores = {row.method: Estimate(row.mean, row.low, row.high) for row in rows.itertuples()}
    best, rivals = rows.iloc[0], rows.iloc[1:]
    too_near = {method: scores[method] for method in rivals["method"][rivals["may_be_best"]]}
    method = best["method"]
    yield BestForecast(dataset, metric, method, scores[method], best["seconds"], too_near)
