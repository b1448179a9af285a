"""Covariates as the named columns of a regression."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from recoexp.arrays import Array, Floats
from recoexp.data.covariates import Columns, Covariate


@dataclass(frozen=True, eq=False)
class Features:
    """`values` is rows × features, with NaN for a missing number."""

    names: list[str]
    covariates: list[str]  # the one that each feature comes from
    values: sparse.csr_array

    @classmethod
    def of(cls, columns: Columns, rows: int) -> Self:
        names, covariates, blocks = [], [], [sparse.csr_array((rows, 0))]
        for column in columns:
            own, block = _encoded(column)
            blocks.append(block)
            if column.missing.any():
                own.append(f"{column.name} (missing)")
                blocks.append(sparse.csr_array(column.missing[:, None].astype(np.float64)))
            names += own
            covariates += [column.name] * len(own)
        return cls(names, covariates, sparse.hstack(blocks, format="csr"))

    def standardised(self, train: Array) -> tuple[Floats, Floats]:
        """Every row, and each feature's unit.

        Over the rows `train`, a column has mean 0 and length 1, or is all 0 if it is constant
        there. A missing number is 0, which is the mean of those rows.
        """
        x = self.values.toarray(order="F")
        units = np.ones(x.shape[1])
        for j, column in enumerate(x.T):
            known = column[train][~np.isnan(column[train])]
            if len(known) and known.min() < known.max():
                units[j] = known.std() * np.sqrt(len(known))
                column[:] = np.nan_to_num((column - known.mean()) / units[j])
            else:
                column[:] = 0
        return x, units


def _encoded(column: Covariate) -> tuple[list[str], sparse.csr_array]:
    """A category's last level is its reference. A list's levels do not exclude each other."""
    if column.kind == "number":
        return [column.name], sparse.csr_array(column.values[:, None])
    levels, indicators = column.indicators()
    if column.kind == "category":
        levels = levels[:-1]
    return [f"{column.name}={level}" for level in levels], indicators[:, : len(levels)]
