"""What a segment study's tables say, in sentences. `of` is "users" or "items"."""

from collections.abc import Iterator

import pandas as pd

from recoexp import wording
from recoexp.reporting.convergence import convergence_cautions
from recoexp.reporting.frames import Tables, rows_where
from recoexp.reporting.report import Conclusions, DisplayTable, Finding
from recoexp.reporting.statistics import ALPHA
from recoexp.studies.segment.report.tables import FIT_COLUMNS

_WEAK_SILHOUETTE = 0.25
_UNEVEN_ACTIVITY = 3
_SMALL_SHARE = 0.01
_TABLE_NOTES = {
    "agreement": "The adjusted Rand index is 1 for equal segments, and 0 on average by chance.",
    "silhouettes": "From −1 to 1. They compare values of k, and not representations.",
    "profiles": "A level's share of a segment's members or ratings, and its share of the whole.",
}


def segment_conclusions(tables: Tables, of: str, feedback: dict[str, str]) -> Conclusions:
    """`feedback` says of each data set whether it has "ratings" or "interactions"."""
    conclusions = Conclusions(cautions=list(convergence_cautions(tables)))
    for dataset, representation, fit_tables in _tables_by_fit(tables):
        conclusions.findings.append(_finding(dataset, representation, fit_tables, of))
        subject = f"On {dataset}, {representation}"
        conclusions.cautions.extend(_cautions(subject, fit_tables, of, feedback[dataset]))
    if "agreement" in tables:
        for dataset, rows in tables["agreement"].groupby("dataset", sort=False):
            conclusions.findings.extend(_agreement(dataset, rows))
    if "sizes" in tables:
        for dataset, rows in tables["sizes"].groupby("dataset", sort=False):
            conclusions.headlines.append(_headline(dataset, rows, feedback[dataset]))
    for name, note in _TABLE_NOTES.items():
        if name in tables:
            title = f"{name.capitalize()} ({name}.csv)"
            conclusions.more.append(DisplayTable(title, tables[name], note))
    return conclusions


def _tables_by_fit(tables: Tables) -> Iterator[tuple[str, str, Tables]]:
    """Yield each fit's data set, its representation, and its rows."""
    if "silhouettes" not in tables or "sizes" not in tables:
        return
    names = tables.keys() & {"silhouettes", "sizes", "profiles"}
    for where in tables["sizes"][FIT_COLUMNS].drop_duplicates().to_dict("records"):
        fit_tables = {name: rows_where(tables[name], **where) for name in names}
        yield where["dataset"], where["representation"], fit_tables


def _finding(dataset: str, representation: str, fit_tables: Tables, of: str) -> Finding:
    silhouettes = fit_tables["silhouettes"]
    best = rows_where(silhouettes, chosen=True).iloc[0]
    sizes = wording.listed(f"{size:,}" for size in fit_tables["sizes"]["size"])
    text = f"They have {sizes} {of}, with a silhouette of {best['silhouette']:.2f}"
    tried = silhouettes.dropna(subset="silhouette")["k"]
    if len(tried) > 1:
        text += f", the best of k = {wording.listed(map(str, tried))}"
    text += "."
    if "profiles" in fit_tables:
        tested = rows_where(fit_tables["profiles"], among="members")
        if not tested.empty:
            text += f" {_clearest_difference(tested, of)}"
    return Finding(dataset, f"{representation} gives {best['k']} segments", text)


def _clearest_difference(profiles: pd.DataFrame, of: str) -> str:
    """Name the level whose share of a segment is furthest from the whole's, beyond chance."""
    significant = profiles[profiles["p_adjusted"] < ALPHA]
    if significant.empty:
        return f"They do not clearly differ in any covariate of the {of}."
    excess = significant["share"] - significant["whole_share"]
    # Of two levels, one is as rare as the other is common. Sorting makes the common one win.
    distances = excess.sort_values(ascending=False, kind="stable").abs().round(6)
    row = significant.loc[distances.idxmax()]
    return (
        f"In segment {row['segment']}, {row['covariate']} is {row['level']} for "
        f"{wording.percent(row['share'], row['ci_low'], row['ci_high'])}, against "
        f"{row['whole_share']:.1%} of all {of}."
    )


def _cautions(subject: str, fit_tables: Tables, of: str, feedback: str) -> Iterator[str]:
    silhouettes, sizes = fit_tables["silhouettes"], fit_tables["sizes"]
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
    """Say how far one data set's representations agree."""
    rows = rows.assign(pair=rows["representation"] + " and " + rows["other"])
    most = rows.loc[rows["ari"].idxmax()]
    least = rows.loc[rows["ari"].idxmin()]
    index = f"an adjusted Rand index of {most['ari']:z.2f}"
    key = "1 is equal segments, and 0 is chance."
    if len(rows) == 1:
        yield Finding(dataset, f"{most['pair']} have {index}", key)
    elif most["ari"] == least["ari"]:
        yield Finding(dataset, f"every two representations have {index}", key)
    else:
        evidence = f"They have {index}, and {least['pair']} agree least, with {least['ari']:z.2f}."
        yield Finding(dataset, f"{most['pair']} agree most", f"{evidence} {key}")
    for row in rows.dropna(subset="correlation").itertuples():
        size = wording.estimate(row.correlation, row.ci_low, row.ci_high, 3)
        evidence = f"These correlate at {size}, up to sign."
        yield Finding(dataset, f"{row.pair} have one dimension each", evidence)


def _headline(dataset: str, sizes: pd.DataFrame, feedback: str) -> DisplayTable:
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
