"""Fails each file-system call of each command in turn, and checks that nothing is lost or repeated.

A point is one call with one error. Every run tries a seeded sample of each scenario's points, and
tools/test --full tries them all.
"""

import errno
import os
import random
import shutil

import pytest
from conftest import only_under_full
from fault_scenarios import SCENARIOS, Provision, Sign, UnsealForDevice

SAMPLE = 2


class OneFault:
    """Fails the call with this number, counted while it is armed."""

    def __init__(self, number=None, error=None):
        self.number, self.error = number, error
        self.calls = []
        self.is_armed = True

    def arm(self):
        self.is_armed = True

    def disarm(self):
        self.is_armed = False

    def __call__(self, call):
        if not self.is_armed:
            return None
        self.calls.append(call)
        return self.error if len(self.calls) - 1 == self.number else None


def errors_of(call):
    """Only a call that makes a descriptor can run out of them."""
    return [errno.EIO, errno.EACCES, errno.ENOSPC, *[errno.EMFILE] * call.name.startswith("open")]


def try_points(scenario, tmp_path, choose):
    template, folder = tmp_path / "template", tmp_path / "attempt"
    template.mkdir()

    def attempt(fault):
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(template, folder, ignore=shutil.ignore_patterns("*.sock"))
        os.environ["KEYGROVE_STATE_DIR"] = str(folder / "account")
        scenario.settle(folder)
        scenario.attempt(folder, fault)

    failures, struck = [], 0
    # The account is within the folder, so that its calls fail too. conftest.py restores this.
    os.environ["KEYGROVE_STATE_DIR"] = str(template / "account")
    with scenario.prepared(template):
        attempt(clean := OneFault())
        points = [(n, error) for n, call in enumerate(clean.calls) for error in errors_of(call)]
        for number, error in choose(points):
            fault = OneFault(number, error)
            try:
                attempt(fault)
            except Exception as failure:
                call = fault.calls[number:][:1]
                failures.append(f"{errno.errorcode[error]} in call {number} {call}: {failure!r}")
            # The count of calls varies a little with the timing of threads.
            struck += len(fault.calls) > number
    print(f"{type(scenario).__name__}: {struck} of {len(points)} points were struck")
    assert struck > 0
    assert not failures, "\n\n".join(failures)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_sample_of_failed_calls_loses_and_repeats_nothing(scenario, tmp_path):
    try_points(scenario(), tmp_path, lambda points: random.Random(13).sample(points, SAMPLE))


@only_under_full
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_full_no_failed_call_loses_or_repeats_anything(scenario, tmp_path):
    try_points(scenario(), tmp_path, lambda points: points)


class Unreadable:
    """Fails every such call on some files, and not just one."""

    error = errno.EIO

    def __init__(self, calls, patterns):
        self.calls, self.patterns, self.struck = calls, patterns, False

    def __call__(self, call):
        strikes = call.name in self.calls and any(map(call.path.match, self.patterns))
        self.struck |= strikes
        return self.error if strikes else None


def test_a_signature_whose_folder_cannot_be_synced_is_not_left_there(tmp_path):
    folder = tmp_path / "attempt"
    folder.mkdir()
    scenario = Sign()
    scenario.prepare(folder)
    fault = Unreadable({"fsync"}, ["attempt"])
    scenario.attempt(folder, fault)
    assert fault.struck


def test_unseal_takes_no_failing_disk_for_a_read_only_one(tmp_path):
    scenario = UnsealForDevice()
    scenario.prepare(tmp_path)
    fault = Unreadable({"access"}, ["keys"])
    scenario.attempt(tmp_path, fault)
    assert fault.struck


STAT = {"stat", "lstat", "fstatat", "statx"}


@pytest.mark.parametrize(
    ("is_finished", "calls", "patterns"),
    [
        (False, {"read"}, ["B-*.key"]),
        (False, STAT, ["*-*.key"]),
        (True, STAT, ["fleet/manifest.*", "fleet/keys"]),
    ],
)
def test_provision_takes_no_unreadable_file_for_absent(tmp_path, is_finished, calls, patterns):
    scenario = Provision()
    scenario.first_list = "device_id\nA\nB\nC\n" * is_finished
    scenario.prepare(tmp_path)
    fault = Unreadable(calls, patterns)
    assert scenario.attempt(tmp_path, fault).returncode == 5
    assert fault.struck
