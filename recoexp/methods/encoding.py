"""Covariates as the columns of a numeric matrix, for methods and for feature selection."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from recoexp.arrays import Floats
from recoexp.data.covariates import Columns, Covariate
from recoexp.data.ratings import Grouping

_RANGES = 8  # of a number, whose effect need not be a straight line


@dataclass(frozen=True)
class Encoding:
    """How one covariate becomes columns.

    Attributes:
        levels: The levels of a category or a list that get an indicator. A number has None.
        flags_missing: Whether one more indicator marks the missing values.
        standardised_by: A number's mean and weight. It becomes (value − mean) · weight, and 0
            where it is missing. Without them, a number stays as it is, with its NaNs.
    """

    levels: Sequence[str] | None
    flags_missing: bool
    standardised_by: tuple[float, float] | None = None

    def names(self, covariate_name: str) -> list[str]:
        if self.levels is None:
            names = [covariate_name]
        else:
            names = [f"{covariate_name}={level}" for level in self.levels]
        if self.flags_missing:
            names.append(f"{covariate_name} (missing)")
        return names

    def blocks(self, covariate: Covariate) -> list[sparse.csr_array]:
        """The columns that `names` names, in one or two matrices."""
        if self.levels is not None:
            blocks = [_indicators(covariate, self.levels)]
        elif self.standardised_by is None:
            blocks = [_one_column(covariate.values)]
        else:
            mean, weight = self.standardised_by
            scaled = np.where(covariate.missing, 0, (covariate.values - mean) * weight)
            blocks = [_one_column(scaled)]
        if self.flags_missing:
            blocks.append(_one_column(covariate.missing.astype(np.float64)))
        return blocks


@dataclass(frozen=True)
class Encoder:
    """Called with covariates and their number of rows, it returns their matrix."""

    encodings: Sequence[Encoding]

    def __call__(self, columns: Columns, rows: int) -> sparse.csr_array:
        blocks = [sparse.csr_array((rows, 0))]
        for encoding, covariate in zip(self.encodings, columns, strict=True):
            blocks += encoding.blocks(covariate)
        return sparse.hstack(blocks, format="csr")


def fit_encoder(columns: Columns, most_levels: int | None = None) -> Encoder:
    """The encoder that methods use, which knows only these training rows.

    A number is standardised, with an indicator if some of it is missing. A category or a list has
    an indicator for each level that these rows have, or for the `most_levels` commonest.
    """
    encodings = []
    for covariate in columns:
        if covariate.kind == "number":
            encodings.append(_standardised_number(covariate))
        else:
            encodings.append(Encoding(_commonest(covariate, most_levels), flags_missing=False))
    return Encoder(encodings)


def mean_and_spread(values: Floats) -> tuple[float, float] | None:
    """The mean and standard deviation of the values that are not NaN, or None unless they vary."""
    known = values[~np.isnan(values)]
    if len(known) == 0 or known.min() == known.max():
        return None
    return known.mean(), known.std()


def _standardised_number(covariate: Covariate) -> Encoding:
    is_partly_missing = bool(covariate.missing.any() and not covariate.missing.all())
    statistics = mean_and_spread(covariate.values)
    if statistics is None:
        return Encoding(None, is_partly_missing, standardised_by=(0.0, 0.0))
    mean, spread = statistics
    return Encoding(None, is_partly_missing, standardised_by=(mean, 1 / spread))


def _commonest(covariate: Covariate, most: int | None) -> list[str]:
    """The commonest levels, in their sorted order."""
    levels, indicators = covariate.indicators()
    by_count = np.argsort(-indicators.sum(axis=0), kind="stable")
    return [levels[position] for position in np.sort(by_count[:most])]


def _indicators(covariate: Covariate, wanted: Sequence[str]) -> sparse.csr_array:
    """A column for each wanted level, whether or not it occurs. Other levels get none."""
    levels, indicators = covariate.indicators()
    column_of = {level: column for column, level in enumerate(wanted)}
    columns = np.array([column_of.get(level, -1) for level in levels], int)
    kept = np.flatnonzero(columns >= 0)
    shape = (len(levels), len(wanted))
    return indicators @ sparse.csr_array((np.ones(len(kept)), (kept, columns[kept])), shape)


def _one_column(values: Floats) -> sparse.csr_array:
    return sparse.csr_array(values[:, None])


def feedback_groups(rows: Grouping, others: int) -> list[sparse.csr_array]:
    """What each row rated, scaled to length 1 as in SVD++, and the logarithm of how much."""
    counts = np.maximum(rows.counts, 1)
    values = np.repeat(counts**-0.5, rows.counts)
    rated = sparse.csr_array((values, rows.others, rows.starts), (len(counts), others))
    # Rounded, because the last digit of a logarithm can depend on the CPU.
    logs = np.where(rows.counts > 0, np.log(counts).round(4), np.nan)
    return [rated, *covariate_groups((Covariate("count", "number", logs),))]


def covariate_groups(columns: Columns) -> list[sparse.csr_array]:
    """A group for each covariate. A number has a second one, which marks its range."""
    groups = []
    for covariate in columns:
        groups.append(_encoded(covariate))
        known = covariate.values[~covariate.missing]
        if covariate.kind == "number" and len(np.unique(known)) > 2:
            cuts = np.unique(np.quantile(known, np.arange(1, _RANGES) / _RANGES, method="lower"))
            codes = np.where(covariate.missing, -1, np.searchsorted(cuts, covariate.values))
            labels = tuple(map(str, range(len(cuts) + 1)))
            groups.append(_encoded(Covariate(covariate.name, "category", codes, labels)))
    return groups


def _encoded(covariate: Covariate) -> sparse.csr_array:
    return fit_encoder((covariate,))((covariate,), len(covariate.values))
