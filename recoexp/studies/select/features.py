"""Covariates as the named columns of a regression."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from recoexp.arrays import Array, Floats
from recoexp.data.covariates import Columns, Covariate
from recoexp.methods.encoding import Encoder, Encoding, mean_and_spread


@dataclass(frozen=True, eq=False)
class Features:
    """`values` is rows × features, with NaN for a missing number."""

    names: list[str]
    covariates: list[str]  # the one that each feature comes from
    values: sparse.csr_array

    @classmethod
    def of(cls, columns: Columns, rows: int) -> Self:
        encodings = [_encoding_of(covariate) for covariate in columns]
        names, covariates = [], []
        for covariate, encoding in zip(columns, encodings, strict=True):
            for name in encoding.names(covariate.name):
                names.append(name)
                covariates.append(covariate.name)
        return cls(names, covariates, Encoder(encodings)(columns, rows))

    def standardised(self, train: Array) -> tuple[Floats, Floats]:
        """All rows as a dense matrix, and the unit that each feature was divided by.

        Over the rows `train`, a column has mean 0 and length 1, or is all 0 if it is constant
        there. A missing number is 0, which is the mean of those rows.
        """
        x = self.values.toarray(order="F")
        units = np.ones(x.shape[1])
        for j, column in enumerate(x.T):
            statistics = mean_and_spread(column[train])
            if statistics is None:
                column[:] = 0
                continue
            mean, spread = statistics
            known_count = np.count_nonzero(~np.isnan(column[train]))
            units[j] = spread * np.sqrt(known_count)
            column[:] = np.nan_to_num((column - mean) / units[j])
        return x, units


def _encoding_of(covariate: Covariate) -> Encoding:
    flags_missing = bool(covariate.missing.any())
    if covariate.kind == "number":
        return Encoding(None, flags_missing)
    levels, _ = covariate.indicators()
    # A category's last level is its reference. A list needs none, as its levels can occur together.
    if covariate.kind == "category":
        levels = levels[:-1]
    return Encoding(levels, flags_missing)
