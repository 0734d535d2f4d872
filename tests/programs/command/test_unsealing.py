"""A sealed key opens only if a trusted issuer made it, and only once."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import SMALL, run
from factory_support import attempt, names_in, record, refused
from own_server import free_port, serving

KEY = "keys/key-000000.key"
SEALED = f"{KEY}.sealed"
UNSEAL = ("unseal", "--key", "vault.key", "--in")


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch, account):
    monkeypatch.chdir(tmp_path)
    run("keygrove", "recipient", "--out", "vault")
    run("keygrove", "issuer", "--out", "factory")


def seal(*flags, params=SMALL, issuer=("--issuer", "factory.key")):
    run("keygrove", "gen", "-p", params, "-o", "keys", "--recipient", "vault.pub", *issuer, *flags)


def signing(key, *flags):
    return ("sign", "--key", key, "--in", __file__, "--out", os.devnull, *flags)


def test_an_own_issuer_needs_no_flag_and_any_other_must_be_named(tmp_path, monkeypatch):
    seal()
    readers = [(*UNSEAL, SEALED, "--dry-run"), ("pub", "--in", SEALED, "--to", "hex")]
    assert all(attempt(*words).returncode == 0 for words in readers)
    assert record("inspect", SEALED)["trusted"]

    monkeypatch.setenv("KEYGROVE_STATE_DIR", str(tmp_path / "stranger"))
    run("keygrove", "issuer", "--out", "other")
    Path("both.pub").write_text(Path("other.pub").read_text() + Path("factory.pub").read_text())
    assert not record("inspect", SEALED)["trusted"]
    for words in readers:
        refused("--trust-anyone", *words)
        assert attempt(*words, "--trust", "other.pub").returncode == 1
        run("keygrove", *words, "--trust", "other.pub", "--trust", "factory.pub")
        run("keygrove", *words, "--trust-anyone")
        run("keygrove", *words, env=os.environ | {"KEYGROVE_TRUST": "both.pub"})
    assert names_in("keys") == ["key-000000.key.sealed", "key-000000.pub"]


def test_a_key_that_no_one_has_signed_opens_only_when_anyone_is_trusted():
    seal(issuer=())
    refused("no one has signed it", *UNSEAL, SEALED)
    assert not record(*UNSEAL, SEALED, "--trust-anyone")["trusted"]


def test_pub_gives_no_public_key_from_a_changed_trailer():
    seal()
    public = Path("keys/key-000000.pub").read_bytes()
    wrong = public[:-1] + bytes([public[-1] ^ 1])
    Path(SEALED).write_bytes(Path(SEALED).read_bytes().replace(public, wrong))
    done = attempt("pub", "--in", SEALED, "--to", "hex")
    assert (done.returncode, done.stdout) == (1, "")


@pytest.mark.parametrize("flags", [(), ("--format", "wolfssl")])
def test_an_opened_file_is_renamed_and_does_not_open_again(flags):
    seal(*flags)
    assert record(*UNSEAL, SEALED)["file"] == KEY
    assert not Path(SEALED).exists()
    refused("opened already", *UNSEAL, f"{SEALED}.opened", "--out", "second")
    run("keygrove", *UNSEAL, f"{SEALED}.opened", "--dry-run")
    shutil.copy(f"{SEALED}.opened", SEALED)
    refused("opened already", *UNSEAL, SEALED, "--out", "second")
    assert not Path("second").exists()


def test_both_files_of_a_hash_sigs_key_open():
    seal("--format", "hash-sigs", params="LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4")
    for sealed in sorted(Path("keys").glob("*.sealed")):
        run("keygrove", *UNSEAL, sealed)
    names = {name.removeprefix("key-000000.") for name in names_in("keys")}
    assert names == {"aux", "aux.sealed", "prv", "prv.sealed.opened", "pub"}


def test_a_stateless_keys_file_stays():
    seal(params="SLH-DSA-SHA2-128f")
    for out in ("one", "two"):
        run("keygrove", *UNSEAL, SEALED, "--out", out)
        run("keygrove", *signing(out))


def test_a_file_that_cannot_be_renamed_needs_keep():
    seal()
    words = ["keygrove", *UNSEAL, "/dev/stdin", "--out", "piped"]
    for flags, code in (((), 2), (("--keep",), 0)):
        done = subprocess.run(
            [*words, *flags], input=Path(SEALED).read_bytes(), capture_output=True
        )
        assert (done.returncode, b"--keep" in done.stderr) == (code, code == 2)
        assert Path("piped").exists() == (code == 0)


@pytest.mark.parametrize("marks", [(), ("--state-dir", "marks")])
def test_a_second_copy_of_the_sealed_file_repeats_no_index(marks):
    seal()
    shutil.copy(SEALED, "second-safe.sealed")
    run("keygrove", *UNSEAL, SEALED, *marks)
    assert record("inspect", KEY)["owner"] == ("mark" if marks else "this file")
    assert record(*signing(KEY, *marks))["index"] == "0"
    run("keygrove", *UNSEAL, "second-safe.sealed")
    refused("another has reached 1", *signing("second-safe", "--state-dir", "typo"))
    run("keygrove", "advance", "--key", "second-safe", "--to", 8)
    assert record(*signing("second-safe"))["index"] == "8"


@pytest.mark.parametrize("flags", [("--portable",), ("--format", "wolfssl")])
def test_a_key_that_will_sign_elsewhere_opens_once_in_an_account(flags, tmp_path, monkeypatch):
    seal(*flags)
    shutil.copy(SEALED, "copy.sealed")
    run("keygrove", *UNSEAL, SEALED)
    refused("the same key before", *UNSEAL, "copy.sealed")
    assert not Path("copy").exists()
    if flags == ("--portable",):
        monkeypatch.setenv("KEYGROVE_STATE_DIR", str(tmp_path / "device"))
        assert record(*signing(shutil.copy(KEY, "on-device")))["index"] == "0"


def test_a_seal_names_its_caller_and_holders_and_a_sector_cannot_pass_for_a_key():
    run("keygroved", "init", "config")
    run("keygroved", "add-caller", "bob", "--config", "config", "--out", "bob")
    address = f"127.0.0.1:{free_port()}"
    gen = ["keygrove", "gen", "-p", SMALL, "--server", address, "--identity", "bob"]
    with serving("config", address):
        run(*gen, "-o", "keys", "--sectors", 2, "--recipient", "self", "vault.pub")
        run(*gen, "-o", "whole", "--recipient", "vault.pub")
    whole = record(*UNSEAL, "whole/key-000000.key.sealed", "--identity", "bob")
    vault = record("inspect", "keys/key-000000.sector-1.key.sealed")["recipient"]
    assert (whole["trusted"], whole["caller"], whole["holders"]) == (True, "bob", [vault])

    Path("keys/key-000000.sector-1.key.sealed").rename(SEALED)
    words = (*UNSEAL, SEALED, "--trust", "config/issuer.pub")
    refused("one sector of a key", *words)
    done = attempt(*words, "--out", "spare.sector-1.key", "--json")
    holders = json.loads(done.stdout)["holders"]
    assert len(holders) == 2 and vault in holders and "2 holders" in done.stderr


def test_a_seal_tells_that_the_caller_chose_the_seeds():
    Path("seeds").write_text("5a" * 40)
    seal("--seed-file", "seeds")
    assert record(*UNSEAL, SEALED)["holders"][1:] == ["caller"]


@pytest.mark.parametrize(("kind", "params"), [("recipient", "ML-KEM-768"), ("issuer", "ML-DSA-65")])
def test_inspect_gives_the_fingerprint_of_a_recipient_or_an_issuer(kind, params):
    fingerprint = record(kind, "--out=own")["fingerprint"]
    expected = {"kind": kind, "params": params, "fingerprint": fingerprint}
    assert record("inspect", "own.pub") == expected
    refused("no hash-based one", "pub", "--in=own.pub", "--to=hex")
