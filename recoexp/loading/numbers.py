"""Numbers as people write them, and the marks that stand for no value."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recoexp.arrays import Floats, Mask
from recoexp.loading.sheet import Column
from recoexp.loading.spec import FileOptions

NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "?"})
# Beyond this, whole numbers lose digits, and sums of squares can overflow in float32.
LARGEST = 1e15

_PLAIN = re.compile(r"[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]+)?")
_GROUPED = re.compile(
    r"[-+]?[1-9][0-9]{0,2}(?P<group>[., '’\xa0\u202f])[0-9]{3}((?P=group)[0-9]{3})*"
    r"((?!(?P=group))[.,][0-9]+)?"
)
_AMBIGUOUS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_INFINITE = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
_SAMPLE = 200
_NO_OPTIONS = FileOptions()


class Numbers(NamedTuple):
    """For each label of a column."""

    values: Floats  # NaN where missing or a word
    words: Mask


def number(text: str, decimal: str = ".") -> float | None:
    """`decimal` settles "1,234" and "1.234"; every other form speaks for itself."""
    text = text.replace("−", "-")
    if _AMBIGUOUS.fullmatch(text) and text[-4] != decimal:
        return float(text[:-4] + text[-3:])
    if _PLAIN.fullmatch(text) or _INFINITE.fullmatch(text):
        return float(text.replace(",", "."))
    if match := _GROUPED.fullmatch(text):
        return float(text.replace(match["group"], "").replace(",", "."))
    return None


def is_number(text: str) -> bool:
    return number(text) is not None


def decimal_mark(columns: Iterable[NDArray[Any]], usual: str | None) -> str | None:
    """The decimal mark that a file's numbers show, or None if it is in doubt.

    If none shows it, a file that `usual`ly has points gets ".?": its "1.234" is then taken as
    written, and its "1,234" is not guessed at.
    """
    marks: set[str] = set()
    for labels in columns:
        sample = [each for each in labels[:_SAMPLE] if isinstance(each, str)]
        if all(is_number(each) or each.casefold() in NO_VALUE for each in sample):
            marks |= _marks(sample)
    if not marks:
        return usual and f"{usual}?"
    # In such a file, "1,2" in one column may be a list, and says nothing of the others.
    return marks.pop() if len(marks) == 1 and usual in (None, *marks) else None


def _marks(labels: Iterable[str]) -> set[str]:
    marks = set()
    for text in labels:
        last = max(text.rfind("."), text.rfind(","))
        if last >= 0 and not _AMBIGUOUS.fullmatch(text) and is_number(text):
            mark = text[last]
            marks.add(mark if text.count(mark) == 1 else ".,".replace(mark, ""))
    return marks


class Coding:
    """A file's `missing` and `values`. Text matches in any case, and 99 matches "99.0"."""

    def __init__(self, options: FileOptions = _NO_OPTIONS) -> None:
        stated = dict.fromkeys(map(str, options.missing or ()), np.nan)
        self._exact = stated | (options.values or {})
        self._folded = dict.fromkeys(NO_VALUE, np.nan)
        self._folded |= {text.strip().casefold(): to for text, to in self._exact.items()}
        found = ((number(text), to) for text, to in self._exact.items())
        self._numeric = {value: to for value, to in found if value is not None}

    def value(self, text: str, decimal: str = ".") -> float | None:
        """NaN for a missing value, and None for a word that stands for no number."""
        coded = self._exact.get(text, self._folded.get(text.casefold()))
        if coded is not None:
            return coded
        value = number(text, decimal)
        return value if value is None else self._numeric.get(value, value)

    def numbers(self, column: Column) -> Numbers:
        if column.holds_dates:
            return Numbers(np.full(len(column.labels), np.nan), ~column.blank_labels)
        if not column.is_text:
            values = column.labels.copy()
            for value, to in self._numeric.items():
                values[column.labels == value] = to
            return Numbers(values + 0.0, np.zeros(len(values), bool))
        labels = column.labels
        decimal = _column_mark(column)
        found = [self.value(text, decimal) for text in labels]
        words = np.array([value is None for value in found], bool)
        return Numbers(np.array(found, float) + 0.0, words)  # adding 0 turns -0 into 0


def refuse_ambiguous(column: Column) -> None:
    """Stop at a number such as "1,234" if nothing in the file shows what its mark means."""
    if not column.is_text or len(_marks(column.labels)) == 1 or column.decimal in (".", ","):
        return
    marks = "," if column.decimal else ".,"
    unclear = [bool(_AMBIGUOUS.fullmatch(text)) and text[-4] in marks for text in column.labels]
    column.refuse(
        column.rows_with(np.array(unclear, bool)),
        "in {} the mark could be a decimal one or could group thousands. "
        "Save the numbers without thousands separators, or with another number of decimals.",
    )


def _column_mark(column: Column) -> str:
    marks = _marks(column.labels[:_SAMPLE]) or _marks(column.labels)
    return marks.pop() if len(marks) == 1 else (column.decimal or ".")[0]


def read_ratings(column: Column, options: FileOptions, scale: tuple[float, float] | None) -> Floats:
    """A value for each row, NaN where there is none."""
    values, words = Coding(options).numbers(column)
    if column.originals is not None:
        for label in np.flatnonzero(words):
            if isinstance(column.originals[label], bool | np.bool_):
                values[label], words[label] = float(column.originals[label]), False
    column.refuse(
        column.rows_with(words),
        "{} is not a number. Give it one under values, "
        "or list it under missing if it stands for no value.",
    )
    refuse_ambiguous(column)
    column.refuse(
        column.rows_with(np.abs(values) > LARGEST),
        f"{{}} is infinite or over {LARGEST:.0e}. Correct it, or list it under missing.",
    )
    if scale:
        column.refuse(
            column.rows_with((values < scale[0]) | (values > scale[1])),
            f"{{}} is outside the scale of {scale[0]:g} to {scale[1]:g}. "
            "Correct it or scale, or list it under missing.",
        )
    return values[column.codes]
