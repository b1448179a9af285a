"""A comparison's tables."""

from itertools import compress

import pandas as pd

from recoexp.arrays import Floats
from recoexp.evaluation.metrics import Metric, Score
from recoexp.reporting import completeness
from recoexp.reporting.convergence import convergence_table
from recoexp.reporting.display import SECONDS
from recoexp.reporting.fit_tables import fit_tables
from recoexp.reporting.frames import Tables, rows_where
from recoexp.reporting.scores import ScoreReport
from recoexp.reporting.statistics import on_log_scale
from recoexp.reporting.summaries import ScoreArray, pairs_table, summary_table
from recoexp.reporting.winners import best_first, winners_table
from recoexp.studies.compare.records import CompareFit
from recoexp.studies.compare.report.strata import strata_table

_LEADERBOARD_COLUMNS = [
    *("dataset", "rank", "method", "metric"),
    *("mean", "se", "ci_low", "ci_high", "standing"),
]

_Losses = dict[tuple[str, str, str], Floats]  # by data set, metric and method


def tables_from_fits(report: ScoreReport, fits: list[CompareFit]) -> Tables:
    tables = fit_tables(fits, report.metrics)
    tables |= convergence_table((fit.method, fit.record.unconverged) for fit in fits)

    given_splits = [fit.record.given_splits for fit in fits]
    kept = report.counted(tables["fits"].assign(given_splits=given_splits))
    rows = completeness.blanked(tables["fits"], [*report.metrics, "n_train", "n_test"], kept)
    scores = ScoreArray.of(rows, report.methods, report.metrics, overlapping=True)

    single_split = _datasets_with_a_single_split(report, fits)
    losses = _losses([fit for fit in fits if fit.at.dataset in single_split])
    tables["summary"] = summary_table(_with_se_from_losses(scores.means(), losses))
    tables["pairs"] = pairs_table(_with_se_from_losses(scores.differences(), losses))

    counted = list(compress(fits, kept))
    if any(fit.record.strata for fit in counted):
        tables["strata"] = strata_table(report, counted, single_split)
    return tables


def _datasets_with_a_single_split(report: ScoreReport, fits: list[CompareFit]) -> set[str]:
    datasets = set()
    for fit in fits:
        if completeness.planned_repeats(report.config["holdout"], fit.record.given_splits) == 1:
            datasets.add(fit.at.dataset)
    return datasets


def _losses(single_split_fits: list[CompareFit]) -> _Losses:
    losses = {}
    for fit in single_split_fits:
        assert fit.record.losses is not None
        for metric, values in fit.record.losses.items():
            losses[fit.at.dataset, metric, fit.method] = values
    return losses


def _with_se_from_losses(estimates: pd.DataFrame, losses: _Losses) -> pd.DataFrame:
    """Fill in se and df for the means, or the differences, that rest on a single split.

    A mean's come from the losses of its ratings, and a pair's from the differences of those.
    """
    estimates = estimates.astype({"se": float, "df": float})
    for index, row in estimates.dropna(subset="mean").iterrows():
        values = losses.get((row["dataset"], row["metric"], row["method"]))
        if values is None:
            continue
        if "other" in estimates.columns:
            values = values - losses[row["dataset"], row["metric"], row["other"]]
        estimates.loc[index, ["se", "df"]] = Score(row["mean"], values).se, len(values) - 1
    return estimates


def derived_tables(report: ScoreReport, tables: Tables) -> Tables:
    if "summary" not in tables or "pairs" not in tables:
        return {}
    winners = winners_table(tables["summary"], tables["pairs"])
    leaderboards = []
    for dataset, metric in report.leading_metrics(tables).items():
        rows = rows_where(tables["summary"], dataset=dataset, metric=metric.name)
        leaderboards.append(_leaderboard(rows, winners, metric))
    derived = {"winners": winners}
    if "timings" in tables:
        derived["timings_summary"] = _time_summary(report, tables)
    if leaderboards:
        table = pd.concat(leaderboards)
        derived["leaderboard"] = table.assign(tuned=table["method"].isin(report.trials))
    return derived


def _time_summary(report: ScoreReport, tables: Tables) -> pd.DataFrame:
    """The seconds to fit and predict, of the methods that have a mean score."""
    timings = tables["timings"]
    timings = timings.assign(seconds=timings["fit_seconds"] + timings["predict_seconds"])
    scored = tables["summary"].dropna(subset="mean")[["dataset", "method"]].drop_duplicates()
    is_scored = pd.MultiIndex.from_frame(timings[["dataset", "method"]]).isin(
        pd.MultiIndex.from_frame(scored)
    )
    timings = completeness.blanked(timings, [SECONDS], is_scored)
    return on_log_scale(summary_table(ScoreArray.of(timings, report.methods, [SECONDS]).means()))


def _leaderboard(rows: pd.DataFrame, winners: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """One data set's rows of the summary, best first, with their rank and standing."""
    key = ["dataset", "metric", "method"]
    table = best_first(rows.dropna(subset="mean"), metric)
    table = table.merge(winners[[*key, "standing"]], how="left", on=key)
    ranks = table["mean"].rank(method="min", ascending=not metric.higher_is_better)
    return table.assign(rank=ranks.astype(int))[_LEADERBOARD_COLUMNS]
