"""The errors that users see, and helpers for their messages."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class RecoexpError(Exception):
    """A problem that the user can mend. Its message says where, what and how."""


class ConfigError(RecoexpError):
    """A config file or a command line is wrong."""


class DataError(RecoexpError):
    """A data file cannot be read, or does not hold what the config says."""


class ResultsError(RecoexpError):
    """A result folder or an output file cannot be read or written."""


class TooLargeError(RecoexpError):
    """A computation would need more memory than there is."""


class FitError(RecoexpError):
    """A method could not be fitted, or gave something other than finite predictions."""


@contextmanager
def system_errors_explained() -> Iterator[None]:
    """Turn a lack of memory, or a file that the system refuses, into one of our errors."""
    try:
        yield
    except MemoryError:
        raise TooLargeError("Out of memory. What was finished is kept.") from None
    except OSError as error:
        raise ResultsError(f"{error.filename or 'recoexp'}: {error.strerror or error}.") from error


def one_line(error: BaseException) -> str:
    """An error's message on one line. An error that is not recoexp's also gets its type."""
    text = str(error)
    if not isinstance(error, RecoexpError):
        text = f"{type(error).__name__}: {text}"
    text = text.encode(errors="backslashreplace").decode()  # a file's name need not be UTF-8
    return " ".join(text.split()).removesuffix(":")[:500]


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice of which `word` is probably a misspelling, or None if none is close."""
    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=0.65)
    if not close:
        return None
    return by_lower[close[0]]


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that suggests the nearest choice, or lists all choices if none is close."""
    choices = list(choices)
    if not choices:
        return "There are none."
    match = nearest(word, choices)
    if match:
        return f'Did you mean "{match}"?'
    return f"Choose from: {', '.join(choices)}."
