"""strata.csv and its figures: the scores in each level of a stratum."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from recoexp.arrays import Floats
from recoexp.evaluation.metrics import Metric
from recoexp.files import file_name
from recoexp.reporting.canvas import NORMAL, PlannedFigure
from recoexp.reporting.fonts import fitted
from recoexp.reporting.look import (
    Look,
    draw_intervals,
    in_parts,
    marker_only,
    part_name,
    text_height,
)
from recoexp.reporting.manifest import Manifest
from recoexp.reporting.method_text import observations
from recoexp.reporting.score_results import ScoreResults
from recoexp.statistics.intervals import with_interval
from recoexp.statistics.repeats import over_splits
from recoexp.statistics.rows import rows_where
from recoexp.studies.compare.records import CompareFit

FEWEST_TRUSTED = 30  # test ratings of a level in a split, or users if scores go by user

_KEY = ["dataset", "stratum", "level", "method", "metric"]
COLUMNS = [*_KEY, "count", "mean", "se", "ci_low", "ci_high", "repeats", "too_small"]

_TALLEST_BANDS = 5.8  # inches


def strata_table(manifest: Manifest, fits: list[CompareFit]) -> pd.DataFrame:
    """From those fits of one data set that enter a mean."""
    rows: list[dict[str, Any]] = []
    for fit in fits:
        split = fit.at.stored() | {"n_train": fit.record.n_train, "n_test": fit.record.n_test}
        for score in fit.record.strata:
            order = (
                manifest.config.strata.index(score.stratum),
                score.place,
                manifest.methods.index(fit.method),
                manifest.config.metrics.index(score.metric),
            )
            rows.append(split | dict(score) | {"method": fit.method, "order": order})
    scores = pd.DataFrame(sorted(rows, key=lambda row: row["order"]))
    table = over_splits(scores, _KEY, manifest.repeats[fits[0].at.dataset], manifest.config.holdout)

    # These means are over all splits, also those in which the level has no test rating.
    split_count = len({fit.at.repeat for fit in fits})
    sizes = scores.groupby(_KEY, sort=False)[["count", "observations"]].sum() / split_count
    table["count"] = sizes["count"].to_numpy()
    table["too_small"] = sizes["observations"].to_numpy() < FEWEST_TRUSTED
    return with_interval(table)[COLUMNS]


def figure_name(dataset: str, stratum: str) -> str:
    return f"strata_{file_name(dataset)}.{file_name(stratum)}"


def strata_figures(results: ScoreResults, dataset: str) -> list[PlannedFigure]:
    """A figure for each stratum, of its first metric. Levels that overfill a page are split off."""
    look = results.look
    planned = []
    for stratum, rows in results.rows("strata", dataset=dataset).groupby("stratum", sort=False):
        scored = set(rows.dropna(subset="mean")["metric"]) or set(rows["metric"])
        metric = next(metric for metric in results.manifest.metrics if metric.name in scored)
        name = figure_name(dataset, stratum)
        caption = (
            f"{look.name(dataset)}: {look.name.metric(metric)} by {stratum}, with 95% intervals."
        )
        caption += results.design.remark_on(dataset, metric)
        unit = observations(results.manifest, dataset, metric)
        rows = rows_where(rows, metric=metric.name)
        parts = in_parts(rows["level"].unique(), int(_TALLEST_BANDS / _band_height(look, rows)))
        for number, levels in enumerate(parts, 1):
            draw = partial(_strata_figure, look, rows[rows["level"].isin(levels)], metric, unit)
            planned.append(PlannedFigure(part_name(name, number), caption, draw))
    return planned


def _level_labels(look: Look, rows: pd.DataFrame) -> list[str]:
    levels = rows.drop_duplicates("level").itertuples()
    return look.row_labels(f"{row.level} ({row.count:,.0f})" for row in levels)


def _band_height(look: Look, rows: pd.DataFrame) -> float:
    tallest = max(text_height(label, NORMAL) for label in _level_labels(look, rows))
    return max(tallest + 0.07, 0.055 * rows["method"].nunique() + 0.08)


def _strata_figure(look: Look, rows: pd.DataFrame, metric: Metric, unit: str) -> Figure:
    """A horizontal band for each level, in which each method has its own height.

    `unit` says what the intervals take as independent: "ratings" or "users".
    """
    levels = pd.Index(rows["level"].unique())
    shown = [label for label in look.styles if label in set(rows["method"])]
    handles = look.handles(shown, linestyle="none")
    if rows["too_small"].any():
        hollow = marker_only({"marker": "o", "color": "black"}, markerfacecolor="white")
        handles.append(Line2D([], [], label=f"under {FEWEST_TRUSTED} {unit}", **hollow))
    first = rows.iloc[0]
    figure = look.figure(
        0.6 + len(levels) * _band_height(look, rows),
        f"{look.name(first['dataset'])}, by {first['stratum']}",
        handles,
    )
    axes = figure.subplots()
    for slot, label in enumerate(shown):
        of_method = rows[rows["method"] == label]
        offset = 0.8 * ((slot + 0.5) / len(shown) - 0.5)
        _draw_method(
            axes, of_method, levels.get_indexer(of_method["level"]) + offset, look.styles[label]
        )

    # A small level's interval can be very wide, so it may run off the plot.
    trusted = rows[~rows["too_small"]]
    ends = pd.concat([rows["mean"], trusted["ci_low"], trusted["ci_high"]])
    span = ends.max() - ends.min()
    if span > 0:
        axes.set_xlim(ends.min() - 0.08 * span, ends.max() + 0.08 * span)
    _label_bands(axes, _level_labels(look, rows))
    counted = "users" if metric.on == "lists" else "test ratings"
    axis = f"{look.axis_title(metric)}; in brackets, the {counted} in a split"
    axes.set_xlabel(fitted(axis, 0.6 * look.width, NORMAL))
    axes.xaxis.set_major_locator(MaxNLocator(int(look.width) + 1, steps=[1, 2, 5, 10]))
    return figure


def _draw_method(axes: Axes, rows: pd.DataFrame, positions: Floats, style: dict[str, Any]) -> None:
    """Draw one method's mean and interval in each level. A small level's marker is hollow."""
    colour = style["color"]
    draw_intervals(axes, positions, rows["ci_low"], rows["ci_high"], colour, horizontal=True)
    for too_small, face in ((False, colour), (True, "white")):
        chosen = (rows["too_small"] == too_small).to_numpy()
        marker = marker_only(style, markersize=3.5, markerfacecolor=face)
        axes.plot(rows["mean"][chosen], positions[chosen], **marker)


def _label_bands(axes: Axes, labels: list[str]) -> None:
    """Name each level, and draw lines between the levels."""
    axes.set_yticks(range(len(labels)), labels, size=NORMAL)
    axes.set_yticks(np.arange(len(labels) - 1) + 0.5, minor=True)
    axes.tick_params(axis="y", which="both", length=0)
    axes.grid(False, axis="y")
    axes.grid(True, axis="y", which="minor", color="0.8")
    axes.set_ylim(len(labels) - 0.5, -0.5)
