"""Ordering features by their p-values, and predicting with the first so many of them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg

from recoexp.arrays import Array, Floats
from recoexp.data.splits import Split
from recoexp.studies.select.features import Features
from recoexp.studies.select.least_squares import (
    Coefficients,
    independent_columns,
    least_squares,
    r_factor,
)


class FeatureOrder(NamedTuple):
    positions: Array  # of the features, the smallest p-value first
    coefficients: Coefficients  # in the same order, and in the features' own units


def order_by_p_value(
    features: Features, target: Floats, rows: Array, candidates: Array
) -> FeatureOrder:
    """Fit all the candidates together on these rows. Those that are collinear there are dropped."""
    x, units = features.standardised(rows)
    kept = candidates[independent_columns(x[np.ix_(rows, candidates)])]
    intercept = np.full(len(rows), len(rows) ** -0.5)  # of length 1, like the other columns
    fit = least_squares(np.column_stack([intercept, x[np.ix_(rows, kept)]]), target[rows])

    # |t| gives the same order as p, and still gives one where several p-values underflow to 0.
    order = np.argsort(-np.abs(fit.t[1:]), kind="stable")
    positions = kept[order]
    columns = order + 1  # column 0 is the intercept
    coefficients = Coefficients(
        estimate=fit.estimate[columns] / units[positions],
        se=fit.se[columns] / units[positions],
        t=fit.t[columns],
        p=fit.p[columns],
    )
    return FeatureOrder(positions, coefficients)


def nested_predictions(
    features: Features, target: Floats, split: Split, order: Array
) -> Iterator[Floats]:
    """Predict the test rows with the models of the first 0, 1, 2, ... features of `order`.

    With X = QR, the model of the first i features takes the first i columns of Q, so one
    factorisation fits them all. A feature that is collinear in the training rows adds nothing.
    """
    x, _ = features.standardised(split.train)
    usable = independent_columns(x[np.ix_(split.train, order)])
    train = x[np.ix_(split.train, order[usable])]
    test = x[np.ix_(split.test, order[usable])]
    mean = target[split.train].mean()

    # With the target as one more column, the last column of R holds Q's coefficients.
    r = r_factor(np.column_stack([train, target[split.train] - mean]))
    test_in_q = linalg.solve_triangular(r[:-1, :-1], test.T, trans="T")
    contributions = iter(test_in_q * r[:-1, -1:])

    predicted = np.full(len(test), mean)
    yield predicted
    for is_usable in usable:
        if is_usable:
            predicted = predicted + next(contributions)
        yield predicted
