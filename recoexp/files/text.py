"""Users' text, kept as text in files, spreadsheet cells and file names."""

import hashlib
import math
import re

import charset_normalizer

_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
# Leading apostrophes count too, which makes the escape reversible.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def decode(content: bytes) -> str | None:
    """UTF-8, UTF-16 or Windows-1252 text without its byte order mark; None for anything else."""
    found = decode_with_name(content)
    return found and found[0]


def decode_with_name(content: bytes) -> tuple[str, str] | None:
    """What `decode` gives, and the name of the encoding."""
    # No threshold, and the first that fits: IDs and numbers are not prose, and the library's
    # judgement of them takes valid UTF-8 such as "€" for Windows-1252.
    matches = charset_normalizer.from_bytes(
        content, cp_isolation=[*_ENCODINGS], threshold=math.inf, preemptive_behaviour=False
    )
    fitting = {name: match for match in matches for name in match.could_be_from_charset}
    return next(((str(fitting[x]), _ENCODINGS[x]) for x in _ENCODINGS if x in fitting), None)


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
