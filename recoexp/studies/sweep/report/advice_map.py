"""The map of advice.csv: where the baseline suffices, where a method leads, and by how much."""

import math
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from recoexp import wording
from recoexp.evaluation.cells import AXES
from recoexp.reporting.canvas import SMALL
from recoexp.reporting.fonts import text_width
from recoexp.reporting.look import Look, in_parts, marker_only
from recoexp.statistics.rows import rows_where
from recoexp.studies.sweep.report.grid_shape import GridShape

# In inches. A narrower tile has no room for its gain.
_TILE_WIDTH, _TILE_HEIGHT = 0.52, 0.32
_AROUND_A_PANEL = 0.6
_TALLEST_PANELS = 6.3
_OWN_SIZE: dict[str, Any] = {"fill": False, "linewidth": 2, "edgecolor": "black", "clip_on": False}
_SUFFICES: dict[str, Any] = {"facecolor": "0.88", "edgecolor": "0.88"}
_UNDECIDED: dict[str, Any] = {"facecolor": "white", "edgecolor": "0.6"}
_UNSUPPORTED: dict[str, Any] = _UNDECIDED | {"linestyle": "dotted"}


class _Panel(NamedTuple):
    fixed: dict[str, float]  # the values of the axes that are on neither axis
    x_axis: str
    y_axis: str | None  # None for a single row of tiles


def map_parts(look: Look, grid: GridShape) -> list[list[_Panel]]:
    """The map's panels, in as many figures as keep each within a page."""
    if grid.is_lines:
        return [[_Panel(grid.held_fixed(axis), axis, None) for axis in AXES]]
    panels = [_Panel({"density": value}, "m", "n") for value in grid.values["density"]]
    columns, _, height = _sizes(look, grid, len(panels))
    return in_parts(panels, columns * max(1, int(_TALLEST_PANELS / height)))


def _sizes(look: Look, grid: GridShape, panel_count: int) -> tuple[int, float, float]:
    """The number of panels side by side, a tile's width, and a panel's height with its labels."""
    across, down = len(grid.values["m"]), len(grid.values["n"])
    columns = int(look.width / (across * _TILE_WIDTH + _AROUND_A_PANEL))
    columns = max(1, min(columns, math.ceil(math.sqrt(panel_count))))
    if grid.is_lines:
        across, down, columns = max(map(len, grid.values.values())), 1, 1
    height = min(down * _TILE_HEIGHT + _AROUND_A_PANEL, _TALLEST_PANELS)
    return columns, (look.width / columns - _AROUND_A_PANEL) / across, height


def advice_map(
    look: Look,
    grid: GridShape,
    cells: pd.DataFrame,
    baseline: str,
    panels: list[_Panel],
    title: str,
) -> Figure:
    """`cells` has the rows of advice.csv, as `Scope.advice` gives them."""
    handles: list[Any] = []
    if not rows_where(cells, reason="baseline_suffices").empty:
        handles.append(Patch(label=f"{look.name(baseline)} suffices", **_SUFFICES))
    for handle in look.handles(rows_where(cells, reason="leads")["use"], linestyle="none"):
        handle.set(label=f"{handle.get_label()} leads", markersize=5)
        handles.append(handle)
    if not rows_where(cells, reason="undecided", supported=True).empty:
        is_beaten = rows_where(cells, reason="undecided")["beats"].any()
        label = "undecided (with a gain: which method has it)" if is_beaten else "undecided"
        handles.append(Patch(label=label, **_UNDECIDED))
    if not cells["supported"].all():
        handles.append(Patch(label="not supported", **_UNSUPPORTED))
    if not rows_where(cells, **grid.own).empty:
        handles.append(Patch(label="the data's own size", **_OWN_SIZE))

    columns, tile_width, height = _sizes(look, grid, len(panels))
    rows = math.ceil(len(panels) / columns)
    figure = look.figure(rows * height, title, handles)
    for number, panel in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, number)
        for _, cell in rows_where(cells, **panel.fixed).iterrows():
            x = grid.values[panel.x_axis].index(cell[panel.x_axis])
            y = grid.values[panel.y_axis].index(cell[panel.y_axis]) if panel.y_axis else 0
            _draw_tile(axes, look, cell, x, y, zoom=min(1, tile_width / _TILE_WIDTH))
            if cell[list(AXES)].to_dict() == grid.own:
                axes.add_artist(Rectangle((x - 0.47, y - 0.47), 0.94, 0.94, **_OWN_SIZE))
        _label_panel(axes, grid, panel, tile_width)
    return figure


def _draw_tile(axes: Axes, look: Look, cell: pd.Series, x: int, y: int, zoom: float) -> None:
    style = _UNDECIDED if cell["supported"] else _UNSUPPORTED
    has_gain = zoom > 0.9 and cell["beats"]
    sign_at = x - 0.28 if has_gain else x
    if cell["reason"] == "baseline_suffices":
        style = _SUFFICES
    elif cell["reason"] == "leads":
        method = marker_only(look.styles[cell["use"]], markersize=min(6, 12 * zoom))
        style = {"facecolor": to_rgba(method["color"], 0.35), "edgecolor": "none"}
        axes.plot([sign_at], [y], **method)
    elif cell["supported"]:
        axes.text(sign_at, y, "?", ha="center", va="center_baseline", size=SMALL, color="0.4")
    if has_gain:
        gain = f"{cell['gain']:.1%}" if cell["gain"] < 0.0995 else f"{cell['gain']:.0%}"
        axes.text(x + 0.42, y, gain, ha="right", va="center_baseline", size=SMALL)
    axes.add_artist(Rectangle((x - 0.47, y - 0.47), 0.94, 0.94, **style))


def _label_panel(axes: Axes, grid: GridShape, panel: _Panel, tile_width: float) -> None:
    axes.set_title(wording.point(**panel.fixed))
    x_values = grid.values[panel.x_axis]
    labels = grid.labels(panel.x_axis)
    is_crowded = text_width("\n".join(labels), SMALL) > 0.9 * tile_width
    axes.set_xticks(range(len(x_values)), labels, rotation=90 if is_crowded else 0)
    axes.set(xlim=(-0.5, len(x_values) - 0.5), xlabel=grid.title(panel.x_axis))
    if panel.y_axis:
        y_values = grid.values[panel.y_axis]
        axes.set_yticks(range(len(y_values)), grid.labels(panel.y_axis))
        axes.set(ylim=(-0.5, len(y_values) - 0.5), ylabel=grid.title(panel.y_axis))
    else:
        axes.set(ylim=(-0.5, 0.5), yticks=[])
    axes.tick_params(length=0)
    axes.grid(False)
    axes.spines[:].set_visible(False)
