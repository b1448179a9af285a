"""From a DataFrame to a table, be it the user's or that of Parquet, JSON lines or MatrixMarket."""

import importlib.util
import io
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from recoexp.errors import DataError
from recoexp.loading.formats.content import FileContent, as_utf8, require_room
from recoexp.loading.numbers import decimal_mark
from recoexp.loading.table import Heading, Table, cell_text, labels_of, text_of_values
from recoexp.wording import quoted

_NUMBER = rb"(?:-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan)"
_PREAMBLE = re.compile(rb"(?:[ \t\r]*(?:%.*)?\n)*+.*\n")  # comments, and the line of sizes


def table_of(frame: pd.DataFrame, source: str, form: str) -> Table:
    """A frame that a library has read from a file. Its index holds nothing."""

    def where(row: int) -> str:
        return f"{source}, row {row}"

    headings = [Heading(cell_text(label), i, where) for i, label in enumerate(frame.columns, 1)]
    cells = _cells([values for _, values in frame.items()], len(frame))
    cells.columns = headings
    return Table(source, cells, where, form)


def _cells(columns: list[pd.Series], length: int) -> pd.DataFrame:
    """Numbers and dates stay as they are, which keeps this fast. All else becomes text."""
    by_place = {}
    for place, values in enumerate(map(_in_a_usual_type, columns)):
        if values.dtype.kind in "iufM":
            by_place[place] = values.array
        else:
            by_place[place] = _as_text(values)
    return pd.DataFrame(by_place, pd.RangeIndex(1, length + 1), copy=False)


def _in_a_usual_type(values: pd.Series) -> pd.Series:
    """The values in a type that pandas can count and index."""
    dtype = values.dtype
    if isinstance(dtype, pd.SparseDtype):
        return pd.Series(values.to_numpy(), name=values.name)
    if isinstance(dtype, pd.CategoricalDtype) and dtype.categories.dtype.kind in "iufM":
        categories = dtype.categories.array
        if categories.dtype.kind in "iu":  # plain integers would become floats beside a blank
            categories = pd.array(categories.to_numpy())
        return pd.Series(categories.take(values.array.codes, allow_fill=True), name=values.name)
    if isinstance(dtype, np.dtype) and not dtype.isnative:
        return pd.Series(values.to_numpy().astype(dtype.newbyteorder()), name=values.name)
    if dtype == np.float16:
        return values.astype(str).astype(float)
    return values


def _as_text(values: pd.Series) -> pd.Categorical:
    try:
        return text_of_values(values)
    except (TypeError, NotImplementedError):  # cells such as lists cannot be hashed
        cells = pd.Series(values.tolist(), dtype=object)
        return text_of_values(cells.map(_nested_text, na_action="ignore"))


def _nested_text(value: object) -> str:
    """As `cell_text`, but a list becomes text such as "Comedy|Drama"."""
    if isinstance(value, np.ndarray | list):
        return "|".join(map(cell_text, value))
    return cell_text(value)


def read_frame(frame: pd.DataFrame, source: str, layout: str) -> Table:
    """The user's frame as its CSV would be read, after those levels of its index that hold data."""
    header = _header(frame, source, layout)
    levels = _index_levels_with_data(frame, layout)
    # pandas labels columns 0, 1, 2 when they have no names. In a matrix, those are the items.
    is_numbered = header.tolist() == list(range(len(header)))
    has_header = layout == "wide" or bool(levels) or not is_numbered

    given = [pd.Series(level) for level in levels]
    given += [values for _, values in frame.set_axis(header, axis=1).items()]
    first_position = 1
    has_index = layout != "long" and frame.index.nlevels == 1
    if has_index and not levels:
        given.insert(0, pd.Series(frame.index).rename(None))
        first_position = 0

    def where(row: int) -> str:
        return f"{source}, row {row} (index {frame.index[[row - 1]].tolist()[0]!r})"

    cells = _cells(given, len(frame))
    decimal = decimal_mark([column for _, column in cells.items()], ".")
    headings = []
    for position, values in enumerate(given, first_position):
        name = cell_text(values.name) if has_header else ""
        headings.append(Heading(name, position, where, decimal, is_of_frame=True))
    cells.columns = headings
    return Table(
        source,
        cells,
        where,
        "a DataFrame",
        has_header,
        noun="frame",
        index=headings[0] if has_index else None,
        given=dict(zip(headings, map(_in_a_usual_type, given), strict=True)),
    )


def _header(frame: pd.DataFrame, source: str, layout: str) -> pd.Index:
    header = frame.columns
    # `pivot` without `values` puts the name of the ratings above the items.
    while layout == "wide" and header.nlevels > 1 and header.get_level_values(0).nunique() == 1:
        header = header.droplevel(0)
    if header.nlevels > 1:
        raise DataError(
            f"{source}: its columns have {header.nlevels} levels of labels. Give each column "
            "one label. If it comes from pivot, name only the ratings under values."
        )
    return header.get_level_values(0)


