"""Covariates as the named columns of a regression."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from recoexp.arrays import Array, Floats, Mask
from recoexp.data.covariates import Columns, Covariate
from recoexp.methods.encoding import Encoder, Encoding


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

    @cached_property
    def _dense(self) -> Floats:
        return self.values.toarray()

    def means(self, parts: list[Array]) -> tuple[Floats, Mask]:
        """Over these blocks of rows: each feature's mean, and whether it varies."""
        sums, counts = np.zeros((2, len(self.names)))
        lowest, highest = np.full((2, len(self.names)), np.nan)
        for rows in parts:
            columns = self._dense.take(rows, axis=0).T.copy()
            lowest = np.fmin(lowest, np.fmin.reduce(columns, axis=1))
            highest = np.fmax(highest, np.fmax.reduce(columns, axis=1))
            is_missing = np.isnan(columns)
            columns[is_missing] = 0
            sums += columns.sum(axis=1)
            counts += len(rows) - np.count_nonzero(is_missing, axis=1)
        return sums / np.maximum(counts, 1), lowest < highest

    def centred(self, rows: Array, means: Floats) -> Floats:
        """These rows less the means, with 0 for a missing number."""
        result = self._dense.take(rows, axis=0) - means
        result[np.isnan(result)] = 0
        return result


def _encoding_of(covariate: Covariate) -> Encoding:
    flags_missing = bool(covariate.missing.any())
    if covariate.kind == "number":
        return Encoding(None, flags_missing)
    levels, _ = covariate.indicators()
    # A category's last level is its reference. A list needs none, as its levels can occur together.
    if covariate.kind == "category":
        levels = levels[:-1]
    return Encoding(levels, flags_missing)
