"""Dates and timestamps, as seconds since 1970."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from recoexp.arrays import Floats, Texts
from recoexp.loading.numbers import NO_VALUE, number
from recoexp.loading.sheet import Column, texts

SECONDS_PER_YEAR = 365.2425 * 86_400

_DATE = re.compile(
    r"(\d{1,4}[-/. ]+\w{1,9}[-/., ]+\d{1,4}|[A-Za-z]{3,9}\.? \d{1,2},? \d{4})([T ,].*)?"
)
_DAY_AND_MONTH = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d\d)\b(.*)")
_EARLIEST = -3e10  # in the year 1019
_LATEST = 1e11  # in the year 5138, so a larger timestamp counts in smaller units


def looks_like_date(text: str) -> bool:
    return _DATE.fullmatch(text) is not None and number(text) is None


def read_times(column: Column) -> Floats:
    """A time for each row, NaN where there is none."""
    if column.holds_dates:
        seconds = column.labels
    elif not column.is_text:
        seconds = _in_seconds(column.labels)
    else:
        known = np.array([text.casefold() not in NO_VALUE for text in column.labels], bool)
        seconds = np.full(len(known), np.nan)
        seconds[known] = _parsed(column, known)
        column.refuse(
            column.rows_with(known & np.isnan(seconds)),
            "{} is not a time like the others. Write dates as 2024-01-31, or ignore the column.",
        )
    column.refuse(
        column.rows_with((seconds < _EARLIEST) | (seconds > _LATEST)),
        "{} is not a time. Correct it or remove it.",
    )
    return seconds[column.codes]


def _parsed(column: Column, known: np.ndarray) -> Floats:
    labels = column.labels[known]
    if not len(labels) or not looks_like_date(labels[0]):
        return _in_seconds(np.array([number(text, "") for text in labels], float))
    if not _DAY_AND_MONTH.fullmatch(labels[0]):
        return _dates(labels)
    day_first, month_first = (_dates(_year_first(labels, order)) for order in ((3, 1), (1, 3)))
    failures = np.isnan(day_first).sum(), np.isnan(month_first).sum()
    # Nobody writes the month first with dots.
    if failures[0] == failures[1] == 0 and "." not in labels[0][:3]:
        differ = np.zeros(len(known), bool)
        differ[known] = day_first != month_first
        column.refuse(
            column.rows_with(differ),
            "in {} either the day or the month could be first. Write dates as 2024-01-31.",
        )
    return day_first if failures[0] <= failures[1] else month_first


def _year_first(labels: Texts, order: tuple[int, int]) -> Texts:
    def reordered(text: str) -> str:
        if not (match := _DAY_AND_MONTH.fullmatch(text)):
            return ""
        month, day, year = int(match[order[0]]), int(match[order[1]]), int(match[4])
        year += 0 if year > 99 else 2000 if year < 69 else 1900
        return f"{year}-{month:02}-{day:02}{match[5]}" if month <= 12 else ""

    return texts(map(reordered, labels))


def _dates(labels: Texts) -> Floats:
    """ISO dates, or else those in the form of the first, such as "31 Jan 2024"."""
    seconds = _seconds(labels, "ISO8601")
    for _ in range(4):  # "May" does not show whether months are abbreviated, nor "AM" the clock
        rest = np.isnan(seconds) & (labels != "")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            form = guess_datetime_format(labels[rest][0]) if rest.any() else None
        if form and form.startswith(("%Y-%m", "%Y/%m", "%Y.%m")) | ("%b" in form.lower()):
            seconds[rest] = _seconds(labels[rest], form)
    return seconds


def _seconds(labels: Texts, form: str) -> Floats:
    moments = pd.to_datetime(labels, format=form, utc=True, errors="coerce")
    return seconds_since_1970(moments)


def seconds_since_1970(moments: pd.DatetimeIndex) -> Floats:
    return (moments.tz_localize(None).to_numpy("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(
        1, "s"
    )


def _in_seconds(values: Floats) -> Floats:
    """From dates such as 20240131, or from seconds, milliseconds and so on."""
    if np.isnan(values).all():
        return values
    low, high = np.nanmin(values), np.nanmax(values)
    for digits, form in ((1, "%Y%m%d"), (10**6, "%Y%m%d%H%M%S")):
        if 1900_00_00 * digits < low and high < 2100_00_00 * digits:
            seconds = _seconds(texts(f"{value:.0f}" for value in values), form)
            if np.array_equal(np.isnan(seconds), np.isnan(values)):
                return seconds
    unit = next((unit for unit in (1, 1e3, 1e6, 1e9) if high / unit <= _LATEST), 1)
    # One wild value among seconds must not change the unit of the rest.
    return values / unit if unit > 1 and np.nanmedian(values) > _LATEST else values
