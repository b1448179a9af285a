"""A file or a frame as a DataFrame, whose cells can say where they came from.

A column is a Series. Its name is a `Heading`, and its index holds the numbers of its rows.

- Text is categorical, so that work on it is done once for each distinct value. The categories,
  called labels, are stripped, and "" is a blank cell.
- Numbers and dates that come with their type stay as they are, as do a text file's timestamps.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NoReturn

import numpy as np
import pandas as pd

from recoexp.arrays import Array, Floats, Mask, Texts
from recoexp.errors import DataError, nearest
from recoexp.wording import counted, first_few, printable, quoted

NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "?"})
SAMPLE = 200  # the number of values by which a column's kind is judged


@dataclass(frozen=True, eq=False)
class Heading:
    """What is known of a column, beside its cells."""

    name: str  # "" without a header
    position: int  # from 1, and 0 for a frame's index that has no name
    where: Callable[[int], str]  # names the file and the line of the row with this number
    decimal: str | None = "."  # see `numbers.decimal_mark`
    is_of_frame: bool = False

    @property
    def title(self) -> str:
        if self.name:
            return quoted(self.name)
        if self.position == 0:
            return "the index"
        return f"column {self.position}"


@dataclass(frozen=True, eq=False)
class Table:
    """The rows below a header. They are numbered from 1, and blank ones count but are left out."""

    source: str  # the name that messages give it
    cells: pd.DataFrame
    where: Callable[[int], str]  # as in `Heading`
    form: str  # how it was read, in words
    has_header: bool = True
    separator: str | None = None  # of a text file
    is_full: bool = False  # whether its rows list every cell of a matrix
    noun: str = "file"  # or "frame", for messages
    index: Heading | None = None  # a frame's index, if that has one level
    given: dict[Heading, pd.Series] = field(default_factory=dict)  # a frame's own columns

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, column: Heading) -> pd.Series:
        return self.cells[column]

    @cached_property
    def columns(self) -> list[Heading]:
        return [column for column in self.cells.columns if column.position > 0]

    @cached_property
    def samples(self) -> dict[Heading, list[str]]:
        return {column: sample_of(self[column]) for column in self.columns}

    def place(self, position: int) -> str:
        """The file and the line of the row at this position."""
        return self.where(self.cells.index[position])

    def is_empty(self, column: Heading) -> bool:
        cells = self[column]
        return not text_at(cells, 0) and bool(is_blank(cells).all())

    def count_distinct(self, column: Heading) -> int:
        cells = self[column]
        if is_text(cells):
            return len(labels_of(cells))
        return int(cells.nunique(dropna=False))

    def lookup(self, reference: str | int) -> Heading | None:
        """The column at a position or with a name, in which case and punctuation may differ."""
        if isinstance(reference, int):
            found = [column for column in self.columns if column.position == reference]
        else:
            found = [column for column in self.columns if column.name == reference]
            if not found:
                named = [column for column in self.columns if column.name]
                found = [column for column in named if plain(column.name) == plain(reference)]
        if len(found) > 1:
            self.refuse(
                f"columns {found[0].position} and {found[1].position} are both called "
                f"{quoted(str(reference))}. Give a position, or rename one."
            )
        if not found:
            return None
        return found[0]

    def find(self, reference: str | int, key: str) -> Heading:
        """The column that the config's `key` refers to. It is an error if there is none."""
        column = self.lookup(reference)
        if column is not None:
            return column
        hint = f"It has {self.listing()}."
        match = nearest(str(reference), [column.name for column in self.columns])
        if match:
            hint = f'Did you mean "{match}"?'
        if isinstance(reference, str):
            reference = quoted(reference)
        self.refuse(f"{key} names column {reference}, which this {self.noun} does not have. {hint}")

    def take(self, positions: Array) -> "Table":
        """These rows, without the labels that none of them has."""
        taken = self.cells.take(positions)
        columns = {column: compact(cells).array for column, cells in taken.items()}
        return replace(self, cells=pd.DataFrame(columns, taken.index, copy=False))

    def blank_rows(self) -> Mask:
        blank = np.ones(len(self), bool)
        for column in self.columns:
            blank &= is_blank(self[column])
            if not blank.any():
                break
        return blank

    def listing(self) -> str:
        """The columns and the form, as a message gives them."""
        if not self.has_header:
            return f"{counted(len(self.columns), 'column')} ({self.form})"
        return f"the columns {first_few([column.title for column in self.columns])} ({self.form})"

    def refuse(self, problem: str) -> NoReturn:
        raise DataError(f"{self.source}: {problem}")


