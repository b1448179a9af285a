"""Connecting to a scheduler: one that we start for this run alone, or an existing one."""

import ipaddress
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from distributed import Client, Security, SpecCluster
from distributed.comm import get_address_host

from recoexp.errors import ConfigError, RecoexpError, one_line
from recoexp.execution.cluster.file import ExistingCluster, LaunchedCluster, SshCluster
from recoexp.execution.cluster.security import Scheduler
from recoexp.execution.cluster.ssh import name_of_first_host
from recoexp.execution.signals import uninterrupted

log = logging.getLogger(__name__)

_SECONDS_TO_CONNECT = 30
_SECONDS_TO_CLOSE = 3


@contextmanager
def own_scheduler(cluster: LaunchedCluster) -> Iterator[Client]:
    """Start a scheduler with a new key, and yield a client of it."""
    host = _own_address(cluster)
    security = Security.temporary()
    options = {"host": host, "port": cluster.port, "protocol": "tls", "security": security}
    spec = {"cls": Scheduler, "options": options | {"dashboard": False}}
    try:
        dask_cluster = SpecCluster(scheduler=spec, security=security)
    except RuntimeError as error:
        raise ConfigError(
            f"Cannot listen at {host} ({_root_cause(error)}). "
            "Check host and port in the cluster file."
        ) from None
    with _closing(dask_cluster):
        client = _connect(dask_cluster, security, _SECONDS_TO_CONNECT)
        with _closing(client):
            yield client


@contextmanager
def existing_scheduler(cluster: ExistingCluster) -> Iterator[Client]:
    """Yield a client of the scheduler that the cluster file names."""
    if cluster.address.startswith("tcp:") and not _is_loopback(get_address_host(cluster.address)):
        log.warning("%s is not encrypted: the network can read your data.", cluster.address)
    security = _client_security(cluster)
    try:
        client = _connect(cluster.address, security, min(cluster.wait_seconds, _SECONDS_TO_CONNECT))
    except (OSError, TypeError, RuntimeError) as error:
        raise RecoexpError(
            f"{cluster.address}: cannot connect to the scheduler ({_root_cause(error)}). "
            "Check address and tls in the cluster file."
        ) from None
    with _closing(client):
        yield client


def _client_security(cluster: ExistingCluster) -> Security:
    """Take the credentials from the cluster file, or else from the user's Dask configuration."""
    if cluster.tls is not None:
        files = cluster.tls
        return Security(tls_ca_file=files.ca, tls_client_cert=files.cert, tls_client_key=files.key)
    security = Security()
    configured = security.get_tls_config_for_role("client")
    if cluster.address.startswith("tls:") and not (configured["ca_file"] and configured["cert"]):
        raise ConfigError(f"{cluster.address} needs credentials. Set tls in the cluster file.")
    return security


def _root_cause(error: BaseException) -> str:
    while error.__cause__ is not None:
        error = error.__cause__
    return one_line(error)


def _connect(scheduler: SpecCluster | str, security: Security, timeout: float) -> Client:
    return Client(scheduler, security=security, timeout=timeout, direct_to_workers=False)


@contextmanager
def _closing(resource: Client | SpecCluster) -> Iterator[None]:
    try:
        yield
    finally:
        with uninterrupted(), suppress(Exception):  # the other end may be gone
            resource.close(timeout=_SECONDS_TO_CLOSE)


def _own_address(cluster: LaunchedCluster) -> str:
    """Return the address at which the nodes can reach this machine.

    Dask's default is the address that faces the internet, which nodes can seldom reach.
    """
    if not cluster.host and isinstance(cluster, SshCluster):
        address = _address_facing_first_host(cluster)
        if address is not None:
            return address
    name = cluster.host or socket.gethostname()
    try:
        address = socket.gethostbyname(name)
    except (OSError, UnicodeError):
        raise ConfigError(
            f"{name} has no IPv4 address. Set host in the cluster file to this machine's address."
        ) from None
    if not cluster.host and _is_loopback(address):
        log.warning(
            "%s is %s, which other machines cannot reach. Set host in the cluster file.",
            name,
            address,
        )
    return address


def _address_facing_first_host(cluster: SshCluster) -> str | None:
    host = name_of_first_host(cluster)
    if host is None:
        return None
    try:
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.connect((host, 22))  # this sends nothing, and only picks a route
            return probe.getsockname()[0]
    except OSError:
        return None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
