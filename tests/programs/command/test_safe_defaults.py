"""With no flag, a careless command loses nothing and gives nothing away."""

import os
import pty
import resource
import shutil
import subprocess
import termios
from contextlib import suppress
from pathlib import Path

import pytest
from conftest import SMALL, run
from factory_support import attempt, openssl, record, refused
from site_of_callers import eventually

KEY = "keys/key-000000.key"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "params",
    [
        SMALL,
        f"{SMALL},{SMALL}",
        "XMSSMT-SHA2_20/4_192",
        "SLH-DSA-SHA2-128f",
        "GMSS-SHA2_H4W3,H4W2",
        "K2SN-MSS_H6",
    ],
)
def test_sign_replaces_only_its_own_keys_signatures(params):
    run("keygrove", "gen", "--params", params, "--count", 2, "--out", "keys", "--experimental")
    sign = ("sign", "--in", "image", "--out", "image.sig", "--key")
    Path("image").write_text("first build")
    run("keygrove", *sign, KEY)
    first = Path("image.sig").read_bytes()
    refused("holds something else", *sign, "keys/key-000001.key")
    assert Path("image.sig").read_bytes() == first

    Path("image").write_text("second build")
    run("keygrove", *sign, KEY)
    if not params.startswith("SLH"):  # To the other half of the top tree.
        last = int(record("inspect", KEY)["end_index"]) - 1
        run("keygrove", "advance", "--key", KEY, "--to", last)
    run("keygrove", *sign, KEY)
    run("keygrove", "verify", "--pub", KEY, "image")

    Path("image.sig").write_bytes(b"n" * len(first))
    refused("holds something else", *sign, "keys/key-000001.key")


def test_seeds_reach_a_server_only_when_they_are_sent_by_name(tmp_path, monkeypatch):
    Path("seeds").write_text("5a" * 40)
    gen = ("gen", "--params", SMALL, "--seed-file", "seeds", "--out")
    server = f"unix:{tmp_path}/no-one-listens"
    refused("--send-seeds", *gen, "keys", "--server", server)
    monkeypatch.setenv("KEYGROVE_SERVER", server)
    run("keygrove", *gen, "keys")
    assert attempt(*gen, "remote", "--send-seeds").returncode == 5


def provision(*ids):
    Path("list").write_text("\n".join(["device_id", *ids]))
    return ("provision", "--devices", "list", "--params", SMALL, "--out", "fleet")


def test_no_open_key_enters_a_sealed_fleet_unasked(recipient):
    run("keygrove", *provision("A1"), "--recipient", recipient)
    refused("--unsealed", *provision("B1"))
    assert not list(Path("fleet").rglob("*.key"))
    assert record(*provision("B1"), "--recipient", recipient)["made"] == 1
    assert record(*provision("C1"), "--unsealed")["made"] == 1


def test_a_list_that_was_exported_or_saved_again_gives_no_device_a_second_key():
    run("keygrove", *provision("00017", "18"))
    run("keygrove", "export", "fleet", "--to", "csv", "--out", "exported", "--trust-anyone")
    assert record("provision", "--devices", "exported", "--out", "fleet")["made"] == 0
    refused("line 2: its id is that of", *provision("'00017", "'18"))
    refused("line 2: its id is that of", *provision("17", "18", "19"))
    refused("--distinct-ids", *provision("00017", "018"))
    assert record(*provision("00017", "17", "19"))["made"] == 2
    assert record(*provision("018"), "--distinct-ids")["made"] == 1


@pytest.mark.parametrize(("tree_type", "ots_type"), [(0x0D, 7), (0x0E, 8), (0x14, 15), (0x15, 13)])
def test_an_lms_private_key_of_a_public_keys_size_is_never_printed(tree_type, ots_type):
    Path("key").write_bytes(tree_type.to_bytes(4) + ots_type.to_bytes(4) + b"\x5a" * 40 + bytes(4))
    described = record("inspect", "key")
    assert (described["kind"], "5a5a" in str(described)) == ("private", False)
    refused("holds no public key", "pub", "--in", "key", "--to", "pem")
    refused("private LMS key", "verify", "--pub", "key", "--in", "key", "--sig", "key")


