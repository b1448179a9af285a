"""Dask servers that accept only TLS connections from holders of this run's key, and no HTTP."""

import json
from dataclasses import dataclass, field
from typing import Any, Self

import distributed

# Settings that the user's own Dask configuration must not change.
DASK_SETTINGS: dict[str, Any] = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.scheduler.idle-timeout": None,
    "distributed.scheduler.no-workers-timeout": None,
    "distributed.scheduler.contact-address": None,
    "distributed.scheduler.work-stealing": True,  # or a late node could stay idle
    "distributed.worker.profile.enabled": False,
    "distributed.worker.use-file-locking": False,  # a shared disk may have no locks
}


class _WithoutHttp:
    """Keeps a server from opening an HTTP port, which Dask does even with no dashboard."""

    def start_http_server(self, *_: Any, **__: Any) -> None:
        pass


class Scheduler(_WithoutHttp, distributed.Scheduler):
    pass


class Node(_WithoutHttp, distributed.Worker):
    pass


@dataclass(frozen=True)
class Ticket:
    """The address and the key that a node needs to join. It reads them from standard input."""

    address: str
    certificate: str
    key: str = field(repr=False)

    @classmethod
    def of(cls, address: str, security: distributed.Security) -> Self:
        tls = security.get_tls_config_for_role("worker")
        return cls(address, tls["cert"], tls["key"])

    @classmethod
    def from_line(cls, line: str) -> Self:
        return cls(**json.loads(line))

    def to_line(self) -> bytes:
        return f"{json.dumps(vars(self))}\n".encode()

    def security(self) -> distributed.Security:
        return distributed.Security(
            require_encryption=True,
            tls_ca_file=self.certificate,
            tls_worker_cert=self.certificate,
            tls_worker_key=self.key,
        )
