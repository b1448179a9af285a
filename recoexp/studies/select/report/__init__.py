"""The report of `study: select`."""

from recoexp.reporting import method_text
from recoexp.reporting.canvas import PlannedFigure
from recoexp.reporting.frames import Tables
from recoexp.reporting.report import Conclusions, Report, StoredFits
from recoexp.studies.select.report.figures import all_figures
from recoexp.studies.select.report.findings import select_conclusions
from recoexp.studies.select.report.tables import select_tables


class SelectReport(Report):
    TITLE = "Features selected by p-value"
    TABLES = ("features", "fits", "selection")
    FIGURES = ("selection",)

    def tabulate(self, done: StoredFits) -> Tables:
        return select_tables(done, self.manifest)

    def planned_figures(self, tables: Tables) -> list[PlannedFigure]:
        return all_figures(self.look, tables, self.config["rank_on"])

    def conclusions(self, tables: Tables) -> Conclusions:
        return select_conclusions(tables, self.manifest)

    def method_paragraph(self) -> str:
        rows = "all rows" if self.config["rank_on"] == "all" else "each training set"
        return method_text.paragraph(
            self,
            f"We used {method_text.datasets(self)}.",
            method_text.splits(self),
            f"We ordered the features by their p-values in a least-squares fit to {rows}. On each "
            "split, we then fitted and tested the linear models of the first one, two and more.",
            method_text.metrics(self),
            method_text.intervals_of_splits(self),
        )
