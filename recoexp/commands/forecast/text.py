"""A forecast as tables and sentences for the terminal."""

from collections.abc import Iterator

import pandas as pd

from recoexp import wording
from recoexp.evaluation.cells import Cell
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.report import Conclusions, DisplayTable, Finding

_NO_CHANGE = (
    "no change from the data's own size is given",
    "The data's own size is out of this sweep's reach, or in a direction that it does not vary.",
)


def as_conclusions(forecasts: pd.DataFrame) -> Conclusions:
    tables = []
    findings: list[Finding] = []
    for dataset, rows in forecasts.groupby("dataset", sort=False):
        point = wording.point(**Cell.of(rows.iloc[0])._asdict())
        changes = []
        for row in rows.itertuples():
            has_change = pd.notna(row.change)
            changes.append(
                wording.change(row.change, row.change_low, row.change_high) if has_change else ""
            )
        shown = rows[["method", "metric", "mean", "low", "high"]].assign(
            **{"change from 1x": changes, "seconds": rows["seconds"].map(_seconds)}
        )
        if not any(changes):
            shown = shown.drop(columns="change from 1x")
        tables.append(DisplayTable(f"{dataset}: forecast at {point}", shown))
        findings += _best_method(dataset, rows)
        if not any(changes):
            findings.append(Finding(dataset, *_NO_CHANGE))
    return Conclusions(findings, headlines=tables)


def _best_method(dataset: str, rows: pd.DataFrame) -> Iterator[Finding]:
    """By the first metric."""
    rows = rows[rows["metric"] == rows["metric"].iloc[0]].sort_values("mean", kind="stable")
    if len(rows) < 2 or not rows["best"].any():
        return
    best, rivals = rows.iloc[0], rows.iloc[1:]
    text = (
        f"{best['method']} has the best forecast {Metric.named(best['metric']).title} there, "
        f"{wording.number(best['mean'])}"
    )
    if pd.notna(best["seconds"]):
        text += f", and takes about {_seconds(best['seconds'])} CPU seconds to fit and predict"
    near = rivals[rivals["may_be_best"]]
    if near.empty:
        yield Finding(dataset, text, "")
        return
    text += f". It is too near to call against {wording.listed(near['method'], 'or')}."
    halves = rows["high"] / rows["mean"] - 1
    own_half, next_half = halves[best.name], halves[near.index[0]]
    if own_half > 2 * next_half:
        text += (
            f" Its forecast is also far less sure than {near['method'].iloc[0]}'s: "
            f"±{own_half:.1%} against ±{next_half:.1%}."
        )
    yield Finding(dataset, "no one method is clearly best at the size of the forecast", text)


def _seconds(seconds: float) -> str:
    return wording.number(seconds, 2)
