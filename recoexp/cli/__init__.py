"""The command line. Commands import their work late, so that `--help` is quick."""

import logging
import sys

import typer

from recoexp.cli.data import describe, export
from recoexp.errors import RecoexpError

app = typer.Typer(
    help="Show how users, items and density change a recommender's accuracy and run time.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(describe)
app.command()(export)


def main() -> None:
    logging.getLogger("recoexp").addHandler(logging.StreamHandler())
    logging.getLogger("recoexp").setLevel(logging.INFO)
    try:
        app()
    except RecoexpError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
