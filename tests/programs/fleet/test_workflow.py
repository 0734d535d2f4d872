"""The workflow on a real Temporal, with two workers and two servers on loopback."""

import asyncio
import signal
import subprocess
import sys

import pytest
from conftest import SMALL, json_lines, run
from temporalio.client import Client
from temporalio.testing import ActivityEnvironment

from keygrove.fleet import starter, trial, worker
from keygrove.fleet.command import CommandError
from keygrove.fleet.status import workflow_id
from keygrove.fleet.workflow import Job, Part


def write_list(tmp_path, recipient, devices):
    (tmp_path / "list.csv").write_text("".join(f"board-{i}\n" for i in range(devices)))
    run("keygrove", "issuer", "--out", tmp_path / "issuer")
    flags = ["--devices", tmp_path / "list.csv", "--params", SMALL, "--recipient", recipient]
    return [str(flag) for flag in [*flags, "--issuer", tmp_path / "issuer.key"]]


def check_one_key_each(tmp_path, devices):
    run("keygrove", "check", tmp_path / "out", "--trust", tmp_path / "issuer.pub")
    manifest = json_lines((tmp_path / "out/manifest.jsonl").read_text())
    assert sorted(line["device_id"] for line in manifest) == sorted(
        f"board-{i}" for i in range(devices)
    )
    return manifest


async def until(condition):
    for _ in range(12_000):
        if condition():
            return
        await asyncio.sleep(0.01)
    raise TimeoutError


async def histories(client: Client, out):
    runs = client.list_workflows(f"WorkflowId = '{workflow_id(out)}'")
    return [history async for history in runs.map_histories()]


def test_a_killed_worker_and_server_leave_exactly_one_key_a_device(tmp_path, recipient):
    devices, out = 2400, str(tmp_path / "out")
    flags = [*write_list(tmp_path, recipient, devices), "--part-size", "40", "--trust-any-worker"]
    template = Job("", 0, parallel=6, heartbeat_seconds=2, parts_per_run=20)

    def parts_done():
        return len(list((tmp_path / "out").glob(".work/*/done-*")))

    async def scenario():
        async with trial.local_cluster("keygrove", "test", 2) as (cluster, client):

            def start():
                work = starter.provision(client, "test", "keygrove", out, flags, template)
                return asyncio.create_task(work)

            def has_released(replica):
                logs = cluster.folder.glob(f"replica-{replica}/state/audit/*")
                return any("released" in log.read_text() for log in logs)

            first = start()
            await until(lambda: has_released(0) and has_released(1))
            cluster.workers[0].kill()
            cluster.servers[1].kill()
            first.cancel()
            at_the_kill = parts_done()
            assert at_the_kill < 60

            # One worker has no server now, and the other server has no worker.
            second = start()
            await asyncio.sleep(3)
            cluster.servers.append(
                subprocess.Popen(cluster.servers[1].args, stderr=subprocess.DEVNULL)
            )
            try:
                await until(lambda: parts_done() > at_the_kill + 4)
                # It sleeps past its parts' timeout, and wakes to find them given to another.
                cluster.workers[1].send_signal(signal.SIGSTOP)
                cluster.workers.append(subprocess.Popen(cluster.workers[0].args))
                await asyncio.sleep(4)
                cluster.workers[1].send_signal(signal.SIGCONT)
                await asyncio.wait_for(second, 240)
            finally:
                for child in (cluster.servers[-1], cluster.workers[-1]):
                    child.kill()
                    child.wait()
            return await histories(client, out)

    runs = asyncio.run(scenario())
    manifest = check_one_key_each(tmp_path, devices)
    assert all(line["key_file"].endswith(".sealed") for line in manifest)
    assert len(runs) >= 3, "the workflow did not continue as new"
    recorded = b"".join(event.SerializeToString() for history in runs for event in history.events)
    assert all(len(history.events) < 20 * 15 for history in runs)
    assert b"board-" not in recorded and manifest[0]["public_key"].encode() not in recorded


def test_a_worker_signs_for_its_parts_and_fails_at_once_without_its_key(tmp_path, recipient):
    run("keygrove", "issuer", "--out", tmp_path / "worker")
    provision = ["keygrove", "provision", "--json", "--out", tmp_path / "out"]
    provision += [*write_list(tmp_path, recipient, 2), "--trust-worker", tmp_path / "worker.pub"]
    [plan] = json_lines(run(*provision, "--plan"))

    async def scenario():
        with pytest.raises(CommandError, match=r"missing\.key"):
            await worker.PartMaker("keygrove", None, [], str(tmp_path / "missing.key")).check()
        maker = worker.PartMaker("keygrove", None, [], str(tmp_path / "worker.key"))
        await maker.check()
        return await ActivityEnvironment().run(maker.make_part, Part(plan["job"], 0))

    assert asyncio.run(scenario())
    assert json_lines(run(*provision))[0]["had_a_key"] == 2
    check_one_key_each(tmp_path, 2)


def test_one_command_runs_a_trial_and_names_a_bad_list(tmp_path, recipient):
    flags = write_list(tmp_path, recipient, 30)
    command = [sys.executable, "-m", "keygrove.fleet", "trial", "--out", tmp_path / "out", *flags]
    assert json_lines(run(*command, timeout=240)) == [{"devices": 30, "made": 30}]
    sealed = tmp_path / "out" / check_one_key_each(tmp_path, 30)[0]["key_file"]
    opening = ("--key", recipient.with_suffix(".key"), "--trust", tmp_path / "issuer.pub")
    run("keygrove", "unseal", "--in", sealed, *opening)
    (tmp_path / "list.csv").write_text("a\na\n")
    refused = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert (refused.returncode, "line 2" in refused.stderr) == (2, True)
