"""What `keygrove-fleet` does when workers, servers or Temporal are not as they should be."""

import asyncio
import http.client
import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import time
from contextlib import ExitStack

import pytest
from conftest import SMALL, only_under_full, run
from hosted_temporal import hosted
from site_of_callers import ENDLESS, Site, attempt, eventually
from temporalio.client import WorkflowExecutionStatus

from keygrove.fleet import probe, trial
from keygrove.fleet.command import CommandError
from keygrove.fleet.status import JobStatus, PendingPart
from keygrove.fleet.watch import DEFAULT_PATIENCE_SECONDS, Watch
from keygrove.fleet.workflow import JobProgress


@pytest.fixture(scope="module")
def temporal():
    with ExitStack() as stack:
        cluster = trial.Cluster(stack, "keygrove", "")
        asyncio.run(cluster.start_temporal())
        yield cluster.address


class Factory:
    """A server, a list and a task queue of one test's own."""

    def __init__(self, stack, folder, temporal, recipient):
        self._stack = stack
        self.site = Site(folder, "good", "bad")
        self.server = stack.enter_context(self.site.serving("--threads", "1"))
        self.temporal = ["--temporal", temporal]
        self.queue = folder.name
        self.out = folder / "out"
        self.list = folder / "list.csv"
        self.list.write_text("".join(f"board-{number}\n" for number in range(6)))
        self.run = ["run", "--queue", self.queue, "--out", self.out, "--devices", self.list]
        self.run += ["--params", SMALL, "--recipient", recipient, "--part-size", "1"]

    def words(self, command, *flags):
        return list(map(str, ["keygrove-fleet", command, *self.temporal, *flags]))

    def start(self, name, *words, **options):
        """Returns the process, and a function that reads its standard error so far."""
        log = self.site.folder / f"{name}.log"
        with log.open("w") as file:
            child = subprocess.Popen(self.words(*words), stdout=file, stderr=file, **options)
        self._stack.enter_context(child)
        self._stack.callback(child.terminate)
        return child, log.read_text

    def start_worker(self, name, *flags, **options):
        return self.start(name, "worker", "--queue", self.queue, *flags, **options)

    def status(self):
        return json.loads(run(*self.words("status", "--out", self.out)))

    def keys_in_manifest(self):
        run("keygrove", "check", self.out, "--trust-anyone")
        return len((self.out / "manifest.jsonl").read_text().splitlines())


@pytest.fixture
def factory(tmp_path, temporal, recipient):
    with ExitStack() as stack:
        yield Factory(stack, tmp_path, temporal, recipient)


def test_bad_workers_are_named_and_a_good_one_finishes_the_job(factory, tmp_path):
    (tmp_path / "passphrase").write_text("of the workers")
    run("keygrove", "issuer", "--out", tmp_path / "issuer")
    run(
        "keygrove",
        "issuer",
        "--out",
        tmp_path / "signer",
        "--passphrase-file",
        tmp_path / "passphrase",
    )
    signing = ("--worker-key", tmp_path / "signer.key")
    signing += ("--worker-key-passphrase-file", tmp_path / "passphrase")
    # As a worker does that has not mounted the shared storage.
    blind = tmp_path / "blind"
    blind.write_text('#!/bin/bash\nexec keygrove "${@/#--job=/--job=/not-mounted}"\n')
    blind.chmod(0o755)
    factory.start_worker("blind", "--keygrove", blind, *factory.site.flags("good"), *signing)
    factory.start_worker("unsigned", *factory.site.flags("good"))
    trust = ("--issuer", tmp_path / "issuer.key", "--trust-worker", tmp_path / "signer.pub")
    starter, told = factory.start("run", *factory.run, *trust, "--patience-seconds", "600")
    eventually(lambda: "does not share its storage" in told() and "no --worker-key" in told())
    assert starter.poll() is None
    _, server, _, identity = factory.site.flags("good")
    variables = {**os.environ, "KEYGROVE_SERVER": server, "KEYGROVE_IDENTITY": str(identity)}
    factory.start_worker("good", *signing, env=variables)
    assert starter.wait(240) == 0, told()
    assert factory.keys_in_manifest() == 6
    assert '"good"' in "".join(f.read_text() for f in factory.site.config.glob("state/audit/*"))


PATIENCES = [
    pytest.param(["--patience-seconds", "3"], id="short"),
    pytest.param([], id="default", marks=only_under_full),
]


@pytest.mark.parametrize("patience", PATIENCES)
def test_a_queue_with_no_worker_is_reported_within_a_minute(factory, patience):
    start = time.monotonic()
    stuck = attempt(*factory.words(*factory.run, *patience))
    assert time.monotonic() - start < 60
    assert stuck.returncode == 5
    assert f'no worker answers on the queue "{factory.queue}"' in stuck.stderr
    cancel = factory.words("cancel", "--out", factory.out)
    assert [json.loads(run(*cancel))["cancelled"] for _ in range(2)] == [True, False]


