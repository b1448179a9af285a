"""Which columns become covariates, and whether each describes users, items or single ratings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recoexp.arrays import Codes
from recoexp.data.covariates import Covariate, Covariates
from recoexp.errors import DataError, suggest
from recoexp.loading.cleaning.covariate_kinds import (
    to_covariate,
    why_unusable,
    without_unused_labels,
)
from recoexp.loading.ids import look_alikes
from recoexp.loading.names import role_of
from recoexp.loading.numbers import Coding
from recoexp.loading.sheet import Column, plain
from recoexp.loading.spec import DatasetSpec
from recoexp.wording import first_few, quoted


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column that could be a covariate."""

    name: str
    column: Column
    side: str  # "user" or "item" for a side table's column, and "row" for the main file's
    rows: NDArray[Any]  # the column's row for each user, item or rating; -1 for none
    coding: Coding
    default: bool
    categorical: bool = False

    def read(self, categorical: bool) -> Covariate:
        found = self.rows >= 0
        column = self.column.take(self.rows[found]).compact()
        covariate = to_covariate(column, self.name, self.coding, categorical or self.categorical)
        values = np.full(len(found), np.nan if covariate.kind == "number" else -1)
        values = values.astype(covariate.values.dtype)
        values[found] = covariate.values
        return without_unused_labels(replace(covariate, values=values))


Chosen = list[tuple[str, Covariate]]  # each with its side


class Choice(NamedTuple):
    chosen: Chosen  # in the order of the files' columns
    unused: tuple[str, ...]
    notes: list[str]


def name_of(column: Column, side: str) -> str:
    return (
        " ".join(column.name.split()) or f"{'column' if side == 'row' else side}_{column.position}"
    )


def choose(candidates: Sequence[Candidate], spec: DatasetSpec, also: Sequence[str]) -> Choice:
    candidates = _named_apart(candidates)
    categorical = {_find(candidates, each, spec, "categorical") for each in spec.categorical or ()}
    asked = {_find(candidates, each, spec, "covariates") for each in spec.covariates or ()}
    if spec.covariates is not None and (idle := categorical - asked):
        name = min(each.name for each in idle)
        raise DataError(f"{spec.name}: {quoted(name)} is under categorical but not covariates.")
    asked |= categorical | {each for name in also for each in _matching(candidates, name)}
    chosen, skipped = [], []
    for each in candidates:
        if each in asked:
            chosen.append((each.side, each.read(each in categorical)))
        elif each.default and spec.covariates is None:
            covariate = each.read(False)
            if reason := why_unusable(covariate):
                skipped.append(f"{quoted(each.name)} ({reason})")
            else:
                chosen.append((each.side, covariate))
        elif spec.covariates is None and not spec.builtin and each.column.name:
            skipped += [quoted(each.name)] if role_of(each.name) != "timestamp" else []
    notes = [f"Not used unless listed under covariates: {first_few(skipped)}."] if skipped else []
    for _, covariate in chosen:
        notes += look_alikes(covariate.labels, f"levels of {quoted(covariate.name)}")
    used = {covariate.name for _, covariate in chosen}
    return Choice(chosen, tuple(x.name for x in candidates if x.name not in used), notes)


def _named_apart(candidates: Sequence[Candidate]) -> list[Candidate]:
    """A name that two files share gets its side in front, and one within a file its position."""
    sides = Counter(name for name, _ in {(each.name, each.side) for each in candidates})
    renamed = [
        replace(each, name=f"{each.side}_{each.name}")
        if sides[each.name] > 1 and each.side != "row"
        else each
        for each in candidates
    ]
    seen: set[str] = set()
    for i, each in enumerate(renamed):
        while renamed[i].name in seen:
            renamed[i] = replace(each, name=f"{renamed[i].name}_{each.column.position}")
        seen.add(renamed[i].name)
    return renamed


def _matching(candidates: Sequence[Candidate], reference: str | int) -> list[Candidate]:
    if isinstance(reference, int):
        return [x for x in candidates if x.side == "row" and x.column.position == reference]
    exact = [each for each in candidates if each.name == reference]
    return exact or [each for each in candidates if plain(each.name) == plain(reference)]


def _find(
    candidates: Sequence[Candidate], reference: str | int, spec: DatasetSpec, key: str
) -> Candidate:
    found = _matching(candidates, reference)
    if len(found) != 1:
        hint = suggest(str(reference), [each.name for each in found or candidates])
        raise DataError(
            f"{spec.name}: {key} names {quoted(str(reference))}, "
            f"which is not a column that can be a covariate. {hint}"
        )
    return found[0]


def place(chosen: Chosen, users: Codes, items: Codes) -> Covariates:
    """A column of the ratings that is constant for each user, or each item, describes those."""
    sides: dict[str, list[Covariate]] = {"user": [], "item": [], "row": []}
    for side, covariate in chosen:
        for owner, codes in (("user", users), ("item", items)):
            if side == "row" and (own := _per_code(covariate, codes)):
                side, covariate = owner, own
        sides[side].append(covariate)
    return Covariates(*map(tuple, sides.values()))


def _per_code(covariate: Covariate, codes: Codes) -> Covariate | None:
    some_row = np.empty(codes.max() + 1, np.int64)
    some_row[codes] = np.arange(len(codes))
    own = covariate.take(some_row)
    return own if np.array_equal(own.values[codes], covariate.values, equal_nan=True) else None


def covariates_note(covariates: Covariates, row: str = "ratings") -> list[str]:
    sides = {"users": covariates.users, "items": covariates.items, row: covariates.rows}
    parts = [
        f"of {side}: {first_few([f'{each.name} ({each.kind})' for each in columns])}"
        for side, columns in sides.items()
        if columns
    ]
    return [f"Covariates {'; '.join(parts)}."] if parts else []
