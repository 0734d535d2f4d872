"""What the PKCS #11 module makes of its folder, and how it guards the state of the keys there."""

# ruff: noqa: F811 (A test's arguments name the imported fixtures.)
import fcntl
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from conftest import CHECKOUT, run
from installed import next_index
from pkcs11_calls import (  # noqa: F401
    MESSAGE,
    PIN,
    add_key,
    command_accepts,
    mechanism,
    module,
    refused,
    session,
    token,
)

FORKING = """
import os, threading
from pkcs11_calls import Module, refused

module = Module()
module.Initialize(None)
session, busy = module.open(), module.open()
forks_are_done = threading.Event()

def count():
    while not forks_are_done.is_set():
        busy.remaining("hss")

counter = threading.Thread(target=count, daemon=True)
counter.start()
for _ in range(40):
    if (child := os.fork()) == 0:
        with refused("CKR_CRYPTOKI_NOT_INITIALIZED"):
            session.sign("hss")
        module.Initialize(None)
        module.open().sign("hss")
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
    session.sign("hss")
forks_are_done.set()
counter.join()
"""


def log():
    return Path("log").read_text()


def test_it_holds_only_keys_under_their_names_without_the_last_suffix(session):
    add_key("plain").rename("token/no-suffix")
    add_key("team", "--sectors", "2")
    add_key("elsewhere").rename("elsewhere.key")
    Path("token/linked.key").symlink_to("../elsewhere.key")
    add_key("hidden").rename("token/.hidden.key")
    run("keygrove", "recipient", "--out", "token/recipient")
    shutil.copy(CHECKOUT / "tests/fixtures/v3-slhdsa-24.key", "token/draft.key")
    Path("token/empty").touch()
    Path("token/folder").mkdir()
    os.mkfifo("token/pipe")
    assert session.labels() == ["linked", "no-suffix", "team.sector-0", "team.sector-1"]
    assert session.sign("team.sector-1")[4:8] == (16).to_bytes(4, "big")
    session.verify("linked", session.sign("linked"))
    sectors = [session.private(f"team.sector-{n}") for n in (0, 1)]
    assert session.find(CLASS="CKO_PRIVATE_KEY", ID=session.get(sectors[0], "ID")) == sectors


def test_each_search_sees_the_folder_as_it_is_now(session, monkeypatch):
    assert session.labels() == []
    path = add_key("lms")
    assert session.labels() == ["lms"]
    Path("pin").write_bytes(PIN)
    run("keygrove", "passphrase", "--key", path, "--new-passphrase-file", "pin")
    assert (session.labels(), session.labels("CKO_PUBLIC_KEY")) == ([], ["lms"])
    path.unlink()
    monkeypatch.chdir("/")  # The variable is relative.
    assert session.find() == []


def test_a_handle_never_signs_with_another_key_that_has_taken_its_name(session):
    path = add_key("lms")
    session.SignInit(mechanism("CKM_HSS"), session.private("lms"))
    add_key("other").rename(path)
    with refused("CKR_FUNCTION_FAILED"):
        session.output(session.Sign, MESSAGE, len(MESSAGE))
    assert "holds another key now" in log() and next_index(path) == 0
    command_accepts("lms", session.sign("lms"))


def test_a_missing_folder_is_an_error_and_not_an_empty_token(module, session):
    Path("token").rmdir()
    for call in (module.open, session.find, session.log_in):
        with refused("CKR_DEVICE_ERROR"):
            call()
    assert "token: No such file" in log()


def test_a_file_that_cannot_be_read_fails_only_the_searches_that_it_might_match(session):
    whole = add_key("lms").read_bytes()
    bad = Path("token/bad.key")
    for spoil in (
        lambda: bad.write_bytes(whole[:-1]),
        lambda: bad.write_text("-----BEGIN KEYGROVE LINK-----\n"),
        lambda: shutil.copy(CHECKOUT / "tests/fixtures/v1-k2sn.key", bad),
        lambda: bad.symlink_to("nowhere"),
    ):
        spoil()
        for wanted in ({}, {"LABEL": b"bad"}, {"ID": b"unknown"}):
            with refused("CKR_DEVICE_ERROR"):
                session.find(**wanted)
        assert "bad.key" in log()
        assert len(session.find(ID=session.get(session.private("lms"), "ID"))) == 2
        assert session.find(CLASS="CKO_CERTIFICATE") == []
        bad.unlink()
        Path("log").unlink()


