"""The cautions that both the sweep and the comparison give beside their findings."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import pandas as pd

from recoexp import wording
from recoexp.evaluation.cells import FACTORS, Cell
from recoexp.evaluation.metrics import Metric
from recoexp.reporting import completeness, method_text
from recoexp.reporting.convergence import convergence_cautions
from recoexp.reporting.frames import CELL_COLUMNS, Tables, rows_where
from recoexp.reporting.scores import ScoreReport
from recoexp.reporting.sentences import margin
from recoexp.reporting.winners import ordered_pairs

_FEWEST_FOR_RMSE = 15  # the RMSE of n normal errors is low by about 1 / (4n)
_MOSTLY_COLD = 0.5
_OFTEN_AT_AN_EDGE = 0.5  # of a method's fits

# A mean belongs to one cell and one method: the factors' values, and then the method's label.
_MEAN_COLUMNS = [*FACTORS, "method"]
_MeanKey = tuple[Any, ...]


def fit_cautions(report: ScoreReport, tables: Tables) -> Iterator[str]:
    """Cautions about fits that failed, are missing or did not converge."""
    datasets = []
    for name in ("summary", "failures"):
        if name in tables:
            datasets += list(tables[name]["dataset"].unique())
    for dataset in dict.fromkeys(datasets):
        if "summary" in tables:
            repeats = rows_where(tables["summary"], dataset=dataset)["repeats"]
            yield from completeness.early_means(report.manifest, dataset, repeats)
        yield from _means_without_failed_fits(tables, dataset)
        yield from _absent_means(report, tables, dataset)
    yield from convergence_cautions(tables)


def score_cautions(
    report: ScoreReport, tables: Tables, dataset: str, leading_metric: Metric
) -> Iterator[str]:
    """Cautions about scores on one data set that may mislead."""
    if "fits" in tables:
        yield from _mostly_cold(rows_where(tables["fits"], dataset=dataset), dataset)
    yield from _worse_than_the_mean(report, tables, dataset, leading_metric)
    if "rmse" in report.metrics and "fits" in tables and not report.POOLS_SQUARES:
        fewest = rows_where(tables["fits"], dataset=dataset)["n_test"].min()
        if fewest < _FEWEST_FOR_RMSE:
            yield (
                f"On {dataset}, a split has only {fewest} test rating(s). The mean of such "
                "splits' RMSEs is too low. Use mse, or a larger holdout."
            )
    if "tuning" in tables:
        chosen = rows_where(tables["tuning"], dataset=dataset, chosen=True)
        unscored = int(chosen["score"].isna().sum())
        if unscored:
            yield (
                f"On {dataset}, no combination had a selection score in {unscored} fit(s), so the "
                "first was taken. Enlarge holdout.selection, or lead with another metric."
            )
        yield from _tuned_to_an_edge(report, chosen, dataset)


def _tuned_to_an_edge(report: ScoreReport, chosen: pd.DataFrame, dataset: str) -> Iterator[str]:
    """`chosen` has a row of tuning.csv for each fit. In format 1, it has no column `edge`."""
    if "edge" not in chosen:
        return
    spaces = {entry["label"]: entry["tune"] for entry in report.config["methods"]}
    for method, rows in chosen.groupby("method", sort=False):
        edges = Counter(edge for text in rows["edge"].dropna() for edge in text.split("; "))
        for edge, count in edges.items():
            name, side = edge.rsplit(": ", 1)
            if count > _OFTEN_AT_AN_EDGE * len(rows):
                searched = method_text.searched(spaces[method][name])
                yield (
                    f"On {dataset}, {method} was tuned with {name} {searched}, and in {count:,} of "
                    f"{wording.counted(len(rows), 'fit')} the choice lies at the {side} edge. A "
                    "value beyond it may be better, so give tune a wider range."
                )


def _means_without_failed_fits(tables: Tables, dataset: str) -> Iterator[str]:
    """A folder that has only tables is never rewritten, so it may still hold such means."""
    mean_counts = _count_means(tables, dataset)
    methods = {key[-1] for key in _count_fits(tables, "failures", dataset) if mean_counts[key]}
    if methods:
        yield (
            f"On {dataset}, the stored means of {wording.listed(sorted(methods))} leave out "
            "failed fits, so they cannot be compared with other means. Run the study again."
        )


def _absent_means(report: ScoreReport, tables: Tables, dataset: str) -> Iterator[str]:
    """Name the methods that lack means. Those that lack them alike share a sentence."""
    failed = _count_fits(tables, "failures", dataset)
    mean_counts = _count_means(tables, dataset)
    absent = {key for key in failed if not mean_counts[key]}
    if completeness.has_missing_fits(report.manifest):
        finished = _count_fits(tables, "fits", dataset)
        planned = completeness.planned_repeats(report.config["holdout"])
        for key, count in mean_counts.items():
            # A method can have all its fits and still no mean, if no metric is defined for it.
            if count == 0 and (not planned or finished[key] < planned):
                absent.add(key)

    methods_by_loss: dict[tuple[int, int], list[str]] = {}
    for method in report.methods:
        keys = [key for key in absent if key[-1] == method]
        if keys:
            failure_count = sum(failed[key] for key in keys)
            methods_by_loss.setdefault((len(keys), failure_count), []).append(method)

    for (cell_count, failure_count), methods in methods_by_loss.items():
        where = ""
        if report.HAS_GRID:
            where = f" in {cell_count:,} cell(s), nor any effect or law"
        why = completeness.why_no_mean(failure_count)
        if len(methods) > 1:
            why = f"for each, {why}"
        yield (
            f"On {dataset}, no mean is given for {wording.listed(methods, 'or')}{where}: {why}. "
            "A mean over the remaining splits could not be compared with one over all of them."
        )


def _count_fits(tables: Tables, name: str, dataset: str) -> Counter[_MeanKey]:
    """The number of a table's rows for each cell and method. Rows in no cell are left out."""
    if name not in tables:
        return Counter()
    rows = rows_where(tables[name], dataset=dataset)[_MEAN_COLUMNS].dropna()
    return Counter(rows.itertuples(index=False, name=None))


