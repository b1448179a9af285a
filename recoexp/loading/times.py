"""Dates and timestamps, as seconds since 1970. What is not certain needs a `time_format`."""

import itertools
import re
import warnings
from datetime import datetime

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from recoexp.arrays import Floats, Mask, Texts
from recoexp.data.dataset import EARLIEST_TIMESTAMP, ONLY_AN_ORDER
from recoexp.loading.names import names_moment, role_of
from recoexp.loading.numbers import number
from recoexp.loading.spec import PER_SECOND
from recoexp.loading.table import (
    as_text,
    by_row,
    has_value,
    is_blank,
    is_dates,
    is_text,
    labels_of,
    plain,
    refuse_cell,
    refuse_labels,
    sample_of,
    seconds_since_1970,
    texts,
)

SECONDS_PER_YEAR = 365.2425 * 86_400
SPREADSHEET_DAYS = "days"  # a spreadsheet saves a date without its format as days since 1900
_LATEST_TIMESTAMP = 4.2e9  # 2103
_EARLIEST, _LATEST = -3e10, 1e11  # the years 1019 and 5138, for a stated format
_DAYS_FROM_1900_TO_1970 = 25_569

_MONTH = r"(\d\d?|[A-Za-z]{3,9})"
_DATE = re.compile(
    rf"([A-Za-z]{{3,9}},? )?(\d{{4}}[-/. ]+{_MONTH}[-/. ]+\d\d?|\d\d?[-/. ]+{_MONTH}[-/., ]+"
    r"(\d\d|\d{4})|[A-Za-z]{3,9}\.? +\d\d?,? (\d\d:.* )?\d{4})([T ,].*)?"
)
_THREE_NUMBERS = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b(.*)")
# pandas writes "0 days" before the time since midnight.
_CLOCK = re.compile(r"(?:0 days )?([01]?\d|2[0-3]):([0-5]\d)(?::(\d\d(?:\.\d+)?))?Z?")
_TWELVE_HOURS = re.compile(r"(\d\d?)(:[\d:.]+)\s?([ap])m\b", re.IGNORECASE)
_YEAR_LAST = "%a %b %d %H:%M:%S %z %Y"  # Twitter's form, which pandas does not know
_ZONE = re.compile(r"[T ][\d:.,]+ ?[-+Z]")

# Dates that are written as one number. No timestamp or other date looks like the certain ones.
_CERTAIN_DIGITS = ("%Y%m%d", "%Y%m%d%H%M%S")
_DATE_DIGITS = ("%Y%m%d", "%d%m%Y", "%m%d%Y", "%y%m%d")
_CLOCK_DIGITS = ("", "%H", "%H%M", "%H%M%S")
_DIGITS = (*map("".join, itertools.product(_DATE_DIGITS, _CLOCK_DIGITS)), "%d%m%y", "%m%d%y")

_STATE_FORMAT = (
    'Set time_format to a pattern, such as "%d/%m/%y %H:%M", or to a unit since 1970: s, ms, us '
    "or ns. To do without the times, list the column under ignore."
)


def looks_like_date(text: str) -> bool:
    return _DATE.fullmatch(text) is not None and number(text) is None


def holds_dates(sample: list[str]) -> bool:
    return _nearly_all([looks_like_date(text) for text in sample])


def holds_clock_times(sample: list[str]) -> bool:
    return _nearly_all([bool(re.match(r"(0 days )?\d\d?:\d\d", text)) for text in sample])


def holds_timestamps(sample: list[str]) -> bool:
    """Whether its numbers are as large as seconds since 1970, or are dates such as 20240131."""
    numbers = _numbers_in(sample)
    return _nearly_all(numbers > EARLIEST_TIMESTAMP) or bool(_date_digits(numbers))


def holds_days(sample: list[str]) -> bool:
    """Whether its numbers could be a spreadsheet's days, from 1970 to 2110."""
    numbers = _numbers_in(sample)
    return _nearly_all(
        (numbers >= _DAYS_FROM_1900_TO_1970) & (numbers < 3 * _DAYS_FROM_1900_TO_1970)
    )


def _nearly_all(marks: Mask | list[bool]) -> bool:
    return bool(np.sum(marks) > 0.9 * len(marks))


def _numbers_in(labels: Texts | list[str]) -> Floats:
    return np.array([number(text, "") for text in labels], float)


