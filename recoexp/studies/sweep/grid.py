"""The `grid` key, which gives the cells of a sweep."""

import itertools
import math
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, create_model

from recoexp.config import Items, Model, distinct
from recoexp.config.models import Key, Problem
from recoexp.data.dataset import Dataset
from recoexp.evaluation.cells import FACTORS, Cell


def _model_with_a_key_for_each_factor(name: str, *, several_values: bool) -> Any:
    keys: dict[str, Any] = {}
    for key, factor in FACTORS.items():
        value_type: Any = factor.value_type
        if several_values:
            value_type = Annotated[Items[value_type], AfterValidator(distinct)]
        keys[key] = (value_type, ...)
    return create_model(name, __base__=Model, __module__=__name__, **keys)


Point: Any = _model_with_a_key_for_each_factor("Point", several_values=False)
FactorValues: Any = _model_with_a_key_for_each_factor("FactorValues", several_values=True)


class Grid(FactorValues):
    """A list of values for each factor. With `around`, only one factor varies at a time."""

    around: Point | None = None

    def values(self, factor: str) -> list[Any]:
        return getattr(self, factor)

    @property
    def largest_shape(self) -> tuple[int, int]:
        """The most users and the most items that any cell has."""
        n, m = (max((size for _, size in self._keyed_values(name)), default=1) for name in "nm")
        return n, m

    def cells(self) -> list[Cell]:
        """Every combination of the values, or else a line through `around` for each factor."""
        if self.around is None:
            combinations = itertools.product(*(self.values(factor) for factor in FACTORS))
            return sorted(Cell(*combination) for combination in combinations)
        centre = Cell.of(dict(self.around))
        cells = {centre}
        for factor in FACTORS:
            for value in self.values(factor):
                cells.add(centre._replace(**{factor: value}))
        return sorted(cells)

    def cell_count(self) -> int:
        """The number of cells, without listing all combinations, which may be far too many."""
        if self.around is None:
            return math.prod(len(self.values(factor)) for factor in FACTORS)
        return len(self.cells())

    def problems(self, dataset: Dataset) -> Iterator[Problem]:
        """Find the values that ask for more users or items than the data set has."""
        users, items = dataset.ratings.shape
        for factor, noun, most in (("n", "users", users), ("m", "items", items)):
            for key, size in self._keyed_values(factor):
                if size > most:
                    text = f"{dataset.name} has {most:,} {noun}, so give 1 to {most}, not {size}."
                    yield key, text

    def _keyed_values(self, factor: str) -> Iterator[tuple[Key, Any]]:
        """Each of the factor's values, with its place in the config."""
        for i, value in enumerate(self.values(factor)):
            yield ("grid", factor, i), value
        if self.around is not None:
            yield ("grid", "around", factor), getattr(self.around, factor)
