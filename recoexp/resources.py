"""How much memory this process may use."""

from pathlib import Path

import psutil

from recoexp.errors import TooLargeError

_ALWAYS_FITS = 100e6


def require_memory(size: float, what: str, advice: str) -> None:
    """Refuse `what`, before it allocates, if its `size` in bytes is more than is free."""
    if size > _ALWAYS_FITS and size > (free := free_memory()):
        raise TooLargeError(
            f"{what} needs about {size / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB is free. {advice}"
        )


def free_memory() -> int:
    """Bytes that the machine has free, or fewer under a batch job's or a container's limit."""
    used = psutil.Process().memory_info().rss
    return min([psutil.virtual_memory().available, *(limit - used for limit in _cgroup_limits())])


def _cgroup_limits() -> list[int]:
    membership = Path("/proc/self/cgroup")
    limits = []
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        file = "memory.limit_in_bytes" if controllers else "memory.max"  # cgroups v1, v2
        for folder in (group, *group.parents):
            path = Path("/sys/fs/cgroup", controllers, folder, file)
            if path.exists() and (text := path.read_text().strip()).isdigit():
                limits.append(int(text))
    return limits
