"""The settings of every figure, and rendering it. The user's matplotlib settings have no effect."""

import io
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import matplotlib.style
from matplotlib.figure import Figure

from recoexp.reporting.fonts import add_other_fonts

SMALL = 7  # points: the least size of any text
NORMAL = 8
LARGE = 9
DPI = 200

_STYLE: dict[str, Any] = {
    "font.size": NORMAL,
    "axes.titlesize": SMALL,
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    "axes.linewidth": 0.6,
    "axes.labelpad": 3,
    "figure.titlesize": LARGE,
    "xtick.labelsize": SMALL,
    "ytick.labelsize": SMALL,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.pad": 2,
    "ytick.major.pad": 2,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "0.9",
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "legend.fontsize": NORMAL,
    "lines.linewidth": 1.1,
    "lines.markersize": 4,
    "savefig.dpi": DPI,
    "text.parse_math": False,  # a "$" in a label is a dollar sign
    "pdf.fonttype": 42,  # TrueType, which publishers require
    "ps.fonttype": 42,
}
# Without dates and versions, the same figure always has the same bytes.
_NO_METADATA = {
    "png": {"Software": None},
    "pdf": {"Creator": None, "Producer": None, "CreationDate": None},
}


@contextmanager
def _our_settings() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # we name them ourselves
        yield


class ReportFigure(Figure):
    """A figure that keeps its size and its fonts when a user saves it or a notebook shows it."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with _our_settings():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        content = io.BytesIO()
        self.savefig(content, format="png", dpi=130)
        return content.getvalue()


@dataclass(frozen=True)
class PlannedFigure:
    """A figure that is still to be drawn."""

    name: str  # of its file, without the extension
    caption: str
    draw: Callable[[], Figure]
    place: str = "figures"  # on the page: "main", "declared", "figures", or folded among "grids"
    dataset: str = (
        ""  # of a main figure, which comes before that data set's findings, or else first
    )
    settings: str = ""  # what decides a declared figure, besides the tables and the general keys

    def stamped(self) -> Self:
        """The figure, marked as one of partial results."""
        return replace(self, draw=partial(_draw_stamped, self.draw))


def _draw_stamped(draw: Callable[[], Figure]) -> Figure:
    figure = draw()
    figure.text(0.005, 0.995, "PARTIAL", color="#B00020", fontweight="bold", va="top")
    return figure


class Rendered(NamedTuple):
    files: dict[str, bytes]  # by file name
    missing_letters: set[str]  # that no installed font has


def drawn(planned: PlannedFigure) -> tuple[Figure, set[str]]:
    """The figure, and the letters in it that no installed font has."""
    with _our_settings():
        figure = planned.draw()
        return figure, add_other_fonts(figure)


def render(planned: PlannedFigure, formats: Iterable[str] = ("png",)) -> Rendered:
    figure, missing_letters = drawn(planned)
    files = {}
    with _our_settings():
        for extension in formats:
            content = io.BytesIO()
            figure.savefig(content, format=extension, metadata=_NO_METADATA[extension])
            files[f"{planned.name}.{extension}"] = content.getvalue()
            figure.set_layout_engine("none")  # so that all formats have the layout of the first
    return Rendered(files, missing_letters)


def why_letters_are_missing(letters: Iterable[str]) -> str:
    shown = ", ".join(f"{letter} (U+{ord(letter):04X})" for letter in sorted(letters)[:10])
    return (
        f"No installed font has {shown}, so figures show a box there. Install one, such as Noto "
        "Sans for that script, or give another name under figures.names."
    )


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, break_on_hyphens=False)
