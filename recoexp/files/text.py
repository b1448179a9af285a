"""Users' text, kept as text in files, spreadsheet cells and file names."""

import hashlib
import logging
import re

_ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16le": "UTF-16",
    "utf-16be": "UTF-16",
    "windows-1252": "Windows-1252",
}
# Leading apostrophes count too, which makes the escape reversible.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # callers word their own refusal


def decode(content: bytes) -> tuple[str, str] | None:
    """The text without its byte order mark, and its encoding: UTF-8, UTF-16 or Windows-1252.

    None for anything else. The library follows a byte order mark, or else takes the first of the
    given encodings that fits, so it never guesses against valid UTF-8.
    """
    from bs4 import UnicodeDammit  # here, so that workers start without it

    found = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text, encoding = found.unicode_markup, found.original_encoding
    if text and (found.contains_replacement_characters or encoding not in _ENCODINGS):
        return None
    return text or "", _ENCODINGS.get(encoding or "", "UTF-8")


def as_text_cell(text: str) -> str:
    """A CSV cell that no spreadsheet runs as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def from_text_cell(cell: str) -> str:
    """Undo `as_text_cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def file_name(text: str) -> str:
    """Part of a file name that makes no path, and differs for texts that differ even in case."""
    plain = re.sub(r"[^a-z0-9_]+", "-", text.lower()).strip("-")[:40]
    if plain == text:
        return plain
    return f"{plain}-{hashlib.sha256(text.encode()).hexdigest()[:6]}".lstrip("-")