def test_a_copy_verifies_but_neither_signs_nor_tells_a_count(session):
    shutil.copy(add_key("lms"), "token/copy.key")
    for call in (session.sign, session.remaining):
        with refused("CKR_DEVICE_ERROR"):
            call("copy")
    assert "keygrove adopt" in log()
    session.verify("copy", session.sign("lms"))


def test_the_last_index_signs_and_the_next_is_refused(session):
    run("keygrove", "advance", "--key", add_key("lms"), "--to", "31")
    command_accepts("lms", session.sign("lms"))
    assert session.remaining("lms") == 0
    with refused("CKR_KEY_EXHAUSTED"):
        session.sign("lms")


def test_listing_leaves_a_portable_key_as_it_is(session):
    path = add_key("lms", "--portable")
    before = path.read_bytes()
    assert session.remaining("lms") == 32
    assert path.read_bytes() == before


def test_a_bound_key_signs_only_where_the_accounts_folder_has_its_mark(session, monkeypatch):
    add_key("lms", "--state-dir", "marks")
    with refused("CKR_DEVICE_ERROR"):
        session.sign("lms")
    monkeypatch.setenv("KEYGROVE_STATE_DIR", str(Path("marks").resolve()))
    command_accepts("lms", session.sign("lms"))


def test_a_profile_still_rules_out_messages_but_the_form_is_that_of_hss(session):
    params = "LMS_SHA256_M24_H15/LMOTS_SHA256_N24_W4"
    path = add_key("rom", "--profile", "caliptra", params=params)
    with refused("CKR_FUNCTION_FAILED"):
        session.sign("rom")
    assert "48-byte digest" in log() and next_index(path) == 0
    signature = session.sign("rom", message=bytes(48))
    assert (len(signature), signature[:4]) == (4 + 1620, bytes(4))
    assert len(session.get(session.public("rom"), "VALUE")) == 4 + 48
    session.verify("rom", signature, message=bytes(48))
    command_accepts("rom", signature, message=bytes(48))


def test_a_pin_opens_only_the_keys_whose_passphrase_it_is(session):
    add_key("a", pin=b"another")
    add_key("b", pin=PIN)
    session.log_in()
    command_accepts("b", session.sign("b"))
    with refused("CKR_USER_NOT_LOGGED_IN"):
        session.sign("a")


def test_a_key_is_locked_only_within_a_call_and_a_wait_delays_no_other_session(module, session):
    path = add_key("lms")
    add_key("free")
    session.sign("lms")
    session.SignInit(mechanism("CKM_HSS"), session.private("lms"))
    with ThreadPoolExecutor() as threads, path.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        waiting = threads.submit(session.output, session.Sign, MESSAGE, len(MESSAGE))
        other = module.open()
        assert other.labels() == ["free", "lms"]
        command_accepts("free", other.sign("free"))
        assert not waiting.done()
    command_accepts("lms", waiting.result())


def test_threads_and_commands_never_share_an_index(module):
    path = add_key("lms")

    def sign(turn):
        if turn % 4:
            return module.open().sign("lms")
        Path(str(turn)).write_bytes(MESSAGE)
        run("keygrove", "sign", "--key", path, turn)
        return Path(f"{turn}.sig").read_bytes()

    with ThreadPoolExecutor(8) as threads:
        indexes = [int.from_bytes(each[4:8], "big") for each in threads.map(sign, range(32))]
    assert sorted(indexes) == list(range(32))


def test_a_child_of_fork_starts_again_and_signs_beside_its_parent():
    path = add_key("hss")
    paths = os.pathsep.join(map(str, Path(__file__).parents[:2]))
    run(sys.executable, "-c", FORKING, env=os.environ | {"PYTHONPATH": paths}, timeout=60)
    assert next_index(path) == 80
