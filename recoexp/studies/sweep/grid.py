"""The `grid` key: the cells of a sweep."""

import itertools
from collections.abc import Iterator
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from recoexp.config import Count, Items, Model, distinct
from recoexp.config.models import Key, Problem
from recoexp.data.dataset import Dataset


def _density(value: float) -> float:
    if not 0 < value <= 1:
        raise ValueError(f"a density lies in (0, 1], and {value:g} does not. 5% is 0.05.")
    return float(f"{value:.10g}")  # as the tables write it


Density = Annotated[float, AfterValidator(_density)]
Sizes = Annotated[Items[Count], AfterValidator(distinct)]


class Cell(NamedTuple):
    n: int
    m: int
    density: float


class Point(Model):
    n: Count
    m: Count
    density: Density


class Grid(Model):
    n: Sizes
    m: Sizes
    density: Annotated[Items[Density], AfterValidator(distinct)]
    around: Point | None = None

    def cells(self) -> list[Cell]:
        """Every combination, or the three lines through `around`."""
        if not self.around:
            return sorted(Cell(*each) for each in itertools.product(self.n, self.m, self.density))
        centre = Cell(**dict(self.around))
        lines = (centre._replace(**{f: value}) for f in Cell._fields for value in getattr(self, f))
        return sorted({centre, *lines})

    def count(self) -> int:
        """Without listing what may be far too many."""
        return len(self.cells()) if self.around else len(self.n) * len(self.m) * len(self.density)

    def problems(self, dataset: Dataset) -> Iterator[Problem]:
        for factor, noun, most in zip("nm", ("users", "items"), dataset.ratings.shape, strict=True):
            sizes: list[tuple[Key, int]] = [
                ((factor, i), size) for i, size in enumerate(getattr(self, factor))
            ]
            if self.around:
                sizes.append((("around", factor), getattr(self.around, factor)))
            for key, size in sizes:
                if size > most:
                    text = f"{dataset.name} has {most:,} {noun}, so give 1 to {most}, not {size}."
                    yield ("grid", *key), text
