"""Which columns of a long file hold the user, the item, the rating and the time.

A role comes from the config, or from a column's name. It comes from a position only in a file of
two or three columns, or of four whose last is a time. Otherwise the user is asked.
"""

import re
from collections.abc import Callable
from typing import NoReturn

from recoexp.loading import names
from recoexp.loading.numbers import Coding, has_digit, is_number, truth_value
from recoexp.loading.reading import Roles
from recoexp.loading.spec import DatasetSpec
from recoexp.loading.table import Heading, Table, plain, shown_rows, text_at
from recoexp.loading.times import holds_clock_times, holds_dates, holds_days, holds_timestamps

ROLES = ("user", "item", "rating", "timestamp")

_FEWEST_TO_SHOW_REPEATS = 50  # among this many ratings, some are equal
_MOST_WORDS = 10  # on a scale such as good, fair and bad
_FRACTION = re.compile(r"[-+]?\d*[.,]\d*[1-9]\d*")
_JOINED = re.compile(r".*[\s,;|][-+]?[\d.]+")  # as in "7 12 3", which was split at a decimal comma


def find_roles(table: Table, spec: DatasetSpec) -> Roles:
    """The column of each role. Interactions may have no "rating", and any file no "timestamp"."""
    finder = _Finder(table, spec)
    finder.take_named()
    finder.take_time()
    finder.take_by_position()
    if "rating" not in finder.roles:
        finder.take_count()
    return finder.roles


def order_is_assumed(roles: Roles, spec: DatasetSpec) -> bool:
    """Whether nothing but their positions tells the users from the items."""
    for role in ("user", "item"):
        if role in spec.columns.stated or names.named_as(role, [roles[role]]):
            return False
    return True


