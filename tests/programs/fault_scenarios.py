"""What test_failing_calls.py runs under a fault, and what must hold afterwards.

A scenario prepares a folder once. `attempt` gets a copy of it and the verdict that fails one call.
It runs the command, checks what that left, runs it again without a fault, and checks the result.
"""

import errno
import json
import shutil
import subprocess
import time
from collections import Counter
from contextlib import contextmanager

from conftest import SMALL, json_lines, run
from own_server import free_port, serving
from supervised import Supervised, supervise

import keygrove

KEY = "keys/key-000000.key"


def outcome(folder, *words):
    return subprocess.run(list(map(str, words)), cwd=folder, capture_output=True, text=True)


def under_fault(folder, verdict, *words):
    done = supervise(words, folder, verdict)
    assert done.returncode in (0, 2 if verdict.error == errno.EACCES else 5, 5), done
    assert done.returncode == 0 or done.stderr, done
    return done


def inspect(path):
    return json.loads(run("keygrove", "inspect", path, "--json"))


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def private_copies(folder):
    """How often each open private key lies anywhere under `folder`, hidden files included."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return Counter(
        inspect(f)["public_key"] for f in files if f.read_bytes().startswith(b"KEYGROVE")
    )


def check_pairs(folder, count):
    names = sorted(path.name for path in (folder / "keys").glob("key-*"))
    assert names == [f"key-{n:06}.{kind}" for n in range(count) for kind in ("key", "pub")]
    public_keys = [path.read_bytes().hex() for path in sorted(folder.glob("keys/*.pub"))]
    for number, public_key in enumerate(public_keys):
        assert inspect(folder / f"keys/key-{number:06}.key")["public_key"] == public_key
    assert private_copies(folder) == Counter(public_keys)
    return public_keys


def check_reported_keys_stayed(done, public_keys):
    assert {line["public_key"] for line in json_lines(done.stdout)} <= set(public_keys)


def signed_index(folder, key, signature):
    words = ["--in", "message", "--json"]
    run(
        "keygrove",
        "sign",
        "-k",
        key,
        "--state-dir",
        "marks",
        "--out",
        signature,
        *words,
        cwd=folder,
    )
    return index_of(folder, signature)


def index_of(folder, signature):
    words = ["verify", "--pub", KEY, "--in", "message", "--sig", signature, "--json"]
    return int(json.loads(run("keygrove", *words, cwd=folder))["index"])


class Scenario:
    @contextmanager
    def prepared(self, folder):
        self.prepare(folder)
        yield

    def prepare(self, folder):
        (folder / "message").write_text("firmware")

    def settle(self, folder):
        """Makes the copy of the prepared folder an original, which has an account of its own."""
        if list(folder.glob("marks/*.mark")):
            run("keygrove", "adopt", "--state-dir", "marks", cwd=folder)
        if (folder / KEY).exists() and (key := inspect(folder / KEY))["owner"] == "another file":
            run("keygrove", "adopt", KEY, "--to", key["next_index"], cwd=folder)
        if (folder / "config/state/operations.db").exists():
            run("keygroved", "adopt", "--config", "config", cwd=folder)


class Gen(Scenario):
    words = ("keygrove", "gen", "-p", SMALL, "-o", "keys", "--state-dir", "marks", "--json")

    def attempt(self, folder, verdict):
        done = under_fault(folder, verdict, *self.words, "--count", 2)
        stored = len(done.stdout.splitlines())
        assert (stored == 2) == (done.returncode == 0)
        if stored < 2:
            run(*self.words, "--first-number", stored, "--count", 2 - stored, cwd=folder)
        check_reported_keys_stayed(done, check_pairs(folder, 2))
        assert signed_index(folder, KEY, "signature") == 0


class GenOnServer(Scenario):
    @contextmanager
    def prepared(self, folder):
        self.config, address = folder.parent / "config", f"127.0.0.1:{free_port()}"
        run("keygroved", "init", self.config)
        run("keygroved", "add-caller", "alice", "--config", self.config, "--out", folder / "alice")
        self.words = ["keygrove", "gen", "-p", SMALL, "-o", "keys", "-n", 2, "--json"]
        self.words += ["--server", address, "--identity", "alice"]
        with serving(self.config, address):
            yield

    def attempt(self, folder, verdict):
        done = under_fault(folder, verdict, *self.words)
        if done.returncode != 0:
            run(*self.words, cwd=folder)
        check_reported_keys_stayed(done, check_pairs(folder, 2))
        assert not list(folder.glob("keys/.keygrove-request-*/recipient.*"))


class Sign(Scenario):
    words = ("sign", "--in", "message", "--out", "first")
    bind = ("--state-dir", "marks")
    refusal = "older copy"

    def prepare(self, folder):
        super().prepare(folder)
        run("keygrove", "gen", "-p", SMALL, "-o", "keys", *self.bind, cwd=folder)
        assert signed_index(folder, KEY, "zeroth") == 0

    def attempt(self, folder, verdict):
        old_copy = (folder / KEY).read_bytes()
        words = ["keygrove", *self.words, "--key", KEY, "--state-dir", "marks"]
        done = under_fault(folder, verdict, *words)
        assert (folder / "first").exists() == (done.returncode == 0 and "first" in words), done
        used = [index_of(folder, "first")] if (folder / "first").exists() else []
        if done.returncode != 0:
            run(*words, cwd=folder)
            used = [index_of(folder, "first")] if "first" in words else []
        assert list(private_copies(folder).values()) == [1]

        # Before the key signs again, so that only the command under test has raised the mark.
        (folder / "old").write_bytes(old_copy)
        refused = outcome(
            folder, "keygrove", "sign", "-k", "old", "--state-dir", "marks", "message"
        )
        assert (refused.returncode, self.refusal in refused.stderr) == (2, True), refused
        assert signed_index(folder, KEY, "second") > max([0, *used])
        assert inspect(folder / KEY)["bound"]


class AdvanceAndBind(Sign):
    words = ("advance", "--to", 7, "--bind")
    bind = ()
    refusal = "a copy of the key"


def signs(folder, key, *flags):
    """The index that it spends, or None if it refuses."""
    done = outcome(folder, "keygrove", "sign", "--key", key, "message", "--json", *flags)
    assert done.returncode in (0, 2), done
    return int(json.loads(done.stdout)["index"]) if done.returncode == 0 else None


class FirstSignature(Scenario):
    """Of a key that has no stamp yet, as a device's or an earlier release's."""

    def prepare(self, folder):
        super().prepare(folder)
        run("keygrove", "gen", "-p", SMALL, "-o", "keys", "--portable", cwd=folder)

    def attempt(self, folder, verdict):
        unused = (folder / KEY).read_bytes()
        words = ["keygrove", "sign", "--key", KEY, "--in", "message", "--out", "first"]
        done = under_fault(folder, verdict, *words)
        assert (folder / "first").exists() == (done.returncode == 0), done
        if done.returncode != 0:
            run(*words, cwd=folder)
        assert list(private_copies(folder).values()) == [1]
        assert inspect(folder / KEY)["owner"] == "this file"
        (folder / "unused").write_bytes(unused)
        shutil.copy(folder / KEY, folder / "copy")
        assert (signs(folder, "unused"), signs(folder, "copy")) == (None, None)
        assert signs(folder, KEY) > index_of(folder, "first")


class Adopt(Scenario):
    def prepare(self, folder):
        super().prepare(folder)
        run("keygrove", "gen", "-p", SMALL, "-o", "keys", cwd=folder)
        assert signs(folder, KEY) == 0

    def settle(self, folder):
        """The key stays a copy."""

    def attempt(self, folder, verdict):
        words = ["keygrove", "adopt", KEY, "--to", 5]
        if under_fault(folder, verdict, *words).returncode != 0:
            key = inspect(folder / KEY)
            assert (key["owner"], key["next_index"]) in [("another file", "1"), ("this file", "5")]
            run(*words, cwd=folder)
        assert list(private_copies(folder).values()) == [1]
        assert signs(folder, KEY) == 5


class AdoptMarks(Sign):
    def settle(self, folder):
        """The marks stay a copy."""

    def attempt(self, folder, verdict):
        words = ["keygrove", "adopt", "--state-dir", "marks"]
        if under_fault(folder, verdict, *words).returncode != 0:
            run(*words, cwd=folder)
        assert signed_index(folder, KEY, "first") == 1


class Move(Scenario):
    marks = ()

    def prepare(self, folder):
        super().prepare(folder)
        run("keygrove", "gen", "-p", SMALL, "-o", "keys", *self.marks, cwd=folder)
        assert signs(folder, KEY, *self.marks) == 0

    def attempt(self, folder, verdict):
        (folder / "backup").write_bytes((folder / KEY).read_bytes())
        words = ["keygrove", "move", KEY, "--out", "moved", *self.marks]
        done = under_fault(folder, verdict, *words)
        files = [path for path in (folder / KEY, folder / "moved") if path.exists()]
        owners = [inspect(path)["owner"] for path in files]
        assert files and len(owners) - owners.count("unfinished move") <= 1, owners
        if (folder / KEY).exists():
            assert done.returncode != 0
            run(*words, cwd=folder)
        assert not (folder / KEY).exists() and list(private_copies(folder).values()) == [2]
        assert signs(folder, "backup", *self.marks) is None
        assert signs(folder, "moved") == 1


class MoveBound(Move):
    marks = ("--state-dir", "marks")


class Import(Scenario):
    def prepare(self, folder):
        super().prepare(folder)
        run("keygrove", "gen", "-p", SMALL, "-o", "keys", "--format", "wolfssl", cwd=folder)
        (folder / KEY).rename(folder / "keys/key-000000.prv")

    def attempt(self, folder, verdict):
        source = folder / "keys/key-000000.prv"
        words = ["keygrove", "import", "--in", source, "--out", KEY, "--to", 3]
        done = under_fault(folder, verdict, *words)
        assert not (source.exists() and (folder / KEY).exists())
        if list(folder.glob("keys/*.prv*")):
            assert done.returncode != 0
            run(*words, cwd=folder)
        check_pairs(folder, 1)
        assert signs(folder, KEY) == 3


class Unseal(Scenario):
    flags, made_with = ("--remove",), ()

    def prepare(self, folder):
        run("keygrove", "recipient", "--out", "vault", cwd=folder)
        run("keygrove", "issuer", "--out", "factory", cwd=folder)
        sealing = ["--recipient", "vault.pub", "--issuer", "factory.key", *self.made_with]
        run("keygrove", "gen", "-p", SMALL, "-o", "keys", *sealing, cwd=folder)

    def attempt(self, folder, verdict):
        words = ["keygrove", "unseal", "--in", f"{KEY}.sealed", "--key", "vault.key", *self.flags]
        done = under_fault(folder, verdict, *words)
        is_sealed = (folder / f"{KEY}.sealed").exists()
        assert is_sealed != (folder / KEY).exists()
        if is_sealed:
            assert done.returncode != 0
            run(*words, cwd=folder)
        if not self.flags:
            (folder / f"{KEY}.sealed.opened").unlink()
        check_pairs(folder, 1)


class UnsealForDevice(Unseal):
    flags, made_with = (), ("--portable",)


class Ceremony(Scenario):
    words = ("keygrove", "gen", "-p", SMALL, "-o", "keys", "--report", "report", "--json")

    def attempt(self, folder, verdict):
        done = under_fault(folder, verdict, *self.words)
        if done.returncode != 0 and not (folder / "report").exists():
            run(*self.words, cwd=folder)
        run("keygrove", "check", "report", "--trust-anyone", cwd=folder)
        reported = [line.get("public_key") for line in json_lines((folder / "report").read_text())]
        assert reported == [None, *check_pairs(folder, 1), None]


class Provision(Scenario):
    words = ("keygrove", "provision", "--devices", "list", "-p", SMALL, "-o", "fleet")
    words += ("--issuer", "factory.key", "--part-size", 2, "--json")
    first_list, devices = "", ("A", "B", "C")

    def prepare(self, folder):
        run("keygrove", "issuer", "--out", "factory", cwd=folder)

    def attempt(self, folder, verdict):
        # Here and not in `prepare`, since each attempt gets a copy of that folder.
        if self.first_list:
            (folder / "list").write_text(self.first_list)
            run(*self.words, cwd=folder)
        (folder / "list").write_text("\n".join(["device_id", *self.devices]))
        manifest = folder / "fleet/manifest.jsonl"
        before = manifest.read_text() if manifest.exists() else ""
        done = under_fault(folder, verdict, *self.words)
        between = manifest.read_text() if manifest.exists() else ""
        if done.returncode != 0:
            run(*self.words, cwd=folder)
        assert between.startswith(before) and manifest.read_text().startswith(between)
        run("keygrove", "check", "fleet", "--trust", "factory.pub", cwd=folder)
        lines = json_lines(manifest.read_text())
        assert sorted(line["device_id"] for line in lines) == list(self.devices)
        assert private_copies(folder) == Counter(line["public_key"] for line in lines)
        return done


class ProvisionSlowly(Provision):
    """Each part takes so long that its commit runs beside the making of the next."""

    def attempt(self, folder, verdict):
        def slowly(call):
            if call.name == "mkdir" and call.path.name.startswith("attempt-"):
                time.sleep(0.26)
            return verdict(call)

        slowly.error = verdict.error
        return super().attempt(folder, slowly)


class ProvisionMore(Provision):
    first_list, devices = "device_id\nA\n", ("A", "B")


class ServerScenario(Scenario):
    """A server with a revoked caller, bob, and two finished keys that wait for alice."""

    def prepare(self, folder):
        self.address = f"127.0.0.1:{free_port()}"
        run("keygroved", "init", "config", cwd=folder)
        for name in ("alice", "bob", "carol"):
            run("keygroved", "add-caller", name, "--config", "config", "--out", name, cwd=folder)
        run("keygroved", "revoke", "bob/client.crt", "--config", "config", cwd=folder)
        run("keygrove", "recipient", "--out", "vault", cwd=folder)
        with serving(folder / "config", self.address), self.alice(folder) as client:
            spec = keygrove.KeySpec(SMALL, [folder / "vault.pub"], count=2)
            self.operation = client.submit(spec, "waiting").id
            self.waiting = [key.public_key for key in client.fetch(self.operation)]

    def alice(self, folder):
        return keygrove.Client(self.address, folder / "alice")

    def call_as(self, folder, caller, *words):
        return outcome(folder, "keygrove", *words, "--server", self.address, "--identity", caller)

    def is_ready(self, folder):
        return outcome(folder, "keygroved", "health", "--config", "config").returncode == 0

    @contextmanager
    def server(self, folder, verdict):
        """Says whether it has started. If so, it must become ready by itself and end cleanly."""
        words = ["keygroved", "serve", "--config", "config", "--listen", self.address]
        server = Supervised([*words, "--drain-seconds", 0], folder, verdict)
        try:
            eventually(lambda: server.process.poll() is not None or self.is_ready(folder))
            has_started = server.process.poll() is None
            yield has_started
        finally:
            server.process.terminate()
            done = server.finish()
            print(done.stderr)
        assert done.returncode in ((0,) if has_started else (2, 5)), done

    def check_serves_rightly(self, folder):
        eventually(lambda: self.is_ready(folder))
        assert self.call_as(folder, "bob", "params").returncode == 3
        with self.alice(folder) as client:
            assert [key.public_key for key in client.fetch(self.operation)] == self.waiting
        run("keygroved", "audit", "verify", "--config", "config", cwd=folder)


class ServerStart(ServerScenario):
    def attempt(self, folder, verdict):
        with self.server(folder, verdict) as has_started:
            verdict.disarm()
            if has_started:
                self.check_serves_rightly(folder)
        if not has_started:
            with serving(folder / "config", self.address):
                self.check_serves_rightly(folder)


class ServerReload(ServerScenario):
    def attempt(self, folder, verdict):
        verdict.disarm()
        with self.server(folder, verdict):
            verdict.arm()
            run("keygroved", "revoke", "carol/client.crt", "--config", "config", cwd=folder)
            eventually(lambda: self.call_as(folder, "carol", "params").returncode == 3)
            verdict.disarm()
            self.check_serves_rightly(folder)
            assert self.call_as(folder, "carol", "params").returncode == 3


class ServerSubmit(ServerScenario):
    """The whole life of an operation: Submit, Fetch and Acknowledge."""

    def attempt(self, folder, verdict):
        verdict.disarm()
        gen = ["gen", "-p", SMALL, "-o", "keys"]
        with self.server(folder, verdict):
            verdict.arm()
            done = self.call_as(folder, "alice", *gen)
            verdict.disarm()
            self.check_serves_rightly(folder)
            if done.returncode != 0:
                again = self.call_as(folder, "alice", *gen)
                assert again.returncode == 0, (done, again)
            listed = json_lines(self.call_as(folder, "alice", "operations", "--json").stdout)
        check_pairs(folder, 1)
        audit = "".join(path.read_text() for path in folder.glob("config/state/audit/*"))
        assert len(listed) >= 2 and all(operation["id"] in audit for operation in listed)
        assert inspect(folder / KEY)["fingerprint"] in audit


SCENARIOS = [Gen, GenOnServer, Sign, AdvanceAndBind, Unseal, Provision, ProvisionMore]
SCENARIOS += [FirstSignature, Adopt, AdoptMarks, Move, MoveBound, UnsealForDevice, Ceremony]
SCENARIOS += [Import, ProvisionSlowly, ServerStart, ServerReload, ServerSubmit]
