"""The sweep: each method's error and run time in corners of aEst, thinned to each density.

`Sweep` plans a task for each cell and repeat, and completes each data set to its aEst. `SweepWork`
then runs in the workers. It draws each task's trial from aEst, and fits every method on it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from recoexp.config.models import Problem
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import group
from recoexp.data.splits import holdout
from recoexp.evaluation.cells import Cell
from recoexp.evaluation.ranking import Judgements
from recoexp.evaluation.trial import Trial
from recoexp.execution.tasks import Fit, Task
from recoexp.resources import require_memory
from recoexp.seeds import generator
from recoexp.simulation.aest import AEst
from recoexp.simulation.calibration import MATCHED_METHODS
from recoexp.simulation.checking import FOLDS
from recoexp.simulation.completing import complete
from recoexp.simulation.corners import Corner
from recoexp.simulation.sprinkling import (
    hidden_positions,
    positions_to_rank,
    ratings_kept,
    sprinkle,
)
from recoexp.studies.base import Compute, Where
from recoexp.studies.method_study import MethodStudy
from recoexp.studies.sweep import fidelity
from recoexp.studies.sweep.config import SweepConfig
from recoexp.studies.sweep.records import (
    DrawCoordinates,
    FidelityCoordinates,
    SweepRecord,
    read_coordinates,
)

if TYPE_CHECKING:
    from recoexp.reporting.report import Report

_BYTES_PER_RATING = 120


class Sweep(MethodStudy[SweepConfig]):
    Config = SweepConfig

    def problems(self) -> Iterator[Problem]:
        for dataset in self.datasets.values():
            if dataset.is_table:
                yield (
                    self.config_key(dataset),
                    "a sweep needs ratings. A plain table suits study: compare.",
                )
                continue
            if dataset.ratings.are_interactions:
                text = (
                    f"aEst needs ratings, and {dataset.name} has interactions. Use study: compare."
                )
                yield self.config_key(dataset), text
                continue
            yield from self.config.grid.problems(dataset)
            ratings = dataset.ratings.without_row_covariates()
            yield from self.suitability_problems(dataset, ratings, self.config.grid.largest_shape)
            completion = self.config.completion.build(len(dataset.ratings))
            reason = completion.why_unsuitable(dataset.ratings)
            if reason:
                yield ("completion",), f"it cannot complete {dataset.name}: {reason}"

    def tasks(self) -> list[Task]:
        tasks = []
        for dataset in self.datasets.values():
            tasks += self._cell_tasks(dataset)
            tasks += fidelity.tasks(self, dataset)
        return tasks

    def _cell_tasks(self, dataset: Dataset) -> list[Task]:
        config = self.config
        settings = (
            config.completion.identity(),
            config.order,
            config.sprinkle,
            config.holdout.identity(),
        )
        make_task = self.task_maker(dataset, config.evaluation, config.methods, *settings)
        tasks = []
        for cell in config.grid.cells():
            for repeat in range(1, config.holdout.repeats + 1):
                draw = config.completion.draw_of(dataset, repeat)
                at = DrawCoordinates(dataset.name, cell, repeat, draw)
                tasks.append(make_task(at.stored(), _cost_of_a_fit(cell)))
        return tasks

    def prepare(self, store: Path, tasks: list[Task], threads: int) -> "SweepWork":
        """Fit the draws of aEst that these tasks use, or read them from the store."""
        config = self.config
        places = [read_coordinates(task.fits[0].where) for task in tasks]
        aests = {}
        samples = {}
        for name, dataset in self.datasets.items():
            here = [at for at in places if at.dataset == name]
            if not here:
                continue
            draws = sorted({at.draw for at in here})
            aests[name] = complete(dataset, config.completion, config.seed, store, draws, threads)
            if any(isinstance(at, FidelityCoordinates) for at in here):
                samples[name] = fidelity.Sample.of(config, aests[name][FidelityCoordinates.draw])
        return SweepWork(config, aests, samples)

    def facts_for_the_report(self) -> dict[str, Any]:
        matched = []
        has_missing_cells = any(dataset.ratings.density < 1 for dataset in self.datasets.values())
        if has_missing_cells and self.config.completion.noise == "calibrated":
            matched = list(MATCHED_METHODS)
        return {"fidelity": {"holdouts": FOLDS, "matched_methods": matched}}

    def cell_label(self, where: Where) -> str:
        if isinstance(read_coordinates(where), FidelityCoordinates):
            return "fidelity"
        return super().cell_label(where)

    @staticmethod
    def report_class() -> "type[Report]":
        from recoexp.studies.sweep.report import SweepReport

        return SweepReport


def _cost_of_a_fit(cell: Cell) -> int:
    """A rough guess in units of one rating, which is used to balance the workers' loads."""
    return ratings_kept(*cell) + 10 * (cell.n + cell.m) + 2000


