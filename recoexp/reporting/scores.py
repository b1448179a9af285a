"""What the reports of the studies that score methods share."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recoexp import wording
from recoexp.evaluation.metrics import Metric
from recoexp.reporting import completeness
from recoexp.reporting.convergence import convergence_cautions
from recoexp.reporting.frames import CELL, Tables, select
from recoexp.reporting.report import DisplayTable, Report, Rows
from recoexp.reporting.statistics import half_width
from recoexp.reporting.winners import duels

FIT = [*CELL, "repeat", "method"]
_FEWEST_FOR_RMSE = 15  # with n normal errors, it is low by about 1 / (4n)
_MOSTLY_COLD = 0.5


class ScoreReport(Report):
    def __init__(self, manifest: dict[str, Any]) -> None:
        super().__init__(manifest)
        self.methods: list[str] = [entry["label"] for entry in self.config["methods"]]
        self.metrics: list[str] = self.config["metrics"]

    def fit_tables(self, done: Rows) -> Tables:
        frame = pd.DataFrame(done)
        scores = pd.DataFrame(list(frame["scores"]))[self.metrics]
        tables = {
            "fits": frame[[*FIT, "n_train", "n_test", "n_cold"]].join(scores),
            "timings": frame[[*FIT, "fit_seconds", "predict_seconds"]],
        }
        tuning = [
            {name: fit[name] for name in FIT} | row | {"params": json.dumps(row["params"])}
            for fit in done
            for row in fit.get("tuning", ())
        ]
        return tables | ({"tuning": pd.DataFrame(tuning)} if tuning else {})

    def counted(self, fits: pd.DataFrame) -> NDArray[np.bool_]:
        """For each finished fit, whether it enters its method's mean in its cell."""
        return completeness.counted(fits, [*CELL, "method"], self.manifest)

    def leads(self, tables: Tables) -> Iterator[tuple[str, Metric]]:
        """Each data set that has results, with the first metric that has any value there."""
        if "summary" in tables:
            for dataset, rows in (
                tables["summary"].dropna(subset="mean").groupby("dataset", sort=False)
            ):
                present = set(rows["metric"])
                yield dataset, Metric.named(next(name for name in self.metrics if name in present))

    def label_of(self, name: str) -> str | None:
        """Of the first entry that runs this built-in method with no help from covariates."""
        entries = self.config["methods"]
        plain = (e for e in entries if e["name"] == name and not e["adjust_for_covariates"])
        return next((entry["label"] for entry in plain), None)

    def fit_cautions(self, tables: Tables) -> Iterator[str]:
        """On fits that failed, are missing or did not converge, also where no mean is left."""
        datasets = [
            dataset
            for name in ("summary", "failures")
            if name in tables
            for dataset in tables[name]["dataset"].unique()
        ]
        for dataset in dict.fromkeys(datasets):
            if "summary" in tables:
                repeats = select(tables["summary"], dataset=dataset)["repeats"]
                yield from completeness.early_means(self.manifest, dataset, repeats)
            yield from self._absent_means(tables, dataset)
        yield from convergence_cautions(tables)

    def _absent_means(self, tables: Tables, dataset: str) -> Iterator[str]:
        """One sentence for all the methods that lack as many means for the same reason."""
        failed = _fits_by_cell(tables, "failures", dataset)
        scored = _means_by_cell(tables, dataset)
        # Tables without records are never rewritten, so a stored one may hold such a mean.
        stored = {key[-1] for key in failed if scored.get(key)}
        if stored:
            yield (
                f"On {dataset}, the stored means of {wording.listed(sorted(stored))} leave out "
                "failed fits, so they cannot be compared with other means. Run the study again."
            )
        lacking = {key for key in failed if not scored.get(key)}
        if completeness.has_missing_fits(self.manifest):
            finished = _fits_by_cell(tables, "fits", dataset)
            planned = completeness.planned_repeats(self.config["holdout"])
            # A method can have all its fits and still no mean, if no metric is defined for it.
            for key, count in scored.items():
                if count == 0 and (not planned or finished[key] < planned):
                    lacking.add(key)
        methods: dict[tuple[int, int], list[str]] = {}
        for method in self.methods:
            own = [key for key in lacking if key[-1] == method]
            if own:
                failures = sum(failed[key] for key in own)
                methods.setdefault((len(own), failures), []).append(method)
        for (cells, failures), names in methods.items():
            where = ""
            if "grid" in self.config:
                where = f" in {cells:,} cell(s), nor any effect or law"
            why = completeness.why_no_mean(failures)
            if len(names) > 1:
                why = f"for each, {why}"
            yield (
                f"On {dataset}, no mean is given for {wording.listed(names, 'or')}{where}: {why}. "
                "A mean over the remaining splits could not be compared with one over all of them."
            )

    def cautions(self, tables: Tables, dataset: str, lead: Metric) -> Iterator[str]:
        if "fits" in tables:
            yield from _cold_caution(select(tables["fits"], dataset=dataset), dataset)
        yield from self._losses_to_mean(tables, dataset, lead)
        if "rmse" in self.metrics and "fits" in tables:
            fewest = select(tables["fits"], dataset=dataset)["n_test"].min()
            if fewest < _FEWEST_FOR_RMSE:
                yield (
                    f"On {dataset}, a split has only {fewest} test rating(s). The mean of such "
                    "splits' RMSEs is too low. Use mse, or a larger holdout."
                )
        if "tuning" in tables:
            chosen = select(tables["tuning"], dataset=dataset, chosen=True)
            if blind := int(chosen["score"].isna().sum()):
                yield (
                    f"On {dataset}, no combination had a selection score in {blind} fit(s), so the "
                    "first was taken. Enlarge holdout.selection, or lead with another metric."
                )

    def _losses_to_mean(self, tables: Tables, dataset: str, metric: Metric) -> Iterator[str]:
        if (mean := self.label_of("mean")) is None or "pairs" not in tables:
            return
        met = select(
            duels(select(tables["pairs"], dataset=dataset, metric=metric.name)), method=mean
        )
        for method, rows in met.groupby("other", sort=False):
            if len(lost := rows[rows["beats"]]):
                worst = lost.loc[lost["difference"].abs().idxmax()]
                cell = wording.point(n=worst["n"], m=worst["m"], density=worst["density"])
                where = f" in {len(lost)} of {len(rows)} cells, most at {cell}" * (len(rows) > 1)
                yield (
                    f"On {dataset}, {method} does worse than always predicting the mean{where}: "
                    f"its {metric.title} is worse by {self.margin(tables, worst)}."
                )

    def margin(self, tables: Tables, duel: pd.Series) -> str:
        """The size of a paired difference, with its interval."""
        cell = select(tables["summary"], **duel[[*CELL, "metric"]])
        repeats = cell[cell["method"].isin([duel["method"], duel["other"]])]["repeats"].min()
        df = repeats - 1
        if repeats == 1 and "fits" in tables:  # the se then comes from the ratings' losses
            count = "n_train" if Metric.named(duel["metric"]).on == "train" else "n_test"
            df = select(tables["fits"], dataset=duel["dataset"])[count].min() - 1
        size, half = abs(duel["difference"]), half_width(duel["se"], df)
        return wording.estimate(size, size - half, size + half, 2)

    def best_of(self, tables: Tables, where: dict[str, Any], metric: Metric) -> str | None:
        """Who is best in one cell, as the end of a sentence."""
        rows = select(tables["summary"], **where, metric=metric.name).dropna(subset="mean")
        if rows.empty:
            return None
        best = rows.sort_values("mean", ascending=not metric.higher_is_better, kind="stable").iloc[
            0
        ]
        score = wording.estimate(best["mean"], best["ci_low"], best["ci_high"])
        if len(rows) == 1:
            return f"{best['method']}'s {metric.title} is {score}."
        text = f"{best['method']} has the best mean {metric.title}, {score}"
        if pd.isna(best["se"]):
            return f"{text}. One repeat gives no interval, so this may be chance."
        if "winners" not in tables:
            return f"{text}."
        tied = select(tables["winners"], **where, metric=metric.name, standing="tied")["method"]
        if tied.empty:
            scored = "" if len(rows) == len(self.methods) else " that has this result"
            return f"{text}, and beats every other method{scored}."
        return f"{text}, but cannot be told from {wording.listed(tied, 'or')}."


