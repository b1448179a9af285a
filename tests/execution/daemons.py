"""A real one-node SLURM and a real sshd, as the current user and on loopback."""

import getpass
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest

from tests.execution.lab import free_port, listening, wait_for


def _programs(*names):
    if sys.platform != "linux":
        pytest.skip("needs Linux")
    found = [shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") for name in names]
    if not all(found):
        pytest.skip(f"needs {', '.join(names)}")
    return found


@contextmanager
def _daemon(folder, command, is_ready, env=None):
    log = folder / f"{Path(command[0]).name}.out"
    with log.open("w") as file:
        process = subprocess.Popen(command, env=env, stdout=file, stderr=file)
    try:
        watched = psutil.Process(process.pid)
        wait_for(lambda: is_ready(watched), log.read_text, process)
        assert {host for host, _ in listening(watched) if not host.startswith("127.")} == set()
        yield
    finally:
        process.terminate()
        process.wait(60)


class Slurm:
    def __init__(self, conf):
        self.env = {"SLURM_CONF": str(conf)}

    def __call__(self, *command):
        done = subprocess.run(command, env=os.environ | self.env, capture_output=True, text=True)
        return done.stdout.split()

    def details(self, job):
        return self("scontrol", "show", "job", job)

    def jobs(self, states="pending,running,completing"):
        return self("squeue", "--noheader", "--format=%i", f"--states={states}")

    def wait_until_empty(self):
        wait_for(lambda: not self.jobs(), lambda: self("squeue"))

    def clear(self):
        self("scancel", f"--user={getpass.getuser()}")
        self.wait_until_empty()
        for node in self("sinfo", "--noheader", "--states=drain", "--format=%N"):
            self("scontrol", "update", f"NodeName={node}", "State=RESUME")


def _slurm_settings(folder, host):
    return {
        "ClusterName": "recoexp",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "SlurmctldPort": free_port(),
        "SlurmdPort": free_port(),
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "SlurmUser": getpass.getuser(),
        "SlurmdUser": getpass.getuser(),
        "AuthInfo": f"socket={folder}/munge",
        "StateSaveLocation": folder,
        "SlurmdSpoolDir": folder / "spool",
        "SlurmctldPidFile": folder / "controller.pid",
        "SlurmdPidFile": folder / "node.pid",
        "ProctrackType": "proctrack/linuxproc",
        "SelectType": "select/cons_tres",
        "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
        "SlurmdParameters": "config_overrides",  # the node has these resources, whatever it finds
        "Prolog": folder / "prolog",
        "GresTypes": "gpu",
        "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000 Gres=gpu:1",
    }


def _configure_slurm(folder, host):
    """No job can be launched in the partition "broken"."""
    lines = [f"{key}={value}" for key, value in _slurm_settings(folder, host).items()]
    for partition in ("lab Default=YES", "brief MaxTime=1", "broken"):
        lines.append(f"PartitionName={partition} Nodes=ALL")
    (folder / "conf").write_text("\n".join(lines) + "\n")
    (folder / "gres.conf").write_text("Name=gpu File=/dev/null\n")
    (folder / "prolog").write_text('#!/bin/sh\ntest "$SLURM_JOB_PARTITION" != broken\n')
    (folder / "prolog").chmod(0o755)


@contextmanager
def running_slurm():
    munged, controller, node, _ = _programs("munged", "slurmctld", "slurmd", "sbatch")
    host = socket.gethostname().partition(".")[0]
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        pytest.skip("SLURM listens at the host name's address, which is not on loopback here")
    with ExitStack() as stack:
        # Not pytest's folder, whose path can be too long for a socket.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        _configure_slurm(folder, host)
        (folder / "key").touch(0o600)
        (folder / "key").write_bytes(os.urandom(128))
        files = [f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed")]
        munge = [munged, "--foreground", "--force", f"--socket={folder}/munge", *files]
        stack.enter_context(_daemon(folder, munge, lambda _: (folder / "munge").exists()))
        slurm = Slurm(folder / "conf")
        for program in (controller, node):
            stack.enter_context(_daemon(folder, [program, "-D"], listening, os.environ | slurm.env))
        wait_for(
            lambda: slurm("sinfo", "-h", "-o%T") == ["idle"], (folder / "slurmd.out").read_text
        )
        yield slurm


@contextmanager
def running_sshd(folder):
    """Yields the options with which ssh logs in at 127.0.0.1."""
    sshd, keygen, _ = _programs("sshd", "ssh-keygen", "ssh")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)  # which its service would have made
    for name in ("host", "user"):
        subprocess.run([keygen, "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    port = free_port()
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    settings = [
        f"ListenAddress=127.0.0.1:{port}",
        f"HostKey={folder}/host",
        f"AuthorizedKeysFile={folder}/user.pub",
        *("AuthenticationMethods=publickey", "StrictModes=no", "PidFile=none"),
    ]
    command = [sshd, "-D", "-e", "-f", os.devnull, *(f"-o{setting}" for setting in settings)]
    with _daemon(folder, command, listening):
        yield [
            "-F",
            "none",
            "-p",
            port,
            "-i",
            f"{folder}/user",
            f"-oUserKnownHostsFile={folder}/known",
        ]
