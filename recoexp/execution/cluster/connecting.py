"""A client of a scheduler: one that we start for this run alone, or someone else's."""

import ipaddress
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client, Security, SpecCluster
from distributed.comm import get_address_host

from recoexp.errors import ConfigError, RecoexpError, one_line
from recoexp.execution.cluster.file import Existing, Ssh, Started
from recoexp.execution.cluster.private import Scheduler
from recoexp.execution.cluster.ssh import first_host
from recoexp.execution.signals import uninterrupted

log = logging.getLogger(__name__)

_SECONDS_TO_CONNECT = 30
_SECONDS_TO_CLOSE = 3


@contextmanager
def own_scheduler(cluster: Started) -> Iterator[Client]:
    host, security = _own_address(cluster), Security.temporary()
    options = {"host": host, "port": cluster.port, "protocol": "tls", "security": security}
    spec = {"cls": Scheduler, "options": options | {"dashboard": False}}
    try:
        dask = SpecCluster(scheduler=spec, security=security)
    except RuntimeError as error:
        raise ConfigError(
            f"Cannot listen at {host} ({_root(error)}). Check host and port in the cluster file."
        ) from None
    with _closing(dask), _closing(_client(dask, security, _SECONDS_TO_CONNECT)) as client:
        yield client


@contextmanager
def existing_scheduler(cluster: Existing) -> Iterator[Client]:
    """Without `tls`, the credentials are those of the user's own Dask configuration."""
    if cluster.address.startswith("tcp:") and not _is_loopback(get_address_host(cluster.address)):
        log.warning("%s is not encrypted: the network can read your data.", cluster.address)
    security = Security()
    if tls := cluster.tls:
        security = Security(tls_ca_file=tls.ca, tls_client_cert=tls.cert, tls_client_key=tls.key)
    own = security.get_tls_config_for_role("client")
    if cluster.address.startswith("tls:") and not (own["ca_file"] and own["cert"]):
        raise ConfigError(f"{cluster.address} needs credentials. Set tls in the cluster file.")
    try:
        client = _client(cluster.address, security, min(cluster.wait_seconds, _SECONDS_TO_CONNECT))
    except (OSError, TypeError, RuntimeError) as error:
        raise RecoexpError(
            f"{cluster.address}: cannot connect to the scheduler ({_root(error)}). "
            "Check address and tls in the cluster file."
        ) from None
    with _closing(client):
        yield client


def _root(error: BaseException) -> str:
    return _root(error.__cause__) if error.__cause__ else one_line(error)


def _client(scheduler: Any, security: Security, timeout: float) -> Client:
    """One that failed to connect is closed here, or it would print a traceback as Python exits."""
    client = Client.__new__(Client)
    try:
        Client.__init__(
            client,
            scheduler,
            security=security,
            timeout=timeout,
            set_as_default=False,
            direct_to_workers=False,
        )
    except BaseException:
        _close(client)
        raise
    return client


@contextmanager
def _closing(server: Any) -> Iterator[Any]:
    try:
        yield server
    finally:
        _close(server)


def _close(server: Any) -> None:
    with uninterrupted(), suppress(Exception):  # it may be half open, or its peer gone
        server.close(timeout=_SECONDS_TO_CLOSE)


def _own_address(cluster: Started) -> str:
    """Left to itself, Dask takes the address that faces the internet, which nodes seldom reach."""
    if not cluster.host and isinstance(cluster, Ssh) and (peer := first_host(cluster)):
        with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.connect((peer, 22))  # this sends nothing, and only picks a route
            return probe.getsockname()[0]
    name = cluster.host or socket.gethostname()
    try:
        address = socket.gethostbyname(name)
    except (OSError, UnicodeError):
        raise ConfigError(
            f"{name} has no IPv4 address. Set host in the cluster file to this machine's address."
        ) from None
    if not cluster.host and _is_loopback(address):
        log.warning("%s is %s, which other machines cannot reach. Set host.", name, address)
    return address


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
