"""Windows: consecutive periods that are each tested on, after a fit to all that came before."""

import re
from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator

from recoexp.arrays import Floats

SECONDS_PER_DAY = 86_400

_UNITS = {"s": 1, "min": 60, "h": 3600, "d": SECONDS_PER_DAY, "w": 7 * SECONDS_PER_DAY}
_DURATION = re.compile(rf"(\d{{1,9}}(?:\.\d+)?) ?({'|'.join(_UNITS)})")


def length_of(duration: str | float) -> float:
    """In seconds, or NaN for text that is no duration. A number is in the unit of the times."""
    if not isinstance(duration, str):
        return duration
    match = _DURATION.fullmatch(duration)
    if not match:
        return np.nan
    return float(match[1]) * _UNITS[match[2]]


def _check_duration(value: Any) -> str | float:
    if type(value) in (str, int, float) and 0 < length_of(value) < 1e12:
        return value
    raise ValueError("give a length of time, such as 30s, 10min, 12h, 1d or 2w.")


Duration = Annotated[str | int | float, PlainValidator(_check_duration)]


def starts_by_count(times: Floats, count: float, windows: int) -> Floats:
    """The starts of windows that share the latest `count` ratings about equally.

    Equal times are never parted, and each window has a time of its own. So with coarse times the
    windows hold more than `count`, and if the times run out, the first start is the first time.
    """
    distinct, counts = np.unique(times, return_counts=True)
    from_each = np.cumsum(counts[::-1])  # the ratings from each time on, the latest first
    places = []
    place = -1
    for number in range(1, windows + 1):
        nearest = int(np.abs(from_each - count * number / windows).argmin())
        place = min(max(nearest, place + 1), len(distinct) - 1)
        places.append(place)
    return distinct[::-1][places[::-1]]


def start_of_last(times: Floats, length: float) -> float:
    """The start of the period of this length that ends with the last of the times."""
    return float(np.nextafter(times.max() - length, np.inf))
