"""The one place where IDs, which are text, become codes."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from recoexp.loading.sheet import Column
from recoexp.wording import quoted

_DIGITS = re.compile(r"0*([0-9]{1,1000000})")


def natural_key(text: str) -> tuple[str, str]:
    """2 before 10 and "u2" before "u10". The text itself settles "007" against "7"."""
    parts = _DIGITS.split(text)
    # Before each number go a mark that sorts below any letter, and its length as one character.
    parts[1::2] = [f"\0{chr(len(digits))}{digits}" for digits in parts[1::2]]
    return "".join(parts), text


def loose_spelling(label: str) -> str:
    """The same for "Ann" and "ann", and for "7" and "7.0"."""
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".0").rstrip(".")


def look_alikes(labels: Iterable[str], what: str) -> list[str]:
    """A note on labels that may be one name typed in two ways, such as "Ann" and "ann"."""
    first: dict[str, str] = {}
    for label in labels:
        key = loose_spelling(label)
        if first.setdefault(key, label) != label:
            pair = f"{quoted(first[key])} and {quoted(label)}"
            return [f"Some {what} are spelt almost alike, such as {pair}. They count as different."]
    return []


def in_natural_order(column: Column) -> Column:
    """The same cells, with codes that follow the natural order of the labels."""
    labels = column.labels
    if all(label.isascii() and label.isdigit() and len(label) < 19 for label in labels):
        # Of equal numbers, the one with more zeros in front is first as text, unless it is 0.
        numbers, lengths = labels.astype(np.int64), np.fromiter(map(len, labels), int)
        order = np.lexsort((np.where(numbers, -lengths, lengths), numbers))
    else:
        order = np.array(sorted(range(len(labels)), key=lambda i: natural_key(labels[i])), int)
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    return column.take_labels(order, rank[column.codes])
