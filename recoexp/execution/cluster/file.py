"""The cluster file."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from recoexp.config import Document, Items, Model, folder_of
from recoexp.config.models import Problem
from recoexp.errors import suggest


def _like(pattern: str, advice: str) -> BeforeValidator:
    def check(value: Any) -> Any:
        if not isinstance(value, str) or not re.fullmatch(pattern, value):
            raise ValueError(advice)
        return value

    return BeforeValidator(check)


def _located(text: str, info: ValidationInfo) -> str:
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
    return str(value) if type(value) is int else value


_LINE = r"[^\x00-\x1f]+"
Line = Annotated[str, _like(_LINE, "give one line of text.")]
Location = Annotated[Line, AfterValidator(_located)]
File = Annotated[Location, AfterValidator(_readable)]
# These go into the batch system's directives, which have no common way to quote.
Word = Annotated[
    str,
    _like(r"\w[\w.@:,+/=*-]*", "give one word, with no spaces or quotes."),
    BeforeValidator(_digits_as_text),
]
Directive = Annotated[str, _like(f"-{_LINE}", "give one option, such as --qos=long.")]
Machine = Annotated[str, _like(r"\w[\w.@:-]*", "give a host's name or address.")]
Python = Annotated[
    str,
    _like(rf"~?/{_LINE}|\w[\w.-]*", "give a command's name, or a path that starts with / or ~/."),
]
Memory = Annotated[str, _like(r"[1-9][0-9]{0,5}(\.[0-9]+)? ?[MGT]i?B", "give a size, as in 16GB.")]
Walltime = Annotated[
    str, _like(r"(?!0+:00:00)[0-9]{1,4}:[0-5][0-9]:[0-5][0-9]", "give a time, as in 02:00:00.")
]
Address = Annotated[
    str,
    _like(
        r"(tcp|tls)://([\w.-]+|\[[0-9a-fA-F:]+\]):[0-9]{1,5}",
        "give tls://HOST:PORT or tcp://HOST:PORT.",
    ),
]
Number = Annotated[int, Field(ge=1, le=10_000)]
Seconds = Annotated[float, Field(gt=0)]


class Cluster(Model):
    kind: str
    wait_seconds: Seconds = 300

    def problems(self) -> Iterator[Problem]:
        """Those that lie between keys."""
        yield from ()


class Started(Cluster):
    """A cluster whose scheduler and nodes recoexp starts."""

    cores: Number = 1
    python: Python | None = None
    setup: list[Line] = []  # noqa: RUF012  (pydantic copies defaults)
    host: Machine | None = None
    port: Annotated[int, Field(ge=0, le=65535)] = 0

    def problems(self) -> Iterator[Problem]:
        if self.host and re.fullmatch(r"[0.:]+", self.host):
            yield ("host",), "give the one address at which the nodes reach this machine."


class Batch(Started):
    kind: Literal["slurm", "pbs", "sge"]
    jobs: Number
    memory: Memory
    walltime: Walltime
    queue: Word | None = None
    account: Word | None = None
    resources: Word | None = None
    parallel_environment: Word | None = None
    directives: list[Directive] = []  # noqa: RUF012
    folder: Annotated[Location, Field(validate_default=True)] = "~"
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
    name: Machine
    cores: Number | None = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value


class Ssh(Started):
    hosts: Items[Host]
    ssh_options: list[Annotated[Line, BeforeValidator(_digits_as_text)]] = []  # noqa: RUF012


class Tls(Model):
    ca: File
    cert: File
    key: File


class Existing(Cluster):
    """Someone else's scheduler."""

    address: Address
    tls: Tls | None = None

    def problems(self) -> Iterator[Problem]:
        if self.tls and not self.address.startswith("tls:"):
            yield ("address",), "with tls, the address must start with tls://."


_KINDS: dict[str, type[Cluster]] = {
    **dict.fromkeys(("slurm", "pbs", "sge"), Batch),
    "ssh": Ssh,
    "scheduler": Existing,
}


def read_cluster(path: Path) -> Cluster:
    """Raises one error that holds every problem with the file."""
    document = Document(path)
    kind = document.get("kind")
    if str(kind) not in _KINDS:
        what = "a cluster file needs this key." if kind is None else f'"{kind}" is not a kind.'
        document.complain(("kind",), f"{what} {suggest(str(kind), _KINDS)}")
        document.raise_problems()
    cluster = document.parse(_KINDS[kind])
    for problem in cluster.problems():
        document.complain(*problem)
    document.raise_problems()
    return cluster