@pytest.mark.parametrize("patience", PATIENCES)
def test_a_server_that_refuses_is_reported_within_a_minute(factory, patience):
    factory.site.edit_policy('[callers."bad"]', '[callers."gone"]')
    _, worker_told = factory.start_worker("bad", *factory.site.flags("bad"))
    first, _ = factory.start("first", *factory.run)
    eventually(lambda: "failed" in worker_told())
    first.terminate()
    start = time.monotonic()
    stuck = attempt(*factory.words(*factory.run, *patience))
    assert time.monotonic() - start < 60
    assert stuck.returncode == 3, stuck.stderr
    assert 'the policy has no caller "bad"' in stuck.stderr.splitlines()[-1]


def test_a_job_shows_its_progress_and_a_cancelled_one_keeps_its_finished_parts(factory):
    assert attempt(*factory.words("status", "--out", factory.out)).returncode == 2
    short = f"device_id,params\nboard-0,{SMALL}\nboard-1,{SMALL}\n"
    factory.list.write_text(f"{short}board-2,{ENDLESS}\n")
    factory.start_worker("good", *factory.site.flags("good"))
    starter, told = factory.start("run", *factory.run)
    eventually(lambda: "2 of 3 parts done" in told())
    eventually(
        lambda: (
            factory.status().items()
            >= {"state": "running", "parts": 3, "parts_done": 2, "parts_running": 1}.items()
        )
    )
    metrics = factory.site.config / "state/metrics.prom"
    eventually(lambda: "\nkeygrove_operations 1\n" in metrics.read_text())

    assert json.loads(run(*factory.words("cancel", "--out", factory.out))) == {"cancelled": True}
    assert (starter.wait(60), "the job was cancelled" in told()) == (5, True)
    assert factory.status()["state"] == "cancelled"
    eventually(lambda: "\nkeygrove_operations 0\n" in metrics.read_text())
    factory.list.write_text(short)
    assert json.loads(run(*factory.words(*factory.run))) == {"devices": 2, "made": 0}
    assert factory.keys_in_manifest() == 2


def test_a_hosted_temporal_takes_an_api_key_over_server_only_tls(factory, temporal, tmp_path):
    api_key, authority = "eyJhbGciOi.a-secret_key", factory.site.config / "ca.crt"
    (tmp_path / "api.key").write_text(f"{api_key}\r\n", encoding="utf-16")
    (tmp_path / "wrong.key").write_text("another-secret")
    with hosted(temporal, factory.site.config, api_key) as address:
        factory.temporal = ["--temporal", address]
        # The key alone turns TLS on, with the system's authorities.
        system = {**os.environ, "SSL_CERT_FILE": str(authority), "TEMPORAL_API_KEY": api_key}
        worker, worker_told = factory.start_worker("good", *factory.site.flags("good"), env=system)
        key = ("--temporal-api-key-file", tmp_path / "api.key")
        done = attempt(*factory.words(*factory.run, "--temporal-ca", authority, *key))
        assert done.returncode == 0, done.stderr + worker_told()
        assert factory.keys_in_manifest() == 6
        worker.terminate()
        assert worker.wait(60) == 128 + 15

        status = factory.words("status", "--out", factory.out)
        wrong = ("--temporal-api-key-file", tmp_path / "wrong.key")
        refused = attempt(*status, "--temporal-ca", authority, *wrong)
        assert (refused.returncode, "secret" in refused.stderr) == (3, False), refused.stderr
        untrusted = attempt(*status, *key)
        assert (untrusted.returncode, "UnknownIssuer" in untrusted.stderr) == (5, True)
    assert api_key not in done.stderr + worker_told() + untrusted.stderr


def test_server_only_tls_needs_no_api_key(factory, temporal):
    authority = shutil.copy(factory.site.config / "ca.crt", factory.site.folder)
    with hosted(temporal, factory.site.config, None) as address:
        factory.temporal = ["--temporal", address]
        cancel = factory.words("cancel", "--out", factory.out, "--temporal-tls")
        answer = run(*cancel, env={**os.environ, "SSL_CERT_FILE": authority})
    assert json.loads(answer) == {"cancelled": False}


def test_a_worker_makes_keys_itself_only_if_it_is_told_to(factory):
    for flags in ([], ["--server="]):
        done = attempt(*factory.words("worker", *flags))
        assert (done.returncode, "--embedded" in done.stderr) == (2, True)
    assert attempt(*factory.words("worker", "--embedded", "--server=unix:x")).returncode == 2
    variables = {**os.environ, "KEYGROVE_SERVER": f"unix:{factory.out}.sock"}
    factory.start_worker("own", "--embedded", env=variables)
    assert json.loads(run(*factory.words(*factory.run))) == {"devices": 6, "made": 6}


