"""Keys that stay on the server: making, moving, signing, rights and bad input."""

import hashlib
import json
import os
import shutil
import subprocess
import threading
from pathlib import Path

import grpc
import pytest
from conftest import SMALL, json_lines, run, without_owner
from holder import KEY, Holder, messages, refusal, sign, sign_call, sign_request
from site_of_callers import eventually

SETS = [
    f"{SMALL},{SMALL}",
    "XMSS-SHA2_10_192",
    "XMSSMT-SHA2_20/4_256",
    "SLH-DSA-SHA2-128f",
]
SIGN = "sign", "--in", "message", "--out", "signature", "--key"


@pytest.fixture
def holder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("message").write_text("firmware")
    made = Holder(tmp_path / "site", KEY, "other")
    with made.serving() as made.server:
        yield made


@pytest.mark.parametrize("params", SETS)
def test_a_key_of_each_scheme_is_made_or_moved_in_and_signs(holder, params):
    files = set(Path().iterdir())
    made = json.loads(run("keygrove", "gen", "-p", params, "--keep", KEY, "--json", *holder.keeper))
    assert set(Path().iterdir()) == files
    link = holder.link()
    run("keygrove", "pub", "--in", link, "--to", "raw", "--out", "public")
    assert (made["name"], made["public_key"]) == (KEY, Path("public").read_bytes().hex())
    counts = not params.startswith("SLH")
    assert [sign(link), sign(link)] == [0, int(counts)]

    run("keygrove", "gen", "-p", params, "--out", "keys")
    sign("keys/key-000000.key")
    run("keygrove", "keep", "--key", "keys/key-000000.key", "--name", "other", *holder.keeper)
    assert not Path("keys/key-000000.key").exists()
    assert sign(holder.link("other")) == int(counts)
    assert holder.key("other")["public_key"] == Path("keys/key-000000.pub").read_bytes().hex()


def test_the_last_index_signs_and_then_the_key_gives_exit_4(holder):
    link = holder.make()
    names = [f"file-{number}" for number in range(32)]
    for name in names:
        Path(name).write_text(name)
    assert "only 32 signatures left" in refusal(4, "sign", "-k", link, *names, "message")
    for _ in range(2):
        lines = json_lines(run("keygrove", "sign", "-k", link, "--json", "--request-id=a", *names))
        assert [line["index"] for line in lines] == [str(index) for index in range(32)]
        for name in names:
            Path(f"{name}.sig").unlink()
    assert "no signatures left" in refusal(4, *SIGN, link)
    assert (holder.key()["state"], holder.key()["remaining"]) == ("exhausted", "0")


def test_a_request_id_names_one_message_also_after_a_restart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("message").write_text("firmware")
    Path("other").write_text("malware")
    holder = Holder(tmp_path / "site")
    answers = []
    for turn in range(2):
        with holder.serving():
            link = holder.link() if turn else holder.make("SLH-DSA-SHA2-128f")
            run("keygrove", *SIGN, link, "--request-id", "build 7")
            answers.append(Path("signature").read_bytes())
            for change in (["--in", "other"], ["--in", "message", "--context", "boot"]):
                words = "sign", "-k", link, "--request-id", "build 7", *change
                assert "used for another message" in refusal(2, *words)
    assert answers[0] == answers[1]
    assert [record["repeated"] for record in holder.records("signed")] == [False, True]


