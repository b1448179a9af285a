"""The report of `study: segment`."""

from functools import partial

from recoexp.files import file_name
from recoexp.reporting.canvas import Picture
from recoexp.reporting.convergence import convergence_cautions, convergence_table
from recoexp.reporting.frames import Tables
from recoexp.reporting.report import Conclusions, DisplayTable, Report, Rows
from recoexp.studies.segment.report import findings
from recoexp.studies.segment.report.figures import map_figure, scree_figure
from recoexp.studies.segment.report.tables import segment_tables

_FIGURES = (
    ("map", "segments", map_figure, "the {of} on each representation's first two components."),
    ("scree", "scree", scree_figure, "each principal component's share of the variance."),
)
_NOTES = {
    "agreement": "The adjusted Rand index is 1 for equal segments, and 0 on average by chance.",
    "silhouettes": "From −1 to 1. They compare values of k, and not representations.",
    "profiles": "A level's share of a segment's members or ratings, and its share of the whole.",
}


class SegmentReport(Report):
    TITLE = "Segments"
    TABLES = ("segments", "sizes", "profiles", "silhouettes", "scree", "agreement", "convergence")

    def tabulate(self, done: Rows) -> Tables:
        return segment_tables(done, self.config) | convergence_table(done, "representation")

    def pictures(self, tables: Tables) -> list[Picture]:
        of = self.config["of"]
        return [
            Picture(
                f"{name}_{file_name(dataset)}",
                f"{dataset}: {caption.format(of=of)}",
                partial(draw, rows, of),
            )
            for name, table, draw, caption in _FIGURES
            if table in tables
            for dataset, rows in tables[table].groupby("dataset", sort=False)
        ]

    def conclusions(self, tables: Tables) -> Conclusions:
        conclusions = Conclusions(
            list(findings.findings(tables, self.config["of"])),
            [*convergence_cautions(tables), *findings.cautions(tables, self.config)],
        )
        if "sizes" in tables:
            for dataset, rows in tables["sizes"].groupby("dataset", sort=False):
                note = (
                    f"The whole has {rows['whole_ratings_each'].iloc[0]:,.1f} ratings each, with "
                    f"a mean of {rows['whole_mean_rating'].iloc[0]:.4g}."
                )
                shown = ["representation", "segment", "size", "ratings_each", "mean_rating"]
                conclusions.headlines.append(DisplayTable(dataset, rows[shown], note))
        for name, note in _NOTES.items():
            if name in tables:
                conclusions.more.append(
                    DisplayTable(f"{name.capitalize()} ({name}.csv)", tables[name], note)
                )
        return conclusions
