"""`take` hands a key out once, whatever fails or dies on the way; `check` and `provision` agree."""

import errno
import json
import os
import random
import resource
import shutil
import subprocess
import tempfile
import threading
import unicodedata
from pathlib import Path

import pytest
from conftest import CHECKOUT, SMALL, json_lines, only_under_full, run
from factory_support import attempt, names_in, record, refused
from supervised import Supervised, supervise, without_unnamed_files_and_rename_flags

PROVISION = ("provision", "--devices", "list", "-p", SMALL, "-o", "fleet")
CHECK = ("check", "fleet", "--trust-anyone")
EXPORT = ("export", "fleet", "--to", "csv", "--out", "keys.csv", "--trust-anyone")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def provision(*ids, flags=()):
    Path("list").write_text("".join(json.dumps({"device_id": each}) + "\n" for each in ids))
    return record(*PROVISION, *flags)


def manifest():
    return json_lines(Path("fleet/manifest.jsonl").read_text())


def take(device, out):
    return ("take", "fleet", "--device", device, "--out", out)


@pytest.fixture
def other_disk():
    if not os.access("/dev/shm", os.W_OK) or Path("/dev/shm").stat().st_dev == Path().stat().st_dev:
        pytest.skip("/dev/shm is no second file system")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


@pytest.fixture(params=["same file system", "another file system"])
def station(request, tmp_path):
    if request.param == "another file system":
        return request.getfixturevalue("other_disk")
    (tmp_path / "station").mkdir()
    return tmp_path / "station"


def test_a_key_is_taken_once_and_is_then_gone_on_purpose(station):
    provision("A1", "B2")
    line, key = manifest()[0], station / "a.key"
    content = Path("fleet", line["key_file"]).read_bytes()
    taken = record(*take("A1", key))
    assert (taken["public_key"], taken["sealed"]) == (line["public_key"], False)
    assert (key.read_bytes(), key.stat().st_mode & 0o777) == (content, 0o600)
    assert names_in(station) == ["a.key"] and not Path("fleet", line["key_file"]).exists()
    refused(f"to {key} on", *take("A1", station / "again.key"))
    key.unlink()
    refused("had its key taken", *take("A1", key))
    assert names_in(station) == []
    assert record(*CHECK).items() >= {"keys": 2, "taken": 1, "problems": 0}.items()
    assert provision("A1", "B2", "C3")["made"] == 1
    assert record(*CHECK)["taken"] == 1


def test_a_refused_take_leaves_the_key_in_the_fleet():
    provision("A1", "B2", "C3")
    Path("mine").write_text("precious")
    refused("it exists", *take("A1", "mine"))
    refused("missing", *take("A1", "missing/key"))
    refused("never printed", *take("A1", "-"))
    refused("is not in fleet", *take("a1", "key"))
    refused("no manifest.sig", "take", ".", "--device", "A1", "--out", "key")
    assert (Path("mine").read_text(), record(*CHECK)["taken"]) == ("precious", 0)
    _, second, third = (Path("fleet", line["key_file"]) for line in manifest())
    run("keygrove", "sign", "--key", second, "mine")
    refused("not the file that the manifest lists", *take("B2", "key"))
    third.unlink()
    refused("no one has taken it", *take("C3", "key"))
    assert not Path("key").exists()
    problems = json_lines(attempt(*CHECK, "--json").stdout)[:-1]
    assert [each["problem"] for each in problems] == ["changed", "missing"]


def test_a_key_that_a_backup_brings_back_is_not_handed_out_again():
    provision("A1")
    shutil.copytree("fleet", "backup")
    run("keygrove", *take("A1", "first"))
    shutil.copytree("backup", "fleet", dirs_exist_ok=True)
    refused("second copy", *take("A1", "second"))
    done = attempt(*CHECK)
    assert (done.returncode, "second copy" in done.stdout) == (1, True)


def test_an_older_manifest_gives_a_taken_device_no_second_key(account):
    provision("A1")
    shutil.copytree("fleet", "backup")
    provision("A1", "B2")
    run("keygrove", *take("B2", "key"))
    shutil.copytree("backup", "fleet", dirs_exist_ok=True)
    refused("this fleet is a copy", *PROVISION)
    # As with a fleet of an earlier release, and another account.
    Path("fleet/keys/owner.json").unlink()
    shutil.rmtree(account)
    refused("about another key", *PROVISION)


def test_a_damaged_record_neither_frees_the_key_nor_passes_the_check():
    provision("A1")
    run("keygrove", *take("A1", "key"))
    (file,) = Path("fleet/taken").glob("*/*")
    file.write_text(file.read_text()[:-9])
    refused("damaged", *take("A1", "again"))
    refused("damaged", *EXPORT)
    assert attempt(*CHECK).returncode == 1 and not Path("keys.csv").exists()


