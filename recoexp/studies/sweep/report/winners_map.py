"""The map of which method wins in which cell."""

import math
from typing import NamedTuple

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


class _Panel(NamedTuple):
    fixed: dict[str, float]  # the values of the factors that are on neither axis
    x_factor: str
    y_factor: str | None  # None for a single row of tiles


class _Marker(NamedTuple):
    x: float
    y: float
    area: float


def winners_map(winners: pd.DataFrame, methods: list[str], grid: GridShape, title: str) -> Figure:
    """A tile for each cell: shaded with its winner's marker, or white with those of a tie."""
    handles = [
        *marks.method_handles(methods, winners["method"], linestyle="none"),
        Patch(facecolor="0.75", edgecolor="black", label="beats all others"),
        Patch(facecolor="white", edgecolor="0.7", label="tie, best mean first"),
    ]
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

        has_winner = best["standing"] == "winner"
        tile = Rectangle((x - 0.47, y - 0.47), 0.94, 0.94, facecolor="white", edgecolor="0.7")
        if has_winner:
            colour = marks.method_style(methods, best["method"])["color"]
            tile.set(facecolor=to_rgba(colour, 0.35), edgecolor="black")
        axes.add_artist(tile)
        in_tile = _markers_in_tile(x, y, len(rows), zoom, has_winner=has_winner)
        for label, marker in zip(rows["method"], in_tile, strict=True):
            markers.setdefault(label, []).append(marker)

    # One call for each method is far quicker than one for each marker.
    for label, its_markers in markers.items():
        style = marks.method_style(methods, label)
        xs, ys, areas = zip(*its_markers, strict=True)
        axes.scatter(xs, ys, areas, color=style["color"], marker=style["marker"], zorder=3)


def _markers_in_tile(x: int, y: int, count: int, zoom: float, *, has_winner: bool) -> list[_Marker]:
    """Arrange this many markers in reading order, centred on the tile at (x, y)."""
    per_row = max(3, math.ceil(math.sqrt(count)))
    columns = min(per_row, count)
    rows = math.ceil(count / per_row)
    size = 24 / per_row
    if has_winner:
        size = 15
    markers = []
    for position in range(count):
        row, column = divmod(position, per_row)
        right = column - (columns - 1) / 2
        up = (rows - 1) / 2 - row
        markers.append(
            _Marker(x + 0.8 * right / per_row, y + 0.9 * up / per_row, (zoom * size) ** 2)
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
