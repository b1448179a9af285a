"""The report of `study: select`."""

from recoexp.reporting.canvas import PlannedFigure
from recoexp.reporting.frames import Tables
from recoexp.reporting.report import Conclusions, Report, StoredFits
from recoexp.studies.select.report.figures import select_pictures
from recoexp.studies.select.report.findings import select_conclusions
from recoexp.studies.select.report.tables import select_tables


class SelectReport(Report):
    TITLE = "Features selected by p-value"
    TABLES = ("features", "fits", "selection")

    def tabulate(self, done: StoredFits) -> Tables:
        return select_tables(done, self.manifest)

    def planned_figures(self, tables: Tables) -> list[PlannedFigure]:
        return select_pictures(tables, self.config["rank_on"])

    def conclusions(self, tables: Tables) -> Conclusions:
        return select_conclusions(tables, self.manifest)
