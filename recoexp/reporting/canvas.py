"""The look of every figure, and its bytes, whatever the user's matplotlib settings."""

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
class Picture:
    """A figure that is still to be drawn. `name` is its file's stem."""

    name: str
    caption: str
    draw: Callable[[], Figure]


def render(picture: Picture, formats: Iterable[str] = ("png",)) -> dict[str, bytes]:
    """The picture's files, by name."""
    files = {}
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = picture.draw()
        for kind in formats:
            content = io.BytesIO()
            figure.savefig(content, format=kind, metadata=_NO_METADATA[kind])
            files[f"{picture.name}.{kind}"] = content.getvalue()
    return files


def line_style(index: int) -> dict[str, Any]:
    """Colour, marker and dashes of the series at `index`; the last two tell it apart in grey."""
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": _DASHES[index % len(_DASHES)],
    }


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, break_on_hyphens=False)
