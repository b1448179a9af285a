"""The design of a sweep on aEst."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from recoexp import wording
from recoexp.evaluation.cells import AXES, measures_of_size
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.ranking import MOST_GRADED_USERS
from recoexp.evaluation.records import FinishedFit
from recoexp.reporting import method_text
from recoexp.reporting.fit_tables import convergence_table, fit_tables
from recoexp.reporting.results import StoredFits
from recoexp.simulation.sprinkling import MOST_HIDDEN
from recoexp.statistics.draws import DrawScores
from recoexp.statistics.rows import Tables
from recoexp.statistics.support import WIDEST, supported_cells
from recoexp.studies.sweep.records import (
    FidelityCoordinates,
    FidelityRecord,
    SweepRecord,
    read_coordinates,
)
from recoexp.studies.sweep.report import fidelity
from recoexp.studies.sweep.report.design import SweepDesign, of_all_datasets
from recoexp.studies.sweep.report.grid_shape import GridShape


class AEstDesign(SweepDesign):
    GAINS_TABLE = "factors"  # the means over the grid, as no cell of aEst is the real data
    FURTHER_COORDINATES = ("draw",)

    @property
    def draws(self) -> int:
        """Those that any repeat uses."""
        return min(self.config.completion.draws, self.config.holdout.repeats)

    @property
    def is_completed(self) -> bool:
        return any(data.has_missing_cells for data in self.manifest.data.values())

    def grid(self, dataset: str, metric: Metric | None = None) -> GridShape:
        grid = GridShape.of(self.manifest, dataset)
        if metric and metric.needs_hidden:
            densities = [density for density in grid.values["density"] if density < 1]
            return replace(grid, values=grid.values | {"density": densities})
        return grid

    def tabulate(self, done: StoredFits) -> Tables:
        cell_fits, fidelity_fits = [], []
        reasons, reasons_of_aest = [], {}
        for row in done:
            at, method = read_coordinates(row), row["method"]
            reasons.append((method, row.get("unconverged")))
            if isinstance(at, FidelityCoordinates):
                fidelity_fits.append(FinishedFit(at, method, FidelityRecord.model_validate(row)))
                continue
            record = SweepRecord.model_validate(row)
            cell_fits.append(FinishedFit(at, method, record))
            if record.aest_unconverged:  # every fit says so, but that aEst was fitted only once
                reasons_of_aest[f"aEst of {at.dataset}"] = record.aest_unconverged
        tables = convergence_table([*reasons, *reasons_of_aest.items()])
        if cell_fits:
            tables |= fit_tables(cell_fits, self.manifest)
        baseline = self.results.baseline_or_first(Metric.named("mae"))
        return tables | fidelity.tables(self.manifest, fidelity_fits, baseline)

    def derive(self) -> Tables:
        by_dataset = self.results.rows("fits").groupby("dataset", sort=False)
        return of_all_datasets([self._error_tables(*group) for group in by_dataset])

    def _error_tables(self, dataset: str, fits: pd.DataFrame) -> Tables:
        scores = self.results.score_array(fits, self.config.metrics).with_pooled_roots()
        supported = np.array(True)
        if fits["draw"].max() > 1:  # or else the intervals are conditional on the one draw
            data = self.manifest.data[dataset]
            measured = self.results.rows("fidelity", dataset=dataset)
            baseline = self.results.baseline(Metric.named("mae"))
            scores = DrawScores.on_aest(scores, fits, measured, baseline, data.ratings)
            supported = supported_cells(scores, fits, (data.n, data.m))
        whole_grid = scores.only(self.in_every_cell(fits) & supported)
        return self.error_tables(scores, whole_grid, whole_lines=whole_grid, supported=supported)

    def is_simulated(self, dataset: str) -> bool:
        return self.manifest.data[dataset].has_missing_cells

    def what_intervals_cover(self, dataset: str, metric: Metric) -> str:
        if not self.manifest.data[dataset].has_missing_cells:
            return "over the repeats"
        if self.draws == 1:
            return "over the repeats, conditional on one aEst"
        if metric.on == "lists":
            return "that include aEst's uncertainty, but for a ranking not its model error"
        return "that include aEst's uncertainty and its measured model error"

    def what_lists_show(self, dataset: str) -> str:
        return "Lists are judged by aEst's rating of every item, and not by what users would pick."

    @property
    def spreads_evenly(self) -> bool:
        return self.config.sprinkle == "uniform"

    def caption(self, dataset: str) -> str:
        sentences = []
        if self.is_simulated(dataset):
            sentences.append(
                "Scores are on aEst: the real ratings, with the missing ones simulated."
            )
        if self.grid(dataset).cell_count > 1:
            sentences.append(self.ratings_each_text())
        if self.manifest.ranks:
            sentences.append(
                "The ranking asks which items a user would rate highly if made to rate them all. "
                "Which items they will pick is another question, on which methods can come in the "
                "opposite order: for that, use population: real or study: compare."
            )
        return " ".join(sentences)

    def cautions(self) -> Iterator[str]:
        yield from self._draw_cautions()
        yield from fidelity.cautions(self.results)
        for dataset, metric in self.results.leading_metrics.items():
            cells = _cells(self.results.rows("summary", dataset=dataset, metric=metric.name))
            if not cells["supported"].all():
                yield _unsupported_caution(dataset, metric, cells)

    def _draw_cautions(self) -> Iterator[str]:
        """Say so if the intervals leave aEst's uncertainty out, or are wider than they need be."""
        summary = self.results.rows("summary")
        if not self.is_completed or summary["se"].isna().all():
            return
        draws, repeats = self.config.completion.draws, summary["repeats"].max()
        if draws == 1:
            yield (
                "With one draw, the intervals are conditional on one aEst. They leave out its "
                "uncertainty and its model error, so they are too narrow for real ratings."
            )
        elif repeats < 2 * draws:
            yield (
                f"With {repeats} repeats for {draws} draws of aEst, sampling error can hardly be "
                "told from the draws' differences. So the intervals are wide, and a cell that the "
                f"data do not support can go unnoticed. Give {2 * draws} repeats."
            )

    def method_sentences(self) -> list[str]:
        holdout = self.config.holdout
        spread = "uniformly at random"
        if self.config.sprinkle == "popularity":
            spread = "at random in favour of active users and popular items"
        start = f"In each of {holdout.repeats} repeats, we" if holdout.repeats > 1 else "We"
        sentences = [
            self._completion_text(),
            f"{start} took {self.corner_text()}, kept a share of its cells equal to the density, "
            f"chosen {spread}, and held out a random {method_text.amount(holdout.size)} of those "
            "for testing.",
            self.grids_text(),
            method_text.methods(self.results),
            method_text.metrics(self.results),
        ]
        if any(metric.on == "hidden" for metric in self.manifest.metrics):
            sentences.append(f"A hidden error is that on up to {MOST_HIDDEN:,} removed cells.")
        if self.manifest.ranks:
            sentences.append(
                f"Lists rank the removed items of up to {MOST_GRADED_USERS} users, and are judged "
                "by the completed ratings."
            )
        if holdout.repeats == 1:
            return sentences
        intervals = "Intervals are 95% t intervals over the repeats"
        if self.is_completed and self.draws == 1:
            intervals += ", conditional on the one completed matrix"
        elif self.is_completed:
            intervals += (
                ", and include the variance between the draws and, for errors, each method's "
                "measured gap between real and simulated ratings"
            )
        return [*sentences, f"{intervals}.", method_text.paired_tests(self.manifest)]

    def _completion_text(self) -> str:
        if not self.is_completed:
            return ""
        completion = self.config.completion
        model = completion.method
        params = {name: value for name, value in completion.params.items() if value is not False}
        if method_text.settings(params):
            model += f" ({', '.join(method_text.settings(params))})"
        text = "We kept every real rating, and "
        if completion.noise == "none":
            return f"{text}filled the missing cells with predictions of {model}."
        text += (
            f"drew the missing ones from a Bayesian factor model, {model}, with noise that was "
            "matched to the real ratings."
        )
        if self.draws > 1:
            text += f" The repeats were dealt in turn to {self.draws} independent draws of it."
        return text

    def limits(self) -> list[str]:
        limits = [
            "A cell's ratings are spread evenly over its users and items. Real ratings gather on "
            "active users and popular items, so a real data set of the same size has other errors."
        ]
        if self.config.sprinkle == "popularity":
            limits = [
                "A cell's ratings gather on active users and popular items, but not on the items "
                "that a user likes. So hidden cells show only part of how far a holdout flatters a "
                "method."
            ]
        if self.is_completed:
            limits += [
                "Where a real rating is missing, aEst has one from a model, "
                f"{self.config.completion.method}. That can favour methods of the same kind, and "
                "leaves out whatever the model lacks, such as trends in time.",
                "Fidelity is measured by MAE, at the real cells. People rate what they choose to, "
                "so their ratings of other items may differ in ways that no check on these data "
                "can show. Cells that are denser than the real data rest more on the model.",
            ]
        return [*limits, *self.limits_of_any_sweep()]


