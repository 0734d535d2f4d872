"""A configuration with callers, and its server, for the tests of what an operator does."""

import subprocess
import time
from contextlib import contextmanager

from conftest import run
from own_server import serving

import keygrove
from keygrove.fleet.trial import free_port

ENDLESS = "LMS_SHA256_M24_H25/LMOTS_SHA256_N24_W2"


def attempt(*words, **options):
    """Like `run`, for a command that may fail."""
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not come about"
        time.sleep(0.05)


class Site:
    def __init__(self, folder, *callers):
        self.folder = folder
        self.config = folder / "config"
        self.address = f"127.0.0.1:{free_port()}"
        run("keygroved", "init", self.config)
        for name in callers:
            self.add_caller(name)

    def add_caller(self, name, out=None, *flags):
        identity = self.folder / (out or name)
        run("keygroved", "add-caller", name, "--config", self.config, "--out", identity, *flags)
        return identity

    def edit_policy(self, old, new):
        text = (self.config / "policy.toml").read_text()
        assert old in text
        (self.config / "next.toml").write_text(text.replace(old, new))
        (self.config / "next.toml").replace(self.config / "policy.toml")

    @contextmanager
    def serving(self, *flags):
        with serving(self.config, self.address, flags=flags) as server:
            yield server

    def flags(self, identity):
        return "--server", self.address, "--identity", self.folder / identity

    def client(self, identity, **options):
        return keygrove.Client(self.address, self.folder / identity, **options)
