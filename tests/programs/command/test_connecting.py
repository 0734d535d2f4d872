"""How the command finds its server, waits for it, and says why a connection fails."""

import os
import socket
import subprocess
import threading
import time

import pytest
from conftest import SMALL, run
from fault_scenarios import outcome
from http_proxy import proxy_to
from own_server import serving
from site_of_callers import Site, attempt


@pytest.mark.parametrize("reads_first", [False, True])
def test_a_port_that_hangs_up_before_the_handshake_is_unavailable(tmp_path, reads_first):
    run("keygroved", "init", "config", cwd=tmp_path)
    run("keygroved", "add-caller", "alice", "--config", "config", "--out", "alice", cwd=tmp_path)

    def hang_up_on_all(listener):
        while True:
            try:
                with listener.accept()[0] as connection:
                    connection.recv(65536 * reads_first)
            except ConnectionError:
                continue
            except OSError:
                return

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=hang_up_on_all, args=[listener], daemon=True).start()
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        done = outcome(tmp_path, "keygrove", "devices", "--server", address, "--identity", "alice")
        listener.shutdown(socket.SHUT_RDWR)
    assert done.returncode == 5, done


@pytest.fixture
def site(tmp_path, no_proxies):
    return Site(tmp_path, "alice")


def keygrove_with(variables, *words):
    return attempt("keygrove", *words, env={**os.environ, **variables})


def test_the_environment_gives_the_server_and_the_identity_unless_flags_do(site, tmp_path):
    both = {"KEYGROVE_SERVER": site.address, "KEYGROVE_IDENTITY": str(tmp_path / "alice")}
    wrong = {"KEYGROVE_SERVER": f"unix:{tmp_path}/none", "KEYGROVE_IDENTITY": "none"}
    with site.serving():
        assert keygrove_with(both, "gen", "-p", SMALL, "-o", tmp_path / "there").returncode == 0
        listed = keygrove_with(wrong, "operations", *site.flags("alice"))
        assert (listed.returncode, SMALL in listed.stdout) == (0, True)
    assert keygrove_with(both, "devices").returncode == 5
    here = keygrove_with(
        {**both, "KEYGROVE_SERVER": ""}, "gen", "-p", SMALL, "-o", tmp_path / "here"
    )
    assert here.returncode == 0, "an identity in the environment needs no server"


@pytest.mark.parametrize("on_socket", [False, True])
@pytest.mark.parametrize(
    "command",
    [
        ["devices"],
        ["gen", "-p", SMALL, "-o", "out"],
        ["provision", "-p", SMALL, "-o", "out", "--devices", "list.csv"],
    ],
    ids=lambda words: words[0],
)
def test_wait_covers_a_server_that_has_not_started(site, command, on_socket):
    (site.folder / "list.csv").write_text("device_id\nA1\n")
    address = "unix:socket" if on_socket else site.address
    words = ["keygrove", *command, "--server", address, "--identity", "alice", "--wait", "120"]
    with subprocess.Popen(words, cwd=site.folder, stderr=subprocess.PIPE, text=True) as waiting:
        assert "waiting for the server" in waiting.stderr.readline()
        with serving(site.config, address, cwd=site.folder):
            assert waiting.wait(120) == 0, waiting.stderr.read()


def test_wait_ends_at_its_time_and_at_once_for_a_refusal(site, tmp_path):
    start = time.monotonic()
    assert attempt("keygrove", "devices", *site.flags("alice"), "--wait", 1).returncode == 5
    assert time.monotonic() - start >= 1
    stranger = Site(tmp_path / "other", "alice").folder / "alice"
    with site.serving():
        refused = attempt("keygrove", "devices", *site.flags(stranger), "--wait", 600, timeout=120)
    assert refused.returncode == 3


def test_a_proxy_is_named_when_the_connection_fails_through_it(site, tmp_path):
    devices = ("devices", *site.flags("alice"))
    stranger = Site(tmp_path / "other", "alice").folder / "alice"
    with site.serving():
        with proxy_to(site.address) as (proxy, asked):
            working = {"https_proxy": f"http://{proxy}"}
            assert keygrove_with(working, *devices).returncode == 0 and asked == [site.address]
            refused = keygrove_with(working, "devices", *site.flags(stranger))
            assert (refused.returncode, "proxy" in refused.stderr) == (3, False)
        gone = keygrove_with(working, *devices)
        assert (gone.returncode, "a proxy is set in https_proxy" in gone.stderr) == (5, True)
        with proxy_to(None) as (proxy, _):
            for variable in ("grpc_proxy", "https_proxy", "http_proxy"):
                failed = keygrove_with({variable: f"http://alice:secret@{proxy}/"}, *devices)
                assert f"a proxy is set in {variable}," in failed.stderr
                assert (failed.returncode, "secret" in failed.stderr) == (5, False)


def test_a_host_that_no_proxy_lists_is_reached_directly(site):
    with site.serving(), proxy_to(None) as (proxy, asked):
        variables = {"https_proxy": f"http://{proxy}", "no_proxy": "127.0.0.1"}
        assert keygrove_with(variables, "devices", *site.flags("alice")).returncode == 0
    assert asked == []
