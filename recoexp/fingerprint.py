"""What identifies the code that computes results.

A stored fit is reused only while this fingerprint stays the same. It covers the whole package,
except the parts that are named here, so a new or moved module counts without being listed.
"""

import ast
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

# Text with this many words, or words that end in a full stop, is a message for people. Code must
# never compute with such text.
_WORDS_IN_A_MESSAGE = 4

NUMERIC_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "llvmlite", "implicit", "scikit-learn")


@cache
def code_digest() -> str:
    """Changes with any edit that could change a fit."""
    return _digest_of_code(_files_except(_CHANGES_NO_FIT))


@cache
def kernel_digest() -> str:
    """Changes with any edit to a file that a compiled kernel could depend on."""
    return digest_of_files(_files_except(_HAS_NO_KERNEL))


@cache
def source_digest() -> str:
    """Changes with any edit to the files of `code_digest`. It is quicker, so workers check this."""
    return digest_of_files(_files_except(_CHANGES_NO_FIT))


@cache
def package_digest() -> str:
    """Changes with any edit to the package's code, so also with one to its tables or figures."""
    return digest_of_files(_files_except(()))


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in NUMERIC_LIBRARIES}


def digest_of_files(paths: Iterable[Path]) -> str:
    """Of the files' bytes. Line endings do not count, so checkouts on different systems agree."""
    total = hashlib.sha256()
    for path in sorted(paths, key=lambda path: path.parts):  # Windows would ignore the case
        total.update(hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).digest())
    return total.hexdigest()[:32]


def _files_except(patterns: Iterable[str]) -> list[Path]:
    files = set(_PACKAGE.rglob("*.py"))
    for pattern in patterns:
        parts = list(_PACKAGE.glob(pattern))
        if not parts:
            raise FileNotFoundError(
                f"{_PACKAGE / pattern} is missing. Install recoexp again, or, if that part has "
                "moved, change its name in fingerprint.py"
            )
        for part in parts:
            files -= {part, *part.rglob("*.py")}
    return sorted(files, key=lambda path: path.parts)


def _digest_of_code(paths: Iterable[Path]) -> str:
    tokens: list[str] = []
    for path in paths:
        tokens.append(path.relative_to(_PACKAGE).as_posix())
        _add_tokens(ast.parse(path.read_bytes()), tokens)
    return hashlib.sha256(" ".join(tokens).encode()).hexdigest()[:32]


def _add_tokens(node: object, tokens: list[str]) -> None:
    """Add what the code does, without its layout, comments, docstrings and messages' wording.

    `ast.dump` would not do, as it differs between versions of Python. Newer versions add fields
    that are empty in our code, so empty fields are left out.
    """
    if isinstance(node, list):
        for child in node:
            _add_tokens(child, tokens)
    elif not isinstance(node, ast.AST):
        tokens.append(repr(node))
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return  # a docstring
    elif isinstance(node, (ast.Constant, ast.JoinedStr)) and _is_message(node):
        tokens.append("message")
    elif isinstance(node, ast.Constant):
        if node.value != "":  # Python 3.12 puts empty text into some f-strings
            tokens.append(repr(node.value))
    else:
        tokens.append(type(node).__name__)
        for name in node._fields:
            value = getattr(node, name, None)
            if value is not None and value != []:
                tokens.append(name)
                _add_tokens(value, tokens)
        tokens.append("end")


def _is_message(node: ast.Constant | ast.JoinedStr) -> bool:
    text = ""
    for part in getattr(node, "values", [node]):
        if isinstance(part, ast.Constant):
            text += str(part.value)
        else:
            text += "placeholder"
    words = text.split()
    return len(words) >= _WORDS_IN_A_MESSAGE or (len(words) > 1 and text.endswith("."))
