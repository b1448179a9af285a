"""The map of which method leads in which cell, and by how much."""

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
from recoexp.reporting.look import Look, in_parts
from recoexp.statistics.rows import rows_where
from recoexp.studies.sweep.report.grid_shape import GridShape

# In inches. A narrower tile has no room for its lead, and a much narrower one for the others.
_TILE_WIDTH, _TILE_HEIGHT = 0.52, 0.32
_AROUND_A_PANEL = 0.6
_TALLEST_PANELS = 6.3
_OWN_SIZE: dict[str, Any] = {"fill": False, "linewidth": 2, "edgecolor": "black", "clip_on": False}


class _Panel(NamedTuple):
    fixed: dict[str, float]  # the values of the axes that are on neither axis
    x_axis: str
    y_axis: str | None  # None for a single row of tiles


class _Marker(NamedTuple):
    x: float
    y: float
    area: float
    is_hollow: bool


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


def winners_map(
    look: Look, grid: GridShape, winners: pd.DataFrame, panels: list[_Panel], title: str
) -> Figure:
    """A tile for each cell, with its leader's marker and lead, and the others that may be best."""
    handles = [
        *look.handles(winners["method"], linestyle="none", markersize=5),
        Patch(label="significant lead", **_tile_style("0.2", "winner", is_supported=True)),
        Patch(label="uncertain lead", **_tile_style("0.2", "best", is_supported=True)),
    ]
    if not winners["supported"].all():
        style = _tile_style("0.2", "best", is_supported=False)
        handles.append(Patch(label="not supported", **style))
    if not rows_where(winners, **grid.own).empty:
        handles.append(Patch(label="the data's own size", **_OWN_SIZE))

    columns, tile_width, height = _sizes(look, grid, len(panels))
    rows = math.ceil(len(panels) / columns)
    figure = look.figure(rows * height, title, handles)
    for number, panel in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, number)
        in_panel = rows_where(winners, **panel.fixed)
        _draw_tiles(axes, in_panel, look, grid, panel, zoom=min(1, tile_width / _TILE_WIDTH))
        _label_panel(axes, grid, panel, tile_width)
    return figure


def _draw_tiles(
    axes: Axes, winners: pd.DataFrame, look: Look, grid: GridShape, panel: _Panel, zoom: float
) -> None:
    leader_area = (6.5 * min(1, 2 * zoom)) ** 2
    markers: dict[str, list[_Marker]] = {}
    for _, rows in winners.groupby(list(AXES)):
        best = rows.iloc[0]
        x = grid.values[panel.x_axis].index(best[panel.x_axis])
        y = 0
        if panel.y_axis:
            y = grid.values[panel.y_axis].index(best[panel.y_axis])

        is_supported = bool(best["supported"])
        colour = look.styles[best["method"]]["color"]
        tile_style = _tile_style(colour, best["standing"], is_supported=is_supported)
        axes.add_artist(Rectangle((x - 0.47, y - 0.47), 0.94, 0.94, **tile_style))
        if best[list(AXES)].to_dict() == grid.own:
            axes.add_artist(Rectangle((x - 0.47, y - 0.47), 0.94, 0.94, **_OWN_SIZE))
        if not is_supported:
            markers.setdefault(best["method"], []).append(_Marker(x, y, leader_area, True))
            continue

        # The leader and its lead fill the tile, or its upper part if others may be best.
        top = y if len(rows) == 1 else y + 0.19
        shows_lead = zoom > 0.9 and pd.notna(best["lead"])
        left = x - 0.28 if shows_lead else x
        markers.setdefault(best["method"], []).append(_Marker(left, top, leader_area, False))
        if shows_lead:
            lead = _lead_text(best["lead"])
            axes.text(x + 0.42, top, lead, ha="right", va="center_baseline", size=SMALL)
        others = rows["method"].iloc[1:]
        for label, marker in zip(others, _small_markers(x, y, len(others), zoom), strict=True):
            markers.setdefault(label, []).append(marker)

    # One call for each method is far quicker than one for each marker.
    for label, its_markers in markers.items():
        style = look.styles[label]
        xs, ys, areas, hollow = zip(*its_markers, strict=True)
        faces = ["white" if is_hollow else style["color"] for is_hollow in hollow]
        axes.scatter(
            xs,
            ys,
            areas,
            facecolors=faces,
            edgecolors=style["color"],
            marker=style["marker"],
            linewidths=0.6,
            zorder=3,
        )


def _tile_style(colour: str, standing: str, *, is_supported: bool) -> dict[str, Any]:
    if not is_supported:
        return {"facecolor": "white", "edgecolor": "0.6", "linestyle": "dotted"}
    if standing == "winner":
        return {"facecolor": to_rgba(colour, 0.4), "edgecolor": "black", "linewidth": 0.7}
    return {"facecolor": to_rgba(colour, 0.1), "edgecolor": "0.75"}


def _lead_text(lead: float) -> str:
    if lead < 0.0005:
        return "≈0%"
    if lead < 0.0995:
        return f"{lead:.1%}"
    return f"{lead:.0%}"


def _small_markers(x: int, y: int, count: int, zoom: float) -> list[_Marker]:
    """Arrange this many markers in reading order, in the lower part of the tile at (x, y)."""
    per_row = max(5, math.ceil(math.sqrt(3 * count)))
    rows = math.ceil(count / per_row)
    step = 0.85 / per_row
    markers = []
    for position in range(count):
        row, column = divmod(position, per_row)
        right = column - (min(per_row, count) - 1) / 2
        up = (rows - 1) / 2 - row
        markers.append(
            _Marker(x + step * right, y - 0.24 + 1.5 * step * up, (zoom * 19 / per_row) ** 2, False)
        )
    return markers


def _label_panel(axes: Axes, grid: GridShape, panel: _Panel, tile_width: float) -> None:
    axes.set_title(wording.point(**panel.fixed))
    x_values = grid.values[panel.x_axis]
    labels = [wording.level(value) for value in x_values]
    is_crowded = text_width("\n".join(labels), SMALL) > 0.9 * tile_width
    axes.set_xticks(range(len(x_values)), labels, rotation=90 if is_crowded else 0)
    axes.set(xlim=(-0.5, len(x_values) - 0.5), xlabel=AXES[panel.x_axis].title.capitalize())
    if panel.y_axis:
        y_values = grid.values[panel.y_axis]
        axes.set_yticks(range(len(y_values)), [wording.level(value) for value in y_values])
        axes.set(ylim=(-0.5, len(y_values) - 0.5), ylabel=AXES[panel.y_axis].title.capitalize())
    else:
        axes.set(ylim=(-0.5, 0.5), yticks=[])
    axes.tick_params(length=0)
    axes.grid(False)
    axes.spines[:].set_visible(False)
