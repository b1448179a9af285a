"""Text with a separator between its values."""

import csv
import io
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recoexp.data.cells import cleaned, may_be_cut, storage_for, to_cells
from recoexp.data.grid import HEAD_ROWS, Body, Row, too_many_values
from recoexp.data.names import role_of
from recoexp.data.sheet import quoted
from recoexp.data.sources import Source
from recoexp.data.spec import FileOptions
from recoexp.errors import DataError
from recoexp.files.text import decode_with_name
from recoexp.resources import require_memory

SEPARATORS = {"::": "::", "\t": "tab", ";": "semicolon", "|": "|", ",": "comma", " ": "space"}
# Stands in for a separator of several characters, with which pandas is 20 times slower.
_UNIT = "\x1f"

csv.field_size_limit(2**31 - 1)


class Delimited:
    """The first rows are read with `csv`, to find the header, and the body with pandas."""

    def __init__(self, source: Source, options: FileOptions) -> None:
        self.name = source.name
        self._content, encoding = _as_utf8(source, options.encoding)
        self._escape = "\\" if b"\\" in self._content and b'\\"' in self._content else None
        separator = options.separator or self._find_separator()
        self._delimiter = _delimiter(separator)
        if separator != self._delimiter:
            self._content = self._content.replace(separator.encode(), _UNIT.encode())
        if separator == " ":
            self._content = self._content.replace(b"\t", b" ")
        self.decimal = None if separator == ";" else "."
        self.head = list(itertools.islice(filter(_has_values, self._rows()), HEAD_ROWS))
        kind = SEPARATORS.get(separator, quoted(separator))
        self.form = ", ".join(filter(None, [source.packing, encoding, f"{kind}-separated"]))

    def body(self, first_line: int, width: int, numeric: int | None) -> Body:
        # pandas misses a row that is too long if it starts a block, so a spare column catches it.
        padded = max(width, *(len(row.cells) for row in self.head)) + 1
        line_count = self._content.count(b"\n") + (not self._content.endswith(b"\n"))
        require_memory(20 * line_count * padded, f"Reading {self.name}", "Use a part of the file.")
        sample = [row.cells for row in self.head if row.line >= first_line]
        types = [storage_for(row[i] for row in sample if i < len(row)) for i in range(width)]
        types += ["S1"] * (padded - width)
        arrays = self._parse(first_line, width, types, numeric)
        if any(map(may_be_cut, arrays[:width])):
            types[:width] = ["object" if may_be_cut(arrays[i]) else types[i] for i in range(width)]
            arrays.clear()
            arrays = self._parse(first_line, width, types, numeric)
        count = len(arrays[0])
        if any(np.any(extra.view(np.uint8) > ord(" ")) for extra in arrays[width:]):
            self._refuse_body(first_line, width)
        columns = [to_cells(arrays.pop(0), i == numeric) for i in range(width)]
        lines = np.arange(first_line, first_line + count, dtype=np.int32)
        if lines[-1] != line_count:
            lines = self._lines_of_long_rows(first_line, count)
        return Body(columns, lines, positional=self._delimiter == " ")

    def _parse(
        self, first_line: int, width: int, types: list[str], numeric: int | None
    ) -> list[NDArray[Any]]:
        stated = {i: kind for i, kind in enumerate(types) if i != numeric}
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", pd.errors.DtypeWarning)
                frame = pd.read_csv(
                    self._from_line(first_line),
                    sep=self._delimiter,
                    header=None,
                    names=range(len(types)),
                    index_col=False,
                    dtype=stated,
                    keep_default_na=False,
                    na_values={} if numeric is None else {numeric: [""]},
                    escapechar=self._escape,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                )
        except pd.errors.ParserError:
            self._refuse_body(first_line, width)
        return [np.ascontiguousarray(values, stated.get(i)) for i, values in frame.items()]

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
        text = self._content.splitlines()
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

    def _from_line(self, line: int) -> io.BytesIO:
        stream = io.BytesIO(self._content)
        for _ in range(line - 1):
            stream.readline()
        return stream

    def _rows(self, first_line: int = 1) -> Iterator[Row]:
        lines = (line.decode() for line in self._from_line(first_line))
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
        stripped = (line.decode().strip(" \n") for line in self._from_line(1))
        lines = list(itertools.islice(filter(str.strip, stripped), HEAD_ROWS))
        best, most, widest = None, len(lines) / 2, 2
        for separator in SEPARATORS:
            width, alike = self._usual_width(lines, separator)
            better = width >= widest or (alike == len(lines) and width >= 3)
            if best and separator == " ":  # unless the spaces only follow the separators
                better = width >= widest and f"{best} " not in lines[-1]
            if better and alike > most:
                best, most, widest = separator, alike, width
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


def _as_utf8(source: Source, encoding: str | None) -> tuple[bytes, str]:
    """The text with plain line ends, and the name of its encoding."""
    try:
        found = (
            (source.content.decode(encoding), encoding)
            if encoding
            else decode_with_name(source.content)
        )
        content = found[0].encode() if found and found[1] != "UTF-8" else source.content
    except UnicodeError as error:
        raise DataError(
            f"{source.name}: this is not {encoding} ({error}). Change encoding."
        ) from None
    if found is None or b"\0" in content:
        raise DataError(
            f"{source.name}: this is not text in UTF-8, UTF-16 or Windows-1252, nor xlsx or "
            "Parquet. Save it as one of those, or set encoding."
        )
    if b"\r" in content:
        content = content.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if content.endswith((b"\n\n", b"\x1a")):
        content = content.rstrip(b"\n\x1a")
    return content.removeprefix("\ufeff".encode()), found[1]


def _delimiter(separator: str) -> str:
    return separator if len(separator.encode()) == 1 else _UNIT


def _has_values(row: Row) -> bool:
    return any(row.cells)
