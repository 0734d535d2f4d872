"""Input past a limit is refused at once, and a piped message is kept where TMPDIR says."""

import os
import subprocess
from pathlib import Path

import pytest
from conftest import run
from factory_support import attempt, record

KEY = "key-000000.key"
ENDLESS = "/dev/zero"
STATELESS = "SLH-DSA-SHA2-128f"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ends(code, cause, *words):
    done = attempt(*words, timeout=120)
    assert (done.returncode, cause in done.stderr) == (code, True), done


def test_an_endless_signature_is_invalid():
    run("keygrove", "gen", "--params", STATELESS, "--out", ".")
    ends(1, "longer than any signature", "verify", "--pub", KEY, "--in", KEY, "--sig", ENDLESS)


@pytest.mark.parametrize(
    ("making", "signing", "cause"),
    [
        (("--params", "XMSSMT-SHA2_20/4_256"), ("--fast-verify", 2), "up to 16 MiB"),
        (("--profile", "caliptra"), (), "48-byte digest"),
    ],
)
def test_an_endless_message_is_refused_and_spends_nothing(making, signing, cause):
    run("keygrove", "gen", *making, "--out", ".")
    ends(2, cause, "sign", "--key", KEY, "--in", ENDLESS, "--out", "sig", *signing)
    assert record("inspect", KEY)["next_index"] == "0"


def test_the_copy_of_a_piped_message_is_in_tmpdir_and_has_no_name(monkeypatch):
    run("keygrove", "gen", "--params", STATELESS, "--out", ".")
    scratch = Path("scratch").resolve()
    monkeypatch.setenv("TMPDIR", str(scratch))
    words = ["sign", "--key", KEY, "--out", "sig", "--in"]
    ends(2, f"copy of the message in {scratch}", *words, ENDLESS)

    scratch.mkdir()
    Path("message").write_bytes(os.urandom(4 << 20))
    with subprocess.Popen(["keygrove", *words, "-"], stdin=subprocess.PIPE) as child:
        child.stdin.write(Path("message").read_bytes())
        child.stdin.flush()
        held = [link.readlink().parent for link in Path(f"/proc/{child.pid}/fd").iterdir()]
        assert scratch in held and not any(scratch.iterdir())
    run("keygrove", "verify", "--pub", KEY, "--in", "message", "--sig", "sig")
