"""Protecting a step, such as cleaning up, from being cut short by Ctrl-C."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# The signals that ask a program to stop. Windows has no SIGHUP.
STOPPING = [signal.SIGINT, signal.SIGTERM]
if hasattr(signal, "SIGHUP"):
    STOPPING.append(signal.SIGHUP)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Delay any signal to stop until the block has ended, and then restore the handlers."""
    if threading.current_thread() is not threading.main_thread():
        yield  # signals interrupt only the main thread
        return
    received: list[int] = []
    previous_handlers = {}
    for number in STOPPING:
        # None stands for a handler that was set outside Python, which could not be restored.
        if signal.getsignal(number) is not None:
            previous_handlers[number] = signal.signal(number, lambda sent, _: received.append(sent))
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
