"""A segment study's findings and cautions."""

from collections.abc import Iterator

import pandas as pd

from recoexp import wording
from recoexp.reporting.cautions import unconverged
from recoexp.reporting.conclusions import Conclusions, DisplayTable
from recoexp.reporting.findings import Correlation, Finding, Profile, SegmentAgreement, Segments
from recoexp.reporting.results import StudyResults
from recoexp.statistics.intervals import ALPHA, Estimate

_WEAK_SILHOUETTE = 0.25
_UNEVEN_ACTIVITY = 3
_SMALL_SHARE = 0.01
_TABLE_NOTES = {
    "agreement": "The adjusted Rand index is 1 for equal segments, and 0 on average by chance.",
    "silhouettes": "From −1 to 1. They compare values of k, and not representations.",
    "profiles": "A level's share of a segment's members or ratings, and its share of the whole.",
}


def segment_conclusions(results: StudyResults) -> Conclusions:
    findings: list[Finding] = []
    cautions = list(unconverged(results))
    tables = []
    of = results.config.of
    for dataset, all_sizes in results.rows("sizes").groupby("dataset", sort=False):
        feedback = results.manifest.data[dataset].feedback
        tables.append(_sizes_table(dataset, all_sizes, feedback))
        for representation, sizes in all_sizes.groupby("representation", sort=False):
            key = {"dataset": dataset, "representation": representation}
            silhouettes = results.rows("silhouettes", **key)
            if silhouettes.empty:
                continue
            profiles = results.rows("profiles", **key, among="members")
            findings.append(
                Segments(
                    dataset,
                    representation,
                    of,
                    sizes=tuple(sizes["size"]),
                    silhouette=silhouettes["silhouette"].max(),
                    tried=tuple(silhouettes.dropna(subset="silhouette")["k"]),
                    has_covariates=not profiles.empty,
                    clearest=_clearest_difference(profiles),
                )
            )
            subject = f"On {dataset}, {representation}"
            cautions += _cautions(subject, silhouettes, sizes, of, feedback)
    for dataset, rows in results.rows("agreement").groupby("dataset", sort=False):
        findings += _agreement(dataset, rows)
    more = []
    for name, note in _TABLE_NOTES.items():
        if name in results.tables:
            title = f"{name.capitalize()} ({name}.csv)"
            more.append(DisplayTable(title, results.tables[name], note))
    return Conclusions(findings, cautions=cautions, overview=tables, tables=tables, more=more)


def _clearest_difference(profiles: pd.DataFrame) -> Profile | None:
    """The level whose share of a segment is furthest from the whole's, beyond chance."""
    significant = profiles[profiles["p_adjusted"] < ALPHA]
    if significant.empty:
        return None
    excess = significant["share"] - significant["whole_share"]
    # Of two levels, one is as rare as the other is common. Sorting makes the common one win.
    distances = excess.sort_values(ascending=False, kind="stable").abs().round(6)
    row = significant.loc[distances.idxmax()]
    share = Estimate(row["share"], row["ci_low"], row["ci_high"])
    return Profile(row["segment"], row["covariate"], row["level"], share, row["whole_share"])


def _cautions(
    subject: str, silhouettes: pd.DataFrame, sizes: pd.DataFrame, of: str, feedback: str
) -> Iterator[str]:
    skipped = silhouettes[silhouettes["silhouette"].isna()]
    if not skipped.empty:
        ks = wording.listed(map(str, skipped["k"]), "or")
        yield f"{subject} has too few different rows for k = {ks}."
    if silhouettes["silhouette"].max() < _WEAK_SILHOUETTE:
        yield (
            f"{subject} has a silhouette under {_WEAK_SILHOUETTE}: its segments may be slices "
            "of one cloud, as k-means divides any data."
        )
    if sizes["share"].min() < _SMALL_SHARE:
        yield (
            f"{subject} has a segment with only {sizes['size'].min():,} of the {of}. "
            "A few outliers can give a high silhouette."
        )
    fewest, most = sizes["ratings_each"].agg(["min", "max"])
    if most > _UNEVEN_ACTIVITY * fewest:
        yield (
            f"{subject} may divide by activity more than by taste: its segments' "
            f"{of} have from {fewest:,.0f} to {most:,.0f} {feedback} each."
        )


def _agreement(dataset: str, rows: pd.DataFrame) -> Iterator[Finding]:
    yield SegmentAgreement(
        dataset, {(row.representation, row.other): row.ari for row in rows.itertuples()}
    )
    for row in rows.dropna(subset="correlation").itertuples():
        correlation = Estimate(row.correlation, row.ci_low, row.ci_high)
        yield Correlation(dataset, (row.representation, row.other), correlation)


def _sizes_table(dataset: str, sizes: pd.DataFrame, feedback: str) -> DisplayTable:
    table = sizes[["representation", "segment", "size", "ratings_each", "mean_rating"]]
    mean = "mean"
    if feedback == "interactions":
        names = {"ratings_each": "interactions_each", "mean_rating": "mean_count"}
        table, mean = table.rename(columns=names), "mean count"
    note = (
        f"The whole has {sizes['whole_ratings_each'].iloc[0]:,.1f} {feedback} each, with "
        f"a {mean} of {sizes['whole_mean_rating'].iloc[0]:.4g}."
    )
    return DisplayTable(dataset, table, note)
