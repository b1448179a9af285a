"""The one place where IDs, which are text, become codes."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from recoexp.data.sheet import Column, quoted

_DIGITS = re.compile(r"([0-9]+)")


def natural_key(text: str) -> tuple[list[str | int], str]:
    """2 before 10 and "u2" before "u10". The text itself settles "007" against "7"."""
    key: list[str | int] = []
    for i, part in enumerate(_DIGITS.split(text)):
        digits = part.lstrip("0")
        key += (len(digits), digits) if i % 2 else (part,)
    return key, text


def look_alikes(labels: Iterable[str], what: str) -> list[str]:
    """A note on labels that may be one name typed in two ways, such as "Ann" and "ann"."""
    first: dict[str, str] = {}
    for label in labels:
        key = unicodedata.normalize("NFKC", label).casefold().removesuffix(".0").rstrip(".")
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
    return replace(column, codes=rank[column.codes], labels=labels[order])
