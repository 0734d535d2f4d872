"""A worker: makes parts on the keygroved beside it."""

import asyncio
import logging
import os
import socket
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError
from temporalio.worker import Worker

from keygrove.fleet import command, probe
from keygrove.fleet.workflow import ACTIVITY, REFUSED, Part, ProvisionFleet

# One part's files are written while the other's keys are computed.
PARTS_AT_ONCE = 2
LONGEST_REST_SECONDS = 30
# A worker learns that its job was cancelled only from the answer to a heartbeat.
HEARTBEAT_SECONDS = 2
# In a pod, the server starts at the same time as its worker.
DEFAULT_WAIT_SECONDS = 60

# The flags alone say where keys are made.
_NO_DEFAULT_SERVER = {"KEYGROVE_SERVER": ""}
# As Temporal names a worker.
_NAME = f"{os.getpid()}@{socket.gethostname()}"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Server:
    address: str
    identity: str | None = None

    def flags(self) -> list[str]:
        identity = [] if self.identity is None else [f"--identity={self.identity}"]
        return [f"--server={self.address}", *identity]


class PartMaker:
    def __init__(
        self,
        keygrove: str,
        server: Server | None,
        flags: Sequence[str],
        worker_key: str | None = None,
        passphrase_file: str | None = None,
    ) -> None:
        """Without a server it makes the keys itself. `flags` go to `keygrove provision-part`."""
        self._keygrove = keygrove
        self.server = server
        self._flags = [*flags, *([] if server is None else server.flags())]
        self._worker_key = worker_key
        self._passphrase_file = passphrase_file
        self._running: set[asyncio.Task[bool]] = set()
        self._failed = asyncio.Event()
        self._rest_seconds = 1

    async def check(self, wait_seconds: float = DEFAULT_WAIT_SECONDS) -> None:
        """A worker with wrong flags, or with no server, must not fail every part it touches."""
        if key_flags := self._key_flags("--issuer"):
            await self._rehearse(key_flags)
        deadline = time.monotonic() + wait_seconds
        has_waited = False
        while True:
            try:
                await self._rehearse(self._flags)
                return
            except command.CommandError as error:
                # The policy may allow a job's set and not this one. If not, `run` tells why.
                if error.exit_code == command.REFUSED_EXIT_CODE:
                    _log.warning("the server refuses a rehearsal: %s", command.message_of(error))
                    return
                is_away = error.exit_code == command.UNAVAILABLE_EXIT_CODE
                if self.server is None or not is_away or time.monotonic() >= deadline:
                    raise
                if not has_waited:
                    _log.warning("waiting for the server: %s", command.message_of(error))
                has_waited = True
            await asyncio.sleep(0.5)

    @activity.defn(name=ACTIVITY)
    async def make_part(self, part: Part) -> bool:
        """No failure is final, since it may be this worker's alone."""
        name = f"part {part.number} of {part.job}"
        _log.info("%s: begun, attempt %d", name, activity.info().attempt)
        start = time.monotonic()
        running = asyncio.create_task(self._commit(part))
        self._running.add(running)
        patience = activity.info().heartbeat_timeout or timedelta(seconds=30)
        interval = min(patience.total_seconds() / 4, HEARTBEAT_SECONDS)
        try:
            while not running.done():
                activity.heartbeat()
                await asyncio.wait([running], timeout=interval)
            committed = running.result()
        except asyncio.CancelledError:
            _log.info("%s: stopped", name)
            raise
        except (command.CommandError, ValueError, KeyError) as error:
            self._failed.set()
            message = command.message_of(error)
            _log.error("%s failed: %s", name, message)
            refused = getattr(error, "exit_code", None) == command.REFUSED_EXIT_CODE
            raise ApplicationError(
                f"worker {_NAME}: {message}", type=REFUSED if refused else None
            ) from None
        finally:
            running.cancel()
            self._running.discard(running)
        outcome = "committed" if committed else "another attempt was first"
        _log.info("%s: %s, after %.1f s", name, outcome, time.monotonic() - start)
        self._rest_seconds = 1
        return committed

    async def serve(self, client: Client, queue: str) -> None:
        """After a failure it takes no parts for a while.

        Failing is faster than working, so a broken worker would otherwise get most of the parts.
        """
        try:
            while True:
                self._failed.clear()
                async with Worker(
                    client,
                    task_queue=queue,
                    activities=[self.make_part],
                    max_concurrent_activities=PARTS_AT_ONCE,
                    max_heartbeat_throttle_interval=timedelta(seconds=HEARTBEAT_SECONDS),
                    # One part's failure must not undo the work on the other.
                    graceful_shutdown_timeout=timedelta(days=7),
                ):
                    try:
                        await self._failed.wait()
                    except asyncio.CancelledError:
                        self._stop_parts()
                        raise
                _log.info("taking no parts for %d s", self._rest_seconds)
                await asyncio.sleep(self._rest_seconds)
                self._rest_seconds = min(2 * self._rest_seconds, LONGEST_REST_SECONDS)
        finally:
            self._stop_parts()

    async def _rehearse(self, flags: Sequence[str]) -> None:
        words = ["gen", "--dry-run", "-p", "LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W1", *flags]
        await command.run([self._keygrove, *words], _NO_DEFAULT_SERVER)

    def _key_flags(self, name: str) -> list[str]:
        files = {name: self._worker_key, f"{name}-passphrase-file": self._passphrase_file}
        return [f"{flag}={file}" for flag, file in files.items() if file is not None]

    def _stop_parts(self) -> None:
        for running in self._running:
            running.cancel()

    async def _commit(self, part: Part) -> bool:
        words = ["provision-part", f"--job={part.job}", f"--part={part.number}", *self._flags]
        words += self._key_flags("--worker-key")
        if part.must_be_signed and self._worker_key is None:
            message = "the job takes only signed parts, and this worker has no --worker-key"
            raise command.CommandError(command.USAGE_EXIT_CODE, message)
        result, notes = await command.run_json([self._keygrove, *words], _NO_DEFAULT_SERVER)
        for note in notes.splitlines():
            _log.warning("part %d of %s: %s", part.number, part.job, command.message_of(note))
        return bool(result["committed"])


async def serve(client: Client, queue: str, maker: PartMaker, health: probe.Health) -> None:
    """Runs until it is cancelled."""
    questions: dict[str, Callable[[], Awaitable[str]]] = {
        "Temporal": partial(probe.ask_temporal, client)
    }
    if maker.server is not None:
        questions["the server"] = probe.ServerQuestion(maker.server.address, maker.server.identity)
    async with Worker(client, task_queue=queue, workflows=[ProvisionFleet]):
        _log.info('worker %s takes parts from the queue "%s"', _NAME, queue)
        following = asyncio.create_task(health.follow(questions))
        try:
            await maker.serve(client, queue)
        finally:
            following.cancel()
            _log.info("worker %s stops", _NAME)
