"""From an entry of `datasets` to a data set."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from recoexp.arrays import Array, Texts
from recoexp.data.covariates import Covariates
from recoexp.data.dataset import Dataset, Recurrences
from recoexp.data.ratings import Ratings
from recoexp.data.scale import Scale
from recoexp.loading.builtin import read_builtin
from recoexp.loading.cleaning.given_splits import locate_splits, union_of
from recoexp.loading.cleaning.pairs import add_up_interactions, frequent_enough, settle_duplicates
from recoexp.loading.cleaning.scale import Tally, notes_on_counts, refuse_codes, scaled
from recoexp.loading.covariates.candidates import Side, read_side, row_candidates, side_candidates
from recoexp.loading.covariates.choice import choose_covariates
from recoexp.loading.formats.reader import open_source
from recoexp.loading.ids import look_alikes
from recoexp.loading.inputs import Inputs, read_inputs
from recoexp.loading.plain_table import load_plain_table
from recoexp.loading.reading import IDS, Reading
from recoexp.loading.spec import DatasetSpec
from recoexp.loading.table import compact, labels_of
from recoexp.wording import counted, listed


def load(spec: DatasetSpec, folder: Path, also: Sequence[str] = ()) -> Dataset:
    """Paths start from `folder`. Columns named in `also` become covariates too, if they exist."""
    if spec.layout == "table":
        source = open_source(spec.path or spec.frame, folder, "the frame")
        return load_plain_table(source, spec, also)
    if spec.builtin:
        inputs = read_builtin(spec, folder)
    else:
        inputs = read_inputs(spec, folder)
    are_interactions = inputs.are_interactions(spec)
    # This comes before duplicates are averaged or a threshold applies, as either would hide a code.
    if not are_interactions or spec.min_rating is not None:
        _refuse_codes_for_unrated(inputs, spec)

    def one_for_each_pair(reading: Reading) -> Reading:
        if are_interactions:
            return add_up_interactions(reading, spec.min_rating)
        return settle_duplicates(reading, spec.duplicates)

    given_splits = [[one_for_each_pair(file) for file in files] for files in inputs.splits]
    if inputs.main is None:
        whole = union_of(given_splits)
    else:
        whole = one_for_each_pair(inputs.main)
        inputs = replace(inputs, main=None)  # frees the unsorted copy
    is_kept = frequent_enough(whole, spec)
    splits, selections = locate_splits(whole, given_splits, is_kept)
    sides = [*inputs.sides, *_read_sides(spec, folder, whole)]

    kept = whole
    if not is_kept.all():
        kept = replace(whole, ratings=whole.ratings[is_kept])
    ratings, ids, scale_notes = _as_ratings(kept, spec, are_interactions)
    count_notes = []
    if not are_interactions:
        count_notes = notes_on_counts(kept.ratings["rating"], kept.roles["rating"].name, spec)

    candidates = row_candidates(kept, spec, inputs.covariates, inputs.categorical)
    side_notes = []
    for side in sides:
        joined, note = side_candidates(side, ids[side.role])
        candidates += joined
        side_notes.append(note)
    covariates, unused, covariate_notes = choose_covariates(candidates, ratings, spec, also)

    notes = (
        *_split_notes(given_splits, spec),
        *whole.notes,
        whole.account(filtered=len(whole) - len(kept)),
        *look_alikes(ids["user"], "users"),
        *look_alikes(ids["item"], "items"),
        *scale_notes,
        *count_notes,
        *side_notes,
        *covariate_notes,
    )
    return Dataset(
        spec.name,
        replace(ratings, covariates=covariates),
        ids["user"],
        ids["item"],
        notes,
        time_format=kept.time_format,
        recurrences=_recurrences(kept),
        splits=splits,
        selections=selections,
        looks_like_counts=bool(count_notes),
        unused=unused,
        frame_user_ids=_frame_ids(kept, "user", ids["user"]),
        frame_item_ids=_frame_ids(kept, "item", ids["item"]),
    )


def _refuse_codes_for_unrated(inputs: Inputs, spec: DatasetSpec) -> None:
    if spec.scale or spec.builtin:
        return  # it is known which values are ratings
    groups = inputs.splits
    if inputs.main is not None:
        groups = [[inputs.main]]
    for files in groups:
        tally = Tally.of(*(file.ratings["rating"] for file in files))
        is_full = spec.layout == "wide" or any(file.table.is_full for file in files)
        refuse_codes(tally, spec, listed(file.table.source for file in files), is_full=is_full)


def _read_sides(spec: DatasetSpec, folder: Path, reading: Reading) -> list[Side]:
    sides = []
    for role, options in (("user", spec.users), ("item", spec.items)):
        if options:
            source = open_source(options.path or options.frame, folder, f"the frame of {role}s")
            sides.append(read_side(source, options, role, reading))
    return sides


def _as_ratings(
    reading: Reading, spec: DatasetSpec, are_interactions: bool
) -> tuple[Ratings, dict[str, Texts], list[str]]:
    """The ratings without covariates, the IDs of their codes by role, and notes on the scale."""
    frame = reading.ratings
    if are_interactions:
        values = frame["rating"].to_numpy(float, copy=True)
        scale = Scale(float(values.min()), float(values.max()))
        notes: list[str] = []
    else:
        values, scale, notes = scaled(frame["rating"], spec, reading.unaveraged)
    times = None
    if "time" in frame:
        times = frame["time"].to_numpy(copy=True)
    users, items = (compact(frame[role]) for role in IDS)  # an ID can be left without a rating
    ids = {"user": labels_of(users).copy(), "item": labels_of(items).copy()}
    ratings = Ratings(
        users.array.codes.astype(np.int32),
        items.array.codes.astype(np.int32),
        (len(ids["user"]), len(ids["item"])),
        Covariates(),
        values,
        scale,
        are_interactions=are_interactions,
        times=times,
    )
    return ratings, ids, notes


def _recurrences(reading: Reading) -> Recurrences | None:
    """Those of the interactions that were kept, each with its interaction's position."""
    if reading.recurrences is None:
        return None
    rows = reading.recurrences.astype(float)
    positions = np.flatnonzero(np.isin(reading.ratings.index, rows.index))
    found = reading.ratings.index[positions].get_indexer(rows.index)
    rows["position"] = np.append(positions, -1)[found]
    rows = rows[rows["position"] >= 0].sort_values("position", kind="stable")
    return Recurrences(*(rows[name].to_numpy(copy=True) for name in ("position", "time", "rating")))


def _frame_ids(reading: Reading, role: str, ids: Texts) -> Array | None:
    if role not in reading.frame_ids:
        return None
    own = reading.frame_ids[role]
    return own[~own.index.duplicated()].loc[ids].to_numpy(copy=True)


def _split_notes(splits: list[list[Reading]], spec: DatasetSpec) -> list[str]:
    if spec.builtin and splits:
        return [f"Comes with {counted(len(splits), 'given split')}."]
    return [" ".join([*file.notes, file.account()]) for files in splits for file in files]


def load_unfiltered(spec: DatasetSpec, folder: Path) -> Dataset | None:
    """With the rows that `min_rating` and the minimums leave out, if any of those is set."""
    keys: dict[str, float] = {"min_user_ratings": 1, "min_item_ratings": 1}
    if spec.min_rating is not None:
        keys["min_rating"] = -np.inf
    elif spec.min_user_ratings == spec.min_item_ratings == 1:
        return None
    return load(spec.model_copy(update=keys), folder)