def test_take_gives_a_devices_last_key_under_any_spelling():
    ids = [unicodedata.normalize("NFD", "é-1"), "../up", "-x", "007"]
    provision(*ids)
    run("keygrove", *take("007", "first"))
    provision(*ids, flags=("--replace", "007", "../up"))
    last = {line["device_id"]: line["public_key"] for line in manifest()}
    for number, (device, typed) in enumerate(
        zip(ids, ["é-1", "../up", "-x", "007\r"], strict=True)
    ):
        taken = record("take", "fleet", f"--device={typed}", "--out", f"{number}.key")
        assert (
            taken["public_key"] == record("inspect", f"{number}.key")["public_key"] == last[device]
        )
    assert record(*CHECK)["taken"] == 5


def test_take_reads_little_of_a_large_manifest_and_all_of_it_without_an_index():
    provision(*(f"gw-{number}" for number in range(400)))

    def bytes_asked_for(device):
        sizes = []

        def count(call):
            if call.name in ("read", "pread") and call.path.name == "manifest.jsonl":
                sizes.append(call.arguments[2])

        done = supervise(["keygrove", *take(device, f"{device}.key")], Path(), count)
        assert done.returncode == 0, done
        return sum(sizes)

    size, index = Path("fleet/manifest.jsonl").stat().st_size, Path("fleet/.index")
    assert bytes_asked_for("gw-150") < size / 10
    index.write_bytes(index.read_bytes()[:-2400] + bytes(2400))
    assert "changed: .index" in attempt(*CHECK).stdout
    index.unlink()
    assert bytes_asked_for("gw-151") >= size
    run("keygrove", *CHECK)
    run("keygrove", *PROVISION)
    assert bytes_asked_for("gw-152") < size / 10


def test_a_changed_or_unsealed_line_gives_no_key():
    provision("A1")
    shutil.copytree("fleet", "before")
    provision("A1", flags=("--replace", "A1"))
    for name in ("manifest.sig", ".index"):
        shutil.copy(Path("before", name), "fleet")
    refused("is getting a key", *take("A1", "key"))
    refused("has grown", *EXPORT)
    run("keygrove", *PROVISION)
    file = Path("fleet/manifest.jsonl")
    file.write_text(file.read_text().replace('"public_key":"0', '"public_key":"1'))
    refused("was changed", *take("A1", "key"))


def test_stored_fleets_give_their_keys_and_keep_their_records():
    shutil.copytree(CHECKOUT / "tests/fixtures/v1-fleet", "fleet")
    line = manifest()[-1]
    assert record(*take(line["device_id"], "old.key"))["public_key"] == line["public_key"]
    shutil.rmtree("fleet")
    shutil.copytree(CHECKOUT / "tests/fixtures/v2-fleet", "fleet")
    refused("had its key taken", *take("A1", "key"))
    done = attempt(*take("B2", "key"))
    assert (done.returncode, record("inspect", "key")["profile"]) == (0, "mbedtls")
    assert record(*CHECK)["taken"] == 2


def test_of_stations_that_race_for_one_key_one_gets_it(station):
    provision("A1")
    commands = [["keygrove", *take("A1", station / f"{number}.key")] for number in range(6)]
    children = [subprocess.Popen(words, stderr=subprocess.DEVNULL) for words in commands]
    assert sorted(child.wait() for child in children) == [0, 2, 2, 2, 2, 2]
    assert len(names_in(station)) == 1


class Mishap:
    """At one call on a file of the fleet or the station, kills the process or fails the call."""

    def __init__(self, station, number=None, error=None, is_nfs=False):
        self.folders = (Path.cwd(), station)
        self.number, self.error, self.is_nfs = number, error, is_nfs
        self.calls, self.has_started = [], threading.Event()

    def __call__(self, call):
        if not any(map(call.path.is_relative_to, self.folders)):
            return None
        self.calls.append(call)
        if len(self.calls) - 1 != self.number:
            return without_unnamed_files_and_rename_flags(call) if self.is_nfs else None
        if self.error is None:
            self.has_started.wait()
            self.child.process.kill()
        return self.error or errno.EIO

    def strike(self, words):
        self.child = Supervised(["keygrove", *words], Path(), self, watched="/")
        self.has_started.set()
        return self.child.finish()


def kills_at_each_sync(station):
    """Kills a take of a new fleet's key at each of its syncs in turn, and yields after each."""

    def from_the_start(mishap):
        for folder in ("fleet", "backup"):
            shutil.rmtree(folder, ignore_errors=True)
        for file in station.iterdir():
            file.unlink()
        provision("A1")
        shutil.copytree("fleet", "backup")
        mishap.strike(take("A1", station / "first.key"))
        return mishap.calls

    for number, call in enumerate(from_the_start(Mishap(station))):
        if call.name == "fsync":
            from_the_start(Mishap(station, number))
            yield Path(manifest()[0]["key_file"])


def test_a_key_that_comes_back_after_a_killed_take_is_not_handed_out_again(station):
    arrivals = 0
    for key in kills_at_each_sync(station):
        if (station / "first.key").exists():
            arrivals += 1
            (station / "first.key").unlink()
            shutil.copy("backup" / key, "fleet" / key)
            refused("second copy", *take("A1", station / "second.key"))
            assert "second copy" in attempt(*CHECK).stdout
    assert arrivals > 0


