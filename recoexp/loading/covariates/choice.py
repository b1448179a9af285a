"""Which columns become covariates, and whether each describes users, items or single ratings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from recoexp.arrays import Codes
from recoexp.data.covariates import Covariate, Covariates
from recoexp.errors import DataError, suggest
from recoexp.loading.covariates.candidates import Candidate
from recoexp.loading.covariates.kinds import why_unusable
from recoexp.loading.covariates.summaries import Summaries
from recoexp.loading.ids import look_alikes
from recoexp.loading.names import role_of
from recoexp.loading.spec import DatasetSpec
from recoexp.loading.table import plain
from recoexp.wording import first_few, quoted

Chosen = list[tuple[str, Covariate]]  # each with the side of the file that it came from


class Choice(NamedTuple):
    chosen: Chosen  # in the order of the files' columns
    unused: tuple[str, ...]
    notes: list[str]


def choose(
    candidates: Sequence[Candidate],
    spec: DatasetSpec,
    also: Sequence[str],
    summaries: Summaries | None = None,
) -> Choice:
    """Read the columns that are asked for and, unless `covariates` is set, the default ones.

    A default one is withheld if it is among the `summaries` of the ratings.
    """
    candidates = _with_distinct_names(candidates)
    categorical = {_find(candidates, name, spec, "categorical") for name in spec.categorical or ()}
    listed = {_find(candidates, name, spec, "covariates") for name in spec.covariates or ()}
    uses_defaults = spec.covariates is None
    if not uses_defaults and categorical - listed:
        name = min(candidate.name for candidate in categorical - listed)
        raise DataError(f"{spec.name}: {quoted(name)} is under categorical but not covariates.")
    asked = listed | categorical
    for name in also:
        asked.update(_matching(candidates, name))

    chosen, skipped = [], []
    for candidate in candidates:
        if candidate in asked:
            chosen.append((candidate.side, candidate.read(candidate in categorical)))
        elif uses_defaults and candidate.default:
            covariate = candidate.read(categorical=False)
            reason = why_unusable(covariate)
            if not reason and summaries and summaries.include(covariate, candidate.side):
                reason = "it seems to sum up the ratings, the test ratings included"
            if reason:
                skipped.append(f"{quoted(candidate.name)} ({reason})")
            else:
                chosen.append((candidate.side, covariate))
        elif uses_defaults and not spec.builtin and _is_worth_a_mention(candidate):
            skipped.append(quoted(candidate.name))

    notes = []
    if skipped:
        notes.append(f"Not used unless listed under covariates: {first_few(skipped)}.")
    for _, covariate in chosen:
        notes += look_alikes(covariate.labels, f"levels of {quoted(covariate.name)}")
    used = {covariate.name for _, covariate in chosen}
    unused = tuple(candidate.name for candidate in candidates if candidate.name not in used)
    return Choice(chosen, unused, notes)


def _is_worth_a_mention(candidate: Candidate) -> bool:
    is_time = candidate.is_time or role_of(candidate.name) == "timestamp"
    return bool(candidate.column.name) and not is_time


def _with_distinct_names(candidates: Sequence[Candidate]) -> list[Candidate]:
    """A name that two files share gets its side in front, and a repeated one its position after."""
    sides_by_name = defaultdict(set)
    for candidate in candidates:
        sides_by_name[candidate.name].add(candidate.side)
    renamed = []
    taken = set()
    for candidate in candidates:
        name = candidate.name
        if len(sides_by_name[name]) > 1 and candidate.side != "row":
            name = f"{candidate.side}_{name}"
        while name in taken:
            name = f"{name}_{candidate.column.position}"
        taken.add(name)
        renamed.append(replace(candidate, name=name))
    return renamed


def _matching(candidates: Sequence[Candidate], reference: str | int) -> list[Candidate]:
    """The candidates with this name, or the one at this position in the main file."""
    if isinstance(reference, int):
        in_main_file = [candidate for candidate in candidates if candidate.side == "row"]
        return [candidate for candidate in in_main_file if candidate.column.position == reference]
    exact = [candidate for candidate in candidates if candidate.name == reference]
    if exact:
        return exact
    return [candidate for candidate in candidates if plain(candidate.name) == plain(reference)]


def _find(
    candidates: Sequence[Candidate], reference: str | int, spec: DatasetSpec, key: str
) -> Candidate:
    found = _matching(candidates, reference)
    if len(found) != 1:
        hint = suggest(str(reference), [candidate.name for candidate in found or candidates])
        raise DataError(
            f"{spec.name}: {key} names {quoted(str(reference))}, "
            f"which is not a column that can be a covariate. {hint}"
        )
    return found[0]


def assign_sides(chosen: Chosen, users: Codes, items: Codes) -> Covariates:
    """A column of the ratings that is constant for each user, or each item, describes those."""
    by_side: dict[str, list[Covariate]] = {"user": [], "item": [], "row": []}
    for side, covariate in chosen:
        if side == "row":
            side, covariate = _side_of(covariate, users, items)
        by_side[side].append(covariate)
    return Covariates(tuple(by_side["user"]), tuple(by_side["item"]), tuple(by_side["row"]))


def _side_of(covariate: Covariate, users: Codes, items: Codes) -> tuple[str, Covariate]:
    """What a column of the ratings describes, and the column with one value for each of those."""
    for side, codes in (("user", users), ("item", items)):
        some_row = np.empty(codes.max() + 1, np.int64)
        some_row[codes] = np.arange(len(codes))
        by_code = covariate.take(some_row)
        if np.array_equal(by_code.values[codes], covariate.values, equal_nan=True):
            return side, by_code
    return "row", covariate


def covariates_note(covariates: Covariates, rows: str = "ratings") -> list[str]:
    """A note that lists the covariates, if there are any. `rows` is the word for the third side."""
    sides = {"users": covariates.users, "items": covariates.items, rows: covariates.rows}
    parts = []
    for side, columns in sides.items():
        if columns:
            names = [f"{column.name} ({column.kind})" for column in columns]
            parts.append(f"of {side}: {first_few(names)}")
    if not parts:
        return []
    return [f"Covariates {'; '.join(parts)}."]
