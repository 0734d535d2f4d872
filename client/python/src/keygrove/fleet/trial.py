"""Temporal, servers and workers on this machine's loopback, to try the workflow out."""

import asyncio
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

from temporalio.client import Client

from keygrove.fleet import command


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Cluster:
    """Its processes end with it."""

    def __init__(self, stack: ExitStack, keygrove: str, queue: str) -> None:
        self._stack = stack
        self._keygrove = keygrove
        self._queue = queue
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="keygrove-")))
        self.address = f"127.0.0.1:{free_port()}"
        self.servers: list[subprocess.Popen[bytes]] = []
        self.workers: list[subprocess.Popen[bytes]] = []

    def _spawn(self, name: str, *words: str) -> subprocess.Popen[bytes]:
        with (self.folder / f"{name}.log").open("ab") as log:
            child = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self._stack.enter_context(child)
        self._stack.callback(child.kill)
        return child

    async def start_temporal(self) -> Client:
        host, port = self.address.split(":")
        words = ("temporal", "server", "start-dev", "--headless", "--ip", host, "--port", port)
        temporal = self._spawn("temporal", *words)
        for _ in range(600):
            try:
                client = await Client.connect(self.address)
                await client.count_workflows()
                return client
            except Exception:  # Until it is up, it fails in several ways.
                if temporal.poll() is not None:
                    break
                await asyncio.sleep(0.1)
        log = (self.folder / "temporal.log").read_text(errors="replace")
        raise command.CommandError(command.UNAVAILABLE_EXIT_CODE, f"Temporal did not start: {log}")

    async def add_replica(self) -> None:
        name = f"replica-{len(self.servers)}"
        config, identity = str(self.folder / name), str(self.folder / f"{name}-worker")
        keygroved = str(Path(shutil.which(self._keygrove) or self._keygrove).with_name("keygroved"))
        address = f"127.0.0.1:{free_port()}"
        await command.run([keygroved, "init", config])
        await command.run(
            [keygroved, "add-caller", "worker", "--config", config, "--out", identity]
        )
        self.servers.append(
            self._spawn(name, keygroved, "serve", "--config", config, "--listen", address)
        )
        self.workers.append(
            self._spawn(
                f"{name}-worker",
                *(sys.executable, "-m", "keygrove.fleet", "worker", "--temporal", self.address),
                *("--queue", self._queue, "--keygrove", self._keygrove),
                *("--server", address, "--identity", identity),
            )
        )


@asynccontextmanager
async def local_cluster(
    keygrove: str, queue: str, replicas: int
) -> AsyncIterator[tuple[Cluster, Client]]:
    if shutil.which("temporal") is None:
        raise command.CommandError(
            command.USAGE_EXIT_CODE, "a trial needs `temporal`, from conda-forge's temporalio-cli"
        )
    with ExitStack() as stack:
        cluster = Cluster(stack, keygrove, queue)
        client = await cluster.start_temporal()
        for _ in range(replicas):
            await cluster.add_replica()
        yield cluster, client