def _unsupported_caution(dataset: str, metric: Metric, cells: pd.DataFrame) -> str:
    count = int(cells["supported"].sum())
    reach = f"for no cell of the grid. In all {len(cells)}"
    if count:
        reach = f"for {count} of {len(cells)} cells{_supported_part(cells)}. In the others"
    return (
        f"On {dataset}, the data can speak {reach}, the draws of aEst disagree by over "
        f"±{WIDEST:.0%} on some score, so the {metric.title} there is not supported. Such cells "
        "are drawn hollow, and feed no finding or forecast. They need more real ratings for each "
        "user and item, or, if you set few, more completion.params.sweeps."
    )


def _cells(summary: pd.DataFrame) -> pd.DataFrame:
    return summary.dropna(subset="mean").drop_duplicates(list(AXES))


def _supported_part(cells: pd.DataFrame) -> str:
    """Name the bound on one measure of size below which the most cells lie, all supported."""
    text = ""
    most = 0
    for name, sizes in measures_of_size(cells).items():
        sizes = sizes.round(9)
        below = sizes[sizes < sizes[~cells["supported"]].min()]
        if len(below) > most:
            most = len(below)
            text = f"those with {name} up to {wording.level(below.max())}"
    if most == 0:
        return ""
    if most < cells["supported"].sum():
        return f", among them all {text}"
    return f", {text}"