def test_rights_go_key_by_key_with_a_rate_and_a_total(holder):
    link = holder.make()
    holder.make(SMALL, "other")
    holder.add_caller("slow", None, "--sign", KEY, "--per-minute", "2")
    holder.add_caller("few", None, "--sign", KEY, "--total", "1")
    holder.add_caller("maker")
    slow, few = holder.link(KEY, "slow"), holder.link(KEY, "few")
    assert [sign(slow), sign(slow), sign(few, "message", "--request-id=1")] == [0, 1, 2]
    assert "2 signatures" in refusal(3, *SIGN, slow)
    assert "in all" in refusal(3, *SIGN, few)
    assert sign(few, "message", "--request-id=1") == 2
    for caller, key in (("keeper", link), ("maker", link), ("few", holder.link("other"))):
        assert "policy" in refusal(3, *SIGN, key, "--identity", holder.folder / caller)
    listed = json_lines(run("keygrove", "keys", "--json", *holder.flags("few")))
    assert [line["name"] for line in listed] == [KEY]
    for words in (["keys", "--disable", KEY], ["gen", "-p", SMALL, "--keep", "new"]):
        assert "keeper = true" in refusal(3, *words, *holder.flags("ci"))
    refusal(3, "gen", "-p", SMALL, "--out", "keys", *holder.flags("ci"))
    assert [holder.key(name)["remaining"] for name in (KEY, "other")] == ["29", "32"]

    again = "keygroved", "add-caller", "few", "--config", holder.config, "--out", "again"
    assert subprocess.run([*again, "--keeper"], capture_output=True).returncode == 2
    run(*again, "--sign", KEY)


def test_a_total_outlasts_a_restart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("message").write_text("firmware")
    holder = Holder(tmp_path / "site")
    holder.add_caller("few", None, "--sign", KEY, "--total", "1")
    with holder.serving():
        holder.make()
        sign(link := holder.link(KEY, "few"))
    with holder.serving():
        assert "in all" in refusal(3, *SIGN, link)


def test_a_key_is_disabled_enabled_and_destroyed(holder):
    link = holder.make()
    assert holder.key(KEY, "--disable", KEY)["state"] == "disabled"
    assert "is disabled" in refusal(3, *SIGN, link)
    assert holder.key(KEY, "--enable", KEY)["state"] == "active"
    assert sign(link) == 0
    assert "DestroyKey" in refusal(3, "keys", "--destroy", KEY, *holder.keeper)
    holder.edit_policy("keeper = true", 'keeper = true\nmethods = ["DestroyKey"]')
    assert "disable it first" in refusal(2, "keys", "--destroy", KEY, *holder.keeper)
    holder.key(KEY, "--disable", KEY)
    assert holder.key(KEY, "--destroy", KEY)["state"] == "destroyed"
    assert not list(holder.config.glob("state/held/*.key"))
    assert "was destroyed" in refusal(2, *SIGN, link)
    assert "second time" in refusal(2, "gen", "-p", SMALL, "--keep", KEY, *holder.keeper)


def test_bad_input_gets_its_cause_and_spends_nothing(holder):
    link = holder.make()
    invalid, not_found = grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.NOT_FOUND
    cases = [
        ([], invalid, "broke off"),
        ([sign_request(b"a", False, key=KEY)], invalid, "broke off"),
        ([sign_request(b"a", key=KEY, message_size=2)], invalid, "not 2"),
        ([sign_request(b"a", False, key=KEY, message_size=2**32 + 1)], invalid, "4 GiB"),
        ([sign_request(b"a", False, key=KEY), sign_request(key=KEY)], invalid, "one header"),
        ([sign_request(key="../release")], invalid, "name"),
        ([sign_request(key=KEY, request_id="a\n")], invalid, "request id"),
        ([sign_request(key=KEY, reached=["x"])], invalid, ""),
        ([sign_request(key=KEY, context=b"boot")], invalid, "SLH-DSA"),
        ([sign_request(key=KEY, profile="unknown")], invalid, "profile"),
        ([sign_request(key=KEY, public_key=b"another")], not_found, "another public key"),
        ([sign_request(key="other")], not_found, "holds no key"),
    ]
    with holder.channel() as channel:
        for requests, code, cause in cases:
            with pytest.raises(grpc.RpcError) as raised:
                sign_call(channel)(iter(requests))
            assert raised.value.code() == code
            assert cause in raised.value.details()
    with Path("huge").open("wb") as huge:
        huge.truncate(2**32 + 1)
    assert "4 GiB" in refusal(2, "sign", "-k", link, "huge")
    assert "is empty" in refusal(2, *SIGN, link, "--request-id", "")
    assert "needs the key's file" in refusal(2, "advance", "-k", link, "--to", "3")
    assert "experimental" in refusal(
        2, "gen", "-p", "MSS-SHA2_H10W4", "--experimental", "--keep", "new", *holder.keeper
    )
    Path("signature").write_text("something else")
    refusal(2, *SIGN, link)
    assert holder.key()["remaining"] == "32"
    assert len(holder.records("refused")) == len(cases) + 1


