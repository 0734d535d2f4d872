"""keygrove.signing, on the installed libkeygrove."""

import io
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import SMALL, run
from installed import installed_lib, manual_blocks, next_index

from keygrove import InvalidRequestError, signing


@pytest.fixture(autouse=True)
def with_library(tmp_path, monkeypatch):
    monkeypatch.setenv("KEYGROVE_LIBRARY", str(installed_lib() / "libkeygrove.so.1"))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("params", [SMALL, "XMSSMT-SHA2_20/4_256"])
def test_the_module_and_the_command_verify_each_other(params):
    public_key = signing.generate(params, "a.key")
    assert public_key.params == params
    content = bytes(range(256)) * 999
    Path("message").write_bytes(content)
    Path("a.pem").write_bytes(public_key.export("pem"))
    with signing.Signer(Path("a.key")) as signer, Path("message").open("rb") as file:
        assert signer.public_key.export() == public_key.export()
        for message in (content, bytearray(content), file):
            Path("message.sig").write_bytes(signer.sign(message))
            run("keygrove", "verify", "--pub", "a.pem", "message")
    run("keygrove", "sign", "--key", "a.key", "message")
    signature = Path("message.sig").read_bytes()
    for key in (
        signing.PublicKey.read("a.pem"),
        signing.PublicKey.decode(public_key.export(), params),
    ):
        key.verify(signature, content)
        key.verify(signature, io.BytesIO(content))
        with pytest.raises(signing.InvalidSignatureError):
            key.verify(signature, content[1:])


def test_each_refusal_has_its_own_exception():
    assert signing.generate(SMALL, "a.key", passphrase="pä", state_dir="marks").scheme == "lms"
    with pytest.raises(signing.UnsafeStateError, match="bound"):
        signing.Signer("a.key", passphrase="pä")
    with pytest.raises(signing.PassphraseNeededError):
        signing.Signer("a.key", state_dir="marks")
    with pytest.raises(InvalidRequestError, match="null character"):
        signing.Signer("a.key\0", state_dir="marks")
    with signing.Signer("a.key", passphrase="pä".encode(), state_dir="marks") as signer:
        with pytest.raises(InvalidRequestError, match="negative"):
            signer.reserve(-1)
        signer.reserve(1 << 64)
        assert (signer.remaining, next_index("a.key")) == (32, 32)
        with ThreadPoolExecutor(4) as pool:
            assert len({signature[4:8] for signature in pool.map(signer.sign, [b""] * 32)}) == 32
        with pytest.raises(signing.ExhaustedError):
            signer.sign(b"")
    with pytest.raises(InvalidRequestError, match="closed"):
        signer.sign(b"")


def test_an_exception_in_a_callback_cancels_and_comes_out():
    def interrupt(fraction):
        if fraction > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        signing.generate("XMSS-SHA2_20_256", "a.key", threads=1, progress=interrupt)
    signing.generate(SMALL, "a.key")
    with signing.Signer("a.key") as signer, pytest.raises(TypeError, match="binary"):
        signer.sign(io.StringIO("text"))
    assert next_index("a.key") == 0


def test_closing_within_a_call_waits_for_its_end():
    public_key = signing.generate(SMALL, "a.key")
    signer = signing.Signer("a.key")

    class Closing(io.BytesIO):
        def read(self, size):
            signer.close()
            return super().read(size)

    public_key.verify(signer.sign(Closing(b"m")), b"m")
    run(sys.executable, "-c", "from keygrove.signing import *; Signer('a.key', wait=False)")


def test_a_child_neither_signs_nor_takes_the_key_from_its_parent():
    signing.generate(SMALL, "a.key")
    script = """
import os, pytest, ssl
from keygrove.signing import *
signer = Signer("a.key")
if os.fork() == 0:
    pytest.raises(UnsafeStateError, signer.sign, b"child")
    pytest.raises(BusyError, Signer, "a.key", wait=False)
    os._exit(0)
assert os.wait()[1] == 0
signer.sign(b"parent")
"""
    run(sys.executable, "-c", script)
    assert next_index("a.key") == 1


def test_the_manuals_example_finds_the_library_beside_the_command(monkeypatch):
    monkeypatch.delenv("KEYGROVE_LIBRARY")
    Path("bin").mkdir()
    Path("bin/keygrove").touch(mode=0o755)
    Path("lib").symlink_to(installed_lib())
    Path("firmware.bin").write_text("firmware")
    (example,) = manual_blocks("python")
    run(sys.executable, "-c", example, env=os.environ | {"PATH": str(Path("bin").resolve())})
    assert next_index("firmware.key") == 1
