"""The command that compares two result folders."""

import math
from pathlib import Path
from typing import Annotated

import typer

from recoexp.errors import ConfigError


def verify(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The results to check.")],
    reference: Annotated[
        Path, typer.Argument(metavar="REFERENCE_DIR", help="The results that they should match.")
    ],
    tolerance: Annotated[
        float,
        typer.Option(metavar="X", help="How far a number may be off, as a share of its size."),
    ] = 1e-5,
) -> None:
    """Compare every table and figure that the reference holds, timings aside."""
    from recoexp.commands.verify.command import compare_folders

    if not 0 <= tolerance < math.inf:
        raise ConfigError(f"--tolerance takes a number from 0, such as 1e-5, not {tolerance}.")
    verdict = compare_folders(folder, reference, tolerance)
    for difference in verdict.differences:
        print(difference)
    for note in verdict.notes:
        print(f"Note: {note}")
    scope = f"{verdict.tables} table(s) and {verdict.figures} figure(s) compared"
    if verdict.differences:
        print(f"{folder} differs from {reference} ({scope}).")
        raise typer.Exit(1)
    print(f"{folder} matches {reference} ({scope}, tolerance {tolerance:g}).")
