"""The base of the reports that score methods, and how they show a mean with its interval."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recoexp import wording
from recoexp.evaluation.metrics import Metric
from recoexp.reporting import completeness
from recoexp.reporting.frames import CELL_COLUMNS, Tables, rows_where
from recoexp.reporting.report import DisplayTable, Report
from recoexp.reporting.winners import best_first

_MOST_DECIMALS = 9


class ScoreReport(Report):
    """The report of a study with `methods` and `metrics`."""

    HAS_GRID: ClassVar[bool]  # whether a data set has many cells, with effects and laws over them
    POOLS_SQUARES: ClassVar[bool]  # whether a mean RMSE is the root of the splits' mean square

    def __init__(self, manifest: dict[str, Any]) -> None:
        super().__init__(manifest)
        self.methods: list[str] = [entry["label"] for entry in self.config["methods"]]
        self.metrics: list[str] = self.config["metrics"]

    def counted(self, fits: pd.DataFrame) -> NDArray[np.bool_]:
        """For each finished fit, whether it enters its method's mean in its cell."""
        return completeness.counted(fits, [*CELL_COLUMNS, "method"], self.manifest)

    def leading_metrics(self, tables: Tables) -> dict[str, Metric]:
        """For each data set that has any mean, the config's first metric that has one there."""
        if "summary" not in tables:
            return {}
        leading = {}
        for dataset, rows in tables["summary"].dropna(subset="mean").groupby("dataset", sort=False):
            present = set(rows["metric"])
            leading[dataset] = Metric.named(next(name for name in self.metrics if name in present))
        return leading

    def label_of(self, name: str) -> str | None:
        """The label of the first entry that runs this method without adjusting for covariates."""
        for entry in self.config["methods"]:
            if entry["name"] == name and not entry["adjust_for_covariates"]:
                return entry["label"]
        return None

    def baseline(self, metric: Metric) -> str | None:
        """The label of the method that findings measure the others against, if there is one."""
        if metric.on == "lists" and self.label_of("popularity"):
            return self.label_of("popularity")
        return self.label_of("bias") or self.label_of("mean")

    @property
    def ranks(self) -> bool:
        """Whether any metric judges top-k lists."""
        return any(Metric.named(name).on == "lists" for name in self.metrics)


def plus_minus(rows: pd.DataFrame) -> list[str]:
    """Each row's mean ± half its interval, both with the same number of decimals."""
    texts = []
    for mean, half in zip(rows["mean"], rows["ci_high"] - rows["mean"], strict=True):
        text = wording.number(mean)
        if not pd.isna(half):
            decimals = min(len(text.partition(".")[2]), _MOST_DECIMALS)
            text += f" ± {half:,.{decimals}f}"
        texts.append(text)
    return texts


def headline_table(title: str, rows: pd.DataFrame, leading_metric: Metric) -> DisplayTable:
    """One cell's rows of the summary, with a column for each metric and the best method first."""
    texts = rows.assign(text=plus_minus(rows))
    table = texts.pivot(index="method", columns="metric", values="text")
    methods = best_first(rows_where(rows, metric=leading_metric.name), leading_metric)["method"]
    table = table.loc[methods, rows["metric"].unique()].rename_axis(columns=None)
    return DisplayTable(title, table.reset_index(), "Means, ± half the 95% interval.")
