"""The workflow. Its history holds a folder's path and part numbers: no device, and no key."""

import asyncio
from dataclasses import dataclass, replace
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

ACTIVITY = "make_part"


@dataclass(frozen=True)
class Part:
    job: str
    number: int


@dataclass(frozen=True)
class Job:
    """A job as `keygrove provision --plan` laid it out."""

    folder: str
    parts: int
    parallel: int = 64
    heartbeat_seconds: float = 30
    # After this many the workflow continues as a new run, which bounds its history.
    parts_per_run: int = 500
    first_part: int = 0


@workflow.defn
class ProvisionFleet:
    @workflow.run
    async def run(self, job: Job) -> None:
        end = min(job.first_part + job.parts_per_run, job.parts)
        numbers = iter(range(job.first_part, end))

        async def make_parts() -> None:
            for number in numbers:
                await workflow.execute_activity(
                    ACTIVITY,
                    Part(job.folder, number),
                    start_to_close_timeout=timedelta(days=7),
                    heartbeat_timeout=timedelta(seconds=job.heartbeat_seconds),
                    retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=10)),
                )

        await asyncio.gather(*(make_parts() for _ in range(job.parallel)))
        if end < job.parts:
            workflow.continue_as_new(replace(job, first_part=end))
