"""Key pairs under a passphrase, and changing any key's passphrase in place."""

import os
import subprocess
import unicodedata
from pathlib import Path

import pytest
from conftest import CHECKOUT, SMALL, run
from factory_support import attempt, names_in, openssl, record, refused

KEY = "keys/key-000000.key"
ACCENTS = "Größe café 12"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("old").write_text("correct horse é\n")
    Path("new").write_text("battery staple\r\n", encoding="utf-16")
    Path("message").write_text("firmware")


def test_locked_recipients_and_issuers_seal_sign_and_open():
    run("keygrove", "recipient", "--out", "line", "--passphrase-file", "old")
    run("keygrove", "issuer", "--out", "factory", "--passphrase-file", "new")
    gen = ("gen", "-p", SMALL, "-o", "keys", "--recipient", "line.pub", "--issuer", "factory.key")
    refused("has a passphrase", *gen)
    refused("passphrase is wrong", *gen, "--issuer-passphrase-file", "old")
    assert not Path("keys").exists()
    run("keygrove", *gen, "--issuer-passphrase-file", "new")
    unseal = ("unseal", "--in", f"{KEY}.sealed", "--key", "line.key", "--trust", "factory.pub")
    refused("has a passphrase", *unseal)
    run("keygrove", *unseal, "--key-passphrase-file", "old")
    run("keygrove", "sign", "--key", KEY, "message")

    Path("list").write_text("device_id\nA1\n")
    issuer = ("--issuer", "factory.key", "--issuer-passphrase-file", "new")
    run("keygrove", "provision", "--devices", "list", "-p", SMALL, "-o", "fleet", *issuer)
    run("keygrove", "check", "fleet", "--trust", "factory.pub")


def test_openssl_and_keygrove_read_each_others_locked_keys():
    run("keygrove", "recipient", "--out", "line", "--passphrase-file", "old")
    unlock = ("-in", "line.key", "-passin", "file:old")
    assert run(openssl(), "pkey", *unlock, "-pubout") == Path("line.pub").read_text()
    assert "scrypt" in run(openssl(), "asn1parse", "-in", "line.key")
    for form in ("PEM", "DER"):
        lock = ("-out", form, "-outform", form, "-passout", "pass:battery staple")
        run(openssl(), "pkcs8", "-topk8", *unlock, *lock)
        run("keygrove", "passphrase", "--key", form, "--passphrase-file", "new", "--remove")
        assert run(openssl(), "pkey", "-in", form, "-pubout") == Path("line.pub").read_text()


def test_a_stored_locked_recipient_still_opens_its_key():
    fixtures = CHECKOUT / "tests/fixtures"
    key = ("--key", fixtures / "v1-recipient-locked.key", "--key-passphrase-file", "old")
    key += ("--trust", fixtures / "issuer.pub", "--keep")
    run("keygrove", "unseal", "--in", fixtures / "v1-lms.key.sealed", "--out", "opened", *key)


def test_a_signing_key_keeps_its_index_and_binding_and_no_copy_is_left():
    marks = ("--state-dir", "marks")
    run("keygrove", "gen", "-p", SMALL, "-o", "keys", *marks)
    sign = ("sign", "--key", KEY, *marks, "message")
    assert record(*sign)["index"] == "0"
    run("keygrove", "passphrase", "--key", KEY, "--new-passphrase-file", "old")
    refused("has a passphrase", *sign)
    change = (
        "passphrase",
        "--key",
        KEY,
        "--passphrase-file",
        "old",
        "--new-passphrase-file",
        "new",
    )
    run("keygrove", *change)
    refused("passphrase is wrong", *sign, "--passphrase-file", "old")
    assert record(*sign, "--passphrase-file", "new")["index"] == "1"
    run("keygrove", "passphrase", "--key", KEY, "--passphrase-file", "new", "--remove")
    assert (record(*sign)["index"], record("inspect", KEY)["bound"]) == ("2", True)
    assert names_in("keys") == ["key-000000.key", "key-000000.pub"]
    assert Path(KEY).stat().st_mode & 0o777 == 0o600


def test_changing_a_passphrase_beside_signers_repeats_no_index():
    run("keygrove", "gen", "-p", SMALL, "-o", "keys", "--passphrase-file", "old")
    unlock = ["--key", KEY, "--passphrase-file", "old"]
    commands = [["sign", *unlock, "--in", "message", "--out", f"{n}.sig"] for n in range(2)]
    commands.insert(1, ["passphrase", *unlock, "--new-passphrase-file", "old"])
    children = [subprocess.Popen(["keygrove", *words]) for words in commands]
    assert [child.wait() for child in children] == [0, 0, 0]
    assert record("inspect", KEY)["next_index"] == "2"


def test_a_refused_change_leaves_the_key_as_it_was():
    run("keygrove", "issuer", "--out", "factory", "--passphrase-file", "old")
    run("keygrove", "issuer", "--out", "open")
    Path("both.pem").write_text(Path("open.key").read_text() + Path("open.pub").read_text())
    Path("empty").write_text("\n")
    Path("long").write_text("x" * 2000)
    os.link("factory.key", "linked.key")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    change = ("passphrase", "--new-passphrase-file", "new", "--key")
    refused("hard links", *change, "factory.key", "--passphrase-file", "old")
    refused("has no passphrase", *change, "open.key", "--passphrase-file", "old")
    refused("several PEM blocks", *change, "both.pem")
    refused("not a private key", *change, "open.pub")
    refused("line is empty", "passphrase", "--key", "open.key", "--new-passphrase-file", "empty")
    refused("1024 bytes", "passphrase", "--key", "open.key", "--new-passphrase-file", "long")
    refused("either", "passphrase", "--key", "open.key")
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("right", "typed", "hint"),
    [
        ("open sesame", b"open sesame ", "starts or ends with a blank"),
        (ACCENTS, unicodedata.normalize("NFD", ACCENTS).encode(), "NFD"),
        (ACCENTS, ACCENTS.encode("cp1252"), "Windows-1252"),
        (unicodedata.normalize("NFD", ACCENTS), ACCENTS.encode(), "beyond ASCII"),
        ("open sesame", b"open simsim", "the passphrase is wrong\n"),
    ],
)
def test_a_wrong_passphrase_gets_a_hint_at_what_cannot_be_seen(right, typed, hint):
    Path("right").write_text(right)
    Path("typed").write_bytes(typed + b"\n")
    record("issuer", "--out=factory", "--passphrase-file=right")
    run("keygrove", "gen", "-p", SMALL, "--out=keys", "--passphrase-file=right")
    for key in ("factory.key", "keys/key-000000.key"):
        change = "--passphrase-file=typed", "--new-passphrase-file=right"
        done = attempt("passphrase", "--key", key, *change)
        assert (done.returncode, hint in done.stderr) == (2, True), done
        assert "sesame" not in done.stderr and "caf" not in done.stderr
    refused(hint, "sign", "--key=keys/key-000000.key", "--passphrase-file=typed", "right")
