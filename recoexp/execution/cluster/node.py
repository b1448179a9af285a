"""The program of a batch job or an SSH session: NAME CORES [tethered], and a ticket as input.

It ends with the scheduler, and if tethered, also when its input closes.
"""

import asyncio
import json
import os
import sys
import tempfile
import threading

import dask
from distributed.comm import get_address_host
from distributed.utils import get_ip

from recoexp.errors import one_line
from recoexp.execution.cluster.private import SETTINGS, Node, Ticket

_SECONDS_TO_CONNECT = 60


async def _serve(ticket: Ticket, name: str, cores: int) -> None:
    # Dask wants a folder to spill to. Nothing is spilled, so a kill need leave none behind.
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


def main(name: str, cores: str, tethered: str = "") -> None:
    ticket = Ticket(**json.loads(sys.stdin.readline()))
    if tethered:
        threading.Thread(target=_exit_with_input, daemon=True).start()
    try:
        with dask.config.set(SETTINGS):
            asyncio.run(_serve(ticket, name, int(cores)))
    except (OSError, RuntimeError) as error:
        sys.exit(f"Cannot join the run at {ticket.address} ({one_line(error)}). Check host.")


if __name__ == "__main__":
    main(*sys.argv[1:])