def _count_means(tables: Tables, dataset: str) -> Counter[_MeanKey]:
    """The number of metrics that have a mean, for each cell and method."""
    if "summary" not in tables:
        return Counter()
    summary = rows_where(tables["summary"], dataset=dataset)
    return Counter(summary.groupby(_MEAN_COLUMNS)["mean"].count().to_dict())


def _mostly_cold(fits: pd.DataFrame, dataset: str) -> Iterator[str]:
    splits = fits.drop_duplicates([*CELL_COLUMNS, "repeat"])
    totals = splits.groupby(list(FACTORS))[["n_cold", "n_test"]].sum()
    shares = totals["n_cold"] / totals["n_test"]
    cold = shares[shares > _MOSTLY_COLD]
    if cold.empty:
        return
    if len(shares) == 1:
        amount = f"{cold.max():.0%} of the test ratings are cold"
    else:
        coldest = Cell(*cold.idxmax())
        amount = (
            f"over half of the test ratings are cold in {len(cold)} of {len(shares)} cells, and "
            f"{cold.max():.0%} at {wording.point(**coldest._asdict())}"
        )
    yield (
        f"On {dataset}, {amount}: their user or item has no training rating. Such scores mostly "
        "show what each method does for an unseen user or item."
    )


def _worse_than_the_mean(
    report: ScoreReport, tables: Tables, dataset: str, metric: Metric
) -> Iterator[str]:
    mean_label = report.label_of("mean")
    if mean_label is None or "pairs" not in tables:
        return
    pairs = ordered_pairs(rows_where(tables["pairs"], dataset=dataset, metric=metric.name))
    for method, rows in rows_where(pairs, method=mean_label).groupby("other", sort=False):
        lost = rows[rows["beats"]]
        if lost.empty:
            continue
        worst = lost.loc[lost["difference"].abs().idxmax()]
        where = ""
        if len(rows) > 1:
            worst_cell = wording.point(**worst[list(FACTORS)])
            where = f" in {len(lost)} of {len(rows)} cells, most at {worst_cell}"
        rival = "a random order" if metric.on == "lists" else "always predicting the mean"
        yield (
            f"On {dataset}, {method} does worse than {rival}{where}: "
            f"its {metric.title} is worse by {margin(worst)}."
        )
