"""Hashes, and random generators that are seeded by a key.

A key lists all that a random choice may depend on, such as the study's seed, "holdout" and the
repeat. The choice then stays the same whatever else the study holds, and whoever computes it.
"""

import hashlib
import json

import numpy as np


def digest(*parts: object) -> str:
    """A hash of JSON-like values, as 32 hexadecimal digits. It is the same on every machine."""
    text = json.dumps(parts, sort_keys=True, allow_nan=False)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def generator(*key: object) -> np.random.Generator:
    """A generator whose stream depends on `key` and on nothing else."""
    return np.random.default_rng(int(digest(*key), 16))


def library_seed(rng: np.random.Generator) -> int:
    """An integer seed, for libraries that take no generator."""
    return int(rng.integers(2**31 - 1))
