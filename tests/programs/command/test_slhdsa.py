"""SLH-DSA through the commands and a server, beside OpenSSL and PyCryptodome."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import CHECKOUT, SMALL, json_lines, only_under_full, run
from Crypto.PublicKey import SLHDSA
from Crypto.Signature import slhdsa
from own_server import free_port, serving

import keygrove

SIZES = ("128s", "128f", "192s", "192f", "256s", "256f")
SETS = [f"SLH-DSA-{family}-{size}" for family in ("SHA2", "SHAKE") for size in SIZES]
FAST = "SLH-DSA-SHA2-128f"
DRAFT = "SLH-DSA-SHA2-128-24"
FIXTURES = CHECKOUT / "tests/fixtures"


def openssl(*words):
    return run(os.environ["KEYGROVE_OPENSSL"], *words)


def fails(code, cause, *words):
    done = subprocess.run(["keygrove", *map(str, words)], capture_output=True, text=True)
    assert (done.returncode, cause in done.stderr) == (code, True), done.stderr


def gen(folder, params, *flags):
    run("keygrove", "gen", "--params", params, "--out", folder, *flags)
    return folder / "key-000000.key"


@pytest.fixture
def message(tmp_path):
    path = tmp_path / "firmware"
    path.write_bytes(b"firmware")
    return path


@pytest.fixture
def key(tmp_path):
    return gen(tmp_path / "keys", FAST)


# OpenSSL takes seconds for one signature of each of these sets.
SLOW = [name for name in SETS if name.endswith("s") and name != "SLH-DSA-SHA2-128s"]


@pytest.mark.parametrize(
    "params", [pytest.param(name, marks=only_under_full if name in SLOW else ()) for name in SETS]
)
def test_openssl_and_we_verify_each_other_and_it_signs_with_our_key(params, tmp_path, message):
    seeds = tmp_path / "seeds"
    seeds.write_text(os.urandom(3 * int(params[-4:-1]) // 8).hex())
    ours = gen(tmp_path / "ours", params, "--seed-file", seeds)
    theirs = gen(tmp_path / "theirs", params, "--seed-file", seeds, "--format", "pkcs8")
    public, signature, root = (tmp_path / name for name in ("public.pem", "sig", "root.pem"))
    run("keygrove", "pub", "--in", ours, "--to", "pem", "--out", public)
    assert openssl("pkey", "-in", theirs, "-pubout") == public.read_text()
    assert run("keygrove", "pub", "--in", theirs, "--to", "pem") == public.read_text()

    common = ("pkeyutl", "-rawin", "-in", message, "-pkeyopt", "context-string:boot")
    files = ("--in", message, "--context", "boot")
    run("keygrove", "sign", "--key", ours, *files, "--out", signature)
    openssl(*common, "-verify", "-pubin", "-inkey", public, "-sigfile", signature)
    openssl(*common, "-sign", "-inkey", theirs, "-out", signature)
    run("keygrove", "verify", "--pub", public, *files, "--sig", signature)

    run("keygrove", "cert", "--key", ours, "--out", root)
    openssl("verify", "-check_ss_sig", "-CAfile", root, root)
    assert json_lines(run("keygrove", "inspect", "--json", root))[0]["params"] == params


def test_bad_input_is_named_and_a_bad_signature_is_invalid(key, message, tmp_path):
    raw = key.with_suffix(".pub")
    verify = ("verify", "--pub", raw, "--params", FAST, message)
    for flags, cause in [
        (("--context", "x" * 256), "256 bytes"),
        (("--context-hex", "abc"), "hex digits"),
        (("--context", "a", "--context-hex", "61"), "not both"),
        (("--prehash", "MD5"), "SHA2-256"),
    ]:
        fails(2, cause, "sign", "--key", key, message, *flags)
        fails(2, cause, *verify, *flags)
    assert not message.with_suffix(".sig").exists()

    run("keygrove", "sign", "--key", key, message, "--context", "a", "--prehash", "sha3-512")
    flags = ("--context-hex", "61", "--prehash", "SHA3-512")
    assert json_lines(run("keygrove", *verify, *flags, "--json")) == [
        {"file": str(message), "valid": True}
    ]
    fails(1, "not this key's signature", *verify)
    for words in (("verify", "--pub", raw, message), ("inspect", raw)):
        fails(2, "--params", *words)
    fails(2, "--params", "pub", "--in", raw, "--to", "pem")
    fails(2, "which has 48 bytes", "inspect", raw, "--params", "SLH-DSA-SHA2-192f")
    good = message.with_suffix(".sig").read_bytes()
    for bad in (good[:-1], good + b"\0", b"", good[:99] + bytes([good[99] ^ 1]) + good[100:]):
        message.with_suffix(".sig").write_bytes(bad)
        fails(1, "is invalid", *verify, *flags)

    stateful = gen(tmp_path / "stateful", SMALL)
    fails(2, "only SLH-DSA", "sign", "--key", stateful, "--in", message, "--context", "a")
    fails(2, "only SLH-DSA", "sign", "--key", stateful, "--in", message, "--backend", "avx2")
    assert json_lines(run("keygrove", "inspect", "--json", stateful))[0]["next_index"] == "0"


def test_what_needs_state_is_refused_with_the_reason(key, message, tmp_path):
    new, marks = tmp_path / "new", tmp_path / "marks"
    for flags in (("--sectors", 1), ("--sectors", 2), ("--state-dir", marks)):
        fails(2, "stateless", "gen", "--params", FAST, "--out", new, *flags)
    fails(2, "no BDS", "gen", "--params", FAST, "--out", new, "--bds-k", 2)
    fails(2, "draft", "gen", "--params", DRAFT, "--out", new, "--format", "pkcs8")
    fails(2, "SLH-DSA only", "gen", "--params", SMALL, "--out", new, "--format", "pkcs8")
    fails(2, "stateless", "advance", "--key", key, "--to", 1)
    fails(2, "stateless", "sign", "--key", key, "--state-dir", marks, message)
    assert not new.exists() and not marks.exists()


def test_many_files_are_signed_and_verified_together(key, tmp_path):
    files = [tmp_path / f"m{number}" for number in range(70)]
    for file in files:
        file.write_text(file.name)
    signed = json_lines(run("keygrove", "sign", "--json", "--key", key, *files))
    assert [line["file"] for line in signed] == list(map(str, files))
    files[3].write_text("changed")
    files[66].with_suffix(".sig").unlink()
    words = ["keygrove", "verify", "--json", "--pub", key, *files]
    done = subprocess.run(words, capture_output=True, text=True)
    verdicts = [line["valid"] for line in json_lines(done.stdout)]
    assert (done.returncode, verdicts) == (1, [number not in (3, 66) for number in range(70)])


@pytest.mark.parametrize("mebibytes", [0, 128, pytest.param(1024, marks=only_under_full)])
@pytest.mark.parametrize("through_pipe", [False, True])
def test_a_long_message_signs_in_flat_memory(key, message, mebibytes, through_pipe):
    os.truncate(message, (mebibytes << 20) + 5)
    signature = message.with_suffix(".sig")
    words = ["keygrove", "sign", "--key", key, "--out", signature]
    words += ["--in", "-" if through_pipe else message]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as child:
        if through_pipe:
            with message.open("rb") as source:
                shutil.copyfileobj(source, child.stdin)
        child.stdin.close()
        peak = peak_memory_until_exit(child)
    assert child.returncode == 0
    assert peak < 64 << 20
    run("keygrove", "verify", "--pub", key, message)


# The system's own figure for a child includes its parent's memory at the fork.
def peak_memory_until_exit(child):
    peak = 0
    while child.poll() is None:
        with Path(f"/proc/{child.pid}/status").open() as status:
            sizes = [int(line.split()[1]) for line in status if line.startswith("VmHWM")]
        peak = max([peak, *sizes])
    return peak << 10


def test_a_key_signs_from_a_second_name_and_under_a_passphrase(tmp_path, message):
    phrase = tmp_path / "phrase"
    phrase.write_text("correct horse\n")
    key = gen(tmp_path / "keys", FAST, "--passphrase-file", phrase)
    os.link(key, tmp_path / "linked")
    fails(2, "passphrase", "sign", "--key", key, message)
    run("keygrove", "sign", "--key", key, "--passphrase-file", phrase, "--verify", "full", message)
    run("keygrove", "verify", "--pub", key, message)


def test_a_server_makes_keys_for_the_command_a_fleet_and_python(tmp_path, recipient, message):
    config, alice, address = tmp_path / "config", tmp_path / "alice", f"127.0.0.1:{free_port()}"
    run("keygroved", "init", config)
    run("keygroved", "add-caller", "alice", "--config", config, "--out", alice)
    devices = tmp_path / "devices.csv"
    devices.write_text("device_id\nA\nB\n")
    remote = ("--server", address, "--identity", alice)
    with serving(config, address):
        key = gen(tmp_path / "keys", FAST, *remote)
        fleet = ("--devices", devices, "--params", FAST, "--out", tmp_path / "fleet")
        run("keygrove", "provision", *fleet, *remote)
        with keygrove.Client(address, alice) as client:
            (made,) = client.generate(keygrove.KeySpec(FAST, [recipient]))
    run("keygrove", "check", tmp_path / "fleet", "--trust-anyone")
    sealed, public = made.save(tmp_path / "python")
    opening = ("--key", recipient.with_suffix(".key"), "--identity", alice)
    run("keygrove", "unseal", "--in", sealed, *opening)
    for private, raw in ((key, key.with_suffix(".pub")), (sealed.with_suffix(""), public)):
        run("keygrove", "sign", "--key", private, message)
        run("keygrove", "verify", "--pub", raw, "--params", FAST, message)
        Path(f"{message}.sig").unlink()


def test_a_stored_key_of_version_3_signs(tmp_path, message):
    key = shutil.copy(FIXTURES / "v3-slhdsa.key", tmp_path)
    run("keygrove", "sign", "--key", key, message)
    run("keygrove", "verify", "--pub", FIXTURES / "v3-slhdsa.pub", "--params", FAST, message)


def pycryptodome_verifies(key, message):
    raw = bytes.fromhex(run("keygrove", "pub", "--in", key, "--to", "hex"))
    public = SLHDSA.construct(param_set=SLHDSA.SLH_DSA_SHA2_128_24, pk=raw)
    slhdsa.new(public).verify(message.read_bytes(), message.with_suffix(".sig").read_bytes())


def test_a_stored_draft_key_counts_to_its_limit_and_an_old_copy_is_refused(tmp_path, message):
    key, old = (shutil.copy(FIXTURES / "v3-slhdsa-24.key", tmp_path / name) for name in "ab")
    mark = ("--state-dir", tmp_path / "marks")
    last = 2**24 - 1
    run("keygrove", "advance", "--key", key, *mark, "--to", last, "--bind")
    fails(4, "none of the 2", "sign", "--key", key, *mark, message, old)
    (line,) = json_lines(run("keygrove", "sign", "--json", "--key", key, *mark, message))
    assert (line["index"], line["remaining"]) == (str(last), "0")
    pycryptodome_verifies(key, message)
    fails(4, "no signatures left", "sign", "--key", key, *mark, message)
    fails(2, "older copy", "sign", "--key", old, *mark, message)
    fails(2, "draft", "pub", "--in", key, "--to", "pem")


def test_gen_says_that_a_draft_is_one():
    words = ["keygrove", "gen", "--params", DRAFT, "--dry-run"]
    assert "draft" in subprocess.run(words, capture_output=True, text=True, check=True).stderr


@only_under_full
def test_pycryptodome_verifies_a_fresh_draft_key(tmp_path, message):
    key = gen(tmp_path / "keys", DRAFT)
    run("keygrove", "sign", "--key", key, message)
    pycryptodome_verifies(key, message)
