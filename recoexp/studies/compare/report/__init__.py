"""The report of `study: compare`."""

from recoexp.reporting import method_text
from recoexp.reporting.canvas import PlannedFigure
from recoexp.reporting.display import DeclaredFigure
from recoexp.reporting.frames import Tables
from recoexp.reporting.report import Conclusions, StoredFits
from recoexp.reporting.scores import ScoreReport
from recoexp.studies.compare.records import read_fits
from recoexp.studies.compare.report.figures import all_figures, strata_name
from recoexp.studies.compare.report.findings import draw_conclusions
from recoexp.studies.compare.report.leaderboard import declared_figure
from recoexp.studies.compare.report.saved import saved_tables
from recoexp.studies.compare.report.tables import derived_tables, tables_from_fits


class CompareReport(ScoreReport):
    TITLE = "Methods compared on real data"
    TABLES = (
        *("fits", "timings", "tuning", "convergence"),
        *("summary", "pairs", "strata", "winners", "leaderboard", "timings_summary"),
        *("predictions", "recommendations", "per_user"),
    )
    FIGURES = ("leaderboard",)
    HAS_GRID = False
    POOLS_SQUARES = False

    def tabulate(self, done: StoredFits) -> Tables:
        fits = read_fits(done)
        return tables_from_fits(self, fits) | saved_tables(fits, self.metrics)

    def derive(self, tables: Tables) -> Tables:
        return derived_tables(self, tables)

    def planned_figures(self, tables: Tables) -> list[PlannedFigure]:
        return all_figures(self, tables)

    def own_figures(self, dataset: str) -> list[str]:
        strata = [strata_name(dataset, stratum) for stratum in self.config["strata"]]
        return [*super().own_figures(dataset), *strata]

    def conclusions(self, tables: Tables) -> Conclusions:
        return draw_conclusions(self, tables)

    def declared_figure(
        self, tables: Tables, declared: DeclaredFigure, dataset: str
    ) -> PlannedFigure | None:
        return declared_figure(self, tables, declared, dataset)

    def method_paragraph(self) -> str:
        return method_text.paragraph(
            self,
            f"We used {method_text.datasets(self)}.",
            method_text.splits(self),
            method_text.methods(self),
            method_text.metrics(self),
            method_text.real_lists(self),
            method_text.intervals_of_splits(self),
            method_text.paired_tests(self),
        )
