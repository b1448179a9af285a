"""What all findings on one data set and metric read."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from recoexp.evaluation.cells import FACTORS
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.frames import Tables, rows_from
from recoexp.reporting.report import Finding
from recoexp.reporting.scores import ScoreReport
from recoexp.reporting.sentences import NEGLIGIBLE
from recoexp.reporting.winners import relative_pairs
from recoexp.studies.sweep.report.grid_shape import GridShape
from recoexp.studies.sweep.report.trends import best_of_each_family


@dataclass(frozen=True)
class Scope:
    report: ScoreReport
    tables: Tables  # with only the supported cells
    grid: GridShape
    dataset: str
    metric: Metric

    def rows(self, table: str) -> pd.DataFrame:
        return rows_from(self.tables, table, dataset=self.dataset, metric=self.metric.name)

    def finding(self, claim: str, evidence: str) -> Finding:
        return Finding(self.dataset, claim, evidence)

    @property
    def families(self) -> dict[str, str | None]:
        return self.report.manifest["families"]

    @property
    def noun(self) -> str:
        """What the data are: ratings or interactions."""
        return self.report.feedback[self.dataset]

    @cached_property
    def losses(self) -> pd.DataFrame:
        """The means as cells × methods, with their signs changed if higher is better."""
        means = self.rows("summary").pivot(index=list(FACTORS), columns="method", values="mean")
        means = means.dropna(how="all")[[m for m in self.report.methods if m in means]]
        return -means if self.metric.higher_is_better else means

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """`relative_pairs`. A lead `is_clear` if it is sure, and large enough to matter."""
        if self.rows("pairs").empty:
            return pd.DataFrame()
        pairs = relative_pairs(self.rows("summary"), self.rows("pairs"))
        is_large = pairs["difference"].abs() >= NEGLIGIBLE * pairs["base"].abs()
        return pairs.assign(is_clear=pairs["beats"] & is_large).dropna(subset="se")

    @property
    def best_method(self) -> str | None:
        """Over the whole grid, of those that have a mean in every cell."""
        return next(iter(self.examples), None)

    @cached_property
    def examples(self) -> dict[str, str]:
        """The methods whose trends are told, each with the words that introduce it.

        They are the best of each family over the whole grid, and the best of all.
        """
        overall = self.losses.dropna(axis=1).mean()
        if overall.empty:
            return {}
        examples = {str(overall.idxmin()): str(overall.idxmin())}
        qualifier = ""
        if len(overall) < self.losses.shape[1]:
            qualifier = " with a result in every cell"
            examples = {method: f"{method}, the best method{qualifier}," for method in examples}
        best = best_of_each_family(overall, self.families)
        if len(best) == 2:
            for family, method in best.items():
                examples[method] = f"{method}, the best {family} method{qualifier},"
        return examples
