"""Whether a column holds numbers, categories or lists, and whether a model can use it."""

import re

import numpy as np
import pandas as pd

from recoexp.arrays import Floats, Mask
from recoexp.data.covariates import LIST_SEPARATOR, Covariate
from recoexp.loading.names import names_rows
from recoexp.loading.numbers import LARGEST, Coding, refuse_ambiguous
from recoexp.loading.table import (
    as_text,
    by_row,
    categorical,
    is_dates,
    is_text,
    labels_of,
    plain,
    refuse_labels,
    relabelled,
)
from recoexp.loading.times import SECONDS_PER_YEAR, looks_like_date, read_times

MOST_LEVELS = 500

_LEADING_ZEROS = re.compile(r"0[0-9]+")
_POSTAL_CODE_NAMES = ("zip", "zipcode", "postcode", "postalcode")
# A number with a currency or a percent sign.
_DECORATED = re.compile(r"[-+]?[$€£¥]\s?[-+]?[0-9][0-9.,' ]*|[-+]?[0-9][0-9.,' ]*\s?[%$€£]")


def to_covariate(cells: pd.Series, name: str, coding: Coding, is_category: bool) -> Covariate:
    """The column as a covariate, with a value for each of its rows. Each label must be in use."""
    may_be_numbers = not is_category and plain(name) not in _POSTAL_CODE_NAMES
    if may_be_numbers and is_dates(cells):
        return _from_dates(cells, name)
    if may_be_numbers and not is_text(cells):
        return _from_numbers(cells, name, *coding.numbers(cells))

    cells = _as_clean_text(cells, is_category)
    values, words = coding.numbers(cells)
    absent = np.isnan(values) & ~words
    present = labels_of(cells)[~absent]
    shown = relabelled(cells, np.where(absent, "", labels_of(cells)))
    if may_be_numbers and not any(map(_LEADING_ZEROS.fullmatch, present)):
        if 2 * sum(map(looks_like_date, present)) > len(present):
            return _from_dates(shown, name)
        if _are_numbers(cells, words, absent):
            return _from_numbers(cells, name, values, words)

    levels = sorted(set(labels_of(shown)) - {""})
    codes = shown.array.set_categories(pd.Index(levels, object)).codes.astype(np.int32)
    if not is_category and any(LIST_SEPARATOR in label for label in present):
        return Covariate(name, "list", codes, tuple(levels))
    return Covariate(name, "category", codes, tuple(levels))


def _as_clean_text(cells: pd.Series, is_category: bool) -> pd.Series:
    heading = cells.name
    if heading.is_of_frame and not is_text(cells):
        # Written as pandas saves them, so that the levels are those of the frame's CSV.
        codes, distinct = pd.factorize(cells)
        cells = pd.Series(
            categorical([*distinct.astype(str), ""], codes), cells.index, name=heading
        )
    cells = as_text(cells)
    labels = labels_of(cells).tolist()
    if heading.name.endswith(":token_seq") and not is_category:  # RecBole's lists have spaces
        labels = [LIST_SEPARATOR.join(label.split()) for label in labels]
    # The levels must be the same from any system.
    return relabelled(cells, [re.sub("\r+\n?", "\n", label) for label in labels])


def _from_dates(cells: pd.Series, name: str) -> Covariate:
    """Dates become years, such as 1995.5."""
    advice = "Write dates as 2024-01-31, or list the column under ignore."
    seconds, _ = read_times(cells, None, advice)
    return Covariate(name, "number", 1970 + seconds / SECONDS_PER_YEAR)


def _from_numbers(cells: pd.Series, name: str, values: Floats, words: Mask) -> Covariate:
    refuse_labels(
        cells,
        words | (np.abs(values) > LARGEST),
        f"{{}} in {cells.name.title} is not a plain, finite number. Correct it, list it under "
        "missing, or list the column under categorical.",
    )
    refuse_ambiguous(cells)
    return Covariate(name, "number", by_row(cells, values))


def _are_numbers(cells: pd.Series, words: Mask, absent: Mask) -> bool:
    """Whether the column is meant as numbers. A stray word must not turn those into categories."""
    if all(map(_DECORATED.fullmatch, labels_of(cells)[words])):
        return True
    share_of_words = by_row(cells, words).sum() / by_row(cells, ~absent).sum()
    numbers = ~words & ~absent
    return bool(share_of_words < 0.5 and words.sum() < numbers.sum())


def why_unusable(covariate: Covariate) -> str | None:
    """Why a column is no covariate unless the config asks for it, or None if it can be one."""
    known = int((~covariate.missing).sum())
    if not known:
        return "no values"
    if np.all(covariate.values == covariate.values[0]):
        return "one value"
    if covariate.kind == "number":
        if names_rows(covariate.name) and len(np.unique(covariate.values)) == len(covariate.values):
            return "IDs"
        return None
    levels = len(covariate.indicators()[0])
    mostly_distinct = levels > max(known / 2, 20) or 3 < levels == known
    if levels > MOST_LEVELS or (covariate.kind == "category" and mostly_distinct):
        return f"{levels:,} different values"
    return None
