"""Whether a column holds numbers, categories or lists, and whether a model can use it."""

import re
from dataclasses import replace

import numpy as np

from recoexp.arrays import Mask
from recoexp.data.covariates import LIST_SEPARATOR, Covariate
from recoexp.loading.names import names_rows
from recoexp.loading.numbers import LARGEST, Coding, refuse_ambiguous
from recoexp.loading.sheet import Column, plain
from recoexp.loading.times import SECONDS_PER_YEAR, looks_like_date, read_times

MOST_LEVELS = 500

_CODE = re.compile(r"0[0-9]+")
_CODE_NAMES = ("zip", "zipcode", "postcode", "postalcode")
_DECORATED = re.compile(r"[-+]?[$€£¥]\s?[-+]?[0-9][0-9.,' ]*|[-+]?[0-9][0-9.,' ]*\s?[%$€£]")


def to_covariate(column: Column, name: str, coding: Coding, categorical: bool) -> Covariate:
    """A value for each row of the column. Dates become years, such as 1995.5."""
    if not column.is_text and not categorical and plain(name) not in _CODE_NAMES:
        if column.holds_dates:
            return Covariate(name, "number", 1970 + read_times(column) / SECONDS_PER_YEAR)
        values, _ = coding.numbers(column)
        _check_numbers(column, np.abs(values) > LARGEST)
        return Covariate(name, "number", values[column.codes])
    if not column.is_text and column.originals is not None:
        # As pandas saves them, so that the levels are those of the frame's CSV.
        column = column.relabelled(np.where(column.blank_labels, "", column.originals.astype(str)))
    column = column.as_text()
    if column.name.endswith(":token_seq") and not categorical:  # RecBole's lists have spaces
        column = column.relabelled(LIST_SEPARATOR.join(label.split()) for label in column.labels)
    if any("\r" in label for label in column.labels):  # the same levels from any system
        column = column.relabelled(re.sub("\r+\n?", "\n", label) for label in column.labels)
    values, words = coding.numbers(column)
    absent = np.isnan(values) & ~words
    present = column.labels[~absent]
    if not (categorical or plain(name) in _CODE_NAMES or any(map(_CODE.fullmatch, present))):
        if len(present) and 2 * sum(map(looks_like_date, present)) > len(present):
            dates = column.relabelled(np.where(absent, "", column.labels))
            return Covariate(name, "number", 1970 + read_times(dates) / SECONDS_PER_YEAR)
        if _are_numbers(column, words, absent):
            _check_numbers(column, words | (np.abs(values) > LARGEST))
            return Covariate(name, "number", values[column.codes])
    is_list = not categorical and any(LIST_SEPARATOR in label for label in present)
    shown = np.where(absent, "", column.labels)
    levels = sorted(set(shown) - {""})
    position = {level: i for i, level in enumerate(levels)}
    codes = np.array([position.get(label, -1) for label in shown], np.int32)[column.codes]
    return Covariate(name, "list" if is_list else "category", codes, tuple(levels))


def _are_numbers(column: Column, words: Mask, absent: Mask) -> bool:
    """A stray word among numbers is a slip, and must not turn them into categories."""
    if not words.any() or all(map(_DECORATED.fullmatch, column.labels[words])):
        return True
    share = column.rows_with(words).sum() / (~column.rows_with(absent)).sum()
    return bool(share < 0.5 and words.sum() < (~words & ~absent).sum())


def _check_numbers(column: Column, wrong: Mask) -> None:
    column.refuse(
        column.rows_with(wrong),
        f"{{}} in {column.title} is not a plain, finite number. Correct it, list it under "
        "missing, or list the column under categorical.",
    )
    refuse_ambiguous(column)


def without_unused_labels(covariate: Covariate) -> Covariate:
    if covariate.kind == "number":
        return covariate
    used = np.bincount(covariate.values + 1, minlength=len(covariate.labels) + 1)[1:] > 0
    codes = np.append(np.cumsum(used) - 1, -1).astype(np.int32)[covariate.values]
    labels = tuple(label for label, keep in zip(covariate.labels, used, strict=True) if keep)
    return replace(covariate, values=codes, labels=labels)


def why_unusable(covariate: Covariate) -> str | None:
    """Why a column is no covariate unless the config asks for it."""
    known = int((~covariate.missing).sum())
    if not known:
        return "no values"
    if np.all(covariate.values == covariate.values[0]):
        return "one value"
    if covariate.kind == "number":
        distinct = len(np.unique(covariate.values)) == len(covariate.values)
        return "IDs" if names_rows(covariate.name) and distinct else None
    levels = len(covariate.indicators()[0])
    mostly_distinct = covariate.kind == "category" and (
        levels > max(known / 2, 20) or 3 < levels == known
    )
    return f"{levels:,} different values" if levels > MOST_LEVELS or mostly_distinct else None
