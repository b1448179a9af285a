"""Users' text, kept as text in files, spreadsheet cells and file names."""

import hashlib
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

_ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16le": "UTF-16",
    "utf-16be": "UTF-16",
    "windows-1252": "Windows-1252",
}
# Leading apostrophes count too, which makes the escape reversible.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def decode(content: bytes) -> tuple[str, str] | None:
    """The text without its byte order mark, and its encoding: UTF-8, UTF-16 or Windows-1252.

    The result is None for anything else. The library follows a byte order mark, or else takes the
    first of the given encodings that fits, so it never guesses against valid UTF-8.
    """
    from bs4 import UnicodeDammit  # here, so that workers start without it

    with silenced(logging.getLogger("bs4.dammit")):  # callers word their own refusal
        found = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text, encoding = found.unicode_markup, found.original_encoding
    if text and (found.contains_replacement_characters or encoding not in _ENCODINGS):
        return None
    return text or "", _ENCODINGS.get(encoding or "", "UTF-8")


@contextmanager
def silenced(logger: logging.Logger) -> Iterator[None]:
    """Drop what a library's logger says during this block, and leave its settings as they were."""

    def drop(record: logging.LogRecord) -> bool:
        return False

    logger.addFilter(drop)
    try:
        yield
    finally:
        logger.removeFilter(drop)


def is_utf_8(text: str) -> bool:
    """False for a file's name or an argument with other bytes, which Python holds as surrogates."""
    return not re.search("[\ud800-\udfff]", text)


def as_text_cell(text: str) -> str:
    """A CSV cell that no spreadsheet runs as a formula."""
    if _FORMULA.match(text):
        return f"'{text}"
    return text


def from_text_cell(cell: str) -> str:
    """Undo `as_text_cell`."""
    if cell.startswith("'") and _FORMULA.match(cell):
        return cell[1:]
    return cell


def file_name(text: str) -> str:
    """The text as a safe part of a file's name.

    A text that had to be changed gets a hash at its end, so that different texts never share a
    name, not even on a disk that ignores case.
    """
    plain = re.sub(r"[^a-z0-9_]+", "-", text.lower()).strip("-")[:40]
    if plain == text:
        return plain
    return f"{plain}-{hashlib.sha256(text.encode()).hexdigest()[:6]}".lstrip("-")
