"""A comparison's findings, and the tables that are shown with them."""

from collections.abc import Iterator

from recoexp import wording
from recoexp.evaluation.cells import FACTORS
from recoexp.evaluation.metrics import Metric
from recoexp.reporting import real_data
from recoexp.reporting.cautions import fit_cautions, score_cautions
from recoexp.reporting.frames import Tables, rows_from, rows_where
from recoexp.reporting.report import Conclusions, DisplayTable, Finding
from recoexp.reporting.scores import ScoreReport, headline_table, overall_table
from recoexp.reporting.sentences import NEGLIGIBLE, best_in_cell, cost_of_the_best, size_of
from recoexp.reporting.winners import relative_pairs
from recoexp.studies.compare.report.strata import FEWEST_TRUSTED

# The title and the note of each table that only the page shows.
_PAGE_TABLES = {
    "pairs": ("Paired differences", "method − other; p is adjusted by Holm's method."),
    "strata": (
        "Strata",
        f"too_small marks under {FEWEST_TRUSTED} test ratings or users in a split.",
    ),
    "tuning": ("Tuning", "Scores on the selection set."),
}


def draw_conclusions(report: ScoreReport, tables: Tables) -> Conclusions:
    findings: list[Finding] = []
    cautions = list(fit_cautions(report, tables))
    headlines = {}
    leading_metrics = report.leading_metrics(tables)
    for dataset, metric in leading_metrics.items():
        findings += best_in_cell(tables, {"dataset": dataset}, metric, report.methods)
        findings += _gain_on_baseline(report, tables, dataset, metric)
        findings += cost_of_the_best(tables, {"dataset": dataset}, metric, report.trials)
        findings += real_data.question_findings(report, dataset)
        cautions += score_cautions(report, tables, dataset, metric)
        cautions += real_data.ranking_cautions(report, dataset)
        summary = rows_where(tables["summary"], dataset=dataset)
        headlines[dataset] = headline_table(report, dataset, summary, metric)
    return Conclusions(
        findings,
        cautions,
        list(headlines.values()),
        overall_table(headlines, leading_metrics),
        more=_page_tables(tables),
        limits=real_data.design_limits(report),
    )


def _gain_on_baseline(
    report: ScoreReport, tables: Tables, dataset: str, metric: Metric
) -> Iterator[Finding]:
    baseline = report.baseline(metric)
    if baseline is None or "pairs" not in tables:
        return
    key = {"dataset": dataset, "metric": metric.name}
    pairs = relative_pairs(rows_where(tables["summary"], **key), rows_where(tables["pairs"], **key))
    better = rows_where(pairs, other=baseline, beats=True)
    better = better[better["share"].abs() >= NEGLIGIBLE]
    if better.empty:
        return
    largest = better.loc[better["share"].abs().idxmax()]
    yield Finding(
        dataset,
        f"{baseline} is beaten by {wording.listed(better['method'])}",
        f"{largest['method']} improves its {metric.title} by "
        f"{size_of(*largest[['share', 'low', 'high']])}.",
    )


def _page_tables(tables: Tables) -> list[DisplayTable]:
    shown = []
    for name, (title, note) in _PAGE_TABLES.items():
        table = rows_from(tables, name)
        if not table.empty:
            # A data set has only one cell, so the factors' columns would tell nothing.
            table = table.drop(columns=list(FACTORS), errors="ignore")
            shown.append(DisplayTable(f"{title} ({name}.csv)", table, note))
    return shown
