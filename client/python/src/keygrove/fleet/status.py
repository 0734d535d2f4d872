"""What Temporal knows about a folder's job."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from temporalio.api.enums.v1 import PendingActivityState
from temporalio.api.workflow.v1 import PendingActivityInfo
from temporalio.client import WorkflowExecutionStatus, WorkflowHandle
from temporalio.service import RPCError, RPCStatusCode

from keygrove.fleet.workflow import REFUSED, JobProgress, ProvisionFleet

Handle = WorkflowHandle[Any, Any]


def workflow_id(out: str) -> str:
    return f"keygrove-provision {Path(out).resolve()}"


@dataclass(frozen=True)
class PendingPart:
    # Temporal's name for it, which stays the same through all its attempts.
    name: str
    attempt: int
    is_running: bool
    last_failure: str
    was_refused: bool


@dataclass(frozen=True)
class JobStatus:
    state: WorkflowExecutionStatus
    queue: str
    pending: tuple[PendingPart, ...]
    # Temporal's own list of a queue's workers keeps dead ones for minutes, so one is asked instead.
    progress: JobProgress | None

    @property
    def worker_answers(self) -> bool:
        return self.progress is not None


async def is_running(handle: Handle) -> bool:
    try:
        return (await handle.describe()).status == WorkflowExecutionStatus.RUNNING
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return False


async def _ask_a_worker(handle: Handle) -> JobProgress | None:
    try:
        return await handle.query(ProvisionFleet.progress, rpc_timeout=timedelta(seconds=3))
    except RPCError:
        return None


def _is_with_a_worker(part: PendingActivityInfo) -> bool:
    """Temporal may start an attempt for a worker that has just stopped asking, and never hears."""
    return (
        part.state == PendingActivityState.PENDING_ACTIVITY_STATE_STARTED
        and part.last_heartbeat_time.ToNanoseconds() > part.last_started_time.ToNanoseconds()
    )


async def read_status(handle: Handle) -> JobStatus:
    progress = await _ask_a_worker(handle)
    description = await handle.describe(rpc_timeout=timedelta(seconds=10))
    pending = tuple(
        PendingPart(
            f"{description.run_id} {each.activity_id}",
            each.attempt,
            _is_with_a_worker(each),
            each.last_failure.message,
            each.last_failure.application_failure_info.type == REFUSED,
        )
        for each in description.raw_description.pending_activities
    )
    state = description.status or WorkflowExecutionStatus.RUNNING
    return JobStatus(state, description.task_queue, pending, progress)
