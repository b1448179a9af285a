"""A sweep's cells on aEst: shuffle it, take a corner, sprinkle NAs, and hold some ratings out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from recoexp import wording
from recoexp.config.models import Problem
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings, group
from recoexp.data.splits import can_split, count_of, holdout
from recoexp.evaluation.cells import Cell, resolved_size
from recoexp.evaluation.holdouts import selection_problems, size_problems
from recoexp.evaluation.ranking import Judgements
from recoexp.evaluation.trial import Trial
from recoexp.execution.tasks import Fit, Task, Work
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
from recoexp.statistics.backtest import FEWEST_CELLS, held_out_cells
from recoexp.studies.base import Compute, Where
from recoexp.studies.sweep import fidelity
from recoexp.studies.sweep.config import SweepConfig
from recoexp.studies.sweep.grid import Grid
from recoexp.studies.sweep.records import (
    DrawCoordinates,
    FidelityCoordinates,
    SweepRecord,
    read_coordinates,
)
from recoexp.studies.sweep.trials import Trials

WHAT_A_LAW_NEEDS = (
    f"Without its largest n and m, it needs {FEWEST_CELLS} cells, and two values of each of those "
    "that varies, as 3 × 3 × 2 and 3 × 1 × 4 have. With grid.around, it needs three values each of "
    "n, m and density."
)

_BYTES_PER_RATING = 120


class AEstTrials(Trials):
    def config_problems(self) -> Iterator[Problem]:
        if self.config.holdout.kind != "random":
            text = "a sweep on aEst takes random holdouts only. Set population: real."
            yield ("holdout", "kind"), text
        no_times = "needs times, and aEst has none. Set population: real."
        if self.config.sprinkle == "recent":
            yield ("sprinkle",), f"recent {no_times}"
        for i, entry in enumerate(self.config.methods):
            if entry.trend:
                yield ("methods", i, "trend"), f"this {no_times}"

    def why_unsuitable(self, dataset: Dataset) -> str | None:
        if dataset.ratings.are_interactions:
            return f"aEst needs ratings, and {dataset.name} has interactions. Set population: real."
        return None

    def ratings_in_cells(self, dataset: Dataset) -> Ratings:
        return replace(dataset.ratings.without_row_covariates(), times=None)

    def data_problems(self, dataset: Dataset, grid: Grid) -> Iterator[Problem]:
        model = self.config.completion.build(len(dataset.ratings))
        reason = model.why_unsuitable(dataset.ratings)
        if reason:
            yield ("completion",), f"it cannot complete {dataset.name}: {reason}"
        own = dataset.ratings.density
        for key, value in grid.keyed_values("density"):
            if resolved_size("density", value, own) > 1:
                yield key, f"{dataset.name} has density {own:.10g}, so {value} would be above 1."

    def cell_problems(self, dataset: Dataset, grid: Grid) -> Iterator[Problem]:
        metrics = self.config.evaluation.metrics
        all_need_hidden = bool(metrics) and all(metric.needs_hidden for metric in metrics)
        if all_need_hidden and grid.values("density") == [1]:
            yield ("metrics",), "at density 1 no cell is hidden. Add a holdout metric, such as mae."

        smallest = min(grid.smallest_cells(), key=lambda cell: ratings_kept(*cell))
        what = f"the cell {wording.point(**smallest._asdict())}"
        total = ratings_kept(*smallest)
        size = self.config.holdout.size
        yield from size_problems(("grid",), what, total, size)
        if can_split(size, total):
            training = total - count_of(size, total)
            for selection in self.config.selection_sizes:
                yield from selection_problems(("grid",), what, training, selection)

    def why_no_forecast(self, dataset: Dataset, grid: Grid) -> str | None:
        if grid.around is not None and held_out_cells(np.array(grid.cells())) is None:
            return f"This grid is too small for `recoexp forecast`. {WHAT_A_LAW_NEEDS}"
        return None

    def tasks(self, dataset: Dataset, grid: Grid) -> list[Task]:
        completion = self.config.completion

        def coordinates(cell: Cell, repeat: int) -> DrawCoordinates:
            return DrawCoordinates(dataset.name, cell, repeat, completion.draw_of(dataset, repeat))

        settings = completion.identity(), self.config.sprinkle
        in_cells = self.cell_tasks(dataset, grid, coordinates, *settings)
        return [*in_cells, *fidelity.tasks(self.study, dataset, grid)]

    def prepare(self, grids: dict[str, Grid], store: Path, tasks: list[Task], threads: int) -> Work:
        """Fit the draws of aEst that these tasks use, or read them from the store."""
        config = self.config
        places = [read_coordinates(task.fits[0].where) for task in tasks]
        aests = {}
        samples = {}
        for name, dataset in self.study.datasets.items():
            here = [at for at in places if at.dataset == name]
            if not here:
                continue
            draws = sorted({at.draw for at in here})
            aests[name] = complete(dataset, config.completion, config.seed, store, draws, threads)
            if any(isinstance(at, FidelityCoordinates) for at in here):
                first_draw = aests[name][FidelityCoordinates.draw]
                samples[name] = fidelity.Sample.of(config, grids[name], first_draw)
        return AEstWork(config, aests, samples)

    def facts(self) -> dict[str, Any]:
        matched = []
        datasets = self.study.datasets.values()
        has_missing_cells = any(dataset.ratings.density < 1 for dataset in datasets)
        if has_missing_cells and self.config.completion.noise == "calibrated":
            matched = list(MATCHED_METHODS)
        return {"fidelity": {"holdouts": FOLDS, "matched_methods": matched}}


@dataclass(frozen=True, eq=False)
class AEstWork:
    """All that a worker needs to compute a sweep's fits on aEst."""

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
