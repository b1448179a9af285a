"""The tables of a segment study, from its records."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import pandas as pd

from recoexp.reporting.manifest import StoredConfig
from recoexp.reporting.results import StoredFits
from recoexp.statistics.intervals import ALPHA, holm
from recoexp.statistics.rows import Tables
from recoexp.studies.segment.records import SegmentRecord, SegmentSize

_FIT_COLUMNS = ["dataset", "representation"]
_AGREEMENT_COLUMNS = [*_FIT_COLUMNS, "other", "ari", "correlation", "ci_low", "ci_high"]
# Those that findings and figures read.
COLUMNS: dict[str, Sequence[str]] = {
    "segments": [*_FIT_COLUMNS, "segment", "x", "y"],
    "sizes": [*_FIT_COLUMNS, *SegmentSize.__annotations__],
    "profiles": [
        *(*_FIT_COLUMNS, "segment", "covariate", "level", "among"),
        *("share", "ci_low", "ci_high", "whole_share", "p_adjusted"),
    ],
    "silhouettes": [*_FIT_COLUMNS, "k", "silhouette", "chosen"],
    "scree": [*_FIT_COLUMNS, "component", "share", "cumulative", "used"],
    "agreement": _AGREEMENT_COLUMNS,
}


class SegmentFit(SegmentRecord):
    """A fit's record, with its coordinates."""

    dataset: str
    representation: str


def segment_tables(done: StoredFits, config: StoredConfig) -> Tables:
    fits = cast(list[SegmentFit], done)
    pieces = defaultdict(list)
    for fit in fits:
        for name, table in _tables_of_fit(fit, config).items():
            table.insert(0, "dataset", fit["dataset"])
            table.insert(1, "representation", fit["representation"])
            pieces[name].append(table)
    tables = {name: pd.concat(of_each_fit) for name, of_each_fit in pieces.items()}

    agreements = []
    for fit, other in itertools.combinations(fits, 2):
        if fit["dataset"] == other["dataset"]:
            agreements.append(_agreement(fit, other))
    if agreements:
        tables["agreement"] = pd.DataFrame(agreements, columns=_AGREEMENT_COLUMNS)
    return tables


def _tables_of_fit(fit: SegmentFit, config: StoredConfig) -> Tables:
    pca_labels = {entry.label for entry in config.representations if entry.pca}
    tables = {
        "segments": _segments(fit),
        "sizes": pd.DataFrame(fit["sizes"]),
        "silhouettes": _silhouettes(fit, config.k),
        "scree": _scree(fit, is_pca=fit["representation"] in pca_labels),
    }
    if fit["profiles"]:
        tables["profiles"] = _profiles(fit)
    return tables


def _segments(fit: SegmentFit) -> pd.DataFrame:
    table = pd.DataFrame(
        {"id": fit["ids"], "segment": fit["segments"], "x": fit["map"][0], "y": np.nan}
    )
    if len(fit["map"]) > 1:
        table["y"] = fit["map"][1]
    return table


def _silhouettes(fit: SegmentFit, ks: list[int]) -> pd.DataFrame:
    """Return a row for each k. One above the number of different rows has no silhouette."""
    table = pd.DataFrame({"dimensions": fit["dimensions"], "k": sorted(ks)})
    table = table.merge(pd.DataFrame(fit["silhouettes"]), how="left", on="k")
    return table.assign(chosen=table["k"] == fit["k"])


def _scree(fit: SegmentFit, *, is_pca: bool) -> pd.DataFrame:
    """Only `pca` leaves components unused. For the others, k-means sees the whole matrix."""
    shares = np.array(fit["scree"])
    numbers = np.arange(1, len(shares) + 1)
    table = pd.DataFrame(
        {"component": numbers, "share": shares, "cumulative": shares.cumsum(), "used": True}
    )
    if is_pca:
        table["used"] = numbers <= fit["dimensions"]
    return table


def _profiles(fit: SegmentFit) -> pd.DataFrame:
    """Return each level's share of each segment. A share of members gets an interval and a test.

    A share of ratings gets neither: the ratings made the segments, and are not independent.
    """
    counts = pd.DataFrame(fit["profiles"]).sort_values("segment", kind="stable")
    of_members = counts[counts["among"] == "members"]
    intervals = wilson_intervals(of_members["count"], of_members["total"])
    return counts.drop(columns=["whole_count", "whole_total"]).assign(
        share=counts["count"] / counts["total"],
        ci_low=intervals["low"],
        ci_high=intervals["high"],
        whole_share=counts["whole_count"] / counts["whole_total"],
        p_adjusted=holm(_exact_p_values(of_members)),
    )


def wilson_intervals(counts: pd.Series, totals: pd.Series) -> pd.DataFrame:
    """Return the 95% interval of each count's share of its total, as `low` and `high`."""
    from scipy.stats import binomtest

    pairs = list(zip(counts, totals, strict=True))
    intervals = {}
    for count, total in set(pairs):  # SciPy takes one pair at a time, and small pairs recur
        intervals[count, total] = binomtest(count, total).proportion_ci(1 - ALPHA, method="wilson")
    rows = [intervals[pair] for pair in pairs]
    return pd.DataFrame(rows, index=counts.index, columns=["low", "high"], dtype=float)


def _exact_p_values(counts: pd.DataFrame) -> pd.Series:
    """Test each count against that of a segment drawn at random: twice the smaller tail."""
    from scipy.stats import hypergeom

    by_chance = hypergeom(counts["whole_total"], counts["whole_count"], counts["total"])
    tail = np.minimum(by_chance.cdf(counts["count"]), by_chance.sf(counts["count"] - 1))
    return pd.Series(2 * tail, counts.index)


def _agreement(fit: SegmentFit, other: SegmentFit) -> dict[str, Any]:
    from scipy.stats import pearsonr
    from sklearn.metrics import adjusted_rand_score

    row = {
        "dataset": fit["dataset"],
        "representation": fit["representation"],
        "other": other["representation"],
        "ari": adjusted_rand_score(fit["segments"], other["segments"]),
    }
    if fit["dimensions"] == other["dimensions"] == 1:
        x = np.array(fit["map"][0])
        y = np.array(other["map"][0])
        if x @ y < 0:  # both are centred, and a dimension's sign is arbitrary
            y = -y
        correlation = pearsonr(x, y)
        row["correlation"] = correlation.statistic
        row["ci_low"], row["ci_high"] = correlation.confidence_interval(1 - ALPHA)
    return row
