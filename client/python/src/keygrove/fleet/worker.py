"""A worker: makes parts on the keygroved beside it."""

import asyncio
from collections.abc import Sequence
from datetime import timedelta

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError
from temporalio.worker import Worker

from keygrove.fleet import command
from keygrove.fleet.workflow import ACTIVITY, Part, ProvisionFleet

# One part's files are written while the other's keys are computed.
PARTS_AT_ONCE = 2


class PartMaker:
    def __init__(self, keygrove: str, flags: Sequence[str], worker_key: str | None = None) -> None:
        self._keygrove = keygrove
        self._flags = flags
        self._worker_key = worker_key

    async def check(self) -> None:
        """A worker with wrong flags must fail by itself, not fail every job that it touches."""
        smallest = "LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W1"
        rehearsal = [self._keygrove, "gen", "--dry-run", "-p", smallest]
        try:
            if self._worker_key is not None:
                await command.run([*rehearsal, f"--issuer={self._worker_key}"])
            await command.run([*rehearsal, *self._flags])
        except command.CommandError as error:
            if error.exit_code == command.USAGE_EXIT_CODE:
                raise

    @activity.defn(name=ACTIVITY)
    async def make_part(self, part: Part) -> bool:
        words = ["provision-part", f"--job={part.job}", f"--part={part.number}", *self._flags]
        if self._worker_key is not None:
            words.append(f"--worker-key={self._worker_key}")
        running = asyncio.create_task(command.run_json([self._keygrove, *words]))
        patience = activity.info().heartbeat_timeout or timedelta(seconds=30)
        try:
            while not running.done():
                activity.heartbeat()
                await asyncio.wait([running], timeout=patience.total_seconds() / 4)
            return bool(running.result()[0]["committed"])
        except command.CommandError as error:
            is_final = error.exit_code == command.USAGE_EXIT_CODE
            raise ApplicationError(str(error), non_retryable=is_final) from None
        finally:
            running.cancel()


async def serve(
    client: Client, queue: str, keygrove: str, flags: Sequence[str], worker_key: str | None = None
) -> None:
    """Runs until it is cancelled. `flags` go to `keygrove provision-part`."""
    maker = PartMaker(keygrove, flags, worker_key)
    await maker.check()
    await Worker(
        client,
        task_queue=queue,
        workflows=[ProvisionFleet],
        activities=[maker.make_part],
        max_concurrent_activities=PARTS_AT_ONCE,
    ).run()
