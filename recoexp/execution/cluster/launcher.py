"""What batch systems and SSH have in common: a way to start nodes, and the script that they run."""

import shlex
import sys
from abc import ABC, abstractmethod
from pathlib import Path

from recoexp.execution.cluster.file import Started

_LINES_OF_LOG = 6


class LaunchError(Exception):
    """A node could not be started. The message is that of the program that refused."""


class Launcher(ABC):
    """It knows each node by name, and keeps its log in `folder`, which only the user can read."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @abstractmethod
    def start(self, place: int, name: str) -> str:
        """Start a node in one of the cluster's places, and return what users know it by."""

    @abstractmethod
    def failure(self, name: str) -> str | None:
        """Why a node that has not joined never will, to follow its label. None when in doubt."""

    @abstractmethod
    def stop(self, names: list[str]) -> None: ...

    def log_of(self, name: str) -> Path:
        return self._folder / f"{name}.log"

    def _early_end(self, name: str) -> str:
        return f"ended before it joined the run.{self._last_words(name)}"

    def _last_words(self, name: str) -> str:
        try:
            lines = self.log_of(name).read_text("utf-8", "replace").strip().splitlines()
        except OSError:
            return f" It left no log: it was cancelled, or cannot see {self._folder.parent}."
        return "".join(f"\n  {line}" for line in lines[-_LINES_OF_LOG:])


def node_script(cluster: Started, *arguments: object) -> str:
    """Bash that runs the user's setup, which cannot read the ticket, and then becomes a node."""
    python = cluster.python or sys.executable
    program = f"~/{shlex.quote(python[2:])}" if python.startswith("~/") else shlex.quote(python)
    setup = "".join(f"eval {shlex.quote(line)} </dev/null\n" for line in cluster.setup)
    words = shlex.join(map(str, arguments))
    return f"{setup}exec {program} -P -m recoexp.execution.cluster.node {words}"
