"""Whichever tool has copied a fleet, it hands out no key twice; `adopt` makes a move right."""

import errno
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import SMALL, run
from factory_support import attempt, record, refused
from supervised import supervise

ADOPT = "keygrove adopt --fleet"
COPIERS = {
    "cp": "cp -a fleet/. copy",
    "tar": "tar -cC fleet . | tar -xC copy",
    "rsync": "rsync -a fleet/ copy",
    "git": "export GIT_DIR=$PWD/git; git init -q; git --work-tree fleet add -A; "
    "git --work-tree copy checkout -q .",
    "base64": 'cd fleet; for f in $(find . -type f); do mkdir -p "../copy/${f%/*}"; '
    'base64 "$f" | base64 -d >"../copy/$f"; done',
}


@pytest.fixture(autouse=True)
def fleet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("list").write_text("device_id\nA1\nB2\nC3\n")
    run("keygrove", "provision", "--devices", "list", "-p", SMALL, "-o", "fleet")


def take(folder, device):
    return ("take", folder, "--device", device, "--out", f"{folder}-{device}.key")


@pytest.mark.parametrize("tool", COPIERS)
def test_a_copy_is_refused_until_it_is_adopted(tool):
    if shutil.which(tool) is None:
        pytest.skip(f"this system has no {tool}")
    Path("copy").mkdir()
    subprocess.run(["sh", "-ec", COPIERS[tool]], check=True)
    refused(f"{ADOPT} copy", *take("copy", "A1"))
    assert record("check", "copy", "--trust-anyone")["is_copy"]
    assert record("adopt", "--fleet", "copy")["keys"] == 3
    assert not record("check", "copy", "--trust-anyone")["is_copy"]
    run("keygrove", *take("copy", "A1"))
    refused(f"{ADOPT} fleet", *take("fleet", "A1"))


def test_each_station_gives_a_restored_fleet_its_own_takes_back(tmp_path, monkeypatch):
    def as_station(name):
        monkeypatch.setenv("KEYGROVE_STATE_DIR", str(tmp_path / f"station-{name}"))

    shutil.copytree("fleet", "restored")
    for device in ("A1", "B2"):
        as_station(device)
        run("keygrove", *take("fleet", device))
    for count, device in enumerate(("A1", "B2"), 1):
        as_station(device)
        refused(ADOPT, *take("restored", "C3"))
        done = record("adopt", "--fleet", "restored")
        assert (done["taken"], done["records_restored"], done["copies_removed"]) == (count, 1, 1)
    for device in ("A1", "B2"):
        refused("had its key taken", *take("restored", device))
    run("keygrove", *take("restored", "C3"))
    assert record("check", "restored", "--trust-anyone")["taken"] == 3


def test_an_adopt_that_fails_at_any_call_frees_no_taken_key_and_can_be_repeated(account):
    shutil.copytree("fleet", "backup")
    run("keygrove", *take("fleet", "A1"))
    shutil.copytree(account, "remembered")

    def adopt_a_restored_fleet(failing):
        calls = []

        def verdict(call):
            calls.append(call)
            return errno.EIO if len(calls) - 1 == failing else None

        for source, target in (("backup", "restored"), ("remembered", account)):
            shutil.rmtree(target, ignore_errors=True)
            shutil.copytree(source, target)
        done = supervise([*ADOPT.split(), "restored"], Path(), verdict)
        assert done.returncode in (0, 2, 5), done
        assert attempt(*take("restored", "A1")).returncode == 2, done
        if done.returncode != 0:
            run(*ADOPT.split(), "restored")
        refused("had its key taken", *take("restored", "A1"))
        checked = record("check", "restored", "--trust-anyone")
        assert (checked["taken"], checked["is_copy"]) == (1, False), done
        return calls

    calls = adopt_a_restored_fleet(None)
    changes = ("linkat", "renameat", "renameat2", "unlinkat")
    assert any(call.name in changes for call in calls)
    for number, call in enumerate(calls):
        if call.name in changes or "KEYGROVE_FULL" in os.environ:
            adopt_a_restored_fleet(number)


def test_adopt_names_a_taken_key_that_the_manifest_lacks():
    shutil.copytree("fleet", "restored")
    Path("list").write_text("device_id\nD4\n")
    run("keygrove", "provision", "--devices", "list", "-p", SMALL, "-o", "fleet")
    run("keygrove", *take("fleet", "D4"))
    done = attempt("adopt", "--fleet", "restored")
    assert (done.returncode, 'device "D4" has taken a key' in done.stderr) == (0, True), done


def test_adopt_leaves_a_folder_that_is_no_fleet_as_it_is():
    Path("other").mkdir()
    refused("no manifest.sig", "adopt", "--fleet", "other")
    assert not list(Path("other").iterdir())
