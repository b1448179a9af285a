"""Text with a separator between its values."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NoReturn

import numpy as np
import pandas as pd

from recoexp.arrays import Floats
from recoexp.errors import DataError
from recoexp.files.text import from_text_cell
from recoexp.loading.formats.content import FileContent, as_utf8, require_room
from recoexp.loading.formats.dialect import (
    SEPARATORS,
    csv_reader,
    delimiter_for,
    escapes_with_backslashes,
    find_separator,
    long_fields_allowed,
    replace_outside_quotes,
    with_plain_backslashes_doubled,
)
from recoexp.loading.formats.header import HEAD_ROWS, Row, too_many_values
from recoexp.loading.names import role_of
from recoexp.loading.spec import FileOptions
from recoexp.loading.table import categorical, cell_text
from recoexp.wording import quoted

_FORCED_TEXT = re.compile(r'="(.*)"')
_NO_MARK = "\x1e"  # a character that no number contains
# pandas sorts the categories of each block, so its own small blocks take four times as long.
_BLOCK_ROWS = 2**22


class DelimitedText:
    """The first rows are read with `csv`, to find the header, and the body with pandas."""

    @long_fields_allowed()
    def __init__(self, file: FileContent, options: FileOptions) -> None:
        self.name = file.name
        content, encoding = as_utf8(file, options.encoding)
        self._content = _with_usual_line_ends(content)
        self._escape = None
        if escapes_with_backslashes(self._content):
            self._escape = "\\"
        self.separator = options.separator or find_separator(self._first_lines(), self._escape)
        self._delimiter = delimiter_for(self.separator)
        self._content = self._as_parsers_need_it(self._content)

        self.decimal: str | None = "."
        if self.separator == ";":
            self.decimal = None  # such files often have decimal commas
        filled_rows = (row for row in self._rows() if any(row.cells))
        self.head = list(itertools.islice(filled_rows, HEAD_ROWS))
        separator_name = SEPARATORS.get(self.separator, quoted(self.separator))
        self.form = file.form(encoding, f"{separator_name}-separated")

    @long_fields_allowed()
    def body(self, first_line: int, width: int, numeric: int | None) -> pd.DataFrame:
        """The rows from `first_line` on, by their line. Column `numeric` may come as floats."""
        # pandas misses a row that is too long if it starts a block, so a spare column catches it.
        padded = max(width, *(len(row.cells) for row in self.head)) + 1
        line_count = _count_lines(self._content)
        require_room(24 * line_count * padded, self.name)
        texts = {i: _GrowingText(line_count) for i in range(width) if i != numeric}
        numbers = []
        for block in self._parse(first_line, width, padded, numeric):
            for spare in range(width, padded):
                if any(cleaned(block[spare].astype("category").array.categories)):
                    self._refuse_body(first_line, width)
            for i, text in texts.items():
                text.add(block[i])
            if len(texts) < width:
                numbers.append(block[numeric])

        columns = {}
        for i in range(width):
            columns[i] = texts.pop(i).joined() if i in texts else _joined_numbers(numbers)
        row_count = len(columns[0])
        lines = pd.RangeIndex(first_line, first_line + row_count)
        if lines[-1] != line_count:
            lines = self._lines_of_long_rows(first_line, row_count)
        return pd.DataFrame(columns, lines, copy=False)

    def _as_parsers_need_it(self, content: bytes) -> bytes:
        if self.separator != self._delimiter:
            content = replace_outside_quotes(content, self.separator, self._delimiter)
        if self.separator == " ":
            content = replace_outside_quotes(content, "\t", " ")
        if self._escape:
            content = with_plain_backslashes_doubled(content, self._delimiter)
        return content

    def _parse(
        self, first_line: int, width: int, padded: int, numeric: int | None
    ) -> Iterator[pd.DataFrame]:
        blanks = {}
        if numeric is not None:
            blanks[numeric] = [""]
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
                na_values=blanks,
                escapechar=self._escape,
                skipinitialspace=b" " in self._content,  # only if needed, as it slows the parser
                skip_blank_lines=False,
                low_memory=False,
                chunksize=_BLOCK_ROWS,
            ) as blocks:
                yield from blocks
        except pd.errors.ParserError:
            self._refuse_body(first_line, width)

    def _text_type(self, column: int) -> str:
        """Categories are the fastest, but pandas 3.1 merges "TRUE" and "true" into one."""
        cells = {row.cells[column].lower() for row in self.head if column < len(row.cells)}
        if cells & {"true", "false"}:
            return "object"
        return "category"

    def _refuse_body(self, first_line: int, width: int) -> NoReturn:
        """Find the line at fault with `csv`, as pandas does not count lines as an editor does."""
        longest = last = Row(first_line, [])
        for row in self._rows(first_line):
            if any(row.cells[width:]):
                raise too_many_values(self.name, row, width)
            if len(row.cells) > len(longest.cells):
                longest = row
            last = row
        if len(longest.cells) > max(len(row.cells) for row in self.head) + 1:
            raise DataError(f"{self.name}, line {longest.line}: remove the separators at its end.")
        raise self._open_quote(last.line)

    def _lines_of_long_rows(self, first_line: int, row_count: int) -> pd.Index:
        """The line on which each row starts, in a file where quoted values span several lines.

        Those rows are checked, because a stray quote must not swallow the rows below it.
        """
        starts = np.fromiter((row.line for row in self._rows(first_line)), np.int32)
        text = self._content.splitlines(keepends=True)
        ends = np.append(starts[1:], len(text) + 1)
        for row in np.flatnonzero(ends - starts > 1):
            record = [line.decode() for line in text[starts[row] - 1 : ends[row] - 1]]
            try:
                list(csv_reader(record, self._delimiter, self._escape, strict=True))
            except csv.Error:
                raise self._open_quote(starts[row]) from None
        if len(starts) != row_count:
            raise self._open_quote(starts[(ends - starts).argmax()])
        return pd.Index(starts)

    def _open_quote(self, line: int) -> DataError:
        return DataError(
            f"{self.name}, line {line}: a quote opens here and is not closed. "
            'Remove it, or put the value in quotes and write the one inside it as "".'
        )

    def _lines(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self._content), "utf-8", newline="")

    def _first_lines(self) -> list[str]:
        """The first lines that are neither blank nor opening comments, without spaces around."""
        filled = (line.strip(" \r\n") for line in self._lines() if line.strip())
        lines = list(itertools.islice(filled, HEAD_ROWS))
        return list(itertools.dropwhile(lambda line: line.startswith("#"), lines)) or lines

    def _from_line(self, first_line: int) -> io.BytesIO:
        lines_above = itertools.islice(self._lines(), first_line - 1)
        stream = io.BytesIO(self._content)
        stream.seek(sum(len(line.encode()) for line in lines_above))
        return stream

    def _rows(self, first_line: int = 1) -> Iterator[Row]:
        lines = itertools.islice(self._lines(), first_line - 1, None)
        reader = csv_reader(lines, self._delimiter, self._escape)
        line = first_line
        for cells in reader:
            if self._delimiter == " ":
                cells = _without_false_columns(cells)
            yield Row(line, cleaned(cells))
            line = first_line + reader.line_num


class _GrowingText:
    """A column of text, read a block at a time. Each block's own labels would fill the memory."""

    def __init__(self, most_rows: int) -> None:
        self._codes = np.empty(most_rows, np.int32)
        self._count = 0
        self._labels = np.empty(0, object)

    def add(self, block: pd.Series) -> None:
        part = pd.Categorical(block.array)
        labels = part.categories.to_numpy(object)
        if self._count == 0:
            # A column's kind is judged by its first labels, so those must be from the file's top.
            self._labels = labels[pd.unique(part.codes)]
        known = len(self._labels)
        codes, self._labels = pd.factorize(np.concatenate([self._labels, labels]))
        self._codes[self._count : self._count + len(part)] = codes[known:][part.codes]
        self._count += len(part)

    def joined(self) -> pd.Categorical:
        return categorical(cleaned(self._labels), self._codes[: self._count])


