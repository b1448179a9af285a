"""The record of a comparison's fit."""

import base64
from typing import Annotated

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from recoexp.arrays import Floats
from recoexp.evaluation.records import (
    CellCoordinates,
    FinishedFit,
    FitRecord,
    PackedArray,
    StoredModel,
)


def _encode(losses: Floats) -> str:
    return base64.b64encode(losses.astype("<f8").tobytes()).decode()


def _decode(losses: str | Floats) -> Floats:
    if isinstance(losses, str):
        return np.frombuffer(base64.b64decode(losses), "<f8")
    return losses


# Each rating's or each user's `Score.influence`, which is stored as base64 text.
Losses = Annotated[np.ndarray, PlainValidator(_decode), PlainSerializer(_encode)]


class SavedRows(StoredModel):
    """One fit's rows of the tables that `save` names."""

    tables: dict[str, dict[str, PackedArray]]
    ids: dict[str, list[str]]  # the columns `user` and `item` hold positions in these


class StratumScore(StoredModel):
    """One metric on the test ratings in one level of a stratum."""

    stratum: str
    place: int  # the level's position among the stratum's levels
    level: str
    metric: str
    count: int  # of test ratings or, for a ranking metric, of users who have a score
    value: float
    se: float
    observations: int  # the ratings or users that `se` is from


class CompareRecord(FitRecord):
    strata: list[StratumScore]
    # A single split has no spread between splits, so its standard errors come from each metric's
    # losses. They are not kept for a data set with several splits.
    losses: dict[str, Losses] | None = None
    saved: SavedRows | None = None


CompareFit = FinishedFit[CellCoordinates, CompareRecord]
