"""Which figures a sweep has, with their names and captions."""

from collections.abc import Iterator
from functools import partial

from recoexp.evaluation.cells import FACTORS
from recoexp.evaluation.metrics import Metric
from recoexp.files import file_name
from recoexp.reporting import marks
from recoexp.reporting.canvas import PlannedFigure
from recoexp.reporting.frames import Tables, rows_from
from recoexp.reporting.scores import ScoreReport
from recoexp.studies.sweep.report.axes import TIME_TITLE, milliseconds
from recoexp.studies.sweep.report.grid_shape import GridShape
from recoexp.studies.sweep.report.limits import what_intervals_cover, what_lists_show
from recoexp.studies.sweep.report.line_plots import LinePlots
from recoexp.studies.sweep.report.tradeoff import tradeoff_figure
from recoexp.studies.sweep.report.winners_map import winners_map


def all_figures(report: ScoreReport, tables: Tables) -> list[PlannedFigure]:
    planned: list[PlannedFigure] = []
    for dataset, metric in report.leading_metrics(tables).items():
        planned += _error_figures(report, tables, dataset, metric)
        planned += _time_overview(report, tables, dataset)
        planned += _tradeoff(report, tables, dataset, metric)
    return planned


def _error_figures(
    report: ScoreReport, tables: Tables, dataset: str, metric: Metric
) -> Iterator[PlannedFigure]:
    grid = GridShape.of(report.manifest, dataset, metric)
    title = f"{dataset}: {metric.title}"
    summary = rows_from(tables, "summary", dataset=dataset, metric=metric.name)
    bars = f"Bars are 95% intervals {what_intervals_cover(report.manifest, dataset, metric)}."
    remarks = what_lists_show(report, dataset, metric)
    if not summary["supported"].all():
        remarks += " A hollow marker is in a cell that the data do not support."
    plots = LinePlots(
        summary=summary,
        methods=report.methods,
        grid=grid,
        title=title,
        y_title=marks.axis_title(metric),
    )
    caption = f"{title} against each factor. {bars}{remarks}"
    yield PlannedFigure(f"overview_{file_name(dataset)}", caption, plots.overview)

    winners = rows_from(tables, "winners", dataset=dataset, metric=metric.name)
    if not winners.empty:
        map_title = f"{dataset}: who leads where, by {metric.title}"
        caption = (
            f"{dataset}: the method with the best mean in each cell, and its lead over the next. "
            "Where the lead is uncertain, the tile is pale, and shows the other methods that may "
            f"be best at 95%.{remarks}"
        )
        draw = partial(winners_map, winners, report.methods, grid, map_title)
        yield PlannedFigure(f"winners_{file_name(dataset)}", caption, draw)

    if not grid.is_lines:
        for name, factor in FACTORS.items():
            caption = f"{title} against {factor.title}, across the grid. {bars}{remarks}"
            yield PlannedFigure(
                f"by_{name}_{file_name(dataset)}", caption, partial(plots.against, name)
            )


def _time_overview(report: ScoreReport, tables: Tables, dataset: str) -> Iterator[PlannedFigure]:
    times = rows_from(tables, "timings_summary", dataset=dataset, metric="seconds")
    if times.empty:
        return
    converted = {column: milliseconds(times[column]) for column in ("mean", "ci_low", "ci_high")}
    plots = LinePlots(
        summary=times.assign(**converted, supported=True),
        methods=report.methods,
        grid=GridShape.of(report.manifest, dataset),
        title=f"{dataset}: run time",
        y_title=TIME_TITLE,
        shows_time=True,
    )
    caption = f"{dataset}: run time against each factor. Bars are 95% intervals over the repeats."
    yield PlannedFigure(f"timings_overview_{file_name(dataset)}", caption, plots.overview)


def _tradeoff(
    report: ScoreReport, tables: Tables, dataset: str, metric: Metric
) -> Iterator[PlannedFigure]:
    rows = rows_from(tables, "timings_tradeoff", dataset=dataset, metric=metric.name)
    if rows.empty:
        return
    grid = GridShape.of(report.manifest, dataset, metric)
    title = f"{dataset}: {metric.title} against run time"
    caption = f"{title}. A ringed method is worth its cost: it beats every cheaper one."
    caption += what_lists_show(report, dataset, metric)
    draw = partial(tradeoff_figure, rows, report.methods, grid, metric, title)
    yield PlannedFigure(f"timings_tradeoff_{file_name(dataset)}", caption, draw)
