"""A key that is bound to its high-water mark signs only where that mark is."""

import hashlib
import shutil

import pytest
from conftest import CHECKOUT, SMALL, run
from fault_scenarios import KEY, inspect, outcome, signed_index
from own_server import serving


@pytest.fixture
def command(tmp_path):
    (tmp_path / "message").write_text("firmware")
    return lambda words: outcome(tmp_path, "keygrove", *words.split())


def is_refused(done, words):
    return done.returncode == 2 and words in done.stderr


@pytest.mark.parametrize("way", ["gen", "server", "advance"])
def test_a_copy_cannot_get_round_the_mark(tmp_path, command, way):
    gen = f"gen -p {SMALL} -o keys"
    if way == "gen":
        assert command(f"{gen} --state-dir marks").returncode == 0
    elif way == "server":
        run("keygroved", "init", tmp_path / "config")
        with serving(tmp_path / "config", address := f"unix:{tmp_path}/s"):
            assert command(f"{gen} --state-dir marks --server {address}").returncode == 0
    else:
        assert command(gen).returncode == 0
        assert inspect(tmp_path / KEY)["bound"] is False
        assert command(f"advance -k {KEY} --state-dir marks --bind").returncode == 0
    assert inspect(tmp_path / KEY)["bound"] is True
    shutil.copy(tmp_path / KEY, tmp_path / "copy")
    assert signed_index(tmp_path, KEY, "first") == 0

    for words in ("sign message", "cert --out root.pem", "advance --to 9", "advance --to 9 --bind"):
        assert is_refused(command(f"{words} -k copy --state-dir makrs"), "is bound")
        assert is_refused(command(f"{words} -k copy"), "--state-dir")
    assert is_refused(command("sign message -k copy --state-dir marks"), "older copy")
    assert not {"makrs", "message.sig", "root.pem"} & {path.name for path in tmp_path.iterdir()}
    assert command("advance -k copy --state-dir marks").returncode == 0
    assert signed_index(tmp_path, "copy", "second") == 1


def test_a_mark_that_an_unbound_copy_started_elsewhere_is_not_the_keys(tmp_path, command):
    command(f"gen -p {SMALL} -o keys --portable")
    shutil.copy(tmp_path / KEY, tmp_path / "unbound")
    command(f"advance -k {KEY} --state-dir marks --bind")
    assert command("advance -k unbound --state-dir other --bind").returncode == 0
    assert is_refused(command(f"sign message -k {KEY} --state-dir other"), "another one")


def test_binding_an_older_copy_takes_it_to_the_mark(tmp_path, command):
    command(f"gen -p {SMALL} -o keys --portable")
    shutil.copy(tmp_path / KEY, tmp_path / "old")
    command(f"advance -k {KEY} --state-dir marks --to 5 --bind")
    assert command("advance -k old --state-dir marks --bind").returncode == 0
    assert signed_index(tmp_path, "old", "first") == 5
    assert is_refused(command(f"sign message -k {KEY} --state-dir marks"), "older copy")


def test_a_lost_mark_is_replaced_only_on_purpose(tmp_path, command):
    command(f"gen -p {SMALL} -o keys --state-dir marks")
    shutil.copy(tmp_path / KEY, tmp_path / "old")
    shutil.rmtree(tmp_path / "marks")
    replace = f"advance -k {KEY} --state-dir marks --replace-lost-mark"
    assert is_refused(command(replace), "needs --to")
    assert command(f"{replace} --to 9").returncode == 0
    assert signed_index(tmp_path, KEY, "first") == 9
    assert is_refused(command("advance -k old --state-dir marks"), "another one")


def test_each_sector_is_bound_and_a_passphrase_keeps_the_binding(tmp_path, command):
    locked = "--state-dir marks --passphrase-file message"
    assert command(f"gen -p {SMALL} -o keys --sectors 2 {locked}").returncode == 0
    assert len(list(tmp_path.glob("marks/*.mark"))) == 2
    sign = "sign message -k keys/key-000000.sector-1.key"
    assert "index 16" in command(f"{sign} {locked}").stdout
    assert is_refused(command(f"{sign} --passphrase-file message"), "is bound")


@pytest.mark.parametrize("flags", ["--format wolfssl", "--recipient recipient.pub"])
def test_keys_that_cannot_be_bound_are_not_made(tmp_path, command, recipient, flags):
    assert is_refused(
        command(f"gen -p {SMALL} -o keys --state-dir marks {flags}"), "leave out --state-dir"
    )
    assert not (tmp_path / "keys").exists()


def test_a_guarded_key_has_a_version_that_the_first_release_refuses(tmp_path, command):
    (tmp_path / "keys").mkdir()
    shutil.copy(CHECKOUT / "tests/fixtures/v1-lms.key", tmp_path / KEY)
    (tmp_path / KEY).chmod(0o600)
    command(f"sign message -k {KEY} --state-dir marks")
    assert (tmp_path / KEY).read_bytes()[8:12] == bytes([0, 0, 0, 6])
    command(f"advance -k {KEY} --state-dir marks --bind")
    bound = (tmp_path / KEY).read_bytes()
    assert bound[8:12] == bytes([0, 0, 0, 2])
    relabelled = bound[:11] + b"\1" + bound[12:-32]
    (tmp_path / KEY).write_bytes(relabelled + hashlib.sha256(relabelled).digest())
    assert is_refused(command(f"inspect {KEY}"), "does not fit its version")


def test_a_version_2_key_and_mark_open(tmp_path, command):
    shutil.copytree(CHECKOUT / "tests/fixtures/v2-bound", tmp_path, dirs_exist_ok=True)
    (tmp_path / "keys").mkdir()
    (tmp_path / "bound.key").rename(tmp_path / KEY)
    assert is_refused(command(f"sign message -k {KEY}"), "is bound")
    assert signed_index(tmp_path, KEY, "first") == 3
