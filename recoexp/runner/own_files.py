"""A stored fit of the user's method is reused only while the files that it read are unchanged.

A worker sees those files through Python's audit hook, and sends their digests with each result.
The run lists them in its store, under the digest of the method's source. If a later run finds that
one has changed, it gives the source a new digest, and so its fits get new keys. A plan therefore
never names a stale record, and `recoexp report` needs none of the files.
"""

import functools
import hashlib
import importlib.util
import inspect
import json
import os
import stat
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from recoexp.errors import ResultsError
from recoexp.execution.packing import Pickled
from recoexp.execution.tasks import Failure, Record, Success, Task, Work
from recoexp.files import publish_once
from recoexp.methods.sources import OwnSource
from recoexp.methods.sources.own import is_own
from recoexp.seeds import digest
from recoexp.studies.base import Compute, Study, Where

# The paths under which a file is looked for. See `_Folders`.
Names = tuple[str, ...]
Digests = dict[Names, str]

_ABSENT = "absent"
_CHANGED = "changed"
_IN_RESULT = "files_read"
# Besides "open", these events name a file that compiled code reads: by the path's position.
_READING_EVENTS = {"import": 1, "ctypes.dlopen": 0, "sqlite3.connect": 0}
# These hand their path to compiled code, which raises no event.
_SILENT_READERS = ("read_parquet", "read_feather", "read_orc", "read_hdf")
_WRITING_FLAGS = os.O_WRONLY | os.O_TRUNC | os.O_EXCL | os.O_APPEND
_HOME = Path(os.path.expanduser("~"))  # noqa: PTH111  (Path.home fails for a user who has none)
_NUMBA_CACHES = (".nbi", ".nbc")


class _Folders:
    """Where the user's files are looked for: beside their methods, here, and on `sys.path`.

    Files are named from these folders, so that a project can be moved, copied or shared. We cannot
    tell from which folder the code built a path, so a digest covers every file of that name.
    """

    def __init__(self, sources: list[OwnSource]) -> None:
        self.places = [place for source in sources for place in source.places]
        self._method_folders = [place.parent for place in self.places] or [Path.cwd()]
        on_path = [Path(entry).absolute() for entry in sys.path]
        self._roots = list(
            dict.fromkeys([*self._method_folders, Path.cwd(), *filter(is_own, on_path)])
        )

    def names_of(self, path: Path) -> Names:
        names = []
        around = [root for root in self._roots if path.is_relative_to(root)]
        if around:
            names.append(path.relative_to(max(around, key=lambda root: len(root.parts))))
        elif path.is_relative_to(_HOME):
            names.append("~" / path.relative_to(_HOME))
        else:
            names.append(path)
        for folder in self._method_folders:  # for a path such as ../data/weights.csv
            if folder.parts[:2] == path.parts[:2]:
                names.append(Path(os.path.relpath(path, folder)))
        return tuple(dict.fromkeys(name.as_posix() for name in names))

    def digest_of(self, names: Names) -> str:
        paths = []
        for name in names:
            if name.startswith("~/"):
                paths.append(_HOME / name.removeprefix("~/"))
            else:
                paths += [root / name for root in self._roots]
        checksums = []
        for path in dict.fromkeys(path.resolve() for path in paths if _state_of(path)):
            with suppress(OSError), path.open("rb") as file:
                checksums.append(hashlib.file_digest(file, "sha256").hexdigest())
        if not checksums:
            return _ABSENT
        return digest(*dict.fromkeys(checksums))


