"""A server is backed up while it works, and goes on from the backup."""

import errno
import itertools
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import CHECKOUT, SMALL, json_lines, run
from holder import KEY, refusal, sign
from site_of_callers import attempt, eventually
from stations.line import FLEET, Line
from supervised import NthCall, Supervised, supervise

import keygrove


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("message").write_text("firmware")


def back_up(line, name="backup"):
    run("keygroved", "backup", "--config", line.config, "--out", name)


def restore(line, *flags):
    line.config.rename("old")
    done = attempt("keygroved", "restore", "--from=backup", "--config", line.config, *flags)
    assert done.returncode == 0, done
    return done.stderr


@pytest.mark.parametrize("left", ["old", "old/state/audit", None])
def test_a_restore_knows_as_much_as_is_left(tmp_path, left):
    line = Line(tmp_path / "site")
    line.add_caller("office-2")
    line.add_caller("keeper-2")
    run("keygrove", "recipient", "--out", "vault")
    taken, is_done = {}, threading.Event()

    def work(station):
        for number in itertools.count():
            if is_done.is_set():
                return
            taken[f"{station}-{number}"] = line.take(f"{station}-{number}", station)["public_key"]

    with line.serving(), line.client("office-2") as client, ThreadPoolExecutor() as pool:
        sign(link := line.make())
        waiting = client.submit(keygrove.KeySpec(SMALL, recipients=["vault.pub"]), "order").id
        assert list(client.watch(waiting))
        stations = [pool.submit(work, name) for name in ("one", "two")]
        try:
            eventually(lambda: len(taken) >= 4)
            before = dict(taken)
            back_up(line)
            enough = len(taken) + 4
            eventually(lambda: len(taken) >= enough)
        finally:
            is_done.set()
        for station in stations:
            station.result()
        assert len(list(client.fetch(waiting))) == 1
        client.acknowledge(waiting, 1)
        run("keygroved", "revoke", "--name=two", "--config", line.config)
        line.add_caller("late")
        assert line.why_not("next", "two", 3) == "not_permitted"
    head = run("keygroved", "audit", "verify", "--config", line.config).strip()
    assert [path.name for path in (line.config / "state/snapshots").iterdir()] == [".lock"]
    assert Path("backup").stat().st_mode & 0o777 == 0o600

    notes = restore(line, *([f"--salvage={left}"] if left else []))
    assert ("The policy was changed" in notes) == bool(left)
    if left == "old/state/audit":
        assert "no crl.pem" in notes
        run("keygroved", "revoke", "--name=keeper-2", "--config", line.config)
    with line.serving(), line.client("office-2") as client:
        known = {each["device_id"]: each["public_key"] for each in line.export()}
        assert (taken if left else before).items() <= known.items() <= taken.items()
        assert line.why_not(next(iter(before))) == "already_taken"
        line.take("next")
        if left:
            assert line.why_not("other", "two", 3) == "not_permitted"
        with pytest.raises(keygrove.InvalidRequestError):
            list(client.fetch(waiting))
        assert "--adopt" in refusal(2, "sign", "--key", link, "--in=message", "--out=sig")
        line.key(KEY, "--adopt", KEY, "--to=5")
        assert sign(link) == 5
    assert len(line.records("restored")) == 1
    verify = attempt("keygroved", "audit", "verify", "--config", line.config, "--head", head)
    assert verify.returncode == (0 if left else 1)


@pytest.mark.parametrize("is_running", [True, False])
def test_the_log_alone_brings_back_any_number_of_revocations(tmp_path, is_running):
    line = Line(tmp_path / "site")
    revoked = line.config / "revoked.txt"

    def revoke_many():
        run("keygroved", "revoke", "--name=one", "--config", line.config)
        title, *lines = revoked.read_text().splitlines(keepends=True)
        more = [f"name {f'caller-{n}'.encode().hex()} 1\n" for n in range(1200)]
        Path("longer").write_text("".join([title, *more, *lines]))
        Path("longer").rename(revoked)

    with line.serving():
        back_up(line)
        if is_running:
            revoke_many()
            line.take("A1", "two")
    if not is_running:
        revoke_many()
        with line.serving():
            pass
    expected = sorted(revoked.read_text().splitlines())
    restore(line, "--salvage=old/state/audit")
    assert sorted(revoked.read_text().splitlines()) == expected


@pytest.mark.parametrize("hindrance", ["the log fails", "crl.pem is missing"])
def test_a_revocation_reaches_the_log_whatever_hinders_it_before_a_crash(tmp_path, hindrance):
    line = Line(tmp_path / "site")
    shutil.copytree(line.config, "elsewhere")
    run("keygroved", "revoke", "--name=one", "--config=elsewhere")
    expected = Path("elsewhere/revoked.txt").read_text().splitlines()[1:-1]
    log_fails = threading.Event()

    def verdict(_call):
        return errno.EIO if log_fails.is_set() else None

    words = "keygroved", "serve", "--config", line.config, "--listen", line.address
    server = Supervised(words, tmp_path, verdict, watched=line.config / "state/audit")
    try:
        run("keygrove", "take", *line.at("one"), "--device=A1", "--out=A1.key", "--wait=120")
        if hindrance == "the log fails":
            log_fails.set()
            shutil.copy("elsewhere/crl.pem", line.config)
        Path("elsewhere/revoked.txt").rename(line.config / "revoked.txt")
        assert "revoked" in refusal(3, "params", *line.flags("one"))
    finally:
        server.process.kill()
        server.finish()
    shutil.copy("elsewhere/crl.pem", line.config)
    for _ in range(2):
        with line.serving():
            pass
    records = line.records("started") + line.records("reloaded")
    assert [entry for each in records for entry in each.get("revoked", [])] == expected


