"""Text with a separator between its values."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recoexp.errors import DataError
from recoexp.loading.formats.cells import cleaned, has_values, number_cells, text_cells
from recoexp.loading.formats.quoting import (
    escapes_with_backslashes,
    replace_outside_quotes,
    with_plain_backslashes_doubled,
)
from recoexp.loading.formats.raw import HEAD_ROWS, Body, Row, too_many_values
from recoexp.loading.formats.sources import Source, as_utf8
from recoexp.loading.names import role_of
from recoexp.loading.numbers import is_number
from recoexp.loading.spec import FileOptions
from recoexp.resources import require_memory
from recoexp.wording import quoted

SEPARATORS = {"::": "::", "\t": "tab", ";": "semicolon", "|": "|", ",": "comma", " ": "space"}
# Stands in for a separator of several characters, with which pandas is 20 times slower.
_UNIT = "\x1f"
_NO_MARK = "\x1e"  # a character that no number contains
# pandas sorts the categories of each block, so its own small blocks take four times as long.
_BLOCK_ROWS = 2**22

csv.field_size_limit(2**31 - 1)


class Delimited:
    """The first rows are read with `csv`, to find the header, and the body with pandas."""

    def __init__(self, source: Source, options: FileOptions) -> None:
        self.name = source.name
        content, encoding = as_utf8(source, options.encoding)
        self._content = _with_usual_line_ends(content)
        self._escape = "\\" if escapes_with_backslashes(self._content) else None
        self.separator = separator = options.separator or self._find_separator()
        self._delimiter = _delimiter(separator)
        if separator != self._delimiter:
            self._content = replace_outside_quotes(self._content, separator, _UNIT)
        if separator == " ":
            self._content = replace_outside_quotes(self._content, "\t", " ")
        if self._escape:
            self._content = with_plain_backslashes_doubled(self._content, self._delimiter)
        self.decimal = None if separator == ";" else "."
        self.head = list(itertools.islice(filter(_has_values, self._rows()), HEAD_ROWS))
        kind = SEPARATORS.get(separator, quoted(separator))
        self.form = ", ".join(filter(None, [source.packing, encoding, f"{kind}-separated"]))

    def body(self, first_line: int, width: int, numeric: int | None) -> Body:
        # pandas misses a row that is too long if it starts a block, so a spare column catches it.
        padded = max(width, *(len(row.cells) for row in self.head)) + 1
        line_count = _count_lines(self._content)
        require_memory(24 * line_count * padded, f"Reading {self.name}", "Use a part of the file.")
        blocks = self._parse(first_line, width, padded, numeric)
        if any(has_values(block[i]) for block in blocks for i in range(width, padded)):
            self._refuse_body(first_line, width)
        columns = []
        for i in range(width):
            to_cells = number_cells if i == numeric else text_cells
            columns.append(to_cells([block[i] for block in blocks]))
        count = len(columns[0].codes)
        lines = np.arange(first_line, first_line + count, dtype=np.int32)
        if lines[-1] != line_count:
            lines = self._lines_of_long_rows(first_line, count)
        return Body(columns, lines, self.separator)

    def _parse(
        self, first_line: int, width: int, padded: int, numeric: int | None
    ) -> list[pd.DataFrame]:
        try:
            with pd.read_csv(
                self._from_line(first_line),
                sep=self._delimiter,
                header=None,
                names=range(padded),
                index_col=False,
                dtype={i: self._text_type(i) for i in range(padded) if i != numeric},
                # Unless this is set, pandas 3.1 turns categories into numbers, and 007 into 7.
                thousands=_NO_MARK,
                keep_default_na=False,
                na_values={} if numeric is None else {numeric: [""]},
                escapechar=self._escape,
                skipinitialspace=b" " in self._content,  # which slows the parser
                skip_blank_lines=False,
                low_memory=False,
                chunksize=_BLOCK_ROWS,
            ) as blocks:
                return list(blocks)
        except pd.errors.ParserError:
            self._refuse_body(first_line, width)

    def _text_type(self, column: int) -> str:
        """Categories are the fastest, but pandas 3.1 makes one of "TRUE" and "true"."""
        cells = {row.cells[column].lower() for row in self.head if column < len(row.cells)}
        if cells & {"true", "false"}:
            return "object"
        return "category"

    def _refuse_body(self, first_line: int, width: int) -> NoReturn:
        """Find the line at fault, which pandas does not count as an editor does."""
        longest = last = Row(first_line, [])
        for last in self._rows(first_line):
            if any(last.cells[width:]):
                raise too_many_values(self.name, last, width)
            longest = max(longest, last, key=lambda row: len(row.cells))
        if len(longest.cells) > max(len(row.cells) for row in self.head) + 1:
            raise DataError(f"{self.name}, line {longest.line}: remove the separators at its end.")
        raise self._open_quote(last.line)

    def _lines_of_long_rows(self, first_line: int, count: int) -> NDArray[np.int32]:
        """A quoted value may span lines, but a stray quote must not swallow the rows below it."""
        lines = np.fromiter((row.line for row in self._rows(first_line)), np.int32)
        text = self._content.splitlines(keepends=True)
        ends = np.append(lines[1:], len(text) + 1)
        for row in np.flatnonzero(ends - lines > 1):
            record = [line.decode() for line in text[lines[row] - 1 : ends[row] - 1]]
            try:
                list(self._reader(record, self._delimiter, strict=True))
            except csv.Error:
                raise self._open_quote(lines[row]) from None
        if len(lines) != count:
            raise self._open_quote(lines[(ends - lines).argmax()])
        return lines

    def _open_quote(self, line: int) -> DataError:
        return DataError(
            f"{self.name}, line {line}: a quote opens here and is not closed. "
            'Remove it, or put the value in quotes and write the one inside it as "".'
        )

    def _lines(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self._content), "utf-8", newline="")

    def _from_line(self, line: int) -> io.BytesIO:
        stream = io.BytesIO(self._content)
        stream.seek(sum(len(each.encode()) for each in itertools.islice(self._lines(), line - 1)))
        return stream

    def _rows(self, first_line: int = 1) -> Iterator[Row]:
        lines = itertools.islice(self._lines(), first_line - 1, None)
        reader = self._reader(lines, self._delimiter)
        line = first_line
        for cells in reader:
            if self._delimiter == " " and cells and not cells[-1]:
                cells.pop()
            # Between spaces, the mark in "# item user rating" would pass for a column.
            if self._delimiter == " " and cells[:1] == ["#"] and all(map(role_of, cells[1:4])):
                del cells[0]
            yield Row(line, cleaned(cells))
            line = first_line + reader.line_num

    def _reader(self, lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
        return csv.reader(
            lines,
            delimiter=delimiter,
            escapechar=self._escape,
            skipinitialspace=True,
            strict=strict,
        )

    def _find_separator(self) -> str:
        """The first that gives most lines the same number of values.

        A later one that splits more lines alike, into no fewer values, is better: "Comedy|Drama"
        can be in most lines of a comma-separated file.
        """
        stripped = (line.strip(" \r\n") for line in self._lines())
        lines = list(itertools.islice(filter(str.strip, stripped), HEAD_ROWS))
        best, most, widest = None, len(lines) / 2, 2
        for separator in SEPARATORS:
            width, alike = self._usual_width(lines, separator)
            if width >= 2 and alike == len(lines) and _follows_user(separator, lines[0]):
                return separator
            better = width >= widest or (alike == len(lines) and width >= 3)
            if best and separator == " ":  # unless the spaces only follow the separators
                better = width >= widest and f"{best} " not in lines[-1]
            if better and alike > most:
                best, most, widest = separator, alike, width
        if best == "\t" and widest == 2 and _are_rows_of_numbers(lines):
            return " "  # with a tab for one of the spaces
        # Rows differ in length where empty cells at their ends were left off.
        common = (each for each in SEPARATORS if 2 * sum(each in x for x in lines) >= len(lines))
        return best or next(common, ",")

    def _usual_width(self, lines: list[str], separator: str) -> tuple[int, int]:
        """The commonest number of values in a row, and how many lines such rows take up."""
        delimiter = _delimiter(separator)
        marked = (line.replace(separator, delimiter) for line in lines)
        if delimiter != " ":  # padding may follow a closing quote
            marked = (re.sub('" +', '"', line) for line in marked)
        reader = self._reader(marked, delimiter, strict=True)
        widths: Counter[int] = Counter()
        while reader.line_num < len(lines):
            start = reader.line_num
            with suppress(csv.Error):  # quotes make no sense with the wrong separator
                width = len(next(reader))
                widths[width] += reader.line_num - start
        return widths.most_common(1)[0] if widths else (0, 0)


def _follows_user(separator: str, header: str) -> bool:
    """Whether a header begins with a name for the user and this separator, which settles it."""
    name = header.partition(separator)[0].strip('"')
    return separator != " " and name.isidentifier() and role_of(name) == "user"


def _are_rows_of_numbers(lines: list[str]) -> bool:
    """Whether spaces and tabs together part each line alike, into three or more numbers."""
    rows = [line.split() for line in lines]
    if len(rows[0]) < 3 or any(len(row) != len(rows[0]) for row in rows):
        return False
    below_any_header = rows[1:] or rows
    return all(is_number(cell) for row in below_any_header for cell in row)


def _with_usual_line_ends(content: bytes) -> bytes:
    """LF and CRLF stay as they are, so that a quoted value keeps its own line breaks."""
    if b"\n" not in content:
        content = content.replace(b"\r", b"\n")
    elif re.match(rb"[^\r\n]*\r\r\n", content):
        content = content.replace(b"\r\r\n", b"\r\n")
    if content.endswith((b"\n\n", b"\n\r\n", b"\x1a")):
        content = content.rstrip(b"\r\n\x1a")
    return content


def _count_lines(content: bytes) -> int:
    count = int(not content.endswith((b"\n", b"\r")))
    characters = np.frombuffer(content, np.uint8)
    for start in range(0, len(content), 2**18):  # four times as fast as `content.count`
        count += int(np.count_nonzero(characters[start : start + 2**18] == ord("\n")))
    if b"\r" in content:
        count += content.count(b"\r") - content.count(b"\r\n")
    return count


def _delimiter(separator: str) -> str:
    return separator if len(separator.encode()) == 1 else _UNIT


def _has_values(row: Row) -> bool:
    return any(row.cells)
