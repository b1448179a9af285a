"""Which combinations of parameters a tuning tries, and whether its choice lies at an edge."""

import itertools
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from recoexp.methods.ranges import Range, Space
from recoexp.methods.sources import MethodSource

Combination = dict[str, Any]

DEFAULT_TRIALS = 20
_DRAWS_PER_TRIAL = 8  # as some draws repeat others
_GOLDEN_SHARE = 0.382


@dataclass(frozen=True)
class Search:
    source: MethodSource
    params: dict[str, Any]  # those that are not tuned
    space: Space
    trials: int | None  # or None to try every combination of the lists

    @property
    def size(self) -> int:
        """How many combinations are tried, at most."""
        return self.trials or self.extreme_count

    @property
    def first(self) -> Combination:
        """The combination that is tried first."""
        if self.defaults is not None:
            return self.defaults
        return {name: self._ends(name)[0] for name in self.space}

    @cached_property
    def defaults(self) -> Combination | None:
        """The tuned parameters' defaults, if trials are drawn and the method runs with them."""
        if self.trials is None or self.source.problems_with(self.params):
            return None
        values = self.source.resolved_params(self.params)
        defaults = {name: values[name] for name in self.space if name in values}
        # A default that no config could hold is left to the method.
        return {} if self.source.problems_with(self.params | defaults) else defaults

    def combinations(self, rng: np.random.Generator) -> list[Combination]:
        """Every combination of the lists, or the defaults and then points of Sobol's sequence."""
        if self.trials is None:
            return self.extremes()
        from scipy.stats import qmc

        with warnings.catch_warnings(action="ignore"):  # that their number is no power of 2
            sampler = qmc.Sobol(len(self.space), rng=rng)
            points = sampler.random(_DRAWS_PER_TRIAL * self.trials)
        found = {} if self.defaults is None else {repr(self.defaults): self.defaults}
        for point in points:
            combination = dict(zip(self.space, map(self._value, self.space, point), strict=True))
            found.setdefault(repr(combination), combination)
            if len(found) >= self.trials:
                break
        return list(found.values())[: self.trials]

    @property
    def peak_parameter(self) -> str | None:
        """The only parameter, if it is drawn from a range and the score has one peak along it."""
        name = self.source.load().one_peak_in
        if name and list(self.space) == [name] and isinstance(self.space[name], Range):
            return name
        return None

    def extremes(self) -> list[Combination]:
        """Every combination of the lists' values and the ranges' ends, which stand for all."""
        chosen = itertools.product(*map(self._ends, self.space))
        return [dict(zip(self.space, values, strict=True)) for values in chosen]

    @property
    def extreme_count(self) -> int:
        return math.prod(len(self._ends(name)) for name in self.space)

    def edges(self, combination: Combination) -> dict[str, str]:
        """It is "low" or "high", for each value at an end beyond which the method allows more."""
        found = {}
        for name, value in combination.items():
            ends, values = self._ends(name), self.space[name]
            if len(ends) < 2 or any(type(each) not in (int, float) for each in [value, *ends]):
                continue
            low, high = min(ends), max(ends)
            edge = {low: "low", high: "high"}.get(value)
            if isinstance(values, Range):
                edge = values.edge_at(value)
            # Just beyond that end, as a number of the same kind.
            step = 1 if name in self._whole else (high - low) * 1e-9
            beyond = low - step if edge == "low" else high + step
            if edge and not self.source.problems_with(self.params | combination | {name: beyond}):
                found[name] = edge
        return found

    def _ends(self, name: str) -> list[Any]:
        values = self.space[name]
        if isinstance(values, Range):
            return [self._value(name, 0), self._value(name, 1)]
        return values

    def _value(self, name: str, share: float) -> Any:
        values = self.space[name]
        if not isinstance(values, Range):
            return values[min(int(share * len(values)), len(values) - 1)]
        value = values.at(float(share))
        if name not in self._whole:
            return value
        return min(max(round(value), math.ceil(values.low)), math.floor(values.high))

    @cached_property
    def _whole(self) -> set[str]:
        """The parameters that are tried at whole numbers only.

        One that takes both kinds of number, such as a count or a share, is a count if its ends are
        whole numbers from 1.
        """
        whole = set()
        for name, values in self.space.items():
            ends = [values.low, values.high] if isinstance(values, Range) else values
            types = self.source.load().number_types(name)
            are_counts = all(
                type(end) in (int, float) and end >= 1 and end % 1 == 0 for end in ends
            )
            if types == {int} or (types != {float} and are_counts):
                whole.add(name)
        return whole

    def ranges_without_a_value(self) -> list[str]:
        """The parameters that take whole numbers, and whose range holds none."""
        return [
            name
            for name, values in self.space.items()
            if name in self._whole and isinstance(values, Range)
            if math.ceil(values.low) > values.high
        ]


def close_in_on_peak(values: list[float], loss_at: Callable[[int], float]) -> None:
    """Ask for the loss at only those positions that it takes to find the least, from the first.

    This is golden-section search (Kiefer 1953) among the given values. Of 20, it tries about 7.
    """
    order = np.argsort(values).tolist()
    low, best, high = -1, order.index(0), len(order)  # the least lies between the two ends
    least = loss_at(0)
    while high - low > 2:
        if best - low > high - best:
            place = best - round(_GOLDEN_SHARE * (best - low))
        else:
            place = best + round(_GOLDEN_SHARE * (high - best))
        loss = loss_at(order[place])
        if loss == least:  # it is flat here, so the least can be on either side
            for other in set(range(low + 1, high)) - {best, place}:
                loss_at(order[other])
            return
        if loss < least:
            least, best, place = loss, place, best
        if place < best:
            low = place
        else:
            high = place
