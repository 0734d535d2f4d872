"""keygrove.signing, on the installed libkeygrove."""

import io
import os
import shutil
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import CHECKOUT, SMALL, only_under_full, run
from installed import installed_lib, next_index
from site_of_callers import ENDLESS, attempt

from keygrove import InvalidRequestError, signing


@pytest.fixture(autouse=True)
def with_library(tmp_path, monkeypatch):
    monkeypatch.setenv("KEYGROVE_LIBRARY", str(installed_lib() / "libkeygrove.so.1"))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("params", [SMALL, "XMSSMT-SHA2_20/4_256", "SLH-DSA-SHAKE-128f"])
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


def test_slh_dsa_takes_its_options_and_reads_a_long_file_twice_from_where_it_stood():
    public_key = signing.generate("SLH-DSA-SHA2-128f", "a.key", passphrase="p")
    content = os.urandom(3 << 20)
    Path("message").write_bytes(content)
    file = io.BytesIO(b"header" + content)
    with signing.Signer("a.key", passphrase="p") as signer:
        assert signer.remaining == 2**64 - 1
        file.seek(6)
        signature = signer.sign(file, context=b"a\0b", deterministic=True, threads=1)
        assert signature == signer.sign(content, context=b"a\0b", deterministic=True)
        Path("message.sig").write_bytes(signer.sign(content, context=b"boot", prehash="SHA3-256"))
    flags = ("--context", "boot", "--prehash", "SHA3-256")
    run("keygrove", "verify", "--pub", "a.key", "message", *flags)
    public_key.verify(signature, content, context=b"a\0b")
    with pytest.raises(signing.InvalidSignatureError):
        public_key.verify(signature, content, context=b"a")
    with pytest.raises(InvalidRequestError, match="does not tell its set"):
        signing.PublicKey.decode(public_key.export())


def draft_key_with_one_signature_left():
    shutil.copy(CHECKOUT / "tests/fixtures/v3-slhdsa-24.key", "a.key")
    run("keygrove", "advance", "--key", "a.key", "--to", 2**24 - 1)
    return signing.Signer("a.key")


def test_a_draft_key_is_locked_and_counts_as_a_stateful_one():
    with draft_key_with_one_signature_left() as signer:
        assert signer.remaining == 1
        script = "import pytest; from keygrove.signing import *\n"
        run(sys.executable, "-c", script + "pytest.raises(BusyError, Signer, 'a.key', wait=False)")
        signer.reserve(5)
        assert next_index("a.key") == 2**24


@only_under_full
def test_a_draft_key_signs_up_to_its_limit():
    with draft_key_with_one_signature_left() as signer:
        signer.public_key.verify(signer.sign(b"m"), b"m")
        assert next_index("a.key") == 2**24
        with pytest.raises(signing.ExhaustedError):
            signer.sign(b"m")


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


def script_with_key(body):
    signing.generate(SMALL, "a.key")
    prelude = "import io, os, signal, sys, threading, time\nfrom keygrove.signing import *\n"
    return attempt(sys.executable, "-c", prelude + textwrap.dedent(body), timeout=120)


ENDLESS_CALLS = {
    "generate": f"generate('{ENDLESS}', 'b.key', threads=1)",
    "sign": "Signer('a.key').sign(open('/dev/zero', 'rb'))",
}


@pytest.mark.parametrize("call", [*ENDLESS_CALLS.values(), "Signer('a.key')"])
def test_ctrl_c_comes_out_of_a_call_every_time(call):
    done = script_with_key(f"""
        import fcntl
        if {call == "Signer('a.key')"}:
            fcntl.flock(held := open("a.key"), fcntl.LOCK_EX)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        PublicKey.read("a.key")
        for turn in range(8):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.1 + turn / 100)
                {call}
            except KeyboardInterrupt:
                print("interrupted")
        assert sys.unraisablehook is sys.__unraisablehook__
    """)
    assert (done.returncode, done.stderr, done.stdout) == (0, "", "interrupted\n" * 8)
    assert next_index("a.key") == 0 and not Path("b.key").exists()


@pytest.mark.parametrize("call", ENDLESS_CALLS.values())
def test_python_exits_while_a_daemon_thread_is_in_a_call(call):
    done = script_with_key(f"""
        class SlowToGo:
            def __del__(self, sleep=time.sleep):
                sleep(0.5)
        sys.modules["slow"] = type(sys)("slow")
        sys.modules["slow"].it = SlowToGo()
        threading.Thread(target=eval, args=({call!r}, globals()), daemon=True).start()
        time.sleep(0.5)
    """)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("passphrase", ["secret\n", "a\rb", "\ufeffsecret", b"\xff\xfes\0"])
def test_no_key_gets_a_passphrase_that_a_command_could_not_read(passphrase):
    with pytest.raises(InvalidRequestError, match="line ending"):
        signing.generate(SMALL, "a.key", passphrase=passphrase)
    with pytest.raises(InvalidRequestError, match="line ending"):
        signing.generate_recipient("vault", passphrase=passphrase)
    assert not any(Path().iterdir())
