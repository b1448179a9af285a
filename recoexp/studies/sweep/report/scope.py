"""One data set's part of a sweep's results, on one metric, as findings and figures read it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from recoexp.evaluation.cells import AXES
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.score_results import ScoreResults
from recoexp.statistics.advice import (
    MEASURES,
    Curve,
    Dispute,
    Rule,
    advice_table,
    best_in_each_cell,
    curves_of,
    disputes_of,
    gains_over,
    measures_of,
    rule_of,
)
from recoexp.statistics.draws import relative_se_of_mae
from recoexp.statistics.pairs import NEGLIGIBLE
from recoexp.statistics.rows import CELL_COLUMNS, rows_where
from recoexp.studies.sweep.report.design import SweepDesign
from recoexp.studies.sweep.report.grid_shape import GridShape


@dataclass(frozen=True)
class Scope:
    results: ScoreResults
    design: SweepDesign
    dataset: str
    metric: Metric

    @cached_property
    def grid(self) -> GridShape:
        return self.design.grid(self.dataset, self.metric)

    @property
    def baseline(self) -> str:
        return self.results.baseline_or_first(self.metric)

    def name_of(self, axis: str) -> str:
        """As findings have it. With `sprinkle: recent`, a higher density is a longer history."""
        if axis == "density" and self.results.config.sprinkle == "recent":
            return "history"
        return axis

    def rows(self, table: str) -> pd.DataFrame:
        return self.results.rows(table, dataset=self.dataset, metric=self.metric.name)

    @cached_property
    def means(self) -> pd.DataFrame:
        """The summary's rows that have a mean, in supported cells."""
        return rows_where(self.rows("summary"), supported=True).dropna(subset="mean")

    def with_measures(self, rows: pd.DataFrame) -> pd.DataFrame:
        """With each cell's `MEASURES`, which a folder without fits.csv has in advice.csv."""
        if "advice" in self.results.tables:
            measures = self.results.rows("advice")[[*CELL_COLUMNS, *MEASURES]]
        else:
            measures = measures_of(self.results.rows("fits", dataset=self.dataset))
        return rows.merge(measures, how="left", on=CELL_COLUMNS)

    def with_standing(self, rows: pd.DataFrame) -> pd.DataFrame:
        """With the column may_be_best."""
        key = [*AXES, "method"]
        winners = set(self.rows("winners")[key].itertuples(index=False))
        is_winner = [row in winners for row in rows[key].itertuples(index=False)]
        return rows.assign(may_be_best=np.array(is_winner, bool))

    def gains_over(self, baseline: str) -> pd.DataFrame:
        summary, pairs = self.rows("summary"), self.rows("pairs")
        return self.with_measures(gains_over(baseline, self.metric, summary, pairs))

    @cached_property
    def gains(self) -> pd.DataFrame:
        """Over the study's baseline, for each cell and method."""
        return self.gains_over(self.baseline)

    @cached_property
    def curves(self) -> dict[str, Curve]:
        return curves_of(self.gains)

    @cached_property
    def fidelity(self) -> pd.DataFrame:
        """Its rows, if the metric is an error on unseen ratings, as fidelity's own MAE is."""
        rows = self.results.rows("fidelity", dataset=self.dataset).dropna(subset="real_mae")
        is_alike = self.metric.is_error_on("test") or self.metric.is_error_on("hidden")
        return rows if is_alike and self.design.is_simulated(self.dataset) else rows.iloc[:0]

    @property
    def real_gains(self) -> pd.DataFrame:
        """Those rows of `fidelity` that can be held against the gains, if those are in MAE too."""
        rows = self.fidelity.dropna(subset=["real_gain", "ratings_each"])
        rows = rows[rows["method"] != self.baseline]
        return rows if self.metric.formula.name == "mae" else rows.iloc[:0]

    @cached_property
    def disputes(self) -> list[Dispute]:
        """Two similar methods share most of their sampling error, so a shift between them by one
        MAE's standard error is about three of its own.
        """
        sizes = self.results.rows("own_size", dataset=self.dataset)["fidelity_ratings"]
        used = min(sizes, default=self.results.manifest.data[self.dataset].ratings)
        least_shift = max(NEGLIGIBLE, relative_se_of_mae(used))
        curves = self.curves if self.metric.formula.name == "mae" else {}
        return disputes_of(self.fidelity, curves, least_shift)

    def advice_table(self) -> pd.DataFrame:
        return advice_table(self.gains, self.metric, self.baseline, self.disputes)

    @cached_property
    def advice(self) -> pd.DataFrame:
        """Its rows of advice.csv in the cells that have a mean, with `supported` and `beats`."""
        best = best_in_each_cell(self.gains, self.metric).dropna(subset="mean")
        best = best[[*CELL_COLUMNS, "supported", "beats"]]
        return self.results.rows("advice", dataset=self.dataset).merge(best)

    @cached_property
    def rule(self) -> Rule:
        advice = rows_where(self.advice, supported=True)
        return rule_of(advice, self.gains, self.rows("winners"), self.disputes)
