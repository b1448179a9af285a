"""Digests, and random generators keyed by what a choice may depend on."""

import hashlib
import json

import numpy as np


def digest(*parts: object) -> str:
    """128 bits, in hexadecimal, that identify JSON-like values on any machine."""
    text = json.dumps(parts, sort_keys=True, allow_nan=False)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def generator(*key: object) -> np.random.Generator:
    """A generator whose stream depends on `key` and on nothing else."""
    return np.random.default_rng(int(digest(*key), 16))


def library_seed(rng: np.random.Generator) -> int:
    """An integer seed, for libraries that take no generator."""
    return int(rng.integers(2**31 - 1))
