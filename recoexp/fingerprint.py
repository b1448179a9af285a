"""What identifies the code that computes results."""

import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

_PACKAGE = Path(__file__).parent
_COMPUTING = ("data", "methods", "evaluation", "simulation", "studies")
NUMERIC_LIBRARIES = (
    "numpy",
    "scipy",
    "pandas",
    "numba",
    "llvmlite",
    "implicit",
    "scikit-learn",
    "statsmodels",
)


def digest_of_files(paths: Iterable[Path]) -> str:
    """Line endings do not count, so checkouts on different systems agree."""
    total = hashlib.sha256()
    for path in sorted(paths):
        total.update(hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).digest())
    return total.hexdigest()[:32]


@cache
def code_digest() -> str:
    files = [path for part in _COMPUTING for path in (_PACKAGE / part).rglob("*.py")]
    return digest_of_files([_PACKAGE / "seeds.py", *files])


@cache
def kernel_digest() -> str:
    """Covers every file that has a kernel or that a kernel calls."""
    parts = ("methods", "simulation")
    return digest_of_files(path for part in parts for path in (_PACKAGE / part).rglob("*.py"))


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in NUMERIC_LIBRARIES}
