"""Ratings as one file lists them, before repeats are settled and IDs become codes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recoexp.arrays import Floats
from recoexp.errors import DataError
from recoexp.loading.sheet import Column, Sheet
from recoexp.wording import counted


@dataclass(frozen=True, eq=False)
class Entries:
    """Each entry has a user, an item and a rating."""

    sheet: Sheet
    users: Column
    items: Column
    values: Floats
    rows: NDArray[Any]  # of the sheet
    others: tuple[Column, ...]  # the sheet's columns that could be covariates
    unit: str  # what the file has one of for each rating: "row" or "cell"
    unrated: int
    notes: tuple[str, ...]
    times: Floats | None = None
    dated: bool = True  # whether the times are seconds, and not merely an order
    # Why the file's times cannot be read, which matters only if they must order two ratings.
    time_problem: str | None = None

    def __len__(self) -> int:
        return len(self.values)

    def take(
        self,
        index: NDArray[Any],
        user_codes: NDArray[np.int32] | None = None,
        item_codes: NDArray[np.int32] | None = None,
    ) -> "Entries":
        """The entries at these positions. A caller that has their codes already may pass them."""
        return replace(
            self,
            users=self.users.take(index, user_codes),
            items=self.items.take(index, item_codes),
            values=self.values[index],
            rows=self.rows[index],
            times=None if self.times is None else self.times[index],
        )


def check_ids(
    sheet: Sheet, column: Column, role: str, rows: NDArray[np.bool_] | bool = True
) -> None:
    column.refuse(column.blank & rows, f"the {role} is blank. Fill it in, or remove the row.")
    broken = np.array([_holds_rows(label, sheet) for label in column.labels], bool)
    column.refuse(
        column.rows_with(broken),
        f"the {role} {{}} runs over several lines. Look for a quote that is not closed.",
    )


def _holds_rows(label: str, sheet: Sheet) -> bool:
    """Two stray quotes make one value of all between them: line breaks and rows' separators."""
    if "\n" not in label or sheet.separator is None:
        return False
    # A longer separator has been replaced where the quotes are on different lines.
    if len(sheet.separator.encode()) > 1:
        return True
    in_a_row = min(len(sheet.columns) - 1, 2)
    return label.count(sheet.separator) >= in_a_row


def require_ratings(source: str, rated: int, total: int, unit: str) -> None:
    if not rated:
        raise DataError(
            f"{source}: there are no ratings in this file. "
            f"It has {counted(total, unit)}, in which the rating is blank or missing."
        )
