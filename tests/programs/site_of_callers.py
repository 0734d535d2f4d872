"""A configuration with callers, and its server, for the tests of what an operator does."""

import json
import subprocess
import time
from contextlib import contextmanager

from conftest import json_lines, run
from own_server import free_port, serving

import keygrove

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
    def __init__(self, folder, *callers, init=()):
        self.folder = folder
        self.config = folder / "config"
        self.address = f"127.0.0.1:{free_port()}"
        run("keygroved", "init", self.config, *init)
        for name in callers:
            self.add_caller(name)

    def add_caller(self, name, out=None, *flags):
        identity = self.folder / (out or name)
        run("keygroved", "add-caller", name, "--config", self.config, "--out", identity, *flags)
        return identity

    def operate(self, *words, code=0):
        """Runs a command of `keygroved` on the configuration, and returns its notes."""
        done = attempt("keygroved", *words, "--config", self.config)
        assert done.returncode == code, done
        return done.stderr

    def renew(self, identity):
        return json.loads(run("keygrove", "renew", *self.flags(identity), "--json"))

    def roll(self):
        lines = json_lines(run("keygroved", "callers", "--config", self.config, "--json"))
        return {line["caller"]: line for line in lines}

    def records(self, event):
        logs = sorted((self.config / "state/audit").iterdir())
        every = (line for log in logs for line in json_lines(log.read_text()))
        return [line for line in every if line["event"] == event]

    def metric(self, series):
        lines = (self.config / "state/metrics.prom").read_text().splitlines()
        return next((float(each.split()[-1]) for each in lines if each.split()[0] == series), None)

    def edit_policy(self, old, new):
        text = (self.config / "policy.toml").read_text()
        assert old in text
        (self.config / "next.toml").write_text(text.replace(old, new))
        (self.config / "next.toml").replace(self.config / "policy.toml")

    @contextmanager
    def serving(self, *flags, log=None):
        with serving(self.config, self.address, flags=flags, log=log) as server:
            yield server

    def flags(self, identity):
        return "--server", self.address, "--identity", self.folder / identity

    def client(self, identity, **options):
        return keygrove.Client(self.address, self.folder / identity, **options)