def test_a_worker_logs_its_parts_and_a_rework_needs_no_list_and_prints_no_refusal(factory):
    worker, told = factory.start_worker("good", *factory.site.flags("good"))
    run(*factory.words(*factory.run))
    rework = "run", "--queue", factory.queue, "--out", factory.out, "--replace=board-2"
    done = attempt(*factory.words(*rework))
    assert json.loads(done.stdout) == {"devices": 1, "made": 1}
    assert "--supersedes" not in done.stderr and factory.keys_in_manifest() == 7
    worker.terminate()
    worker.wait(60)
    lines = told().splitlines()
    assert all(re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ INFO ", line) for line in lines), lines
    version = run("keygrove-fleet", "--version").strip()
    assert version == importlib.metadata.version("keygrove")
    assert f"{version} starts, and will make keys on {factory.site.address}" in lines[0]
    assert (told().count(": begun"), told().count(": committed")) == (7, 7)
    assert lines[-1].endswith("stops")


def probed(port, path):
    """The status, or None if nothing listens."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("GET", path)
        return connection.getresponse().status
    except ConnectionRefusedError:
        return None
    finally:
        connection.close()


def test_a_worker_is_ready_only_while_its_server_is(factory):
    factory.server.terminate()
    factory.server.wait()
    flags = factory.site.flags("good")
    alone = attempt(*factory.words("worker", *flags, "--wait=0"))
    assert (alone.returncode, factory.site.address in alone.stderr.splitlines()[-1]) == (5, True)

    port = trial.free_port()
    worker, told = factory.start_worker("good", *flags, f"--probe-listen=127.0.0.1:{port}")
    eventually(lambda: "waiting for the server" in told())
    assert [probed(port, path) for path in ("/live", "/ready", "/other")] == [200, 503, 404]
    second = attempt(*factory.words("worker", *flags, f"--probe-listen=127.0.0.1:{port}"))
    assert (second.returncode, "cannot listen" in second.stderr) == (5, True)
    for _ in range(2):
        with factory.site.serving("--threads", "1"):
            eventually(lambda: probed(port, "/ready") == 200)
        eventually(lambda: probed(port, "/ready") == 503)
        assert probed(port, "/live") == 200
    assert "the server is not ready" in told() and "the server is ready again" in told()
    worker.terminate()
    assert (worker.wait(60), probed(port, "/live")) == (128 + 15, None)


def test_a_worker_without_its_temporal_is_not_ready(factory, temporal):
    port = trial.free_port()
    with hosted(temporal, factory.site.config, None) as address:
        factory.temporal = ["--temporal", address, "--temporal-ca", factory.site.config / "ca.crt"]
        _, told = factory.start_worker("own", "--embedded", f"--probe-listen=127.0.0.1:{port}")
        eventually(lambda: probed(port, "/ready") == 200)
    eventually(lambda: probed(port, "/ready") == 503)
    assert "Temporal is not ready" in told()


def test_a_worker_whose_loop_stalls_is_not_live(monkeypatch):
    monkeypatch.setattr(probe, "STALL_SECONDS", 2)
    port = trial.free_port()

    async def scenario():
        async with probe.listening(("127.0.0.1", port)):
            time.sleep(2.1)
            stalled = probed(port, "/live")
            await asyncio.sleep(0.1)
            return stalled, probed(port, "/live")

    assert asyncio.run(scenario()) == (503, 200)


def seconds_until_it_gives_up(worker_answers, pending_at):
    watch = Watch(DEFAULT_PATIENCE_SECONDS, 0)
    progress = JobProgress(9, 0) if worker_answers else None
    for now in range(1, 600):
        running = WorkflowExecutionStatus.RUNNING
        try:
            watch.see(JobStatus(running, "q", pending_at(now), progress), now)
        except CommandError as error:
            return now, error.exit_code
    return None


def test_run_gives_up_only_on_a_job_that_is_stuck():
    def part(attempt=1, is_running=False, failure="", name="1"):
        return (PendingPart(name, attempt, is_running, failure, failure == "refused"),)

    assert seconds_until_it_gives_up(False, lambda now: ()) == (45, 5)
    assert seconds_until_it_gives_up(True, lambda now: part(now, True, "refused")) == (45, 3)
    assert seconds_until_it_gives_up(True, lambda now: part(now // 3, False, "down")) == (45, 5)
    slow_after_a_failure = part(2, True, "refused")
    assert seconds_until_it_gives_up(True, lambda now: slow_after_a_failure) is None
    assert seconds_until_it_gives_up(True, lambda now: part(2, False, "down", str(now))) is None
    waiting_behind_another_job = part()
    assert seconds_until_it_gives_up(True, lambda now: waiting_behind_another_job) is None
