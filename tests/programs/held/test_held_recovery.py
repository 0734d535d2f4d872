"""No index of a held key is used twice, whatever is killed, fails, or is restored."""

import errno
import hashlib
import itertools
import os
import random
import threading
import time
from pathlib import Path

import grpc
import pytest
from conftest import SMALL, only_under_full, run
from holder import KEY, Holder, refusal, sign, sign_call, sign_request
from installed import installed_lib
from mounts import mounted
from site_of_callers import attempt, eventually
from supervised import NthCall, Supervised, supervise

from keygrove import signing

SIGN = "sign", "--in", "message", "--out", "signature", "--wait", "0", "--key"
RESTORES = {
    "whole": "rm -r site/config; cp -a backup site/config",
    "in place": "rm -f site/config/state/{,held/}*-wal; cp -a backup/. site/config",
    "key alone": "cp backup/state/held/*.key site/config/state/held",
}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KEYGROVE_LIBRARY", str(installed_lib() / "libkeygrove.so.1"))
    Path("message").write_text("firmware")


@pytest.mark.parametrize("restore", RESTORES)
def test_a_restored_key_waits_for_a_keeper(tmp_path, restore):
    holder = Holder(tmp_path / "site")
    with holder.serving():
        sign(link := holder.make())
        run("cp", "-a", holder.config, "backup")
        assert [sign(link), sign(link)] == [1, 2]
    run("bash", "-ec", RESTORES[restore])
    for turn in range(2):
        with holder.serving():
            assert holder.key()["state"] == "restored"
            complaint = refusal(2, *SIGN, link)
            assert "callers have told that it had reached index 3" in complaint
            assert "keygrove keys --adopt release" in complaint
            in_log = "3" if restore == "key alone" else "1"
            assert (holder.key()["log_reached"], holder.key()["callers_reached"]) == (in_log, "3")
            adopt = "keys", "--adopt", KEY, *holder.keeper, "--to"
            assert "reached index 3" in refusal(2, *adopt, "2")
            if turn == 1:
                run("keygrove", *adopt, "10")
                assert sign(link) == 10
                assert "not restored" in refusal(2, *adopt, "20")


def test_a_key_on_a_file_system_without_stamps_is_guarded_by_the_account(tmp_path):
    with mounted("bindfs", tmp_path) as point:
        holder = Holder(point / "site")
        with holder.serving():
            sign(link := holder.make())
            run("cp", "-a", holder.config / "state/held/release.key", "backup")
            assert sign(link) == 1
        run("cp", "backup", holder.config / "state/held/release.key")
        with holder.serving():
            assert holder.key()["state"] == "restored"
            holder.key(KEY, "--adopt", KEY, "--to", "5")
            assert sign(link) == 5


def test_a_caller_that_is_ahead_stops_the_key(tmp_path):
    """As after a snapshot of the whole disk, which no stamp shows."""
    holder = Holder(tmp_path / "site")
    with holder.serving(), holder.channel() as channel:
        link = holder.make()
        assert sign_call(channel)(iter([sign_request(key=KEY, reached=["0", "33"])])).index == "0"
        with pytest.raises(grpc.RpcError, match="reached index 7"):
            sign_call(channel)(iter([sign_request(key=KEY, reached=["7"])]))
    with holder.serving():
        assert "reached index 7" in refusal(2, *SIGN, link)
        holder.key(KEY, "--adopt", KEY, "--to", "1", "--distrust-callers")
        assert sign(link) == 1


def test_a_lost_database_or_another_issuer_lets_no_key_sign(tmp_path):
    holder = Holder(tmp_path / "site")
    with holder.serving():
        sign(link := holder.make())
    run("bash", "-ec", "rm site/config/state/held/held.db*")
    with holder.serving():
        assert "is disabled" in refusal(3, *SIGN, link)
        holder.key(KEY, "--enable", KEY)
        assert sign(link) == 1
    run("keygrove", "issuer", "--out", "another")
    Path("another.key").replace(holder.config / "issuer.key")
    with holder.serving():
        assert "another issuer.key" in refusal(5, *SIGN, link)
        assert holder.key()["state"] == "unusable"


def test_signing_goes_on_when_one_of_two_servers_is_gone_or_spent(tmp_path):
    first, second = Holder(tmp_path / "first"), Holder(tmp_path / "second")
    run("keygrove", "recipient", "--out", "vault")
    with second.serving():
        with first.serving():
            first.make(SMALL, KEY, "--sectors=16", "--recipient=vault.pub", "--out=spares")
            sealed = f"spares/{KEY}.sector-1.key.sealed"
            trust = "--trust", first.config / "issuer.pub"
            run("keygrove", "unseal", "--in", sealed, "-k", "vault.key", "-o", "spare.key", *trust)
            run("keygrove", "keep", "--key", "spare.key", "--name", KEY, *second.keeper)
            both = *first.flags("ci"), *second.flags("ci")
            run("keygrove", "link", "--name", KEY, "--out", "link", *both)
            assert sign("link") == 0
        assert sign("link") == 2
        with first.serving():
            with signing.Signer("link") as signer:
                assert signer.remaining == 2
            assert [sign("link"), sign("link")] == [1, 3]
            refusal(4, *SIGN, "link")
        assert first.address in refusal(5, *SIGN, "link")