def _fits_by_cell(tables: Tables, name: str, dataset: str) -> Counter[tuple[Any, ...]]:
    """The number of a table's rows for each n, m, density and method. Fidelity has no cell."""
    if name not in tables:
        return Counter()
    rows = select(tables[name], dataset=dataset)[["n", "m", "density", "method"]].dropna()
    return Counter(rows.itertuples(index=False, name=None))


def _means_by_cell(tables: Tables, dataset: str) -> dict[tuple[Any, ...], int]:
    """The number of metrics with a mean, for each n, m, density and method."""
    if "summary" not in tables:
        return {}
    summary = select(tables["summary"], dataset=dataset)
    return summary.groupby(["n", "m", "density", "method"])["mean"].count().to_dict()


def _cold_caution(fits: pd.DataFrame, dataset: str) -> Iterator[str]:
    splits = fits.drop_duplicates([*CELL, "repeat"])
    totals = splits.groupby(["n", "m", "density"])[["n_cold", "n_test"]].sum()
    shares = totals["n_cold"] / totals["n_test"]
    cold = shares[shares > _MOSTLY_COLD]
    if cold.empty:
        return
    if len(shares) == 1:
        amount = f"{cold.max():.0%} of the test ratings are cold"
    else:
        n, m, density = cold.idxmax()
        amount = (
            f"over half of the test ratings are cold in {len(cold)} of {len(shares)} cells, and "
            f"{cold.max():.0%} at {wording.point(n=n, m=m, density=density)}"
        )
    yield (
        f"On {dataset}, {amount}: their user or item has no training rating. Such scores mostly "
        "show what each method does for an unseen user or item."
    )


def plus_minus(rows: pd.DataFrame) -> list[str]:
    """Means with the half-widths of their intervals, to the same decimals."""
    texts = [wording.number(mean) for mean in rows["mean"]]
    halves = rows["ci_high"] - rows["mean"]
    return [
        text if pd.isna(half) else f"{text} ± {half:,.{min(len(text.partition('.')[2]), 9)}f}"
        for text, half in zip(texts, halves, strict=True)
    ]


def board(title: str, rows: pd.DataFrame, lead: Metric) -> DisplayTable:
    """One cell's rows of the summary, with a line for each method and the best first."""
    table = rows.assign(text=plus_minus(rows)).pivot(
        index="method", columns="metric", values="text"
    )
    order = select(rows, metric=lead.name)
    order = order.sort_values("mean", ascending=not lead.higher_is_better, kind="stable")
    table = table.loc[order["method"], rows["metric"].unique()].rename_axis(columns=None)
    return DisplayTable(title, table.reset_index(), "Means, ± half the 95% interval.")
