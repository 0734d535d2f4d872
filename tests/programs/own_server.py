"""Runs a keygroved for the length of a test."""

import itertools
import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

# Below those that Linux hands out, one of which a test beside this one could get at any moment.
_ports = itertools.islice(itertools.cycle(range(10_000, 32_000)), os.getpid() % 22 * 1000, None)


def free_port():
    for port in itertools.islice(_ports, 1000):
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError("no port is free")


@contextmanager
def serving(config, *addresses, flags=(), cwd=None, log=None):
    words = ["keygroved", "serve", "--config", config, "--drain-seconds", "0", *flags]
    words += [f"--listen={address}" for address in addresses]
    health = ["keygroved", "health", "--config", config]
    if "--state" in flags:
        health += ["--state", flags[flags.index("--state") + 1]]
    with subprocess.Popen(words, stderr=log or subprocess.DEVNULL, cwd=cwd) as child:
        try:
            while subprocess.run(health, capture_output=True).returncode:
                assert child.poll() is None, f"{words}: exit {child.returncode}"
                time.sleep(0.05)
            yield child
        finally:
            child.terminate()
