"""Dask servers that speak only TLS, only to holders of this run's key, and no HTTP."""

import json
from dataclasses import dataclass, field
from typing import Any, Self

import distributed

# Settings that the user's own Dask configuration must not change.
SETTINGS: dict[str, Any] = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.scheduler.idle-timeout": None,
    "distributed.scheduler.no-workers-timeout": None,
    "distributed.scheduler.contact-address": None,
    "distributed.worker.profile.enabled": False,
}


class _WithoutHttp:
    """Dask has no switch for this: with no dashboard and no routes, it still opens a port."""

    def start_http_server(self, *_: Any, **__: Any) -> None:
        pass


class Scheduler(_WithoutHttp, distributed.Scheduler):
    pass


class Node(_WithoutHttp, distributed.Worker):
    pass


@dataclass(frozen=True)
class Ticket:
    """All that a node needs to join. It travels on standard input, as one line."""

    address: str
    certificate: str
    key: str = field(repr=False)

    @classmethod
    def of(cls, address: str, security: distributed.Security) -> Self:
        own = security.get_tls_config_for_role("worker")
        return cls(address, own["cert"], own["key"])

    def line(self) -> bytes:
        return f"{json.dumps(vars(self))}\n".encode()

    def security(self) -> distributed.Security:
        return distributed.Security(
            require_encryption=True,
            tls_ca_file=self.certificate,
            tls_worker_cert=self.certificate,
            tls_worker_key=self.key,
        )
