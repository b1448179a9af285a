"""The two ways in which a solver falls short: it diverges, or it stops before it has converged."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from recoexp.errors import FitError

_MOST_CHARACTERS = 200
_shown: set[tuple[str, int]] = set()  # the lines whose other warnings this process has shown


class DivergedError(FitError):
    """A fit's numbers grew without bound. In tuning, this is the only failure that merely loses."""


class ConvergenceWarning(UserWarning):
    """A solver stopped before it converged. Its answer is used, and the report says so."""


def warn_unconverged(reason: str) -> None:
    warnings.warn(reason, ConvergenceWarning, stacklevel=2)


@contextmanager
def collect_unconverged() -> Iterator[list[str]]:
    """Yield a list that gets the reason of each ConvergenceWarning, which is then not shown.

    Our class of warning and scikit-learn's both have that name. Going by the name saves each
    worker the import of scikit-learn. Other warnings are shown as usual, once for each line.
    """
    reasons: list[str] = []
    show = warnings.showwarning

    def collect(message: Any, category: type[Warning], file: str, line: int, *rest: Any) -> None:
        if any(base.__name__ == "ConvergenceWarning" for base in category.__mro__):
            reason = _first_sentence(str(message))
            if reason not in reasons:
                reasons.append(reason)
        elif (file, line) not in _shown:
            _shown.add((file, line))
            show(message, category, file, line, *rest)

    with warnings.catch_warnings():
        # These hold even if a plug-in or PYTHONWARNINGS has turned all warnings off.
        warnings.simplefilter("always", ConvergenceWarning)
        if "sklearn.exceptions" in sys.modules:
            warnings.simplefilter("always", sys.modules["sklearn.exceptions"].ConvergenceWarning)
        warnings.showwarning = collect  # type: ignore[assignment]
        yield reasons


def _first_sentence(message: str) -> str:
    """Later sentences tend to hold numbers that differ between fits and between machines."""
    line = message.strip().partition("\n")[0]
    sentence = line.partition(". ")[0].rstrip(".: ")
    return sentence[:_MOST_CHARACTERS] or "no reason was given"
