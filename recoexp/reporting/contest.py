"""What the reports of the studies that score methods share."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from recoexp.evaluation.metrics import Metric
from recoexp.reporting import wording
from recoexp.reporting.frames import CELL, Tables, select
from recoexp.reporting.report import Exhibit, Report, Rows
from recoexp.reporting.statistics import half_width
from recoexp.reporting.winners import duels

FIT = [*CELL, "repeat", "method"]
_FEWEST_FOR_RMSE = 15  # with n normal errors, it is low by about 1 / (4n)


class ContestReport(Report):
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

    def cautions(self, tables: Tables, dataset: str, lead: Metric) -> Iterator[str]:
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


def plus_minus(rows: pd.DataFrame) -> list[str]:
    """Means with the half-widths of their intervals, to the same decimals."""
    texts = [wording.number(mean) for mean in rows["mean"]]
    halves = rows["ci_high"] - rows["mean"]
    return [
        text if pd.isna(half) else f"{text} ± {half:,.{min(len(text.partition('.')[2]), 9)}f}"
        for text, half in zip(texts, halves, strict=True)
    ]


def board(title: str, rows: pd.DataFrame, lead: Metric) -> Exhibit:
    """One cell's rows of the summary, with a line for each method and the best first."""
    table = rows.assign(text=plus_minus(rows)).pivot(
        index="method", columns="metric", values="text"
    )
    order = select(rows, metric=lead.name)
    order = order.sort_values("mean", ascending=not lead.higher_is_better, kind="stable")
    table = table.loc[order["method"], rows["metric"].unique()].rename_axis(columns=None)
    return Exhibit(title, table.reset_index(), "Means, ± half the 95% interval.")
