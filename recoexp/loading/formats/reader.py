"""From a file of any format, or a frame, to a sheet."""

from recoexp.errors import DataError
from recoexp.loading.formats.content import FileContent
from recoexp.loading.formats.delimited import DelimitedText
from recoexp.loading.formats.frames import InputFrame, read_frame
from recoexp.loading.formats.header import Expectation, column_names, find_start, usual_width
from recoexp.loading.formats.json_lines import JSON_LINES, read_json_lines
from recoexp.loading.formats.matrix_market import MATRIX_MARKET, read_matrix_market
from recoexp.loading.formats.rows import Body, RawRows, Row
from recoexp.loading.formats.typed import PARQUET, read_parquet
from recoexp.loading.formats.unsupported import refuse_unsupported
from recoexp.loading.formats.workbook import Workbook
from recoexp.loading.numbers import decimal_mark
from recoexp.loading.sheet import Column, Sheet, shown_rows
from recoexp.loading.spec import FileOptions
from recoexp.wording import counted

FileOrFrame = FileContent | InputFrame

_KEYS_THAT_DO_NOT_APPLY = {
    "Parquet": ("separator", "encoding", "sheet", "header"),
    "xlsx": ("separator", "encoding"),
    "MatrixMarket": ("separator", "encoding", "sheet", "header"),
    "JSON lines": ("sheet", "header"),
    "text": ("sheet",),
}


def read_sheet(source: FileOrFrame, options: FileOptions, expected: Expectation) -> Sheet:
    """The rows that hold values, without the columns that `options` ignore."""
    if isinstance(source, InputFrame):
        sheet = read_frame(source, expected.layout)
    else:
        sheet = _read_file(source, options, expected)
    if not len(sheet) or not sheet.columns:
        raise _empty(sheet.source, expected, sheet.noun)
    return sheet.without(options.ignore)


def _read_file(file: FileContent, options: FileOptions, expected: Expectation) -> Sheet:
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
    if file.begins_with(PARQUET):
        return "Parquet"
    if file.packing == "xlsx":
        return "xlsx"
    if file.begins_with(MATRIX_MARKET):
        return "MatrixMarket"
    if file.begins_with(JSON_LINES) and options.separator is None:
        return "JSON lines"
    return "text"


def _empty(name: str, expected: Expectation, noun: str = "file") -> DataError:
    return DataError(f"{name}: there are no {expected.content} in this {noun}.")


def _read_rows(file: RawRows, options: FileOptions, expected: Expectation) -> Sheet:
    if not file.head:
        raise _empty(file.name, expected)
    titles, has_header = find_start(file, options, expected)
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

    body = file.body(rows[0].line, len(names), expected.numeric(names, rows))
    row_numbers = body.lines - (body.lines[0] - 1)
    columns = _columns(file, names, body)
    sheet = Sheet(file.name, columns, has_header, row_numbers, form, body.separator)
    if body.separator == " ":
        _refuse_short_rows(sheet)
    return sheet.without_blank_rows()


def _refuse_ragged(name: str, rows: list[Row]) -> None:
    if len({row.width for row in rows}) > 2 and max(row.width for row in rows) > 4:
        raise DataError(
            f"{name}: its lines have different numbers of values. It begins:\n"
            f"{shown_rows([row.cells for row in rows[:3]])}\n"
            "If a line has a user and their items, set layout: lists. For a users × items matrix, "
            "set layout: wide. Otherwise set columns, as in columns: {user: 1, item: 2, rating: 3}."
        )


def _columns(file: RawRows, names: list[str], body: Body) -> tuple[Column, ...]:
    file_name, lines = file.name, body.lines  # `where` must not keep the whole file in memory

    def where(row: int) -> str:
        return f"{file_name}, line {lines[row]}"

    decimal = decimal_mark([cells.labels for cells in body.columns], file.decimal)
    columns = []
    for position, (name, cells) in enumerate(zip(names, body.columns, strict=True), 1):
        columns.append(Column(name, position, cells.codes, cells.labels, where, decimal))
    return tuple(columns)


def _refuse_short_rows(sheet: Sheet) -> None:
    """Between spaces, a blank cell leaves no trace, and so shifts the cells after it."""
    last = sheet.columns[-1]
    last.refuse(
        last.blank & ~sheet.blank_rows(),
        f"fewer than {len(sheet.columns)} values, and spaces do not show which one is absent. "
        "Write NA in its place.",
    )
