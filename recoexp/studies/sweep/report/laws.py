"""Scaling laws of error and run time, each with a back-test."""

import itertools
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from scipy import optimize

from recoexp.arrays import Floats
from recoexp.evaluation.metrics import Metric
from recoexp.studies.sweep.report.design import FACTORS

FEWEST_CELLS = 8
_EXPONENTS = (0.125, 0.25, 0.5, 1.0, 2.0)
_SCALES = tuple(2.0**power for power in range(0, 9))


class Law(Protocol):
    def __call__(self, n: Any, m: Any, density: Any) -> Any: ...


@dataclass(frozen=True)
class ErrorLaw:
    """floor + a_user · (1 + m·d / k_user)^−power + a_item · (1 + n·d / k_item)^−power

    Each term starts from its `a` with no ratings at all, and decays once a user or an item has
    about `k` of them.
    """

    floor: float
    a_user: float
    k_user: float
    a_item: float
    k_item: float
    power: float

    def __call__(self, n: Any, m: Any, density: Any) -> Any:
        users = _decay(m * density, self.k_user, self.power)
        return (
            self.floor
            + self.a_user * users
            + self.a_item * _decay(n * density, self.k_item, self.power)
        )

    @classmethod
    def fit(cls, n: Floats, m: Floats, density: Floats, y: Floats, se: Floats) -> Self:
        """Non-negative least squares for each shape on a grid, which has no local minima."""
        spread = np.nan_to_num(se)
        weights = 1 / np.hypot(spread, 0.002 * y.mean())
        best = (np.inf, cls(float(y.mean()), 0, 1, 0, 1, 1))
        for power, k_user, k_item in itertools.product(_EXPONENTS, _SCALES, _SCALES):
            terms = _decay(m * density, k_user, power), _decay(n * density, k_item, power)
            x = np.column_stack([weights, *(term * weights for term in terms)])
            (floor, a_user, a_item), misfit = optimize.nnls(x, y * weights)
            if misfit < best[0] * (1 - 1e-6):
                best = misfit, cls(floor, a_user, k_user, a_item, k_item, power)
        return best[1]


def _decay(ratings: Any, scale: float, power: float) -> Any:
    return (1 + ratings / scale) ** -power


@dataclass(frozen=True)
class TimeLaw:
    """constant · n^n_power · m^m_power · d^density_power; a factor with one value has power 0."""

    constant: float
    n_power: float
    m_power: float
    density_power: float

    def __call__(self, n: Any, m: Any, density: Any) -> Any:
        return self.constant * n**self.n_power * m**self.m_power * density**self.density_power

    @classmethod
    def fit(cls, n: Floats, m: Floats, density: Floats, y: Floats, se: Floats) -> Self:
        logs = np.log(np.column_stack([n, m, density]))
        powers = np.linalg.lstsq(logs - logs.mean(axis=0), np.log(y), rcond=1e-9)[0]
        return cls(float(np.exp((np.log(y) - logs @ powers).mean())), *powers)


def follows_law(name: str) -> bool:
    """Errors on unseen ratings do. A top-k list also gains from the choice in a larger m."""
    metric = Metric.named(name)
    return metric.on in ("test", "hidden") and not metric.higher_is_better


def laws_table(summary: pd.DataFrame, fit: Callable[..., Any]) -> pd.DataFrame:
    """A law for each data set, method and metric whose grid is large enough to test one."""
    rows = []
    key = ["dataset", "method", "metric"]
    for names, cells in summary[summary["mean"] > 0].groupby(key, sort=False):
        largest = (cells["n"] == cells["n"].max()) | (cells["m"] == cells["m"].max())
        inner, outer = cells[~largest], cells[largest]
        if len(inner) < FEWEST_CELLS or min(inner["n"].nunique(), inner["m"].nunique()) < 2:
            continue
        law = fit(*_arrays(cells, "mean", "se"))
        errors = _misses(fit(*_arrays(inner, "mean", "se")), outer)
        rows.append(
            dict(zip(key, names, strict=True))
            | asdict(law)
            | {"cells": len(cells), "fit_error": _misses(law, cells).mean()}
            | {"backtest_error": errors.mean(), "backtest_max": errors.max()}
            | {"backtest_copy_error": _misses(_nearest_smaller(inner), outer).mean()}
        )
    return pd.DataFrame(rows)


def _arrays(cells: pd.DataFrame, *more: str) -> list[Floats]:
    return [cells[name].to_numpy(np.float64) for name in (*FACTORS, *more)]


def _misses(law: Law, cells: pd.DataFrame) -> Floats:
    *sizes, observed = _arrays(cells, "mean")
    return np.abs(law(*sizes) / observed - 1)


def _nearest_smaller(cells: pd.DataFrame) -> Law:
    """What a law must beat: copying the nearest of these cells."""
    return lambda *point: cells["mean"].to_numpy()[nearest_cell(cells, *point)]


def nearest_cell(cells: pd.DataFrame, n: Any, m: Any, density: Any) -> Any:
    """The position of the cell that is the fewest doublings away, for a point or for each."""
    known, asked = np.log(np.column_stack(_arrays(cells))), np.log(np.stack([n, m, density], -1))
    return np.abs(asked[..., None, :] - known).sum(axis=-1).argmin(axis=-1)
