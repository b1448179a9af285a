"""The base of every config model, and the field types that they share."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, NoReturn, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import InitErrorDetails, PydanticCustomError

from recoexp.errors import nearest, suggest
from recoexp.files import is_utf_8

# The way to a value in a config, such as ("methods", 2, "params").
Key = tuple[str | int, ...]
Problem = tuple[Key, str]
T = TypeVar("T")

_BOUNDS = ("greater_than", "greater_than_equal", "less_than", "less_than_equal")
_EXPECTED = {
    "int_type": "a whole number",
    "float_type": "a number",
    "finite_number": "a finite number",
    "bool_type": "true or false",
    "string_type": "text (put it in quotes)",
    "list_type": "a list",
    "dict_type": "keys and values",
    "model_type": "keys and values",
}


def refuse(problems: Iterable[Problem]) -> NoReturn:
    """Fail a validator with several problems, each at a key below the value that it checks."""
    details = [
        InitErrorDetails(
            type=PydanticCustomError("refused", "{text}", {"text": text}), loc=key, input=None
        )
        for key, text in problems
    ]
    raise ValidationError.from_exception_data("config", details)


def problems_in(error: ValidationError, under: Key = ()) -> list[Problem]:
    """Pydantic's errors in our words, each with its key. `under` is put before every key."""
    return [((*under, *item["loc"]), _explain(item)) for item in error.errors()]


def _explain(item: Mapping[str, Any]) -> str:
    kind, given, context = item["type"], item["input"], item.get("ctx", {})
    if kind == "missing":
        return "this key is required."
    if kind == "value_error":
        return str(context["error"])
    if kind == "literal_error":
        choices = context["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"{_shown(given)} is not allowed. {suggest(str(given), choices)}"
    if kind in _EXPECTED:
        return f"expected {_EXPECTED[kind]}, not {_shown(given)}."
    if kind in _BOUNDS:
        return f"{item['msg'].replace('Input should', 'must')}, not {_shown(given)}."
    return str(item["msg"])


def _shown(value: object) -> str:
    """A wrong value as a message names it."""
    if isinstance(value, list):
        return "a list"
    if isinstance(value, dict):
        return "keys and values"
    if isinstance(value, str):
        return f'"{value[:60]}"'
    if value is None:
        return "an empty value"
    if isinstance(value, int | float):
        return str(value).lower()
    return f"a {type(value).__name__}"


class Model(BaseModel):
    """A part of a config. It is frozen, and refuses unknown keys and values of another type."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @classmethod
    def expand(cls, value: Any) -> Any:
        """Turn a short form, such as a bare name, into keys and values."""
        return value

    @classmethod
    def unknown_key(cls, key: str) -> str:
        """The message about a key that this model does not have."""
        return f'"{key}" is not a key here.'

    @model_validator(mode="wrap")
    @classmethod
    def _name_unknown_keys(cls, value: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        """Validate as usual, but suggest the right spelling for each unknown key."""
        value = cls.expand(value)
        if not isinstance(value, dict) or cls.model_config.get("extra") == "allow":
            return handler(value)
        known = [field.alias or name for name, field in cls.model_fields.items()]
        unknown = [key for key in value if key not in known]
        if not unknown:
            return handler(value)
        problems: list[Problem] = [
            ((key,), f"{cls.unknown_key(key)} {suggest(key, known)}") for key in unknown
        ]
        try:
            handler({key: item for key, item in value.items() if key in known})
        except ValidationError as error:
            # A misspelt key is one mistake, so its right spelling is not also called missing.
            misspelt = {(nearest(key, known),) for key in unknown} - {(key,) for key in value}
            problems += [problem for problem in problems_in(error) if problem[0] not in misspelt]
        refuse(problems)


def folder_of(info: ValidationInfo) -> Path:
    """The config's folder, which its relative paths start from."""
    return Path((info.context or {}).get("folder", "."))


def _as_list(value: Any) -> Any:
    if isinstance(value, list) or value is None:
        return value
    return [value]


def _not_empty(value: list[T], info: ValidationInfo) -> list[T]:
    # Once `Document.parse` has dropped a list's invalid entries, it may be empty for that reason.
    was_pruned = (info.context or {}).get("pruned", False)
    if not value and not was_pruned:
        raise ValueError("give at least one.")
    return value


def distinct(values: list[T]) -> list[T]:
    """A validator for lists whose values must differ."""
    seen = set()
    problems: list[Problem] = []
    for i, value in enumerate(values):
        if repr(value) in seen:
            problems.append(((i,), f"{_shown(value)} is listed twice."))
        seen.add(repr(value))
    if problems:
        refuse(problems)
    return values


def _check_name(text: str) -> str:
    if not text.strip() or len(text) > 100 or any(ord(letter) < 32 for letter in text):
        raise ValueError("give 1 to 100 characters on one line.")
    if not is_utf_8(text):
        raise ValueError("this name is not valid UTF-8. Give another.")
    return text


Count = Annotated[int, Field(ge=1, le=10**9)]
# A name that appears in tables and figures.
Text = Annotated[str, AfterValidator(_check_name)]
# One or more values; a single one needs no brackets.
Items = Annotated[list[T], BeforeValidator(_as_list), AfterValidator(_not_empty)]
