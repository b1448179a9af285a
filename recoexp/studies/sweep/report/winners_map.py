"""The map of which method leads in which cell, and by how much."""

import math
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from recoexp import wording
from recoexp.evaluation.cells import FACTORS
from recoexp.reporting import marks
from recoexp.reporting.canvas import wrapped
from recoexp.reporting.frames import rows_where
from recoexp.studies.sweep.report.grid_shape import GridShape

_TILE_INCHES = 0.72
_MOST_INCHES = 16  # tiles shrink so that all of them fit in this width and height
_OWN_SIZE: dict[str, Any] = {"fill": False, "linewidth": 3, "edgecolor": "black", "clip_on": False}


class _Panel(NamedTuple):
    fixed: dict[str, float]  # the values of the factors that are on neither axis
    x_factor: str
    y_factor: str | None  # None for a single row of tiles


class _Marker(NamedTuple):
    x: float
    y: float
    area: float
    is_hollow: bool


def winners_map(winners: pd.DataFrame, methods: list[str], grid: GridShape, title: str) -> Figure:
    """A tile for each cell, with its leader's marker and lead, and the others that may be best."""
    handles = [
        *marks.method_handles(methods, winners["method"], linestyle="none"),
        Patch(label="sure lead", **_tile_style("0.2", "winner", is_supported=True)),
        Patch(label="uncertain lead", **_tile_style("0.2", "best", is_supported=True)),
    ]
    if not winners["supported"].all():
        handles.append(
            Patch(label="not supported", **_tile_style("0.2", "best", is_supported=False))
        )
    if not rows_where(winners, **grid.own).empty:
        handles.append(Patch(label="the data's own size", **_OWN_SIZE))
    if grid.is_lines:
        panels = [_Panel(grid.held_fixed(factor), factor, None) for factor in FACTORS]
        columns = 1
        tiles_across = max(len(values) for values in grid.values.values())
        tiles_down = 1
    else:
        panels = [_Panel({"density": value}, "m", "n") for value in grid.values["density"]]
        columns = math.ceil(math.sqrt(len(panels)))
        tiles_across = len(grid.values["m"])
        tiles_down = len(grid.values["n"])
    rows = math.ceil(len(panels) / columns)

    tile = min(_TILE_INCHES, _MOST_INCHES / max(columns * tiles_across, rows * tiles_down))
    width = max(6.5, columns * (tiles_across * tile * 1.2 + 0.9))
    height = rows * (tiles_down * tile + 0.9) + 0.5 + marks.legend_shape(handles, width).height
    figure = Figure(figsize=(width, height), layout="constrained")
    for number, panel in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, number)
        in_panel = rows_where(winners, **panel.fixed)
        _draw_tiles(axes, in_panel, methods, grid, panel, zoom=tile / _TILE_INCHES)
        _label_panel(axes, grid, panel)
    figure.suptitle(wrapped(title, int(width * 9)))
    marks.add_legend(figure, handles, "outside lower center")
    return figure


def _draw_tiles(
    axes: Axes,
    winners: pd.DataFrame,
    methods: list[str],
    grid: GridShape,
    panel: _Panel,
    zoom: float,
) -> None:
    markers: dict[str, list[_Marker]] = {}
    for _, rows in winners.groupby(list(FACTORS)):
        best = rows.iloc[0]
        x = grid.values[panel.x_factor].index(best[panel.x_factor])
        y = 0
        if panel.y_factor:
            y = grid.values[panel.y_factor].index(best[panel.y_factor])

        is_supported = bool(best["supported"])
        colour = marks.method_style(methods, best["method"])["color"]
        tile_style = _tile_style(colour, best["standing"], is_supported=is_supported)
        axes.add_artist(Rectangle((x - 0.47, y - 0.47), 0.94, 0.94, **tile_style))
        if best[list(FACTORS)].to_dict() == grid.own:
            axes.add_artist(Rectangle((x - 0.47, y - 0.47), 0.94, 0.94, **_OWN_SIZE))
        if not is_supported:
            markers.setdefault(best["method"], []).append(_Marker(x, y, (zoom * 11) ** 2, True))
            continue

        # The leader and its lead fill the tile, or its upper part if others may be best.
        top = y if len(rows) == 1 else y + 0.17
        markers.setdefault(best["method"], []).append(
            _Marker(x - 0.26, top, (zoom * 11) ** 2, False)
        )
        if pd.notna(best["lead"]):
            axes.text(
                x + 0.42,
                top,
                _lead_text(best["lead"]),
                ha="right",
                va="center_baseline",
                size=9 * zoom,
            )
        others = rows["method"].iloc[1:]
        for label, marker in zip(others, _small_markers(x, y, len(others), zoom), strict=True):
            markers.setdefault(label, []).append(marker)

    # One call for each method is far quicker than one for each marker.
    for label, its_markers in markers.items():
        style = marks.method_style(methods, label)
        xs, ys, areas, hollow = zip(*its_markers, strict=True)
        faces = ["white" if is_hollow else style["color"] for is_hollow in hollow]
        axes.scatter(
            xs,
            ys,
            areas,
            facecolors=faces,
            edgecolors=style["color"],
            marker=style["marker"],
            zorder=3,
        )


def _tile_style(colour: str, standing: str, *, is_supported: bool) -> dict[str, Any]:
    if not is_supported:
        return {"facecolor": "white", "edgecolor": "0.6", "linestyle": "dotted"}
    if standing == "winner":
        return {"facecolor": to_rgba(colour, 0.4), "edgecolor": "black"}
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
            _Marker(x + step * right, y - 0.24 + step * up, (zoom * 26 / per_row) ** 2, False)
        )
    return markers


def _label_panel(axes: Axes, grid: GridShape, panel: _Panel) -> None:
    axes.set_title(wording.point(**panel.fixed))
    x_values = grid.values[panel.x_factor]
    axes.set_xticks(range(len(x_values)), [wording.level(value) for value in x_values])
    axes.set(xlim=(-0.5, len(x_values) - 0.5), xlabel=FACTORS[panel.x_factor].title.capitalize())
    if panel.y_factor:
        y_values = grid.values[panel.y_factor]
        axes.set_yticks(range(len(y_values)), [wording.level(value) for value in y_values])
        axes.set(
            ylim=(-0.5, len(y_values) - 0.5), ylabel=FACTORS[panel.y_factor].title.capitalize()
        )
    else:
        axes.set(ylim=(-0.5, 0.5), yticks=[])
    axes.tick_params(length=0)
    axes.grid(False)
    axes.spines[:].set_visible(False)
