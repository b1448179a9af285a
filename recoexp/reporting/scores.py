"""The base of the reports that score methods, and how they show a mean with its interval."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recoexp import wording
from recoexp.config.models import Key, Problem
from recoexp.evaluation.metrics import Metric
from recoexp.reporting import completeness, slices
from recoexp.reporting.canvas import PlannedFigure
from recoexp.reporting.display import SECONDS, DeclaredFigure
from recoexp.reporting.frames import CELL_COLUMNS, Tables, rows_where
from recoexp.reporting.look import Look
from recoexp.reporting.report import DisplayTable, Report
from recoexp.reporting.score_tables import score_tables
from recoexp.reporting.styles import method_styles
from recoexp.reporting.typeset import ScoreTable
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

    @cached_property
    def look(self) -> Look:
        names = {entry["label"]: entry["name"] for entry in self.config["methods"]}
        return replace(super().look, styles=method_styles(names))

    def centre(self, dataset: str) -> dict[str, float]:
        """The cell at which a declared figure or table is by default, if there is a grid."""
        return {}

    def grid_values(self, dataset: str) -> dict[str, list[float]]:
        return {}

    def is_lines(self, dataset: str) -> bool:
        return False

    @abstractmethod
    def declared_figure(
        self, tables: Tables, declared: DeclaredFigure, dataset: str
    ) -> PlannedFigure | None:
        """None if the tables have nothing to show in it."""

    def declared_figures(self, tables: Tables) -> list[PlannedFigure]:
        planned = []
        for declared in self.display.figures.extra:
            for dataset in slices.datasets_of(self, declared):
                figure = self.declared_figure(tables, declared, dataset)
                if figure:
                    name = slices.file_stem(declared, dataset)
                    figure = replace(figure, name=name, place="declared")
                    planned.append(replace(figure, settings=declared.model_dump_json()))
        return planned

    def declared_tables(self, tables: Tables) -> list[ScoreTable]:
        found = []
        for declared in self.display.tables:
            found += score_tables(self, tables, declared)
        return found

    def declared_files(self) -> dict[Key, list[str]]:
        files: dict[Key, list[str]] = {}
        for i, figure in enumerate(self.display.figures.extra):
            stems = [slices.file_stem(figure, name) for name in slices.datasets_of(self, figure)]
            files["figures", "extra", i] = self.figure_files(stems)
        for i, table in enumerate(self.display.tables):
            files["tables", i] = []
            for dataset in slices.datasets_with_a_table(self, table):
                stem = slices.file_stem(table, dataset)
                files["tables", i] += [f"tables/{stem}.tex", f"tables/{stem}.md"]
        return files

    def nameable(self) -> list[str]:
        return [*self.methods, *super().nameable(), SECONDS]

    def declared_problems(self) -> Iterator[Problem]:
        for i, figure in enumerate(self.display.figures.extra):
            yield from slices.figure_problems(self, figure, ("figures", "extra", i))
        for i, table in enumerate(self.display.tables):
            yield from slices.table_problems(self, table, ("tables", i))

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

    @property
    def trials(self) -> dict[str, int]:
        """For each tuned method, how many combinations of parameters it may try."""
        counts = {}
        for entry in self.config["methods"]:
            if entry.get("tune"):
                counts[entry["label"]] = entry.get("trials") or math.prod(
                    map(len, entry["tune"].values())
                )
        return {label: count for label, count in counts.items() if count > 1}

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


def headline_table(
    report: ScoreReport, title: str, rows: pd.DataFrame, leading_metric: Metric
) -> DisplayTable:
    """One cell's rows of the summary, with a column for each metric and the best method first."""
    texts = rows.assign(text=plus_minus(rows))
    table = texts.pivot(index="method", columns="metric", values="text")
    methods = best_first(rows_where(rows, metric=leading_metric.name), leading_metric)["method"]
    table = table.loc[methods, rows["metric"].unique()].rename_axis(columns=None)
    if report.trials:
        trials = {label: f"up to {count:,} trials" for label, count in report.trials.items()}
        table["tuned"] = [trials.get(label, "no") for label in table.index]
    note = "Means, ± half the 95% interval."
    return DisplayTable(title, table.reset_index(), note, has_intervals=True)


def overall_table(
    headlines: dict[str, DisplayTable], metrics: dict[str, Metric]
) -> DisplayTable | None:
    """From the data sets' headline tables to one, with a column for each one's leading metric."""
    if len(headlines) < 2:
        return next(iter(headlines.values()), None)
    columns = {}
    for dataset, headline in headlines.items():
        columns[dataset] = headline.table.set_index("method")[metrics[dataset].name]
    table = pd.concat(columns, axis=1)
    every_row = pd.concat([shown.table for shown in headlines.values()])
    if "tuned" in every_row:
        tuned = every_row.drop_duplicates("method").set_index("method")["tuned"]
        table = pd.concat([table, tuned], axis=1)
    table = table.reset_index(allow_duplicates=True)
    titles = wording.listed(dict.fromkeys(metrics[dataset].title for dataset in headlines))
    places = {dataset: shown.title.removeprefix(dataset) for dataset, shown in headlines.items()}
    title = f"{titles}: {'; '.join(shown.title for shown in headlines.values())}"
    if len(set(places.values())) == 1:
        title = titles + next(iter(places.values()))
    return DisplayTable(title, table, has_intervals=True)
