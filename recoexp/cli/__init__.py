"""The command line. Commands import their work late, so that `--help` is quick."""

import logging
import os
import signal
import sys
from types import FrameType
from typing import NoReturn

import typer

from recoexp.cli.data import describe, export
from recoexp.cli.forecast import forecast
from recoexp.cli.guide import init, methods
from recoexp.cli.study import report, run
from recoexp.errors import RecoexpError
from recoexp.threads import ONE_THREAD

app = typer.Typer(
    help="Show how users, items and density change a recommender's accuracy and run time.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (init, run, report, forecast, methods, describe, export):
    app.command()(command)


class _Stopped(BaseException):
    """Like KeyboardInterrupt, which typer would swallow, and for SIGTERM too."""


def _stop(number: int, _: FrameType | None) -> NoReturn:
    raise _Stopped(number)


def main() -> None:
    os.environ.update(ONE_THREAD)
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        # Under nohup, a hang-up is ignored, and must stay so.
        number = getattr(signal, name, None)
        if number and (name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN):
            signal.signal(number, _stop)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    logging.getLogger("recoexp").addHandler(_Messages())
    logging.getLogger("recoexp").setLevel(logging.INFO)
    logging.getLogger("recoexp").propagate = False
    try:
        app()
    except _Stopped as stopped:
        _exit(
            "Stopped. What was finished is kept: run the same command to go on.",
            128 + stopped.args[0],
        )
    except RecoexpError as error:
        _exit(str(error), 2)
    except MemoryError:
        _exit("Out of memory. What was finished is kept.", 2)
    except OSError as error:
        _exit(f"{error.filename or 'recoexp'}: {error.strerror or error}.", 2)


class _Messages(logging.Handler):
    """Looks standard error up each time, as the progress bar redirects it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)


def _exit(message: str, status: int) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)