def test_a_killed_server_is_backed_up_whole(tmp_path):
    line = Line(tmp_path / "site", "--max-devices=1")
    with line.serving() as server:
        line.take("A1")
        line.make()
        run("keygrove", "gen", "--params", SMALL, "--keep", "held.db", *line.keeper)
        server.kill()
        server.wait()
    back_up(line)
    restore(line)
    with line.serving():
        assert line.why_not("A2", code=3) == "fleet_full"
        assert line.key()["state"] == "restored"
        assert line.key("held.db")["state"] == "restored"


def test_what_is_wrong_is_refused_and_nothing_is_overwritten(tmp_path):
    line, other = Line(tmp_path / "site"), Line(tmp_path / "other")
    backup = "keygroved", "backup", "--config", line.config, "--out"
    assert "no server has kept its state" in attempt(*backup, "backup").stderr
    with line.serving(), other.serving():
        back_up(line)
        for number in range(3):
            other.take(f"A{number}")
    assert "never replaced" in attempt(*backup, "backup").stderr
    assert "own folder" in attempt(*backup, line.config / "backup").stderr

    def complaint(content, *flags, config="new"):
        Path("given").write_bytes(content)
        done = attempt("keygroved", "restore", "--from=given", "--config", config, *flags)
        assert done.returncode == 2, done
        assert not Path("new/policy.toml").exists()
        shutil.rmtree("new", ignore_errors=True)
        return done.stderr

    whole = Path("backup").read_bytes()
    assert "not empty" in complaint(whole, config=line.config)
    assert "no backup" in complaint(b"")
    assert "cut short" in complaint(whole[:-1])
    assert "cut short" in complaint(whole[:5000] + b"?" + whole[5001:])
    assert "release" in complaint(whole.replace(b'backup":1', b'backup":2', 1))
    assert "does not continue" in complaint(whole, "--salvage", other.config)
    assert "no audit log" in complaint(whole, "--salvage", line.folder / "one")


def test_a_restore_that_fails_leaves_nothing_that_serves(tmp_path):
    line = Line(tmp_path / "site")
    with line.serving():
        line.take("A1")
        back_up(line)
    target = tmp_path / "target"

    def restore_with(fault):
        shutil.rmtree(target, ignore_errors=True)
        target.mkdir()
        supervise(
            ["keygroved", "restore", "--from", tmp_path / "backup", "--config", target],
            target,
            fault,
        )
        if (target / "policy.toml").exists():
            assert "restored" in run(
                "keygroved", "audit", "find", "--config", target, "--event=restored"
            )

    restore_with(clean := NthCall(-1))
    assert (target / "policy.toml").exists()
    for number in range(0, clean.seen, 1 if "KEYGROVE_FULL" in os.environ else clean.seen // 10):
        restore_with(NthCall(number))


def test_a_lost_index_is_rebuilt_from_the_log_or_refuses(tmp_path):
    line = Line(tmp_path / "site")
    with line.serving("--audit-file-bytes=4096"):
        for number in range(8):
            line.take(f"A{number}")
        line.retire("A1", "--replace")
        line.take("A1", out="again")
        exported = line.export()
    for remove in ("", f"{min((line.config / 'state/audit').iterdir())}"):
        run("bash", "-ec", f"rm site/config/state/fleets.db* {remove}")
        with line.serving():
            if remove:
                assert "archived" in refusal(2, "take", *line.at("one"), "--device=A0", "--out=k")
            else:
                assert line.export() == exported


def test_the_log_says_what_each_change_of_rights_was(tmp_path):
    line = Line(tmp_path / "site")
    with line.serving():
        line.edit_policy(f'manages = ["{FLEET}"]', "")
        line.add_caller("late")
        run("keygroved", "revoke", line.folder / "two/client.crt", "--config", line.config)
        line.take("A1")
    (start,) = line.records("started")
    assert {"one", "office"} <= set(start["callers_added"])
    assert start["fleets_added"] == [FLEET]
    reloads = line.records("reloaded")
    listed = {
        field: [name for each in reloads for name in each.get(field, [])]
        for field in ("callers_added", "callers_changed", "revoked")
    }
    assert (listed["callers_added"], listed["callers_changed"]) == (["late"], ["office"])
    assert listed["revoked"] == (line.config / "revoked.txt").read_text().splitlines()[1:-1]
    found = run("keygroved", "audit", "find", "--config", line.config, "--caller=late", "--json")
    assert [each["event"] for each in json_lines(found)] == ["reloaded"]


def test_the_stored_backup_of_version_1_restores_with_its_fleet(tmp_path):
    line = Line(tmp_path / "site")
    fixtures = CHECKOUT / "tests/fixtures/v1-stations"
    shutil.copy(fixtures / "server.backup", "backup")
    restore(line)
    # Certificates expire, so the test has its own.
    for name in ("ca.crt", "server.crt", "server.key"):
        shutil.copy(Path("old", name), line.config)
    # The database alone must know the devices.
    shutil.rmtree(line.config / "state/audit")
    with line.serving():
        assert line.export() == json_lines((fixtures / "export.jsonl").read_text())
        assert [line.why_not(device) for device in ("A1", "A2", "B1")] == [
            "already_taken",
            "retired",
            "not_listed",
        ]
        line.take("A3")
        line.edit_policy("listed = true\n", "")
        assert line.why_not("0A1") == "lookalike"


def test_the_stored_index_of_version_2_knows_its_devices(tmp_path):
    line = Line(tmp_path / "site")
    (line.config / "state").mkdir(exist_ok=True)
    shutil.copy(CHECKOUT / "tests/fixtures/v2-stations/fleets.db", line.config / "state")
    with line.serving():
        assert [line.why_not(device) for device in ("00017", "17")] == [
            "already_taken",
            "lookalike",
        ]
