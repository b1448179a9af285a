"""The IDs of users and items, which are text: their checks and their order."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from recoexp.arrays import Array, Mask, Texts
from recoexp.loading.sheet import Column, Sheet
from recoexp.wording import quoted

# A number without its leading zeros. The look-ahead lets the search skip over letters quickly.
_DIGITS = re.compile(r"(?=[0-9])0*([0-9]{1,1000000})")
_MOST_DIGITS_IN_INT64 = 18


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


def check_ids(sheet: Sheet, ids: Column, role: str, needed: Mask | None = None) -> None:
    """Refuse blank and broken IDs. If `needed` marks some rows, the others may be blank."""
    blank = ids.blank
    if needed is not None:
        blank &= needed
    ids.refuse(blank, f"the {role} is blank. Fill it in, or remove the row.")
    broken = ["\n" in label and _holds_rows(label, sheet) for label in ids.labels.tolist()]
    ids.refuse_labels(
        np.array(broken, bool),
        f"the {role} {{}} runs over several lines. Look for a quote that is not closed.",
    )


def _holds_rows(label: str, sheet: Sheet) -> bool:
    """Whether a value of several lines is really all that lies between two stray quotes."""
    if sheet.separator is None:
        return False
    # A longer separator has been replaced where the quotes are on different lines.
    if len(sheet.separator.encode()) > 1:
        return True
    separators_in_a_row = min(len(sheet.columns) - 1, 2)
    return label.count(sheet.separator) >= separators_in_a_row
