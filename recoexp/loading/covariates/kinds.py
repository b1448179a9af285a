"""Whether a column holds numbers, categories or lists, and whether a model can use it."""

import re
from dataclasses import replace

import numpy as np

from recoexp.arrays import Floats, Mask
from recoexp.data.covariates import LIST_SEPARATOR, Covariate
from recoexp.loading.names import names_rows
from recoexp.loading.numbers import LARGEST, Coding, refuse_ambiguous
from recoexp.loading.sheet import Column, plain
from recoexp.loading.times import SECONDS_PER_YEAR, looks_like_date, read_times

MOST_LEVELS = 500

_LEADING_ZEROS = re.compile(r"0[0-9]+")
_POSTAL_CODE_NAMES = ("zip", "zipcode", "postcode", "postalcode")
# A number with a currency or a percent sign.
_DECORATED = re.compile(r"[-+]?[$€£¥]\s?[-+]?[0-9][0-9.,' ]*|[-+]?[0-9][0-9.,' ]*\s?[%$€£]")


def to_covariate(column: Column, name: str, coding: Coding, categorical: bool) -> Covariate:
    """The column as a covariate, with a value for each of its rows."""
    may_be_numbers = not categorical and plain(name) not in _POSTAL_CODE_NAMES
    if may_be_numbers and column.holds_dates:
        return _from_dates(column, name)
    if may_be_numbers and not column.is_text:
        return _from_numbers(column, name, *coding.numbers(column))

    column = _as_clean_text(column, categorical)
    values, words = coding.numbers(column)
    absent = np.isnan(values) & ~words
    present = column.labels[~absent]
    shown = np.where(absent, "", column.labels)
    if may_be_numbers and not any(map(_LEADING_ZEROS.fullmatch, present)):
        if 2 * sum(map(looks_like_date, present)) > len(present):
            return _from_dates(column.relabelled(shown), name)
        if _are_numbers(column, words, absent):
            return _from_numbers(column, name, values, words)

    levels = tuple(sorted(set(shown) - {""}))
    position = {level: i for i, level in enumerate(levels)}
    codes = np.array([position.get(label, -1) for label in shown], np.int32)[column.codes]
    if not categorical and any(LIST_SEPARATOR in label for label in present):
        return Covariate(name, "list", codes, levels)
    return Covariate(name, "category", codes, levels)


def _as_clean_text(column: Column, categorical: bool) -> Column:
    if not column.is_text and column.originals is not None:
        # Written as pandas saves them, so that the levels are those of the frame's CSV.
        saved = column.originals.astype(str)
        column = column.relabelled(np.where(column.blank_labels, "", saved))
    column = column.as_text()
    if column.name.endswith(":token_seq") and not categorical:  # RecBole's lists have spaces
        column = column.relabelled(LIST_SEPARATOR.join(label.split()) for label in column.labels)
    if any("\r" in label for label in column.labels):  # the same levels from any system
        column = column.relabelled(re.sub("\r+\n?", "\n", label) for label in column.labels)
    return column


def _from_dates(column: Column, name: str) -> Covariate:
    """Dates become years, such as 1995.5."""
    advice = "Write dates as 2024-01-31, or list the column under ignore."
    seconds = read_times(column, None, advice).values
    return Covariate(name, "number", 1970 + seconds / SECONDS_PER_YEAR)


def _from_numbers(column: Column, name: str, values: Floats, words: Mask) -> Covariate:
    column.refuse_labels(
        words | (np.abs(values) > LARGEST),
        f"{{}} in {column.title} is not a plain, finite number. Correct it, list it under "
        "missing, or list the column under categorical.",
    )
    refuse_ambiguous(column)
    return Covariate(name, "number", values[column.codes])


def _are_numbers(column: Column, words: Mask, absent: Mask) -> bool:
    """Whether the column is meant as numbers. A stray word must not turn those into categories."""
    if all(map(_DECORATED.fullmatch, column.labels[words])):
        return True
    share_of_words = column.rows_with(words).sum() / (~column.rows_with(absent)).sum()
    numbers = ~words & ~absent
    return bool(share_of_words < 0.5 and words.sum() < numbers.sum())


def without_unused_labels(covariate: Covariate) -> Covariate:
    if covariate.kind == "number":
        return covariate
    known = covariate.values[~covariate.missing]
    used = np.bincount(known, minlength=len(covariate.labels)) > 0
    new_codes = np.append(np.cumsum(used) - 1, -1).astype(np.int32)  # the last keeps -1 as it is
    labels = tuple(label for label, keep in zip(covariate.labels, used, strict=True) if keep)
    return replace(covariate, values=new_codes[covariate.values], labels=labels)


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
