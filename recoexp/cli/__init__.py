"""The command line. Commands import their work late, so that `--help` is quick."""

import atexit
import gc
import logging
import os
import signal
import sys
import threading
from types import FrameType
from typing import Annotated, Any, NoReturn

import typer

from recoexp import __version__
from recoexp.cli.data import describe, export
from recoexp.cli.guide import init, methods
from recoexp.cli.study import forecast, recommend, report, run, verify
from recoexp.errors import RecoexpError, system_errors_explained
from recoexp.execution.signals import STOPPING
from recoexp.threads import ONE_THREAD

app = typer.Typer(
    help="Show how users, items and density change a recommender's accuracy and run time.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (init, run, report, verify, forecast, recommend, methods, describe, export):
    app.command()(command)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"recoexp {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


class _Stopped(BaseException):
    """Like KeyboardInterrupt, which typer would swallow, and for SIGTERM too."""


def _stop(number: int, _: FrameType | None) -> NoReturn:
    raise _Stopped(number)


def _stop_again(lost: "sys.UnraisableHookArgs") -> None:
    """Send the signal again if Python dropped it, as it does in a finaliser or a callback."""
    if isinstance(lost.exc_value, _Stopped):
        threading.Timer(0.05, signal.raise_signal, lost.exc_value.args).start()
    else:
        sys.__unraisablehook__(lost)


def _set_encoding(stream: Any, errors: str) -> None:
    """Write UTF-8 to a file or a pipe. Windows would use a code page, which loses users' text."""
    if stream.isatty():
        stream.reconfigure(errors=errors)
    else:
        stream.reconfigure(encoding="utf-8", errors=errors)


def main() -> None:
    os.environ.update(ONE_THREAD)
    # Imports and records make millions of lasting objects, which each collection would walk again.
    gc.set_threshold(200_000, 20, 100)
    atexit.register(gc.freeze)  # and so would the last one
    for number in STOPPING:
        # Under nohup, a hang-up is ignored, and must stay so.
        if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    sys.unraisablehook = _stop_again
    _set_encoding(sys.stdout, errors="replace")
    _set_encoding(sys.stderr, errors="backslashreplace")
    logging.getLogger("recoexp").addHandler(_Messages())
    logging.getLogger("recoexp").setLevel(logging.INFO)
    logging.getLogger("recoexp").propagate = False
    try:
        with system_errors_explained():
            app()
    except _Stopped as stopped:
        _exit(
            "Stopped. What was finished is kept: run the same command to go on.",
            128 + stopped.args[0],
        )
    except RecoexpError as error:
        _exit(str(error), 2)


class _Messages(logging.Handler):
    """Prints each message. It looks up standard error each time, as the progress bar swaps it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)


def _exit(message: str, status: int) -> NoReturn:
    for number in STOPPING:  # all is in order by now, so a further Ctrl-C needs no handling
        signal.signal(number, signal.SIG_DFL)
    print(message, file=sys.stderr)
    sys.exit(status)
