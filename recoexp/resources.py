"""How much memory this process may use."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from recoexp.errors import TooLargeError

_ALWAYS_FITS = 100e6
_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


class _CgroupNames(NamedTuple):
    """What one version of Linux's control groups calls its memory figures."""

    limit_file: str
    usage_file: str
    # The lines of memory.stat that count cache. "cache" and "file" would count tmpfs too.
    cache_lines: tuple[str, ...]


_VERSION_1 = _CgroupNames(
    "memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")
)
_VERSION_2 = _CgroupNames(
    "memory.max", "memory.current", ("active_file", "inactive_file", "slab_reclaimable")
)


def require_memory(size: float, what: str, advice: str) -> None:
    """Raise an error if the step called `what` needs more bytes than are free."""
    if size <= _ALWAYS_FITS:
        return
    free = free_memory()
    if size > free:
        raise TooLargeError(
            f"{what} needs about {size / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB is free. {advice}"
        )


def free_memory() -> int:
    """Bytes that this process can still take."""
    free, limit = free_in_machine(), address_limit()
    if limit is None:
        return free
    return min(free, max(0, limit - psutil.Process().memory_info().vms))


def free_in_machine() -> int:
    """Bytes that are free for all our processes, or fewer under a job's or container's limit."""
    return min([psutil.virtual_memory().available, *_free_in_cgroups()])


def address_limit() -> int | None:
    """The bytes that `ulimit -v` allows each process, if it is set. Linux enforces it."""
    if sys.platform == "linux":
        limit: int = psutil.Process().rlimit(psutil.RLIMIT_AS)[0]
        if limit != psutil.RLIM_INFINITY:
            return limit
    return None


def _free_in_cgroups() -> Iterator[int]:
    """The free bytes of each cgroup that has a limit, from this process's own up to the root."""
    for line in _read(_MEMBERSHIP).splitlines():
        _, controllers, name = line.split(":", 2)
        version = _VERSION_1 if controllers else _VERSION_2
        group = Path(name.lstrip("/"))
        for ancestor in (group, *group.parents):
            folder = _CGROUPS / controllers / ancestor
            limit = _read(folder / version.limit_file)
            if limit.isdigit():
                yield max(0, int(limit) - _used(folder, version))


def _used(folder: Path, version: _CgroupNames) -> int:
    """The bytes that the group's processes use, without the cache that the kernel can drop."""
    usage = int(_read(folder / version.usage_file) or 0)
    counters = dict(line.split() for line in _read(folder / "memory.stat").splitlines())
    cache = sum(int(counters.get(name, 0)) for name in version.cache_lines)
    return max(0, usage - cache)


def _read(path: Path) -> str:
    """A file's text, or "" if there is no such file, as on Windows and macOS."""
    try:
        return path.read_text("utf-8", "surrogateescape").strip()
    except OSError:
        return ""