def read_times(
    cells: pd.Series, time_format: str | None, advice: str = _STATE_FORMAT
) -> tuple[Floats, str]:
    """Each row's time or NaN, and what a number meant: a `time_format`, days, or only an order.

    `advice` ends a message on times that cannot be read.
    """
    if is_dates(cells):
        return labels_of(cells), "s"
    is_pattern = time_format is not None and time_format not in PER_SECOND
    if is_pattern:
        cells = as_text(cells)
    labels = labels_of(cells)
    if is_text(cells):
        known = np.array([has_value(text) for text in labels], bool)
    else:
        known = ~np.isnan(labels)
    labels = labels[known]

    seconds = np.full(len(known), np.nan)
    number_format = time_format or "s"
    if is_pattern:
        seconds[known] = _parse(labels, number_format)
    elif is_text(cells) and not time_format and len(labels) and number(labels[0]) is None:
        seconds[known] = _from_dates(cells, known, advice)
    elif len(labels):
        numbers = _numbers_in(labels) if is_text(cells) else labels
        if time_format:
            seconds[known] = _from_numbers(numbers, time_format)
        else:
            number_format = _number_format(cells, numbers, advice)
            seconds[known] = _without_strays(_from_numbers(numbers, number_format), number_format)
            if number_format == ONLY_AN_ORDER and plain(cells.name.name) == "timestamp":
                number_format = "s"  # that is what the word means

    problem = (
        "{} cannot be read as a time like the others. Correct it, or leave it blank. " + advice
    )
    if time_format:
        problem = f'{{}} is no time of the time_format "{time_format}". Correct one of the two.'
    refuse_labels(cells, known & ~((seconds > _EARLIEST) & (seconds < _LATEST)), problem)
    return by_row(cells, seconds), number_format


