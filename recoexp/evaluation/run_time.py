"""Rough CPU seconds of a fit, from the size of its data, before anything is fitted.

The constants are those of one core of an AMD EPYC. `benchmarks/logs.py` checks their sums.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from recoexp.evaluation.entry import MethodEntry
from recoexp.evaluation.fitting import Evaluation
from recoexp.evaluation.quadratic import pair_cost
from recoexp.evaluation.trend import TRENDS_TO_TRY
from recoexp.methods.slim import has_room_for_overlaps
from recoexp.methods.sources import BuiltInSource

_MOST_COMBINATIONS = 20  # whose costs are worked out, and stand for the others'
_FOR_ANY_FIT = 0.002

Params = dict[str, Any]


@dataclass(frozen=True)
class FitSize:
    users: float
    items: float
    train: float
    test: float
    test_users: float
    overlaps: float  # the sum of the squares of the users' counts in the training set
    # The `heavy_pairs` of the training set, which take longer than other pairs.
    heavy_user_pairs: float = 0
    heavy_item_pairs: float = 0

    def thinned(self, share: float) -> "FitSize":
        return replace(
            self,
            train=share * self.train,
            overlaps=share**2 * self.overlaps,
            heavy_user_pairs=share**2 * self.heavy_user_pairs,
            heavy_item_pairs=share**2 * self.heavy_item_pairs,
        )

    def tested_on(self, test: float) -> "FitSize":
        return replace(self, test=test, test_users=min(self.test_users, test))

    @property
    def histories(self) -> float:
        """The training ratings of the test users."""
        return self.train * min(1, self.test_users / self.users)


# Each gives the seconds of a fit, and those of scoring all items for the test users.
Cost = Callable[[FitSize, Params], tuple[float, float]]


def _neighbourhood(size: FitSize, params: Params) -> tuple[float, float]:
    weights = min(size.overlaps / 2, size.items * params["k"])
    fit = 1e-7 * size.train + 3e-10 * size.overlaps + weights * (2e-8 + 1.3e-12 * size.items)
    return fit, 6e-10 * size.histories * weights / size.items


def _ease(size: FitSize, params: Params) -> tuple[float, float]:
    if 2 * size.users < size.items:
        return 3e-11 * size.users**3, 1e-9 * size.test_users * (size.train + size.items)
    return 1.1e-11 * size.items**3, 1e-10 * size.histories * size.items


def _slim(size: FitSize, params: Params) -> tuple[float, float]:
    fit, scoring = _neighbourhood(size, params)
    if has_room_for_overlaps(size.items, size.train):
        return fit + 6e-5 * size.items + 3e-10 * size.overlaps, scoring / 3
    return fit + 2e-6 * size.train, scoring / 3


def _next_item(size: FitSize, params: Params) -> tuple[float, float]:
    return 0.005 + 7e-7 * size.train, 1e-6 * size.histories


def _all_products(size: FitSize, params: Params) -> float:
    return 1.3e-11 * params["rank"] * size.test_users * size.items


def _ials(size: FitSize, params: Params) -> tuple[float, float]:
    rank, rows = params["rank"], min(size.users + size.items, size.train)
    iteration = rank * (5.5e-10 * size.train + rows * (3e-9 + 5e-11 * rank) + 2.7e-7 * rank)
    return params["iterations"] * iteration, _all_products(size, params)


def _bpr(size: FitSize, params: Params) -> tuple[float, float]:
    step = 2.5e-8 + 3e-10 * params["rank"]
    return params["epochs"] * size.train * step, _all_products(size, params)


def _pure_svd(size: FitSize, params: Params) -> tuple[float, float]:
    width = params["rank"] + 32
    fit = width * (3e-9 * size.train + 3.5e-10 * width * (size.users + size.items))
    return fit, _all_products(size, params)


def _gf_cf(size: FitSize, params: Params) -> tuple[float, float]:
    fit, scoring = _pure_svd(size, params)
    reached = size.train * min(1, 10 * size.overlaps / (size.users * size.items))
    return fit, scoring + size.test_users * (1e-9 * size.users + 4e-10 * reached)


def _for_each_rating(microseconds: float, at_rank: int | None = None) -> Cost:
    def cost(size: FitSize, params: Params) -> tuple[float, float]:
        times = 0.5 + 0.5 * params["rank"] / at_rank if at_rank else 1
        return 1e-6 * microseconds * times * size.train, 1e-9 * size.test_users * size.items

    return cost


def _rating_neighbours(size: FitSize, params: Params) -> tuple[float, float]:
    fit = 6e-8 * size.train + 1e-9 * size.overlaps
    return fit, 2e-9 * size.histories * size.items


_COSTS: dict[str, Cost] = {
    **dict.fromkeys(["mean", "user_mean", "item_mean", "moments"], _for_each_rating(0.01)),
    **dict.fromkeys(["popularity", "random"], lambda size, params: (0, 0)),
    "bias": _for_each_rating(0.03),
    "random_effects": _for_each_rating(0.55),
    "linear": _for_each_rating(0.4),
    "slope_one": _rating_neighbours,
    "knn": _rating_neighbours,
    "mf": _for_each_rating(0.1, at_rank=16),
    "als": _for_each_rating(0.13, at_rank=10),
    "bayes_mf": _for_each_rating(2, at_rank=10),
    "soft_impute": _for_each_rating(0.3),
    "implicit_als": _for_each_rating(1.7, at_rank=16),
    "item_knn": _neighbourhood,
    "user_knn": _neighbourhood,
    "rp3beta": _neighbourhood,
    "ease": _ease,
    "slim": _slim,
    "gf_cf": _gf_cf,
    "pure_svd": _pure_svd,
    "ials": _ials,
    "bpr": _bpr,
    "next_item": _next_item,
}


class FitTimes:
    """Of one method, with its tuning and its scoring."""

    def __init__(self, entry: MethodEntry, evaluation: Evaluation) -> None:
        assert FitTimes.knows(entry)
        self._entry = entry
        self._evaluation = evaluation
        self._cost = _COSTS[entry.source.name]
        combinations = entry.search.combinations(np.random.default_rng(0))
        self._count = len(combinations)
        if entry.search.peak_parameter:
            self._count = min(self._count, round(1 + 2 * np.log(self._count)))
        step = -(-len(combinations) // _MOST_COMBINATIONS)
        self._params = [dict(entry.build(each)) for each in combinations[::step]]
        self._quick_params = [params | entry.quick_params for params in self._params]

    @staticmethod
    def knows(entry: MethodEntry) -> bool:
        return isinstance(entry.source, BuiltInSource) and entry.source.name in _COSTS

    def seconds(self, size: FitSize) -> float:
        seconds = self._mean_seconds(size, self._params)
        selection = self._evaluation.selection_size(self._entry)
        if selection:
            share = selection if selection < 1 else min(selection / size.train, 1)
            size = size.tested_on(share * size.train).thinned(1 - share)
            seconds += self._count * self._mean_seconds(size, self._quick_params)
            if self._entry.trend == "auto":
                seconds += len(TRENDS_TO_TRY) * _ranking(size)
        return seconds

    def _mean_seconds(self, size: FitSize, all_params: list[Params]) -> float:
        fit, scoring = np.mean([self._cost(size, params) for params in all_params], axis=0)
        fit += np.mean([self._heavy_seconds(size, params) for params in all_params])
        if self._evaluation.ranks:
            return _FOR_ANY_FIT + fit + scoring + _ranking(size)
        return _FOR_ANY_FIT + fit

    def _heavy_seconds(self, size: FitSize, params: Params) -> float:
        role, seconds = pair_cost(self._entry.source.name, params)
        return seconds * (size.heavy_user_pairs if role == "user" else size.heavy_item_pairs)


def _ranking(size: FitSize) -> float:
    return size.test_users * (2.5e-6 + 5e-10 * size.items) + 6e-8 * size.test
