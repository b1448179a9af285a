"""How a text file separates its values, and how it writes a quote inside one."""

import csv
import re
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from recoexp.loading.names import role_of
from recoexp.loading.numbers import is_number

# With their names, in the order in which they are tried.
SEPARATORS = {"::": "::", "\t": "tab", ";": "semicolon", "|": "|", ",": "comma", " ": "space"}
# Stands in for a separator of several characters, with which pandas is 20 times slower.
_STAND_IN = "\x1f"
_FIELD_LIMIT_LOCK = threading.RLock()

# These patterns are used before the separator is known, so any punctuation that could be one may
# stand beside a quoted value. Possessive repeats keep their time and memory linear.
_EDGE = rb'[^\w"\\]'
_OPEN = rb'(?<![\w"\\])"'
_CLOSE = rb'"(?=' + _EDGE + rb"|\Z)"
_QUOTED = _OPEN + rb'(?:[^"]++|"")*+' + _CLOSE
_QUOTED_WITH_BACKSLASHES = _OPEN + rb'(?:[^"\\]++|\\.|"")*+' + _CLOSE

_STANDARD = re.compile(rb'(?:[^"]++|' + _QUOTED + rb")*+")
_STANDARD_WITH_BARE_QUOTES = re.compile(rb'(?:[^"]++|' + _QUOTED + rb'|(?<=[\w"\\])")*+')
_BACKSLASHED = re.compile(rb'(?:[^"\\]++|\\.|' + _QUOTED_WITH_BACKSLASHES + rb")*+", re.DOTALL)
_ESCAPE = re.compile(rb"\\(.)", re.DOTALL)


def delimiter_for(separator: str) -> str:
    """The single byte at which the parsers split, once it has replaced the separator."""
    if len(separator.encode()) == 1:
        return separator
    return _STAND_IN


def csv_reader(
    lines: Iterable[str], delimiter: str, escape: str | None, strict: bool = False
) -> Any:
    return csv.reader(
        lines, delimiter=delimiter, escapechar=escape, skipinitialspace=True, strict=strict
    )


@contextmanager
def long_fields_allowed() -> Iterator[None]:
    """Lift the limit of `csv` on a value's length. It is one for the process, so it is put back."""
    with _FIELD_LIMIT_LOCK:
        earlier = csv.field_size_limit(2**31 - 1)
        try:
            yield
        finally:
            csv.field_size_limit(earlier)


def find_separator(lines: list[str], escape: str | None) -> str:
    """The first separator that gives most of these lines the same number of values.

    A later one is better if it splits more lines alike, into no fewer values. For example,
    "Comedy|Drama" can be in most lines of a comma-separated file.
    """
    best, best_alike, best_width = None, len(lines) / 2, 2
    for separator in SEPARATORS:
        width, alike = _usual_width(lines, separator, escape)
        fits_all = alike == len(lines)
        if fits_all and width >= 2 and _follows_user(separator, lines[0]):
            return separator
        if best and separator == " ":
            # Spaces that only follow the separators do not count.
            is_wide_enough = width >= best_width and f"{best} " not in lines[-1]
        else:
            is_wide_enough = width >= best_width or (fits_all and width >= 3)
        if is_wide_enough and alike > best_alike:
            best, best_alike, best_width = separator, alike, width
    if best == "\t" and best_width == 2 and _are_rows_of_numbers(lines):
        return " "  # with a tab in place of one of the spaces
    return best or _separator_in_most(lines)


def _usual_width(lines: list[str], separator: str, escape: str | None) -> tuple[int, int]:
    """The commonest number of values in a row, and how many lines such rows take up."""
    delimiter = delimiter_for(separator)
    lines = [line.replace(separator, delimiter) for line in lines]
    if delimiter != " ":  # padding may follow a closing quote
        lines = [re.sub('" +', '"', line) for line in lines]
    reader = csv_reader(lines, delimiter, escape, strict=True)
    widths: Counter[int] = Counter()
    while reader.line_num < len(lines):
        start = reader.line_num
        with suppress(csv.Error):  # quotes make no sense with the wrong separator
            width = len(next(reader))
            widths[width] += reader.line_num - start
    if not widths:
        return 0, 0
    return widths.most_common(1)[0]


def _separator_in_most(lines: list[str]) -> str:
    """For rows that differ in length, because the empty cells at their ends were left off."""
    for separator in SEPARATORS:
        if 2 * sum(separator in line for line in lines) >= len(lines):
            return separator
    return ","


def _follows_user(separator: str, header: str) -> bool:
    """Whether a header begins with a name for the user and this separator, which settles it."""
    name = header.partition(separator)[0].strip('"')
    return separator != " " and name.isidentifier() and role_of(name) == "user"


def _are_rows_of_numbers(lines: list[str]) -> bool:
    """Whether spaces and tabs together split every line alike, into three or more numbers."""
    rows = [line.split() for line in lines]
    if len(rows[0]) < 3 or any(len(row) != len(rows[0]) for row in rows):
        return False
    below_any_header = rows[1:] or rows
    return all(all(map(is_number, row)) for row in below_any_header)


def escapes_with_backslashes(content: bytes) -> bool:
    r"""Whether the file writes a quote as \". This is never so if it is valid as standard CSV."""
    if b"\\" not in content or b'\\"' not in content:  # the first search is much the faster
        return False
    if _STANDARD.fullmatch(content):
        return False
    if _BACKSLASHED.fullmatch(content):
        return True
    # Neither way fits every quote. One inside an unquoted value, as in 12" single, is just text.
    return not _STANDARD_WITH_BARE_QUOTES.fullmatch(content)


def with_plain_backslashes_doubled(content: bytes, delimiter: str) -> bytes:
    r"""Double the backslashes that escape nothing, or the parser would turn A\b into Ab."""
    escaped = set(_ESCAPE.findall(content))
    if escaped <= {b'"', b"\\", b"\r", b"\n", delimiter.encode(), b"N"}:
        # The writer doubled its backslashes, except in \N, a database's mark for no value.
        return re.sub(rb"(\\\\)|(\\)(?=N)", rb"\1\2\2", content)
    return re.sub(rb'\\(?!")', rb"\\\\", content)  # as R does, it escaped only quotes


def replace_outside_quotes(content: bytes, old: str, new: str) -> bytes:
    """Replace a separator, except inside quoted values."""
    if old.encode() not in content:
        return content
    if b'"' not in content:
        return content.replace(old.encode(), new.encode())
    edge = re.escape(old[-1].encode()[-1:]) + rb" \r\n"
    quoted = rb"(?<![^" + edge + rb'])"(?:[^"\\\n]++|\\.|"")*+"'
    parts = re.split(b"(" + quoted + b")", content)
    parts[::2] = [part.replace(old.encode(), new.encode()) for part in parts[::2]]
    return b"".join(parts)
