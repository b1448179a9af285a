"""Numbers as people write them, and the marks that stand for no value."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from recoexp.arrays import Floats, Mask
from recoexp.loading.spec import FileOptions
from recoexp.loading.table import (
    NO_VALUE,
    SAMPLE,
    by_row,
    has_value,
    is_dates,
    is_text,
    labels_of,
    refuse_labels,
)

# Beyond this, whole numbers lose digits, and sums of squares can overflow in float32.
LARGEST = 1e15

_PLAIN = re.compile(r"[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]+)?")
_GROUPED = re.compile(
    r"[-+]?[1-9][0-9]{0,2}(?P<group>[., '’\xa0\u202f])[0-9]{3}((?P=group)[0-9]{3})*"
    r"((?!(?P=group))[.,][0-9]+)?"
)
_AMBIGUOUS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_INFINITE = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
_OTHER_MARK = {".": ",", ",": "."}
_NO_OPTIONS = FileOptions()


def number(text: str, decimal: str = ".") -> float | None:
    """The number in a text, or None. The `decimal` mark matters only for a text like "1,234"."""
    text = text.replace("−", "-")
    if _AMBIGUOUS.fullmatch(text) and text[-4] != decimal:
        return float(text[:-4] + text[-3:])
    if _PLAIN.fullmatch(text) or _INFINITE.fullmatch(text):
        return float(text.replace(",", "."))
    grouped = _GROUPED.fullmatch(text)
    if grouped:
        return float(text.replace(grouped["group"], "").replace(",", "."))
    return None


def is_number(text: str) -> bool:
    return number(text) is not None


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def truth_value(text: str) -> float | None:
    """As a rating, true is 1 and false is 0."""
    return {"true": 1.0, "false": 0.0}.get(text.lower())


def decimal_mark(columns: Iterable[pd.Series], usual: str | None) -> str | None:
    """The decimal mark that the labels of a file's columns show, or None if it is unclear.

    `usual` is the mark that this kind of file usually has. If no number shows the mark, the result
    is that mark with a question mark, such as ".?". Then "1.234" is taken as written, and "1,234"
    is refused.
    """
    marks: set[str] = set()
    for cells in filter(is_text, columns):
        sample = labels_of(cells)[:SAMPLE]
        if all(is_number(label) or not has_value(label) for label in sample):
            marks |= _marks_shown(sample)
    if not marks and usual:
        return f"{usual}?"
    if len(marks) != 1:
        return None
    mark = marks.pop()
    if usual and mark != usual:
        return None  # "1,2" in one column may be a list, and says nothing of the others
    return mark


def _marks_shown(labels: Iterable[str]) -> set[str]:
    """The decimal marks of those numbers that can be read in only one way."""
    marks = set()
    for text in labels:
        last = max(text.rfind("."), text.rfind(","))
        if last < 0 or _AMBIGUOUS.fullmatch(text) or not is_number(text):
            continue
        mark = text[last]
        if text.count(mark) > 1:  # it groups thousands
            mark = _OTHER_MARK[mark]
        marks.add(mark)
    return marks


class Coding:
    """A file's `missing` and `values`. Text matches in any case, and 99 matches "99.0"."""

    def __init__(self, options: FileOptions = _NO_OPTIONS) -> None:
        self._by_text = {str(cell): np.nan for cell in options.missing or ()}
        self._by_text.update(options.values or {})
        self._by_lower_case = dict.fromkeys(NO_VALUE, np.nan)
        self._by_number: dict[float, float] = {}
        for text, value in self._by_text.items():
            self._by_lower_case[text.strip().casefold()] = value
            written = number(text)
            if written is not None:
                self._by_number[written] = value

    def value(self, text: str, decimal: str = ".") -> float | None:
        """What a cell is worth: NaN if it is missing, and None if it is an unknown word."""
        if text in self._by_text:
            return self._by_text[text]
        if text.casefold() in self._by_lower_case:
            return self._by_lower_case[text.casefold()]
        written = number(text, decimal)
        if written is None:
            return None
        return self._by_number.get(written, written)

    def numbers(self, cells: pd.Series) -> tuple[Floats, Mask]:
        """What each label is worth, and which are unknown words. Those and missing ones are NaN."""
        labels = labels_of(cells)
        if is_dates(cells):
            return np.full(len(labels), np.nan), ~np.isnan(labels)
        if is_text(cells):
            decimal = _column_mark(cells)
            found = [self.value(text, decimal) for text in labels]
            values = np.array(found, float)
            words = np.array([value is None for value in found], bool)
        else:
            values = labels.copy()
            for written, value in self._by_number.items():
                values[labels == written] = value
            words = np.zeros(len(values), bool)
        return values + 0.0, words  # adding 0 turns -0 into 0


def _column_mark(cells: pd.Series) -> str:
    """The decimal mark that the column shows, or else that of its file."""
    labels = labels_of(cells)
    marks = _marks_shown(labels[:SAMPLE]) or _marks_shown(labels)
    if len(marks) == 1:
        return marks.pop()
    return str(cells.name.decimal or ".").removesuffix("?")


def refuse_ambiguous(cells: pd.Series) -> None:
    """Refuse a number such as "1,234" if nothing in the file shows what its mark means."""
    decimal = cells.name.decimal
    if not is_text(cells) or decimal in (".", ","):
        return
    labels = labels_of(cells)
    if len(_marks_shown(labels)) == 1:
        return
    unclear_marks = "," if decimal else ".,"
    is_unclear = [bool(_AMBIGUOUS.fullmatch(text)) and text[-4] in unclear_marks for text in labels]
    refuse_labels(
        cells,
        np.array(is_unclear, bool),
        "in {} the mark could be a decimal one or could group thousands. "
        "Save the numbers without thousands separators, or with another number of decimals.",
    )


def read_ratings(
    cells: pd.Series, options: FileOptions, scale: tuple[float, float] | None
) -> pd.Categorical:
    """The rating in each row, which is NaN where there is none.

    Ratings have few distinct values, so their codes are much faster to reorder than floats.
    """
    values, words = Coding(options).numbers(cells)
    labels = labels_of(cells)
    for i in np.flatnonzero(words):
        truth = truth_value(str(labels[i]))
        if truth is not None:
            values[i], words[i] = truth, False
    refuse_labels(
        cells,
        words,
        "{} is not a number. Give it one under values, "
        "or list it under missing if it stands for no value.",
    )
    refuse_ambiguous(cells)
    refuse_labels(
        cells,
        np.abs(values) > LARGEST,
        f"{{}} is infinite or over {LARGEST:.0e}. Correct it, or list it under missing.",
    )
    if scale:
        low, high = scale
        refuse_labels(
            cells,
            (values < low) | (values > high),
            f"{{}} is outside the scale of {low:g} to {high:g}. "
            "Correct it or scale, or list it under missing.",
        )
    by_label = pd.Categorical(values)
    return pd.Categorical.from_codes(by_row(cells, by_label.codes), dtype=by_label.dtype)
