"""The sweep: each method's error and run time in corners of a matrix, thinned to each density.

`Sweep` plans a task for each cell and repeat. The matrix is aEst (see `aest_cells`) or the real one
(see `real_cells`), and only the source of the trials differs between them.
"""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from recoexp.config.models import Problem
from recoexp.data.dataset import Dataset
from recoexp.evaluation.cells import FACTORS, Cell
from recoexp.evaluation.real_trials import scale_is_stated
from recoexp.evaluation.records import CellCoordinates
from recoexp.execution.tasks import Task, Work
from recoexp.methods.base import family_of
from recoexp.simulation.calibration import MATCHED_METHODS
from recoexp.simulation.checking import FOLDS
from recoexp.simulation.sprinkling import ratings_kept
from recoexp.studies.base import MOST_FITS, Where, too_many
from recoexp.studies.method_study import MethodStudy
from recoexp.studies.sweep import aest_cells, backtest, fidelity, real_cells
from recoexp.studies.sweep.config import SweepConfig
from recoexp.studies.sweep.grid import Grid, why_no_grid
from recoexp.studies.sweep.records import DrawCoordinates, FidelityCoordinates, read_coordinates
from recoexp.wording import listed

if TYPE_CHECKING:
    from recoexp.reporting.report import Report


class Sweep(MethodStudy[SweepConfig]):
    Config = SweepConfig

    def __init__(self, config: SweepConfig, datasets: dict[str, Dataset]) -> None:
        super().__init__(config.suited_to(datasets.values()), datasets)

    def problems(self) -> Iterator[Problem]:
        config = self.config
        # Data that could not be read may be interactions, which would change the population.
        if len(self.datasets) == len(config.datasets) or "population" in config.model_fields_set:
            yield from config.population_problems()
        suitable = []
        for dataset in self.datasets.values():
            reason = self._why_unsuitable(dataset)
            if reason:
                yield self.config_key(dataset), reason
            else:
                suitable.append(dataset)
        splits = [
            self._grid_of(data).cell_count() * config.holdout.count(data) for data in suitable
        ]
        fit_count = sum(splits) * len(config.methods)
        yield from too_many("grid", fit_count)
        for dataset in suitable:
            yield from self._data_problems(
                dataset, check_cells=all(splits) and fit_count <= MOST_FITS
            )
        if config.is_real:
            yield from self.problems_with_likes()

    def _why_unsuitable(self, dataset: Dataset) -> str | None:
        if dataset.is_table:
            return "a sweep needs ratings. A plain table suits study: compare."
        if dataset.ratings.are_interactions and not self.config.is_real:
            return f"aEst needs ratings, and {dataset.name} has interactions. Set population: real."
        if self.config.grid is None and Grid.chosen_for(dataset) is None:
            return why_no_grid(dataset)
        return None

    def _data_problems(self, dataset: Dataset, *, check_cells: bool) -> Iterator[Problem]:
        config, ratings = self.config, dataset.ratings
        if config.is_real:
            problems = list(config.holdout.problems(dataset))
        else:
            ratings = ratings.without_row_covariates()
            problems = list(aest_cells.data_problems(config, dataset))
        problems += self._grid_of(dataset).problems(dataset, is_real=config.is_real)
        yield from problems
        if problems or not check_cells:  # a grid that is wrong says nothing of a method's size
            yield from self.suitability_problems(dataset, ratings, shape=(1, 1))
            return
        grid = self._grid_of(dataset).in_numbers(dataset)
        yield from self.suitability_problems(dataset, ratings, grid.largest_shape)
        if config.is_real:
            yield from real_cells.cell_problems(config, dataset, grid)
        else:
            yield from aest_cells.cell_problems(config, grid)

    def _grid_of(self, dataset: Dataset) -> Grid:
        grid = self.config.grid or Grid.chosen_for(dataset)
        assert grid is not None
        return grid

    @cached_property
    def grids(self) -> dict[str, Grid]:
        """Each data set's grid, in numbers."""
        datasets = self.datasets.items()
        return {name: self._grid_of(dataset).in_numbers(dataset) for name, dataset in datasets}

    def notes(self, dataset: Dataset) -> list[str]:
        config, grid = self.config, self.grids[dataset.name]
        notes = super().notes(dataset)
        if config.is_real:
            notes += self.real_data_notes(dataset)
        if config.grid is None:
            notes.append(f"With no grid in the config, it is {grid.text()}.")
        elif grid != config.grid:
            notes.append(f"Its grid is {grid.text()}.")
        if any(map(backtest.follows_law, config.metrics)):
            notes += _notes_on_forecasts(grid, dataset, is_real=config.is_real)
        return notes

    def tasks(self) -> list[Task]:
        tasks = []
        for name, dataset in self.datasets.items():
            tasks += self._cell_tasks(dataset)
            if not self.config.is_real:
                tasks += fidelity.tasks(self, dataset, self.grids[name])
        return tasks

    def _cell_tasks(self, dataset: Dataset) -> list[Task]:
        config = self.config
        settings: list[object] = [config.population, config.order, config.holdout.identity()]
        if config.is_real:
            settings.append(scale_is_stated(dataset, config.datasets))
        else:
            settings += [config.completion.identity(), config.sprinkle]
        make_task = self.task_maker(dataset, config.evaluation, config.methods, *settings)
        tasks = []
        for cell in self.grids[dataset.name].cells():
            for repeat in range(1, config.holdout.count(dataset) + 1):
                at = CellCoordinates(dataset.name, cell, repeat)
                if not config.is_real:
                    draw = config.completion.draw_of(dataset, repeat)
                    at = DrawCoordinates(dataset.name, cell, repeat, draw)
                tasks.append(make_task(at.stored(), _cost_of_a_fit(cell)))
        return tasks

    def prepare(self, store: Path, tasks: list[Task], threads: int) -> Work:
        if self.config.is_real:
            return real_cells.RealWork(self.config, self.datasets)
        return aest_cells.prepare(self.config, self.datasets, self.grids, store, tasks, threads)

    def facts_for_the_report(self) -> dict[str, Any]:
        config = self.config
        facts: dict[str, Any] = {
            "grids": {name: grid.model_dump() for name, grid in self.grids.items()},
            "repeats": {name: config.holdout.count(data) for name, data in self.datasets.items()},
            "families": {entry.label: family_of(entry.source.load()) for entry in config.methods},
        }
        if config.is_real:
            return facts | self.real_data_facts()
        matched = []
        has_missing_cells = any(dataset.ratings.density < 1 for dataset in self.datasets.values())
        if has_missing_cells and config.completion.noise == "calibrated":
            matched = list(MATCHED_METHODS)
        return facts | {"fidelity": {"holdouts": FOLDS, "matched_methods": matched}}

    def cell_label(self, where: Where) -> str:
        if isinstance(read_coordinates(where), FidelityCoordinates):
            return "fidelity"
        return super().cell_label(where)

    @staticmethod
    def report_class() -> "type[Report]":
        from recoexp.studies.sweep.report import SweepReport

        return SweepReport


def _notes_on_forecasts(grid: Grid, dataset: Dataset, *, is_real: bool) -> list[str]:
    """Say beforehand what `forecast` will not do for a grid that someone may expect it of."""
    cells = np.array(grid.cells())
    if is_real:
        fixed = [name for name, values in zip(FACTORS, cells.T, strict=True) if np.ptp(values) == 0]
        if fixed:
            return [f"With one value of {listed(fixed)}, `recoexp forecast` cannot change that."]
        if Cell.own(dataset.size) not in grid.cells():
            return [
                "No cell has the data's own size, and `recoexp forecast` reaches only "
                f"{backtest.FURTHEST} times beyond the cells, also in ratings per user or item."
            ]
    elif grid.around is not None and backtest.held_out_cells(cells) is None:
        return [f"This grid is too small for `recoexp forecast`. {backtest.WHAT_A_LAW_NEEDS}"]
    return []


def _cost_of_a_fit(cell: Cell) -> int:
    """A rough guess in units of one rating, which is used to balance the workers' loads."""
    return ratings_kept(*cell) + 10 * (cell.n + cell.m) + 2000
