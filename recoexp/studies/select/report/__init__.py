"""The results of `study: select`."""

from collections.abc import Iterator, Sequence

from recoexp.reporting import cautions, method_text
from recoexp.reporting.canvas import PlannedFigure
from recoexp.reporting.conclusions import Conclusions, DisplayTable, plus_minus
from recoexp.reporting.findings import FeatureSet, FeaturesGain, Finding
from recoexp.reporting.results import StoredFits, StudyResults
from recoexp.reporting.sentences import feature_names
from recoexp.statistics.intervals import Estimate
from recoexp.statistics.rows import Tables
from recoexp.studies.select.report.figures import selection_figure
from recoexp.studies.select.report.tables import (
    COLUMNS,
    SelectionCurve,
    select_tables,
    selection_curves,
)


class SelectResults(StudyResults):
    TITLE = "Features selected by p-value"
    FIGURES = ("selection",)

    def table_columns(self) -> dict[str, Sequence[str]]:
        return COLUMNS | {"failures": ["dataset", "error"]}

    def tabulate(self, done: StoredFits) -> Tables:
        return select_tables(self, done)

    def planned_figures(self) -> list[PlannedFigure]:
        curves = selection_curves(self)
        rank_on = self.config.rank_on
        return [selection_figure(self.look, curve, rank_on, self._ordering) for curve in curves]

    def conclude(self) -> Conclusions:
        findings: list[Finding] = []
        said = list(self._absent_means())
        tables = []
        for curve in selection_curves(self):
            findings += _findings(curve)
            said += cautions.early_means(self.manifest, curve.dataset, curve.rows["repeats"])
            scores = {curve.metric.name: plus_minus(curve.rows)}
            note = f"Means, ± half the 95% interval. {self._ordering}"
            table = curve.rows[["size", "added"]].assign(**scores)
            tables.append(DisplayTable(curve.dataset, table, note))
        if findings:
            said.append(self._ordering)
        said += self._dropped_features()
        more = []
        if "features" in self.tables:
            table = self.tables["features"].astype({"place": "Int64"})
            note = "Least squares on all rows. The p-values take the rows to be independent."
            more.append(DisplayTable("Features (features.csv)", table, note))
        return Conclusions(findings, cautions=said, overview=tables, tables=tables, more=more)

    @property
    def _ordering(self) -> str:
        """On which rows the features were ordered, and what that means for the scores."""
        if self.config.rank_on == "all":
            return "The test rows helped to order the features, so the scores may flatter them."
        return (
            "Features are named in their order on all rows. Each split was scored with its own "
            "order, from its training rows."
        )

    def _absent_means(self) -> Iterator[str]:
        for dataset in self.manifest.data:
            failed = len(self.rows("failures", dataset=dataset))
            was_begun = failed or len(self.rows("fits", dataset=dataset))
            if was_begun and self.rows("selection", dataset=dataset).empty:
                yield f"On {dataset}, no mean is given: {cautions.why_no_mean(failed)}."

    def _dropped_features(self) -> Iterator[str]:
        features = self.rows("features")
        for dataset, rows in features[features["place"].isna()].groupby("dataset", sort=False):
            yield (
                f"On {dataset}, these are constant or collinear with earlier columns, and "
                f"were dropped: {feature_names(tuple(rows['feature']))}."
            )

    def method_sentences(self) -> list[str]:
        rows = "all rows" if self.config.rank_on == "all" else "each training set"
        return [
            method_text.splits(self.config.holdout),
            f"We ordered the features by their p-values in a least-squares fit to {rows}. On each "
            "split, we then fitted and tested the linear models of the first one, two and more.",
            method_text.metrics(self),
            method_text.intervals_of_splits(self.manifest),
        ]


def _findings(curve: SelectionCurve) -> Iterator[Finding]:
    best, smallest = curve.best, curve.smallest_within_one_se
    sets = [best, smallest] if smallest["size"] < best["size"] else [best]
    for row in sets:
        yield FeatureSet(
            curve.dataset,
            curve.metric,
            is_best=row is best,
            size=row["size"],
            of=len(curve.rows),
            features=tuple(filter(None, curve.rows["added"].head(row["size"]))),
            score=Estimate.of_mean(row),
        )
    change = Estimate(*best[["change", "change_low", "change_high"]])
    yield FeaturesGain(curve.dataset, curve.metric, change.times(-curve.metric.sign))
