"""What the results of a sweep and of a comparison share: each method's scores in each cell."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import pandas as pd

from recoexp.config.models import Key, Problem
from recoexp.evaluation.metrics import Metric
from recoexp.reporting import slices
from recoexp.reporting.canvas import PlannedFigure
from recoexp.reporting.conclusions import DisplayTable, plus_minus
from recoexp.reporting.designs import WITH_HISTORY_COLUMNS, Design
from recoexp.reporting.display import SECONDS, DeclaredFigure, Slice
from recoexp.reporting.fit_tables import CONVERGENCE_COLUMNS, FIT_COLUMNS
from recoexp.reporting.look import Look
from recoexp.reporting.results import StudyResults
from recoexp.reporting.score_tables import score_tables
from recoexp.reporting.styles import method_styles
from recoexp.reporting.typeset import ScoreTable
from recoexp.statistics.completeness import blanked
from recoexp.statistics.intervals import on_log_scale
from recoexp.statistics.pairs import WINNERS_COLUMNS, best_first
from recoexp.statistics.rows import CELL_COLUMNS, rows_where, stacked
from recoexp.statistics.scores import PAIRS_COLUMNS, SUMMARY_COLUMNS, ScoreArray

WITH_A_HISTORY = "users with a history"  # a column's title


class ScoreResults(StudyResults):
    """The results of a study with `methods` and `metrics`."""

    @property
    @abstractmethod
    def design(self) -> Design:
        """Where its trials came from."""

    def table_columns(self) -> dict[str, Sequence[str]]:
        metrics = self.config.metrics
        of_fits = ["n_train", "n_test", "n_cold", "ratings_each", *metrics]
        if any(entry.trend for entry in self.config.methods):
            of_fits += ["half_life", "half_life_days"]
        of_windows = WITH_HISTORY_COLUMNS.values() if self.config.holdout.windows else ()
        return {
            "fits": [*FIT_COLUMNS, *of_fits],
            "timings": [*FIT_COLUMNS, "fit_seconds", "predict_seconds"],
            "tuning": [*FIT_COLUMNS, "score", "chosen", "edge"],
            "convergence": CONVERGENCE_COLUMNS,
            "failures": [*FIT_COLUMNS, "error"],
            "summary": [*SUMMARY_COLUMNS, *of_windows],
            "pairs": PAIRS_COLUMNS,
            "winners": WINNERS_COLUMNS,
            "timings_summary": SUMMARY_COLUMNS,
        }

    def labels_in(self, table: str) -> dict[str, list[str]]:
        if table == "convergence":  # it can name an aEst too
            return {}
        methods = self.manifest.methods
        metrics = [*self.config.metrics, SECONDS]
        return super().labels_in(table) | {"method": methods, "other": methods, "metric": metrics}

    def trusted_rows(self, table: str, **values: object) -> pd.DataFrame:
        """Those `rows` that a finding may rest on."""
        return self.rows(table, **values)

    def score_array(self, fits: pd.DataFrame, metrics: list[str]) -> ScoreArray:
        """Those scores of one data set's fits that enter a mean."""
        is_counted = self.counted(fits, [*CELL_COLUMNS, "method"])
        return ScoreArray.of(blanked(fits, metrics, is_counted), self.manifest.methods, metrics)

    def run_times(self) -> Iterator[tuple[pd.DataFrame, ScoreArray]]:
        """For each data set, its rows of timings.csv and the seconds to fit and predict."""
        for _, rows in self.rows("timings").groupby("dataset", sort=False):
            rows = rows.assign(seconds=rows["fit_seconds"] + rows["predict_seconds"])
            yield rows, self.score_array(rows, [SECONDS])

    def timings_summary(self) -> pd.DataFrame:
        return stacked([on_log_scale(seconds.summary()) for _, seconds in self.run_times()])

    @cached_property
    def leading_metrics(self) -> dict[str, Metric]:
        """For each data set that has any mean, the config's first metric that has one there."""
        leading: dict[str, Metric] = {}
        for dataset in self.manifest.data:
            present = set(self.rows("summary", dataset=dataset).dropna(subset="mean")["metric"])
            for metric in self.manifest.metrics:
                if metric.name in present:
                    leading.setdefault(dataset, metric)
        return leading

    @property
    def tuned(self) -> dict[str, str]:
        """For each tuned method, what it may choose from."""
        choices = {}
        for entry in self.config.methods:
            count = entry.trials or math.prod(map(len, entry.tune.values()))
            parts = [f"up to {count:,} combinations"] if count > 1 else []
            if entry.trend == "auto":
                parts.append("trend")
            if parts:
                choices[entry.label] = ", ".join(parts)
        return choices

    def label_of(self, name: str) -> str | None:
        """The label of the first entry that runs this method without adjusting for covariates."""
        for entry in self.config.methods:
            if entry.name == name and not entry.adjust_for_covariates:
                return entry.label
        return None

    def baseline(self, metric: Metric) -> str | None:
        """The label of the method that findings measure the others against, if there is one."""
        if metric.on == "lists" and self.label_of("popularity"):
            return self.label_of("popularity")
        return self.label_of("bias") or self.label_of("mean")

    def baseline_or_first(self, metric: Metric) -> str:
        return self.baseline(metric) or self.manifest.methods[0]

    def means_table(self, rows: pd.DataFrame, leading_metric: Metric) -> pd.DataFrame:
        """From one cell's rows of the summary: a row for each method, the best first, by label."""
        texts = rows.assign(text=plus_minus(rows))
        table = texts.pivot(index="method", columns="metric", values="text")
        methods = best_first(rows_where(rows, metric=leading_metric.name), leading_metric)["method"]
        table = table.loc[methods, rows["metric"].unique()].rename_axis(columns=None)
        if self.config.holdout.windows:
            leading = rows_where(rows, metric=leading_metric.name).set_index("method").loc[methods]
            leading = leading.assign(
                **{old: leading[new] for old, new in WITH_HISTORY_COLUMNS.items()}
            )
            place = table.columns.get_loc(leading_metric.name) + 1
            table.insert(place, WITH_A_HISTORY, plus_minus(leading))
        return table

    def shown(self, title: str, table: pd.DataFrame, note: str = "") -> DisplayTable:
        """The table's index holds the methods' labels, whose names become its first column."""
        table = table.copy()
        if self.tuned:
            tuned = [self.tuned.get(label, "no") for label in table.index]
            table.insert(len(table.columns), "tuned", tuned, allow_duplicates=True)
        table = table.rename(index=self.look.name).rename_axis("method")
        return DisplayTable(title, table.reset_index(allow_duplicates=True), note)

    def method_sentences(self) -> list[str]:
        return self.design.method_sentences()

    @cached_property
    def look(self) -> Look:
        names = {entry.label: entry.name for entry in self.config.methods}
        return replace(super().look, styles=method_styles(names))

    def nameable(self) -> list[str]:
        return [*self.manifest.methods, *super().nameable(), SECONDS]

    def cells_of(self, declared: Slice, dataset: str) -> list[dict[str, float]]:
        """The cells that a declared figure or table shows. A comparison's has no coordinates."""
        return [{}]

    @abstractmethod
    def cell_problems(self, declared: Slice, key: Key) -> Iterator[Problem]:
        """What is wrong with the cells that a declared figure or table asks for."""

    @abstractmethod
    def declared_figure(
        self, declared: DeclaredFigure, datasets: list[str]
    ) -> PlannedFigure | None:
        """With a panel for each data set. None if the tables have nothing to show in it."""

    def declared_figures(self) -> list[PlannedFigure]:
        planned = []
        for declared in self.config.figures.extra:
            for name, datasets in slices.files_of(self.manifest, declared).items():
                figure = self.declared_figure(declared, datasets)
                if figure:
                    figure = replace(figure, name=name, place="declared")
                    planned.append(replace(figure, settings=declared.model_dump_json()))
        return planned

    def declared_tables(self) -> list[ScoreTable]:
        found = []
        for declared in self.config.tables:
            found += score_tables(self, declared)
        return found

    def declared_files(self) -> dict[Key, list[str]]:
        files: dict[Key, list[str]] = {}
        for i, figure in enumerate(self.config.figures.extra):
            stems = list(slices.files_of(self.manifest, figure))
            files["figures", "extra", i] = self.figure_files(stems)
        for i, table in enumerate(self.config.tables):
            files["tables", i] = []
            for stem in slices.files_of(self.manifest, table):
                files["tables", i] += [f"tables/{stem}.tex", f"tables/{stem}.md"]
        return files

    def declared_problems(self) -> Iterator[Problem]:
        for i, figure in enumerate(self.config.figures.extra):
            yield from self.slice_problems(figure, ("figures", "extra", i))
        for i, table in enumerate(self.config.tables):
            yield from self.slice_problems(table, ("tables", i))

    def slice_problems(self, declared: Slice, key: Key) -> Iterator[Problem]:
        yield from slices.name_problems(self.manifest, declared, key)
        yield from self.cell_problems(declared, key)
