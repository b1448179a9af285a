"""What a column's values look like: times, row numbers, words or IDs."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from recoexp.arrays import Texts
from recoexp.loading.names import (
    named_as,
    names_quantity,
)
from recoexp.loading.numbers import Coding, number
from recoexp.loading.sheet import Column
from recoexp.loading.spec import DatasetSpec
from recoexp.loading.times import looks_like_date

EARLIEST_TIMESTAMP = 1e8  # 1973

_SAMPLE = 200


def has_recent_seconds(column: Column) -> bool:
    """Whether it could hold times from 1995 to 2039, in seconds since 1970 or in finer units."""
    numbers = np.array([number(text) for text in first_values(column)], float)
    return any(_most(abs(numbers / unit - 1.5e9) < 0.7e9) for unit in (1, 1e3, 1e6, 1e9))


def _most(marks: Iterable[bool]) -> bool:
    found = list(marks)
    return sum(found) > 0.9 * len(found)


def holds_only_words(column: Column, spec: DatasetSpec) -> bool:
    values, words = Coding(spec).numbers(column)
    is_boolean = set(column.as_text().labels) <= {"True", "False", "true", "false", "TRUE", "FALSE"}
    return bool(words.any() and np.isnan(values).all() and not is_boolean)


def are_distinct_whole_numbers(column: Column) -> bool:
    if len(column.labels) < 0.9 * len(column):
        return False
    return all(text.removesuffix(".0").isdigit() for text in first_values(column))


def first_values(column: Column) -> Texts:
    """The text of the first cells that are not blank."""
    rows = np.arange(min(len(column), _SAMPLE))
    if column.blank_labels.any():
        rows = np.flatnonzero(~column.blank)[:_SAMPLE]
    first = column.take(rows).compact().as_text()
    return first.labels[first.codes]


def holds_times(column: Column, spec: DatasetSpec) -> bool:
    """Whether most values are dates, or seconds or finer units since 1970."""
    if spec.scale or (names_quantity(column.name) and not named_as("rating", [column])):
        return False
    sample = first_values(column)
    numbers = np.array([number(text) for text in sample], float)
    is_time = numbers > EARLIEST_TIMESTAMP
    is_time |= np.array([looks_like_date(text) for text in sample], bool)
    is_time &= ~np.isin(sample, [*(spec.values or {})])
    eight_digits = sample[(numbers > 1970_00_00) & (numbers < 2100_00_00)]
    days = pd.to_datetime(eight_digits, format="%Y%m%d", errors="coerce")
    return bool(is_time.sum() + days.notna().sum() > len(sample) / 2)


def counts_up(column: Column) -> bool:
    """Whether the column numbers the rows, from 0 or from 1."""
    if len(column.labels) != len(column) or column.text_at(0) not in ("0", "1"):
        return False
    values = column.labels[column.codes]
    start = int(column.text_at(0))
    if column.is_text:
        return all(text == str(number) for number, text in enumerate(values, start))
    is_from_frame = column.originals is not None  # a file's floats are its timestamps
    return is_from_frame and np.array_equal(values, np.arange(start, start + len(values)))


def holds_dates(column: Column) -> bool:
    return column.holds_dates or _most(map(looks_like_date, first_values(column)))
