"""The sweep: each method's error and run time in corners of a matrix, thinned to each density."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from recoexp.config.models import Problem
from recoexp.data.dataset import Dataset
from recoexp.evaluation.cells import Cell
from recoexp.evaluation.ranking import MOST_GRADED_USERS
from recoexp.evaluation.run_time import FitSize
from recoexp.execution.tasks import Task, Work
from recoexp.methods.base import family_of
from recoexp.simulation.sprinkling import ratings_kept
from recoexp.statistics.backtest import follows_law
from recoexp.studies.base import MOST_FITS, ExpectedSeconds, Where, too_many
from recoexp.studies.method_study import MethodStudy
from recoexp.studies.sweep.aest_cells import AEstTrials
from recoexp.studies.sweep.config import SweepConfig
from recoexp.studies.sweep.fidelity import sample_size
from recoexp.studies.sweep.grid import Grid, why_no_grid
from recoexp.studies.sweep.real_cells import SubsampleTrials
from recoexp.studies.sweep.trials import Trials

_SECONDS_TO_COMPLETE_A_RATING = 4e-5
_TRIALS: dict[str, type[AEstTrials | SubsampleTrials]] = {
    "aest": AEstTrials,
    "real": SubsampleTrials,
}


class Sweep(MethodStudy[SweepConfig]):
    Config = SweepConfig

    def __init__(self, config: SweepConfig, datasets: dict[str, Dataset]) -> None:
        super().__init__(config.suited_to(datasets.values()), datasets)
        self.trials: Trials = _TRIALS[self.config.population](self)

    def problems(self) -> Iterator[Problem]:
        config = self.config
        # Data that could not be read may be interactions, which would change the population.
        if len(self.datasets) == len(config.datasets) or "population" in config.model_fields_set:
            yield from self.trials.config_problems()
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

    def _why_unsuitable(self, dataset: Dataset) -> str | None:
        if dataset.is_table:
            return "a sweep needs ratings. A plain table suits study: compare."
        reason = self.trials.why_unsuitable(dataset)
        if not reason and self.config.grid is None and Grid.chosen_for(dataset) is None:
            return why_no_grid(dataset)
        return reason

    def _data_problems(self, dataset: Dataset, *, check_cells: bool) -> Iterator[Problem]:
        grid, ratings = self._grid_of(dataset), self.trials.ratings_in_cells(dataset)
        problems = [*grid.problems(dataset), *self.trials.data_problems(dataset, grid)]
        yield from problems
        if problems or not check_cells:  # a grid that is wrong says nothing of a method's size
            yield from self.suitability_problems(dataset, ratings, shape=(1, 1))
            return
        grid = grid.in_numbers(dataset)
        yield from self.suitability_problems(dataset, ratings, grid.largest_shape)
        yield from self.trials.cell_problems(dataset, grid)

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
        notes = [*super().notes(dataset), *self.trials.notes(dataset)]
        if config.grid is None:
            notes.append(f"With no grid in the config, it is {grid.text()}.")
        elif grid != config.grid:
            notes.append(f"Its grid is {grid.text()}.")
        why_not = self.trials.why_no_forecast(dataset, grid)
        if why_not and any(map(follows_law, config.metrics)):
            notes.append(why_not)
        return notes

    def tasks(self) -> list[Task]:
        tasks = []
        for name, dataset in self.datasets.items():
            tasks += self.trials.tasks(dataset, self.grids[name])
        return tasks

    def prepare(self, store: Path, tasks: list[Task], threads: int) -> Work:
        return self.trials.prepare(self.grids, store, tasks, threads)

    def facts_for_the_report(self) -> dict[str, Any]:
        methods = self.config.methods
        return {
            **super().facts_for_the_report(),
            "grids": {name: grid.model_dump() for name, grid in self.grids.items()},
            "families": {entry.label: family_of(entry.source.load()) for entry in methods},
            **self.trials.facts(),
        }

    def warnings_on_time(self, tasks: list[Task]) -> Iterator[str]:
        if self.config.population == "real":
            yield from super().warnings_on_time(tasks)

    def expected_seconds(self, tasks: list[Task]) -> ExpectedSeconds:
        expected = super().expected_seconds(tasks)
        if self.config.population == "real":
            return expected
        names = {task.fits[0].where["dataset"] for task in tasks}
        ratings = sum(len(self.datasets[name].ratings) for name in names)
        return expected._replace(to_prepare=_SECONDS_TO_COMPLETE_A_RATING * ratings)

    def fit_size(self, where: Where) -> FitSize:
        if self.config.population == "real":
            return super().fit_size(where)
        dataset = self.datasets[where["dataset"]]
        if "fidelity" in where:
            n, m = dataset.ratings.shape
            count = sample_size(self.grids[dataset.name], len(dataset.ratings))
        else:
            n, m, count = where["n"], where["m"], ratings_kept(*Cell.of(where))
        return FitSize(n, m, count, count / 10, min(n, MOST_GRADED_USERS), count**2 / n)

    def cell_label(self, where: Where) -> str:
        if "fidelity" in where:
            return "fidelity"
        return super().cell_label(where)