class OwnFiles:
    """The run's side: what its store says that the user's methods read."""

    def __init__(self, store: Path, sources: list[OwnSource]) -> None:
        """This renews the digest of each source whose files changed, so plan the fits after it."""
        self._store = store
        self._folders = _Folders(sources)
        self._digests: Digests = {}
        self._listed: set[tuple[str, Names, str]] = set()
        for source in sources:
            while changed := self._changed_files(source):
                source.digest = digest(source.digest, changed)

    def _digest_here(self, names: Names) -> str:
        """The first look counts for the whole run."""
        if names not in self._digests:
            self._digests[names] = self._folders.digest_of(names)
        return self._digests[names]

    def _changed_files(self, source: OwnSource) -> list[tuple[Names, str]]:
        changed = set()
        for path in self._store.glob(f"read-{source.digest}-*.json"):
            for names, then in _read_list(path)[1].items():
                if self._digest_here(names) != then:
                    changed.add((names, self._digest_here(names)))
        return sorted(changed)

    def accept(self, record: Record, sources: list[OwnSource], plan_id: str) -> Record:
        """List the files that a fit of these sources read, and return the record to store.

        The fit fails if its worker saw another version of a file than this run does.
        """
        if isinstance(record, Failure):
            return record
        result = dict(record.result)
        read: Digests = result.pop(_IN_RESULT)
        for source in sources:
            new = []
            for names, seen in read.items():
                # A file that only a cluster's nodes have is accepted, but the fit is not reused.
                if seen == _CHANGED or self._digest_here(names) not in (seen, _ABSENT):
                    return Failure(
                        record.key,
                        f"{names[0]} changed while the study ran, or its worker has another copy "
                        "of it. Run the study again once that is settled.",
                    )
                if (source.digest, names, seen) not in self._listed:
                    new.append((names, seen))
            if new:
                content = {"plan": plan_id, "files": new}
                path = self._store / f"read-{source.digest}-{digest(content)}.json"
                publish_once(path, json.dumps(content).encode())
                self._listed.update((source.digest, names, seen) for names, seen in new)
        return Success(record.key, result)


def refuse_mixed_fits(store: Path, plan_id: str) -> None:
    """Refuse a plan whose shards saw different versions of a file."""
    lists = [(path.name.split("-")[1], *_read_list(path)) for path in store.glob("read-*-*.json")]
    sources = {source for source, plan, _ in lists if plan == plan_id}
    first_seen: dict[tuple[str, Names], str] = {}
    for source, _, read in lists:
        for names, seen in read.items():
            if source in sources and first_seen.setdefault((source, names), seen) != seen:
                raise ResultsError(
                    f"{store.parent}: its fits were computed with different versions of "
                    f"{names[0]}. `recoexp run` computes them again."
                )


def _read_list(path: Path) -> tuple[str, Digests]:
    """The plan for which the list was written, and its files. A damaged one counts as a change."""
    try:
        content = json.loads(path.read_bytes())
        if path.stem.endswith(digest(content)):
            return content["plan"], {tuple(names): seen for names, seen in content["files"]}
    except (ValueError, KeyError, TypeError):
        pass
    return "", {(path.name,): _CHANGED}


class WatchedWork:
    """A study's work, which adds to each result the user's files that its worker has read so far.

    Those of earlier fits count too, as a module or a cache may still hold what was in them.
    """

    def __init__(self, pickled_work: Pickled, sources: list[OwnSource]) -> None:
        self._pickled_work = pickled_work  # unpickling it can run the user's code
        self._sources = sources

    def import_methods(self) -> None:
        import pandas as pd  # here, as a run with only built-in methods starts sooner without it

        self._watcher = _Watcher(_Folders(self._sources))
        sys.addaudithook(self._watcher.notice)
        for name in _SILENT_READERS:  # in our own worker, and before the user's code imports them
            setattr(pd, name, self._watcher.watching(getattr(pd, name)))
        self._work: Work = self._pickled_work.load()
        self._work.import_methods()

    def start(self, where: Where) -> Compute:
        compute = self._work.start(where)
        return lambda fit: compute(fit) | {_IN_RESULT: self._watcher.digests()}


@dataclass(frozen=True)
class Preparation:
    """`Study.prepare` as work for a worker, for a study that fits the user's method there."""

    study: Study[Any]
    store: Path
    tasks: list[Task]

    def import_methods(self) -> None:
        pass

    def start(self, where: Where) -> Compute:
        return lambda fit: {"work": Pickled.of(self.study.prepare(self.store, self.tasks, 1))}


