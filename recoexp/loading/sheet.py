"""A file or a frame as columns of cells, which can say where each cell came from."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn

import numpy as np
import pandas as pd

from recoexp.arrays import Array, Codes, Mask, Texts
from recoexp.errors import DataError, nearest
from recoexp.wording import counted, first_few, printable, quoted

NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "?"})
_SAMPLE = 200


@dataclass(frozen=True, eq=False)
class Column:
    """Row r holds `labels[codes[r]]`, so that work on text is done once for each distinct value.

    Text labels are stripped and distinct, and "" is a blank cell. Timestamps in a text file, and
    numbers and dates in a frame, have float labels instead, which may repeat. NaN is their blank.
    """

    name: str  # "" without a header
    position: int  # from 1
    codes: Codes
    labels: Array
    where: Callable[[int], str]  # names the file and the line of a row
    decimal: str | None = "."  # see `numbers.decimal_mark`
    # In a frame, the value that each label stands for. That of a blank label is arbitrary.
    originals: pd.Index | None = None
    holds_dates: bool = False  # whether the labels are a frame's dates, in seconds since 1970

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def title(self) -> str:
        if self.name:
            return quoted(self.name)
        if self.position == 0:
            return "the index"
        return f"column {self.position}"

    @property
    def is_text(self) -> bool:
        return self.labels.dtype == object

    @property
    def blank_labels(self) -> Mask:
        if self.is_text:
            return self.labels == ""
        return np.isnan(self.labels)

    @property
    def blank(self) -> Mask:
        """Which rows are blank."""
        return self.rows_with(self.blank_labels)

    @property
    def is_empty(self) -> bool:
        """Whether every row is blank."""
        if len(self) and not self.blank_labels[self.codes[0]]:
            return False
        return bool(self.blank.all())

    @property
    def valueless_labels(self) -> Mask:
        """Which labels are blank, or a mark such as NA."""
        if not self.is_text:
            return self.blank_labels
        return np.array([text.casefold() in NO_VALUE for text in self.labels.tolist()], bool)

    @cached_property
    def sample(self) -> list[str]:
        """The text of the first cells that have a value."""
        first = self.take(np.arange(min(len(self), _SAMPLE))).compact()
        if first.valueless_labels.any():
            rows = np.flatnonzero(~self.rows_with(self.valueless_labels))
            first = self.take(rows[:_SAMPLE]).compact()
        first = first.as_text()
        return list(first.labels[first.codes])

    def rows_with(self, labels: Mask) -> Mask:
        """Which rows have one of the marked labels."""
        if not labels.any():
            return np.zeros(len(self), bool)
        return labels[self.codes]

    def take(self, rows: Array, codes: Codes | None = None) -> "Column":
        """The rows at these positions. A caller that has their codes already may pass them."""
        if codes is None:
            codes = self.codes[rows]
        where = self.where
        return replace(self, codes=codes, where=lambda row: where(int(rows[row])))

    def take_labels(self, kept: Array, codes: Codes) -> "Column":
        """The same cells with only these labels, in this order. `codes` point into them."""
        column = replace(self, codes=codes, labels=self.labels[kept])
        if self.originals is None:
            return column
        return replace(column, originals=self.originals[kept])

    def compact(self) -> "Column":
        """The same cells, without the labels that no row has."""
        used = np.zeros(len(self.labels), bool)
        used[self.codes] = True
        if used.all():
            return self
        new_codes = np.cumsum(used, dtype=np.int32) - 1
        return self.take_labels(used, new_codes[self.codes])

    def relabelled(self, labels: Iterable[str]) -> "Column":
        """The column with new text for each label. Labels that become equal are merged."""
        new_codes, distinct = encode(texts(labels))
        originals = self.originals
        if originals is not None:
            _, first_of_each = np.unique(new_codes, return_index=True)
            originals = originals[first_of_each]
        codes = new_codes[self.codes]
        return replace(self, codes=codes, labels=distinct, originals=originals, holds_dates=False)

    def as_text(self) -> "Column":
        if self.is_text:
            return self
        values = self.labels if self.originals is None else self.originals
        labels = texts(cell_text(value) for value in values.tolist())
        labels[self.blank_labels] = ""
        return self.relabelled(labels)

    def text_at(self, row: int) -> str:
        cell = self.take_labels(self.codes[[row]], np.zeros(1, np.int32))
        return str(cell.as_text().labels[0])

    def refuse(self, rows: Mask, problem: str) -> None:
        """Raise an error at the first marked row, if any. "{}" in `problem` becomes its value."""
        if not rows.any():
            return
        row = int(rows.argmax())
        message = problem.replace("{}", quoted(self.text_at(row)), 1)
        more = int(rows.sum()) - 1
        if more:
            message += f" The same holds in {counted(more, 'more place')}."
        raise DataError(f"{self.where(row)}: {message}")

    def refuse_labels(self, labels: Mask, problem: str) -> None:
        """Raise an error at the first row that has one of the marked labels, if any."""
        if labels.any():
            self.refuse(labels[self.codes], problem)


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows of a file or a frame that are below its header and not blank."""

    source: str  # the name that messages give it
    columns: tuple[Column, ...]
    has_header: bool
    row_numbers: pd.Index  # from 1, counting blank rows too
    form: str  # how it was read, in words
    separator: str | None = None  # of a text file
    is_full: bool = False  # whether its rows list every cell of a matrix
    noun: str = "file"  # or "frame", for messages
    # A frame's index of one level. It is also the first of `columns` if it has a name.
    frame_index: Column | None = None
    # A frame's own column labels, by the position of their column.
    frame_header: pd.Series | None = None

    def __len__(self) -> int:
        return len(self.row_numbers)

    def lookup(self, reference: str | int) -> Column | None:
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

    def find(self, reference: str | int, key: str) -> Column:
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

    def without(self, references: Sequence[str | int] | None) -> "Sheet":
        """The sheet without the columns that the key `ignore` lists."""
        dropped = {self.find(reference, "ignore") for reference in references or ()}
        kept = tuple(column for column in self.columns if column not in dropped)
        if not kept:
            self.refuse("ignore leaves no column.")
        if self.frame_index in dropped:
            return replace(self, columns=kept, frame_index=None)
        return replace(self, columns=kept)

    def usable_columns(self) -> list[Column]:
        """The columns that have a value and, if there is a header, a name."""
        named = [column for column in self.columns if column.name or not self.has_header]
        return [column for column in named if not column.is_empty]

    def blank_rows(self) -> Mask:
        blank = np.ones(len(self), bool)
        for column in self.columns:
            if not column.blank_labels.any():
                return np.zeros(len(self), bool)
            blank &= column.blank
        return blank

    def without_blank_rows(self) -> "Sheet":
        blank = self.blank_rows()
        if not blank.any():
            return self
        form = f"{self.form}, {counted(int(blank.sum()), 'blank row')} skipped"
        return replace(self.take(np.flatnonzero(~blank)), form=form)

    def take(self, rows: Array) -> "Sheet":
        taken = {column: column.take(rows).compact() for column in self.columns}
        index = self.frame_index
        if index in taken:
            index = taken[index]
        elif index is not None:
            index = index.take(rows).compact()
        columns = tuple(taken.values())
        return replace(self, columns=columns, row_numbers=self.row_numbers[rows], frame_index=index)

    def first_rows(self) -> str:
        """The columns' positions and the first rows, as a message shows them."""
        rows = [[f"({column.position})" for column in self.columns]]
        if self.has_header:
            rows.append([column.name for column in self.columns])
        for row in range(min(len(self), 3)):
            rows.append([column.text_at(row) for column in self.columns])
        return shown_rows(rows)

    def listing(self) -> str:
        """The columns and the form, as a message gives them."""
        if not self.has_header:
            return f"{counted(len(self.columns), 'column')} ({self.form})"
        return f"the columns {first_few([column.title for column in self.columns])} ({self.form})"

    def refuse(self, problem: str) -> NoReturn:
        raise DataError(f"{self.source}: {problem}")


