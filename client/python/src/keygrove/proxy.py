"""Which HTTP proxy gRPC takes from the environment. It offers no way to ask."""

import base64
import ipaddress
import os
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit


@dataclass(frozen=True)
class Proxy:
    variable: str
    address: str
    # The variable that lists the hosts which are reached directly.
    exceptions: str
    headers: dict[str, str] = field(repr=False)


def _first_set(*variables: str) -> str | None:
    return next((variable for variable in variables if variable in os.environ), None)


def _covers(entry: str, host: str) -> bool:
    if "/" not in entry:
        return host.lower().endswith(entry.lower())
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    except ValueError:
        return False


def proxy_for(host: str) -> Proxy | None:
    """By the rules of gRPC's http_proxy_mapper.cc, which reads only the lower-case variables."""
    variable = _first_set("grpc_proxy", "https_proxy", "http_proxy")
    if variable is None:
        return None
    try:
        url = urlsplit(os.environ[variable])
    except ValueError:
        return None
    exceptions = _first_set("no_grpc_proxy") or "no_proxy"
    entries = filter(None, os.environ.get(exceptions, "").split(","))
    if url.scheme != "http" or not url.netloc or any(_covers(e.strip(), host) for e in entries):
        return None
    login, _, address = url.netloc.rpartition("@")
    token = base64.b64encode(unquote(login).encode()).decode()
    headers = {"Proxy-Authorization": f"Basic {token}"} if login else {}
    return Proxy(variable, address, exceptions, headers)
