"""Temporal, servers and workers on this machine's loopback, to try the workflow out."""

import argparse
import asyncio
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from temporalio.client import Client

from keygrove.fleet import command


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@dataclass(frozen=True)
class Issuer:
    """The user's issuer, as which a trial's servers and workers sign.

    Their own keys would end with the trial, and no one could then check the seals.
    """

    key: Path
    passphrase_file: str | None

    @staticmethod
    def named_in(flags: Sequence[str]) -> "Issuer | None":
        parser = argparse.ArgumentParser("keygrove-fleet trial", add_help=False, allow_abbrev=False)
        parser.add_argument("--issuer")
        parser.add_argument("--issuer-passphrase-file")
        named, _ = parser.parse_known_args(flags)
        if named.issuer is None:
            return None
        return Issuer(Path(named.issuer).absolute(), named.issuer_passphrase_file)

    @property
    def public_half(self) -> Path:
        return self.key.with_suffix(".pub")

    def unlocking(self, flag: str) -> list[str]:
        if self.passphrase_file is None:
            return []
        return [f"{flag}-passphrase-file={self.passphrase_file}"]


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

    async def add_replica(self, issuer: Issuer | None = None) -> None:
        name = f"replica-{len(self.servers)}"
        config, identity = str(self.folder / name), str(self.folder / f"{name}-worker")
        keygroved = str(Path(shutil.which(self._keygrove) or self._keygrove).with_name("keygroved"))
        address = f"127.0.0.1:{free_port()}"
        await command.run([keygroved, "init", config])
        await command.run(
            [keygroved, "add-caller", "worker", "--config", config, "--out", identity]
        )
        serve = [keygroved, "serve", "--config", config, "--listen", address]
        signing = []
        if issuer is not None:
            # Links, so that the private key is not copied into a temporary folder.
            for file, target in (("issuer.key", issuer.key), ("issuer.pub", issuer.public_half)):
                Path(config, file).unlink()
                Path(config, file).symlink_to(target)
            serve += issuer.unlocking("--issuer")
            signing = [f"--worker-key={issuer.key}", *issuer.unlocking("--worker-key")]
        self.servers.append(self._spawn(name, *serve))
        self.workers.append(
            self._spawn(
                f"{name}-worker",
                *(sys.executable, "-m", "keygrove.fleet", "worker", "--temporal", self.address),
                *("--queue", self._queue, "--keygrove", self._keygrove),
                *("--server", address, "--identity", identity, *signing),
            )
        )


@asynccontextmanager
async def local_cluster(
    keygrove: str, queue: str, replicas: int, issuer: Issuer | None = None
) -> AsyncIterator[tuple[Cluster, Client]]:
    if shutil.which("temporal") is None:
        raise command.CommandError(
            command.USAGE_EXIT_CODE, "a trial needs `temporal`, from conda-forge's temporalio-cli"
        )
    with ExitStack() as stack:
        cluster = Cluster(stack, keygrove, queue)
        client = await cluster.start_temporal()
        for _ in range(replicas):
            await cluster.add_replica(issuer)
        yield cluster, client
