"""`provision --server` when that server restarts, stays away, or limits a request."""

import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from conftest import SMALL, json_lines, run
from factory_support import attempt, record
from site_of_callers import Site, eventually

DEVICES = 1500


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("list").write_text("".join(f"board-{number}\n" for number in range(DEVICES)))
    return Site(tmp_path, "office")


def words(site, *flags):
    return "provision", "--devices=list", "-p", SMALL, "--out=fleet", *site.flags("office"), *flags


def keys_made():
    file = Path("fleet/manifest.jsonl")
    return file.read_text().count("\n") if file.exists() else 0


@contextmanager
def losing_its_server(site, stop, *flags):
    # A shell's background job, as this test may be, inherits SIGINT as ignored.
    command = ["env", "--default-signal=INT", "keygrove", *words(site, "--part-size=7", *flags)]
    with site.serving() as server, Path("told").open("w") as told:
        child = subprocess.Popen(command, stdout=told, stderr=told)
        eventually(lambda: keys_made() > 0)
        # Held still, so that it cannot finish first.
        child.send_signal(signal.SIGSTOP)
        server.send_signal(stop)
        server.wait()
        child.send_signal(signal.SIGCONT)
    try:
        yield child
    finally:
        child.kill()
        child.wait()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_restart_does_not_end_a_run(site, stop):
    with losing_its_server(site, stop) as child:
        eventually(lambda: "waiting for the server" in Path("told").read_text())
        time.sleep(1)
        with site.serving():
            assert child.wait(240) == 0, Path("told").read_text()
    lines = json_lines(Path("fleet/manifest.jsonl").read_text())
    assert [line["device_id"] for line in lines] == Path("list").read_text().split()
    run("keygrove", "check", "fleet", "--trust-anyone")


def test_a_server_that_stays_away_ends_it_after_the_wait(site):
    with losing_its_server(site, signal.SIGKILL, "--wait=1") as child:
        assert child.wait(50) == 5
    assert f"made {keys_made()} of {DEVICES} keys" in Path("told").read_text()
    run("keygrove", "check", "fleet", "--trust-anyone")


def test_ctrl_c_ends_the_wait(site):
    with losing_its_server(site, signal.SIGKILL, "--wait=600") as child:
        eventually(lambda: "waiting for the server" in Path("told").read_text())
        child.send_signal(signal.SIGINT)
        assert child.wait(50) == -signal.SIGINT
    run("keygrove", "check", "fleet", "--trust-anyone")


def test_only_a_refusal_of_the_parts_size_names_that_flag(site, recipient):
    Path("list").write_text("A1\nA2\nA3\n")
    (site.config / "policy.toml").write_text(
        'version = 1\n[callers.office]\nmethods = ["Estimate", "Generate"]\nrecipients = ["*"]\n'
        f'params = ["{SMALL}"]\nmax_batch = 2\ncompressions_per_day = 1e13\n'
    )
    with site.serving():
        too_many = attempt(*words(site))
        assert (too_many.returncode, "--part-size" in too_many.stderr) == (3, True)
        other_set = attempt(*(word.replace("W2", "W4") for word in map(str, words(site))))
        assert (other_set.returncode, "--part-size" in other_set.stderr) == (3, False)
        job = record(*words(site, "--recipient", recipient, "--plan"))["job"]
        part = attempt("provision-part", "--job", job, "--part=0", *site.flags("office"))
        assert (part.returncode, "--part-size" in part.stderr) == (3, True)
        assert record(*words(site, "--part-size=2"))["made"] == 3
