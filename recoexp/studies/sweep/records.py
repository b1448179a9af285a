"""A sweep's two kinds of fit, those in a cell and those for fidelity, and how they are read."""

from dataclasses import dataclass
from typing import Any, Literal

from recoexp.evaluation.records import CellCoordinates, FinishedFit, FitRecord

FIDELITY_HOLDOUTS = 3  # the repeats of each fit for fidelity

# A matrix with no missing cell is "complete": its real and simulated ratings are the same.
FidelityRatings = Literal["real", "simulated", "complete"]


class SweepRecord(FitRecord):
    """The record of a fit in a cell."""

    floor: dict[str, float]  # the split's noise floor, for each metric that has one
    aest_unconverged: str | None = None  # why aEst's own solver stopped early, if it did


@dataclass(frozen=True)
class FidelityCoordinates:
    """Which holdout of the whole data set a fit for fidelity is on."""

    dataset: str
    ratings: FidelityRatings
    repeat: int  # from 1

    def stored(self) -> dict[str, Any]:
        return {"dataset": self.dataset, "fidelity": self.ratings, "repeat": self.repeat}


CellFit = FinishedFit[CellCoordinates, SweepRecord]
FidelityFit = FinishedFit[FidelityCoordinates, FitRecord]


def read_coordinates(where: dict[str, Any]) -> CellCoordinates | FidelityCoordinates:
    """The typed form of stored coordinates. Only this function knows how the two kinds differ."""
    match where:
        case {"dataset": dataset, "fidelity": ratings, "repeat": repeat}:
            return FidelityCoordinates(dataset, ratings, repeat)
        case _:
            return CellCoordinates.read(where)


def read_fits(rows: list[dict[str, Any]]) -> tuple[list[CellFit], list[FidelityFit]]:
    """The typed form of finished fits. Each row holds a fit's coordinates and its record."""
    cell_fits = []
    fidelity_fits = []
    for row in rows:
        at = read_coordinates(row)
        if isinstance(at, FidelityCoordinates):
            fidelity_fits.append(FinishedFit(at, row["method"], FitRecord.model_validate(row)))
        else:
            cell_fits.append(FinishedFit(at, row["method"], SweepRecord.model_validate(row)))
    return cell_fits, fidelity_fits
