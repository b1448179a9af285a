"""The commands that help to write a config."""

import inspect
import json
import logging
import shlex
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, get_args, get_origin

import typer

from recoexp.errors import ConfigError

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

    from recoexp.methods import Method

log = logging.getLogger(__name__)


def init(
    file: Annotated[Path, typer.Argument(help="Where to write it.")] = Path("sweep.yaml"),
    data: Annotated[
        str | None,
        typer.Option(
            metavar="SOURCE",
            help="Fit it to this ratings file, built-in set, or config's data set.",
        ),
    ] = None,
) -> None:
    """Write a commented starter config. It never overwrites."""
    from recoexp.files import publish_once

    if file.exists() or file.is_symlink():
        raise ConfigError(f"{file}: this exists already. Give another name: recoexp init FILE")
    if data is None:
        content = resources.files("recoexp.cli").joinpath("starter.yaml").read_bytes()
    else:
        from recoexp.commands.init import config_for

        content = config_for(data, file).encode()
    publish_once(file, content)
    log.info("Wrote %s. Run it with: recoexp run %s", file, shlex.quote(str(file)))


def methods(
    name: Annotated[str | None, typer.Argument(help="One method, in full.")] = None,
) -> None:
    """List the methods, with their parameters and defaults."""
    if name is None:
        _list_methods()
    else:
        _show_method(name)


def _list_methods() -> None:
    from recoexp.cli import terminal
    from recoexp.methods.registry import NAMES, built_in

    rows = []
    for name in NAMES:
        method = built_in(name)
        first_paragraph = _description(method).split("\n\n")[0].replace("\n", " ")
        defaults = [f"{key}: {_default(field)}" for key, field in method.model_fields.items()]
        rows.append((name, first_paragraph, ", ".join(defaults)))
    terminal.show_table("Methods", ("name", "method", "defaults"), rows)


def _show_method(name: str) -> None:
    from recoexp.cli import terminal
    from recoexp.methods.ranges import as_config
    from recoexp.methods.sources import find_method

    try:
        method = find_method(name, Path()).load()
    except ValueError as error:
        raise ConfigError(str(error)) from None
    terminal.console().print(f"{name}: {_description(method)}\n")
    rows = [(key, _default(field), _choices(field)) for key, field in method.model_fields.items()]
    if rows:
        terminal.show_table("Parameters", ("name", "default", "choices"), rows)
    if not any(field.is_required() for field in method.model_fields.values()):
        space = method().search_space()
        if space:
            terminal.console().print(f"tune: auto searches {json.dumps(as_config(space))}")


def _description(method: "type[Method]") -> str:
    return inspect.cleandoc(method.__doc__ or "")


def _default(field: "FieldInfo") -> str:
    from pydantic_core import to_jsonable_python

    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True)
    return json.dumps(to_jsonable_python(default, serialize_unknown=True)).strip('"')


def _choices(field: "FieldInfo") -> str:
    if get_origin(field.annotation) is not Literal:
        return ""
    return ", ".join(map(str, get_args(field.annotation)))
