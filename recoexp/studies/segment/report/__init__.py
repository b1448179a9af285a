"""The report of `study: segment`."""

from recoexp.reporting.canvas import PlannedFigure
from recoexp.reporting.convergence import convergence_table
from recoexp.reporting.frames import Tables
from recoexp.reporting.report import Conclusions, Report, StoredFits
from recoexp.studies.segment.report.figures import segment_pictures
from recoexp.studies.segment.report.findings import segment_conclusions
from recoexp.studies.segment.report.tables import segment_tables


class SegmentReport(Report):
    TITLE = "Segments"
    TABLES = ("segments", "sizes", "profiles", "silhouettes", "scree", "agreement", "convergence")

    def tabulate(self, done: StoredFits) -> Tables:
        reasons = [(fit["representation"], fit.get("unconverged")) for fit in done]
        return segment_tables(done, self.config) | convergence_table(reasons)

    def planned_figures(self, tables: Tables) -> list[PlannedFigure]:
        return segment_pictures(tables, self.config["of"])

    def conclusions(self, tables: Tables) -> Conclusions:
        return segment_conclusions(tables, self.config["of"], self.feedback)
