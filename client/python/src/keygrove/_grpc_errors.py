"""Turns gRPC's failures into this package's errors."""

import os
import re

import grpc

from keygrove.errors import (
    CertificateError,
    DeadlineError,
    InvalidRequestError,
    KeygroveError,
    LimitError,
    NotFoundError,
    RefusedError,
    UnavailableError,
)

_BY_CODE: dict[grpc.StatusCode, type[KeygroveError]] = {
    grpc.StatusCode.INVALID_ARGUMENT: InvalidRequestError,
    grpc.StatusCode.ALREADY_EXISTS: InvalidRequestError,
    grpc.StatusCode.FAILED_PRECONDITION: InvalidRequestError,
    grpc.StatusCode.NOT_FOUND: NotFoundError,
    grpc.StatusCode.UNAUTHENTICATED: RefusedError,
    grpc.StatusCode.PERMISSION_DENIED: RefusedError,
    grpc.StatusCode.RESOURCE_EXHAUSTED: LimitError,
    grpc.StatusCode.UNAVAILABLE: UnavailableError,
    grpc.StatusCode.DEADLINE_EXCEEDED: DeadlineError,
}


def plain_error(error: grpc.RpcError) -> KeygroveError:
    return _BY_CODE.get(error.code(), KeygroveError)(error.details())


# In TLS 1.3 a server judges the client after the client's handshake is done, and then hangs up.
_HUNG_UP = "^failed to connect(?!.*(andshake|remote host)).*(Socket closed|by peer|Broken pipe)"

# gRPC gives a refused certificate the status of a server that is down, and the cause only in words.
# The tests hold these against the real library.
_CERTIFICATE_FAULTS = {
    "CERTIFICATE_VERIFY_FAILED": "this identity does not trust the server's certificate",
    "Hostname Verification Check failed": "the server's certificate has a hostname mismatch",
    "Failed to create security handshaker": "this identity's files are damaged, or client.crt and "
    "client.key are not a certificate and its unencrypted key",
    _HUNG_UP: "the server does not accept this identity's certificate; it may have expired, or be "
    "from another authority",
}


def connection_error(server: str, error: UnavailableError) -> KeygroveError:
    """Says what gRPC's text means, and names any proxy variable, but not its value."""
    for pattern, cause in _CERTIFICATE_FAULTS.items():
        if re.search(pattern, str(error)):
            return CertificateError(f"{server}: {cause} ({error})")
    proxies = [name for name in ("grpc_proxy", "https_proxy", "http_proxy") if name in os.environ]
    if not proxies:
        return error
    return UnavailableError(
        f"{server}: {error}; a proxy is set in {' and '.join(proxies)}, and is used unless "
        "no_proxy lists the host"
    )
