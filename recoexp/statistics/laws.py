"""Scaling laws of error and of run time, each with a back-test.

`cells` is always a table of the summary's rows for one data set, method and metric.
"""

import itertools
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import optimize

from recoexp.arrays import Floats
from recoexp.evaluation.cells import AXES
from recoexp.statistics.backtest import held_out_cells

_KEY = ["dataset", "method", "metric"]
# The values that are tried for an error law's `power`, and for its two `k`.
_POWERS = (0.125, 0.25, 0.5, 1.0, 2.0)
_SCALES = tuple(2.0**power for power in range(0, 9))


@dataclass(frozen=True)
class ErrorLaw:
    """error = floor + a_user · (1 + m·d / k_user)^−power + a_item · (1 + n·d / k_item)^−power

    Each term starts from its `a` with no ratings at all, and decays once a user or an item has
    about `k` of them.
    """

    floor: float
    a_user: float
    k_user: float
    a_item: float
    k_item: float
    power: float

    def predict(self, n: Any, m: Any, density: Any) -> Any:
        user_term = _decay(m * density, self.k_user, self.power)
        item_term = _decay(n * density, self.k_item, self.power)
        return self.floor + self.a_user * user_term + self.a_item * item_term

    @classmethod
    def fit(cls, cells: pd.DataFrame) -> Self:
        """Try each `power` and pair of `k`, and fit the rest by non-negative least squares.

        Unlike a general optimiser, this cannot stop in a local minimum.
        """
        values = _axis_values(cells)
        ratings_per_user = values["m"] * values["density"]
        ratings_per_item = values["n"] * values["density"]
        errors = cells["mean"].to_numpy(np.float64)
        se = np.nan_to_num(cells["se_given_aest"].to_numpy(np.float64))
        weights = 1 / np.hypot(se, 0.002 * errors.mean())

        best = cls(float(errors.mean()), 0, 1, 0, 1, 1)
        least_residual = np.inf
        user_terms, item_terms = {}, {}
        for power, k in itertools.product(_POWERS, _SCALES):
            user_terms[power, k] = _decay(ratings_per_user, k, power) * weights
            item_terms[power, k] = _decay(ratings_per_item, k, power) * weights
        terms, targets = np.column_stack([weights] * 3), errors * weights
        for power, k_user, k_item in itertools.product(_POWERS, _SCALES, _SCALES):
            terms[:, 1], terms[:, 2] = user_terms[power, k_user], item_terms[power, k_item]
            (floor, a_user, a_item), residual = optimize.nnls(terms, targets)
            if residual < least_residual * (
                1 - 1e-6
            ):  # the margin stops rounding from breaking ties
                best = cls(floor, a_user, k_user, a_item, k_item, power)
                least_residual = residual
        return best


COEFFICIENTS = [field.name for field in fields(ErrorLaw)]
ERROR_LAW_COLUMNS = [*_KEY, *COEFFICIENTS, "fit_error", "backtest_max"]  # those that are read again


def _decay(ratings: Any, scale: float, power: float) -> Any:
    return (1 + ratings / scale) ** -power


@dataclass(frozen=True)
class TimeLaw:
    """seconds = constant · n^n_power · m^m_power · d^density_power"""

    constant: float
    n_power: float
    m_power: float
    density_power: float

    def predict(self, n: Any, m: Any, density: Any) -> Any:
        return self.constant * n**self.n_power * m**self.m_power * density**self.density_power

    @classmethod
    def fit(cls, cells: pd.DataFrame) -> Self:
        """Least squares on logarithms. An axis with only one value gets the power 0."""
        logs = _log_axis_values(cells)
        log_seconds = np.log(cells["mean"].to_numpy(np.float64))
        powers = np.linalg.lstsq(logs - logs.mean(axis=0), log_seconds, rcond=1e-9)[0]
        return cls(float(np.exp((log_seconds - logs @ powers).mean())), *powers)


def laws_table(means: pd.DataFrame, kind: type[ErrorLaw] | type[TimeLaw]) -> pd.DataFrame:
    """A law for each data set, method and metric whose grid is large enough to test one.

    The back-test fits the law without the largest cells, and predicts those. It is compared
    with simply copying the nearest smaller cell.
    """
    rows = []
    for key, cells in means[means["mean"] > 0].groupby(_KEY, sort=False):
        is_largest = held_out_cells(cells[list(AXES)].to_numpy())
        if is_largest is None:
            continue
        smaller = cells[~is_largest]
        largest = cells[is_largest]

        law = kind.fit(cells)
        fitted = law.predict(**_axis_values(cells))
        predicted = kind.fit(smaller).predict(**_axis_values(largest))
        copied = smaller["mean"].to_numpy()[nearest_cells(smaller, largest)]
        backtest_errors = _relative_errors(predicted, largest)
        checks = {
            "cells": len(cells),
            "fit_error": _relative_errors(fitted, cells).mean(),
            "backtest_error": backtest_errors.mean(),
            "backtest_max": backtest_errors.max(),
            "backtest_copy_error": _relative_errors(copied, largest).mean(),
        }
        rows.append(dict(zip(_KEY, key, strict=True)) | asdict(law) | checks)
    return pd.DataFrame(rows)


def nearest_cells(cells: pd.DataFrame, points: pd.DataFrame) -> np.ndarray:
    """For each row of `points`, the position of the cell that is the fewest doublings away."""
    differences = _log_axis_values(points)[:, None, :] - _log_axis_values(cells)
    return np.abs(differences).sum(axis=-1).argmin(axis=-1)


def _axis_values(cells: pd.DataFrame) -> dict[str, Floats]:
    return {axis: cells[axis].to_numpy(np.float64) for axis in AXES}


def _log_axis_values(cells: pd.DataFrame) -> Floats:
    """An array of cells × axes."""
    return np.log(np.column_stack(list(_axis_values(cells).values())))


def _relative_errors(predicted: Floats, cells: pd.DataFrame) -> Floats:
    return np.abs(predicted / cells["mean"].to_numpy(np.float64) - 1)