def test_an_old_signature_is_replaced_only_if_it_is_the_same_keys(holder):
    link, other = holder.make(), holder.make(SMALL, "other")
    run("keygrove", *SIGN, link)
    run("keygrove", *SIGN, link)
    refusal(2, *SIGN, other)
    assert [holder.key(name)["remaining"] for name in (KEY, "other")] == ["30", "32"]


def test_a_profile_holds(holder):
    run("keygrove", "gen", "--profile", "caliptra", "--keep", KEY, *holder.keeper)
    link = holder.link()
    assert "48-byte digest" in refusal(2, *SIGN, link)
    with holder.channel() as channel, pytest.raises(grpc.RpcError, match="48-byte digest"):
        sign_call(channel)(iter([sign_request(b"firmware", key=KEY)]))
    Path("message").write_bytes(bytes(48))
    run("keygrove", *SIGN, link)
    assert len(Path("signature").read_bytes()) == 1620
    assert len(holder.key()["public_key"]) == 2 * 48
    run("keygrove", "cert", "--key", link, "--out", "root.pem")


def test_the_log_tells_who_asked_for_a_signature(holder):
    link = holder.make()
    sign(link)
    Path("message").write_bytes(os.urandom(3 << 20))
    with Path("message").open("rb") as piped:
        words = "sign", "--key", link, "--in", "-", "--out", "signature", "--request-id", 'a "b"'
        run("keygrove", *words, stdin=piped)
    digest = hashlib.sha256(Path("message").read_bytes()).hexdigest()
    find = "keygroved", "audit", "find", "--config", holder.config, "--json"
    for condition in (
        ["--signature", "signature"],
        ["--digest", digest.upper()],
        ["--key", KEY, "--index", "1"],
        ["--request-id", 'a "b"'],
    ):
        (record,) = json_lines(run(*find, *condition))
        assert (record["caller"], record["index"]) == ("ci", "1")
        assert (record["message_sha256"], record["message_bytes"]) == (digest, 3 << 20)
    about_key = json_lines(run(*find, "--public-key", holder.key()["public_key"]))
    assert [record["event"] for record in about_key] == ["made", "signed", "signed"]
    assert subprocess.run([*find, "--caller", "c"], capture_output=True).returncode == 2
    run("keygroved", "audit", "verify", "--config", holder.config)


def test_metrics_follow_the_stock(holder):
    sign(holder.make())
    metrics = holder.config / "state/metrics.prom"
    eventually(lambda: f'keygrove_held_key_remaining{{key="{KEY}"}} 31' in metrics.read_text())
    assert f'keygrove_held_key_capacity{{key="{KEY}"}} 32' in metrics.read_text()
    holder.key(KEY, "--disable", KEY)
    eventually(lambda: f'key="{KEY}"' not in metrics.read_text())


def resident_bytes(process):
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4096


def test_a_caller_that_stalls_in_a_long_message_holds_up_no_other(holder):
    link = holder.make()
    pieces = 2048 if "KEYGROVE_FULL" in os.environ else 256
    piece, stalled, goes_on = bytes(512 << 10), threading.Event(), threading.Event()

    def requests():
        yield sign_request(b"", False, key=KEY)
        for number in range(pieces):
            if number == pieces // 2:
                stalled.set()
                goes_on.wait()
            yield sign_request(piece, number == pieces - 1)

    sign(link)
    before = resident_bytes(holder.server)
    with holder.channel() as channel:
        answer = sign_call(channel).future(requests())
        try:
            assert stalled.wait(120)
            assert sign(link) == 1
        finally:
            goes_on.set()
        assert answer.result().index == "2"
    assert resident_bytes(holder.server) - before < pieces * len(piece) / 2
    assert holder.records("signed")[-1]["message_bytes"] == pieces * len(piece)


