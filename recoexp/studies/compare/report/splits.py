"""The design of a comparison: splits of the whole real data."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress

import pandas as pd

from recoexp import wording
from recoexp.evaluation.records import CellCoordinates, FinishedFit
from recoexp.reporting import method_text
from recoexp.reporting.designs import RealDesign
from recoexp.reporting.fit_tables import convergence_table, fit_tables
from recoexp.reporting.results import StoredFits
from recoexp.statistics.rows import Tables, stacked
from recoexp.statistics.scores import ScoreArray, SingleSplitScores
from recoexp.studies.compare.records import CompareFit, CompareRecord
from recoexp.studies.compare.report.strata import strata_table

_FEWEST_FOR_RMSE = 15  # the RMSE of n normal errors is low by about 1 / (4n)


class SplitsDesign(RealDesign):
    def tabulate(self, done: StoredFits) -> Tables:
        fits = []
        for row in done:
            record = CompareRecord.model_validate(row | {"saved": None})
            fits.append(FinishedFit(CellCoordinates.read(row), row["method"], record))
        tables = fit_tables(fits, self.manifest)
        tables |= convergence_table((fit.method, fit.record.unconverged) for fit in fits)

        parts = defaultdict(list)
        for _, rows in tables["fits"].groupby("dataset", sort=False):
            is_counted = self.results.counted(rows, ["method"])
            counted = [fits[i] for i in compress(rows.index, is_counted)]
            scores = self._scores(rows, rows[is_counted], counted)
            parts["summary"].append(self.with_history(scores.summary(), rows))
            parts["pairs"].append(scores.pairs())
            if any(fit.record.strata for fit in counted):
                parts["strata"].append(strata_table(self.manifest, counted))
        return tables | {name: stacked(rows) for name, rows in parts.items()}

    def _scores(
        self, rows: pd.DataFrame, counted_rows: pd.DataFrame, counted: list[CompareFit]
    ) -> ScoreArray:
        """From one data set's rows of fits.csv, and those of its fits that enter a mean."""
        scores = self.score_array(rows)
        if self.manifest.repeats[rows["dataset"].iloc[0]] != 1:
            return scores.over_splits(counted_rows, self.config.holdout)
        losses = {}
        for fit in counted:
            for metric, values in (fit.record.losses or {}).items():
                losses[fit.method, metric] = values
        return SingleSplitScores(
            scores.cells, scores.methods, scores.metrics, scores.values, losses
        )

    def method_sentences(self) -> list[str]:
        return [
            method_text.splits(self.config.holdout),
            method_text.methods(self.results),
            method_text.metrics(self.results),
            self.lists_sentence(),
            method_text.intervals_of_splits(self.manifest),
            method_text.paired_tests(self.manifest),
        ]

    def cautions(self) -> Iterator[str]:
        yield from super().cautions()
        drawn = [entry.label for entry in self.config.methods if entry.trials]
        for dataset in self.results.leading_metrics:
            if drawn and self.manifest.repeats[dataset] == 1:
                yield (
                    f"On {dataset}, there is one split, so the tests hold for the parameters that "
                    f"were chosen on it. Tuning {wording.listed(drawn)} again can change the order "
                    "of close methods. Check with more splits, or another seed."
                )
        if "rmse" not in self.config.metrics:
            return
        for dataset in self.results.leading_metrics:
            fewest = self.results.rows("fits", dataset=dataset)["n_test"].min()
            if fewest < _FEWEST_FOR_RMSE:
                yield (
                    f"On {dataset}, a split has only {fewest} test rating(s). The mean of such "
                    "splits' RMSEs is too low. Use mse, or a larger holdout."
                )

    def limits(self) -> list[str]:
        limits = super().limits()
        if self.config.holdout.kind == "per_user" and self.config.holdout.repeats > 1:
            limits.append(
                "Every split tests the same users, so the intervals hold for these users. With "
                "repeats: 1, they allow for which users are in the data, but no longer for how "
                "training and tuning vary."
            )
        return limits
