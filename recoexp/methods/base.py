"""What a method is: its parameters, and a `fit` that returns a predictor."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from recoexp.arrays import Floats
from recoexp.config import Model
from recoexp.data.ratings import Pairs, Ratings

Predictor = Callable[[Pairs], Floats]
Fitter = Callable[[Ratings, np.random.Generator], Predictor]

Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Rank = Annotated[int, Field(ge=1, le=10_000)]


class Method(Model):
    """Fields are the parameters, and the docstring is what `recoexp methods` shows."""

    # Whether it can predict a plain table's target, from covariates alone.
    takes_tables: ClassVar[bool] = False
    # A method that gives ranks returns scores that order a user's items and are not ratings.
    gives: ClassVar[Literal["ratings", "ranks"]] = "ratings"
    # Whether its predictor is a `Factors`.
    has_factors: ClassVar[bool] = False

    @abstractmethod
    def fit(self, train: Ratings, rng: np.random.Generator) -> Predictor:
        """Learn from `train`. The predictor must also answer for users and items not in it."""

    def why_unsuitable(self, ratings: Ratings) -> str | None:
        """Why this method cannot run on these ratings, if it cannot."""
        return None

    @classmethod
    def unknown_key(cls, key: str) -> str:
        return f'"{key}" is not a parameter of this method.'


def standardised(values: Floats) -> tuple[Floats, float, float]:
    """Values with mean 0 and standard deviation 1, and the mean and the unit that restore them.

    Fitting these makes a method's defaults mean the same on every rating scale.
    """
    mean = float(values.mean())
    result = values - mean  # one array serves throughout, as fresh memory is slow for a large fit
    unit = float(np.sqrt(np.square(result, out=result).mean()))
    if unit <= 1e-12 * abs(mean):  # constant ratings, up to rounding in their mean
        return np.zeros_like(values), mean, 0.0
    return np.divide(np.subtract(values, mean, out=result), unit, out=result), mean, unit
