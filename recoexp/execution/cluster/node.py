"""The program of a node, which a batch job or an SSH session runs.

Its arguments are NAME CORES [--exit-with-input], and it reads its ticket from standard input. It
exits when the scheduler is gone. With the option, it also exits when standard input closes, which
is how a node learns that its SSH session has ended.
"""

import asyncio
import os
import sys
import tempfile
import threading

import dask
from distributed.comm import get_address_host
from distributed.utils import get_ip

from recoexp.errors import one_line
from recoexp.execution.cluster.security import DASK_SETTINGS, Node, Ticket

_SECONDS_TO_CONNECT = 60


async def _serve(ticket: Ticket, name: str, cores: int) -> None:
    # Dask needs a folder to spill data to, but spills nothing here. It is removed as soon as the
    # node has started, so that a node that is killed leaves none behind.
    with tempfile.TemporaryDirectory(prefix="recoexp-node-") as scratch:
        node = await Node(
            ticket.address,
            name=name,
            nthreads=cores,
            host=get_ip(get_address_host(ticket.address)),  # the side that faces the scheduler
            protocol="tls",
            security=ticket.security(),
            memory_limit=0,
            local_directory=scratch,
            death_timeout=_SECONDS_TO_CONNECT,
        )
    await node.finished()


def _exit_with_input() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def main(name: str, cores: str, option: str = "") -> None:
    ticket = Ticket.from_line(sys.stdin.readline())
    if option == "--exit-with-input":
        threading.Thread(target=_exit_with_input, daemon=True).start()
    try:
        with dask.config.set(DASK_SETTINGS):
            asyncio.run(_serve(ticket, name, int(cores)))
    except (OSError, RuntimeError) as error:
        sys.exit(
            f"Cannot join the run at {ticket.address} ({one_line(error)}). "
            "Check host in the cluster file."
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
