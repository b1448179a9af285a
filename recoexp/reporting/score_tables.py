"""The tables that a config declares: a row for each method, rounded by the intervals."""

from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from recoexp import wording
from recoexp.evaluation.metrics import Metric
from recoexp.reporting import slices
from recoexp.reporting.display import SECONDS, DeclaredTable
from recoexp.reporting.typeset import Entry, ScoreTable
from recoexp.statistics.pairs import winners_table

if TYPE_CHECKING:
    from recoexp.reporting.score_results import ScoreResults

_FEWEST_DIGITS, _MOST_DIGITS = 2, 5  # significant ones, of a mean


class _Column(NamedTuple):
    title: str
    dataset: str
    metric: str
    cell: dict[str, float]
    group: str = ""  # a title that neighbouring columns share


def score_tables(results: "ScoreResults", declared: DeclaredTable) -> list[ScoreTable]:
    """One for each data set, or one for all with `columns: dataset`."""
    files = slices.files_of(results.manifest, declared)
    return [_table(results, declared, name, datasets) for name, datasets in files.items()]


def _table(
    results: "ScoreResults", declared: DeclaredTable, name: str, datasets: list[str]
) -> ScoreTable:
    look = results.look.with_width(declared.width)
    methods = declared.methods or results.manifest.methods
    columns = _columns(results, declared, datasets)
    entries = [_entries(results, column, methods) for column in columns]
    first = columns[0]

    shown = list(dict.fromkeys(_metric_title(results, column.metric) for column in columns))
    caption = wording.listed(shown)
    heading = ""
    if declared.along:
        heading = f"{shown[0]} at {declared.columns} ="
    elif declared.columns == "dataset" and len(shown) == 1:
        heading = shown[0]
    if declared.columns != "dataset":
        caption += f" on {look.name(datasets[0])}"
    fixed = {name: value for name, value in first.cell.items() if name != declared.columns}
    if fixed and all(fixed.items() <= column.cell.items() for column in columns):
        caption += f", at {wording.point(**fixed)}"
    elif fixed:
        places = [f"{wording.point(**c.cell)} on {look.name(c.dataset)}" for c in columns]
        caption += f", at {'; '.join(dict.fromkeys(places))}"
    return ScoreTable(
        name=name,
        caption=f"{caption}.",
        heading=heading,
        axis=declared.along or "",
        columns=[column.title for column in columns],
        groups=[column.group for column in columns],
        rows=[(look.name(label), [of[label] for of in entries]) for label in methods],
        width=look.width,
        is_paired=not declared.shows_time,
        is_partial=results.manifest.partial,
    )


def _columns(
    results: "ScoreResults", declared: DeclaredTable, datasets: list[str]
) -> list[_Column]:
    metrics = declared.metric or results.config.metrics
    if declared.columns == "dataset":
        columns = []
        for dataset in datasets:
            name, cell = results.look.name(dataset), results.cells_of(declared, dataset)[0]
            if len(declared.metric or ()) < 2:
                columns.append(_Column(name, dataset, metrics[0], cell))
                continue
            for metric in metrics:
                columns.append(_Column(_metric_title(results, metric), dataset, metric, cell, name))
        return columns
    [dataset] = datasets
    cells = results.cells_of(declared, dataset)
    if declared.along:
        titles = [wording.level(cell[declared.along]) for cell in cells]
        return [
            _Column(title, dataset, metrics[0], cell)
            for title, cell in zip(titles, cells, strict=True)
        ]
    return [_Column(_metric_title(results, name), dataset, name, cells[0]) for name in metrics]


def _metric_title(results: "ScoreResults", name: str) -> str:
    if name == SECONDS:
        return results.look.name.given.get(name, "CPU seconds")
    return results.look.name.metric(Metric.named(name))


def _entries(results: "ScoreResults", column: _Column, methods: list[str]) -> dict[str, Entry]:
    """The best, and those that may be best, are so among these methods."""
    entries = dict.fromkeys(methods, Entry())
    key = {"dataset": column.dataset, "metric": column.metric, **column.cell}
    rows = results.rows("timings_summary" if column.metric == SECONDS else "summary", **key)
    rows = rows[rows["method"].isin(methods)].dropna(subset="mean")
    if rows.empty:
        return entries
    rows = rows.assign(half=(rows["ci_high"] - rows["ci_low"]) / 2)
    is_supported = "supported" not in rows or rows["supported"].all()
    best: set[str] = set()
    may_be_best: set[str] = set()
    if is_supported and len(rows) > 1:
        best, may_be_best = _standings(rows, results.rows("pairs", **key), column.metric)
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
        decimals = max(decimals, wording.decimals(mean, _FEWEST_DIGITS))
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
    most = wording.decimals(size, _MOST_DIGITS)
    half = rows["half"].median()
    if not half > 0:
        return max(most - 1, 0)
    return min(wording.decimals(half / 3, 1), most)


def _decimals_to_tell(rows: pd.DataFrame, best: set[str], may_be_best: set[str]) -> int:
    """Paired tests can be far sharper than the intervals, and a beaten method must look worse."""
    means = rows.set_index("method")["mean"]
    gaps = (means.drop(list(may_be_best | best)) - means[next(iter(best))]).abs()
    if gaps.empty:
        return 0
    smallest = means[means != 0].abs().min()
    return min(wording.decimals(gaps.min(), 1), wording.decimals(smallest, _MOST_DIGITS))
