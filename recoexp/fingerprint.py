"""What identifies the code that computes results.

A stored fit is reused only while this fingerprint stays the same. It covers the whole package,
except the parts that are named here, so a new or moved module counts without being listed.
"""

import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

_PACKAGE = Path(__file__).parent

# These cannot change a fit. What `loading` and `config` produce is in each fit's key, as the data's
# checksum and the settings.
_CHANGES_NO_FIT = (
    "__init__.py",
    "__main__.py",
    "api",
    "cli",
    "commands",
    "config",
    "errors.py",
    "evaluation/quadratic.py",
    "evaluation/run_time.py",
    "execution",
    "files",
    "loading",
    "reporting",
    "resources.py",
    "runner",
    "statistics",
    "studies/*/report",
    "wording.py",
)
_HAS_NO_KERNEL = (*_CHANGES_NO_FIT, "studies")

NUMERIC_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "llvmlite", "implicit", "scikit-learn")


@cache
def code_digest() -> str:
    """Changes with any edit to a file that could change a fit."""
    return _digest_of_files(_files_except(_CHANGES_NO_FIT))


@cache
def kernel_digest() -> str:
    """Changes with any edit to a file that a compiled kernel could depend on."""
    return _digest_of_files(_files_except(_HAS_NO_KERNEL))


@cache
def package_digest() -> str:
    """Changes with any edit to the package's code, so also with one to its tables or figures."""
    return _digest_of_files(_files_except(()))


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in NUMERIC_LIBRARIES}


def _digest_of_files(paths: list[Path]) -> str:
    """Of the files' bytes. Line endings do not count, so checkouts on different systems agree."""
    total = hashlib.sha256()
    for path in paths:
        total.update(hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).digest())
    return total.hexdigest()[:32]


def _files_except(patterns: Iterable[str]) -> list[Path]:
    files = set(_PACKAGE.rglob("*.py"))
    for pattern in patterns:
        for part in _PACKAGE.glob(pattern):
            files -= {part, *part.rglob("*.py")}
    return sorted(files, key=lambda path: path.parts)  # Windows would ignore the case
