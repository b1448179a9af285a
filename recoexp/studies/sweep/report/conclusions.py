"""Gathering a sweep's findings, its cautions, and the tables that are shown with them."""

import pandas as pd

from recoexp import wording
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.cautions import fit_cautions, score_cautions
from recoexp.reporting.frames import Tables, rows_from, rows_where
from recoexp.reporting.report import Conclusions, DisplayTable
from recoexp.reporting.scores import ScoreReport, headline_table
from recoexp.studies.sweep.report.fidelity import (
    absent_fidelity_cautions,
    fidelity_display,
    poor_fidelity_cautions,
)
from recoexp.studies.sweep.report.findings import Findings
from recoexp.studies.sweep.report.grid_shape import GridShape

# The title of each table that only the page shows.
_PAGE_TABLES = {
    "factors": "The effect of each factor",
    "effects": "The effect of each step",
    "laws": "Scaling laws",
    "winners": "Who wins where",
    "summary": "Every cell",
}


def draw_conclusions(report: ScoreReport, tables: Tables) -> Conclusions:
    cautions = [*fit_cautions(report, tables), *absent_fidelity_cautions(tables)]
    fidelity = rows_from(tables, "fidelity")
    shown_fidelity = None
    if not fidelity.empty:
        shown_fidelity = fidelity_display(fidelity)
        cautions += poor_fidelity_cautions(fidelity, report.config["completion"]["noise"])

    findings = []
    headlines = []
    leading_metrics = report.leading_metrics(tables)
    for dataset, metric in leading_metrics.items():
        grid = GridShape.of(report.config["grid"], needs_hidden=metric.needs_hidden)
        findings += Findings(report, tables, grid, dataset, metric).sentences()
        cautions += score_cautions(report, tables, dataset, metric)
        at_centre = rows_where(tables["summary"], dataset=dataset, **grid.centre)
        if not at_centre.empty:
            title = f"{dataset}, at {wording.point(**grid.centre)}"
            headlines.append(headline_table(title, at_centre, metric))

    more = _page_tables(tables, leading_metrics)
    return Conclusions(findings, cautions, headlines, shown_fidelity, more)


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
