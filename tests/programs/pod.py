"""Runs a manifest's pod as Kubernetes would, but on namespaces alone, and provisions through it.

Usage, as root in new network, mount and PID namespaces: pod.py MANIFEST SCRATCH_FOLDER

The commands, users, volumes, environment and read-only root are the manifest's. This machine's
/usr and the built programs stand in for the image. Seccomp and resource limits are not applied.
"""

import base64
import fcntl
import os
import re
import shlex
import shutil
import socket
import struct
import subprocess
import sys
import urllib.request
from pathlib import Path

import yaml
from conftest import CHECKOUT, SMALL, json_lines, run
from site_of_callers import attempt, eventually

import keygrove

# The toolchain's cache, which has this Python, the programs and their libraries.
CACHE = Path(sys.base_prefix).parent.parent
MANUAL = (CHECKOUT / "docs/reference/deployment.md").read_text()


def image_environment():
    text = (CHECKOUT / "deploy/Containerfile").read_text().replace("\\\n", " ")
    lines = re.findall(r"^ENV (.*)", text, re.MULTILINE)
    return dict(pair.split("=", 1) for line in lines for pair in line.split())


def bind(source, target, writable=False):
    target.mkdir(parents=True, exist_ok=True)
    run("mount", "--bind", source, target)
    if not writable:
        run("mount", "-o", "remount,bind,ro", target)


def manuals_commands(start):
    return [shlex.split(line) for line in re.findall(rf"^{start} .*", MANUAL, re.MULTILINE)]


def manuals_files():
    """The files of each secret and config map that the manual makes from this folder."""
    secret = yaml.safe_load(run(CHECKOUT / "deploy/config-secret.sh", "config"))
    decoded = {name: base64.b64decode(text) for name, text in secret["data"].items()}
    made = {secret["metadata"]["name"]: decoded}
    for words in manuals_commands("kubectl create (?:secret|configmap)"):
        files = [Path(word.removeprefix("--from-file=")) for word in words if "=" in word]
        made[words[-len(files) - 1]] = {file.name: file.read_bytes() for file in files}
    return made


def make_volume(folder, group, volume, files):
    folder.mkdir(parents=True)
    os.chown(folder, 0, group)
    folder.chmod(0o2775)
    if source := volume.get("secret") or volume.get("configMap"):
        (folder / "..data").mkdir()
        for name, content in files[source.get("secretName") or source["name"]].items():
            (folder / "..data" / name).write_bytes(content)
            (folder / "..data" / name).chmod(source.get("defaultMode", 0o644))
            (folder / name).symlink_to(f"..data/{name}")


def get(port, path):
    """Nothing, unless the answer is a success."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"http://127.0.0.1:{port}{path}") as answer:
            return answer.read()
    except OSError:
        return None


class Container:
    def __init__(self, spec, user, scratch):
        self.spec = spec
        self.ports = {port["name"]: port["containerPort"] for port in spec.get("ports", [])}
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
        probe = self.spec[f"{kind}Probe"]
        if request := probe.get("httpGet"):
            return get(self.ports[request["port"]], request["path"]) is not None
        return self.execute(*probe["exec"]["command"]).returncode == 0


def raise_loopback():
    set_flags, up = 0x8914, 0x1
    with socket.socket() as control:
        fcntl.ioctl(control, set_flags, struct.pack("16sH22x", b"lo", up))


def main(manifest, scratch):
    os.umask(0o022)
    raise_loopback()
    temporal = ("temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1")
    subprocess.Popen(temporal, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, replicas, _ = yaml.safe_load_all(manifest.read_text())
    pod = replicas["spec"]["template"]["spec"]
    provisioning = yaml.safe_load(manifest.with_name("provision.yaml").read_text())
    job = provisioning["spec"]["template"]["spec"]
    user, name = pod["securityContext"], replicas["metadata"]["name"]

    os.chdir(scratch)
    for words in manuals_commands("keygroved?"):
        run(*(word.replace("keygrove-cpu", name) for word in words))
    run("keygrove", "issuer", "--out", "factory")
    run("keygrove", "recipient", "--out", "line")
    Path("devices.csv").write_text("device_id\na\nb\n")
    files = manuals_files()
    claims = [claim["metadata"] for claim in replicas["spec"]["volumeClaimTemplates"]]
    volumes = {volume["name"]: volume for volume in [*pod["volumes"], *claims]}
    for volume in job["volumes"]:
        assert volumes.setdefault(volume["name"], volume) == volume
    for volume in volumes.values():
        make_volume(scratch / "volumes" / volume["name"], user["fsGroup"], volume, files)
    server, worker = (Container(spec, user, scratch) for spec in pod["containers"])

    serving = server.start()
    eventually(lambda: serving.poll() is not None or server.probe("startup"))
    assert server.probe("liveness")
    needs_gpu = "--require-gpu" in server.spec["command"]
    assert server.probe("readiness") != needs_gpu, "no card is passed in"
    assert server.execute("touch", "/etc/file").returncode != 0
    for place in ("$TMPDIR", *["$CUDA_CACHE_PATH"] * needs_gpu):
        assert server.execute("sh", "-c", f"touch {place}/file").returncode == 0, place

    host = f"{name}-0.{name}.keygrove.svc"
    Path("hosts").write_text(f"127.0.0.1 localhost {host}\n")
    run("mount", "--bind", "hosts", "/etc/hosts")
    address = f"{host}:{server.ports['grpc']}"
    run("keygrove", "gen", "-p", SMALL, "-o", "keys", "--server", address, "--identity", "alice")
    with keygrove.Client(address, "alice") as client:
        assert client.list_devices()

    def temporal_is_up():
        return attempt("temporal", "workflow", "count").returncode == 0

    eventually(temporal_is_up)
    working = worker.start()
    eventually(lambda: working.poll() is not None or worker.probe("startup"))
    assert worker.probe("liveness")
    provision = Container(job["containers"][0], job["securityContext"], scratch)
    done = provision.execute(*provision.spec["command"])
    assert json_lines(done.stdout) == [{"devices": 2, "made": 2}], done.stderr
    assert "readinessProbe" not in worker.spec, "it would take the server out of its service"
    eventually(lambda: (get(worker.ports["probe"], "/ready") is not None) != needs_gpu)
    metrics = get(server.ports["metrics"], "/metrics")
    assert b'keygrove_calls_total{code="OK",method="Generate"}' in metrics

    for child, exit_code in ((working, 128 + 15), (serving, 0)):
        child.terminate()
        assert child.wait(pod["terminationGracePeriodSeconds"]) == exit_code


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
