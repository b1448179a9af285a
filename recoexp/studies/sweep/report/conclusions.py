"""Gathering a sweep's findings, its cautions, and the tables that are shown with them."""

from dataclasses import replace

import pandas as pd

from recoexp.evaluation.metrics import Metric
from recoexp.reporting import real_data
from recoexp.reporting.cautions import fit_cautions, score_cautions
from recoexp.reporting.frames import Tables, rows_from, rows_where
from recoexp.reporting.report import Conclusions, DisplayTable
from recoexp.reporting.scores import ScoreReport, headline_table, overall_table
from recoexp.studies.sweep.report import fidelity_text, limits
from recoexp.studies.sweep.report.findings import all_findings
from recoexp.studies.sweep.report.findings.scope import Scope
from recoexp.studies.sweep.report.grid_shape import GridShape, is_real
from recoexp.studies.sweep.report.support import supported_only

# The title of each table that only the page shows.
_PAGE_TABLES = {
    "gains": "Each step through the centre of the grid",
    "factors": "The effect of each factor",
    "effects": "The effect of each step",
    "trends": "The effect of each factor on the ratio of the two families' best",
    "laws": "Scaling laws",
    "winners": "Who may be best where",
    "summary": "Every cell",
}


def draw_conclusions(report: ScoreReport, tables: Tables) -> Conclusions:
    is_on_aest = not is_real(report.manifest)
    findings = []
    cautions = list(fit_cautions(report, tables))
    if is_on_aest:
        cautions += limits.draw_cautions(report, tables)
        cautions += fidelity_text.fidelity_cautions(report, tables)
    headlines = {}
    supported = supported_only(tables)
    leading_metrics = report.leading_metrics(tables)
    for dataset, metric in leading_metrics.items():
        grid = GridShape.of(report.manifest, dataset, metric)
        summary = rows_where(tables["summary"], dataset=dataset, metric=metric.name)
        findings += all_findings(Scope(report, supported, grid, dataset, metric))
        if is_on_aest:
            findings += limits.question_findings(report, dataset)
            findings += limits.support_findings(report, dataset, metric, summary)
            findings += fidelity_text.own_size_findings(report, tables, dataset)
            cautions += limits.support_cautions(dataset, metric.title, summary)
        else:
            findings += real_data.question_findings(report, dataset)
            cautions += real_data.ranking_cautions(report, dataset)
            cautions += limits.few_corner_cautions(dataset, grid, summary)
        cautions += score_cautions(report, supported, dataset, metric)
        headline = _headline(report, tables, dataset, metric, grid)
        if headline:
            headlines[dataset] = headline

    return Conclusions(
        findings,
        cautions,
        list(headlines.values()),
        overall_table(headlines, leading_metrics),
        fidelity=fidelity_text.fidelity_display(report, tables),
        more=_page_tables(tables, leading_metrics),
        limits=limits.design_limits(report),
    )


def _headline(
    report: ScoreReport, tables: Tables, dataset: str, metric: Metric, grid: GridShape
) -> DisplayTable | None:
    """The summary at the centre of the grid, if it has any."""
    rows = rows_where(tables["summary"], dataset=dataset, **grid.centre)
    if rows_where(rows, metric=metric.name)["mean"].isna().all():
        return None
    title = f"{dataset}, at {grid.name_of(grid.centre)}"
    if not rows_where(rows, metric=metric.name)["supported"].all():
        title += " (not supported by the data)"
    cover = limits.what_intervals_cover(report.manifest, dataset, metric)
    note = f"Means, ± half of 95% intervals {cover}."
    return replace(headline_table(report, title, rows, metric), note=note)


def _page_tables(tables: Tables, leading_metrics: dict[str, Metric]) -> list[DisplayTable]:
    shown = []
    for name, title in _PAGE_TABLES.items():
        parts = []
        for dataset, metric in leading_metrics.items():
            parts.append(rows_from(tables, name, dataset=dataset, metric=metric.name))
        if any(len(part) for part in parts):
            note = "The rows of the leading metric."
            shown.append(DisplayTable(f"{title} ({name}.csv)", pd.concat(parts), note))
    return shown
