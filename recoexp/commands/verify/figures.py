"""How one figure differs from another, to the eye.

A change in a number's seventh digit shades an edge differently, and now and then moves a marker or
a letter to the next pixel. So a pixel differs only if its colour is not found within one pixel of
it in the other figure.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from recoexp.errors import one_line
from recoexp.reporting.canvas import DPI

# Each pair is a number of shades out of 255, and how many pixels may be off by more than that.
# A marker that moves by a pixel uncovers about ten pixels, and a line shades a few hundred.
_ALLOWED = ((32, 12), (6, 1000))
# If the tables are the same, no marker moves, and a changed letter can be as few as five pixels.
_ALLOWED_FOR_SAME_NUMBERS = ((32, 2), (6, 1000))
_PDF_SCALE = DPI / 72  # as many pixels as the PNG has

Pixels = NDArray[np.int16]


def figure_differences(path: Path, reference: Path, *, same_numbers: bool) -> list[str]:
    """Return a line that says how the figures differ, or no line if they look the same."""
    try:
        found, expected = _pixels(path), _pixels(reference)
    except ValueError as error:
        return [str(error)]
    if found.shape != expected.shape:
        return [f"it is {_size(found)} pixels, not {_size(expected)}."]
    if np.array_equal(found, expected):
        return []
    excess = np.maximum(_excess(found, expected), _excess(expected, found))
    limits = _ALLOWED
    if same_numbers:
        limits = _ALLOWED_FOR_SAME_NUMBERS
    for shades, most in limits:
        rows, columns = np.nonzero(excess > shades)
        if len(rows) > most:
            where = f"x {columns.min()} to {columns.max()}, y {rows.min()} to {rows.max()}"
            return [f"{len(rows):,} pixels differ, at {where} from the top left."]
    return []


def _excess(image: Pixels, other: Pixels) -> Pixels:
    """Return how far each pixel lies outside the range of its neighbours in the other image."""
    low = ndimage.minimum_filter(other, (3, 3, 1))
    high = ndimage.maximum_filter(other, (3, 3, 1))
    return np.maximum(low - image, image - high).max(axis=2)


def _pixels(path: Path) -> Pixels:
    try:
        with _open_image(path) as image:
            return np.asarray(image.convert("RGBA"), np.int16)
    except (OSError, RuntimeError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"{path} cannot be read as a figure ({one_line(error)}).") from None


def _open_image(path: Path) -> Image.Image:
    if path.suffix == ".pdf":
        return _render_pdf(path)
    return Image.open(path, formats=["PNG"])


def _render_pdf(path: Path) -> Image.Image:
    import pypdfium2

    document = pypdfium2.PdfDocument(path.read_bytes())
    if len(document) != 1:
        raise ValueError(f"it has {len(document)} pages")
    return document[0].render(scale=_PDF_SCALE).to_pil().copy()


def _size(pixels: Pixels) -> str:
    return f"{pixels.shape[1]} × {pixels.shape[0]}"