def test_a_busy_key_loses_no_index_to_a_stop(tmp_path):
    holder = Holder(tmp_path / "site")
    with holder.serving():
        link = holder.make("LMS_SHA256_M24_H10/LMOTS_SHA256_N24_W2")
        with signing.Signer(link) as signer:
            for _ in range(100):
                signer.sign(b"")
    with holder.serving():
        assert sign(link) == 100


class Callers:
    """Sixteen threads, each of which tries a request until it has its answer."""

    def __init__(self, holder):
        self.holder, self.answers, self.are_done = holder, {}, False
        self.changed = []
        self.threads = [threading.Thread(target=self.work, args=(n,)) for n in range(16)]

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self.are_done = True
        for thread in self.threads:
            thread.join()

    def work(self, caller):
        with self.holder.channel() as channel:
            for number in itertools.count():
                # Now and then an earlier request comes again.
                for name in [f"{caller} {number}"] + [f"{caller} {number // 2}"] * (
                    number % 8 == 0
                ):
                    if (answer := self.ask(channel, name)) is None:
                        return
                    if self.answers.setdefault(name, answer) != answer:
                        self.changed.append(name)

    def ask(self, channel, name):
        while not self.are_done:
            try:
                request = sign_request(name.encode(), key=KEY, request_id=name)
                answer = sign_call(channel)(iter([request]), timeout=60)
                return int(answer.index), answer.signature
            except grpc.RpcError:
                time.sleep(0.05)
        return None


def sign_through_faults(tmp_path, choose, signatures):
    holder = Holder(tmp_path / "site")
    with holder.serving():
        link = holder.make("LMS_SHA256_M32_H15/LMOTS_SHA256_N32_W4")
    serve = "keygroved", "serve", "--config", holder.config, "--listen", holder.address
    dice = random.Random(27)

    def serve_until_killed(fault, more):
        server = Supervised(serve, tmp_path, fault, watched=holder.config / "state")
        enough = len(callers.answers) + more
        try:
            eventually(
                lambda: (
                    server.process.poll() is not None
                    or (len(callers.answers) >= enough and fault.seen > fault.number + 20)
                )
            )
            time.sleep(dice.uniform(0, 0.01))
        finally:
            server.process.kill()
            server.finish()

    with Callers(holder) as callers:
        serve_until_killed(clean := NthCall(-1), 40)
        points = choose(range(clean.seen))
        for number in points:
            serve_until_killed(NthCall(number, dice.choice([errno.EIO, errno.ENOSPC])), 1)
        with holder.serving():
            eventually(lambda: len(callers.answers) >= signatures, seconds=600)
    print(f"{len(callers.answers)} signatures, and {len(points)} of {clean.seen} calls failed")

    assert not callers.changed
    assert len({index for index, _ in callers.answers.values()}) == len(callers.answers)
    recorded = {}
    for record in holder.records("signed"):
        facts = record["request_id"], record["message_sha256"], record["signature_sha256"]
        assert recorded.setdefault(int(record["index"]), facts) == facts
    public_key = signing.PublicKey.read(link)
    for name, (index, signature) in callers.answers.items():
        public_key.verify(signature, name.encode())
        assert int.from_bytes(signature[4:8], "big") == index
        digests = (hashlib.sha256(each).hexdigest() for each in (name.encode(), signature))
        assert recorded[index] == (name, *digests)
    run("keygroved", "audit", "verify", "--config", holder.config)


def test_sixteen_callers_sign_while_the_server_is_killed_and_its_calls_fail(tmp_path):
    sign_through_faults(tmp_path, lambda calls: random.Random(5).sample(calls, 8), 1000)


@only_under_full
def test_full_twenty_thousand_signatures_while_each_call_fails_in_turn(tmp_path):
    sign_through_faults(tmp_path, list, 20_000)


def keep_through_faults(tmp_path, monkeypatch, choose):
    holder = Holder(tmp_path / "site")
    holder.add_caller("all", None, *(f"--sign=key{number}" for number in range(-1, 400)))

    def keep(fault):
        name = f"key{fault.number}"
        folder = tmp_path / name
        monkeypatch.setenv("KEYGROVE_STATE_DIR", str(folder / "account"))
        run("keygrove", "gen", "-p", SMALL, "--out", folder)
        key = folder / "key-000000.key"
        words = "keygrove", "keep", "--key", key, "--name", name, *holder.keeper
        supervise(words, folder, fault)
        here = attempt("keygrove", *SIGN[:3], "--out", folder / "sig", "--key", key).returncode == 0
        if key.exists():
            listed = run("keygrove", "keys", *holder.flags("all")).splitlines()
            assert not (here and any(line.split()[:3:2] == [name, "active"] for line in listed))
            run(*words)
        assert sign(holder.link(name, "all")) == int(here)

    with holder.serving():
        keep(clean := NthCall(-1))
        for number in choose(range(clean.seen)):
            keep(NthCall(number))


def test_a_move_to_the_server_that_fails_is_finished_by_the_same_command(tmp_path, monkeypatch):
    def choose(calls):
        return calls if "KEYGROVE_FULL" in os.environ else calls[len(calls) // 4 :: len(calls) // 8]

    keep_through_faults(tmp_path, monkeypatch, choose)