def test_a_copy_on_a_disk_that_was_swapped_is_not_taken_for_absent(other_disk):
    stick, pulled = other_disk / "stick", other_disk / "pulled"
    stick.mkdir()
    copies = 0
    for _ in kills_at_each_sync(stick):
        if any(file.stat().st_size > 0 for file in stick.glob(".keygrove-taking-*")):
            copies += 1
            stick.rename(pulled)
            stick.mkdir()
            assert attempt(*take("A1", stick / "first.key")).returncode == 2
            stick.rmdir()
            pulled.rename(stick)
            run("keygrove", *take("A1", stick / "first.key"))
            assert names_in(stick) == ["first.key"]
    assert copies > 0


def test_a_take_that_fails_cleanly_leaves_the_key_to_others(other_disk, recipient):
    provision("A1", flags=("--recipient", recipient))
    done = attempt(
        *take("A1", other_disk / "key"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024)),
    )
    assert (done.returncode, ".keygrove-taking" in done.stderr) == (5, True), done
    assert names_in(other_disk) == []
    run("keygrove", *take("A1", "key"))


@pytest.fixture
def without_stamps(tmp_path, monkeypatch):
    """Works in a FUSE mount."""
    under, mount = tmp_path / "under", tmp_path / "mount"
    under.mkdir()
    mount.mkdir()
    if not shutil.which("bindfs") or subprocess.run(["bindfs", "-n", under, mount]).returncode:
        pytest.skip("this needs bindfs, and the right to mount it")
    monkeypatch.chdir(mount)
    yield
    os.chdir(tmp_path)
    run("fusermount", "-uz", mount)


def test_without_stamps_the_account_tells_an_older_copy(without_stamps):
    provision("A1", "B2")
    shutil.copytree("fleet", "backup")
    run("keygrove", *take("A1", "first"))
    Path("fleet").rename("renamed")
    Path("backup").rename("fleet")
    for device in ("A1", "B2"):
        refused("keygrove adopt --fleet fleet", *take(device, "second"))
    run("keygrove", "take", "renamed", "--device", "B2", "--out", "second")


def test_an_account_without_a_folder_takes_only_where_there_are_stamps(without_stamps, tmp_path):
    homeless = {"PATH": os.environ["PATH"]}
    provision("A1")
    done = attempt(*take("A1", "key"), env=homeless)
    assert (done.returncode, "no folder" in done.stderr) == (2, True), done
    run("keygrove", *take("A1", "key"))
    os.chdir(tmp_path)
    provision("A1")
    run("keygrove", *take("A1", "key"), env=homeless)


def try_mishaps(station, is_nfs, choose):
    first, second = station / "first.key", station / "second.key"
    content = None

    def from_the_start(mishap):
        nonlocal content
        shutil.rmtree("fleet", ignore_errors=True)
        provision("A1")
        content = Path("fleet", manifest()[0]["key_file"]).read_bytes()
        for file in station.iterdir():
            file.unlink()
        return mishap.strike(take("A1", first))

    def copies():
        files = [*station.iterdir(), *Path("fleet").rglob("*")]
        return [file for file in files if file.is_file() and file.read_bytes() == content]

    clean = Mishap(station, is_nfs=is_nfs)
    assert from_the_start(clean).returncode == 0
    for number, error in choose(clean.calls):
        done = from_the_start(Mishap(station, number, error, is_nfs))
        where = f"{error} at {clean.calls[number]}: {done}"
        assert done.returncode in ((-9,) if error is None else (0, 2, 5)), where
        assert done.returncode != 0 or first.exists(), where
        assert len([file for file in copies() if file.name[0] != "."]) <= 1, where
        assert attempt(*CHECK).returncode == 0, where
        # Another station tries, and then the first one again.
        for out in (second, first):
            had_it = out.exists()
            code = attempt(*take("A1", out)).returncode
            assert code == (0 if out.exists() and not had_it else 2), where
        assert copies() in ([first], [second]), where
        assert record(*CHECK)["taken"] == 1, where


def test_a_take_that_dies_or_fails_at_a_decisive_call_leaves_one_key(station):
    def decisive(calls):
        changes = ("renameat", "renameat2", "unlinkat")
        numbers = [number for number, call in enumerate(calls) if call.name in changes][-3:]
        sample = random.Random(17).sample(range(len(calls)), 2)
        return [(number, None) for number in numbers] + [(number, errno.EIO) for number in sample]

    try_mishaps(station, False, decisive)


@only_under_full
@pytest.mark.parametrize("is_nfs", [False, True])
def test_full_a_take_that_dies_or_fails_at_any_call_leaves_one_key(station, is_nfs):
    def every(calls):
        return [(n, error) for n in range(len(calls)) for error in (None, errno.EIO, errno.EACCES)]

    try_mishaps(station, is_nfs, every)
