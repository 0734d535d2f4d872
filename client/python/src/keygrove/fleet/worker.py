"""A worker: makes parts on the keygroved beside it."""

import asyncio
import os
import socket
import sys
from collections.abc import Sequence
from datetime import timedelta

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError
from temporalio.worker import Worker

from keygrove.fleet import command
from keygrove.fleet.workflow import ACTIVITY, REFUSED, Part, ProvisionFleet

# One part's files are written while the other's keys are computed.
PARTS_AT_ONCE = 2
LONGEST_REST_SECONDS = 30
# A worker learns that its job was cancelled only from the answer to a heartbeat.
HEARTBEAT_SECONDS = 2

# As Temporal names a worker.
_NAME = f"{os.getpid()}@{socket.gethostname()}"


class PartMaker:
    def __init__(
        self,
        keygrove: str,
        flags: Sequence[str],
        worker_key: str | None = None,
        passphrase_file: str | None = None,
    ) -> None:
        self._keygrove = keygrove
        self._flags = flags
        self._worker_key = worker_key
        self._passphrase_file = passphrase_file
        self._running: set[asyncio.Task[bool]] = set()
        self._failed = asyncio.Event()
        self._rest_seconds = 1

    async def check(self) -> None:
        """A worker with wrong flags must fail by itself, not fail every part that it touches."""
        smallest = "LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W1"
        rehearsal = [self._keygrove, "gen", "--dry-run", "-p", smallest]
        try:
            if key_flags := self._key_flags("--issuer"):
                await command.run([*rehearsal, *key_flags], {"KEYGROVE_SERVER": ""})
            await command.run([*rehearsal, *self._flags])
        except command.CommandError as error:
            if error.exit_code == command.USAGE_EXIT_CODE:
                raise

    @activity.defn(name=ACTIVITY)
    async def make_part(self, part: Part) -> bool:
        """No failure is final, since it may be this worker's alone."""
        running = asyncio.create_task(self._commit(part))
        self._running.add(running)
        patience = activity.info().heartbeat_timeout or timedelta(seconds=30)
        interval = min(patience.total_seconds() / 4, HEARTBEAT_SECONDS)
        try:
            while not running.done():
                activity.heartbeat()
                await asyncio.wait([running], timeout=interval)
            committed = running.result()
        except (command.CommandError, ValueError, KeyError) as error:
            self._failed.set()
            message = str(error).removeprefix("keygrove: ")
            print(f"keygrove-fleet: part {part.number} failed: {message}", file=sys.stderr)
            refused = getattr(error, "exit_code", None) == command.REFUSED_EXIT_CODE
            raise ApplicationError(
                f"worker {_NAME}: {message}", type=REFUSED if refused else None
            ) from None
        finally:
            running.cancel()
            self._running.discard(running)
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
                await asyncio.sleep(self._rest_seconds)
                self._rest_seconds = min(2 * self._rest_seconds, LONGEST_REST_SECONDS)
        finally:
            self._stop_parts()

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
        result, _ = await command.run_json([self._keygrove, *words])
        return bool(result["committed"])


async def serve(
    client: Client,
    queue: str,
    keygrove: str,
    flags: Sequence[str],
    worker_key: str | None = None,
    passphrase_file: str | None = None,
) -> None:
    """Runs until it is cancelled. `flags` go to `keygrove provision-part`."""
    maker = PartMaker(keygrove, flags, worker_key, passphrase_file)
    await maker.check()
    async with Worker(client, task_queue=queue, workflows=[ProvisionFleet]):
        await maker.serve(client, queue)
