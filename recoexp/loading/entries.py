"""Ratings while they are cleaned, each with the row of the file or frame that it came from."""

from dataclasses import dataclass, replace

import numpy as np

from recoexp.arrays import Array, Codes, Floats
from recoexp.data.dataset import Recurrences
from recoexp.loading.numbers import CodedValues
from recoexp.loading.sheet import Column, Sheet
from recoexp.wording import counted, quoted


@dataclass(frozen=True, eq=False)
class Entries:
    """Each entry has a user, an item and a rating."""

    sheet: Sheet
    users: Column
    items: Column
    ratings: CodedValues
    other_columns: tuple[Column, ...]  # the sheet's columns that could be covariates
    unit: str  # what the sheet has one of for each rating: "row" or "cell"
    unrated: int  # how many rows or cells were left out for having no rating
    notes: tuple[str, ...]
    taken_rows: Array | None = None  # each entry's row in the sheet; None if entry i is row i
    times: Floats | None = None
    time_column: Column | None = None  # which of `other_columns` the times are from
    time_format: str = "s"  # see `Dataset`
    anonymous: int = 0  # how many rows were left out for having no user
    value_name: str | None = ""  # of the column of ratings or counts; None if there is none
    # Of interactions that were added up. Here a position is that of `rows`, not that of an entry.
    recurrences: Recurrences | None = None

    def __len__(self) -> int:
        return len(self.users)

    @property
    def rows(self) -> Array:
        """Each entry's row in the sheet."""
        if self.taken_rows is None:
            return np.arange(len(self), dtype=np.int32)
        return self.taken_rows

    def ids(self, role: str) -> Column:
        return self.users if role == "user" else self.items

    def take(
        self, index: Array, user_codes: Codes | None = None, item_codes: Codes | None = None
    ) -> "Entries":
        """The entries at these positions. A caller that has their codes already may pass them."""
        rows = index
        if self.taken_rows is not None:
            rows = self.taken_rows[index]
        times = None
        if self.times is not None:
            times = self.times[index]
        return replace(
            self,
            users=self.users.take(index, user_codes),
            items=self.items.take(index, item_codes),
            ratings=self.ratings.take(index),
            taken_rows=rows,
            times=times,
        )

    def with_note(self, note: str) -> "Entries":
        return replace(self, notes=(*self.notes, note))

    def describe_pair(self, entry: int) -> str:
        user, item = self.users.text_at(entry), self.items.text_at(entry)
        return f"user {quoted(user)} and item {quoted(item)}"


def require_ratings(sheet: Sheet, rated: int, total: int, unit: str) -> None:
    if not rated:
        sheet.refuse(
            f"there are no ratings in this {sheet.noun}. "
            f"It has {counted(total, unit)}, in which the rating is blank or missing."
        )
