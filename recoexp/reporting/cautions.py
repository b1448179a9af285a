"""Cautions about fits and scores, whatever the design."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import pandas as pd

from recoexp import wording
from recoexp.evaluation.cells import AXES, Cell
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.tuning import EDGE_SEPARATOR, edge_text
from recoexp.reporting import method_text
from recoexp.reporting.manifest import Manifest
from recoexp.reporting.results import StudyResults
from recoexp.reporting.score_results import ScoreResults
from recoexp.statistics.pairs import ordered_pairs
from recoexp.statistics.rows import CELL_COLUMNS, rows_where

_MOSTLY_COLD = 0.5
_OFTEN_AT_AN_EDGE = 0.5  # of a method's fits

# A mean belongs to one cell and one method: n, m and density, and then the method's label.
_MEAN_COLUMNS = [*AXES, "method"]
_MeanKey = tuple[Any, ...]


def all_cautions(results: ScoreResults) -> list[str]:
    cautions: list[str] = []
    for dataset in results.manifest.data:
        repeats = results.rows("summary", dataset=dataset)["repeats"]
        cautions += early_means(results.manifest, dataset, repeats)
        cautions += _lacking_means(results, dataset)
    cautions += unconverged(results)
    cautions += results.design.cautions()
    for dataset, metric in results.leading_metrics.items():
        cautions += _mostly_cold(results.rows("fits", dataset=dataset), dataset)
        cautions += _worse_than_the_mean(results, dataset, metric)
        cautions += _poor_tuning(results, dataset)
    return cautions


def why_no_mean(failed: int) -> str:
    """The end of a sentence about a mean that lacks some fits, of which this many failed."""
    if failed:
        return f"{failed:,} fit(s) failed (see failures.csv)"
    return "some fits have not been run"


def early_means(manifest: Manifest, dataset: str, repeats: pd.Series) -> Iterator[str]:
    """If the run was stopped before any mean had all its repeats. `repeats` has each mean's."""
    planned = manifest.repeats[dataset]
    if manifest.fits.missing and 0 < repeats.max() < planned:
        yield (
            f"On {dataset}, the run is unfinished, so every mean rests on the same "
            f"{repeats.max()} of {planned} repeats."
        )


def unconverged(results: StudyResults) -> Iterator[str]:
    for row in results.rows("convergence").itertuples():
        yield (
            f"{row.method}: a solver stopped before it converged in {row.unconverged:,} of "
            f"{row.fits:,} fit(s), whose results were used as they stood. First cause: "
            f"{row.reason}."
        )


def _lacking_means(results: ScoreResults, dataset: str) -> Iterator[str]:
    """Name the methods that lack means. Those that lack them alike share a sentence."""
    failed = _count_fits(results.rows("failures", dataset=dataset))
    summary = results.rows("summary", dataset=dataset)
    mean_counts = Counter(summary.groupby(_MEAN_COLUMNS)["mean"].count().to_dict())
    with_holes = {key[-1] for key in failed if mean_counts[key]}
    if with_holes:  # the tables of a folder without records are never rewritten
        yield (
            f"On {dataset}, the stored means of {wording.listed(sorted(with_holes))} leave out "
            "failed fits, so they cannot be compared with other means. Run the study again."
        )
    absent = {key for key in failed if not mean_counts[key]}
    if results.manifest.fits.missing:
        finished = _count_fits(results.rows("fits", dataset=dataset))
        for key, count in mean_counts.items():
            # A method can have all its fits and still no mean, if no metric is defined for it.
            if count == 0 and finished[key] < results.manifest.repeats[dataset]:
                absent.add(key)

    methods_by_loss: dict[tuple[int, int], list[str]] = {}
    for method in results.manifest.methods:
        keys = [key for key in absent if key[-1] == method]
        if keys:
            failure_count = sum(failed[key] for key in keys)
            methods_by_loss.setdefault((len(keys), failure_count), []).append(method)

    has_several_cells = len({key[:-1] for key in [*mean_counts, *failed]}) > 1
    for (cell_count, failure_count), methods in methods_by_loss.items():
        where = ""
        if has_several_cells:
            where = f" in {cell_count:,} cell(s), nor any effect or law"
        why = why_no_mean(failure_count)
        if len(methods) > 1:
            why = f"for each, {why}"
        yield (
            f"On {dataset}, no mean is given for {wording.listed(methods, 'or')}{where}: {why}. "
            "A mean over the remaining splits could not be compared with one over all of them."
        )


def _count_fits(rows: pd.DataFrame) -> Counter[_MeanKey]:
    """The number of rows for each cell and method. Rows in no cell are left out."""
    return Counter(rows[_MEAN_COLUMNS].dropna().itertuples(index=False, name=None))


def _mostly_cold(fits: pd.DataFrame, dataset: str) -> Iterator[str]:
    splits = fits.drop_duplicates([*CELL_COLUMNS, "repeat"])
    totals = splits.groupby(list(AXES))[["n_cold", "n_test"]].sum()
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


def _worse_than_the_mean(results: ScoreResults, dataset: str, metric: Metric) -> Iterator[str]:
    pairs = results.trusted_rows("pairs", dataset=dataset, metric=metric.name)
    pairs = rows_where(ordered_pairs(pairs), method=results.label_of("mean"))
    for method, rows in pairs.groupby("other", sort=False):
        lost = rows[rows["beats"]]
        if lost.empty:
            continue
        worst = lost.loc[lost["difference"].abs().idxmax()]
        where = ""
        if len(rows) > 1:
            worst_cell = wording.point(**worst[list(AXES)])
            where = f" in {len(lost)} of {len(rows)} cells, most at {worst_cell}"
        rival = "a random order" if metric.on == "lists" else "always predicting the mean"
        size, half = abs(worst["difference"]), worst["ci_high"] - worst["difference"]
        yield (
            f"On {dataset}, {method} does worse than {rival}{where}: its {metric.title} is worse "
            f"by {wording.estimate(size, size - half, size + half, 2)}."
        )


def _poor_tuning(results: ScoreResults, dataset: str) -> Iterator[str]:
    chosen = results.rows("tuning", dataset=dataset, chosen=True)  # a row for each fit
    unscored = int(chosen["score"].isna().sum())
    if unscored:
        yield (
            f"On {dataset}, no combination had a selection score in {unscored} fit(s), so the "
            "first was taken. Enlarge holdout.selection, or lead with another metric."
        )
    for entry in results.config.methods:
        edges = rows_where(chosen, method=entry.label)["edge"]
        counts = Counter(edge for text in edges.dropna() for edge in text.split(EDGE_SEPARATOR))
        for name, values in entry.tune.items():
            for side in ("low", "high"):
                count = counts[edge_text(name, side)]
                if count > _OFTEN_AT_AN_EDGE * len(edges):
                    yield (
                        f"On {dataset}, {entry.label} was tuned with {name} "
                        f"{method_text.searched(values)}, and in {count:,} of "
                        f"{wording.counted(len(edges), 'fit')} the choice lies at the {side} edge. "
                        "A value beyond it may be better, so give tune a wider range."
                    )
