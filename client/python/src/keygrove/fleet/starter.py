"""Plans a job, has the workers make it, and takes their keys into the manifest.

Only this side needs the list and the issuer's key.
"""

import asyncio
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from temporalio.client import Client, WorkflowFailureError
from temporalio.exceptions import CancelledError, TerminatedError
from temporalio.service import RPCError, RPCStatusCode

from keygrove.fleet import command
from keygrove.fleet.status import Handle, is_running, read_status, workflow_id
from keygrove.fleet.watch import DEFAULT_PATIENCE_SECONDS, Watch, tell
from keygrove.fleet.workflow import Job, ProvisionFleet


async def _watch(handle: Handle, patience_seconds: float) -> None:
    watch = Watch(patience_seconds, time.monotonic())
    last_contact = time.monotonic()
    while True:
        await asyncio.sleep(1)
        try:
            status = await read_status(handle)
        except RPCError:
            if time.monotonic() - last_contact >= patience_seconds:
                raise
            continue
        last_contact = time.monotonic()
        watch.see(status, last_contact)


async def _await_workers(handle: Handle, patience_seconds: float) -> None:
    result = asyncio.create_task(handle.result())
    watching = asyncio.create_task(_watch(handle, patience_seconds))
    try:
        await asyncio.wait([result, watching], return_when=asyncio.FIRST_COMPLETED)
        (result if result.done() else watching).result()
    except WorkflowFailureError as error:
        cause: BaseException = error
        while cause.__cause__ is not None:
            cause = cause.__cause__
        was_cancelled = isinstance(cause, CancelledError | TerminatedError)
        reason = "the job was cancelled" if was_cancelled else cause
        message = f"{reason}; run the same command again to go on"
        raise command.CommandError(command.UNAVAILABLE_EXIT_CODE, message) from None
    finally:
        result.cancel()
        watching.cancel()


async def provision(
    client: Client,
    queue: str,
    keygrove: str,
    out: str,
    flags: Sequence[str],
    template: Job,
    patience_seconds: float = DEFAULT_PATIENCE_SECONDS,
) -> dict[str, Any]:
    """`flags` go to `keygrove provision`. Returns the summary of the last plan, with "made"."""
    handle = client.get_workflow_handle(workflow_id(out))
    if await is_running(handle):
        tell("waiting for the job that is running already")
        await _await_workers(handle, patience_seconds)
    must_be_signed = any(flag.partition("=")[0] == "--trust-worker" for flag in flags)
    made = 0
    told: set[str] = set()
    while True:
        # Planning first takes in whatever workers have committed, and seals the manifest.
        plan, notes = await command.run_json(
            [keygrove, "provision", "--plan", f"--out={Path(out).resolve()}", *flags]
        )
        # Each plan reads the same list, and has the same things to say about it.
        sys.stderr.writelines(line for line in notes.splitlines(keepends=True) if line not in told)
        told.update(notes.splitlines(keepends=True))
        if plan["to_make"] == 0:
            return {"devices": plan["devices"], "made": made}
        made += plan["to_make"]
        tell(f"{plan['to_make']} keys in {plan['parts']} parts")
        job = replace(
            template, folder=plan["job"], parts=plan["parts"], must_be_signed=must_be_signed
        )
        await client.start_workflow(ProvisionFleet.run, job, id=workflow_id(out), task_queue=queue)
        await _await_workers(handle, patience_seconds)


async def cancel(client: Client, out: str) -> bool:
    """Returns whether a job was running. The parts that are committed stay for the next run."""
    handle = client.get_workflow_handle(workflow_id(out))
    if not await is_running(handle):
        return False
    try:
        # Temporal's gentler "cancel" takes a worker, and a job may be ended for want of one.
        await handle.terminate(reason="keygrove-fleet cancel")
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return False
    return True
