"""Ordering features by their p-values, and predicting with the first so many of them."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg

from recoexp.arrays import Array, Floats
from recoexp.studies.select.features import Features
from recoexp.studies.select.least_squares import (
    Coefficients,
    independent_columns,
    least_squares,
    r_factor,
)

_BLOCK_ROWS = 2048


class FeatureOrder(NamedTuple):
    positions: Array  # of the features, the smallest p-value first
    coefficients: Coefficients  # in the same order, and in the features' own units


class Training(NamedTuple):
    """The features and the target on some training rows, in the form that all fits start from.

    `x` and `y` are the R of the standardised features and the centred target, on which least
    squares give the same. A standardised feature has mean 0 and length 1, or is all 0 if it is
    constant in these rows. A missing number is 0, which is the mean.
    """

    means: Floats
    units: Floats  # that each feature is divided by; infinite for a constant one
    target_mean: float
    rows: int
    x: Floats
    y: Floats

    @classmethod
    def of(cls, features: Features, target: Floats, rows: Array) -> Self:
        # Each block of rows stays in the processor's cache.
        size = max(_BLOCK_ROWS, 8 * len(features.names))
        parts = np.array_split(rows, math.ceil(len(rows) / size))
        means, varies = features.means(parts)
        mean = float(target[rows].mean())
        r = r_factor(
            np.column_stack([features.centred(part, means), target[part] - mean]) for part in parts
        )
        units = np.where(varies, np.linalg.norm(r[:, :-1], axis=0), np.inf)
        return cls(means, units, mean, len(rows), r[:, :-1] / units, r[:, -1])


def order_by_p_value(training: Training, candidates: Array) -> FeatureOrder:
    """Fit all the candidates together. Those that are collinear in these rows are dropped."""
    kept = candidates[independent_columns(training.x[:, candidates])]
    fit = least_squares(training.x[:, kept], training.y, training.rows - len(kept) - 1)

    # |t| gives the same order as p, and still gives one where several p-values underflow to 0.
    order = np.argsort(-np.abs(fit.t), kind="stable")
    positions = kept[order]
    units = training.units[positions]
    coefficients = Coefficients(
        fit.estimate[order] / units, fit.se[order] / units, fit.t[order], fit.p[order]
    )
    return FeatureOrder(positions, coefficients)


def nested_predictions(
    training: Training, features: Features, rows: Array, order: Array
) -> Iterator[Floats]:
    """Predict these rows with the models of the first 0, 1, 2, ... features of `order`.

    With X = QR, the model of the first i features takes the first i columns of Q, so one
    factorisation fits them all. A feature that is collinear in the training rows adds nothing.
    """
    usable = independent_columns(training.x[:, order])
    test = (features.centred(rows, training.means) / training.units)[:, order[usable]]

    # With the target as one more column, the last column of R holds Q's coefficients.
    r = r_factor([np.column_stack([training.x[:, order[usable]], training.y])])
    test_in_q = linalg.solve_triangular(r[:-1, :-1], test.T, trans="T")
    contributions = iter(test_in_q * r[:-1, -1:])

    predicted = np.full(len(test), training.target_mean)
    yield predicted
    for is_usable in usable:
        if is_usable:
            predicted = predicted + next(contributions)
        yield predicted