class _Finder:
    def __init__(self, table: Table, spec: DatasetSpec) -> None:
        self.table = table
        self.spec = spec
        self.samples = table.samples
        self.columns = [
            column for column in table.columns if column.name or not table.is_empty(column)
        ]
        self.roles: Roles = {}
        for role, reference in spec.columns.stated.items():
            self.roles[role] = table.find(reference, f"columns.{role}")
        if len(set(self.roles.values())) < len(self.roles):
            table.refuse("columns gives two roles to one column.")

    @property
    def free(self) -> list[Heading]:
        """The columns that have no role yet."""
        return [column for column in self.columns if column not in self.roles.values()]

    @property
    def absent_ids(self) -> list[str]:
        return [role for role in ("user", "item") if role not in self.roles]

    @property
    def _states_a_log(self) -> bool:
        """Whether `columns` has the user, the item and the time, and so would have any rating."""
        return {"user", "item", "timestamp"} <= self.spec.columns.stated.keys()

    def take_named(self) -> None:
        """Give roles by name, and set aside an index and other IDs, which can have no role."""
        for role in ("user", "item", "rating"):
            if role not in self.roles:
                self._take_one(role, names.named_as(role, self.free))
        rating = self.roles.get("rating")
        is_by_name = not self.spec.columns.rating
        if rating and is_by_name:
            sample = self.samples[rating]
            if holds_timestamps(sample) or holds_dates(sample):
                self._ask(f"{rating.title} holds timestamps, not ratings")

        if not self.absent_ids:
            dropped = [column for column in self.free if names.names_id(column.name)]
            self.columns = [column for column in self.columns if column not in dropped]
        if self._begins_with_index():
            self.columns = self.columns[1:]

    def _begins_with_index(self) -> bool:
        """Whether the first column only tells the rows apart, as pandas' index and R's do."""
        first = self.columns[0]
        if not self.table.has_header or first not in self.free or not names.names_rows(first.name):
            return False
        is_spare = len(self.columns) > 3 or (len(self.columns) == 3 and "rating" not in self.roles)
        if not first.name:
            return is_spare and self.table.count_distinct(first) == len(self.table)
        return len(self.columns) > 3 and self._counts_up(first)

    def take_time(self) -> None:
        if "timestamp" in self.roles:
            return
        possible = [column for column in self.free if not holds_clock_times(self.samples[column])]
        with_digits = [column for column in possible if self._over_half(column, has_digit)]
        by_name = names.named_as("timestamp", with_digits)
        by_values = [column for column in with_digits if self._holds_times(column)]
        found = by_name or by_values
        if by_name and "time" not in plain(by_name[0].name) and plain(by_name[0].name) != "ts":
            # Beside a date, another column may have the exact time.
            found += [column for column in by_values if "time" in plain(column.name)]
            found += [column for column in with_digits if plain(column.name) == "time"]
        elif by_name and plain(by_name[0].name) == "time" and by_name[0] not in by_values:
            found += by_values  # its small numbers may be durations
        found = sorted(
            set(found), key=lambda column: (-len(set(self.samples[column])), column.position)
        )
        if found:
            self.roles["timestamp"] = found[0]  # the finest, which a question then suggests
        if len(found) > 1:
            self._ask(f"{found[0].title} or {found[1].title} could be the time")

    def _holds_times(self, column: Heading) -> bool:
        name, sample = column.name, self.samples[column]
        if names.names_other_date(name) or names.names_id(name):
            return False
        if holds_dates(sample) or (names.names_moment(name) and holds_days(sample)):
            return True
        is_third = self.columns[2:] == [column]
        if is_third and plain(name) in ("day", "week"):
            return True
        is_fourth = self.columns[3:] == [column] and not (name and "rating" in self.roles)
        is_in_place = is_fourth or (is_third and not self.spec.scale)
        if names.may_name_moment(name) or (is_in_place and not names.names_quantity(name)):
            return bool(self.spec.time_format) or holds_timestamps(sample)
        # "view_time" may say for how long, but then it is not as large.
        return plain(name).endswith("time") and holds_timestamps(sample)

    def take_by_position(self) -> None:
        """The usual order is user, item and rating."""
        time = self.roles.get("timestamp")
        # A header that names the IDs and the time would name a rating too.
        is_named_log = self.table.has_header and time is not None and not self.absent_ids
        may_have_value = not is_named_log or (self.spec.feedback and not self._states_a_log)
        if len(self.columns) <= 3 or self.columns[3:] == [time]:
            in_order = [column for column in self.columns if column is not time]
            self._take_ids(dict(zip(ROLES, in_order, strict=False)))
            if may_have_value and self.free and not self.absent_ids and "rating" not in self.roles:
                self._take_value(self.free[0])
        if self.absent_ids:
            self._ask(f"cannot tell which column is the {' or the '.join(self.absent_ids)}")

    def _take_ids(self, usual: Roles) -> None:
        absent = self.absent_ids
        if len(absent) == len(self.free) == 1:
            usual = {absent[0]: self.free[0]}
        elif any(usual.get(role, column) is not column for role, column in self.roles.items()):
            return
        for role in absent:
            if usual.get(role) in self.free:
                self._refuse_unlikely_ids(usual[role], role)
                self.roles[role] = usual[role]

    def _refuse_unlikely_ids(self, column: Heading, role: str) -> None:
        is_first_of_several = column is self.columns[0] and len(self.columns) > 2
        if is_first_of_several and len(self.table) > 3 and self._counts_up(column):
            self._ask(f"{column.title} could be {role}s or row numbers")
        holds_lists = role == "item" and self.spec.layout == "lists"
        if not (holds_lists or self._could_be_ids(column)):
            self._ask(f"{column.title} could hold {role}s, or times or measurements")
        is_pair = len(self.columns) == 2 and role == "user"
        if is_pair and self._over_half(column, _JOINED.fullmatch):
            self._ask(f"there is no rating, and {column.title} holds several values in one")

    def _take_value(self, column: Heading) -> None:
        """Only its position speaks for this column."""
        if not self._holds_numbers(column):
            is_log = self.table.has_header and "timestamp" in self.roles
            is_stated = {"user", "item"} <= self.spec.columns.stated.keys()
            has_names = self.table.count_distinct(column) > _MOST_WORDS or bool(
                names.role_of(column.name)
            )
            if not (is_log or self.spec.has_counts or (is_stated and has_names)):
                self._ask(f"{column.title} holds no numbers, and words need values to be ratings")
            return
        if names.may_name_moment(column.name) and self.table.count_distinct(column) > 2:
            self._ask(f"{column.title} could say when, or could hold ratings or counts")
        if not names.names_quantity(column.name) and self._hardly_repeats(column):
            self._ask(f"{column.title} hardly ever repeats, so it may hold times or row numbers")
        is_named = names.names_count(column.name) or names.names_outcome(column.name)
        drops_rows = self.spec.has_counts and self._holds_zero(column)
        if drops_rows and column.name and not is_named:
            self.table.refuse(
                f"{column.title} could be a count, and its rows with 0 would then be dropped. If "
                f"it is, set columns: {{rating: {column.position}}}, and if not, "
                f"ignore: [{column.position}]."
            )
        self.roles["rating"] = column

    def take_count(self) -> None:
        """A log may name a count or an outcome. Any other numbers in it could be ratings."""
        counts = [column for column in self.free if self._is_count_or_outcome(column)]
        others = [column for column in self._free_numbers() if column not in counts]
        if self.spec.feedback or not others:
            self._take_one("rating", counts)
        elif not self._states_a_log:
            self._ask(f"cannot tell whether {others[0].title} or another column is the rating")
        if "rating" not in self.roles and self.spec.key_that_needs_ratings:
            self._ask(f"{self.spec.key_that_needs_ratings} needs ratings, and no column holds any")

    def _is_count_or_outcome(self, column: Heading) -> bool:
        """An outcome in words, such as yes and no, counts too, so that `values` is asked for."""
        if names.names_outcome(column.name):
            return self._holds_numbers(column) or self.table.count_distinct(column) == 2
        return names.names_count(column.name) and self._holds_numbers(column)

    def _holds_numbers(self, column: Heading) -> bool:
        """Whether most of its values are numbers, true or false, or words that `values` has."""
        coding = Coding(self.spec)
        return self._over_half(
            column, lambda text: (coding.value(text), truth_value(text)) != (None, None)
        )

    def _holds_zero(self, column: Heading) -> bool:
        values, _ = Coding(self.spec).numbers(self.table[column])
        return bool((values == 0).any())

    def _free_numbers(self) -> list[Heading]:
        return [column for column in self.free if self._over_half(column, is_number)]

    def _take_one(self, role: str, found: list[Heading]) -> None:
        if len(found) > 1:
            self._ask(f"{found[0].title} or {found[1].title} could be the {role}")
        if found:
            self.roles[role] = found[0]

    def _ask(self, problem: str) -> NoReturn:
        self.table.refuse(
            f"{problem}. The {self.table.noun} has {self.table.listing()}, and begins:\n"
            f"{self._first_rows()}\n"
            "In a config, add this line to the data set, and correct it where it is wrong:\n"
            f"    columns: {{{self._suggestion()}}}\n"
            "Its keys are user, item, rating (also for a count) and timestamp, and ignore drops "
            "other columns. For clicks or plays, set feedback: interactions. If a line has a user "
            "and their items, set layout: lists. For a users × items matrix, set layout: wide."
        )

    def _first_rows(self) -> str:
        table = self.table
        rows = [[f"({column.position})" for column in table.columns]]
        if table.has_header:
            rows.append([column.name for column in table.columns])
        for row in range(min(len(table), 3)):
            rows.append([text_at(table[column], row) for column in table.columns])
        return shown_rows(rows)

    def _suggestion(self) -> str:
        """The roles that are known, and for the others the first columns that could have them."""
        roles = dict(self.roles)
        left = [column for column in self.free if self._could_be_ids(column)]
        if len(left) > 3:
            left = [column for column in left if not self._counts_up(column)]
        left.sort(key=lambda column: bool(names.role_of(column.name)))
        for role in self.absent_ids:
            if left:
                roles[role] = (names.named_as(role, left) or left)[0]
                left.remove(roles[role])
        numbers = [column for column in self._free_numbers() if column not in roles.values()]
        numbers = [column for column in numbers if not holds_timestamps(self.samples[column])]
        rated = names.named_as("rating", numbers) or list(
            filter(self._is_count_or_outcome, numbers)
        )
        if rated or (numbers and "timestamp" not in roles):
            roles.setdefault("rating", (rated or numbers[-1:])[0])
        return ", ".join(f"{role}: {roles[role].position}" for role in ROLES if role in roles)

    def _over_half(self, column: Heading, test: Callable[[str], object]) -> bool:
        sample = self.samples[column]
        return 2 * sum(bool(test(text)) for text in sample) > len(sample)

    def _could_be_ids(self, column: Heading) -> bool:
        sample = self.samples[column]
        if holds_dates(sample) or holds_clock_times(sample):
            return False
        if self._over_half(column, _FRACTION.fullmatch):
            return False
        if not holds_timestamps(sample):
            return True
        # Long numbers that repeat are IDs, whatever times they resemble.
        return not self.table.count_distinct(column) > 0.9 * len(self.table) > 10

    def _hardly_repeats(self, column: Heading) -> bool:
        """A few ratings may count up or all differ by chance, but not many."""
        rows = len(self.table)
        if rows < _FEWEST_TO_SHOW_REPEATS:
            return rows > 5 and self._counts_up(column)
        are_whole = all(map(str.isdigit, self.samples[column]))
        return are_whole and self.table.count_distinct(column) >= 0.9 * rows

    def _counts_up(self, column: Heading) -> bool:
        """Whether the column numbers the rows, from 0 or from 1."""
        sample = self.samples[column]
        if sample[:1] not in (["0"], ["1"]):
            return False
        if any(text != str(number) for number, text in enumerate(sample, int(sample[0]))):
            return False
        return self.table.count_distinct(column) == len(self.table)
