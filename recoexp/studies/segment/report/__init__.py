"""The report of `study: segment`."""

from recoexp.reporting.canvas import Picture
from recoexp.reporting.convergence import convergence_table
from recoexp.reporting.frames import Tables
from recoexp.reporting.report import Conclusions, Report, Rows
from recoexp.studies.segment.report.figures import segment_pictures
from recoexp.studies.segment.report.findings import segment_conclusions
from recoexp.studies.segment.report.tables import segment_tables


class SegmentReport(Report):
    TITLE = "Segments"
    TABLES = ("segments", "sizes", "profiles", "silhouettes", "scree", "agreement", "convergence")

    def tabulate(self, done: Rows) -> Tables:
        return segment_tables(done, self.config) | convergence_table(done, "representation")

    def pictures(self, tables: Tables) -> list[Picture]:
        return segment_pictures(tables, self.config["of"])

    def conclusions(self, tables: Tables) -> Conclusions:
        return segment_conclusions(tables, self.config["of"])
