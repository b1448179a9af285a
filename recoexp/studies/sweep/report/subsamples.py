"""The design of a sweep on subsamples of the real data."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from recoexp import wording
from recoexp.arrays import Mask
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.records import CellCoordinates, FinishedFit
from recoexp.reporting import method_text
from recoexp.reporting.designs import RealDesign
from recoexp.reporting.fit_tables import convergence_table, fit_tables
from recoexp.reporting.results import StoredFits
from recoexp.statistics.effects import history_table
from recoexp.statistics.rows import Tables
from recoexp.statistics.scores import ScoreArray
from recoexp.statistics.subsamples import SubsampleScores
from recoexp.studies.sweep.records import SweepRecord
from recoexp.studies.sweep.report.design import SweepDesign, of_all_datasets
from recoexp.studies.sweep.report.grid_shape import GridShape

_FEWEST_CORNERS = 4  # repeats, which have then covered everyone with a quarter of the users


class SubsampleDesign(SweepDesign, RealDesign):
    GAINS_TABLE = "gains"  # its last steps end at the data's own size
    ALL_ITEMS = "all of a corner's m items"

    def grid(self, dataset: str, metric: Metric | None = None) -> GridShape:
        history = self.results.rows("history", dataset=dataset).dropna(subset="days")
        days = dict(zip(history["density"], history["days"], strict=True))
        grid = replace(GridShape.of(self.manifest, dataset), centre_is_largest=True)
        return replace(
            grid, days=tuple(days.values()) if len(days) == len(grid.values["density"]) else ()
        )

    def tabulate(self, done: StoredFits) -> Tables:
        """The intervals need each fit's scores by groups, which only the records have."""
        metrics = self.config.metrics
        fits = []
        for row in done:
            record = SweepRecord.model_validate(row)
            fits.append(FinishedFit(CellCoordinates.read(row), row["method"], record))
        tables = fit_tables(fits, self.manifest)
        tables |= convergence_table((fit.method, fit.record.unconverged) for fit in fits)
        groups = np.array([[(fit.record.groups or {})[name] for name in metrics] for fit in fits])

        parts = []
        for dataset, rows in tables["fits"].groupby("dataset", sort=False):
            plain = self.score_array(rows)
            ratings = self.manifest.data[dataset].ratings
            scores = SubsampleScores.by_groups(
                plain, rows, groups[rows.index], ratings, self.config.holdout
            )
            whole_grid = scores.only(self.in_every_cell(rows)).as_if_tested_alike()
            whole_lines = scores.only(self._on_every_line(scores, dataset)).as_if_tested_alike()
            part = self.error_tables(scores, whole_grid, whole_lines, np.array(True))
            part["summary"] = self.with_history(part["summary"], rows)
            if self.config.sprinkle == "recent":
                days = rows.groupby("density")["history_days"].mean()
                part["history"] = history_table(whole_lines, self.grid(dataset).centre, days)
            parts.append(part)
        return tables | of_all_datasets(parts)

    def score_array(self, fits: pd.DataFrame) -> ScoreArray:
        return super().score_array(fits).with_pooled_roots()

    def _on_every_line(self, scores: ScoreArray, dataset: str) -> Mask:
        """Which methods and metrics have a mean in every cell on the lines through the centre."""
        grid = self.grid(dataset)
        differs = scores.cells[list(grid.centre)] != list(grid.centre.values())
        means = scores.mean_values[(differs.sum(axis=1) <= 1).to_numpy()]
        return np.count_nonzero(~np.isnan(means), axis=0) == grid.cells_on_lines

    def is_simulated(self, dataset: str) -> bool:
        return False

    @property
    def known_items(self) -> str:
        return f"{super().known_items} and those that were thinned away"

    def what_intervals_cover(self, dataset: str, metric: Metric) -> str:
        if self.config.holdout.windows == 1:
            return "that include the sampling error of the users, and not that of the period"
        if self.config.holdout.windows:
            return "that include the sampling error of the period and of the users"
        return "that include the sampling error of which users and items the data have"

    def caption(self, dataset: str) -> str:
        grid = self.grid(dataset)
        if grid.cell_count == 1:
            return super().caption(dataset)
        centre = "the data's own size" if grid.centre == grid.own else wording.point(**grid.centre)
        text = f"{self.ratings_each_text()} In a doubling, all else is as at {centre}."
        if len(grid.values["m"]) > 1:
            feedback = self.manifest.data[dataset].feedback
            text += f" More items bring more {feedback} for each user too."
            if self.manifest.ranks:
                text += " They also change the task, as a list has more items to choose from."
        return f"{text} {super().caption(dataset)}".rstrip()

    def method_sentences(self) -> list[str]:
        kept = "the latest" if self.config.sprinkle == "recent" else "a random"
        return [
            method_text.splits(self.config.holdout),
            f"From each split we took {self.corner_text()}, and thinned its training data, keeping "
            f"{kept} half for half the whole data's density, and so on. Smaller subsamples "
            "lie within larger ones, and all densities of a corner have the same test set.",
            self.grids_text(),
            f"Each cell has {wording.counted(max(self.manifest.repeats.values()), 'repeat')}.",
            method_text.methods(self.results),
            method_text.metrics(self.results),
            self.lists_sentence(),
            self._intervals_sentence(),
            method_text.paired_tests(self.manifest),
        ]

    def _intervals_sentence(self) -> str:
        windows = self.config.holdout.windows
        spread, clusters = "a t interval over the repeats", "by user and by item"
        if windows:
            spread = "a t prediction interval over the windows"
        if windows and self.manifest.ranks:
            clusters = "by user for lists, and by user and by item for any other score"
        if windows == 1:
            return f"Intervals are 95% t intervals, whose variance is clustered {clusters}."
        return (
            f"Intervals are 95% intervals, which add in quadrature {spread} and one whose variance "
            f"is clustered {clusters}."
        )

    def cautions(self) -> Iterator[str]:
        yield from super().cautions()
        for dataset in self.results.leading_metrics:
            repeats = self.results.rows("summary", dataset=dataset)["repeats"].max()
            grid = self.grid(dataset)
            has_corners = any(grid.values[axis][0] < grid.own[axis] for axis in ("n", "m"))
            if has_corners and repeats < _FEWEST_CORNERS:
                yield (
                    f"On {dataset}, {wording.counted(repeats, 'split')} cannot cover all users and "
                    "items with the smaller corners, so their scores depend on which ones they "
                    "have. Raise holdout.repeats or holdout.windows, if its kind has that key."
                )

    def limits(self) -> list[str]:
        dropped = "Users, items and ratings were dropped at random"
        if self.config.sprinkle == "recent":
            dropped = "The oldest ratings were dropped first, but users and items at random"
        return [
            f"Every cell is a part of the real data, and nothing is simulated. {dropped}, so a "
            "gain from those is that of more data of the same kind. New "
            "users who are less active, or new items that are less popular, may bring less.",
            self._limits_of_intervals(),
            *super().limits(),
            *self.limits_of_any_sweep(),
        ]

    def _limits_of_intervals(self) -> str:
        shared = (
            "Much of that sampling error is shared by all methods and cells, so differences are "
            "known more exactly than the bars suggest."
        )
        windows = self.config.holdout.windows
        if not windows:
            return (
                "Intervals are for fresh data of the cell's size, with other users and items like "
                f"these. {shared} Between lists, those hold for these items."
            )
        if windows == 1:
            return (
                "With one window, intervals allow for which users there are, and not for the "
                f"period. {shared}"
            )
        return (
            "A score's interval is for one other window of time, with users like these. It allows "
            f"for what changes within the tested period, and not for slower change. {shared}"
        )
