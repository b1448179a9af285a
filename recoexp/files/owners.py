"""Tags for the names of short-lived files, from which one can tell if their writer has ended."""

import hashlib
import os
import platform
import uuid

import psutil

TAG_PATTERN = "[0-9a-f]" * 32  # as a glob


def new_tag() -> str:
    """32 hexadecimal digits: 8 for this machine, 8 for this process, and 16 at random."""
    return f"{_machine()}{os.getpid():08x}{uuid.uuid4().hex[-16:]}"


def is_known_to_be_gone(tag: str) -> bool:
    """Whether the process that made `tag` has ended. False for a process on another machine."""
    if tag[:8] != _machine():
        return False
    try:
        return psutil.Process(int(tag[8:16], 16)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False


def _machine() -> str:
    return hashlib.sha256(platform.node().encode()).hexdigest()[:8]
