"""Follows a running job: tells its progress and its troubles, and finds out when it is stuck."""

import sys

from keygrove.fleet import command
from keygrove.fleet.status import JobStatus

# Together with the time to plan and to ask, this keeps a stuck run under a minute.
DEFAULT_PATIENCE_SECONDS = 45
# An attempt that has lasted this long has got past its server's checks.
_WORKING_SECONDS = 5
_WARNING_SECONDS = 10
_PROGRESS_SECONDS = 5
_MOST_FAILURES_TOLD = 20


def tell(message: str) -> None:
    print(f"keygrove-fleet: {message}", file=sys.stderr, flush=True)


class Watch:
    """Times are seconds on any steady clock."""

    def __init__(self, patience_seconds: float, now: float) -> None:
        self._patience_seconds = patience_seconds
        self._last_work = self._last_answer = now
        self._last_progress_told = now - _PROGRESS_SECONDS
        self._pending: set[str] = set()
        self._running_since: dict[tuple[str, int], float] = {}
        self._parts_done = self._parts_told = 0
        self._failures_told: set[str] = set()
        self._trouble_told = ""

    def see(self, status: JobStatus, now: float) -> None:
        """Raises CommandError once the job has been stuck for as long as the patience."""
        self._tell_failures(status)
        if self._shows_work(status, now):
            self._last_work = now
        if status.worker_answers:
            self._last_answer = now
        if (
            status.progress is not None
            and self._parts_done > self._parts_told
            and (now - self._last_progress_told >= _PROGRESS_SECONDS)
        ):
            tell(f"{self._parts_done} of {status.progress.parts} parts done")
            self._parts_told, self._last_progress_told = self._parts_done, now
        self._judge(status, now)

    def _tell_failures(self, status: JobStatus) -> None:
        for failure in {part.last_failure for part in status.pending} - {""}:
            if (
                failure not in self._failures_told
                and len(self._failures_told) < _MOST_FAILURES_TOLD
            ):
                self._failures_told.add(failure)
                tell(f"a part failed, and will be tried again: {failure}")

    def _shows_work(self, status: JobStatus, now: float) -> bool:
        earlier, self._pending = self._pending, {part.name for part in status.pending}
        attempts = ((part.name, part.attempt) for part in status.pending if part.is_running)
        self._running_since = {each: self._running_since.get(each, now) for each in attempts}
        parts_done = self._parts_done
        if status.progress is not None:
            self._parts_done = status.progress.parts_done
        return (
            self._parts_done > parts_done
            or not earlier <= self._pending
            or any(now - start >= _WORKING_SECONDS for start in self._running_since.values())
        )

    def _judge(self, status: JobStatus, now: float) -> None:
        idle_seconds = now - self._last_work
        warning_seconds = min(_WARNING_SECONDS, self._patience_seconds)
        if idle_seconds < warning_seconds:
            self._trouble_told = ""
            return
        failed = [part for part in status.pending if part.last_failure]
        exit_code: int | None = command.UNAVAILABLE_EXIT_CODE
        if now - self._last_answer >= warning_seconds:
            trouble = f'no worker answers on the queue "{status.queue}"'
        elif refused := [part for part in failed if part.was_refused]:
            trouble = f"a server refuses to make the keys: {refused[0].last_failure}"
            exit_code = command.REFUSED_EXIT_CODE
        elif failed:
            trouble = f"no worker gets a part done: {failed[0].last_failure}"
        else:
            trouble, exit_code = "waiting for workers that are busy with other jobs", None
        if exit_code is not None and idle_seconds >= self._patience_seconds:
            raise command.CommandError(
                exit_code,
                f"{trouble}; the job is still there: run the same command again to wait for it, "
                "or end it with `keygrove-fleet cancel`",
            )
        if trouble.partition(":")[0] != self._trouble_told:
            self._trouble_told = trouble.partition(":")[0]
            tell(trouble)
