"""Numbers and lists as they stand in sentences and labels."""

from collections.abc import Iterable, Sequence

import numpy as np


def number(value: float, digits: int = 4) -> str:
    """Significant digits, with no exponent for the sizes that ratings and wages have."""
    if not np.isfinite(value):
        return ""
    if value == 0 or abs(value) < 1e-5:
        return f"{value:.2g}"
    decimals = max(0, digits - 1 - int(np.floor(np.log10(abs(value)))))
    return f"{value:,.{decimals}f}"


def level(value: float) -> str:
    """A value of n, m or density."""
    return f"{value:,.10g}"


def point(**values: float) -> str:
    return ", ".join(f"{name} = {level(value)}" for name, value in values.items())


def estimate(value: float, low: float, high: float, digits: int = 4) -> str:
    if not np.isfinite(low):
        return number(value, digits)
    return f"{number(value, digits)} (95% interval {number(low, digits)} to {number(high, digits)})"


def percent(value: float, low: float, high: float) -> str:
    return f"{value:z.1%} (95% interval {low:z.1%} to {high:z.1%})"


def listed(names: Iterable[str], last: str = "and") -> str:
    *most, final = names
    return f"{', '.join(most)} {last} {final}" if most else final


def printable(text: str) -> str:
    """With control characters spelt out, so that a file's text cannot steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def quoted(text: str) -> str:
    return f'"{printable(text[:60])}{"..." if len(text) > 60 else ""}"'


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(words: Sequence[str], most: int = 20) -> str:
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more
