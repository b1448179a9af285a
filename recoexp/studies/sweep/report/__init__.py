"""The report of a sweep."""

from recoexp.reporting.canvas import PlannedFigure
from recoexp.reporting.display import DeclaredFigure
from recoexp.reporting.frames import Tables
from recoexp.reporting.report import Conclusions, StoredFits
from recoexp.reporting.scores import ScoreReport
from recoexp.studies.sweep.records import read_fits
from recoexp.studies.sweep.report.conclusions import draw_conclusions
from recoexp.studies.sweep.report.figures import all_figures, declared_figure
from recoexp.studies.sweep.report.grid_shape import GridShape, is_real
from recoexp.studies.sweep.report.method import method_paragraph
from recoexp.studies.sweep.report.tables import derived_tables, failures_table, tables_from_fits


class SweepReport(ScoreReport):
    TITLE = "How users, items and density change each method"
    TABLES = (
        *("fits", "timings", "tuning", "fidelity", "own_size", "floor", "convergence"),
        *("summary", "pairs", "winners", "effects", "factors", "gains", "trends", "laws"),
        *("timings_summary", "timings_effects", "timings_laws", "timings_tradeoff"),
    )
    FIGURES = (
        *("overview", "winners", "by_n", "by_m", "by_density"),
        *("timings_overview", "timings_tradeoff"),
    )
    HAS_GRID = True
    POOLS_SQUARES = True

    def tabulate(self, done: StoredFits) -> Tables:
        cell_fits, fidelity_fits = read_fits(done, is_real=is_real(self.manifest))
        return tables_from_fits(self, cell_fits, fidelity_fits)

    def failures(self, failed: StoredFits) -> Tables:
        return failures_table(failed)

    def derive(self, tables: Tables) -> Tables:
        return derived_tables(self, tables)

    def planned_figures(self, tables: Tables) -> list[PlannedFigure]:
        return all_figures(self, tables)

    def conclusions(self, tables: Tables) -> Conclusions:
        return draw_conclusions(self, tables)

    def method_paragraph(self) -> str:
        return method_paragraph(self)

    def declared_figure(
        self, tables: Tables, declared: DeclaredFigure, dataset: str
    ) -> PlannedFigure | None:
        return declared_figure(self, tables, declared, dataset)

    def centre(self, dataset: str) -> dict[str, float]:
        return GridShape.of(self.manifest, dataset).centre

    def grid_values(self, dataset: str) -> dict[str, list[float]]:
        return GridShape.of(self.manifest, dataset).values

    def is_lines(self, dataset: str) -> bool:
        return GridShape.of(self.manifest, dataset).is_lines
