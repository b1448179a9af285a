"""The width of text, and fonts for the letters that matplotlib's own font lacks."""

import re
import textwrap
import unicodedata
from contextlib import suppress
from functools import cache
from pathlib import Path

from matplotlib import font_manager, get_data_path, patheffects
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

_FAMILY = "DejaVu Sans"
_TRUETYPE_TAGS = (b"\0\1\0\0", b"true")


@cache
def _own_font() -> FT2Font:
    font = FT2Font(str(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")))
    font.set_size(100, 72)
    return font


@cache
def _ems(letter: str) -> float:
    """A letter of another font is taken to be square."""
    if not _own_font().get_char_index(ord(letter)):
        return 1.0
    return _own_font().load_char(ord(letter)).linearHoriAdvance / 65536 / 100


def text_width(text: str, size: float) -> float:
    """The inches that its longest line takes, at this many points."""
    return max(sum(map(_ems, line)) for line in text.split("\n")) * size / 72


def fitted(text: str, width: float, size: float) -> str:
    """The text, broken into lines of at most `width` inches, between its phrases if it can be."""
    if text_width(text, size) > width:
        gaps = [gap.start() for gap in re.finditer(r"(?<=,) | (?=\(|relative to )", text)]
        broken = [f"{text[:gap]}\n{text[gap + 1 :]}" for gap in gaps]
        narrowest = min(broken, key=lambda lines: text_width(lines, size), default=text)
        if text_width(narrowest, size) <= width:
            return narrowest
    letters = len(text)
    lines = text
    while text_width(lines, size) > width and letters > 1:
        letters = min(letters - 1, int(letters * width / text_width(lines, size)) + 1)
        lines = textwrap.fill(text, letters, break_on_hyphens=False)
    return lines


def add_other_fonts(figure: Figure) -> set[str]:
    """Give each text the installed fonts that it needs. Returns the letters that none has."""
    missing = set()
    for text in figure.findobj(Text):
        foreign = [letter for letter in text.get_text() if _is_foreign(letter)]
        paths = {letter: _font_with(letter) for letter in foreign}
        missing |= {letter for letter, path in paths.items() if path is None}
        found = list(dict.fromkeys(path for path in paths.values() if path))
        if found:
            text.set_fontfamily([_FAMILY, *map(_registered, found)])
        if not all(
            map(_is_truetype, found)
        ):  # it is drawn as outlines, so a PDF embeds no such font
            text.set_path_effects([patheffects.Normal()])
    return missing


def _is_foreign(letter: str) -> bool:
    is_drawn = not unicodedata.category(letter).startswith("C")
    return is_drawn and not _own_font().get_char_index(ord(letter))


@cache
def _installed_fonts() -> list[str]:
    """TrueType first, and the plain styles before the others. matplotlib's own list can be old."""

    def order(path: str) -> tuple[bool, bool, bool, str]:
        name = Path(path).name.lower()
        is_styled = any(word in name for word in ("bold", "italic", "oblique", "light", "thin"))
        return not _is_truetype(path), is_styled, "serif" in name, path

    return sorted(font_manager.findSystemFonts(), key=order)


@cache
def _is_truetype(path: str) -> bool:
    """A collection is judged by its first font."""
    with suppress(OSError), Path(path).open("rb") as file:
        head = file.read(16)
        if head.startswith(b"ttcf"):
            file.seek(int.from_bytes(head[12:]))
            head = file.read(4)
        return head.startswith(_TRUETYPE_TAGS)
    return False


@cache
def _font_with(letter: str) -> str | None:
    for path in _installed_fonts():
        with suppress(OSError, RuntimeError):  # a file that is no font
            font = FT2Font(path)
            is_usable = font.scalable and not font.num_fixed_sizes  # not coloured emoji
            if is_usable and font.get_char_index(ord(letter)):
                return path
    return None


@cache
def _registered(path: str) -> str:
    """The font's family, under which matplotlib then knows it."""
    font_manager.fontManager.addfont(path)
    return FT2Font(path).family_name
