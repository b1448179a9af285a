"""What batch systems and SSH have in common: a way to start nodes, and the script that they run."""

import shlex
import sys
from abc import ABC, abstractmethod
from pathlib import Path

from recoexp.execution.cluster.file import LaunchedCluster

RUN_FOLDER_PREFIX = ".recoexp-run-"
_LOG_LINES_SHOWN = 6


class LaunchError(Exception):
    """A node could not be started. The message is that of the program that refused."""


class Launcher(ABC):
    """Starts and stops nodes by name. Their logs go to `folder`, which only the user can read."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @abstractmethod
    def start(self, slot: int, name: str) -> str:
        """Start a node in one of the cluster's slots, and return its label, such as "Job 41"."""

    @abstractmethod
    def failure(self, name: str) -> str | None:
        """Say why a node that has not joined the run never will, or return None if it still may.

        The text continues a sentence that begins with the node's label.
        """

    @abstractmethod
    def stop(self, names: list[str]) -> None:
        """Stop these nodes, whether they are queued, running or already gone."""

    def _log_file(self, name: str) -> Path:
        return self._folder / f"{name}.log"

    def _describe_early_end(self, name: str) -> str:
        message = "ended before it joined the run."
        try:
            lines = self._log_file(name).read_text("utf-8", "replace").strip().splitlines()
        except OSError:
            return (
                f"{message} It left no log: it was cancelled, or cannot see {self._folder.parent}."
            )
        return "\n  ".join([message, *lines[-_LOG_LINES_SHOWN:]])


def node_script(cluster: LaunchedCluster, *arguments: object) -> str:
    """Return Bash code that runs the user's setup lines, and then the node's program.

    The setup gets no standard input, so that it cannot use up the ticket that waits there.
    """
    python = cluster.python or sys.executable
    program = shlex.quote(python)
    if python.startswith("~/"):
        program = f"~/{shlex.quote(python[2:])}"  # Bash would not expand a quoted ~
    lines = [f"eval {shlex.quote(line)} </dev/null" for line in cluster.setup]
    quoted_arguments = shlex.join(str(argument) for argument in arguments)
    lines.append(f"exec {program} -P -m recoexp.execution.cluster.node {quoted_arguments}")
    return "\n".join(lines)
