"""strata.csv: the errors in each level of a stratum, over the splits that test that level."""

from collections import Counter

import pandas as pd

from recoexp.reporting.scores import ScoreReport
from recoexp.reporting.statistics import nadeau_bengio_se, with_interval
from recoexp.studies.compare.records import CompareFit

FEWEST_TRUSTED = 30  # test ratings of a level in a split, or users if scores go by user

_KEY = ["dataset", "stratum", "level", "method", "metric"]
_COLUMNS = [*_KEY, "count", "mean", "se", "ci_low", "ci_high", "repeats", "too_small"]


def strata_table(
    report: ScoreReport, fits: list[CompareFit], single_split: set[str]
) -> pd.DataFrame:
    """`single_split` names the data sets that have only one split."""
    groups = _scores_of_each_split(fits).groupby([*_KEY, "place"], sort=False)
    table = groups.agg(
        total=("count", "sum"),
        observations=("observations", "sum"),
        mean=("value", "mean"),
        variance=("value", "var"),
        repeats=("value", "count"),
        se_within_split=("se", "first"),
        overlap=("overlap", "mean"),
    ).reset_index()

    # The mean count is over all splits, also those in which the level has no test rating.
    split_counts = Counter((fit.at.dataset, fit.method) for fit in fits)
    splits = [split_counts[key] for key in zip(table["dataset"], table["method"], strict=True)]
    table["count"] = table["total"] / splits
    table["too_small"] = table["observations"] / splits < FEWEST_TRUSTED

    is_single = table["dataset"].isin(single_split)
    se_between_splits = nadeau_bengio_se(table["variance"], table["repeats"], table["overlap"])
    table["se"] = table["se_within_split"].where(is_single, se_between_splits)
    table["df"] = table["observations"].where(is_single, table["repeats"]) - 1
    return with_interval(_in_the_configs_order(report, table))[_COLUMNS]


def _scores_of_each_split(fits: list[CompareFit]) -> pd.DataFrame:
    rows = []
    for fit in fits:
        overlap = fit.record.n_test / fit.record.n_train
        of_fit = {"dataset": fit.at.dataset, "method": fit.method, "overlap": overlap}
        for score in fit.record.strata:
            rows.append(of_fit | dict(score) | {"observations": score.observations or score.count})
    return pd.DataFrame(rows)


def _in_the_configs_order(report: ScoreReport, table: pd.DataFrame) -> pd.DataFrame:
    orders = {
        "dataset": list(table["dataset"].unique()),
        "stratum": report.config["strata"],
        "method": report.methods,
        "metric": report.metrics,
    }

    def positions(column: pd.Series) -> pd.Series:
        if column.name == "place":
            return column
        return column.map(orders[column.name].index)

    return table.sort_values(["dataset", "stratum", "place", "method", "metric"], key=positions)
