"""A server's authority key and issuer key under passphrases."""

import pytest
from conftest import SMALL, run
from own_server import free_port, serving
from site_of_callers import attempt


@pytest.fixture(autouse=True)
def locked_config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("authority", "issuer", "new"):
        (tmp_path / name).write_text(f"the {name}'s secret\n")
    flags = ("--authority-passphrase-file", "authority", "--issuer-passphrase-file", "issuer")
    run("keygroved", "init", "config", *flags)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_authority_signs_only_with_its_passphrase_which_changes_in_place(tmp_path):
    commands = [["add-caller", "alice", "--out", "alice"], ["revoke", "--name", "alice"], ["renew"]]
    before = files_in(tmp_path)
    assert b"ENCRYPTED PRIVATE KEY" in before[tmp_path / "config/ca.key"]
    for command in commands:
        refused = attempt("keygroved", *command, "--config", "config")
        assert (refused.returncode, "ca.key: the key has a passphrase" in refused.stderr) == (
            2,
            True,
        )
    assert files_in(tmp_path) == before

    change = ("--passphrase-file", "authority", "--new-passphrase-file", "new")
    run("keygrove", "passphrase", "--key", "config/ca.key", *change)
    assert files_in(tmp_path).keys() == before.keys()
    unlock = ("--config", "config", "--authority-passphrase-file")
    refused = attempt("keygroved", "renew", *unlock, "authority")
    assert (refused.returncode, "passphrase is wrong" in refused.stderr) == (2, True)
    assert "secret" not in refused.stderr
    for command in commands:
        run("keygroved", *command, *unlock, "new")
    assert (tmp_path / "config/crl.pem").exists()


def test_a_server_starts_only_with_its_issuers_passphrase_and_signs_with_that_key(recipient):
    address = f"127.0.0.1:{free_port()}"
    serve = ("keygroved", "serve", "--config", "config", "--listen", address)
    for flags, cause in [
        ([], "has a passphrase"),
        (["--issuer-passphrase-file", "new"], "is wrong"),
    ]:
        refused = attempt(*serve, *flags, timeout=60)
        assert (refused.returncode, "issuer.key" in refused.stderr, cause in refused.stderr) == (
            2,
            True,
            True,
        )
    unlock = ("--config", "config", "--authority-passphrase-file", "authority")
    run("keygroved", "add-caller", "alice", "--out", "alice", *unlock)
    with serving("config", address, flags=("--issuer-passphrase-file", "issuer")):
        remote = ("--server", address, "--identity", "alice")
        run("keygrove", "gen", "-p", SMALL, "-o", "keys", "--recipient", recipient, *remote)
    trust = ("--key", recipient.with_suffix(".key"), "--trust", "config/issuer.pub")
    run("keygrove", "unseal", "--in", "keys/key-000000.key.sealed", *trust)
