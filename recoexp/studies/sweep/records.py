"""A sweep's two kinds of fit, those in a cell and those for fidelity, and how they are read."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from recoexp.evaluation.cells import Cell
from recoexp.evaluation.records import CellCoordinates, FinishedFit, FitRecord, PackedArray

# A matrix with no missing cell is "complete": its real and simulated ratings are the same.
FidelityRatings = Literal["real", "simulated", "complete"]


@dataclass(frozen=True)
class DrawCoordinates(CellCoordinates):
    """Which split of which cell a fit is on, and which draw of aEst that cell was cut from."""

    draw: int  # from 1

    def stored(self) -> dict[str, Any]:
        return super().stored() | {"draw": self.draw}


class SweepRecord(FitRecord):
    """The record of a fit in a cell."""

    aest_unconverged: str | None = None  # why aEst's own solver stopped early, if it did
    # On real ratings, for each metric: what each pair of a user's and an item's group adds to the
    # score, and its share of what was scored. See `real_cells.by_groups`.
    groups: dict[str, PackedArray] | None = None


@dataclass(frozen=True)
class FidelityCoordinates:
    """Which holdout of the real cells a fit for fidelity is on."""

    dataset: str
    ratings: FidelityRatings
    repeat: int  # from 1

    draw: ClassVar[int] = 1

    def stored(self) -> dict[str, Any]:
        return {"dataset": self.dataset, "fidelity": self.ratings, "repeat": self.repeat}


class FidelityRecord(FitRecord):
    """The record of a fit for fidelity."""

    # The MAE of `bias` on this holdout of as many ratings as the data set has: the real ones, or,
    # for a fit on simulated ratings, those of aEst at evenly spread cells.
    own_size_mae: float | None = None


CellFit = FinishedFit[CellCoordinates, SweepRecord]
FidelityFit = FinishedFit[FidelityCoordinates, FidelityRecord]


def read_coordinates(where: dict[str, Any]) -> DrawCoordinates | FidelityCoordinates:
    """The typed form of coordinates on aEst."""
    match where:
        case {"dataset": dataset, "fidelity": ratings, "repeat": repeat}:
            return FidelityCoordinates(dataset, ratings, repeat)
        case _:
            return DrawCoordinates(where["dataset"], Cell.of(where), where["repeat"], where["draw"])
