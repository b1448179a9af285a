"""The axes that a sweep varies, and the cell, which is one value of each.

The config's `grid`, the tables' columns and the figures' axes all follow this declaration. A
comparison has one cell for each data set: the data's own size.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Self, get_type_hints

from pydantic import AfterValidator

from recoexp.config import Count


def _checked_density(value: float) -> float:
    if not 0 < value <= 1:
        raise ValueError(f"a density lies in (0, 1], and {value:g} does not. 5% is 0.05.")
    return rounded_density(value)


def rounded_density(value: float) -> float:
    """As the tables write it."""
    return float(f"{value:.10g}")


@dataclass(frozen=True)
class Axis:
    title: str  # its name on an axis and in a sentence
    value_type: Any  # what a config may give as one of its values


def multiple_in(value: object) -> float | None:
    """The number in a multiple of the data's own size, such as "0.5x". None for anything else."""
    if not isinstance(value, str):
        return None
    match = re.fullmatch(r"(\d{1,9}\.?\d*|\.\d+) ?[xX×]", value)
    if not match or float(match[1]) == 0:
        return None
    return float(match[1])


def resolved_size(axis: str, value: Any, own: float) -> Any:
    """An axis's value as a number. A multiple is one of `own`, the value that the data have."""
    multiple = multiple_in(value)
    if multiple is None:
        return value
    if axis == "density":
        return rounded_density(multiple * own)
    return max(1, round(multiple * own))


Density = Annotated[float, AfterValidator(_checked_density)]


class Cell(NamedTuple):
    """A value of each axis. The fields' names are those in configs and tables."""

    n: Annotated[int, Axis("users (n)", Count)]
    m: Annotated[int, Axis("items (m)", Count)]
    density: Annotated[float, Axis("density", Density)]

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Pick the axes' values from a mapping, such as a row of a table."""
        return cls(**{name: values[name] for name in AXES})

    @classmethod
    def own(cls, size: Mapping[str, Any]) -> Self:
        """The cell that is 1x in every axis, from a data set's size."""
        return cls(size["n"], size["m"], rounded_density(size["density"]))


AXES: dict[str, Axis] = {
    name: hint.__metadata__[0] for name, hint in get_type_hints(Cell, include_extras=True).items()
}


def other_axes(axis: str) -> list[str]:
    return [name for name in AXES if name != axis]


def measures_of_size(values: Any) -> dict[str, Any]:
    """The axes, and the two products on which errors mostly depend, of a cell or of a table."""
    measures = {axis: values[axis] for axis in AXES}
    measures["ratings per user (m · density)"] = values["m"] * values["density"]
    measures["ratings per item (n · density)"] = values["n"] * values["density"]
    return measures
