"""Ratings by user or by item, in the plain form that a kernel takes."""

from recoexp.arrays import Array
from recoexp.data.ratings import Grouping

Grouped = tuple[Array, Array]  # a Grouping's `starts` and `others`
# The same, and each entry's value.
GroupedValues = tuple[Array, Array, Array]


def grouped_values(rows: Grouping, values: Array) -> GroupedValues:
    """`values` come in the order of the ratings, and are put in the order of `rows`."""
    return rows.starts, rows.others, values.take(rows.order)
