"""One entry of a config's `datasets`."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, PlainValidator, model_validator

from recoexp.config import Count, Items, Model, Text, distinct, refuse
from recoexp.config.models import Key, Problem
from recoexp.errors import nearest

PACKAGED = ("insteval", "movielens-small")
DOWNLOADED = ("ml-100k", "ml-1m", "house-votes")
BUILTINS = (*PACKAGED, *DOWNLOADED)

_NOT_FOR_BUILTINS = (
    *("layout", "columns", "separator", "header", "encoding", "sheet", "ignore"),
    *("values", "missing", "duplicates", "splits", "target", "unique"),
)
_NOT_FOR_LAYOUT = {
    "long": ("target", "unique"),
    "wide": ("target", "unique"),
    "table": (
        *("columns", "duplicates", "users", "items", "splits"),
        *("min_user_ratings", "min_item_ratings"),
    ),
}
_PACKINGS = (".gz", ".bz2", ".xz", ".zip", ".tar", ".tgz")
_SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", "spaces": " "}


def _reference(value: object) -> str | int:
    if (type(value) is int and value >= 1) or (isinstance(value, str) and value.strip()):
        return value
    raise ValueError("give a column's name, or its position counted from 1.")


def _user_reference(value: object) -> str | int:
    return False if value is False else _reference(value)


def _cell(value: object) -> str | int | float:
    if isinstance(value, str | int | float):
        return str(value).lower() if isinstance(value, bool) else value
    raise ValueError('give a number or text. Put a word such as "NULL" in quotes.')


def _separator(text: str) -> str:
    text = _SEPARATOR_WORDS.get(text.lower(), text)
    if not text or any(letter.isalnum() or letter in '"\\\r\n\0' for letter in text):
        raise ValueError('give the characters between values, such as ";", or tab, or spaces.')
    return text


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f'"{name}" is not an encoding. Try utf-8, utf-16 or cp1252.') from None
    return name


def _path(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("give the path of a file.")
    if "://" in text:
        raise ValueError("recoexp reads local files. Download this one, and give its path.")
    return text


def _range(ends: list[float]) -> list[float]:
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise ValueError("give [low, high], with low below high.")
    return ends


def _builtin(name: str) -> str:
    if name in BUILTINS:
        return name
    if match := nearest(name, BUILTINS):
        raise ValueError(f'"{name}" is not a built-in data set. Did you mean "{match}"?')
    raise ValueError(
        f'"{name}" is not a built-in data set. Choose from: {", ".join(BUILTINS)}. '
        f"For a file, write {{path: {name}}}."
    )


# A column's name, or its position counted from 1.
Reference = Annotated[str | int, PlainValidator(_reference)]
References = Annotated[Items[Reference], AfterValidator(distinct)]
ReferencesOrNone = Annotated[
    list[Reference],
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
    AfterValidator(distinct),
]
FilePath = Annotated[str, AfterValidator(_path)]


class FileOptions(Model):
    """How to read one file. What is not set is taken from the file."""

    separator: Annotated[str, AfterValidator(_separator)] | None = None
    header: bool | None = None
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    sheet: str | None = None
    ignore: References | None = None
    missing: Items[Annotated[str | int | float, PlainValidator(_cell)]] | None = None
    values: dict[str, float] | None = None


class SideTable(FileOptions):
    """A file with one row for each user, or for each item."""

    path: FilePath
    key: Reference | None = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value


class ColumnRoles(Model):
    """`user: false` says that a matrix has no column of IDs."""

    user: Annotated[bool | str | int, PlainValidator(_user_reference)] | None = None
    item: Reference | None = None
    rating: Reference | None = None
    timestamp: Reference | None = None

    @property
    def stated(self) -> dict[str, str | int]:
        return {role: reference for role, reference in self if reference}


class SplitFiles(Model):
    train: FilePath
    test: FilePath


class DatasetSpec(FileOptions):
    """Paths are as written, relative to the config's folder."""

    name: Text = ""
    builtin: Annotated[str, AfterValidator(_builtin)] | None = None
    path: FilePath | None = None
    layout: Literal["long", "wide", "table"] = "long"
    columns: ColumnRoles = ColumnRoles()
    target: Reference | None = None
    unique: Reference | None = None
    scale: Annotated[list[float], AfterValidator(_range)] | None = None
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
            value = {"builtin": _builtin(value)}
        if isinstance(value, dict) and "name" not in value and (name := _default_name(value)):
            return {"name": name, **value}
        return value

    @property
    def stated_scale(self) -> tuple[float, float] | None:
        return (self.scale[0], self.scale[1]) if self.scale else None

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if problems := [
            *self._source_problems(),
            *self._layout_problems(),
            *self._contradictions(),
        ]:
            refuse(problems)
        return self

    def _is_set(self, key: str) -> bool:
        return bool(getattr(self, key) != type(self).model_fields[key].default)

    def _source_problems(self) -> Iterator[Problem]:
        if not (self.builtin or self.path or self.splits):
            hint = f" Did you mean builtin: {self.name}?" if self.name in BUILTINS else ""
            yield (), f"give path, for a file, or builtin.{hint}"
        if self.builtin in PACKAGED and self.path:
            yield ("path",), f"{self.builtin} is installed with recoexp. Remove path or builtin."
        for key in filter(self._is_set, _NOT_FOR_BUILTINS if self.builtin else ()):
            yield (key,), "a built-in data set takes no such key. Remove it."

    def _layout_problems(self) -> Iterator[Problem]:
        if self.builtin:
            return
        for key in filter(self._is_set, _NOT_FOR_LAYOUT[self.layout]):
            hint = "Remove it." if self.layout == "table" else "Set layout: table, or remove it."
            yield (key,), f"this key does not apply to layout: {self.layout}. {hint}"
        if self.layout == "table" and self.target is None:
            yield ("target",), "a table needs the column to predict."
        for role in self.columns.stated if self.layout == "wide" else ():
            if role != "user":
                yield ("columns", role), "a matrix has no such column. Only user applies."
        if self.layout == "long" and self.columns.user is False:
            yield ("columns", "user"), "only a matrix (layout: wide) can do without user IDs."

    def _contradictions(self) -> Iterator[Problem]:
        uses: list[tuple[Key, str | int]] = [
            *((("columns", role), column) for role, column in self.columns.stated.items()),
            *((("ignore", i), column) for i, column in enumerate(self.ignore or ())),
        ]
        first: dict[str | int, str] = {self.target: "target"} if self.target else {}
        for key, column in uses:
            if column in first:
                yield key, f"column {column} is already named in {first[column]}."
            first.setdefault(column, str(key[0]))
        if self.scale and self.binarize is not None:
            low, high = self.scale
            if not low < self.binarize <= high:
                yield ("binarize",), f"must be above {low:g} and at most {high:g}, as scale says."
        for cell in self.missing or ():
            if str(cell) in (self.values or {}):
                yield ("values", str(cell)), "this value is also listed under missing."


def _default_name(entry: dict[str, Any]) -> str | None:
    if isinstance(builtin := entry.get("builtin"), str):
        return builtin if builtin in BUILTINS else None
    splits = entry.get("splits")
    split = splits[0] if isinstance(splits, list) and splits else splits
    path = entry.get("path") or (split.get("train") if isinstance(split, dict) else None)
    if not isinstance(path, str):
        return None
    file = PurePath(path)
    while file.suffix.lower() in _PACKINGS:
        file = PurePath(file.stem)
    stem = file.stem
    return " ".join("".join(filter(str.isprintable, stem)).split())[:100] or "data"
