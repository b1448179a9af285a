"""One plan at a time in a result folder, however many processes work on it.

Each process keeps an empty file in the folder's store, and touches it now and then. Unlike a lock,
this works on every shared disk, and nothing has to be unlocked after a crash.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recoexp.errors import ResultsError
from recoexp.files import STORE, refuse_links
from recoexp.files.atomic import TAG_PATTERN, TEMPORARY_FILES, is_known_to_be_gone, new_tag, writing

NO_PLAN = "none"  # for drawing again from the tables alone
SUBFOLDERS = (STORE, f"{STORE}/cache", "figures", "tables")  # in which a study writes and deletes
_SECONDS_BETWEEN_TOUCHES = 10
_SECONDS_UNTIL_ABANDONED = 120


@contextmanager
def claim(folder: Path, plan_id: str) -> Iterator[None]:
    """Work in `folder`, unless a process with another plan is at work there."""
    refuse_links(folder, SUBFOLDERS)
    own = folder / STORE / f"running-{plan_id}-{new_tag()}"
    with writing(own):
        own.parent.mkdir(parents=True, exist_ok=True)
        own.touch()
    finished = threading.Event()
    toucher = threading.Thread(target=_keep_touching, args=(own, finished), daemon=True)
    toucher.start()
    try:
        # Our file is made before we look, so two that start together cannot both go on.
        if _other_plans_at_work(own) - {plan_id}:
            raise ResultsError(
                f"{folder}: another study is running in this folder, or this one with other "
                "settings, data or versions. Wait for it, stop it, or choose another folder with "
                "--out. If it was killed on another machine, the folder is free in two minutes."
            )
        _remove_temporary_files(folder, own)
        yield
    finally:
        finished.set()
        toucher.join()
        with suppress(OSError):
            own.unlink()


def _keep_touching(own: Path, finished: threading.Event) -> None:
    while not finished.wait(_SECONDS_BETWEEN_TOUCHES):
        with suppress(OSError):
            own.touch()


def _other_plans_at_work(own: Path) -> set[str]:
    """The IDs of the plans that other processes work on. This removes dead processes' claims."""
    now = own.stat().st_mtime  # the disk's clock, as machines' clocks can differ
    plans = set()
    for path in own.parent.glob(f"running-*-{TAG_PATTERN}"):
        _, plan_id, tag = path.name.rsplit("-", 2)
        with suppress(FileNotFoundError):
            if is_known_to_be_gone(tag) or now - path.stat().st_mtime > _SECONDS_UNTIL_ABANDONED:
                with suppress(PermissionError):
                    path.unlink()
            elif path != own:
                plans.add(plan_id)
    return plans


def _remove_temporary_files(folder: Path, own: Path) -> None:
    """Remove what killed processes left, unless another process is at work and may be using it."""
    places = [folder, *(folder / name for name in SUBFOLDERS)]
    found = [path for place in places for path in place.glob(TEMPORARY_FILES)]
    if found and not _other_plans_at_work(own):
        for path in found:
            with suppress(OSError):
                path.unlink()
