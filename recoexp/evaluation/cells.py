"""The factors that a sweep varies, and the cell, which is one value of each.

The config's `grid`, the tables' columns and the figures' axes all follow this declaration. A
comparison has one cell for each data set: the data's own size.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Self, get_type_hints

from pydantic import AfterValidator

from recoexp.config import Count


def _checked_density(value: float) -> float:
    if not 0 < value <= 1:
        raise ValueError(f"a density lies in (0, 1], and {value:g} does not. 5% is 0.05.")
    return float(f"{value:.10g}")  # rounded as the tables write it


@dataclass(frozen=True)
class Factor:
    title: str  # its name on an axis and in a sentence
    value_type: Any  # what a config may give as one of its values


Density = Annotated[float, AfterValidator(_checked_density)]


class Cell(NamedTuple):
    """A value of each factor. The fields' names are those in configs and tables."""

    n: Annotated[int, Factor("users (n)", Count)]
    m: Annotated[int, Factor("items (m)", Count)]
    density: Annotated[float, Factor("density", Density)]

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Pick the factors' values from a mapping, such as a row of a table."""
        return cls(**{name: values[name] for name in FACTORS})


FACTORS: dict[str, Factor] = {
    name: hint.__metadata__[0] for name, hint in get_type_hints(Cell, include_extras=True).items()
}


def other_factors(factor: str) -> list[str]:
    return [name for name in FACTORS if name != factor]


def measures_of_size(values: Any) -> dict[str, Any]:
    """The factors, and the two products on which errors mostly depend, of a cell or of a table."""
    measures = {factor: values[factor] for factor in FACTORS}
    measures["ratings per user (m · density)"] = values["m"] * values["density"]
    measures["ratings per item (n · density)"] = values["n"] * values["density"]
    return measures
