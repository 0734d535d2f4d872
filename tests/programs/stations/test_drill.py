"""The factory's drill: back up, rotate every key, revoke a station, lose the disk, and go on."""

import itertools
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import SMALL, json_lines, run
from holder import KEY, sign
from site_of_callers import attempt, eventually
from stations.line import Line, public_key_of

import keygrove

CALLERS = "one", "two", "office", "ci", "keeper", "vault"


def secrets_of(config):
    return [(config / name).read_bytes() for name in ("issuer.key", "ca.key", "server.key")]


def rotate_all(line, await_work):
    for what in ("issuer", "authority"):
        line.operate("rotate", what)
        for caller in CALLERS:
            line.renew(caller)
        for step in ("--switch", "--finish"):
            # A call that began before its caller's renewal makes the step wait for the next one.
            words = "keygroved", "rotate", what, step, "--config", line.config
            await_work()
            eventually(lambda words=words: attempt(*words).returncode == 0)
    line.operate("rotate", "server")
    await_work()


def test_the_drill_under_load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("message").write_text("firmware")
    line = Line(tmp_path / "site")
    line.add_caller("vault")
    run("keygrove", "recipient", "--out", "vault")
    taken, indexes, batches, is_done = {}, [], [], threading.Event()

    def take(station, number):
        taken[f"{station}-{number}"] = line.take(f"{station}-{number}", station)["public_key"]

    def generate(_, number):
        own = line.flags("vault")
        run("keygrove", "gen", "-p", SMALL, "--recipient=vault.pub", f"--out=b{number}", *own)
        # As a caller does who opens each key before the old issuer is dropped.
        sealed = f"--in=b{number}/key-000000.key.sealed"
        run("keygrove", "unseal", sealed, "--key=vault.key", "--trust", own[-1] / "issuer.pub")
        batches.append(number)

    def repeat(job, caller):
        for number in itertools.count():
            if is_done.wait(0.02):
                return
            job(caller, number)

    def await_work():
        goals = [(done, len(done) + 3) for done in (taken, indexes, batches)]
        eventually(
            lambda: any(each.done() for each in workers) or all(len(a) >= b for a, b in goals)
        )

    old_secrets = secrets_of(line.config)
    with Path("log").open("w") as log, line.serving(log=log), ThreadPoolExecutor() as pool:
        link = line.make("LMS_SHA256_M24_H15/LMOTS_SHA256_N24_W2")
        jobs = [
            (take, "one"),
            (take, "two"),
            (generate, ""),
            (lambda *_: indexes.append(sign(link)), ""),
        ]
        workers = [pool.submit(repeat, *job) for job in jobs]
        try:
            await_work()
            line.operate("backup", "--out=before")
            rotate_all(line, await_work)
            with line.client("vault") as client:
                waiting = client.submit(keygrove.KeySpec(SMALL, recipients=["vault.pub"]), "a").id
                assert list(client.watch(waiting))
                line.operate("backup", "--out=after")
                assert len(list(client.fetch(waiting))) == 1
                client.acknowledge(waiting, 1)
            await_work()
        finally:
            is_done.set()
        for worker in workers:
            worker.result()
        events = {each["event"] for each in json_lines(Path("log").read_text())}
        assert not events & {"call_refused", "call_failed", "reload_failed", "not_ready"}
        line.operate("revoke", "--name=two")
        assert line.why_not("next", "two", 3) == "not_permitted"
    assert not set(old_secrets) & set(secrets_of(line.config))

    shutil.copytree(line.config / "state/audit", "log-copy")
    shutil.rmtree(line.config)
    assert "--old-keys" in line.operate("restore", "--from=before", "--salvage=log-copy", code=2)
    shutil.rmtree(line.config)
    line.operate("restore", "--from=before", "--salvage=log-copy", "--old-keys")
    assert secrets_of(line.config) == old_secrets
    shutil.rmtree(line.config)
    assert "no crl.pem" in line.operate("restore", "--from=after", "--salvage=log-copy")
    line.operate("revoke", "--name=two")
    with line.serving(), line.client("vault") as client:
        assert {each["device_id"]: each["public_key"] for each in line.export()} == taken
        assert {device: public_key_of(f"{device}.key") for device in taken} == taken
        assert len(set(taken.values())) == len(taken)
        assert {line.why_not(device) for device in (min(taken), list(taken)[-1])} == {
            "already_taken"
        }
        assert line.why_not("next", "two", 3) == "not_permitted"
        line.take("next")
        with pytest.raises(keygrove.InvalidRequestError):
            list(client.fetch(waiting))
        assert line.key()["state"] == "restored"
        line.key(KEY, "--adopt", KEY, f"--to={max(indexes) + 1}")
        indexes.append(sign(link))
    assert len(set(indexes)) == len(indexes)
    run("keygroved", "audit", "verify", "--config", line.config)
