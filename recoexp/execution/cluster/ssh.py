"""Nodes started by the system's ssh, which knows the user's keys, aliases and jump hosts."""

import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from recoexp.execution.cluster.file import SshCluster
from recoexp.execution.cluster.launcher import Launcher, node_script

_DEFAULT_OPTIONS = ("BatchMode=yes", "ConnectTimeout=30", "ServerAliveInterval=30")


def _ssh_command(cluster: SshCluster, slot: int, *flags: str) -> list[str]:
    """Put the user's options before ours, as ssh takes the first value that it is given."""
    defaults = [f"-o{option}" for option in _DEFAULT_OPTIONS]
    return ["ssh", *cluster.ssh_options, *defaults, *flags, "--", cluster.hosts[slot].name]


def name_of_first_host(cluster: SshCluster) -> str | None:
    """Return the first host's real name, with ssh's aliases resolved. This opens no connection."""
    done = subprocess.run(
        _ssh_command(cluster, 0, "-G"),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    found = re.search("^hostname (.+)$", done.stdout, re.MULTILINE)
    if found is None:
        return None
    return found[1]


class SshLauncher(Launcher):
    """Sends the script and the ticket to Bash's standard input, so any login shell will do."""

    def __init__(self, cluster: SshCluster, folder: Path, ticket: bytes) -> None:
        super().__init__(folder)
        self._cluster = cluster
        self._ticket = ticket
        self._sessions: dict[str, Any] = {}

    def start(self, slot: int, name: str) -> str:
        host = self._cluster.hosts[slot]
        cores = host.cores or self._cluster.cores
        script = node_script(self._cluster, name, cores, "--exit-with-input")
        with self._log_file(name).open("wb") as log:
            self._sessions[name] = subprocess.Popen(
                [*_ssh_command(self._cluster, slot, "-T"), "bash -l -s"],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        with suppress(OSError):  # ssh has already ended, and its log will say why
            # Bash reads up to the closing brace before it runs anything, and no further. So the
            # ticket is still there for the node to read.
            self._sessions[name].stdin.write(f"{{\n{script}\nexit\n}}\n".encode() + self._ticket)
        return host.name

    def failure(self, name: str) -> str | None:
        if self._sessions[name].poll() is None:
            return None
        return self._describe_early_end(name)

    def stop(self, names: list[str]) -> None:
        for name in names:
            session = self._sessions.pop(name)
            session.stdin.close()
            session.kill()
            session.wait()
