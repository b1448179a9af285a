"""The report of `study: segment`."""

from typing import Any

from recoexp import wording
from recoexp.reporting import method_text
from recoexp.reporting.canvas import PlannedFigure
from recoexp.reporting.convergence import convergence_table
from recoexp.reporting.frames import Tables
from recoexp.reporting.report import Conclusions, Report, StoredFits
from recoexp.studies.segment.report.figures import all_figures
from recoexp.studies.segment.report.findings import segment_conclusions
from recoexp.studies.segment.report.tables import segment_tables


class SegmentReport(Report):
    TITLE = "Segments"
    TABLES = ("segments", "sizes", "profiles", "silhouettes", "scree", "agreement", "convergence")
    FIGURES = ("map", "scree")

    def tabulate(self, done: StoredFits) -> Tables:
        reasons = [(fit["representation"], fit.get("unconverged")) for fit in done]
        return segment_tables(done, self.config) | convergence_table(reasons)

    def planned_figures(self, tables: Tables) -> list[PlannedFigure]:
        return all_figures(self.look, tables, self.config["of"])

    def conclusions(self, tables: Tables) -> Conclusions:
        return segment_conclusions(tables, self.config["of"], self.feedback)

    def nameable(self) -> list[str]:
        return [*super().nameable(), *(entry["label"] for entry in self.config["representations"])]

    def method_paragraph(self) -> str:
        rows = "; ".join(map(_representation_text, self.config["representations"]))
        counts = wording.listed(map(str, self.config["k"]), "or")
        choice = ""
        if len(self.config["k"]) > 1:
            choice = "For each representation, we kept the number with the best silhouette."
        return method_text.paragraph(
            self,
            f"We used {method_text.datasets(self)}.",
            f"We represented the {self.config['of']} by {rows}.",
            f"We divided them into {counts} segments by k-means, as the best of 10 starts.",
            choice,
        )


def _representation_text(entry: dict[str, Any]) -> str:
    text = "their ratings, with 0 for the missing ones"
    if (entry.get("pca") or 0) >= 1:
        text = f"the first {entry['pca']} principal components of {text}"
    elif entry.get("pca"):
        text = f"the principal components that hold {entry['pca']:.0%} of the variance of {text}"
    elif entry.get("completed"):
        text = f"their ratings, completed by {entry['completed']}"
    elif entry.get("factors"):
        text = f"their factors in {entry['factors']}"
    details = method_text.settings(entry.get("params", {}))
    if entry.get("binarize") is not None:
        details.append(f"with 1 for {entry['binarize']:g} or more, and else 0")
    return f"{text} ({', '.join(details)})" if details else text
