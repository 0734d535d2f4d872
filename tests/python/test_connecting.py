"""A connection that fails is called a refusal only if a server really refused."""

import socket
import threading

import pytest
from conftest import run
from fault_scenarios import outcome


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
