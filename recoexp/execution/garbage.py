"""Less garbage collection, for processes that are ours: the command, and its workers."""

import atexit
import gc


def collect_seldom() -> None:
    """Imports and records make millions of lasting objects, which each collection walks again."""
    gc.set_threshold(200_000, 20, 100)
    atexit.register(gc.freeze)  # Python would walk them all several more times as it exits
