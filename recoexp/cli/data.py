"""The commands that look at data and convert it."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Smoother(StrEnum):
    bin = "bin"
    kernel = "kernel"
    loess = "loess"


class Owner(StrEnum):
    users = "users"
    items = "items"


def describe(
    source: Annotated[
        str, typer.Argument(help="A built-in data set, a ratings file, or a config (.yaml).")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write figures and tables to this folder.")
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Compare mean ratings between a covariate's levels."),
    ] = None,
    of: Annotated[
        Owner | None,
        typer.Option(help="Whose mean ratings --by compares. By default, those it describes."),
    ] = None,
    trend: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Smooth the ratings against time or a numeric column."),
    ] = None,
    smoother: Annotated[
        Smoother | None, typer.Option(help="How --trend smooths.  [default: loess]")
    ] = None,
    span: Annotated[
        float | None,
        typer.Option(help="The window's share, in (0, 1].  [default: 0.3 for loess, else 0.1]"),
    ] = None,
) -> None:
    """Summarise a built-in data set, a ratings file, or a config's data sets."""
    from recoexp.commands.describe.command import Questions, describe_source

    questions = Questions(by, of and of.value, trend, smoother and smoother.value, span)
    typer.echo(describe_source(source, questions, as_json=as_json, out=out))


def export(
    config: Annotated[
        str, typer.Argument(help="A config (.yaml), a ratings file, or a built-in data set.")
    ],
    to: Annotated[
        Path, typer.Option(metavar="FILE", help="A new .csv, .tsv, .xlsx or .parquet file.")
    ],
    aest: Annotated[
        bool, typer.Option("--aest", help="Write aEst, with every missing cell filled in.")
    ] = False,
    wide: Annotated[bool, typer.Option("--wide", help="Write a users × items matrix.")] = False,
    fill: Annotated[
        str | None,
        typer.Option(metavar="VALUE", help="What --wide writes in empty cells, such as 0 or NA."),
    ] = None,
    dataset: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which of the config's data sets to write.")
    ] = None,
) -> None:
    """Write the ratings as read, or aEst."""
    from recoexp.commands.export.command import export_source

    export_source(config, to, aest=aest, wide=wide, name=dataset, fill=fill)