class _Watcher:
    """A worker's audit hook. Files are hashed after a fit, so that this is not in its run time."""

    def __init__(self, folders: _Folders) -> None:
        self._folders = folders
        self._opened: dict[Path, object] = {}  # since the last fit, each with its state then
        self._written: set[Path] = set()
        self._read: dict[Path, tuple[object, Names, str]] = {}  # the state, names and digest
        self._hashing_thread: int | None = None

    def notice(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            self._note(arguments[0], is_written=bool(arguments[2] & _WRITING_FLAGS))
        elif event in ("os.rename", "os.link"):
            self._note(arguments[1], is_written=True)
        elif event == "sqlite3.connect" and str(arguments[0]).startswith("file:"):
            self._note(unquote(urlsplit(arguments[0]).path), is_written=False)
        elif event in _READING_EVENTS:
            self._note(arguments[_READING_EVENTS[event]], is_written=False)

    def watching(self, reader: Callable[..., Any]) -> Callable[..., Any]:
        """The reader of pandas, which now notes the file, or the folder of parts, that it reads."""

        @functools.wraps(reader)
        def read(*arguments: Any, **keywords: Any) -> Any:
            file = arguments[0] if arguments else keywords.get("path", keywords.get("path_or_buf"))
            if isinstance(file, str | os.PathLike):
                path = Path(file).expanduser()
                for each in [path, *path.rglob("*")]:
                    self._note(each, is_written=False)
            return reader(*arguments, **keywords)

        return read

    def _note(self, file: Any, *, is_written: bool) -> None:
        is_ours = self._hashing_thread == threading.get_ident()
        if is_ours or not isinstance(file, str | bytes | os.PathLike):
            return
        path = Path(os.fsdecode(file)).absolute()
        if ".." in path.parts:
            path = path.parent.resolve() / path.name
        source = _source_of_bytecode(path)
        if path.suffix in _NUMBA_CACHES or not self._is_watched(source or path):
            return
        if is_written:
            self._written.add(path)
        elif source:
            # Python trusts its cached bytecode after a quick edit that keeps the source's size.
            # This error makes it read the source.
            raise FileNotFoundError(path)
        elif path.exists() and not path.is_file():
            return  # a folder or a device. An absent file is noted, as it may appear.
        elif not self._is_read_in_passing(path):
            self._opened.setdefault(path, _state_of(path))

    def _is_read_in_passing(self, path: Path) -> bool:
        """Whether a warning quotes a line of it, or a library that is being imported reads it."""
        for frame, _ in traceback.walk_stack(inspect.currentframe()):
            module = frame.f_globals.get("__name__")
            if module == "linecache" and path.suffix == ".py":
                return True
            if frame.f_code.co_name == "<module>" and module != "__main__":
                is_library = not self._is_watched(Path(frame.f_code.co_filename))
                return is_library and path.suffix != ".py"
        return False

    def _is_watched(self, path: Path) -> bool:
        return is_own(path) or any(path.is_relative_to(place) for place in self._folders.places)

    def digests(self) -> Digests:
        """Of all files that were read, but not those that the method wrote or has deleted."""
        opened, self._opened = self._opened, {}
        self._hashing_thread = threading.get_ident()
        try:
            for path, state in opened.items():
                is_deleted = state is not None and _state_of(path) is None
                if path not in self._written and not is_deleted:
                    self._hash(path, state)
        finally:
            self._hashing_thread = None
        return {names: seen for _, names, seen in self._read.values()}

    def _hash(self, path: Path, state: object) -> None:
        earlier = self._read.get(path)
        if earlier and earlier[0] == state:
            return
        names = self._folders.names_of(path)
        seen = self._folders.digest_of(names)
        if _state_of(path) != state or (earlier and earlier[2] != seen):
            seen = _CHANGED
        self._read[path] = state, names, seen


def _source_of_bytecode(path: Path) -> Path | None:
    if path.suffix == ".pyc":
        with suppress(ValueError):  # it is not in a cache, so it is a module in its own right
            return Path(importlib.util.source_from_cache(str(path)))
    return None


def _state_of(path: Path) -> tuple[int, ...] | None:
    """What changes when a file does. It is None if there is no regular file."""
    try:
        facts = path.stat()
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(facts.st_mode):
        return None
    return facts.st_ino, facts.st_size, facts.st_mtime_ns
