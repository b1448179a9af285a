"""Which columns become covariates, and whether each describes users, items or single ratings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from recoexp.data.covariates import Covariate, Covariates
from recoexp.data.ratings import Ratings
from recoexp.errors import DataError, suggest
from recoexp.loading.covariates.candidates import Candidate
from recoexp.loading.covariates.kinds import why_unusable
from recoexp.loading.covariates.summaries import Summaries
from recoexp.loading.ids import look_alikes
from recoexp.loading.names import role_of
from recoexp.loading.spec import DatasetSpec
from recoexp.loading.table import plain
from recoexp.wording import first_few, quoted


def choose_covariates(
    candidates: Sequence[Candidate], ratings: Ratings, spec: DatasetSpec, also: Sequence[str]
) -> tuple[Covariates, tuple[str, ...], list[str]]:
    """The covariates, the names of the columns that are not used, and notes on both.

    Those that are asked for are used and, unless `covariates` is set, the usable default ones.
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

    summaries = Summaries(ratings)
    chosen, skipped = {}, []
    for candidate in candidates:
        if candidate in asked:
            chosen[candidate] = candidate.read(candidate in categorical)
        elif uses_defaults and candidate.default:
            covariate = candidate.read(categorical=False)
            reason = why_unusable(covariate)
            if not reason and summaries.include(covariate, candidate.side):
                reason = "it seems to sum up the ratings, the test ratings included"
            if reason:
                skipped.append(f"{quoted(candidate.name)} ({reason})")
            else:
                chosen[candidate] = covariate
        elif uses_defaults and not spec.builtin and _is_worth_a_mention(candidate):
            skipped.append(quoted(candidate.name))

    covariates = _by_side(chosen, ratings)
    notes = _notes_on(covariates, "rows" if ratings.is_table else "ratings")
    if skipped:
        notes.append(f"Not used unless listed under covariates: {first_few(skipped)}.")
    for covariate in chosen.values():
        notes += look_alikes(covariate.labels, f"levels of {quoted(covariate.name)}")
    unused = tuple(candidate.name for candidate in candidates if candidate not in chosen)
    return covariates, unused, notes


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


def _by_side(chosen: dict[Candidate, Covariate], ratings: Ratings) -> Covariates:
    found: dict[str, list[Covariate]] = {"user": [], "item": [], "row": []}
    for candidate, covariate in chosen.items():
        side = candidate.side
        if side == "row" and not ratings.is_table:
            side, covariate = _side_of(covariate, ratings)
        found[side].append(covariate)
    return Covariates(tuple(found["user"]), tuple(found["item"]), tuple(found["row"]))


def _side_of(covariate: Covariate, ratings: Ratings) -> tuple[str, Covariate]:
    """A column of the ratings that is constant for each user, or each item, describes those."""
    for side, codes in (("user", ratings.users), ("item", ratings.items)):
        some_row = np.empty(codes.max() + 1, np.int64)
        some_row[codes] = np.arange(len(codes))
        by_code = covariate.take(some_row)
        if np.array_equal(by_code.values[codes], covariate.values, equal_nan=True):
            return side, by_code
    return "row", covariate


def _notes_on(covariates: Covariates, rows: str) -> list[str]:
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