@dataclass(frozen=True, eq=False)
class SweepWork:
    """All that a worker needs to compute a sweep's fits."""

    config: SweepConfig
    aests: dict[str, dict[int, AEst]]  # by the data set's name, and the draw
    samples: dict[str, fidelity.Sample]

    def import_methods(self) -> None:
        self.config.import_methods()

    def start(self, where: Where) -> Compute:
        """Build the split at these coordinates, and return what computes a fit on it."""
        at = read_coordinates(where)
        aest = self.aests[at.dataset][at.draw]
        if isinstance(at, FidelityCoordinates):
            return fidelity.start(self.config, aest, self.samples[at.dataset], at)

        corner = self._corner(aest, at.cell, at.repeat)
        trial = self._trial(corner, at.cell, at.repeat)
        evaluation = self.config.evaluation

        def compute(fit: Fit) -> dict[str, Any]:
            record = evaluation.run(self.config.entry_of(fit), trial)
            return SweepRecord(**dict(record), aest_unconverged=aest.unconverged or None).stored()

        return compute

    def _corner(self, aest: AEst, cell: Cell, repeat: int) -> Corner:
        """Shuffle aEst's rows and columns, and take the north-west n × m corner.

        The shuffle depends only on the repeat, so its smaller corners lie inside its larger ones.
        """
        shuffle = None
        if self.config.order == "shuffled":
            shuffle = generator(self.config.seed, "shuffle", repeat)
        return Corner.of(aest, cell.n, cell.m, shuffle)

    def _trial(self, corner: Corner, cell: Cell, repeat: int) -> Trial:
        """Thin the corner to the cell's density, and hold out some of the ratings that are left."""
        config = self.config
        count = ratings_kept(*cell)
        memory = count * _BYTES_PER_RATING
        require_memory(memory, f"A cell of {count:,} ratings", "Shrink the grid.")

        # This seed leaves out the density, so sparser ratings are a subset of denser ones.
        rng = generator(config.seed, "sprinkle", repeat, cell.n, cell.m)
        weights = None
        if config.sprinkle == "popularity":
            weights = corner.popularity()
        kept = sprinkle(corner.shape, count, rng, weights)

        seed = (config.seed, repeat, *cell)
        split = holdout(count, config.holdout.size, generator(*seed, "holdout"))
        train = corner.ratings(kept[split.train])
        test = corner.ratings(kept[split.test])

        # aEst also knows the ratings that were not kept, so metrics can be scored on those.
        scored_on = {metric.on for metric in config.evaluation.metrics}
        hidden = None
        if "hidden" in scored_on:
            hidden = corner.ratings(
                hidden_positions(corner.shape, kept, generator(*seed, "hidden"))
            )
        lists = None
        if "lists" in scored_on:
            to_rank = positions_to_rank(corner.shape, kept, generator(*seed, "lists"))
            users, items = np.array(np.divmod(kept, cell.m), np.int32)
            lists = Judgements(corner.ratings(to_rank), group(users, items, cell.n), is_graded=True)
        return Trial(seed, train, test, hidden, lists)
