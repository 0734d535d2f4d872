"""The calls of keygrove.v1.KeyService."""

from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import grpc

from keygrove import messages
from keygrove.errors import InvalidRequestError, plain_errors
from keygrove.model import Estimate, Key, KeySpec, Operation, Progress, StrPath

# One key with the largest state.
_OPTIONS = (("grpc.max_receive_message_length", 64 << 20),)

OnProgress = Callable[[Progress], object]


class Client:
    """A connection to "HOST:PORT" or "unix:PATH". Thread-safe.

    A network server needs `identity`, the folder that `keygroved add-caller` made.
    """

    def __init__(self, server: str, identity: StrPath | None = None) -> None:
        if server.startswith("unix:"):
            self._channel = grpc.insecure_channel(server, _OPTIONS)
        elif identity is None:
            raise InvalidRequestError("a network server needs an identity")
        else:
            files = (Path(identity, name) for name in ("ca.crt", "client.key", "client.crt"))
            credentials = grpc.ssl_channel_credentials(*(file.read_bytes() for file in files))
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
        self, spec: KeySpec, on_progress: OnProgress | None = None
    ) -> Generator[Key, None, None]:
        """Yields keys as they are made. Closing the generator stops the work.

        A key that is lost on the way is gone. `submit` makes keys that wait.
        """
        return self._keys("Generate", on_progress, spec=messages.spec_fields(spec))

    def submit(self, spec: KeySpec, request_id: str) -> Operation:
        """Starts an operation, or finds the one that this request id has started."""
        fields = messages.spec_fields(spec)
        return messages.to_operation(self._call("Submit", spec=fields, request_id=request_id))

    def watch(self, operation_id: str) -> Generator[Operation, None, None]:
        """Yields the operation's state until it no longer runs."""
        for state in self._stream("Watch", operation_id=operation_id):
            yield messages.to_operation(state)

    def fetch(
        self, operation_id: str, on_progress: OnProgress | None = None
    ) -> Generator[Key, None, None]:
        """Yields the keys not yet acknowledged, until the last one or a full window of them."""
        return self._keys("Fetch", on_progress, operation_id=operation_id)

    def acknowledge(self, operation_id: str, count: int) -> Operation:
        """Says that the first `count` keys are stored, upon which the server destroys them."""
        return messages.to_operation(
            self._call("Acknowledge", operation_id=operation_id, count=count)
        )

    def cancel(self, operation_id: str) -> Operation:
        return messages.to_operation(self._call("Cancel", operation_id=operation_id))

    def _keys(
        self, method: str, on_progress: OnProgress | None, **fields: object
    ) -> Generator[Key, None, None]:
        for response in self._stream(method, **fields):
            if on_progress is not None:
                on_progress(messages.to_progress(response.progress))
            yield from map(messages.to_key, response.keys)

    def _start(
        self, kind: Callable[..., Any], method: str, fields: dict[str, object]
    ) -> messages.Dynamic:
        request, response = messages.classes_of(method)
        try:
            message = request(**fields)
        except (TypeError, ValueError) as error:
            raise InvalidRequestError(str(error)) from None
        path = f"/{messages.SERVICE}/{method}"
        return kind(path, request.SerializeToString, response.FromString)(message)

    def _call(self, method: str, **fields: object) -> messages.Dynamic:
        with plain_errors():
            return self._start(self._channel.unary_unary, method, fields)

    def _stream(self, method: str, **fields: object) -> Generator[Any, None, None]:
        with plain_errors():
            call = self._start(self._channel.unary_stream, method, fields)
            try:
                yield from call
            finally:
                call.cancel()
