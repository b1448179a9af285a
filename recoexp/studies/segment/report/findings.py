"""What a segment study's tables say, in sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from recoexp import wording
from recoexp.reporting.frames import Tables, select
from recoexp.reporting.statistics import ALPHA
from recoexp.studies.segment.report.tables import FIT

_WEAK_SILHOUETTE = 0.25
_UNEVEN_ACTIVITY = 3
_SMALL_SHARE = 0.01


def findings(tables: Tables, of: str) -> Iterator[str]:
    for start, own in _fits(tables):
        best = select(own["silhouettes"], chosen=True).iloc[0]
        sizes = wording.listed(f"{size:,}" for size in own["sizes"]["size"])
        tried = own["silhouettes"].dropna(subset="silhouette")["k"]
        choice = f", the best of k = {wording.listed(map(str, tried))}" * (len(tried) > 1)
        yield (
            f"{start} gives {best['k']} segments, of {sizes} {of}, with a silhouette of "
            f"{best['silhouette']:.2f}{choice}.{_trait(own.get('profiles'), of)}"
        )
    if "agreement" in tables:
        for dataset, rows in tables["agreement"].groupby("dataset", sort=False):
            yield from (f"On {dataset}, {text}" for text in _agreement(rows))


def cautions(tables: Tables, config: dict[str, Any]) -> Iterator[str]:
    for start, own in _fits(tables):
        silhouettes, sizes = own["silhouettes"], own["sizes"]
        if len(skipped := silhouettes[silhouettes["silhouette"].isna()]):
            counts = wording.listed(map(str, skipped["k"]), "or")
            yield f"{start} has too few different rows for k = {counts}."
        if silhouettes["silhouette"].max() < _WEAK_SILHOUETTE:
            yield (
                f"{start} has a silhouette under {_WEAK_SILHOUETTE}: its segments may be slices "
                "of one cloud, as k-means divides any data."
            )
        if sizes["share"].min() < _SMALL_SHARE:
            yield (
                f"{start} has a segment with only {sizes['size'].min():,} of the {config['of']}. "
                "A few outliers can give a high silhouette."
            )
        fewest, most = sizes["ratings_each"].agg(["min", "max"])
        if most > _UNEVEN_ACTIVITY * fewest:
            yield (
                f"{start} may divide by activity more than by taste: its segments' "
                f"{config['of']} have from {fewest:,.0f} to {most:,.0f} ratings each."
            )


def _fits(tables: Tables) -> Iterator[tuple[str, Tables]]:
    """The start of a sentence on each data set and representation, and its rows of the tables."""
    if {"silhouettes", "sizes"} <= tables.keys():
        names = tables.keys() & {"silhouettes", "sizes", "profiles"}
        for where in tables["sizes"][FIT].drop_duplicates().to_dict("records"):
            own = {name: select(tables[name], **where) for name in names}
            yield f"On {where['dataset']}, {where['representation']}", own


def _trait(profiles: pd.DataFrame | None, of: str) -> str:
    """The level whose share of a segment's members is furthest from the whole's, beyond chance."""
    if profiles is None or (tested := select(profiles, among="members")).empty:
        return ""
    excess = (tested["share"] - tested["whole_share"])[tested["p_adjusted"] < ALPHA]
    if excess.empty:
        return f" They do not clearly differ in any covariate of the {of}."
    # Of two levels, one is as rare as the other is common, and the common one is named.
    row = tested.loc[excess.sort_values(ascending=False, kind="stable").abs().round(6).idxmax()]
    return (
        f" In segment {row['segment']}, {row['covariate']} is {row['level']} for "
        f"{wording.percent(row['share'], row['ci_low'], row['ci_high'])}, against "
        f"{row['whole_share']:.1%} of all {of}."
    )


def _agreement(rows: pd.DataFrame) -> Iterator[str]:
    rows = rows.assign(pair=rows["representation"] + " and " + rows["other"])
    most, least = rows.loc[rows["ari"].idxmax()], rows.loc[rows["ari"].idxmin()]
    index = f"an adjusted Rand index of {most['ari']:z.2f} (1 is equal segments, and 0 is chance)"
    if len(rows) == 1:
        yield f"{most['pair']} have {index}."
    elif most["ari"] == least["ari"]:
        yield f"every two representations have {index}."
    else:
        yield (
            f"{most['pair']} agree most, with {index}; {least['pair']} agree least, with "
            f"{least['ari']:z.2f}."
        )
    for row in rows.dropna(subset="correlation").itertuples():
        size = wording.estimate(row.correlation, row.ci_low, row.ci_high, 3)
        yield f"{row.pair} have one dimension each, and these correlate at {size}, up to sign."