def shown_rows(rows: list[list[str]]) -> str:
    """Rows as an indented table in a message. Long rows and cells are cut short."""
    cut = [[printable(cell[:24]) for cell in row[:12]] for row in rows]
    width_of: dict[int, int] = {}
    for row in cut:
        for place, cell in enumerate(row):
            width_of[place] = max(width_of.get(place, 0), len(cell))
    lines = ["  ".join(cell.ljust(width_of[i]) for i, cell in enumerate(row)) for row in cut]
    return "\n".join(f"    {line.rstrip()}" for line in lines)


def encode(cells: Array) -> tuple[Codes, Texts]:
    """The codes and the distinct labels of cells of text, in the order of first appearance."""
    codes, labels = pd.factorize(cells)
    return codes.astype(np.int32), labels


def stack(columns: Sequence[Column]) -> Column:
    """The columns, one below the other. If they hold different kinds of value, all become text."""
    if len({(column.is_text, column.holds_dates) for column in columns}) > 1:
        columns = [column.as_text() for column in columns]
    codes = []
    labels_before = 0
    for column in columns:
        codes.append(column.codes + labels_before)
        labels_before += len(column.labels)
    first_rows = np.cumsum([0, *map(len, columns)])

    def where(row: int) -> str:
        part = int(np.searchsorted(first_rows, row, "right")) - 1
        return columns[part].where(row - first_rows[part])

    stacked = replace(
        columns[0],
        codes=np.concatenate(codes),
        labels=np.concatenate([column.labels for column in columns]),
        where=where,
        originals=_stacked_originals(columns),
    )
    if stacked.is_text:
        return stacked.relabelled(stacked.labels)
    return stacked


def _stacked_originals(columns: Sequence[Column]) -> pd.Index | None:
    parts = [column.originals for column in columns if column.originals is not None]
    if len(parts) < len(columns):
        return None
    if len({part.dtype for part in parts}) > 1:
        parts = [part.astype(object) for part in parts]  # a common float type would round long IDs
    return pd.Index(np.concatenate([part.to_numpy() for part in parts]))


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
