"""The curve of a feature selection."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from recoexp.evaluation.metrics import Metric
from recoexp.reporting import marks
from recoexp.reporting.canvas import wrapped

_MOST_NAMED = 40
_LONGEST_NAME = 30


def selection_figure(rows: pd.DataFrame, metric: Metric, rank_on: str) -> Figure:
    figure = Figure(figsize=(8, 6), layout="constrained")
    axes = figure.subplots()
    best, smallest = (rows[rows[column]].iloc[0] for column in ("best", "within_one_se"))
    limit = best["mean"] + best["se"] * (-1 if metric.higher_is_better else 1)
    marks.draw_intervals(axes, rows["size"], rows["ci_low"], rows["ci_high"], "0.55")
    keys = axes.plot(
        rows["size"], rows["mean"], "o-", color="#0072B2", label="mean, with its 95% interval"
    )
    if pd.notna(limit):
        label = "one standard error from the best"
        keys.append(axes.axhline(limit, color="0.3", linestyle="--", linewidth=1, label=label))
    for row, name, marker, size, colour in (
        (best, "best", "o", 11, "black"),
        (smallest, "smallest within one standard error", "s", 15, "#D55E00"),
    ):
        label = f"{name}: {row['size']}"
        keys += axes.plot(
            row["size"], row["mean"], marker, ms=size, mfc="none", mew=1.6, c=colour, label=label
        )
    _name_sizes(axes, rows)
    axes.set_ylabel(marks.axis_title(metric))
    where = "all rows" if rank_on == "all" else "each training set"
    figure.suptitle(wrapped(f"{best['dataset']}: features ordered by p-value on {where}", 75))
    marks.add_legend(figure, keys, "outside lower center")
    return figure


def _name_sizes(axes: Axes, rows: pd.DataFrame) -> None:
    if len(rows) > _MOST_NAMED or not rows["added"].all():
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel("Number of features")
        return
    half = _LONGEST_NAME // 2
    names = [
        f"{name if len(name) <= _LONGEST_NAME else f'{name[:half]}…{name[-half:]}'} ({size})"
        for name, size in zip(rows["added"], rows["size"], strict=True)
    ]
    axes.set_xticks(rows["size"], names, rotation=55, ha="right", rotation_mode="anchor", size=9)
    axes.set_xlabel("Last feature added, in the order on all rows (number of features)")
