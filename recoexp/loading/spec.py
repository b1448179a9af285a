"""One entry of a config's `datasets`: its keys, and which of them go together."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    PlainSerializer,
    PlainValidator,
    model_validator,
)

from recoexp.config import Count, Items, Model, Text, distinct, refuse
from recoexp.config.models import Key, Problem
from recoexp.errors import nearest

if TYPE_CHECKING:
    import pandas as pd

PACKAGED = ("insteval", "movielens-small")
DOWNLOADED = ("ml-100k", "ml-1m", "house-votes")
BUILTINS = (*PACKAGED, *DOWNLOADED)

PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}  # the units of `time_format`

_ONLY_FOR_LOGS = ("anonymous", "time_format", "ordered")
_ONLY_FOR_FILES = ("separator", "header", "encoding", "sheet")
_ONLY_FOR_RATINGS = ("binarize", "duplicates")
_NOT_FOR_BUILTINS = (
    *("frame", "layout", "columns", *_ONLY_FOR_FILES, "ignore"),
    *("values", "missing", "duplicates", "splits", "target", "unique", *_ONLY_FOR_LOGS),
)
_NOT_FOR_LAYOUT = {
    "long": ("target", "unique"),
    "lists": ("target", "unique"),
    "wide": ("target", "unique", *_ONLY_FOR_LOGS),
    "table": (
        *("columns", "duplicates", "users", "items", "splits"),
        *("min_user_ratings", "min_item_ratings", "feedback", "min_rating", *_ONLY_FOR_LOGS),
    ),
}
_PACKINGS = (".gz", ".bz2", ".xz", ".zip", ".tar", ".tgz")
_SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", "spaces": " "}
_FALLBACK_NAME = "data"


class GivenFrame:
    """Holds the user's frame for the loader, and keeps it out of all else that a config is for.

    Two of these are equal only if they are the same object, so comparing configs never compares
    frames. A pickled copy holds no frame, as workers are sent the data set that was read from it.
    """

    def __init__(self, frame: "pd.DataFrame | None", name: str = "the frame") -> None:
        self.frame = frame
        self.name = name  # as messages show it

    def __reduce__(self) -> tuple[Any, ...]:
        return GivenFrame, (None,)

    def __repr__(self) -> str:
        """What the manifest says in place of the frame."""
        return "a DataFrame"


def is_frame(value: object) -> bool:
    import pandas as pd  # here, so that workers start without it

    return isinstance(value, pd.DataFrame)


def _check_reference(value: object) -> str | int:
    if type(value) is int and value >= 1:
        return value
    if isinstance(value, str) and value.strip():
        return value
    raise ValueError("give a column's name, or its position counted from 1.")


def _check_user_reference(value: object) -> str | int:
    if value is False:
        return False
    return _check_reference(value)


def _as_list(value: object) -> object:
    if isinstance(value, list):
        return value
    return [value]


def _check_cell(value: object) -> str | int | float:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int | float):
        return value
    raise ValueError('give a number or text. Put a word such as "NULL" in quotes.')


def _check_id(value: object) -> str:
    return str(_check_cell(value))


def _check_time_format(text: str) -> str:
    if text in PER_SECOND:
        return text
    try:
        datetime.strptime(datetime(2024, 1, 31, tzinfo=UTC).strftime(text), text)
        is_pattern = "%" in text
    except (ValueError, re.error):
        is_pattern = False
    if not is_pattern:
        raise ValueError(
            'give s, ms, us or ns, or a pattern of strptime, such as "%d/%m/%y %H:%M".'
        )
    return text


def _check_separator(text: str) -> str:
    text = _SEPARATOR_WORDS.get(text.lower(), text)
    if not text or any(letter.isalnum() or letter in '"\\\r\n\0' for letter in text):
        raise ValueError('give the characters between values, such as ";", or tab, or spaces.')
    return text


def _check_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f'"{name}" is not an encoding. Try utf-8, utf-16 or cp1252.') from None
    return name


def _check_path(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("give the path of a file.")
    if "://" in text:
        raise ValueError("recoexp reads local files. Download this one, and give its path.")
    return text


def _refuse_frame_as_path(value: object) -> object:
    if is_frame(value):
        raise ValueError("this key takes the path of a file. Give a DataFrame under frame.")
    return value


def _check_frame(value: Any) -> GivenFrame:
    if is_frame(value):
        return GivenFrame(value)
    if isinstance(value, str):
        raise ValueError(
            "this key takes a pandas DataFrame, so it works only in a dict in Python. "
            "For a file, use path."
        )
    raise ValueError("give a pandas DataFrame. pandas.DataFrame(...) makes one from other data.")


def _check_path_or_frame(value: object) -> str | GivenFrame:
    if isinstance(value, str):
        return _check_path(value)
    if is_frame(value):
        return GivenFrame(value)
    raise ValueError("give the path of a file as text or, in Python, a pandas DataFrame.")


def _check_scale(ends: list[float]) -> list[float]:
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise ValueError("give [low, high], with low below high.")
    return ends


def _check_builtin(name: str) -> str:
    if name in BUILTINS:
        return name
    match = nearest(name, BUILTINS)
    if match:
        raise ValueError(f'"{name}" is not a built-in data set. Did you mean "{match}"?')
    raise ValueError(
        f'"{name}" is not a built-in data set. Choose from: {", ".join(BUILTINS)}. '
        f"For a file, write {{path: {name}}}."
    )


# A column's name, or its position counted from 1.
Reference = Annotated[str | int, PlainValidator(_check_reference)]
References = Annotated[Items[Reference], AfterValidator(distinct)]
ReferencesOrNone = Annotated[list[Reference], BeforeValidator(_as_list), AfterValidator(distinct)]
Ids = Annotated[list[Annotated[str, PlainValidator(_check_id)]], BeforeValidator(_as_list)]
FilePath = Annotated[str, BeforeValidator(_refuse_frame_as_path), AfterValidator(_check_path)]
Frame = Annotated[GivenFrame, PlainValidator(_check_frame), PlainSerializer(str, str)]
PathOrFrame = Annotated[
    str | GivenFrame, PlainValidator(_check_path_or_frame), PlainSerializer(str, str)
]


class FileOptions(Model):
    """How to read one file or frame. What is not set is taken from its content."""

    separator: Annotated[str, AfterValidator(_check_separator)] | None = None
    header: bool | None = None
    encoding: Annotated[str, AfterValidator(_check_encoding)] | None = None
    sheet: str | None = None
    ignore: References | None = None
    missing: Items[Annotated[str | int | float, PlainValidator(_check_cell)]] | None = None
    values: dict[str, float] | None = None

    def _set_among(self, keys: Iterable[str]) -> list[str]:
        """Those of the keys that have another value than their default."""
        fields = type(self).model_fields
        return [key for key in keys if getattr(self, key) != fields[key].default]

    def _keys_that_need_a_file(self) -> Iterator[Problem]:
        for key in self._set_among(_ONLY_FOR_FILES):
            yield (key,), "this key says how to read a file, and a frame needs none. Remove it."


class SideTable(FileOptions):
    """A file or a frame with one row for each user, or for each item."""

    path: FilePath | None = None
    frame: Frame | None = None
    key: Reference | None = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"path": value}
        if is_frame(value):
            return {"frame": value}
        return value

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        problems: list[Problem] = []
        if self.path and self.frame:
            problems.append((("frame",), "give path or frame, not both."))
        elif self.frame:
            problems.extend(self._keys_that_need_a_file())
        elif not self.path:
            problems.append((("path",), "this key is required."))
        if problems:
            refuse(problems)
        return self


class ColumnRoles(Model):
    """Which column holds what. `user: false` says that a matrix has no column of IDs."""

    user: Annotated[bool | str | int, PlainValidator(_check_user_reference)] | None = None
    item: Reference | None = None
    rating: Reference | None = None
    timestamp: Reference | None = None

    @property
    def stated(self) -> dict[str, str | int]:
        return {role: reference for role, reference in self if reference}


class SplitFiles(Model):
    train: PathOrFrame
    selection: PathOrFrame | None = None
    test: PathOrFrame


class DatasetSpec(FileOptions):
    """An entry of `datasets`. Its paths are as written, relative to the config's folder."""

    name: Text = ""
    builtin: Annotated[str, AfterValidator(_check_builtin)] | None = None
    path: FilePath | None = None
    frame: Frame | None = None
    layout: Literal["long", "lists", "wide", "table"] = "long"
    columns: ColumnRoles = ColumnRoles()
    anonymous: Ids | None = None
    time_format: Annotated[str, AfterValidator(_check_time_format)] | None = None
    ordered: bool = False
    feedback: Literal["ratings", "interactions"] | None = None
    min_rating: float | None = None
    target: Reference | None = None
    unique: Reference | None = None
    scale: Annotated[list[float], AfterValidator(_check_scale)] | None = None
    duplicates: Literal["last", "first", "mean", "error"] | None = None
    binarize: float | None = None
    min_user_ratings: Count = 1
    min_item_ratings: Count = 1
    users: SideTable | None = None
    items: SideTable | None = None
    covariates: ReferencesOrNone | None = None
    categorical: References | None = None
    splits: Items[SplitFiles] | None = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = {"builtin": _check_builtin(value)}
        elif is_frame(value):
            value = {"frame": value}
        if not isinstance(value, dict):
            return value
        if value.get("min_rating") is not None and value.get("layout") != "table":
            value = {"feedback": "interactions", **value}
        name = None if "name" in value else _default_name(value)
        if name:
            return {"name": name, **value}
        return value

    @property
    def states_long_layout(self) -> bool:
        """That says that a cell holds one item, however much it looks like a list."""
        return self.layout == "long" and "layout" in self.model_fields_set

    @property
    def stated_scale(self) -> tuple[float, float] | None:
        if not self.scale:
            return None
        return self.scale[0], self.scale[1]

    @property
    def key_that_needs_ratings(self) -> str | None:
        """A key that is set, and means nothing for a file without a column of values."""
        keys = self._set_among(("min_rating", *_ONLY_FOR_RATINGS, "scale"))
        if self.feedback == "ratings":
            keys.append("feedback: ratings")
        return next(iter(keys), None)

    @property
    def has_counts(self) -> bool:
        """Whether a column of values counts interactions."""
        return self.feedback == "interactions" and self.min_rating is None

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.builtin:
            problems = list(self._builtin_problems())
        else:
            problems = [*self._source_problems(), *self._layout_problems()]
        problems += self._columns_named_twice()
        problems += self._value_problems()
        if problems:
            refuse(problems)
        return self

    def _builtin_problems(self) -> Iterator[Problem]:
        if self.builtin in PACKAGED and self.path:
            yield ("path",), f"{self.builtin} is installed with recoexp. Remove path or builtin."
        for key in self._set_among(_NOT_FOR_BUILTINS):
            yield (key,), "a built-in data set takes no such key. Remove it."

    def _source_problems(self) -> Iterator[Problem]:
        sources = [self.path, self.frame]
        for split in self.splits or ():
            sources += [split.train, split.selection, split.test]
        if not any(sources):
            problem = "give path, for a file, or builtin. In Python, frame takes a DataFrame."
            if self.name in BUILTINS:
                problem += f" Did you mean builtin: {self.name}?"
            yield (), problem
        elif self.path and self.frame:
            yield ("frame",), "give path or frame, not both."
        elif not any(isinstance(source, str) for source in sources):
            yield from self._keys_that_need_a_file()

    def _layout_problems(self) -> Iterator[Problem]:
        for key in self._set_among(_NOT_FOR_LAYOUT[self.layout]):
            advice = "Remove it."
            if key not in _NOT_FOR_LAYOUT["table"]:
                advice = "Set layout: table, or remove it."
            yield (key,), f"this key does not apply to layout: {self.layout}. {advice}"
        if self.layout == "table" and self.target is None:
            yield ("target",), "a table needs the column to predict."
        if self.layout == "wide":
            for role in self.columns.stated:
                if role != "user":
                    yield ("columns", role), "a matrix has no such column. Only user applies."
        if self.layout in ("long", "lists") and self.columns.user is False:
            yield ("columns", "user"), "only a matrix (layout: wide) can do without user IDs."

    def _columns_named_twice(self) -> Iterator[Problem]:
        uses: list[tuple[Key, str | int]] = []
        if self.target:
            uses.append((("target",), self.target))
        for role, column in self.columns.stated.items():
            uses.append((("columns", role), column))
        for i, column in enumerate(self.ignore or ()):
            uses.append((("ignore", i), column))
        first_use: dict[str | int, str | int] = {}
        for key, column in uses:
            if column in first_use:
                yield key, f"column {column} is already named in {first_use[column]}."
            else:
                first_use[column] = key[0]

    def _value_problems(self) -> Iterator[Problem]:
        if self.feedback == "interactions":
            advice = "Their repeats add up, and min_rating keeps the likes."
            for key in self._set_among(_ONLY_FOR_RATINGS):
                yield (key,), f"this key does not apply to interactions. {advice}"
        elif self.min_rating is not None and self.layout != "table":
            yield ("min_rating",), "this turns likes into interactions. Remove feedback: ratings."
        if self.scale and self.binarize is not None:
            low, high = self.scale
            if not low < self.binarize <= high:
                yield ("binarize",), f"must be above {low:g} and at most {high:g}, as scale says."
        for cell in self.missing or ():
            if str(cell) in (self.values or {}):
                yield ("values", str(cell)), "this value is also listed under missing."


def _default_name(entry: dict[str, Any]) -> str | None:
    """The name of an entry that has none and is not validated yet. None if the entry is wrong."""
    builtin = entry.get("builtin")
    if isinstance(builtin, str):
        return builtin if builtin in BUILTINS else None
    for source in (entry.get("frame"), entry.get("path"), _first_training_set(entry)):
        if is_frame(source):
            return _FALLBACK_NAME
        if isinstance(source, str):
            return _name_from_path(source)
    return None


def _first_training_set(entry: dict[str, Any]) -> object:
    split = entry.get("splits")
    if isinstance(split, list) and split:
        split = split[0]
    if isinstance(split, dict):
        return split.get("train")
    return None


def _name_from_path(path: str) -> str:
    file = PurePath(path)
    while file.suffix.lower() in _PACKINGS:
        file = PurePath(file.stem)
    printable = "".join(letter for letter in file.stem if letter.isprintable())
    return " ".join(printable.split())[:100] or _FALLBACK_NAME
