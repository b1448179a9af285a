"""The record of one fit, which the sweep and the comparison extend.

A fit is stored in two parts, both as JSON: the plan has its coordinates, and the journal has its
record. The field names here are the stored names, so changing one changes the result format.
"""

import base64
import io
import zlib
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Self, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from recoexp.arrays import Array
from recoexp.evaluation.cells import Cell


def _pack(array: Array) -> str:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return base64.b64encode(zlib.compress(file.getvalue(), level=1)).decode()


def _unpack(array: str | Array) -> Array:
    if isinstance(array, str):
        return np.load(io.BytesIO(zlib.decompress(base64.b64decode(array))), allow_pickle=False)
    return array


# An array of numbers, which is stored in NumPy's format, compressed, as base64 text.
PackedArray = Annotated[np.ndarray, PlainValidator(_unpack), PlainSerializer(_pack)]


class StoredModel(BaseModel):
    """Typed values that are stored as JSON. `model_validate` reads them back."""

    model_config = ConfigDict(frozen=True, arbitrary_types_allowed=True)

    def stored(self) -> dict[str, Any]:
        """The form in which it is stored. A field that is None is left out."""
        return self.model_dump(exclude_none=True)


class TuningScore(StoredModel):
    """How one combination of parameters did on the selection set."""

    params: dict[str, Any]
    metric: str
    score: float
    se: float
    chosen: bool
    edge: str = ""  # such as "reg: high", if it was chosen at an edge of what was searched


class TrendUsed(StoredModel):
    half_life: float
    power: float
    span: float  # the half-life in the unit of the times


class FitRecord(StoredModel):
    """What was measured when one method was fitted and scored on one split."""

    n_train: int
    n_test: int
    n_cold: int  # test ratings whose user or item has no training rating
    ratings_each: float  # of the training ratings; see `Ratings.ratings_each`
    scores: dict[str, float]  # by metric, and NaN where a metric is undefined
    fit_seconds: float
    predict_seconds: float
    tuning: list[TuningScore] | None = None  # None if the fit had no selection set
    unconverged: str | None = None  # why a solver stopped early, if one did
    trend: TrendUsed | None = None
    with_history: dict[str, float] | None = None  # in a window, the scores of users seen before it
    span: float | None = None  # with `sprinkle: recent`, from the first training time to the last


@dataclass(frozen=True)
class CellCoordinates:
    """Which split of which cell a fit is on."""

    dataset: str
    cell: Cell
    repeat: int  # from 1

    @classmethod
    def read(cls, where: dict[str, Any]) -> Self:
        return cls(where["dataset"], Cell.of(where), where["repeat"])

    def stored(self) -> dict[str, Any]:
        """The form in which the plan holds them. These are also the first columns of fits.csv."""
        return {"dataset": self.dataset, **self.cell._asdict(), "repeat": self.repeat}


CoordinatesT = TypeVar("CoordinatesT", covariant=True)
RecordT = TypeVar("RecordT", bound=FitRecord, covariant=True)


@dataclass(frozen=True)
class FinishedFit(Generic[CoordinatesT, RecordT]):
    """A fit as a report sees it."""

    at: CoordinatesT
    method: str  # the label
    record: RecordT
