"""The calls of keygrove.v1.KeyService."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any

import grpc

from keygrove import messages
from keygrove._grpc_errors import connection_error, plain_error
from keygrove.errors import InvalidRequestError, UnavailableError
from keygrove.identity import Identity
from keygrove.model import (
    Device,
    Estimate,
    Key,
    KeySpec,
    Operation,
    ParameterSet,
    Progress,
    Quota,
    StrPath,
)

# A server hangs up on a client that pings more often than every ten seconds.
_PING_MILLISECONDS = 15_000

_OPTIONS = (
    # One key with the largest state.
    ("grpc.max_receive_message_length", 64 << 20),
    # A server that has vanished in the middle of a call is noticed after two such intervals.
    ("grpc.keepalive_time_ms", _PING_MILLISECONDS),
    ("grpc.keepalive_timeout_ms", _PING_MILLISECONDS),
    ("grpc.http2.ping_timeout_ms", _PING_MILLISECONDS),
    # A stream's caller sends no data, and by default its pings would stop after the second.
    ("grpc.http2.max_pings_without_data", 0),
    # One that has restarted is found again soon, and by each client for itself.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),
)

OnProgress = Callable[[Progress], object]


class Client:
    """A connection to "HOST:PORT" or "unix:PATH". Thread-safe.

    A network server needs `identity`, the folder that `keygroved add-caller` made.

    Each call with a single answer raises DeadlineError after `timeout` seconds, unless that is
    None. A stream may rightly last for days, so only its own `timeout` limits it.
    """

    def __init__(
        self, server: str, identity: StrPath | None = None, *, timeout: float | None = 60
    ) -> None:
        self._server = server
        self._timeout = timeout
        self._uses_tls = not server.startswith("unix:")
        if not self._uses_tls:
            self._channel = grpc.insecure_channel(server, _OPTIONS)
        elif identity is None:
            raise InvalidRequestError("a network server needs an identity")
        else:
            own = Identity.read(identity)
            credentials = grpc.ssl_channel_credentials(own.authorities, own.key, own.chain)
            self._channel = grpc.secure_channel(server, credentials, _OPTIONS)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def estimate(self, spec: KeySpec) -> Estimate:
        return messages.to_estimate(self._call("Estimate", spec=messages.spec_fields(spec)))

    def generate(
        self, spec: KeySpec, on_progress: OnProgress | None = None, *, timeout: float | None = None
    ) -> Generator[Key, None, None]:
        """Yields keys as they are made. Closing the generator, or its timeout, stops the work.

        A key that is lost on the way is gone. `submit` makes keys that wait.
        """
        return self._keys("Generate", on_progress, timeout, spec=messages.spec_fields(spec))

    def submit(self, spec: KeySpec, request_id: str) -> Operation:
        """Starts an operation, or finds the one that this request id has started."""
        fields = messages.spec_fields(spec)
        return messages.to_operation(self._call("Submit", spec=fields, request_id=request_id))

    def watch(
        self, operation_id: str, *, timeout: float | None = None
    ) -> Generator[Operation, None, None]:
        """Yields the operation's state until it no longer runs."""
        for state in self._stream("Watch", timeout, operation_id=operation_id):
            yield messages.to_operation(state)

    def fetch(
        self,
        operation_id: str,
        on_progress: OnProgress | None = None,
        *,
        timeout: float | None = None,
    ) -> Generator[Key, None, None]:
        """Yields the keys not yet acknowledged, until the last one or a full window of them."""
        return self._keys("Fetch", on_progress, timeout, operation_id=operation_id)

    def acknowledge(self, operation_id: str, count: int) -> Operation:
        """Says that the first `count` keys are stored, upon which the server destroys them."""
        return messages.to_operation(
            self._call("Acknowledge", operation_id=operation_id, count=count)
        )

    def cancel(self, operation_id: str) -> Operation:
        """An admin may cancel any caller's operation."""
        return messages.to_operation(self._call("Cancel", operation_id=operation_id))

    def list_operations(self, *, all_callers: bool = False) -> list[Operation]:
        """The newest first. Only an admin may ask for those of all callers."""
        method = "ListAllOperations" if all_callers else "ListOperations"
        operations: list[Operation] = []
        token = ""
        while True:
            page = self._call(method, page_token=token)
            operations += map(messages.to_operation, page.operations)
            if not (token := page.next_page_token):
                return operations

    def list_parameter_sets(self, *, experimental: bool = False) -> list[ParameterSet]:
        """With `experimental`, also those that no standard has."""
        response = self._call("ListParameterSets", experimental=experimental)
        return list(map(messages.to_parameter_set, response.parameter_sets))

    def list_devices(self) -> list[Device]:
        return list(map(messages.to_device, self._call("ListDevices").devices))

    def list_quotas(self) -> list[Quota]:
        """Each caller's use of its limits. Only an admin may ask."""
        return list(map(messages.to_quota, self._call("ListQuotas").quotas))

    def _keys(
        self, method: str, on_progress: OnProgress | None, timeout: float | None, **fields: object
    ) -> Generator[Key, None, None]:
        for response in self._stream(method, timeout, **fields):
            if on_progress is not None:
                on_progress(messages.to_progress(response.progress))
            yield from (messages.to_key(key, response.progress) for key in response.keys)

    def _start(
        self,
        kind: Callable[..., Any],
        method: str,
        timeout: float | None,
        fields: dict[str, object],
    ) -> messages.Dynamic:
        request, response = messages.classes_of(method)
        try:
            message = request(**fields)
        except (TypeError, ValueError) as error:
            raise InvalidRequestError(str(error)) from None
        path = f"/{messages.SERVICE}/{method}"
        return kind(path, request.SerializeToString, response.FromString)(message, timeout=timeout)

    def _call(self, method: str, **fields: object) -> messages.Dynamic:
        with self._plain_errors():
            return self._start(self._channel.unary_unary, method, self._timeout, fields)

    def _stream(
        self, method: str, timeout: float | None, **fields: object
    ) -> Generator[Any, None, None]:
        with self._plain_errors():
            call = self._start(self._channel.unary_stream, method, timeout, fields)
            try:
                yield from call
            finally:
                call.cancel()

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as failure:
            error = plain_error(failure)
            if isinstance(error, UnavailableError) and self._uses_tls:
                error = connection_error(self._server, error)
            raise error from None
