"""A file's cells as columns of text, which can say where each cell came from."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recoexp.arrays import Mask, Texts
from recoexp.errors import DataError, nearest
from recoexp.wording import counted, first_few, quoted


@dataclass(frozen=True, eq=False)
class Column:
    """Row r holds `labels[codes[r]]`, so work on text is done once for each distinct value.

    Labels are stripped and distinct, and "" is a blank cell. A column that the reader was asked
    to take as numbers has float labels instead, one for each row.
    """

    name: str  # "" without a header
    position: int  # from 1
    codes: NDArray[np.int32]
    labels: NDArray[Any]
    where: Callable[[int], str]  # the file and line of a row
    decimal: str | None = "."  # see `numbers.decimal_mark`

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def title(self) -> str:
        return quoted(self.name) if self.name else f"column {self.position}"

    @property
    def is_text(self) -> bool:
        return self.labels.dtype == object

    @property
    def blank(self) -> Mask:
        return self.rows_with(self.labels == "" if self.is_text else np.isnan(self.labels))

    def rows_with(self, labels: Mask) -> Mask:
        return labels[self.codes] if labels.any() else np.zeros(len(self), bool)

    def take(self, index: NDArray[Any], codes: NDArray[np.int32] | None = None) -> "Column":
        """The rows at these positions. A caller that has their codes already may pass them."""
        if codes is None:
            codes = self.codes[index]
        where = self.where
        return replace(self, codes=codes, where=lambda row: where(int(index[row])))

    def compact(self) -> "Column":
        """Without the labels that no row has."""
        used = np.zeros(len(self.labels), bool)
        used[self.codes] = True
        if used.all():
            return self
        codes = (np.cumsum(used, dtype=np.int32) - 1)[self.codes]
        return replace(self, codes=codes, labels=self.labels[used])

    def relabelled(self, labels: Iterable[str]) -> "Column":
        """With new text for each label. Those that become equal are merged."""
        codes, distinct = pd.factorize(texts(labels))
        return replace(self, codes=codes.astype(np.int32)[self.codes], labels=distinct)

    def as_text(self) -> "Column":
        return self if self.is_text else self.relabelled(map(cell_text, self.labels.tolist()))

    def refuse(self, rows: Mask, problem: str) -> None:
        """Stop at the first of these rows, if any. "{}" in `problem` stands for its value."""
        if rows.any():
            row, more = int(rows.argmax()), int(rows.sum()) - 1
            value = quoted(cell_text(self.labels[self.codes[row]]))
            others = f" The same holds in {counted(more, 'more place')}." if more else ""
            raise DataError(f"{self.where(row)}: {problem.replace('{}', value, 1)}{others}")


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows of a file that are not blank, below its header."""

    source: str
    columns: tuple[Column, ...]
    has_header: bool
    row_numbers: NDArray[np.int32]  # from 1, counting blank rows too
    form: str  # how the file was read, in words
    separator: str | None = None  # of a text file
    is_full: bool = False  # whether its rows list every cell of a matrix

    def __len__(self) -> int:
        return len(self.row_numbers)

    def lookup(self, reference: str | int) -> Column | None:
        """The column at a position or with a name, in which case and punctuation may differ."""
        if isinstance(reference, int):
            return next((each for each in self.columns if each.position == reference), None)
        found = [each for each in self.columns if each.name == reference] or [
            each for each in self.columns if each.name and plain(each.name) == plain(reference)
        ]
        if len(found) > 1:
            self.refuse(
                f"columns {found[0].position} and {found[1].position} are both called "
                f"{quoted(reference)}. Give a position, or rename one."
            )
        return found[0] if found else None

    def find(self, reference: str | int, key: str) -> Column:
        """The column that the config's `key` refers to."""
        if (column := self.lookup(reference)) is not None:
            return column
        match = nearest(str(reference), [each.name for each in self.columns])
        hint = f'Did you mean "{match}"?' if match else f"It has {self.listing()}."
        shown = quoted(reference) if isinstance(reference, str) else reference
        self.refuse(f"{key} names column {shown}, which this file does not have. {hint}")

    def without(self, references: Sequence[str | int] | None) -> "Sheet":
        dropped = {self.find(reference, "ignore") for reference in references or ()}
        if len(dropped) == len(self.columns):
            self.refuse("ignore leaves no column.")
        return replace(self, columns=tuple(each for each in self.columns if each not in dropped))

    def listing(self) -> str:
        if not self.has_header:
            return f"{counted(len(self.columns), 'column')} ({self.form})"
        return f"the columns {first_few([each.title for each in self.columns])} ({self.form})"

    def refuse(self, problem: str) -> NoReturn:
        raise DataError(f"{self.source}: {problem}")


def encode(cells: NDArray[Any]) -> tuple[NDArray[np.int32], Texts]:
    """Codes and labels for cells of text."""
    codes, labels = pd.factorize(cells)
    return codes.astype(np.int32), labels


def stack(columns: Sequence[Column]) -> Column:
    """One column below the other."""
    columns = [column.as_text() for column in columns]
    merged, labels = encode(np.concatenate([column.labels for column in columns]))
    offsets = np.cumsum([0, *(len(column.labels) for column in columns)])
    codes = [merged[offsets[i] :][column.codes] for i, column in enumerate(columns)]
    starts = np.cumsum([0, *map(len, columns)])

    def where(row: int) -> str:
        part = int(np.searchsorted(starts, row, "right")) - 1
        return columns[part].where(row - starts[part])

    return replace(columns[0], codes=np.concatenate(codes), labels=labels, where=where)


def texts(values: Iterable[str]) -> Texts:
    return np.fromiter(values, object)


def cell_text(value: object) -> str:
    """A typed cell as a person would write it: 7.0 is "7", and nothing is ""."""
    if isinstance(value, str):
        text = value.lstrip("\ufeff").strip()  # files that were joined keep their byte order marks
        return unicodedata.normalize("NFC", text)  # macOS saves "é" as two characters
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None else str(value)


def plain(name: str) -> str:
    """A column's name without case, punctuation or a RecBole type: "User-ID" is "userid"."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name.casefold()) or name
