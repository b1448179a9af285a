"""Numbers and lists as they stand in sentences and labels."""

from collections.abc import Iterable, Sequence

import numpy as np

LEAST_SHARE_SHOWN = 0.001
_MOST_DIGITS = 6
_INTERVAL = "95% interval "


def number(value: float, digits: int = 4) -> str:
    """The value with this many significant digits. Only a tiny value gets an exponent."""
    if not np.isfinite(value):
        return ""
    if value == 0 or abs(value) < 1e-5:
        return f"{value:.2g}"
    return f"{value:,.{decimals(value, digits)}f}"


def decimals(value: float, digits: int = 4) -> int:
    """How many give the value this many significant digits. 0 gets as many as 1 does."""
    return max(0, digits - 1 - int(np.floor(np.log10(abs(value) or 1))))


def level(value: float) -> str:
    """A value of n, m or density. One that is a multiple of the data's own gets fewer digits."""
    if float(f"{value:.6g}") != value and value < 1:
        return f"{value:.3g}"
    return f"{value:,.10g}"


def two_digits(value: float) -> str:
    """Or more, for a value of 100 or more."""
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def days(value: float) -> str:
    """A length of time that is given in days. A short one is written in hours or minutes."""
    number, unit = value, "day"
    if 24 * value < 1:
        number, unit = 24 * 60 * value, "minute"
    elif value < 1:
        number, unit = 24 * value, "hour"
    text = two_digits(number)
    return f"1 {unit}" if text == "1" else f"{text} {unit}s"


def duration(seconds: float) -> str:
    """Roughly."""
    if seconds < 100:
        return f"{max(5 * round(seconds / 5), 5)} seconds"
    if seconds < 6000:
        return f"{seconds / 60:.0f} minutes"
    return f"{seconds / 3600:,.0f} hours"


def point(**values: float) -> str:
    """A point of the grid, such as "n = 100, density = 0.1"."""
    return ", ".join(f"{name} = {level(value)}" for name, value in values.items())


def estimate(
    value: float, low: float, high: float, digits: int = 4, *, unit: str = "", named: bool = True
) -> str:
    """A number, followed by its 95% interval if it has one. A narrow interval gets more digits.

    Only the first interval in a passage need be `named` as one.
    """
    if np.isfinite(low):
        for shown in range(digits, _MOST_DIGITS + 1):
            middle, start, end = (number(each, shown) for each in (value, low, high))
            if start != middle != end:
                return f"{middle}{unit} ({_INTERVAL * named}{start} to {end})"
    return number(value, digits) + unit


def percent(
    value: float, low: float, high: float, *, signed: bool = False, named: bool = True
) -> str:
    """A share, followed by its 95% interval if it has one."""
    form = "+z.1%" if signed else "z.1%"
    middle, start, end = (format(each, form).replace("+0.0", "0.0") for each in (value, low, high))
    if not np.isfinite(low):
        return middle
    if max(abs(low), abs(high)) < LEAST_SHARE_SHOWN:
        return "under 0.1%"
    if start == end:
        return f"{middle} ({_INTERVAL * named}within ±0.1%)"
    return f"{middle} ({_INTERVAL * named}{start} to {end})"


def listed(names: Iterable[str], last: str = "and") -> str:
    """One or more names as a sentence lists them: "a, b and c"."""
    *most, final = names
    if not most:
        return final
    return f"{', '.join(most)} {last} {final}"


def printable(text: str) -> str:
    """The text with its control characters spelt out, so that it cannot steer the terminal."""
    shown = []
    for letter in text:
        if letter.isprintable():
            shown.append(letter)
        else:
            shown.append(repr(letter)[1:-1])
    return "".join(shown)


def quoted(text: str) -> str:
    """A user's text in quotes, cut short if it is long."""
    if len(text) > 60:
        text = f"{text[:60]}..."
    return f'"{printable(text)}"'


def counted(count: int, noun: str) -> str:
    """A count with its noun: "1 row", "2,000 rows"."""
    if count == 1:
        return f"{count:,} {noun}"
    return f"{count:,} {noun}s"


def first_few(words: Sequence[str], most: int = 20) -> str:
    """The first words with commas between them, and how many more there are."""
    shown = ", ".join(words[:most])
    if len(words) > most:
        return f"{shown} and {len(words) - most:,} more"
    return shown
