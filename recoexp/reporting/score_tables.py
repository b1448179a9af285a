"""The tables that a config declares: a row for each method, rounded by the intervals."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from recoexp import wording
from recoexp.evaluation.cells import FACTORS
from recoexp.evaluation.metrics import Metric
from recoexp.reporting import slices
from recoexp.reporting.display import SECONDS, DeclaredTable
from recoexp.reporting.frames import Tables, rows_from
from recoexp.reporting.typeset import Entry, ScoreTable
from recoexp.reporting.winners import winners_table

if TYPE_CHECKING:
    from recoexp.reporting.scores import ScoreReport

_FEWEST_DIGITS, _MOST_DIGITS = 2, 5  # significant ones, of a mean


class _Column(NamedTuple):
    title: str
    dataset: str
    metric: str
    cell: dict[str, float]


def score_tables(
    report: "ScoreReport", tables: Tables, declared: DeclaredTable
) -> list[ScoreTable]:
    """One for each data set, or one for all with `columns: dataset`."""
    datasets = slices.datasets_with_a_table(report, declared)
    return [_table(report, tables, declared, dataset) for dataset in datasets]


def _table(
    report: "ScoreReport", tables: Tables, declared: DeclaredTable, dataset: str | None
) -> ScoreTable:
    look = report.look.with_width(declared.width)
    methods = slices.methods_of(report, declared)
    columns = _columns(report, declared, dataset)
    entries = [_entries(tables, column, methods) for column in columns]
    first = columns[0]

    shown = list(dict.fromkeys(_metric_title(report, column.metric) for column in columns))
    caption = wording.listed(shown)
    heading = ""
    if declared.columns in FACTORS:
        heading = f"{shown[0]} at {declared.columns} ="
    elif declared.columns == "dataset":
        heading = shown[0]
    if dataset is not None:
        caption += f" on {look.name(dataset)}"
    fixed = {name: value for name, value in first.cell.items() if name != declared.columns}
    if fixed and all(fixed.items() <= column.cell.items() for column in columns):
        caption += f", at {wording.point(**fixed)}"
    elif fixed:
        places = [f"{wording.point(**column.cell)} on {column.title}" for column in columns]
        caption += f", at {'; '.join(places)}"
    return ScoreTable(
        name=slices.file_stem(declared, dataset),
        caption=f"{caption}.",
        heading=heading,
        factor=declared.columns if declared.columns in FACTORS else "",
        columns=[column.title for column in columns],
        rows=[(look.name(label), [of[label] for of in entries]) for label in methods],
        width=look.width,
        is_paired=not declared.shows_time,
        is_partial=report.manifest.get("partial", False),
    )


def _columns(report: "ScoreReport", declared: DeclaredTable, dataset: str | None) -> list[_Column]:
    metrics = declared.metric or report.metrics
    if dataset is None:
        return [
            _Column(
                report.look.name(name),
                name,
                metrics[0],
                slices.fixed_values(report, declared, name, None),
            )
            for name in report.manifest["data"]
        ]
    if declared.columns == "metric":
        cell = slices.fixed_values(report, declared, dataset, None)
        return [_Column(_metric_title(report, name), dataset, name, cell) for name in metrics]
    factor = declared.columns
    fixed = slices.fixed_values(report, declared, dataset, factor)
    return [
        _Column(wording.level(value), dataset, metrics[0], fixed | {factor: value})
        for value in report.grid_values(dataset)[factor]
    ]


def _metric_title(report: "ScoreReport", name: str) -> str:
    if name == SECONDS:
        return report.look.names.get(name, "CPU seconds")
    return report.look.metric(Metric.named(name))


def _entries(tables: Tables, column: _Column, methods: list[str]) -> dict[str, Entry]:
    """The best, and those that may be best, are so among these methods."""
    entries = dict.fromkeys(methods, Entry())
    key = {"dataset": column.dataset, "metric": column.metric, **column.cell}
    rows = rows_from(tables, "timings_summary" if column.metric == SECONDS else "summary", **key)
    if rows.empty:
        return entries
    rows = rows[rows["method"].isin(methods)].dropna(subset="mean")
    if rows.empty:
        return entries
    rows = rows.assign(half=(rows["ci_high"] - rows["ci_low"]) / 2)
    is_supported = "supported" not in rows or rows["supported"].all()
    best: set[str] = set()
    may_be_best: set[str] = set()
    if is_supported and len(rows) > 1:
        best, may_be_best = _standings(rows, rows_from(tables, "pairs", **key), column.metric)
    if rows["half"].isna().all():  # nothing was tested
        may_be_best = best
    decimals = _decimals(rows)
    if best:
        decimals = max(decimals, _decimals_to_tell(rows, best, may_be_best))
    for row in rows.itertuples():
        if column.metric == SECONDS:
            value, interval = _time_texts(row.mean, row.ci_low, row.ci_high)
        else:
            value, interval = _score_texts(row.mean, row.half, decimals)
        entries[row.method] = Entry(
            value,
            interval,
            is_best=row.method in best,
            may_be_best=row.method in may_be_best - best,
            is_supported=is_supported,
        )
    return entries


def _score_texts(mean: float, half: float, decimals: int) -> tuple[str, str]:
    """A mean and its interval. A mean that is small for its column gets more decimals."""
    if mean != 0:
        decimals = max(decimals, _decimals_for(mean, _FEWEST_DIGITS))
    value = f"{mean:.{decimals}f}"
    if pd.isna(half):
        return value, ""
    if half > 0:
        half = max(half, 10**-decimals)
    return value, f"± {half:.{decimals}f}"


def _time_texts(mean: float, low: float, high: float) -> tuple[str, str]:
    """A run time and both ends of its interval, which is symmetric only in the logarithm."""
    if pd.isna(low):
        return wording.number(mean), ""
    for digits in range(_FEWEST_DIGITS, _MOST_DIGITS + 1):
        value, start, end = (wording.number(each, digits) for each in (mean, low, high))
        if start != value != end:
            break
    return value, f"[{start}, {end}]"


def _standings(rows: pd.DataFrame, pairs: pd.DataFrame, metric: str) -> tuple[set[str], set[str]]:
    """Without paired tests, as for run times, any whose interval meets the best's may be best."""
    rises = metric != SECONDS and Metric.named(metric).higher_is_better
    best = rows[rows["mean"] == (rows["mean"].max() if rises else rows["mean"].min())]
    if pairs.empty:
        first = best.iloc[0]
        is_apart = (rows["ci_low"] > first["ci_high"]) | (rows["ci_high"] < first["ci_low"])
        return set(best["method"]), set(rows["method"][~is_apart])
    pairs = pairs[pairs["method"].isin(rows["method"]) & pairs["other"].isin(rows["method"])]
    return set(best["method"]), set(winners_table(rows, pairs)["method"])


def _decimals(rows: pd.DataFrame) -> int:
    """The usual interval gets one significant digit, or two if its first is 1 or 2."""
    size = rows["mean"].abs().max() or 1
    most = _decimals_for(size, _MOST_DIGITS)
    half = rows["half"].median()
    if not half > 0:
        return max(most - 1, 0)
    return max(min(_decimals_for(half / 3, 1), most), 0)


def _decimals_to_tell(rows: pd.DataFrame, best: set[str], may_be_best: set[str]) -> int:
    """Paired tests can be far surer than the intervals, and a beaten method must look worse."""
    means = rows.set_index("method")["mean"]
    gaps = (means.drop(list(may_be_best | best)) - means[next(iter(best))]).abs()
    if gaps.empty:
        return 0
    smallest = means[means != 0].abs().min()
    return min(_decimals_for(gaps.min(), 1), _decimals_for(smallest, _MOST_DIGITS))


def _decimals_for(value: float, digits: int) -> int:
    """The decimals at which a value other than 0 has this many significant digits."""
    return digits - 1 - int(np.floor(np.log10(abs(value))))
