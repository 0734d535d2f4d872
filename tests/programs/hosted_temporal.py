"""A front for a local Temporal that behaves as a hosted one does: TLS, and an API key."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc


class _Forwarder(grpc.GenericRpcHandler):
    def __init__(self, channel, api_key):
        self._channel = channel
        self._api_key = api_key

    def service(self, details):
        def forward(request, context):
            metadata = dict(details.invocation_metadata)
            if self._api_key and metadata.pop("authorization", "") != f"Bearer {self._api_key}":
                context.abort(grpc.StatusCode.UNAUTHENTICATED, "Request unauthorized.")
            call = self._channel.unary_unary(details.method).future(
                request, min(context.time_remaining(), 3600), tuple(metadata.items())
            )
            context.add_callback(call.cancel)
            try:
                return call.result()
            except grpc.RpcError as error:
                context.set_trailing_metadata(error.trailing_metadata())
                context.abort(error.code(), error.details())
            except grpc.FutureCancelledError:
                context.abort(grpc.StatusCode.CANCELLED, "")

        return grpc.unary_unary_rpc_method_handler(forward)


@contextmanager
def hosted(temporal_address, config, api_key):
    """Yields its address. It shows the server certificate of a keygroved's configuration."""
    own = ((config / "server.key").read_bytes(), (config / "server.crt").read_bytes())
    with grpc.insecure_channel(temporal_address) as channel, ThreadPoolExecutor(64) as threads:
        front = grpc.server(threads, [_Forwarder(channel, api_key)])
        port = front.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([own]))
        front.start()
        try:
            yield f"127.0.0.1:{port}"
        finally:
            front.stop(None).wait()
