"""The arguments and the output of `recoexp forecast`."""

import json
from pathlib import Path
from typing import Annotated

import typer


def forecast(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A sweep's result folder.")],
    n: Annotated[int, typer.Option("--n", min=1, max=10**12, metavar="N", help="Users.")],
    m: Annotated[int, typer.Option("--m", min=1, max=10**12, metavar="M", help="Items.")],
    density: Annotated[float, typer.Option(metavar="D", help="The share of cells that are rated.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Estimate each method's error at another size."""
    from recoexp import wording
    from recoexp.cli import terminal
    from recoexp.commands import forecast as command
    from recoexp.evaluation.cells import Cell
    from recoexp.reporting.page import formatted_rows

    point = Cell(n, m, density)
    table = command.forecast(folder, point)
    if as_json:
        typer.echo(json.dumps(table.to_dict("records"), indent=2))
    else:
        title = f"Forecast at {wording.point(**point._asdict())}"
        terminal.show_table(title, list(table.columns), formatted_rows(table))
