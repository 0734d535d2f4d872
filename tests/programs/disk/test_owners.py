"""Files keep their owners and groups, whoever runs a command."""

import os
import shutil
import stat
from pathlib import Path

import pytest
from conftest import SMALL, run
from factory_support import refused

USER = 65534
KEY = "keys/key-000000.key"
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("message").write_text("firmware")


def give_away(*paths):
    run("chown", "-R", f"{USER}:{USER}", *paths)


def roots_files(folder):
    return [path for path in Path(folder).rglob("*") if path.stat().st_uid == 0]


@as_root
@pytest.mark.parametrize("mode", [0o700, 0o755])
def test_root_leaves_a_fleet_with_its_owner(mode):
    Path("list").write_text("device_id\na\nb\n")
    provision = ("keygrove", "provision", "--devices", "list", "-p", SMALL, "--out", "fleet")
    run(*provision)
    give_away("fleet")
    Path("fleet").chmod(mode)
    run("keygrove", "take", "fleet", "--device", "a", "--out", "a.key")
    run(*provision, "--replace", "a")
    assert roots_files("fleet") == []


@as_root
def test_root_leaves_marks_and_a_configuration_with_their_owner(account):
    run("keygroved", "init", "config")
    run("keygrove", "gen", "-p", SMALL, "--out", "keys")
    for folder in (Path("marks"), account):
        folder.mkdir(0o700, exist_ok=True)
    give_away("config", "keys", "marks", account)
    run("keygrove", "advance", "--key", KEY, "--bind", "--state-dir", "marks", "--to", 1)
    run("keygroved", "add-caller", "alice", "--config", "config", "--out", "alice")
    run("keygroved", "revoke", "--name", "alice", "--config", "config")
    assert [roots_files(folder) for folder in ("config", "keys", "marks", account)] == [[]] * 4


@as_root
def test_root_gives_no_secret_to_the_owner_of_a_shared_folder_and_no_linked_file_to_anyone():
    Path("www").mkdir(0o755)
    give_away("www")
    run("keygrove", "gen", "-p", SMALL, "--out", "www")
    run("keygrove", "gen", "-p", SMALL, "--out", "www/new")
    assert [key.stat().st_uid for key in Path("www").rglob("*.key")] == [0, 0]

    Path("list").write_text("device_id\na\n")
    Path("fleet").mkdir(0o700)
    give_away("fleet")
    os.link("message", "fleet/.lock")
    run("keygrove", "provision", "--devices", "list", "-p", SMALL, "--out", "fleet")
    assert Path("message").stat().st_uid == 0


@pytest.mark.parametrize(("before", "after"), [(0o640, 0o640), (0o660, 0o660), (0o644, 0o600)])
def test_a_rewritten_key_keeps_a_groups_access_but_not_everyones(before, after):
    run("keygrove", "gen", "-p", SMALL, "--out", "keys")
    run("keygrove", "issuer", "--out", "issuer")
    group = USER if os.geteuid() == 0 else os.getegid()
    for path in (KEY, "issuer.key"):
        shutil.chown(path, group=group)
        Path(path).chmod(before)
    run("keygrove", "sign", "--key", KEY, "message")
    run("keygrove", "passphrase", "--key", "issuer.key", "--new-passphrase-file", "message")
    for facts in map(os.stat, (KEY, "issuer.key")):
        assert (stat.S_IMODE(facts.st_mode), facts.st_gid) == (after, group)


def test_a_key_for_tls_gets_no_passphrase_but_another_of_that_name_does():
    run("keygroved", "init", "config")
    run("keygroved", "add-caller", "alice", "--config", "config", "--out", "alice")
    lock = ("passphrase", "--new-passphrase-file", "message", "--key")
    refused("for TLS", *lock, "config/server.key")
    refused("for TLS", *lock, "alice/client.key")
    run("keygrove", "recipient", "--out", "server")
    run("keygrove", *lock, "server.key")
