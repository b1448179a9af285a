"""The keys `min_user_ratings` and `min_item_ratings`."""

import numpy as np

from recoexp.arrays import Mask
from recoexp.loading.entries import Entries
from recoexp.loading.spec import DatasetSpec


def frequent_enough(entries: Entries, spec: DatasetSpec) -> Mask:
    """Which entries are left once both minimums hold.

    This takes several rounds, because dropping an item can leave a user with too few ratings.
    """
    kept = np.ones(len(entries), bool)
    if spec.min_user_ratings == spec.min_item_ratings == 1:
        return kept
    left, users, items = np.arange(len(entries)), entries.users.codes, entries.items.codes
    while len(left):
        enough = np.bincount(users)[users] >= spec.min_user_ratings
        enough &= np.bincount(items)[items] >= spec.min_item_ratings
        if enough.all():
            return kept
        kept[left[~enough]] = False
        left, users, items = left[enough], users[enough], items[enough]
    entries.sheet.refuse(
        f"no rating is left with min_user_ratings: {spec.min_user_ratings} and "
        f"min_item_ratings: {spec.min_item_ratings}. Lower them."
    )
