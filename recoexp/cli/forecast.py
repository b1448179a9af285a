"""The arguments and the output of `recoexp forecast`."""

from pathlib import Path
from typing import Annotated

import typer


def forecast(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A sweep's result folder.")],
    n: Annotated[str | None, typer.Option("--n", metavar="N", help="Users.")] = None,
    m: Annotated[str | None, typer.Option("--m", metavar="M", help="Items.")] = None,
    density: Annotated[
        str | None, typer.Option(metavar="D", help="The share of cells that are rated.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Estimate each method's error and run time at another size.

    A size is a number, or a multiple of the data's own, such as 3x. For a sweep of real ratings,
    one that is left out is 1x.
    """
    from recoexp.cli import terminal
    from recoexp.commands.forecast import command, text

    table = command.forecast(folder, {"n": n, "m": m, "density": density})
    if as_json:
        typer.echo(table.to_json(orient="records", indent=2, double_precision=15))
    else:
        terminal.show_conclusions(text.as_conclusions(table))
