"""Runs a keygroved for the length of a test."""

import subprocess
import time
from contextlib import contextmanager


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
