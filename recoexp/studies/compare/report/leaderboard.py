"""The leaderboard's figure: each method's score, and its paired difference from the best."""

from dataclasses import replace
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from recoexp import wording
from recoexp.evaluation.metrics import Metric
from recoexp.files import file_name
from recoexp.reporting.canvas import NORMAL, SMALL, PlannedFigure
from recoexp.reporting.display import SECONDS, DeclaredFigure, Names
from recoexp.reporting.fonts import fitted
from recoexp.reporting.look import Look, draw_intervals, marker_only, methods_on_scale, text_height
from recoexp.reporting.score_results import ScoreResults
from recoexp.reporting.styles import Style
from recoexp.statistics.pairs import best_first, needed_difference, ordered_pairs, relative_to
from recoexp.statistics.rows import rows_where

_STANDINGS = {"winner": "beats all", "best": "best mean", "tied": "tied"}


def leaderboard_figure(results: ScoreResults, dataset: str, metric: Metric) -> PlannedFigure:
    look = results.look
    rows = results.rows("leaderboard", dataset=dataset)
    best = look.name(rows["method"].iloc[0])
    pairs = ordered_pairs(results.rows("pairs", dataset=dataset, metric=metric.name))
    differences = rows_where(pairs, other=rows["method"].iloc[0]).dropna(subset="difference")
    differences = differences.assign(needed=needed_difference(differences))
    caption = (
        f"{look.name(dataset)}: each method's {look.name.metric(metric)}, with its 95% interval."
    )
    if not differences.empty:
        caption += (
            f" The second panel has its paired difference from {best}, without the sampling "
            "error that they share. A thick bar is the 95% interval. The thin one allows for the "
            f"number of methods, and misses 0 where {best} beats that method. One that is tied may "
            "be best."
        )
    caption += results.design.remark_on(dataset, metric)
    if results.tuned:
        caption += " Only the methods that say so were tuned."
        tuned = {label: f"{look.name(label)} (tuned)" for label in results.tuned}
        look = replace(look, name=Names(look.name.given | tuned))
    draw = partial(_leaderboard, look, rows, differences, metric)
    return PlannedFigure(f"leaderboard_{file_name(dataset)}", caption, draw, "main", dataset)


def declared_figure(
    results: ScoreResults, declared: DeclaredFigure, datasets: list[str]
) -> PlannedFigure | None:
    """Of the scores, of the run times, or of the scores relative to one method's."""
    look = results.look.with_width(declared.width)
    name = declared.metric or results.config.metrics[0]
    axis, remark = "CPU seconds to fit and predict", ""
    if name != SECONDS:
        metric = Metric.named(name)
        axis, remark = look.axis_title(metric), results.design.remark_on(datasets[0], metric)
        if declared.relative_to:
            axis = f"{look.name.metric(metric)} relative to {look.name(declared.relative_to)}"
    panels = {dataset: _declared_rows(results, declared, dataset, name) for dataset in datasets}
    panels = {dataset: rows for dataset, rows in panels.items() if not rows.empty}
    if not panels:
        return None
    bars = "paired 95% intervals" if declared.relative_to else "95% intervals"
    caption = f"{look.name.listed(panels)}: {axis}, with {bars}.{remark}"
    return PlannedFigure(declared.name, caption, partial(_declared, look, panels, axis, declared))


def _declared_rows(
    results: ScoreResults, declared: DeclaredFigure, dataset: str, metric: str
) -> pd.DataFrame:
    if metric == SECONDS:
        rows = results.rows("timings_summary", dataset=dataset).sort_values("mean")
    else:
        rows = results.rows("summary", dataset=dataset, metric=metric)
        if declared.relative_to:
            pairs = results.rows("pairs", dataset=dataset, metric=metric)
            rows = relative_to(declared.relative_to, rows, pairs)
            rows = rows.assign(mean=rows["share"], ci_low=rows["low"], ci_high=rows["high"])
        rows = best_first(rows, Metric.named(metric))
    is_shown = rows["method"].isin(declared.methods or results.manifest.methods)
    return rows[is_shown].dropna(subset="mean")


