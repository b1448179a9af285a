"""All that is read for one data set: its ratings, its given splits and its side tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from recoexp.data.dataset import ONLY_AN_ORDER
from recoexp.loading.covariates.candidates import Side
from recoexp.loading.formats.reader import open_source
from recoexp.loading.layouts.lists import read_lists
from recoexp.loading.layouts.long import read_long
from recoexp.loading.layouts.wide import read_wide
from recoexp.loading.reading import Reading
from recoexp.loading.spec import DatasetSpec, GivenFrame
from recoexp.loading.times import SPREADSHEET_DAYS

_READERS = {"long": read_long, "lists": read_lists, "wide": read_wide}


@dataclass(frozen=True)
class Inputs:
    """What was read for a data set, before it is cleaned and put together."""

    main: Reading | None  # None if the data set is the union of its splits
    splits: Sequence[list[Reading]] = ()  # the training set, any selection set, and the test set
    # A built-in data set brings its own side tables, and says which other columns to use, and how.
    sides: Sequence[Side] = ()
    covariates: Sequence[str] = ()
    categorical: Sequence[str] = ()

    def are_interactions(self, spec: DatasetSpec) -> bool:
        """Whether the entry says so, or else none of the files has ratings."""
        if spec.feedback:
            return spec.feedback == "interactions"
        files = [file for split in self.splits for file in split]
        if self.main is not None:
            files.append(self.main)
        without = [file for file in files if "rating" not in file.roles]
        if without and len(without) < len(files):
            other = next(file for file in files if "rating" in file.roles)
            without[0].table.refuse(
                f"it has no ratings, but {other.table.source} has. If both hold clicks or plays, "
                "set feedback: interactions."
            )
        return bool(without)


def read_inputs(spec: DatasetSpec, folder: Path) -> Inputs:
    """Read the ratings and the splits of an entry that is not built in."""
    already_read: dict[str | GivenFrame, Reading] = {}  # several splits may name one file

    def read(given: str | GivenFrame, frame_name: str) -> Reading:
        if given not in already_read:
            reading = _READERS[spec.layout](open_source(given, folder, frame_name), spec)
            if spec.ordered:
                rows_before = sum(len(file.table) for file in already_read.values())
                reading = _with_order_as_times(reading, rows_before)
            already_read[given] = reading
        return already_read[given]

    main = None
    given = spec.path or spec.frame
    if given:
        main = read(given, "the frame")
    splits = []
    for number, split in enumerate(spec.splits or (), 1):
        files = [read(split.train, f"the training frame of split {number}")]
        if split.selection:
            files.append(read(split.selection, f"the selection frame of split {number}"))
        files.append(read(split.test, f"the test frame of split {number}"))
        splits.append(files)
    _refuse_unlike_times(list(already_read.values()))
    return Inputs(main, splits)


def _refuse_unlike_times(files: list[Reading]) -> None:
    """Small numbers may look like a spreadsheet's days in one file of a split, and not another."""
    by_format = {file.time_format: file for file in files if "time" in file.ratings}
    if len(by_format) > 1 and by_format.keys() & {ONLY_AN_ORDER, SPREADSHEET_DAYS}:
        first, second, *_ = by_format.values()
        second.table.refuse(
            f"its times seem to be in another unit than those of {first.table.source}. Set "
            "time_format, such as s, or write them alike."
        )


def _with_order_as_times(reading: Reading, rows_before: int) -> Reading:
    """A split's selection file follows its training file, and its test file follows both."""
    if "timestamp" in reading.roles:
        reading.table.refuse(
            f"ordered is for a {reading.table.noun} with no times, and this has some in "
            f"{reading.roles['timestamp'].title}. Remove the key, or list that column under ignore."
        )
    ratings = reading.ratings.assign(time=reading.ratings.index + (rows_before + 1.0))
    notes = (*reading.notes, "Its order is taken for that of time.")
    return replace(reading, ratings=ratings, notes=notes, time_format=ONLY_AN_ORDER)
