"""The look of every figure, and rendering it. The user's matplotlib settings have no effect."""

import io
import textwrap
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

_STYLE: dict[str, Any] = {
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.titley": 1.0,
    "figure.titlesize": 12,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "0.9",
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 5,
    "savefig.dpi": 150,
    "text.parse_math": False,  # a "$" in a label is a dollar sign
    "pdf.fonttype": 42,
}
# Without dates and versions, the same figure always has the same bytes.
_NO_METADATA = {
    "png": {"Software": None},
    "pdf": {"Creator": None, "Producer": None, "CreationDate": None},
}
_COLOURS = (
    *("#555555", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00"),
    *("#332288", "#56B4E9", "#882255", "#999933", "#000000"),
)
_MARKERS = "osv^DPX<>*hpd"
_DASHES = ((0, (1, 1.5)), "solid", (0, (5, 1.5)), (0, (4, 1.2, 1, 1.2)))


@dataclass(frozen=True)
class PlannedFigure:
    """A figure that is still to be drawn."""

    name: str  # of its file, without the extension
    caption: str
    draw: Callable[[], Figure]


def render(planned: PlannedFigure, formats: Iterable[str] = ("png",)) -> dict[str, bytes]:
    """Draw the figure, and return the content of its file in each format, by file name."""
    files = {}
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = planned.draw()
        for extension in formats:
            content = io.BytesIO()
            figure.savefig(content, format=extension, metadata=_NO_METADATA[extension])
            files[f"{planned.name}.{extension}"] = content.getvalue()
    return files


def line_style(index: int) -> dict[str, Any]:
    """The style of the series at `index`. Its marker and dashes identify it in grey print too."""
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": _DASHES[index % len(_DASHES)],
    }


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, break_on_hyphens=False)
