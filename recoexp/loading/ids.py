"""The IDs of users and items, which are text: their checks and their order."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from recoexp.arrays import Array, Mask, Texts
from recoexp.loading.table import (
    NO_VALUE,
    Table,
    by_row,
    cell_text,
    is_blank,
    labels_of,
    matching,
    refuse_cell,
    refuse_rows,
    text_at,
    texts,
)
from recoexp.wording import counted, quoted

# A number without its leading zeros. The look-ahead lets the search skip over letters quickly.
_DIGITS = re.compile(r"(?=[0-9])0*([0-9]{1,1000000})")
_MOST_DIGITS_IN_INT64 = 18
# What programs write for a user who is not known.
_NOBODY = {*NO_VALUE, "none", "nil", "undefined", "unknown", "anonymous", "anon", "guest"}
_NOBODY |= {"(not set)", "-", "-1", "-1.0"}
_MOST_JOINED = 5000  # cells that are searched for lists
_FEWEST_LISTS = 0.05  # the share of joined cells from which their shape alone shows lists
_MOST_PARTS = 0.7  # the share of their parts that must behave as items


def natural_key(text: str) -> tuple[str, str]:
    """A sort key that puts 2 before 10 and "u2" before "u10". The text settles "007" and "7"."""
    parts = _DIGITS.split(text)
    # Before each number go a mark that sorts below any letter, and its length as one character.
    parts[1::2] = [f"\0{chr(len(digits))}{digits}" for digits in parts[1::2]]
    return "".join(parts), text


def natural_order(labels: Texts) -> Array:
    """The positions of the labels, sorted by `natural_key`."""
    lengths = np.fromiter(map(len, labels), int)
    joined = "".join(labels)
    are_short = lengths.min() > 0 and lengths.max() <= _MOST_DIGITS_IN_INT64
    if are_short and joined.isascii() and joined.isdigit():
        numbers = labels.astype(np.int64)
        # Of equal numbers, the one with more zeros in front is first as text, unless it is 0.
        return np.lexsort((np.where(numbers, -lengths, lengths), numbers))
    keys = [natural_key(label) for label in labels.tolist()]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), int)


def loose_spelling(label: str) -> str:
    """A spelling that is the same for "Ann" and "ann", and for "7" and "7.0"."""
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".0").rstrip(".")


def look_alikes(labels: Iterable[str], what: str) -> list[str]:
    """A note on labels that may be one name typed in two ways, such as "Ann" and "ann"."""
    first_by_spelling: dict[str, str] = {}
    for label in labels:
        first = first_by_spelling.setdefault(loose_spelling(label), label)
        if first != label:
            pair = f"{quoted(first)} and {quoted(label)}"
            return [f"Some {what} are spelt almost alike, such as {pair}. They count as different."]
    return []


def check_ids(table: Table, ids: pd.Series, role: str, needed: Mask | None = None) -> None:
    """Refuse blank and broken IDs. If `needed` marks some rows, the others may be blank."""
    blank = is_blank(ids)
    if needed is not None:
        blank &= needed
    refuse_rows(ids, blank, f"the {role} is blank. Fill it in, or remove the row.")
    refuse_rows(
        ids,
        matching(ids, lambda label: "\n" in label and _holds_rows(label, table)),
        f"the {role} {{}} runs over several lines. Look for a quote that is not closed.",
    )


def anonymous_rows(users: pd.Series, anonymous: Sequence[str] | None) -> Mask:
    """The rows of the users that `anonymous` lists. Unless it is empty, ask about any others."""
    is_listed = np.isin(labels_of(users), texts(map(cell_text, anonymous or ())))
    if anonymous is None or len(anonymous):
        _ask_about_nobody(users, is_listed)
    return by_row(users, is_listed)


def _ask_about_nobody(users: pd.Series, is_listed: Mask) -> None:
    """Refuse a blank user, and an ID such as NA with too many rows for one person."""
    labels = labels_of(users)
    is_word = np.array([label.casefold() in _NOBODY for label in labels], bool)
    is_zero = np.array([not label.strip("0.-") for label in labels], bool) & ~is_word
    is_suspect = is_word | is_zero
    if not (is_suspect & ~is_listed).any():
        return
    counts = np.bincount(users.array.codes, minlength=len(labels))
    others = counts[~is_suspect]
    is_nobody = (labels == "") & (counts > 0)
    if len(others):
        is_nobody |= is_word & (counts >= max(10, 5 * np.median(others)))
        is_nobody |= is_zero & (counts >= max(10, 3 * others.max()))  # 0 is often a real ID
    rows = by_row(users, is_nobody & ~is_listed)
    if not rows.any():
        return
    problem, advice = "the user {} may stand for nobody", "is one person, set anonymous: []"
    if not text_at(users, int(rows.argmax())):
        problem, advice = "the user is blank", "is known, fill it in"
    listed = ", ".join(map(quoted, labels[is_nobody | is_listed]))
    refuse_cell(
        users,
        int(rows.argmax()),
        f"{problem}, in {int(rows.sum()):,} of {counted(len(users), 'row')}. To leave such rows "
        f"out, set anonymous: [{listed}]. If the user {advice}.",
    )


def refuse_lists(items: pd.Series, layout: str) -> None:
    """Refuse cells such as "4|7|9", in which several items are joined."""
    advice = "If it is, set layout: lists. If each cell is one item, state layout: long."
    if layout == "lists":
        advice = "Join all of a user's items by one separator, and state it under separator."
    labels = labels_of(items).tolist()
    for mark in "|;, ":
        joined = [label for label in labels if mark in label]
        if joined and _are_lists(joined, mark, set(labels)):
            first = int((items == joined[0]).argmax())
            problem = f"{{}} in {items.name.title} looks like a list of several items. {advice}"
            refuse_cell(items, first, problem)


def _are_lists(cells: list[str], mark: str, whole_cells: set[str]) -> bool:
    """Whether the cells' parts behave as items do, and not as the words of a name or a key."""
    lists = []
    for cell in cells[:_MOST_JOINED]:
        parts = [part.strip(" []'\"") for part in cell.split(mark)]
        lists.append(list(dict.fromkeys(filter(None, parts))))
    if max(map(len, lists)) < 2:
        return False
    every_part = [part for parts in lists for part in parts]
    is_item = [part in whole_cells for part in every_part]
    if len(cells) < _FEWEST_LISTS * len(whole_cells):  # they may be IDs that were typed oddly
        return sum(is_item) > _MOST_PARTS * len(is_item)

    if all(re.fullmatch(r"[A-Za-z_-]*\d[\w-]*", part) for part in every_part):  # such as N12
        prefixes = {re.split(r"\d", part)[0] for part in every_part}
        if len(prefixes) == 1 or len(set(map(len, lists))) > 1:
            return True
    if mark != " ":  # a key's parts keep their places, but a title's words do not
        places = defaultdict(set)
        for parts in lists:
            for place, part in enumerate(parts):
                places[part].add(place)
        is_item = [part in whole_cells or len(places[part]) > 1 for part in every_part]
    return sum(is_item) > _MOST_PARTS * len(is_item)


def _holds_rows(label: str, table: Table) -> bool:
    """Whether a value of several lines is really all that lies between two stray quotes."""
    if table.separator is None:
        return False
    # A longer separator has been replaced where the quotes are on different lines.
    if len(table.separator.encode()) > 1:
        return True
    separators_in_a_row = min(len(table.columns) - 1, 2)
    return label.count(table.separator) >= separators_in_a_row
