"""Where a sweep's trials come from: aEst (`aest_cells`), or the real ratings (`real_cells`).

This is the half of a design that computes fits. The half that reports on them is apart, in
`report`, so that workers need not import it, and an edit to it refits nothing.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from recoexp.config.models import Problem
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings
from recoexp.evaluation.cells import Cell
from recoexp.evaluation.records import CellCoordinates
from recoexp.execution.tasks import Task, Work
from recoexp.simulation.sprinkling import ratings_kept
from recoexp.studies.method_study import MethodStudy
from recoexp.studies.sweep.config import SweepConfig
from recoexp.studies.sweep.grid import Grid


class Trials(ABC):
    def __init__(self, study: MethodStudy[SweepConfig]) -> None:
        self.study = study
        self.config = study.config

    @abstractmethod
    def config_problems(self) -> Iterator[Problem]:
        """The keys that do not go with this design."""

    def why_unsuitable(self, dataset: Dataset) -> str | None:
        """Why no grid at all could be cut from the data set."""
        return None

    def ratings_in_cells(self, dataset: Dataset) -> Ratings:
        """The data set's ratings, with the covariates that a cell's have."""
        return dataset.ratings

    @abstractmethod
    def data_problems(self, dataset: Dataset, grid: Grid) -> Iterator[Problem]:
        """What the config asks of the data set that it cannot give. `grid` may hold multiples."""

    @abstractmethod
    def cell_problems(self, dataset: Dataset, grid: Grid) -> Iterator[Problem]:
        """Whether the cells can be split and scored. From here on, a grid is in numbers."""

    def notes(self, dataset: Dataset) -> list[str]:
        return []

    @abstractmethod
    def why_no_forecast(self, dataset: Dataset, grid: Grid) -> str | None:
        """What `forecast` will not do for a grid that someone may expect it of."""

    @abstractmethod
    def tasks(self, dataset: Dataset, grid: Grid) -> list[Task]:
        """All of the data set's, in the order of the tables' rows."""

    @abstractmethod
    def prepare(self, grids: dict[str, Grid], store: Path, tasks: list[Task], threads: int) -> Work:
        """As `Study.prepare`."""

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """This design's keys of the manifest."""

    def cell_tasks(
        self,
        dataset: Dataset,
        grid: Grid,
        coordinates: Callable[[Cell, int], CellCoordinates],
        *settings: object,
    ) -> list[Task]:
        """A task for each cell and repeat. `settings` go into every fit's key."""
        config = self.config
        shared = config.population, config.order, config.holdout.identity(), *settings
        make_task = self.study.task_maker(dataset, config.evaluation, config.methods, *shared)
        tasks = []
        for cell in grid.cells():
            # A rough guess in units of one rating, which is used to balance the workers' loads.
            cost = ratings_kept(*cell) + 10 * (cell.n + cell.m) + 2000
            for repeat in range(1, config.holdout.count(dataset) + 1):
                tasks.append(make_task(coordinates(cell, repeat).stored(), cost))
        return tasks
