"""A worker's health, and the HTTP endpoint at which a supervisor asks for it."""

import argparse
import asyncio
import logging
import socket
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import timedelta
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
from temporalio.api.workflowservice.v1 import GetSystemInfoRequest
from temporalio.client import Client as TemporalClient
from temporalio.service import RPCError

from keygrove.client import Client
from keygrove.errors import KeygroveError
from keygrove.fleet import command

ASKING_SECONDS = 5
STALL_SECONDS = 30
# A HealthCheckResponse of gRPC's health service with the status SERVING.
_SERVING = b"\x08\x01"

_log = logging.getLogger(__name__)


class Health:
    """The event loop writes it, and the endpoint's threads read it."""

    def __init__(self) -> None:
        self._troubles = {"worker": "it is starting"}
        self._last_beat = time.monotonic()

    def unready_parts(self) -> list[str]:
        return sorted(name for name, trouble in self._troubles.copy().items() if trouble)

    def is_live(self) -> bool:
        return time.monotonic() - self._last_beat < STALL_SECONDS

    async def beat(self) -> None:
        while True:
            self._last_beat = time.monotonic()
            await asyncio.sleep(1)

    async def follow(self, questions: dict[str, Callable[[], Awaitable[str]]]) -> None:
        """Each question answers with what is wrong, or with nothing."""
        while True:
            for name, ask in questions.items():
                trouble = await ask()
                if trouble and not self._troubles.get(name):
                    _log.warning("%s is not ready: %s", name, trouble)
                elif self._troubles.get(name) and not trouble:
                    _log.info("%s is ready again", name)
                self._troubles[name] = trouble
            self._troubles["worker"] = ""
            await asyncio.sleep(ASKING_SECONDS)


class _HealthClient(Client):
    def is_serving(self) -> bool:
        """The health service needs no right, and writes no audit record."""
        with self._plain_errors():
            check: grpc.UnaryUnaryMultiCallable[bytes, bytes]
            check = self._channel.unary_unary("/grpc.health.v1.Health/Check")
            return check(b"", timeout=ASKING_SECONDS) == _SERVING


class ServerQuestion:
    def __init__(self, server: str, identity: str | None) -> None:
        self._server = server
        self._identity = identity
        self._client: _HealthClient | None = None

    async def __call__(self) -> str:
        return await asyncio.to_thread(self._ask)

    def _ask(self) -> str:
        try:
            self._client = self._client or _HealthClient(self._server, self._identity)
            return "" if self._client.is_serving() else f"{self._server} says so itself"
        except (KeygroveError, OSError) as error:
            # The next connection reads the identity again, which may have been renewed.
            if self._client is not None:
                self._client.close()
            self._client = None
            return str(error) or type(error).__name__


async def ask_temporal(client: TemporalClient) -> str:
    try:
        await client.workflow_service.get_system_info(
            GetSystemInfoRequest(), timeout=timedelta(seconds=ASKING_SECONDS)
        )
    except RPCError as error:
        return str(error) or error.status.name
    return ""


def address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 65536:
        raise argparse.ArgumentTypeError("takes HOST:PORT, such as 0.0.0.0:8081")
    return host.removeprefix("[").removesuffix("]"), int(port)


def _endpoint(health: Health, host: str, port: int) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        timeout = ASKING_SECONDS

        # Anyone may ask, so the causes go only to the log.
        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/ready":
                unready = health.unready_parts()
                self._answer(f"not ready: {', '.join(unready)}" if unready else "")
            elif path == "/live":
                self._answer("" if health.is_live() else "stalled")
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

        def log_message(self, *_: object) -> None:
            pass

        def _answer(self, trouble: str) -> None:
            self.send_response(HTTPStatus.SERVICE_UNAVAILABLE if trouble else HTTPStatus.OK)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(f"{trouble or 'ok'}\n".encode())

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def handle_error(self, *_: object) -> None:
            """A supervisor that hangs up early is no fault of the worker's."""

    try:
        return Server((host, port), Handler)
    except OSError as error:
        message = f"cannot listen on {host}:{port}: {error.strerror}"
        raise command.CommandError(command.UNAVAILABLE_EXIT_CODE, message) from None


@asynccontextmanager
async def listening(where: tuple[str, int] | None) -> AsyncIterator[Health]:
    """The endpoint has threads of its own, so that it can tell of a loop that has stalled."""
    health = Health()
    if where is None:
        yield health
        return
    with _endpoint(health, *where) as endpoint:
        threading.Thread(target=endpoint.serve_forever, daemon=True).start()
        beating = asyncio.create_task(health.beat())
        try:
            yield health
        finally:
            beating.cancel()
            endpoint.shutdown()
