"""Covariates as a numeric matrix, encoded by what the training rows show."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from recoexp.data.covariates import Columns, Covariate

Encoder = Callable[[Columns, int], sparse.csr_array]


def fit_encoder(columns: Columns, most_levels: int | None = None) -> Encoder:
    """A function from the same columns, and their number of rows, to a matrix.

    A number is standardised, with 0 and an indicator where it is missing. A category or a list has
    an indicator for each level that these rows have, or for the `most_levels` commonest.
    """
    parts = [
        _number(each) if each.kind == "number" else _levels(each, most_levels) for each in columns
    ]

    def encode(others: Columns, size: int) -> sparse.csr_array:
        blocks = [part(column) for part, column in zip(parts, others, strict=True)]
        return sparse.hstack([sparse.csr_array((size, 0)), *blocks], format="csr")

    return encode


def _number(column: Covariate) -> Callable[[Covariate], sparse.csr_array]:
    known = column.values[~column.missing]
    varies = len(known) > 0 and known.min() < known.max()
    mean, weight = (known.mean(), 1 / known.std()) if varies else (0.0, 0.0)
    flag_missing = 0 < len(known) < len(column.values)

    def encode(other: Covariate) -> sparse.csr_array:
        scaled = np.where(other.missing, 0, (other.values - mean) * weight)
        return sparse.csr_array(
            np.column_stack([scaled, other.missing] if flag_missing else [scaled])
        )

    return encode


def _levels(column: Covariate, most: int | None) -> Callable[[Covariate], sparse.csr_array]:
    levels, matrix = column.indicators()
    commonest = np.sort(np.argsort(-matrix.sum(axis=0), kind="stable")[:most])
    position = {levels[level]: i for i, level in enumerate(commonest)}

    def encode(other: Covariate) -> sparse.csr_array:
        names, indicators = other.indicators()
        places = np.array([position.get(name, -1) for name in names], int)
        rows = np.flatnonzero(places >= 0)
        shape = (len(names), len(position))
        return indicators @ sparse.csr_array((np.ones(len(rows)), (rows, places[rows])), shape)

    return encode