def categorical(labels: Iterable[str], codes: Array | slice = slice(None)) -> pd.Categorical:
    """Text in which row r holds `labels[codes[r]]`. Equal labels are merged, in their order."""
    merged, distinct = pd.factorize(texts(labels))
    return pd.Categorical.from_codes(merged.astype(np.int32)[codes], pd.Index(distinct, object))


def is_text(cells: pd.Series) -> bool:
    return isinstance(cells.dtype, pd.CategoricalDtype)


def is_dates(cells: pd.Series) -> bool:
    return bool(cells.dtype.kind == "M")


def labels_of(cells: pd.Series) -> Array:
    """The distinct texts. For numbers, each row's float, and for dates its seconds since 1970."""
    if is_text(cells):
        return cells.array.categories.to_numpy()
    if is_dates(cells):
        return seconds_since_1970(pd.DatetimeIndex(pd.to_datetime(cells, utc=True)))
    if getattr(cells.dtype, "numpy_dtype", cells.dtype) == np.float32:
        codes, distinct = pd.factorize(cells.to_numpy(np.float32, na_value=np.nan))
        shown = distinct.astype(str).astype(float)  # 3.7 as it is saved, and not 3.70000005
        return np.append(shown, np.nan)[codes]
    return cells.to_numpy(float, na_value=np.nan)


def by_row(cells: pd.Series, by_label: Array) -> Array:
    """From a value for each of `labels_of(cells)` to one for each row."""
    if not is_text(cells):
        return by_label
    if by_label.dtype == bool and not by_label.any():  # as for most checks of a large file
        return np.zeros(len(cells), bool)
    return by_label[cells.array.codes]


def matching(cells: pd.Series, test: Callable[[str], object]) -> Mask:
    """Which rows of text pass the test."""
    return by_row(cells, np.array([bool(test(label)) for label in labels_of(cells)], bool))


def is_blank(cells: pd.Series) -> Mask:
    if is_text(cells):
        return by_row(cells, labels_of(cells) == "")
    return np.isnan(labels_of(cells))


def has_value(text: str) -> bool:
    """Whether it is neither blank nor a mark such as NA."""
    return text.casefold() not in NO_VALUE


def relabelled(cells: pd.Series, labels: Iterable[str]) -> pd.Series:
    """The text with a new label in place of each of its own."""
    return pd.Series(categorical(labels, cells.array.codes), cells.index, name=cells.name)


def compact(cells: pd.Series) -> pd.Series:
    """The cells without unused labels. pandas' own method sorts the rows, which is far slower."""
    if not is_text(cells):
        return cells
    is_used = np.zeros(len(cells.array.categories), bool)
    is_used[cells.array.codes] = True
    if is_used.all():
        return cells
    return cells.cat.set_categories(cells.array.categories[is_used])


def as_text(cells: pd.Series) -> pd.Series:
    if is_text(cells):
        return cells
    return pd.Series(text_of_values(cells), cells.index, name=cells.name)


def text_of_values(values: pd.Series) -> pd.Categorical:
    """Values of any type as text, so that 7, 7.0 and "7" are one label."""
    codes, distinct = pd.factorize(values)
    labels = [cell_text(value) for value in distinct.tolist()]
    if (codes < 0).any():
        labels.append("")  # a missing value has the code -1, which picks this last label
    return categorical(labels, codes)


