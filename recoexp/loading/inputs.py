"""All that is read for one data set: its ratings, its given splits and its side tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from recoexp.data.dataset import ONLY_AN_ORDER
from recoexp.loading.entries import Entries
from recoexp.loading.formats.content import locate, read_content
from recoexp.loading.formats.frames import InputFrame
from recoexp.loading.formats.reader import FileOrFrame
from recoexp.loading.given_frame import GivenFrame
from recoexp.loading.layouts.lists import read_lists
from recoexp.loading.layouts.long import read_long
from recoexp.loading.layouts.side import SideSheet, read_side
from recoexp.loading.layouts.wide import read_wide
from recoexp.loading.spec import DatasetSpec
from recoexp.loading.times import SPREADSHEET_DAYS


@dataclass(frozen=True)
class Inputs:
    """What was read for a data set, before it is cleaned and put together."""

    main: Entries | None  # None if the data set is the union of its splits
    splits: Sequence[tuple[Entries, ...]] = ()  # the training, test, and any selection set
    # A built-in data set brings its own side tables, and says which other columns to use, and how.
    sides: Sequence[SideSheet] = ()
    covariates: Sequence[str] = ()
    categorical: Sequence[str] = ()

    def are_interactions(self, spec: DatasetSpec) -> bool:
        """Whether the entry says so, or else none of the files has ratings."""
        if spec.feedback:
            return spec.feedback == "interactions"
        files = [file for split in self.splits for file in split]
        if self.main is not None:
            files.append(self.main)
        without = [file for file in files if file.value_name is None]
        if without and len(without) < len(files):
            other = next(file for file in files if file.value_name is not None)
            without[0].sheet.refuse(
                f"it has no ratings, but {other.sheet.source} has. If both hold clicks or plays, "
                "set feedback: interactions."
            )
        return bool(without)


def read_inputs(spec: DatasetSpec, folder: Path) -> Inputs:
    """Read the ratings and the splits of an entry that is not built in."""
    already_read: dict[str | GivenFrame, Entries] = {}  # several splits may name one file

    def read(given: str | GivenFrame, frame_name: str) -> Entries:
        if given not in already_read:
            entries = _read_entries(open_input(given, folder, frame_name), spec)
            if spec.ordered:
                rows_before = sum(len(file.sheet) for file in already_read.values())
                entries = _with_order_as_times(entries, rows_before)
            already_read[given] = entries
        return already_read[given]

    main = None
    given = spec.path or spec.frame
    if given:
        main = read(given, "the frame")
    splits = []
    for number, split in enumerate(spec.splits or (), 1):
        train = read(split.train, f"the training frame of split {number}")
        selection = []
        if split.selection:
            selection.append(read(split.selection, f"the selection frame of split {number}"))
        splits.append((train, read(split.test, f"the test frame of split {number}"), *selection))
    _refuse_unlike_times(list(already_read.values()))
    return Inputs(main, splits)


def _refuse_unlike_times(files: list[Entries]) -> None:
    """Small numbers may look like a spreadsheet's days in one file of a split, and not another."""
    by_format = {file.time_format: file for file in files if file.times is not None}
    if len(by_format) > 1 and by_format.keys() & {ONLY_AN_ORDER, SPREADSHEET_DAYS}:
        first, second, *_ = by_format.values()
        second.sheet.refuse(
            f"its times seem to be in another unit than those of {first.sheet.source}. Set "
            "time_format, such as s, or write them alike."
        )


def _read_entries(source: FileOrFrame, spec: DatasetSpec) -> Entries:
    if spec.layout == "wide":
        return read_wide(source, spec, [*(spec.covariates or ()), *(spec.categorical or ())])
    if spec.layout == "lists":
        return read_lists(source, spec)
    return read_long(source, spec)


def _with_order_as_times(entries: Entries, rows_before: int) -> Entries:
    """A split's selection file follows its training file, and its test file follows both."""
    if entries.time_column is not None:
        entries.sheet.refuse(
            f"ordered is for a {entries.sheet.noun} with no times, and this has some in "
            f"{entries.time_column.title}. Remove the key, or list that column under ignore."
        )
    entries = entries.with_note("Its order is taken for that of time.")
    return replace(entries, times=entries.rows + (rows_before + 1.0), time_format=ONLY_AN_ORDER)


def read_sides(spec: DatasetSpec, folder: Path, entries: Entries) -> list[SideSheet]:
    """Read the tables under `users` and `items`. The ratings' IDs help to find their keys."""
    sides = []
    for role, table in (("user", spec.users), ("item", spec.items)):
        if table:
            source = open_input(table.path or table.frame, folder, f"the frame of {role}s")
            sides.append(read_side(source, table, role, entries.ids(role)))
    return sides


def open_input(given: str | GivenFrame | None, folder: Path, frame_name: str) -> FileOrFrame:
    """The content at a path, or a frame with the name that messages are to give it."""
    if isinstance(given, str):
        return read_content(locate(folder, given))
    assert given is not None and given.frame is not None
    return InputFrame(frame_name, given.frame)