def test_no_seed_is_in_a_response_a_log_or_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("message").write_text("firmware")
    Path("temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    holder = Holder(tmp_path / "site", KEY, "other")
    run("keygrove", "recipient", "--out", "vault")
    run("keygrove", "gen", "-p", SMALL, "--out", "keys")
    files = [Path("keys/key-000000.key").read_bytes()]
    serve = "keygroved", "serve", "--config", holder.config, "--listen", holder.address
    with Path("log").open("wb") as log, subprocess.Popen(serve, stdout=log, stderr=log) as server:
        try:
            spare = "--sectors", "2", "--recipient", "vault.pub", "--out", "spares", "--wait", "60"
            sign(holder.make(SMALL, KEY, *spare))
            run("keygrove", "keep", "-k", "keys/key-000000.key", "--name", "other", *holder.keeper)
            sign(holder.link("other"))
            with holder.channel() as channel:
                seen = [channel.unary_unary("/keygrove.v1.SigningService/ListKeys")(b"")]
                for name in (KEY, "other"):
                    get = messages()["GetKeyRequest"](name=name).SerializeToString()
                    seen.append(channel.unary_unary("/keygrove.v1.SigningService/GetKey")(get))
                    answer = sign_call(channel)(iter([sign_request(key=name)]))
                    seen.append(answer.SerializeToString())
            seen += [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
        finally:
            server.kill()
    trust = "--trust", holder.config / "issuer.pub"
    sealed = f"spares/{KEY}.sector-1.key.sealed"
    run("keygrove", "unseal", "--in", sealed, "--key", "vault.key", "--out", "spare.key", *trust)
    files.append(Path("spare.key").read_bytes())
    for file in map(without_owner, files):
        identifier, seed = file[20:36], file[36:60]
        assert any(identifier in content for content in seen)
        for form in (seed, seed.hex().encode()):
            assert not any(form in content for content in seen)


def test_a_bound_key_with_a_passphrase_moves_in_and_leaves_no_copy_that_signs(holder):
    Path("secret").write_text("open sesame")
    local = "--passphrase-file", "secret", "--state-dir", "marks"
    run("keygrove", "gen", "-p", SMALL, "--out", "keys", *local)
    shutil.copy("keys/key-000000.key", "copy.key")
    keep = "keep", "--key", "keys/key-000000.key", "--name", KEY, *holder.keeper
    assert "--passphrase-file" in refusal(2, *keep, "--state-dir", "marks")
    refusal(3, *keep[:5], *holder.flags("ci"), *local)
    assert sign("keys/key-000000.key", "message", *local) == 0
    run("keygrove", *keep, *local)
    assert sign(holder.link()) == 1
    refusal(2, *SIGN, "copy.key", *local)
    refusal(2, "keep", "--key", "copy.key", "--name", "other", *holder.keeper, *local)


def test_a_server_takes_no_key_twice(holder, tmp_path, monkeypatch):
    run("keygrove", "gen", "-p", SMALL, "--out", "keys", "--portable")
    shutil.copy("keys/key-000000.key", "copy.key")
    run("keygrove", "keep", "--key", "keys/key-000000.key", "--name", KEY, *holder.keeper)
    monkeypatch.setenv("KEYGROVE_STATE_DIR", str(tmp_path / "another account"))
    for name in (KEY, "other"):
        assert "already" in refusal(2, "keep", "-k", "copy.key", "--name", name, *holder.keeper)


def test_spares_that_could_not_be_stored_come_again_and_only_until_they_are(holder):
    run("keygrove", "recipient", "--out", "vault")
    gen = "gen", "-p", SMALL, "--keep", KEY, "--sectors", "3", *holder.keeper
    assert "--out" in refusal(2, *gen, "--recipient", "vault.pub")
    assert "one recipient" in refusal(2, *gen, "--out", "spares")
    gen += "--out", "spares", "--recipient", "self", "vault.pub", "vault.pub"
    (in_the_way := Path(f"spares/{KEY}.sector-2.key.sealed")).write_text("in the way")
    assert "same command again" in refusal(2, *gen)
    in_the_way.unlink()
    run("keygrove", *gen)
    described = json.loads(run("keygrove", "inspect", in_the_way, "--json"))
    assert described["public_key"] == holder.key()["public_key"]
    assert len(described["holders"]) == 2
    refusal(2, *gen)
