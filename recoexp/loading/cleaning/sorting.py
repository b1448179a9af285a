"""Sorting entries by user and item. This is where IDs get the codes that the data set has."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from recoexp.arrays import Array, Codes, Mask
from recoexp.loading.entries import Entries
from recoexp.loading.ids import natural_order

Keys = NDArray[np.int64]

# Work on this many entries at a time stays in the processor's cache, and needs no large copies.
_BLOCK = 2**15


def pair_keys(users: Array, items: Array, item_count: int) -> Keys:
    """One number for each pair, which sorts by user and then by item."""
    keys = np.multiply(users, item_count, dtype=np.int64)
    keys += items
    return keys


def sort_pairs(entries: Entries) -> tuple[Entries, Mask]:
    """Sort by user, item and place in the file, with the IDs in their natural order.

    The mask marks the entries that have the same pair as the one before them.
    """
    users, items = entries.users, entries.items
    user_order, item_order = natural_order(users.labels), natural_order(items.labels)
    user_ranks, item_ranks = _ranks(user_order), _ranks(item_order)
    keys = np.empty(len(entries), np.int64)
    for block in _blocks(len(keys)):
        block_users = user_ranks.take(users.codes[block])
        block_items = item_ranks.take(items.codes[block])
        keys[block] = pair_keys(block_users, block_items, len(item_order))

    order = None
    if np.any(keys[1:] < keys[:-1]):
        order = _sort_in_place(keys)
    # The sorted keys give the codes far sooner than a look-up in random order would.
    user_codes, item_codes = _codes_in(keys, len(item_order))
    if order is not None:
        entries = entries.take(order, user_codes, item_codes)
    entries = replace(
        entries,
        users=entries.users.take_labels(user_order, user_codes),
        items=entries.items.take_labels(item_order, item_codes),
    )
    return entries, np.append(False, keys[1:] == keys[:-1])


def _blocks(count: int) -> list[slice]:
    return [slice(start, min(start + _BLOCK, count)) for start in range(0, count, _BLOCK)]


def _ranks(order: Array) -> Codes:
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    return ranks


def _codes_in(keys: Keys, item_count: int) -> tuple[Codes, Codes]:
    """Undo `pair_keys`."""
    users, items = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
    for block in _blocks(len(keys)):
        quotients = keys[block] // item_count
        users[block] = quotients
        items[block] = keys[block] - quotients * item_count
    return users, items


def _sort_in_place(keys: Keys) -> Array:
    """Sort stably, and return where each key was before.

    Sorting the keys with their positions in the low bits is five times as fast as argsort.
    """
    bits = len(keys).bit_length()
    if int(keys.max()).bit_length() + bits > 63:
        order = np.argsort(keys, kind="stable")
        keys[:] = keys[order]
        return order
    for block in _blocks(len(keys)):
        keys[block] = (keys[block] << bits) | np.arange(block.start, block.stop)
    keys.sort()
    positions = np.empty(len(keys), np.int32)
    for block in _blocks(len(keys)):
        positions[block] = keys[block] & (2**bits - 1)
        keys[block] >>= bits
    return positions
