"""What the fits of a feature selection store.

A data set has one fit on all its rows, whose `repeat` is `ALL_ROWS`, and one fit for each split.
"""

from typing import TypedDict

ALL_ROWS = 0


class DroppedFeature(TypedDict):
    """A feature that is constant, or collinear with earlier ones, and so has no estimate."""

    feature: str


class OrderedFeature(TypedDict):
    feature: str
    place: int  # 1 for the smallest p-value
    coefficient: float
    se: float
    t: float
    p: float


class AllRowsRecord(TypedDict):
    features: list[OrderedFeature | DroppedFeature]


class SizeScore(TypedDict):
    """One metric of the model of the first `size` features.

    The standard errors come from the test rows' losses. They are used if there is only one split.
    """

    size: int
    metric: str
    value: float
    value_se: float
    change: float  # the value, less that of the model with no feature
    change_se: float
    observations: int  # the rows or users behind those


class SplitRecord(TypedDict):
    n_train: int
    n_test: int
    order: list[str]  # the features, in the order in which this split adds them
    scores: list[SizeScore]
