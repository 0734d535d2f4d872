"""The workflow. Its history holds a folder's path and part numbers: no device, and no key."""

import asyncio
from dataclasses import dataclass, replace
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

ACTIVITY = "make_part"
# The type of a part's failure if the server refused to make it.
REFUSED = "Refused"


@dataclass(frozen=True)
class Part:
    job: str
    number: int
    must_be_signed: bool = False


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
    # Whether the run will take in only parts that a worker has signed for.
    must_be_signed: bool = False


@dataclass(frozen=True)
class JobProgress:
    parts: int
    parts_done: int


@workflow.defn
class ProvisionFleet:
    def __init__(self) -> None:
        self._parts = 0
        self._parts_done = 0

    @workflow.query
    def progress(self) -> JobProgress:
        return JobProgress(self._parts, self._parts_done)

    @workflow.run
    async def run(self, job: Job) -> None:
        self._parts, self._parts_done = job.parts, job.first_part
        end = min(job.first_part + job.parts_per_run, job.parts)
        numbers = iter(range(job.first_part, end))

        async def make_parts() -> None:
            for number in numbers:
                await workflow.execute_activity(
                    ACTIVITY,
                    Part(job.folder, number, job.must_be_signed),
                    start_to_close_timeout=timedelta(days=7),
                    heartbeat_timeout=timedelta(seconds=job.heartbeat_seconds),
                    retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=10)),
                )
                self._parts_done += 1

        await asyncio.gather(*(make_parts() for _ in range(job.parallel)))
        if end < job.parts:
            workflow.continue_as_new(replace(job, first_part=end))