def _index_levels_with_data(frame: pd.DataFrame, layout: str) -> list[pd.Index]:
    """The levels that count as columns. Without a name, a level only tells the rows apart."""
    index = frame.index
    # The exception is what `stack` makes of a matrix: the user and the item, without names.
    is_stacked = layout == "long" and index.nlevels > 1 and len(frame.columns) < 3
    levels = []
    for number, name in enumerate(index.names):
        # `set_index(drop=False)` leaves a copy among the columns.
        is_own_column = name is not None and name not in frame.columns
        if is_own_column or (name is None and is_stacked):
            # By renaming first, a level whose name is a number cannot be taken for another.
            level = index.set_names([None] * index.nlevels).get_level_values(number)
            levels.append(level.rename(name))
    return levels


def require_parquet(name: str) -> None:
    if importlib.util.find_spec("pyarrow") is None:
        raise DataError(f"{name}: Parquet needs an extra. Run: pip install 'recoexp[parquet]'")


def read_parquet(file: FileContent) -> Table:
    require_parquet(file.name)
    import pyarrow
    from pyarrow import parquet

    try:
        opened = parquet.ParquetFile(pyarrow.BufferReader(file.data))
        size = 24 * opened.metadata.num_rows * opened.metadata.num_columns
        require_room(size, file.name)
        table = opened.read(use_threads=False)
        frame = table.to_pandas(ignore_metadata=True, integer_object_nulls=True, use_threads=False)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise DataError(f"{file.name}: cannot read this Parquet file ({error}).") from None
    frame = frame.set_axis(range(frame.shape[1]), axis=1)
    for place, values in frame.items():
        if values.dtype == np.float32:
            frame[place] = labels_of(values)  # so that 0.1 is also "0.1" as text
        elif values.dtype.kind == "O" and bytes in map(type, values.dropna().head(1)):
            frame[place] = values.astype(object).str.decode("utf-8", "backslashreplace")
    # pandas saves an index that has no name under such a name.
    names = [re.sub("^__index_level_.*", "", name) for name in table.column_names]
    return table_of(frame.set_axis(names, axis=1), file.name, "Parquet")


def read_json_lines(file: FileContent, encoding: str | None) -> Table:
    content, encoding = as_utf8(file, encoding)
    require_room(12 * len(content), file.name)
    lines = [line for line in content.split(b"\n") if line.strip()]
    try:
        rows = json.loads(b"[%b]" % b",".join(lines))
    except (ValueError, RecursionError):
        rows = []
    if len(rows) != len(lines) or not all(isinstance(row, dict) for row in rows):
        _refuse_faulty_line(file.name, content)
    # Each value keeps its own type. A column of floats would round long IDs.
    frame = pd.DataFrame(rows, dtype=object)
    return table_of(frame, file.name, file.form(encoding, "JSON lines"))


def _refuse_faulty_line(name: str, content: bytes) -> None:
    for number, line in enumerate(content.split(b"\n"), 1):
        try:
            is_object = not line.strip() or isinstance(json.loads(line), dict)
        except (ValueError, RecursionError):
            is_object = False
        if not is_object:
            raise DataError(
                f"{name}, line {number}: this is not one whole JSON object. Correct or remove it."
            )


def read_matrix_market(file: FileContent) -> Table:
    """Rows are users and columns are items, both numbered from 1."""
    from scipy.io import mminfo, mmread

    # SciPy would cut 3.5 to 3 in a file that calls its values integers.
    banner, _, rest = as_utf8(file, None)[0].partition(b"\n")
    content = b"%b\n%b\n" % (re.sub(rb"(?i)\S*integer", b"real", banner), rest)
    try:
        _, _, count, storage, field, _ = mminfo(io.BytesIO(content))
        require_room(100 * count, file.name)
        _check_entries(file.name, content, storage, field)
        matrix = mmread(io.BytesIO(content))
    except (ValueError, OverflowError) as error:
        raise DataError(f"{file.name}: cannot read this MatrixMarket file ({error})") from None
    if storage == "array":
        users, items = np.indices(matrix.shape).reshape(2, -1)
        values = matrix.ravel()
    else:
        users, items, values = matrix.row, matrix.col, matrix.data
    frame = pd.DataFrame({"user": users + 1, "item": items + 1})
    if field != "pattern":
        frame["rating"] = values
    form = file.form("MatrixMarket, with users as rows")
    return replace(table_of(frame, file.name, form), is_full=storage == "array")


def _check_entries(name: str, content: bytes, storage: str, field: str) -> None:
    """Refuse a malformed entry. SciPy ignores what follows a number, and reads 3,5 as 3."""
    parts = {}
    if storage == "coordinate":
        parts = {"a row": rb"\d+", "a column": rb"\d+"}
    if field != "pattern":
        parts["a number such as 3.5"] = _NUMBER
    entries = rb"(?i)(?:[ \t]*(?:" + rb"[ \t]+".join(parts.values()) + rb")?[ \t\r]*\n)*+"
    preamble = _PREAMBLE.match(content)
    assert preamble is not None
    valid_entries = re.compile(entries).match(content, preamble.end())
    assert valid_entries is not None
    if valid_entries.end() < len(content):
        line = content.count(b"\n", 0, valid_entries.end()) + 1
        text = (
            content[valid_entries.end() : content.index(b"\n", valid_entries.end())]
            .decode()
            .strip()
        )
        raise DataError(
            f"{name}, line {line}: {quoted(text)} is not an entry of this MatrixMarket file. "
            f"Each has only {', '.join(parts)}."
        )