def test_a_file_with_a_certificate_and_a_private_key_is_not_called_public():
    gen = ("keygrove", "gen", "--params", "SLH-DSA-SHA2-128f", "--out")
    run(*gen, "keys")
    run(*gen, "other", "--format", "pkcs8")
    run("keygrove", "cert", "--key", KEY, "--out", "root.pem")
    certificate = Path("root.pem").read_text()
    assert record("inspect", "root.pem")["kind"] == "public"
    private = Path("other/key-000000.key").read_text()
    for text in (private + certificate, certificate + private):
        Path("both.pem").write_text(text)
        assert record("inspect", "both.pem")["kind"] == "private"


def test_the_command_dumps_no_core_even_to_a_pipe():
    if resource.getrlimit(resource.RLIMIT_CORE)[1] == 0:
        pytest.skip("this shell's hard limit on cores is zero, which a child cannot raise")
    os.mkfifo("key")
    # Opening the pipe waits until the command has started, and reads it.
    with subprocess.Popen(["keygrove", "inspect", "key"]) as child, Path("key").open("wb"):
        assert resource.prlimit(child.pid, resource.RLIMIT_CORE) == (1, 1)


def test_a_bare_key_stays_bare_in_a_c_array():
    run("keygrove", "gen", "--params", SMALL, "--out", "keys")
    run("keygrove", "pub", "--in", KEY, "--to", "bare", "--out", "bare")
    run("keygrove", "pub", "--in", "bare", "--to", "hex", "--out", "hex")
    assert bytes.fromhex(Path("hex").read_text()) == Path("bare").read_bytes()
    for file, size in (("bare", 48), ("hex", 48), ("keys/key-000000.pub", 52)):
        assert f"public_key[{size}]" in run("keygrove", "pub", "--in", file, "--to", "c")
    run("keygrove", "pub", "--in", "bare", "--to", "hss", "--out", "hss")
    assert Path("hss").read_bytes() == Path("keys/key-000000.pub").read_bytes()


def test_a_second_loss_is_not_taken_for_a_retry():
    run("keygrove", *provision("A1"))
    replace = (*provision("A1"), "--replace", "A1")
    assert [record(*replace)["replaced"] for _ in range(2)] == [1, 0]
    lost = record("take", "fleet", "--device", "A1", "--out", "lost")["public_key"]
    refused(f"--supersedes {lost}", *replace)
    assert record(*replace, "--supersedes", lost)["replaced"] == 1


def at_terminal(answers, *words):
    """Types each answer at a prompt. Returns the exit code and all that the terminal has shown."""
    child, terminal = pty.fork()
    if child == 0:
        os.execvp("keygrove", ["keygrove", *words])
    shown, typed = b"", 0
    with suppress(OSError):  # Linux ends a terminal's output with EIO.
        while piece := os.read(terminal, 4096):
            shown += piece
            if typed < min(len(answers), shown.count(b"Passphrase")) and shown.endswith(b": "):
                # OpenSSL turns the echo off just after its prompt, sooner than a person can type.
                eventually(lambda: not termios.tcgetattr(terminal)[3] & termios.ECHO, seconds=30)
                os.write(terminal, f"{answers[typed]}\n".encode())
                typed += 1
    os.close(terminal)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), shown.decode()


def test_a_passphrase_can_be_typed_unseen_and_a_new_one_twice():
    gen = ("gen", "--params", SMALL, "--out", "keys", "--passphrase-file", "/dev/tty")
    assert at_terminal(["open sesame", "open sesamy"], *gen)[0] == 2
    assert at_terminal(["open sesame"] * 2, *gen)[0] == 0
    Path("image").write_text("firmware")
    code, shown = at_terminal(["open sesame"], "sign", "--key", KEY, "image")
    assert (code, "sesame" in shown) == (0, False), shown
    Path("words").write_text("open sesame\n")
    assert record("sign", "--key", KEY, "--passphrase-file", "words", "image")["index"] == "1"


def test_verify_names_a_repeated_index_and_a_cms_file(tmp_path, monkeypatch):
    run("keygrove", "gen", "--params", SMALL, "--out", "keys", "--portable")
    for name in ("a", "b"):
        monkeypatch.setenv("KEYGROVE_STATE_DIR", str(tmp_path / f"account-{name}"))
        Path(name).write_text(name)
        run("keygrove", "sign", "--key", shutil.copy(KEY, f"{name}.key"), name)
    assert "both have index 0" in attempt("verify", "--pub", KEY, "a", "b").stderr
    assert attempt("verify", "--pub", KEY, "a", "a").stderr == ""
    run(openssl(), "cms", "-data_create", "-in", "a", "-outform", "DER", "-out", "a.p7s")
    refused("a CMS file", "verify", "--pub", KEY, "--in", "a", "--sig", "a.p7s")
