"""Dates and timestamps, as seconds since 1970."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from recoexp.arrays import Floats, Mask, Texts
from recoexp.loading.numbers import NO_VALUE, number
from recoexp.loading.sheet import Column, texts

SECONDS_PER_YEAR = 365.2425 * 86_400

_DATE = re.compile(
    r"(\d{1,4}[-/. ]+\w{1,9}[-/., ]+\d{1,4}|[A-Za-z]{3,9}\.? \d{1,2},? \d{4})([T ,].*)?"
)
_DAY_AND_MONTH = re.compile(
    r"(?P<first>\d{1,2})(?P<mark>[-/.])(?P<second>\d{1,2})(?P=mark)(?P<year>\d{4}|\d\d)\b"
    r"(?P<clock>.*)"
)
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?")
_TWELVE_HOURS = re.compile(r"(\d\d?)(:[\d:.]+)\s?([ap])m\b", re.IGNORECASE)
_EARLIEST = -3e10  # in the year 1019
_LATEST = 1e11  # in the year 5138, so a larger timestamp counts in smaller units


def looks_like_date(text: str) -> bool:
    return _DATE.fullmatch(text) is not None and number(text) is None


def read_times(column: Column) -> Floats:
    """The time in each row, which is NaN where there is none."""
    if column.holds_dates:
        seconds = column.labels
    elif column.is_text:
        known = np.array([text.casefold() not in NO_VALUE for text in column.labels], bool)
        seconds = np.full(len(known), np.nan)
        seconds[known] = _from_text(column, known)
        column.refuse_labels(
            known & np.isnan(seconds),
            "{} is not a time like the others. Write dates as 2024-01-31, or ignore the column.",
        )
    else:
        seconds = _from_numbers(column.labels)
    column.refuse_labels(
        (seconds < _EARLIEST) | (seconds > _LATEST), "{} is not a time. Correct it or remove it."
    )
    return seconds[column.codes]


def seconds_of_day(column: Column) -> Floats | None:
    """Each row's seconds since midnight, or None unless all cells are clock times or blank."""
    seconds = []
    for text in column.as_text().labels:
        match = _CLOCK.fullmatch(_on_24_hours(text) or "0:00")
        if not match:
            return None
        seconds.append(3600 * int(match[1]) + 60 * int(match[2]) + float(match[3] or 0))
    return np.array(seconds)[column.as_text().codes]


def _on_24_hours(text: str) -> str:
    """With a time such as "1:05 PM" as "13:05"."""

    def convert(match: re.Match[str]) -> str:
        hour = int(match[1]) % 12 + 12 * (match[3].lower() == "p")
        return f"{hour:02}{match[2]}"

    return _TWELVE_HOURS.sub(convert, text)


def seconds_of(moment: str | float) -> float:
    """One ISO date, or one number as a column of times would have it. NaN for any other text."""
    if isinstance(moment, str):
        if not re.match(r"\d{4}-\d\d", moment):  # pandas would also take "now"
            return np.nan
        return float(_parse(texts([moment]), "ISO8601")[0])
    return float(_from_numbers(np.array([moment], float))[0])


def iso_time(seconds: float) -> str:
    return f"{np.datetime64(round(seconds), 's')}Z"


def seconds_since_1970(moments: pd.DatetimeIndex) -> Floats:
    """The moments must be in UTC. What is finer than a microsecond is dropped."""
    elapsed = moments.tz_localize(None).to_numpy("M8[us]") - np.datetime64(0, "us")
    return elapsed / np.timedelta64(1, "s")


def _from_text(column: Column, known: Mask) -> Floats:
    """The seconds of the `known` labels, which are all read in the form of the first."""
    labels = column.labels[known]
    if not len(labels) or not looks_like_date(labels[0]):
        return _from_numbers(np.array([number(text, "") for text in labels], float))
    if not _DAY_AND_MONTH.fullmatch(labels[0]):
        return _from_dates(labels)

    day_first = _from_dates(texts(_year_first(text, day_is_first=True) for text in labels))
    month_first = _from_dates(texts(_year_first(text, day_is_first=False) for text in labels))
    day_first_failures = np.isnan(day_first).sum()
    month_first_failures = np.isnan(month_first).sum()
    has_dots = "." in labels[0][:3]  # nobody writes the month first with dots
    if day_first_failures == month_first_failures == 0 and not has_dots:
        differ = np.zeros(len(known), bool)
        differ[known] = day_first != month_first
        column.refuse_labels(
            differ, "in {} either the day or the month could be first. Write dates as 2024-01-31."
        )
    if day_first_failures <= month_first_failures:
        return day_first
    return month_first


def _year_first(text: str, *, day_is_first: bool) -> str:
    """A date such as 31/1/24 as 2024-01-31, or "" if it cannot be read in this order."""
    match = _DAY_AND_MONTH.fullmatch(text)
    if not match:
        return ""
    month, day, year = int(match["first"]), int(match["second"]), int(match["year"])
    if day_is_first:
        month, day = day, month
    if month > 12:
        return ""
    if year < 69:
        year += 2000
    elif year < 100:
        year += 1900
    return f"{year}-{month:02}-{day:02}{_on_24_hours(match['clock'])}"


def _from_dates(labels: Texts) -> Floats:
    """The seconds of ISO dates, or of dates in the form of the first, such as "31 Jan 2024"."""
    seconds = _parse(labels, "ISO8601")
    # One date may not show the form: "May" can be a month's full name or a short one.
    for _ in range(4):
        unread = np.isnan(seconds) & (labels != "")
        if not unread.any():
            break
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            form = guess_datetime_format(labels[unread][0])
        if form and _shows_the_month(form):
            seconds[unread] = _parse(labels[unread], form)
    return seconds


def _shows_the_month(form: str) -> bool:
    """Whether the month follows the year or is a word, so that it cannot be taken for the day."""
    return form.startswith(("%Y-%m", "%Y/%m", "%Y.%m")) or "%b" in form.lower()


def _parse(labels: Texts, form: str) -> Floats:
    return seconds_since_1970(pd.to_datetime(labels, format=form, utc=True, errors="coerce"))


def _from_numbers(values: Floats) -> Floats:
    """The seconds of dates such as 20240131, or of seconds, milliseconds and finer units."""
    if np.isnan(values).all():
        return values
    low, high = np.nanmin(values), np.nanmax(values)
    for shift, form in ((1, "%Y%m%d"), (10**6, "%Y%m%d%H%M%S")):
        if 1900_00_00 * shift < low and high < 2100_00_00 * shift:
            seconds = _parse(texts(f"{value:.0f}" for value in values), form)
            if np.array_equal(np.isnan(seconds), np.isnan(values)):
                return seconds
    # The median decides too, so that one wild value among seconds does not change their unit.
    if high > _LATEST and np.nanmedian(values) > _LATEST:
        for per_second in (1e3, 1e6, 1e9):
            if high / per_second <= _LATEST:
                return values / per_second
    return values
