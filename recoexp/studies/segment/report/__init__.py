"""The results of `study: segment`."""

from collections.abc import Sequence

from recoexp import wording
from recoexp.reporting import method_text
from recoexp.reporting.canvas import PlannedFigure
from recoexp.reporting.conclusions import Conclusions
from recoexp.reporting.fit_tables import CONVERGENCE_COLUMNS, convergence_table
from recoexp.reporting.manifest import StoredRepresentation
from recoexp.reporting.results import StoredFits, StudyResults
from recoexp.statistics.rows import Tables
from recoexp.studies.segment.report.figures import all_figures
from recoexp.studies.segment.report.findings import segment_conclusions
from recoexp.studies.segment.report.tables import COLUMNS, segment_tables


class SegmentResults(StudyResults):
    TITLE = "Segments"
    FIGURES = ("map", "scree")

    def table_columns(self) -> dict[str, Sequence[str]]:
        return COLUMNS | {"convergence": CONVERGENCE_COLUMNS, "failures": ["error"]}

    def tabulate(self, done: StoredFits) -> Tables:
        reasons = [(fit["representation"], fit.get("unconverged")) for fit in done]
        return segment_tables(done, self.config) | convergence_table(reasons)

    def planned_figures(self) -> list[PlannedFigure]:
        return all_figures(self.look, self.tables, self.config.of)

    def conclude(self) -> Conclusions:
        return segment_conclusions(self)

    def nameable(self) -> list[str]:
        return [*super().nameable(), *(entry.label for entry in self.config.representations)]

    def method_sentences(self) -> list[str]:
        config = self.config
        rows = "; ".join(map(_representation_text, config.representations))
        counts = wording.listed(map(str, config.k), "or")
        sentences = [
            f"We represented the {config.of} by {rows}.",
            f"We divided them into {counts} segments by k-means, as the best of 10 starts.",
        ]
        if len(config.k) > 1:
            sentences.append(
                "For each representation, we kept the number with the best silhouette."
            )
        return sentences


def _representation_text(entry: StoredRepresentation) -> str:
    text = "their ratings, with 0 for the missing ones"
    if entry.pca and entry.pca >= 1:
        text = f"the first {entry.pca} principal components of {text}"
    elif entry.pca:
        text = f"the principal components that hold {entry.pca:.0%} of the variance of {text}"
    elif entry.completed:
        text = f"their ratings, completed by {entry.completed}"
    elif entry.factors:
        text = f"their factors in {entry.factors}"
    details = method_text.settings(entry.params)
    if entry.binarize is not None:
        details.append(f"with 1 for {entry.binarize:g} or more, and else 0")
    return f"{text} ({', '.join(details)})" if details else text