def text_at(cells: pd.Series, position: int) -> str:
    value = cells.array[position]
    if pd.isna(value):
        return ""
    return cell_text(value)


def sample_of(cells: pd.Series) -> list[str]:
    """The text of the first cells that have a value."""
    sample = [text_at(cells, position) for position in range(min(len(cells), SAMPLE))]
    if all(map(has_value, sample)):
        return sample
    if is_text(cells):
        filled = matching(cells, has_value)
    else:
        filled = ~is_blank(cells)
    return [text_at(cells, position) for position in np.flatnonzero(filled)[:SAMPLE]]


def stack(parts: Sequence[pd.Series], heading: Heading) -> pd.Series:
    """Columns one below the other, in rows numbered from 0. Those of unlike kinds become text."""
    kinds = {part.dtype.kind for part in parts}
    if kinds <= set("iufM") and len({part.dtype for part in parts}) == 1:
        values = pd.concat(parts).array
    elif kinds <= set("iuf"):
        values = np.concatenate([labels_of(part) for part in parts])
    else:
        labels: list[str] = []
        codes = []
        for part in map(as_text, parts):  # `union_categoricals` is slow with thousands of parts
            codes.append(part.array.codes.astype(np.int32) + len(labels))
            labels.extend(labels_of(part))
        values = categorical(labels, np.concatenate(codes))
    return pd.Series(values, name=heading)


def refuse_cell(cells: pd.Series, position: int, problem: str) -> NoReturn:
    """Raise an error that names the cell's line. "{}" in `problem` becomes its value."""
    message = problem.replace("{}", quoted(text_at(cells, position)), 1)
    raise DataError(f"{cells.name.where(cells.index[position])}: {message}")


def refuse_rows(cells: pd.Series, is_wrong: Mask, problem: str) -> None:
    """Refuse the first of the marked rows, if there is any, and count the others."""
    count = int(np.count_nonzero(is_wrong))
    if count > 1:
        problem += f" The same holds in {counted(count - 1, 'more place')}."
    if count:
        refuse_cell(cells, int(is_wrong.argmax()), problem)


def refuse_labels(cells: pd.Series, is_wrong: Mask, problem: str) -> None:
    refuse_rows(cells, by_row(cells, is_wrong), problem)


def shown_rows(rows: list[list[str]]) -> str:
    """Rows as an indented table in a message. Long rows and cells are cut short."""
    cut = [[printable(cell[:24]) for cell in row[:12]] for row in rows]
    width_of: dict[int, int] = {}
    for row in cut:
        for place, cell in enumerate(row):
            width_of[place] = max(width_of.get(place, 0), len(cell))
    lines = ["  ".join(cell.ljust(width_of[i]) for i, cell in enumerate(row)) for row in cut]
    return "\n".join(f"    {line.rstrip()}" for line in lines)


def texts(values: Iterable[str]) -> Texts:
    return np.fromiter(values, object)


def cell_text(value: object) -> str:
    """A typed cell as a person would write it: 7.0 is "7", and None and NaN are ""."""
    if isinstance(value, str):
        text = value.lstrip("\ufeff").strip()  # files that were joined keep their byte order marks
        if text.isascii():
            return text
        text = text.encode(errors="backslashreplace").decode()  # JSON can hold half an emoji
        return unicodedata.normalize("NFC", text)  # macOS saves "é" as two characters
    if value is None:
        return ""
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return ""
        return str(value).removesuffix(".0")
    return str(value)


def plain(name: str) -> str:
    """A column's name without case, punctuation or a RecBole type: "User-ID" is "userid"."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name.casefold()) or name


def seconds_since_1970(moments: pd.DatetimeIndex) -> Floats:
    """The moments must be in UTC. What is finer than a microsecond is dropped."""
    elapsed = moments.tz_localize(None).to_numpy("M8[us]") - np.datetime64(0, "us")
    return elapsed / np.timedelta64(1, "s")
