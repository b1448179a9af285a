"""The errors that users see."""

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
    """Our own errors speak for themselves; others need their type."""
    text = str(error) if isinstance(error, RecoexpError) else f"{type(error).__name__}: {error}"
    return " ".join(text.split()).removesuffix(":")[:500]


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is probably a slip for."""
    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=0.65)
    return by_lower[close[0]] if close else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the near miss, or else lists the choices."""
    choices = list(choices)
    if match := nearest(word, choices):
        return f'Did you mean "{match}"?'
    return f"Choose from: {', '.join(choices)}." if choices else "There are none."
