"""Runs a manifest's pod as Kubernetes would, but on namespaces alone, and puts it through a job.

Usage, as root in new network, mount and PID namespaces: pod.py MANIFEST SCRATCH_FOLDER

The commands, users, volumes, environment and read-only root are the manifest's. This machine's
/usr and the built programs stand in for the image. Seccomp and resource limits are not applied.
"""

import fcntl
import os
import re
import shutil
import socket
import struct
import subprocess
import sys
import urllib.request
from pathlib import Path

import yaml
from conftest import CHECKOUT, SMALL, json_lines, run
from site_of_callers import Site, attempt, eventually

# The toolchain's cache, which has this Python, the programs and their libraries.
CACHE = Path(sys.base_prefix).parent.parent


def image_environment():
    text = (CHECKOUT / "deploy/Containerfile").read_text().replace("\\\n", " ")
    lines = re.findall(r"^ENV (.*)", text, re.MULTILINE)
    return dict(pair.split("=", 1) for line in lines for pair in line.split())


def bind(source, target, writable=False):
    target.mkdir(parents=True, exist_ok=True)
    run("mount", "--bind", source, target)
    if not writable:
        run("mount", "-o", "remount,bind,ro", target)


def make_volume(folder, group, secret, secrets):
    folder.mkdir(parents=True)
    os.chown(folder, 0, group)
    folder.chmod(0o2775)
    if secret is not None:
        (folder / "..data").mkdir()
        for file in secrets[secret["secretName"]].glob("*.*"):
            if file.name != "ca.key":
                copy = Path(shutil.copy(file, folder / "..data"))
                os.chown(copy, 0, group)
                copy.chmod(secret["defaultMode"])
                (folder / file.name).symlink_to(f"..data/{file.name}")


class Container:
    def __init__(self, spec, user, scratch):
        self.spec = spec
        root = scratch / "roots" / spec["name"]
        for name in ("etc", "dev", "proc", *(m["mountPath"][1:] for m in spec["volumeMounts"])):
            (root / name).mkdir(parents=True, exist_ok=True)
        (root / "etc/hosts").write_text("127.0.0.1 localhost temporal-frontend\n")
        image = [Path(each) for each in ("/usr", "/bin", "/lib", "/lib64", CACHE)]
        for path in image:
            (root / path.relative_to("/")).mkdir(parents=True)
        devices = ("null", "zero", "urandom")
        for name in devices:
            (root / "dev" / name).touch()
        confined = spec["securityContext"]
        bind(root, root, writable=not confined["readOnlyRootFilesystem"])
        for name in devices:
            run("mount", "--bind", f"/dev/{name}", root / "dev" / name)
        run("mount", "-t", "proc", "proc", root / "proc")
        for mount in spec["volumeMounts"]:
            target = root / mount["mountPath"][1:]
            bind(scratch / "volumes" / mount["name"], target, not mount.get("readOnly"))
        # Last, because the cache may lie where a volume is mounted, such as in /tmp.
        for path in image:
            bind(path, root / path.relative_to("/"))

        assert confined["capabilities"] == {"drop": ["ALL"]}
        assert confined["allowPrivilegeEscalation"] is False
        self._entry = [shutil.which("chroot"), root, shutil.which("setpriv"), "--no-new-privs"]
        self._entry += [f"--reuid={user['runAsUser']}", f"--regid={user['runAsGroup']}"]
        self._entry += [f"--groups={user['fsGroup']}", "--bounding-set=-all", "--inh-caps=-all"]
        self._environment = {**image_environment(), "PATH": os.environ["PATH"], "HOME": "/"}
        self._environment.update((each["name"], each["value"]) for each in spec["env"])

    def start(self):
        return subprocess.Popen([*self._entry, *self.spec["command"]], env=self._environment)

    def execute(self, *words):
        return attempt(*self._entry, *words, env=self._environment)

    def probe(self, kind):
        return self.execute(*self.spec[f"{kind}Probe"]["exec"]["command"]).returncode == 0


def raise_loopback():
    set_flags, up = 0x8914, 0x1
    with socket.socket() as control:
        fcntl.ioctl(control, set_flags, struct.pack("16sH22x", b"lo", up))


def main(manifest, scratch):
    os.umask(0o022)
    raise_loopback()
    temporal = ("temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1")
    subprocess.Popen(temporal, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    site = Site(scratch, "alice")
    _, replicas, _ = yaml.safe_load_all(manifest.read_text())
    pod = replicas["spec"]["template"]["spec"]
    user = pod["securityContext"]
    claims = [claim["metadata"] for claim in replicas["spec"]["volumeClaimTemplates"]]
    secrets = {"keygrove-config": site.config, "keygrove-worker": scratch / "worker"}
    secrets["keygrove-worker"].mkdir()
    run("keygrove", "issuer", "--out", scratch / "worker/worker")
    for volume in [*pod["volumes"], *claims]:
        make_volume(
            scratch / "volumes" / volume["name"], user["fsGroup"], volume.get("secret"), secrets
        )
    server, worker = (Container(spec, user, scratch) for spec in pod["containers"])

    serving = server.start()
    eventually(lambda: serving.poll() is not None or server.probe("startup"))
    assert server.probe("liveness")
    needs_gpu = "--require-gpu" in server.spec["command"]
    assert server.probe("readiness") != needs_gpu, "no card is passed in"
    assert server.execute("touch", "/etc/file").returncode != 0
    for place in ("$TMPDIR", *["$CUDA_CACHE_PATH"] * needs_gpu):
        assert server.execute("sh", "-c", f"touch {place}/file").returncode == 0, place

    ports = {port["name"]: port["containerPort"] for port in server.spec["ports"]}
    site.address = f"127.0.0.1:{ports['grpc']}"
    run("keygrove", "gen", "-p", SMALL, "-o", scratch / "keys", *site.flags("alice"))

    def temporal_is_up():
        return attempt("temporal", "workflow", "count").returncode == 0

    eventually(temporal_is_up)
    working = worker.start()
    (scratch / "volumes/fleet/devices.csv").write_text("device_id\na\nb\n")
    assert worker.execute("keygrove", "recipient", "--out", "/fleet/line").returncode == 0
    assert worker.execute("keygrove", "issuer", "--out", "/tmp/factory").returncode == 0
    job = worker.execute(
        *("keygrove-fleet", "run", "--temporal=temporal-frontend:7233", "--out=/fleet/batch"),
        *("--devices=/fleet/devices.csv", "--params", SMALL, "--recipient=/fleet/line.pub"),
        *("--issuer=/tmp/factory.key", "--trust-worker=/etc/keygrove-worker/worker.pub"),
    )
    assert json_lines(job.stdout) == [{"devices": 2, "made": 2}], job.stderr
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://127.0.0.1:{ports['metrics']}/metrics") as metrics:
        assert b'keygrove_calls_total{code="OK",method="Generate"}' in metrics.read()

    for child, exit_code in ((working, 128 + 15), (serving, 0)):
        child.terminate()
        assert child.wait(pod["terminationGracePeriodSeconds"]) == exit_code


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
