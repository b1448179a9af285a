"""The `grid` key, which gives the cells of a sweep."""

import itertools
import math
from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    PlainSerializer,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    create_model,
)

from recoexp import wording
from recoexp.config import Items, Model, distinct
from recoexp.config.models import Key, Problem
from recoexp.data.dataset import Dataset
from recoexp.evaluation.cells import AXES, Cell, multiple_in, resolved_size

_FEWEST_IN_A_CHOSEN_CELL = 100  # ratings, on average

WHOLE = {"n": "1x", "m": "1x", "density": "1x"}
_HALVES, _QUARTERS = ["0.5x", "1x"], ["0.25x", "0.5x", "1x"]
# Without a `grid`, the first of these is taken whose smallest cell has enough ratings. Each comes
# after the share of the ratings that this cell has.
_USUAL_GRIDS: tuple[tuple[float, dict[str, Any]], ...] = (
    (1 / 128, {"n": _QUARTERS, "m": _QUARTERS, "density": ["0.125x", *_QUARTERS]}),
    (1 / 8, {"n": _QUARTERS, "m": _QUARTERS, "density": ["0.125x", *_QUARTERS], "around": WHOLE}),
    (1 / 4, {"n": _QUARTERS, "m": _QUARTERS, "density": _QUARTERS, "around": WHOLE}),
    (1 / 2, {"n": _HALVES, "m": _HALVES, "density": _HALVES, "around": WHOLE}),
)


def _number_or_multiple(value: Any, as_number: ValidatorFunctionWrapHandler) -> Any:
    if not isinstance(value, str):
        return as_number(value)
    multiple = multiple_in(value)
    if multiple is None:
        raise ValueError(
            f"expected a number, or a multiple of the data's own such as 0.5x, not "
            f"{wording.quoted(value)}."
        )
    return f"{multiple:.10f}".rstrip("0").removesuffix(".") + "x"


def _unchanged(value: Any) -> Any:
    return value


def _model_with_a_key_for_each_axis(name: str, *, several_values: bool) -> Any:
    keys: dict[str, Any] = {}
    for key, axis in AXES.items():
        value_type: Any = Annotated[
            axis.value_type, WrapValidator(_number_or_multiple), PlainSerializer(_unchanged)
        ]
        if several_values:
            value_type = Annotated[Items[value_type], AfterValidator(distinct)]
        keys[key] = (value_type, ...)
    return create_model(name, __base__=Model, __module__=__name__, **keys)


Point: Any = _model_with_a_key_for_each_axis("Point", several_values=False)
AxisValues: Any = _model_with_a_key_for_each_axis("AxisValues", several_values=True)


class Grid(AxisValues):
    """A list of values for each axis. With `around`, only one axis varies at a time.

    A value may be a multiple, such as "0.5x". Only a grid from `in_numbers` has cells.
    """

    around: Point | None = None

    @classmethod
    def chosen_for(cls, dataset: Dataset) -> Self | None:
        """A grid that halves the data in each axis, or None if they are too few for any."""
        for smallest_share, keys in _USUAL_GRIDS:
            if smallest_share * len(dataset.ratings) >= _FEWEST_IN_A_CHOSEN_CELL:
                return cls.model_validate(keys)
        return None

    def in_numbers(self, dataset: Dataset) -> Self:
        """With each multiple resolved for this data set. Values that become equal count once."""
        own = dataset.size
        keys: dict[str, Any] = {}
        for axis in AXES:
            numbers = [resolved_size(axis, value, own[axis]) for value in self.values(axis)]
            keys[axis] = list(dict.fromkeys(numbers))
        if self.around is not None:
            around = {name: resolved_size(name, value, own[name]) for name, value in self.around}
            keys["around"] = around
        return self.model_validate(keys)

    def values(self, axis: str) -> list[Any]:
        return getattr(self, axis)

    @property
    def largest_shape(self) -> tuple[int, int]:
        """The most users and the most items that any cell has."""
        n, m = (max((size for _, size in self.keyed_values(name)), default=1) for name in "nm")
        return n, m

    def cells(self) -> list[Cell]:
        """Every combination of the values, or else a line through `around` for each axis."""
        if self.around is None:
            combinations = itertools.product(*(self.values(axis) for axis in AXES))
            return sorted(Cell(*combination) for combination in combinations)
        centre = Cell.of(dict(self.around))
        cells = {centre}
        for axis in AXES:
            for value in self.values(axis):
                cells.add(centre._replace(**{axis: value}))
        return sorted(cells)

    def smallest_cells(self) -> list[Cell]:
        """Cells such that every other holds one of them: the smallest, or that of each line."""
        least = {axis: min(self.values(axis)) for axis in AXES}
        if self.around is None:
            return [Cell(**least)]
        centre = dict(self.around)
        return [Cell(**centre | {name: min(least[name], centre[name])}) for name in AXES]

    def cell_count(self) -> int:
        """The number of cells, without listing all combinations, which may be far too many."""
        if self.around is None:
            return math.prod(len(self.values(axis)) for axis in AXES)
        return 1 + sum(len({*self.values(name), value}) - 1 for name, value in self.around)

    def values_text(self, axis: str) -> str:
        return " / ".join(map(wording.level, self.values(axis)))

    def text(self) -> str:
        text = wording.listed(f"{axis} = {self.values_text(axis)}" for axis in AXES)
        if self.around is not None:
            text += f", each varied alone from {wording.point(**dict(self.around))}"
        return f"{text} ({wording.counted(self.cell_count(), 'cell')})"

    def problems(self, dataset: Dataset) -> Iterator[Problem]:
        """Find the values that ask for more users or items than the data set has."""
        own = Cell.own(dataset.size)
        for axis, noun, most in (("n", "users", own.n), ("m", "items", own.m)):
            for key, value in self.keyed_values(axis):
                if resolved_size(axis, value, most) > most:
                    text = f"{dataset.name} has {most:,} {noun}, so give 1 to {most}, not {value}."
                    if multiple_in(value):
                        text = f"{dataset.name} has no more {noun} than 1x. For more, use forecast."
                    yield key, text

    def keyed_values(self, axis: str) -> Iterator[tuple[Key, Any]]:
        """Each of the axis's values, with its place in the config."""
        for i, value in enumerate(self.values(axis)):
            yield ("grid", axis, i), value
        if self.around is not None:
            yield ("grid", "around", axis), getattr(self.around, axis)


def why_no_grid(dataset: Dataset) -> str:
    """For a data set that `Grid.chosen_for` has none for."""
    return (
        f"{dataset.name} is too small to sweep: it has {len(dataset.ratings):,} "
        f"{dataset.feedback}, and halving them needs {2 * _FEWEST_IN_A_CHOSEN_CELL}. "
        "Use study: compare."
    )
