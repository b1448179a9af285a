"""Keeps the tests' Python processes on loopback, and notes any attempt to leave it."""

import os
import sys


def _guard(event, arguments):
    if event in ("socket.bind", "socket.connect", "socket.sendto"):
        address = arguments[1]
        if isinstance(address, tuple) and address[0] not in ("127.0.0.1", "::1"):
            with open(os.environ["STRAY_ADDRESSES"], "a") as file:  # noqa: PTH123
                file.write(f"{event} {address}\n")
            raise PermissionError(f"{address} is not on loopback")


sys.addaudithook(_guard)
