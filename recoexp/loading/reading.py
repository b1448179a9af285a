"""The ratings of one file or frame, while they are cleaned."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from recoexp.arrays import Floats
from recoexp.loading.table import Heading, Table, as_text
from recoexp.wording import counted, quoted

IDS = ("user", "item")

Roles = dict[str, Heading]  # the columns of the "user", "item", "rating" and "timestamp"


@dataclass(frozen=True, eq=False)
class Reading:
    """Ratings, with the table that they are from and what became of its other rows."""

    table: Table
    # The columns are user, item, rating and perhaps time. The IDs are categorical, and for speed
    # the ratings usually are. The index is the position of each rating's row in the table.
    ratings: pd.DataFrame
    roles: Roles
    other_columns: list[Heading]  # those that could be covariates
    notes: tuple[str, ...]
    unit: str  # what the table has one of for each rating, such as "row" or "cell"
    left_out: dict[str, int]  # how many of those were dropped, by the reason in words
    frame_ids: dict[str, pd.Series] = field(default_factory=dict)  # by role; see `own_values`
    time_format: str = "s"  # see `Dataset`
    unaveraged: Floats | None = None  # the distinct ratings as given, if some were averaged
    # The time and the count of each row that was added up with others. It has their sum's index.
    recurrences: pd.DataFrame | None = None

    def __len__(self) -> int:
        return len(self.ratings)

    def keeping(self, ratings: pd.DataFrame, reason: str) -> "Reading":
        """With only these ratings. The account gives this reason for the loss of the others."""
        left_out = self.left_out | {reason: len(self) - len(ratings)}
        return replace(self, ratings=ratings, left_out=left_out)

    def place(self, position: int) -> str:
        """The file and the line of the rating at this position."""
        return self.table.place(self.ratings.index[position])

    def describe_pair(self, position: int) -> str:
        user, item = (self.ratings[role].iloc[position] for role in IDS)
        return f"user {quoted(user)} and item {quoted(item)}"

    def account(self, filtered: int = 0) -> str:
        """The note that says what became of every row or cell. The minimums dropped `filtered`."""
        total = counted(len(self) + sum(self.left_out.values()), self.unit)
        counts = {"kept": len(self) - filtered, **self.left_out, "filtered": filtered}
        return f"{total}: {', '.join(f'{count:,} {fate}' for fate, count in counts.items())}."


def ones(count: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(count, np.int8), [1.0])


def own_values(table: Table, roles: Roles) -> dict[str, pd.Series]:
    """For the users and the items of a frame, its own value for each ID, by the ID's text."""
    found = {}
    for role in IDS:
        if roles.get(role) in table.given:
            ids = as_text(table[roles[role]]).drop_duplicates()
            values = table.given[roles[role]].take(ids.index - 1)
            found[role] = values.set_axis(ids.to_numpy())
    return found


def require_ratings(table: Table, rated: int, total: int, unit: str) -> None:
    if not rated:
        table.refuse(
            f"there are no ratings in this {table.noun}. "
            f"It has {counted(total, unit)}, in which the rating is blank or missing."
        )