def _declared(
    look: Look, panels: dict[str, pd.DataFrame], axis: str, declared: DeclaredFigure
) -> Figure:
    down, across = look.arrangement(len(panels))
    height = max(_panel_height(look, rows) for rows in panels.values())
    figure = look.figure(down * height, look.name.listed(panels) if len(panels) == 1 else "")
    for number, (dataset, rows) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(down, across, number)
        _draw_scores(axes, look, rows, fitted(axis, 0.6 * look.width / across, NORMAL))
        if len(panels) > 1:
            axes.set_title(
                fitted(look.name(dataset), 0.6 * look.width / across, NORMAL), size=NORMAL
            )
        if declared.metric == SECONDS:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.tick_params(axis="x", which="minor", labelbottom=False)
        elif declared.relative_to:
            axes.axvline(0, color="black", linewidth=0.8)
            axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _leaderboard(
    look: Look, rows: pd.DataFrame, differences: pd.DataFrame, metric: Metric
) -> Figure:
    count = 1 if differences.empty else 2
    down, across = (count, 1) if look.is_narrow else (1, count)
    title = f"{look.name(rows['dataset'].iloc[0])}: leaderboard"
    figure = look.figure(down * _panel_height(look, rows), title)
    panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    room = 0.6 * look.width / across
    _draw_scores(panels[0], look, rows, fitted(look.axis_title(metric), room, NORMAL))
    standings = [_STANDINGS.get(standing, "") for standing in rows["standing"]]
    _write_beside(panels[0], [wording.number(mean) for mean in rows["mean"]])
    if not differences.empty:
        _draw_differences(panels[1], look, list(rows["method"]), differences)
        best = look.name(rows["method"].iloc[0])
        panels[1].set_xlabel(fitted(f"Paired difference from {best}", room, NORMAL))
        _write_beside(panels[1], standings)
    return figure


def _panel_height(look: Look, rows: pd.DataFrame) -> float:
    labels = look.row_labels(map(look.name, rows["method"]))
    return 0.65 + len(rows) * (0.07 + max(text_height(label, NORMAL) for label in labels))


def _write_beside(axes: Axes, notes: list[str]) -> None:
    right = axes.secondary_yaxis("right")
    right.set_yticks(range(len(notes)), notes)
    right.tick_params(length=0)
    right.spines["right"].set_visible(False)


def _draw_scores(axes: Axes, look: Look, rows: pd.DataFrame, axis: str) -> None:
    for position, row in enumerate(rows.itertuples()):
        style = look.styles[row.method]
        draw_intervals(
            axes, [position], [row.ci_low], [row.ci_high], style["color"], horizontal=True
        )
        axes.plot([row.mean], [position], **marker_only(style))
    axes.set_yticks(range(len(rows)), look.row_labels(map(look.name, rows["method"])), size=NORMAL)
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=axis)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))


def _draw_differences(axes: Axes, look: Look, order: list[str], differences: pd.DataFrame) -> None:
    """A method that is far behind gets only its number, so that the rest can be read."""
    axes.axvline(0, color="black", linewidth=0.8)
    distances = differences.assign(mean=differences["difference"].abs(), ci_low=0)
    distances["ci_high"] = distances["mean"] + distances["needed"]
    on_scale = methods_on_scale(distances, higher_is_better=False)
    on_scale += list(
        differences["method"][differences["difference"].abs() <= differences["needed"]]
    )
    for row in differences.itertuples():
        position = order.index(row.method)
        style = look.styles[row.method]
        if row.method not in on_scale:
            text = wording.number(row.difference, 2).replace("-", "−")
            x, side, text = (
                (1, "right", f"+{text} →") if row.difference > 0 else (0, "left", f"← {text}")
            )
            place: Style = {"transform": axes.get_yaxis_transform(), "ha": side, "va": "center"}
            axes.text(x, position, text, size=SMALL, color=style["color"], **place)
            continue
        low, high = row.difference - row.needed, row.difference + row.needed
        draw_intervals(axes, [position], [low], [high], style["color"], horizontal=True)
        bar = {"color": style["color"], "linewidth": 2.2, "solid_capstyle": "butt"}
        axes.plot([row.ci_low, row.ci_high], [position, position], **bar)
        axes.plot([row.difference], [position], **marker_only(style, markersize=4))
    axes.tick_params(axis="y", length=0, labelsize=NORMAL)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
