"""The server's log on standard error."""

import fcntl
import os
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import json_lines
from site_of_callers import Site

import keygrove

CALLS = 60


def small_pipe():
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    return reader, writer


def small_socket():
    """As systemd gives a service."""
    reader, writer = socket.socketpair()
    writer.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
    return reader.detach(), writer.detach()


def be_refused(client):
    with pytest.raises(keygrove.RefusedError):
        client.list_quotas()


@pytest.mark.parametrize("connect", [small_pipe, small_socket])
def test_a_reader_that_stops_does_not_stop_the_server(tmp_path, connect):
    site = Site(tmp_path, "ann")
    reading_end, writing_end = connect()
    with (
        os.fdopen(reading_end, "rb", buffering=0) as reader,
        ThreadPoolExecutor() as threads,
        os.fdopen(writing_end, "wb") as writer,
        site.serving(log=writer),
        site.client("ann", timeout=30) as client,
    ):
        try:
            for _ in range(CALLS):
                be_refused(client)
            start = reader.read(2**20)
        finally:
            rest = threads.submit(reader.readall)
        be_refused(client)
    lines = json_lines((start + rest.result()).decode())
    lost = sum(each["count"] for each in lines if each["event"] == "log_lines_lost")
    refusals = [each for each in lines if each["event"] == "call_refused"]
    assert len(refusals) < CALLS < len(refusals) + lost
    assert lines[-1]["event"] == "stopped"
    assert len(site.records("refused")) == CALLS + 1
