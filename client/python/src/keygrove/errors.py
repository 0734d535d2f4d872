"""What a call can raise."""

import grpc


class KeygroveError(Exception):
    """Any failure of a call."""


class InvalidRequestError(KeygroveError):
    """The request is wrong, and would fail again."""


class NotFoundError(KeygroveError):
    """This caller has no such operation."""


class RefusedError(KeygroveError):
    """The caller's identity or the server's policy does not allow it."""


class LimitError(RefusedError):
    """A quota or a limit is reached; a later try may work."""


class UnavailableError(KeygroveError):
    """The server or a back end cannot be reached."""


class CertificateError(RefusedError, UnavailableError):
    """The TLS handshake failed over a certificate, and a later try would fail too.

    It is also an UnavailableError, so that callers who catch only that still catch it.
    """


class DeadlineError(KeygroveError):
    """The call's time ran out, or its operation's did. The server may still have acted on it."""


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
