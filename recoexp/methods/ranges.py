"""The values that a parameter is tuned over: a list, or a range."""

import math
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, model_validator

from recoexp.config import Model

_EDGE = 0.1  # the share of a range, at each end, that counts as its edge


class Range(Model):
    """`{from: 1, to: 100, log: true}` in a config."""

    model_config = ConfigDict(serialize_by_alias=True)

    low: Annotated[float, Field(alias="from")]
    high: Annotated[float, Field(alias="to")]
    log: bool = False

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if not self.low < self.high:
            raise ValueError("`from` must be below `to`.")
        if self.log and self.low <= 0:
            raise ValueError("with log: true, `from` must be above 0.")
        return self

    def at(self, share: float) -> float:
        """The value at this share of the way, to three digits of the range."""
        if self.log:
            value = float(f"{self.low * (self.high / self.low) ** share:.3g}")
        else:
            width = self.high - self.low
            value = round(self.low + share * width, 2 - math.floor(math.log10(width)))
        return min(max(value, self.low), self.high)

    def edge_at(self, value: float) -> str | None:
        if value <= self.at(_EDGE):
            return "low"
        if value >= self.at(1 - _EDGE):
            return "high"
        return None


Space = dict[str, list[Any] | Range]  # by parameter


def between(low: float, high: float, *, log: bool = False) -> Range:
    """A range for a method's `search_space`."""
    return Range.model_validate({"from": low, "to": high, "log": log})


def as_config(space: Space) -> dict[str, Any]:
    """As the key `tune` has it."""
    return {
        name: values.model_dump() if isinstance(values, Range) else values
        for name, values in space.items()
    }
