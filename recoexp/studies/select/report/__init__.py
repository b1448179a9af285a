"""The report of `study: select`."""

from recoexp.reporting.canvas import Picture
from recoexp.reporting.frames import Tables
from recoexp.reporting.report import Conclusions, Report, Rows
from recoexp.studies.select.report.figures import select_pictures
from recoexp.studies.select.report.findings import select_conclusions
from recoexp.studies.select.report.tables import select_tables


class SelectReport(Report):
    TITLE = "Features selected by p-value"
    TABLES = ("features", "fits", "selection")

    def tabulate(self, done: Rows) -> Tables:
        return select_tables(done, self.manifest)

    def pictures(self, tables: Tables) -> list[Picture]:
        return select_pictures(tables, self.config["rank_on"])

    def conclusions(self, tables: Tables) -> Conclusions:
        return select_conclusions(tables, self.manifest)
