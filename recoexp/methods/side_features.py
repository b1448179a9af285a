"""What is known of users or of items besides the values of their ratings, as groups of features."""

import numpy as np
from scipy import sparse

from recoexp.data.covariates import Columns, Covariate
from recoexp.data.ratings import Grouping
from recoexp.methods.encoding import fit_encoder

_RANGES = 8  # of a number, whose effect need not be a straight line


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
