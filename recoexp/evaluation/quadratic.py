"""Methods whose time grows with the square of one user's count, or of one item's.

They visit every pair of a user's items, or of an item's users. So one crawler in a log can take
longer than all other users together.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from recoexp import wording
from recoexp.arrays import Array
from recoexp.data.dataset import Dataset
from recoexp.evaluation.entry import MethodEntry
from recoexp.methods.sources import BuiltInSource

HEAVY = 30_000  # the count from which one user's or item's pairs take a second or more

# Whose count is squared, and the seconds for each such pair on one core of an AMD EPYC. `ease` is
# absent, as inverting its matrix takes far longer than the pairs that fill it.
_PAIR_COSTS = {
    "item_knn": ("user", 2e-9),
    "rp3beta": ("user", 2e-9),
    "slim": ("user", 2e-9),
    "slope_one": ("user", 1e-9),
    "knn by item": ("user", 1e-9),
    "knn by user": ("item", 1e-9),
    "user_knn": ("item", 2e-9),
    "gf_cf": ("item", 7e-9),
}
_ADVICE = {
    "user": "If such an ID in a log is no one person, as with a crawler, list it under anonymous.",
    "item": "If such an ID is no real item, as with a home page, remove its rows.",
}


def pair_cost(name: str, params: dict[str, Any]) -> tuple[str, float]:
    """For a built-in method: "user" or "item", and the seconds for a pair. Most have "" and 0."""
    if name == "knn":
        name = f"knn by {params['by']}"
    return _PAIR_COSTS.get(name, ("", 0.0))


def heavy_pairs(counts: Array) -> float:
    """The sum of the squares of the counts that are heavy."""
    return float(np.square(counts[counts >= HEAVY], dtype=float).sum())


def quadratic_warnings(dataset: Dataset, entries: Iterable[MethodEntry]) -> Iterator[str]:
    """Of the heavy users and items that would slow these methods down."""
    if dataset.is_table:
        return
    # The seconds for a pair by label, for each role, and for whether the methods only rank.
    costs: dict[tuple[str, bool], dict[str, float]] = defaultdict(dict)
    for entry in entries:
        if isinstance(entry.source, BuiltInSource):
            for combination in entry.search.extremes():
                role, seconds = pair_cost(entry.source.name, dict(entry.build(combination)))
                if role:
                    costs[role, entry.only_ranks][entry.label] = seconds
    for (role, only_ranks), by_label in costs.items():
        codes, ids = dataset.ratings.users, dataset.user_ids
        if role == "item":
            codes, ids = dataset.ratings.items, dataset.item_ids
        noun: str = dataset.feedback
        if only_ranks and not dataset.ratings.are_interactions:
            codes, noun = codes[dataset.ratings.is_like], "likes"
        counts = np.bincount(codes, minlength=len(ids))
        if counts.max() < HEAVY:
            continue

        who = f"the {role} {wording.quoted(ids[counts.argmax()])} has {counts.max():,} {noun}"
        heavy = np.count_nonzero(counts >= HEAVY)
        if heavy > 1:
            who += f", and is one of {heavy:,} {role}s with {HEAVY:,} or more"
        times = [
            f"{_rough_time(seconds * heavy_pairs(counts))} for {label}"
            for label, seconds in by_label.items()
        ]
        yield (
            f"{dataset.name}: {who}. Some methods' time grows with the square of such a count. To "
            "a fit on all the data and its scoring, that adds roughly "
            f"{wording.listed(times)}. {_ADVICE[role]} "
            f"Or use a method such as {'ials' if only_ranks else 'als'}."
        )


def _rough_time(seconds: float) -> str:
    if seconds < 10:
        return wording.counted(round(seconds), "second")
    return wording.duration(seconds)
