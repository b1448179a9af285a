"""The commands that look at data and convert it."""

import json
import logging
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from recoexp.commands.describe.summary import Summary


log = logging.getLogger(__name__)


class Smoother(StrEnum):
    bin = "bin"
    kernel = "kernel"
    loess = "loess"


class UsersOrItems(StrEnum):
    users = "users"
    items = "items"


def describe(
    data: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE", help="A built-in data set, a ratings file, or a config (.yaml)."
        ),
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
        UsersOrItems | None,
        typer.Option(
            help="Whose mean ratings --by compares: by default users for a covariate of "
            "users, and otherwise items."
        ),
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
        typer.Option(
            help="The share of the data that --trend smooths over, in (0, 1].  "
            "[default: 0.3 for loess, else 0.1]"
        ),
    ] = None,
) -> None:
    """Summarise a built-in data set, a ratings file, or a config's data sets."""
    from recoexp.commands.describe.command import DescribeOptions, describe_data

    summaries = describe_data(data, DescribeOptions(by, of, trend, smoother, span), out)
    if as_json:
        typer.echo(json.dumps(summaries, indent=2, allow_nan=False))
        return
    if (by or trend) and out is None:
        log.info("Add --out DIR to draw this.")
    for summary in summaries:
        _show_summary(summary)


def _show_summary(summary: "Summary") -> None:
    from recoexp.cli.terminal import console, show_table
    from recoexp.commands.describe.text import TextTable, sections
    from recoexp.wording import printable

    for section in sections(summary):
        if isinstance(section, TextTable):
            header = [printable(name) for name in section.header]
            rows = [list(map(printable, row)) for row in section.rows]
            show_table(printable(section.title), header, rows, section.number_columns)
        else:
            for line in section:
                console().print(printable(line))
            console().print()


def export(
    data: Annotated[
        str,
        typer.Argument(
            metavar="CONFIG", help="A config (.yaml), a ratings file, or a built-in data set."
        ),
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
    from recoexp.commands.export.command import export_data

    export_data(data, to, aest=aest, wide=wide, dataset_name=dataset, fill=fill)
