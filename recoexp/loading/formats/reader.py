"""From a file of any format, or a frame, to a table."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from recoexp.errors import DataError
from recoexp.loading.formats.content import FileContent, locate, read_content, refuse_unsupported
from recoexp.loading.formats.delimited import DelimitedText
from recoexp.loading.formats.frames import (
    read_frame,
    read_json_lines,
    read_matrix_market,
    read_parquet,
)
from recoexp.loading.formats.header import Expectation, Row, column_names, find_start, usual_width
from recoexp.loading.formats.workbook import Workbook
from recoexp.loading.numbers import decimal_mark
from recoexp.loading.spec import FileOptions, GivenFrame
from recoexp.loading.table import Heading, Table, is_blank, refuse_rows, shown_rows
from recoexp.wording import counted

FileOrFrame = FileContent | GivenFrame

_KEYS_THAT_DO_NOT_APPLY = {
    "Parquet": ("separator", "encoding", "sheet", "header"),
    "xlsx": ("separator", "encoding"),
    "MatrixMarket": ("separator", "encoding", "sheet", "header"),
    "JSON lines": ("sheet", "header"),
    "text": ("sheet",),
}


def open_source(given: str | GivenFrame | None, folder: Path, frame_name: str) -> FileOrFrame:
    """The content at a path, or a frame with the name that messages are to give it."""
    if isinstance(given, str):
        return read_content(locate(folder, given))
    assert given is not None
    return GivenFrame(given.frame, frame_name)


def read_table(source: FileOrFrame, options: FileOptions, expected: Expectation) -> Table:
    """The rows that hold values, without the columns that `options` ignore."""
    if isinstance(source, GivenFrame):
        table = read_frame(source.frame, source.name, expected.layout)
    else:
        table = _read_file(source, options, expected)
    blank = table.blank_rows()
    if blank.all():
        raise _empty(table.source, expected, table.noun)
    if blank.any():
        form = f"{table.form}, {counted(int(blank.sum()), 'blank row')} skipped"
        table = replace(table.take(np.flatnonzero(~blank)), form=form)
    if not options.ignore:
        return table
    ignored = {table.find(reference, "ignore") for reference in options.ignore}
    if len(ignored) == len(table.columns):
        table.refuse("ignore leaves no column.")
    if table.index in ignored:
        table = replace(table, index=None)
    kept = [column for column in table.cells.columns if column not in ignored]
    return replace(table, cells=table.cells[kept])


def _read_file(file: FileContent, options: FileOptions, expected: Expectation) -> Table:
    kind = format_of(file, options)
    for key in _KEYS_THAT_DO_NOT_APPLY[kind]:
        if getattr(options, key) is not None:
            raise DataError(f"{file.name}: {key} does not apply to {kind} files. Remove it.")
    if kind == "Parquet":
        return read_parquet(file)
    if kind == "xlsx":
        return _read_rows(Workbook(file, options.sheet), options, expected)
    if kind == "MatrixMarket":
        if expected.layout != "long":
            raise DataError(f"{file.name}: a MatrixMarket file is read as ratings, with no layout.")
        return read_matrix_market(file)
    if kind == "JSON lines":
        return read_json_lines(file, options.encoding)
    return _read_rows(DelimitedText(file, options), options, expected)


def format_of(file: FileContent, options: FileOptions) -> str:
    """The format that the first bytes show. A stated separator says that the file is text."""
    if options.separator is None:
        refuse_unsupported(file)
    if file.begins_with(rb"PAR1[\x00\x15]"):
        return "Parquet"
    if file.packing == "xlsx":
        return "xlsx"
    if file.begins_with(rb"(?i:%%?MatrixMarket\s)"):
        return "MatrixMarket"
    if file.begins_with(rb'\s*\{[ \t]*"[^"\n]*"[ \t]*:') and options.separator is None:
        return "JSON lines"
    return "text"


def _empty(name: str, expected: Expectation, noun: str = "file") -> DataError:
    return DataError(f"{name}: there are no {expected.content} in this {noun}.")


def _read_rows(
    file: DelimitedText | Workbook, options: FileOptions, expected: Expectation
) -> Table:
    if not file.head:
        raise _empty(file.name, expected)
    titles, has_header = find_start(file.name, file.head, options, expected)
    rows = file.head[titles:]
    if has_header:
        header, *rows = rows
        if not rows:
            raise _empty(file.name, expected)
        names = column_names(header, rows, expected.layout)
        form = f"{file.form}, header on line {header.line}"
    else:
        names = [""] * usual_width(rows)
        form = f"{file.form}, no header"
    if expected.layout == "long" and not has_header and not expected.references:
        _refuse_ragged(file.name, rows)
    if titles:
        form += f", {counted(titles, 'title line')} skipped"

    source, lines_above = file.name, rows[0].line - 1  # `where` must not keep the file in memory

    def where(row: int) -> str:
        return f"{source}, line {lines_above + row}"

    cells = file.body(rows[0].line, len(names), expected.numeric(names, rows))
    decimal = decimal_mark([column for _, column in cells.items()], file.decimal)
    cells.columns = [Heading(name, i, where, decimal) for i, name in enumerate(names, 1)]
    cells.index -= lines_above
    table = Table(source, cells, where, form, has_header, file.separator)
    if file.separator == " ":
        _refuse_short_rows(table)
    return table


def _refuse_ragged(name: str, rows: list[Row]) -> None:
    if len({row.width for row in rows}) > 2 and max(row.width for row in rows) > 4:
        raise DataError(
            f"{name}: its lines have different numbers of values. It begins:\n"
            f"{shown_rows([row.cells for row in rows[:3]])}\n"
            "If a line has a user and their items, set layout: lists. For a users × items matrix, "
            "set layout: wide. Otherwise set columns, as in columns: {user: 1, item: 2, rating: 3}."
        )


def _refuse_short_rows(table: Table) -> None:
    """Between spaces, a blank cell leaves no trace, and so shifts the cells after it."""
    last = table[table.columns[-1]]
    refuse_rows(
        last,
        is_blank(last) & ~table.blank_rows(),
        f"fewer than {len(table.columns)} values, and spaces do not show which one is absent. "
        "Write NA in its place.",
    )
