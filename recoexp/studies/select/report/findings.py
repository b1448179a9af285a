"""What a feature selection's tables say, in sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from recoexp import wording
from recoexp.reporting import completeness
from recoexp.reporting.frames import Tables, rows_where
from recoexp.reporting.report import Conclusions, DisplayTable, Finding
from recoexp.reporting.scores import plus_minus
from recoexp.studies.select.report.curves import SelectionCurve, selection_curves

_MOST_NAMED = 12


def select_conclusions(tables: Tables, manifest: dict[str, Any]) -> Conclusions:
    ordering = ordering_note(manifest["config"]["rank_on"])
    conclusions = Conclusions(cautions=list(_absent_means(tables)))
    for curve in selection_curves(tables):
        unfinished = completeness.early_means(manifest, curve.dataset, curve.rows["repeats"])
        conclusions.cautions.extend(unfinished)
        conclusions.findings.extend(_findings(curve))
        table = curve.rows[["size", "added"]].assign(**{curve.metric.name: plus_minus(curve.rows)})
        note = f"Means, ± half the 95% interval. {ordering}"
        conclusions.headlines.append(DisplayTable(curve.dataset, table, note))
    if conclusions.findings:
        conclusions.cautions.append(ordering)
    if "features" in tables:
        conclusions.cautions.extend(_dropped_features(tables["features"]))
        table = tables["features"].astype({"place": "Int64"})
        note = "Least squares on all rows. The p-values take the rows to be independent."
        conclusions.more.append(DisplayTable("Features (features.csv)", table, note))
    return conclusions


def ordering_note(rank_on: str) -> str:
    """Say on which rows the features were ordered, and what that means for the scores."""
    if rank_on == "all":
        return "The test rows helped to order the features, so the scores may flatter them."
    return (
        "Features are named in their order on all rows. Each split was scored with its own "
        "order, from its training rows."
    )


def _absent_means(tables: Tables) -> Iterator[str]:
    failed_fits: dict[str, int] = {}
    if "fits" in tables:
        failed_fits = dict.fromkeys(tables["fits"]["dataset"], 0)
    if "failures" in tables:
        failed_fits |= tables["failures"].groupby("dataset", sort=False).size().to_dict()
    for dataset, count in failed_fits.items():
        if "selection" not in tables or rows_where(tables["selection"], dataset=dataset).empty:
            yield f"On {dataset}, no mean is given: {completeness.why_no_mean(count)}."


def _dropped_features(features: pd.DataFrame) -> Iterator[str]:
    dropped = features[features["place"].isna()]
    for dataset, rows in dropped.groupby("dataset", sort=False):
        yield (
            f"On {dataset}, these are constant or collinear with earlier columns, and "
            f"were dropped: {_list_names(rows['feature'])}."
        )


def _findings(curve: SelectionCurve) -> Iterator[Finding]:
    best = curve.best
    smallest = curve.smallest_within_one_se
    title = curve.metric.title
    yield Finding(
        curve.dataset,
        f"the best set has {_feature_set(curve, best)}",
        f"Its mean {title} is {_mean_with_interval(best)}.",
    )
    if smallest["size"] < best["size"]:
        yield Finding(
            curve.dataset,
            "the smallest set within one standard error of the best has "
            f"{_feature_set(curve, smallest)}",
            f"Its mean {title} is {_mean_with_interval(smallest)}.",
        )
    yield _gain_over_the_mean(curve)


def _gain_over_the_mean(curve: SelectionCurve) -> Finding:
    gain, low, high = curve.best[["change", "change_low", "change_high"]]
    if not curve.metric.higher_is_better:
        gain, low, high = -gain, -high, -low
    claim = "no set is shown to beat the mean"
    if low > 0:
        claim = "the features beat the mean"
    evidence = (
        f"The best set improves on predicting the mean by {wording.estimate(gain, low, high, 2)} "
        f"in {curve.metric.title}."
    )
    return Finding(curve.dataset, claim, evidence)


def _mean_with_interval(row: pd.Series) -> str:
    return wording.estimate(row["mean"], row["ci_low"], row["ci_high"])


def _feature_set(curve: SelectionCurve, row: pd.Series) -> str:
    """Return text such as "2 of 9 features: Height and Age"."""
    count = f"{row['size']} of {len(curve.rows)} features"
    if not row["added"]:
        return count
    return f"{count}: {_list_names(curve.rows['added'].head(row['size']))}"


def _list_names(names: pd.Series) -> str:
    shown = list(names.head(_MOST_NAMED))
    if len(names) > _MOST_NAMED:
        shown.append(f"{len(names) - _MOST_NAMED} more")
    return wording.listed(shown)
