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
    from recoexp.methods import Method

log = logging.getLogger(__name__)


def init(
    file: Annotated[Path, typer.Argument(help="Where to write it.")] = Path("sweep.yaml"),
) -> None:
    """Write a commented starter config. It never overwrites."""
    from recoexp.files import publish_once

    if file.exists() or file.is_symlink():
        raise ConfigError(f"{file}: this exists already. Give another name: recoexp init FILE")
    publish_once(file, resources.files("recoexp.cli").joinpath("starter.yaml").read_bytes())
    log.info("Wrote %s. Run it with: recoexp run %s", file, shlex.quote(str(file)))


def methods(
    name: Annotated[str | None, typer.Argument(help="One method, in full.")] = None,
) -> None:
    """List the methods, with their parameters and defaults."""
    from recoexp.cli import terminal
    from recoexp.methods.registry import NAMES
    from recoexp.methods.source import MethodSource

    if name is None:
        rows = []
        for each in NAMES:
            text, parameters = _described(MethodSource(each).load())
            defaults = ", ".join(f"{key}: {default}" for key, default, _ in parameters)
            rows.append((each, text.split("\n\n")[0].replace("\n", " "), defaults))
        terminal.show_table("Methods", ("name", "method", "defaults"), rows)
        return
    try:
        text, parameters = _described(MethodSource.find(name, Path()).load())
    except ValueError as error:
        raise ConfigError(str(error)) from None
    terminal.console().print(f"{name}: {text}\n")
    if parameters:
        terminal.show_table("Parameters", ("name", "default", "choices"), parameters)


def _described(method: "type[Method]") -> tuple[str, list[tuple[str, str, str]]]:
    """The docstring, and each parameter's name, default and choices."""
    parameters = [
        (
            name,
            "required"
            if field.is_required()
            else json.dumps(field.default, default=str).strip('"'),
            ", ".join(map(str, get_args(field.annotation)))
            * (get_origin(field.annotation) is Literal),
        )
        for name, field in method.model_fields.items()
    ]
    return inspect.cleandoc(method.__doc__ or ""), parameters
