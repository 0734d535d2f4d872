"""Finds out why a connection failed.

gRPC gives a refused certificate and a failing proxy the status of a server that is down, and names
only the last address that it tried. So this makes one more handshake, with Python's own TLS.
"""

import http.client
import os
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from keygrove.errors import CertificateError, KeygroveError, UnavailableError
from keygrove.identity import Identity
from keygrove.proxy import proxy_for

_PATIENCE_SECONDS = 3


@contextmanager
def _pipe_with(content: bytes) -> Iterator[str]:
    """The ssl module loads a key only from a path, and a temporary file would outlast a crash."""
    reader, writer = os.pipe()

    def write() -> None:
        with suppress(BrokenPipeError), os.fdopen(writer, "wb") as pipe:
            pipe.write(content)

    threading.Thread(target=write, daemon=True).start()
    try:
        yield f"/dev/fd/{reader}"
    finally:
        os.close(reader)


def _context_of(identity: Identity) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_alpn_protocols(["h2"])
    try:
        context.load_verify_locations(cadata=identity.authorities.decode("ascii", errors="ignore"))
    except (ssl.SSLError, ValueError):
        message = f"{identity.folder / 'ca.crt'} holds no certificate, or a damaged one"
        raise CertificateError(message) from None
    try:
        with _pipe_with(identity.chain) as chain, _pipe_with(identity.key) as key:
            context.load_cert_chain(chain, key, password=b"")
    except FileNotFoundError:  # This system has no /dev/fd, which is no fault of the identity.
        raise
    except OSError:  # On a pipe, the module may report a stale errno in place of its SSLError.
        raise CertificateError(
            f"{identity.folder}: client.crt and client.key are not a certificate and its "
            "unencrypted key"
        ) from None
    return context


def _shake_hands(connection: http.client.HTTPSConnection, server: str) -> None:
    try:
        connection.connect()
    except ssl.SSLCertVerificationError as error:
        raise CertificateError(
            f"{server}: this identity does not trust the server's certificate: "
            f"{error.verify_message}"
        ) from None
    # In TLS 1.3 a server judges the client after the client's handshake is done. It then either
    # hangs up, or sends its HTTP/2 settings.
    try:
        accepted = connection.sock.recv(1) != b""
    except (ssl.SSLError, ConnectionError):
        accepted = False
    if not accepted:
        raise CertificateError(
            f"{server}: the server does not accept this identity's certificate; it may have "
            "expired, or be from another authority"
        )


def find_cause(server: str, identity: Identity) -> KeygroveError | None:
    """The error to raise, if a certificate or a proxy is to blame."""
    try:
        url = urlsplit(f"//{server.removeprefix('dns:///')}")
        host, port = url.hostname, url.port
    except ValueError:
        return None
    if host is None or port is None:
        return None
    proxy = proxy_for(host)
    try:
        connection = http.client.HTTPSConnection(
            url.netloc if proxy is None else proxy.address,
            timeout=_PATIENCE_SECONDS,
            context=_context_of(identity),
        )
        if proxy is not None:
            connection.set_tunnel(host, port, proxy.headers)
        try:
            _shake_hands(connection, server)
        finally:
            connection.close()
    except CertificateError as error:
        return error
    except (OSError, http.client.HTTPException) as error:
        if proxy is not None:
            return UnavailableError(
                f"{server}: cannot connect through the proxy {proxy.address}, which "
                f"{proxy.variable} names: {error}; to connect directly, add {host} to "
                f"{proxy.exceptions}"
            )
    return None
