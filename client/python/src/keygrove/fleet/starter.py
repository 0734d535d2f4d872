"""Plans a job, has the workers make it, and takes their keys into the manifest.

Only this side needs the list and the issuer's key.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from temporalio.client import Client, WorkflowExecutionStatus, WorkflowFailureError, WorkflowHandle
from temporalio.service import RPCError, RPCStatusCode

from keygrove.fleet import command
from keygrove.fleet.workflow import Job, ProvisionFleet


def workflow_id(out: str) -> str:
    return f"keygrove-provision {Path(out).resolve()}"


async def _is_running(handle: WorkflowHandle[Any, Any]) -> bool:
    try:
        return (await handle.describe()).status == WorkflowExecutionStatus.RUNNING
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return False


async def _await_workers(handle: WorkflowHandle[Any, Any]) -> None:
    try:
        await handle.result()
    except WorkflowFailureError as error:
        cause: BaseException = error
        while cause.__cause__ is not None:
            cause = cause.__cause__
        message = f"{cause}; run the same command again to go on"
        raise command.CommandError(command.UNAVAILABLE_EXIT_CODE, message) from None


async def provision(
    client: Client, queue: str, keygrove: str, out: str, flags: Sequence[str], template: Job
) -> dict[str, Any]:
    """`flags` go to `keygrove provision`. Returns the summary of the last plan, with "made"."""
    earlier = client.get_workflow_handle(workflow_id(out))
    if await _is_running(earlier):
        print("keygrove-fleet: waiting for the job that is running already", file=sys.stderr)
        await _await_workers(earlier)
    made = 0
    while True:
        # Planning first takes in whatever workers have committed, and seals the manifest.
        plan, notes = await command.run_json(
            [keygrove, "provision", "--plan", f"--out={Path(out).resolve()}", *flags]
        )
        sys.stderr.write(notes)
        if plan["to_make"] == 0:
            return {"devices": plan["devices"], "made": made}
        made += plan["to_make"]
        print(f"keygrove-fleet: {plan['to_make']} keys in {plan['parts']} parts", file=sys.stderr)
        job = replace(template, folder=plan["job"], parts=plan["parts"])
        await _await_workers(
            await client.start_workflow(
                ProvisionFleet.run, job, id=workflow_id(out), task_queue=queue
            )
        )
