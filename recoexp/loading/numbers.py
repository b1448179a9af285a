"""Numbers as people write them, and the marks that stand for no value."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from recoexp.arrays import Array, Floats, Mask
from recoexp.loading.sheet import NO_VALUE, Column
from recoexp.loading.spec import FileOptions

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
_SAMPLE = 200
_NO_OPTIONS = FileOptions()


class LabelNumbers(NamedTuple):
    """What each label of a column is worth."""

    values: Floats  # NaN for a missing value or a word
    words: Mask  # which labels are words that stand for no number


class CodedValues(NamedTuple):
    """Row r has the value `by_code[codes[r]]`.

    Ratings have few distinct values, so their codes take one byte each. Those are much faster to
    reorder and to count than floats.
    """

    by_code: Floats
    codes: Array

    @classmethod
    def of(cls, values: Floats) -> "CodedValues":
        return cls(values, np.arange(len(values)))

    @classmethod
    def ones(cls, count: int) -> "CodedValues":
        return cls(np.ones(1), np.zeros(count, np.uint8))

    def values(self) -> Floats:
        return self.by_code[self.codes]

    def take(self, rows: Array) -> "CodedValues":
        return CodedValues(self.by_code, self.codes[rows])

    def known(self) -> Mask:
        """Which rows have a value."""
        is_known = ~np.isnan(self.by_code)
        if is_known.all():
            return np.ones(len(self.codes), bool)
        return is_known[self.codes]

    def counts(self) -> Array:
        """How many rows have each code."""
        counts = np.zeros(len(self.by_code), np.int64)
        np.add.at(counts, self.codes, 1)  # `bincount` would first copy the codes as int64
        return counts

    def levels(self) -> Floats:
        """The distinct values that occur, in rising order."""
        return np.unique(self.by_code[self.counts() > 0])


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


def decimal_mark(columns: Iterable[Array], usual: str | None) -> str | None:
    """The decimal mark that the labels of a file's columns show, or None if it is in doubt.

    `usual` is the mark that this kind of file usually has. If no number shows the mark, the result
    is that mark with a question mark, such as ".?". Then "1.234" is taken as written, and "1,234"
    is refused.
    """
    marks: set[str] = set()
    for labels in columns:
        sample = [label for label in labels[:_SAMPLE] if isinstance(label, str)]
        if all(is_number(label) or label.casefold() in NO_VALUE for label in sample):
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
    """The decimal marks of those numbers that leave no doubt about theirs."""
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

    def numbers(self, column: Column) -> LabelNumbers:
        if column.holds_dates:
            return LabelNumbers(np.full(len(column.labels), np.nan), ~column.blank_labels)
        if column.is_text:
            decimal = _column_mark(column)
            found = [self.value(text, decimal) for text in column.labels]
            values = np.array(found, float)
            words = np.array([value is None for value in found], bool)
        else:
            values = column.labels.copy()
            for written, value in self._by_number.items():
                values[column.labels == written] = value
            words = np.zeros(len(values), bool)
        return LabelNumbers(values + 0.0, words)  # adding 0 turns -0 into 0


def _column_mark(column: Column) -> str:
    """The decimal mark that the column shows, or else that of its file."""
    marks = _marks_shown(column.labels[:_SAMPLE]) or _marks_shown(column.labels)
    if len(marks) == 1:
        return marks.pop()
    return (column.decimal or ".").removesuffix("?")


def refuse_ambiguous(column: Column) -> None:
    """Refuse a number such as "1,234" if nothing in the file shows what its mark means."""
    if not column.is_text or column.decimal in (".", ","):
        return
    if len(_marks_shown(column.labels)) == 1:
        return
    doubtful_marks = "," if column.decimal else ".,"
    is_doubtful = [
        bool(_AMBIGUOUS.fullmatch(text)) and text[-4] in doubtful_marks for text in column.labels
    ]
    column.refuse_labels(
        np.array(is_doubtful, bool),
        "in {} the mark could be a decimal one or could group thousands. "
        "Save the numbers without thousands separators, or with another number of decimals.",
    )


def read_ratings(
    column: Column, options: FileOptions, scale: tuple[float, float] | None
) -> CodedValues:
    """The rating in each row, which is NaN where there is none."""
    values, words = Coding(options).numbers(column)
    for label in np.flatnonzero(words):
        truth = truth_value(str(column.labels[label]))
        if truth is not None:
            values[label], words[label] = truth, False
    column.refuse_labels(
        words,
        "{} is not a number. Give it one under values, "
        "or list it under missing if it stands for no value.",
    )
    refuse_ambiguous(column)
    column.refuse_labels(
        np.abs(values) > LARGEST,
        f"{{}} is infinite or over {LARGEST:.0e}. Correct it, or list it under missing.",
    )
    if scale:
        low, high = scale
        column.refuse_labels(
            (values < low) | (values > high),
            f"{{}} is outside the scale of {low:g} to {high:g}. "
            "Correct it or scale, or list it under missing.",
        )
    return CodedValues(values, column.codes.astype(np.min_scalar_type(len(values))))