def _number_format(cells: pd.Series, numbers: Floats, advice: str) -> str:
    """What these numbers of the column stand for. It is an error if that is not certain."""
    numbers = numbers[~np.isnan(numbers)]
    spread = numbers[:: max(1, len(numbers) // 200)]
    patterns = _date_digits(spread)
    if patterns and patterns[0] not in _CERTAIN_DIGITS:
        problem = f'{{}} could be a date such as "{patterns[0]}", or another kind of number.'
        refuse_cell(cells, int(is_blank(cells).argmin()), f"{problem} {advice}")
    name = cells.name.name
    if (names_moment(name) or role_of(name)) and holds_days(sample_of(cells)):
        return SPREADSHEET_DAYS
    return _certain_format(spread)


def _certain_format(numbers: Floats) -> str:
    for pattern in _date_digits(numbers):
        if pattern in _CERTAIN_DIGITS:
            return pattern
    for unit, per_second in reversed(PER_SECOND.items()):
        if np.median(numbers) >= EARLIEST_TIMESTAMP * per_second:
            return unit
    return ONLY_AN_ORDER


def _date_digits(numbers: Floats) -> list[str]:
    """The patterns by which most of the numbers are dates from 1900 to 2099."""
    are_whole = np.isfinite(numbers).all() and not (numbers % 1).any()
    if not len(numbers) or not are_whole:
        return []
    digits = texts(f"{value:.0f}" for value in numbers)
    longest = max(map(len, digits))
    found = []
    for pattern in _DIGITS:
        if _width_of(pattern) - longest in (0, 1):  # a number loses its leading zero
            years = 1970 + _parse(digits, pattern) / SECONDS_PER_YEAR
            if _nearly_all((years >= 1900) & (years < 2100)):
                found.append(pattern)
    return found


def _from_numbers(numbers: Floats, number_format: str) -> Floats:
    if number_format == ONLY_AN_ORDER:
        return numbers
    if number_format == SPREADSHEET_DAYS:
        return np.round((numbers - _DAYS_FROM_1900_TO_1970) * 86_400, 3)
    if number_format in PER_SECOND:
        return numbers / PER_SECOND[number_format]
    codes, distinct = pd.factorize(numbers, use_na_sentinel=False)
    return _parse(texts(f"{value:.0f}" for value in distinct), number_format)[codes]


def _without_strays(seconds: Floats, number_format: str) -> Floats:
    """NaN for a number that cannot be in the same unit as the others."""
    is_usual = (seconds >= EARLIEST_TIMESTAMP) & (seconds < _LATEST_TIMESTAMP)
    if number_format == ONLY_AN_ORDER:
        is_usual = seconds < EARLIEST_TIMESTAMP
    elif number_format not in PER_SECOND:
        is_usual = np.abs(seconds) < _LATEST_TIMESTAMP
    return np.where(is_usual, seconds, np.nan)


def _from_dates(cells: pd.Series, known: Mask, advice: str) -> Floats:
    """The seconds of the `known` labels, which are all read in the form of the first."""
    labels = labels_of(cells)[known]
    first = _THREE_NUMBERS.fullmatch(labels[0])
    if not first:
        return _from_clear_dates(labels)

    orders = ["dmy"]
    if first[2] != ".":  # nobody writes the month first with dots
        orders.append("mdy")
    failures_allowed = 0.0  # for a reading that still counts as possible
    if len(first[4]) == 2:
        orders.append("ymd")
        # Most such dates have two readings, so one mistyped date must not rule one out.
        failures_allowed = 0.1 * len(labels)
    readings = []
    for order in orders:
        readings.append(_from_clear_dates(texts(_year_first(text, order) for text in labels)))
    best, *others = sorted(readings, key=lambda seconds: np.isnan(seconds).sum())
    for other in others:
        if np.isnan(other).sum() <= failures_allowed:
            differ = np.zeros(len(known), bool)
            differ[known] = best != other
            problem = "in {} the order of the day, the month and the year is not certain."
            refuse_labels(cells, differ, f"{problem} {advice}")
    return best


def _year_first(text: str, order: str) -> str:
    """A date such as 31/1/24 as 2024-01-31, or "" if it cannot be read in this order."""
    match = _THREE_NUMBERS.fullmatch(text)
    if not match:
        return ""
    parts = dict(zip(order, match.group(1, 3, 4), strict=True))
    year, month, day = int(parts["y"]), int(parts["m"]), int(parts["d"])
    if month > 12 or len(parts["y"]) < 2:
        return ""
    if year < 69:
        year += 2000
    elif year < 100:
        year += 1900
    return f"{year}-{month:02}-{day:02}{_on_24_hours(match[5])}"


def _from_clear_dates(labels: Texts) -> Floats:
    """The seconds of ISO dates, or of dates in the form of the first, such as "31 Jan 2024"."""
    # pandas 2 gives a time without a zone that of the one before it, so the two are parsed apart.
    has_zone = np.array([_ZONE.search(text) is not None for text in labels], bool)
    seconds = np.empty(len(labels))
    for part in (has_zone, ~has_zone):
        seconds[part] = _parse(labels[part], "ISO8601")
    # One date may not show the form: "May" can be a month's full name or a short one.
    for _ in range(4):
        unread = np.isnan(seconds) & (labels != "")
        if not unread.any():
            break
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            form = guess_datetime_format(labels[unread][0]) or _YEAR_LAST
        if _is_clear(form):
            seconds[unread] = _parse(labels[unread], form)
    return seconds


def _is_clear(form: str) -> bool:
    """Whether the year is in full, and the month follows it or is a word."""
    return form.startswith(("%Y-%m", "%Y/%m", "%Y.%m")) or ("%b" in form.lower() and "%Y" in form)


def _parse(labels: Texts, pattern: str) -> Floats:
    if re.fullmatch("(%[YymdHMS])+", pattern):  # saved as a number, it has lost its leading zero
        width = _width_of(pattern)
        labels = texts(text.zfill(width) if len(text) >= width - 1 else "" for text in labels)
    return seconds_since_1970(pd.to_datetime(labels, format=pattern, utc=True, errors="coerce"))


def _width_of(pattern: str) -> int:
    return len(datetime(2000, 1, 1).strftime(pattern))


def seconds_of_day(cells: pd.Series) -> Floats:
    """Each row's seconds since midnight. A blank counts as midnight."""
    cells = as_text(cells)
    labels = labels_of(cells)
    seconds = np.full(len(labels), np.nan)
    for place, text in enumerate(labels):
        match = _CLOCK.fullmatch(_on_24_hours(text) if has_value(text) else "0:00")
        if match:
            seconds[place] = 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3] or 0)
    refuse_labels(
        cells,
        np.isnan(seconds),
        "{} is no time of day, such as 14:05:33. Correct it, or list the column under ignore.",
    )
    return by_row(cells, seconds)


def _on_24_hours(text: str) -> str:
    """With a time such as "1:05 PM" as "13:05"."""

    def convert(match: re.Match[str]) -> str:
        hour = int(match[1]) % 12 + 12 * (match[3].lower() == "p")
        return f"{hour:02}{match[2]}"

    return _TWELVE_HOURS.sub(convert, text)


def seconds_of(moment: str | float, number_format: str | None = None) -> float:
    """One ISO date, or one number, which by default shows its own format. NaN for other text."""
    if isinstance(moment, str):
        if not re.match(r"\d{4}-\d\d", moment):  # pandas would also take "now"
            return np.nan
        return float(_parse(texts([moment]), "ISO8601")[0])
    numbers = np.array([moment], float)
    return float(_from_numbers(numbers, number_format or _certain_format(numbers))[0])


def iso_time(seconds: float) -> str:
    return f"{np.datetime64(round(seconds), 's')}Z"


def span_of(times: Floats, number_format: str) -> str:
    """The first and the last of the times, as in "from 1 to 30"."""
    first, last = np.nanmin(times), np.nanmax(times)
    if number_format == ONLY_AN_ORDER:
        return f"from {first:.15g} to {last:.15g}"
    return f"from {iso_time(first)} to {iso_time(last)}"