def _joined_numbers(blocks: list[pd.Series]) -> Floats | pd.Categorical:
    """A column whose type pandas chose. It is text unless every block holds numbers."""
    if all(block.dtype.kind in "if" for block in blocks):
        return np.concatenate(blocks, dtype=float)
    return categorical(cleaned(cell_text(value) for block in blocks for value in block.tolist()))


def cleaned(cells: Iterable[str]) -> list[str]:
    """The cells without padding, and without the marks that keep text as text in a spreadsheet.

    If a value occurs both with and without such a mark, the marks are part of the values and stay.
    """
    stripped = [cell_text(cell) for cell in cells]
    if not any(cell.startswith(("'", "=")) for cell in stripped):
        return stripped
    unmarked = [_unmarked(cell) for cell in stripped]
    if len(set(unmarked)) < len(set(stripped)):
        return stripped
    return unmarked


def _unmarked(cell: str) -> str:
    match = _FORCED_TEXT.fullmatch(cell)
    if match:
        return match[1].strip()
    return from_text_cell(cell)


def _without_false_columns(cells: list[str]) -> list[str]:
    """Between spaces, a space at the end and the # of "# item user rating" look like columns."""
    if cells and not cells[-1]:
        cells = cells[:-1]
    if cells[:1] == ["#"] and all(map(role_of, cells[1:4])):
        cells = cells[1:]
    return cells


def _with_usual_line_ends(content: bytes) -> bytes:
    """Mend CR and CR CR LF. LF and CRLF stay, so that a quoted value keeps its line breaks."""
    if b"\n" not in content:
        content = content.replace(b"\r", b"\n")
    elif re.match(rb"[^\r\n]*\r\r\n", content):
        content = content.replace(b"\r\r\n", b"\r\n")
    if content.endswith((b"\n\n", b"\n\r\n", b"\x1a")):
        content = content.rstrip(b"\r\n\x1a")
    return content


def _count_lines(content: bytes) -> int:
    count = 0
    characters = np.frombuffer(content, np.uint8)
    for start in range(0, len(content), 2**18):  # four times as fast as `content.count`
        count += int(np.count_nonzero(characters[start : start + 2**18] == ord("\n")))
    if b"\r" in content:
        count += content.count(b"\r") - content.count(b"\r\n")
    if not content.endswith((b"\n", b"\r")):
        count += 1
    return count
