"""The cluster file: its keys for each kind of cluster, and how it is read and checked."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from recoexp.config import Document, Items, Model, folder_of
from recoexp.config.models import Problem
from recoexp.errors import suggest


def _matching(pattern: str, advice: str) -> BeforeValidator:
    """Return a validator that refuses, with this advice, all but text of this pattern."""

    def check(value: Any) -> Any:
        if not isinstance(value, str) or not re.fullmatch(pattern, value):
            raise ValueError(advice)
        return value

    return BeforeValidator(check)


def _absolute_path(text: str, info: ValidationInfo) -> str:
    """Resolve a path that starts from the cluster file's folder, or from ~."""
    try:
        return str((folder_of(info) / Path(text).expanduser()).absolute())
    except RuntimeError:
        raise ValueError("there is no such home folder.") from None


def _readable(path: str) -> str:
    try:
        Path(path).open("rb").close()
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}.") from None
    return path


def _digits_as_text(value: Any) -> Any:
    """YAML reads an account such as 1234 as a number."""
    if type(value) is int:
        return str(value)
    return value


_ONE_LINE = r"[^\x00-\x1f]+"
OneLine = Annotated[str, _matching(_ONE_LINE, "give one line of text.")]
AbsolutePath = Annotated[OneLine, AfterValidator(_absolute_path)]
ReadableFile = Annotated[AbsolutePath, AfterValidator(_readable)]
# Words go into the batch system's directives, which have no common way to quote.
Word = Annotated[
    str,
    _matching(r"\w[\w.@:,+/=*-]*", "give one word, with no spaces or quotes."),
    BeforeValidator(_digits_as_text),
]
Directive = Annotated[str, _matching(f"-{_ONE_LINE}", "give one option, such as --qos=long.")]
HostName = Annotated[str, _matching(r"\w[\w.@:-]*", "give a host's name or address.")]
PythonCommand = Annotated[
    str,
    _matching(
        rf"~?/{_ONE_LINE}|\w[\w.-]*", "give a command's name, or a path that starts with / or ~/."
    ),
]
MemorySize = Annotated[
    str, _matching(r"[1-9][0-9]{0,5}(\.[0-9]+)? ?[MGT]i?B", "give a size, as in 16GB.")
]
Walltime = Annotated[
    str, _matching(r"(?!0+:00:00)[0-9]{1,4}:[0-5][0-9]:[0-5][0-9]", "give a time, as in 02:00:00.")
]
SchedulerAddress = Annotated[
    str,
    _matching(
        r"(tcp|tls)://([\w.-]+|\[[0-9a-fA-F:]+\]):[0-9]{1,5}",
        "give tls://HOST:PORT or tcp://HOST:PORT.",
    ),
]
PositiveCount = Annotated[int, Field(ge=1, le=10_000)]
Seconds = Annotated[float, Field(gt=0)]


class Cluster(Model):
    """The keys that every kind of cluster has."""

    kind: str
    wait_seconds: Seconds = 300

    def problems(self) -> Iterator[Problem]:
        """Yield the problems that the keys' types cannot express."""
        yield from ()


class LaunchedCluster(Cluster):
    """A cluster whose scheduler and nodes recoexp starts."""

    cores: PositiveCount = 1
    python: PythonCommand | None = None
    setup: list[OneLine] = []  # noqa: RUF012  (pydantic copies defaults)
    host: HostName | None = None
    port: Annotated[int, Field(ge=0, le=65535)] = 0

    def problems(self) -> Iterator[Problem]:
        if self.host and re.fullmatch(r"[0.:]+", self.host):
            yield ("host",), "give the one address at which the nodes reach this machine."


class BatchCluster(LaunchedCluster):
    """A cluster whose nodes are jobs of a batch system."""

    kind: Literal["slurm", "pbs", "sge"]
    jobs: PositiveCount
    memory: MemorySize
    walltime: Walltime
    queue: Word | None = None
    account: Word | None = None
    resources: Word | None = None
    parallel_environment: Word | None = None
    directives: list[Directive] = []  # noqa: RUF012
    folder: Annotated[AbsolutePath, Field(validate_default=True)] = "~"
    wait_seconds: Seconds = 24 * 3600

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if self.resources and self.kind == "slurm":
            yield ("resources",), "this is for pbs and sge. Use directives."
        if self.parallel_environment and self.kind != "sge":
            yield ("parallel_environment",), "this is for sge."
        if not Path(self.folder).is_dir():
            yield ("folder",), f"{self.folder} is not a folder."


class Host(Model):
    name: HostName
    cores: PositiveCount | None = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"name": value}
        return value


class SshCluster(LaunchedCluster):
    """A cluster with one node on each of a list of hosts."""

    hosts: Items[Host]
    ssh_options: list[Annotated[OneLine, BeforeValidator(_digits_as_text)]] = []  # noqa: RUF012


class TlsFiles(Model):
    ca: ReadableFile
    cert: ReadableFile
    key: ReadableFile


class ExistingCluster(Cluster):
    """A Dask cluster that is already running, and that outlives the run."""

    address: SchedulerAddress
    tls: TlsFiles | None = None

    def problems(self) -> Iterator[Problem]:
        if self.tls and not self.address.startswith("tls:"):
            yield ("address",), "with tls, the address must start with tls://."


_KINDS: dict[str, type[Cluster]] = {
    "slurm": BatchCluster,
    "pbs": BatchCluster,
    "sge": BatchCluster,
    "ssh": SshCluster,
    "scheduler": ExistingCluster,
}


def read_cluster(path: Path) -> Cluster:
    """Read a cluster file, or raise one error that lists every problem with it."""
    document = Document(path)
    kind = document.get("kind")
    if str(kind) not in _KINDS:
        complaint = f'"{kind}" is not a kind.'
        if kind is None:
            complaint = "a cluster file needs this key."
        document.complain(("kind",), f"{complaint} {suggest(str(kind), _KINDS)}")
        document.raise_problems()
    cluster = document.parse(_KINDS[kind])
    for problem in cluster.problems():
        document.complain(*problem)
    document.raise_problems()
    return cluster
