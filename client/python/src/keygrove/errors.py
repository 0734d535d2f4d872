"""What a call can raise."""

from collections.abc import Iterator
from contextlib import contextmanager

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
    """The server or a back end cannot be reached, or the TLS handshake failed."""


_BY_CODE: dict[grpc.StatusCode, type[KeygroveError]] = {
    grpc.StatusCode.INVALID_ARGUMENT: InvalidRequestError,
    grpc.StatusCode.ALREADY_EXISTS: InvalidRequestError,
    grpc.StatusCode.FAILED_PRECONDITION: InvalidRequestError,
    grpc.StatusCode.NOT_FOUND: NotFoundError,
    grpc.StatusCode.UNAUTHENTICATED: RefusedError,
    grpc.StatusCode.PERMISSION_DENIED: RefusedError,
    grpc.StatusCode.RESOURCE_EXHAUSTED: LimitError,
    grpc.StatusCode.UNAVAILABLE: UnavailableError,
}


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        raise _BY_CODE.get(error.code(), KeygroveError)(error.details()) from None
