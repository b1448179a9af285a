"""Nodes started by the system's ssh, which knows the user's keys, aliases and jump hosts."""

import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from recoexp.execution.cluster.file import Ssh
from recoexp.execution.cluster.launcher import Launcher, node_script

_DEFAULTS = ("BatchMode=yes", "ConnectTimeout=30", "ServerAliveInterval=30")


def _ssh(cluster: Ssh, place: int, *flags: str) -> list[str]:
    """The user's options come first, as ssh takes the first value of each."""
    defaults = [f"-o{option}" for option in _DEFAULTS]
    return ["ssh", *cluster.ssh_options, *defaults, *flags, "--", cluster.hosts[place].name]


def first_host(cluster: Ssh) -> str | None:
    """The name that ssh would look up for it. This opens no connection."""
    done = subprocess.run(
        _ssh(cluster, 0, "-G"),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    found = re.search("^hostname (.+)$", done.stdout, re.MULTILINE)
    return found[1] if found else None


class SshLauncher(Launcher):
    """The script and the ticket go through standard input, so any login shell will do."""

    def __init__(self, cluster: Ssh, folder: Path, ticket: bytes) -> None:
        super().__init__(folder)
        self._cluster, self._ticket = cluster, ticket
        self._sessions: dict[str, Any] = {}

    def start(self, place: int, name: str) -> str:
        host = self._cluster.hosts[place]
        script = node_script(self._cluster, name, host.cores or self._cluster.cores, "tethered")
        with self.log_of(name).open("wb") as log:
            self._sessions[name] = subprocess.Popen(
                [*_ssh(self._cluster, place, "-T"), "bash -l -s"],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        with suppress(OSError):  # its log will say why
            # Bash reads all of a braced list before it runs any, and none of what follows.
            self._sessions[name].stdin.write(f"{{\n{script}\nexit\n}}\n".encode() + self._ticket)
        return host.name

    def failure(self, name: str) -> str | None:
        if self._sessions[name].poll() is None:
            return None
        return self._early_end(name)

    def stop(self, names: list[str]) -> None:
        for session in map(self._sessions.pop, names):
            session.stdin.close()
            session.kill()
            session.wait()
