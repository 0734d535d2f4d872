"""The deployment files, as far as a machine with no container engine can check them."""

import base64
import os
import re
import shlex
import shutil
import subprocess
import sys

import kubernetes_validate
import pytest
import yaml
from conftest import CHECKOUT, only_under_full, run
from installed import manual_blocks
from site_of_callers import attempt

DEPLOY = CHECKOUT / "deploy"
MANIFESTS = sorted((DEPLOY / "kubernetes").glob("*.yaml"))


def assert_flags_exist(words):
    start = next(i for i, word in enumerate(words) if word.startswith("-"))
    helped = run(*words[:start], "--help")
    if words[0] == "keygrove-fleet":
        helped += run("keygrove", "provision" if words[1] == "run" else "provision-part", "--help")
    for flag in (word.split("=")[0] for word in words if word.startswith("--")):
        assert re.search(rf"{flag}(?![\w-])", helped), f"{words[0]} has no {flag}"


def workloads(path):
    documents = yaml.safe_load_all(path.read_text())
    return [each["spec"] for each in documents if each["kind"] in ("StatefulSet", "Job")]


@pytest.mark.parametrize("path", MANIFESTS, ids=lambda path: path.name)
def test_a_manifest_fits_the_schema_and_runs_real_commands(path):
    for document in yaml.safe_load_all(path.read_text()):
        kubernetes_validate.validate(document, "1.34", strict=True)
    for workload in workloads(path):
        pod = workload["template"]["spec"]
        own = [claim["metadata"]["name"] for claim in workload.get("volumeClaimTemplates", [])]
        volumes = {*own, *(volume["name"] for volume in pod["volumes"])}
        for container in pod["containers"]:
            assert_flags_exist(container["command"])
            assert {mount["name"] for mount in container["volumeMounts"]} <= volumes
            if container["name"] == "keygroved":
                for probe in ("readinessProbe", "livenessProbe", "startupProbe"):
                    assert_flags_exist(container[probe]["exec"]["command"])
        assert ("--require-gpu" in pod["containers"][0]["command"]) == ("gpu" in path.name)


def test_the_network_policy_covers_every_pod_and_opens_just_the_ports_in_use():
    policy = yaml.safe_load((DEPLOY / "kubernetes/network-policy.yaml").read_text())["spec"]
    pods = [workload["template"] for path in MANIFESTS for workload in workloads(path)]
    (selector,) = policy["podSelector"]["matchExpressions"]
    assert set(selector["values"]) == {pod["metadata"]["labels"][selector["key"]] for pod in pods}

    def opened(direction):
        return {port["port"] for rule in policy[direction] for port in rule["ports"]}

    text = "".join(path.read_text() for path in MANIFESTS)
    served = re.findall(r"--(?:metrics-)?listen=\S+:(\d+)$", text, re.MULTILINE)
    assert opened("ingress") == set(map(int, served))
    assert opened("egress") == {53, *map(int, re.findall(r"--temporal=\S+:(\d+)", text))}


def test_the_secret_has_what_a_server_reads_and_no_key_of_the_authority(tmp_path):
    config = tmp_path / "a config"
    run("keygroved", "init", config)
    run("keygroved", "add-caller", "alice", "--config", config, "--out", tmp_path / "alice")
    run("keygroved", "revoke", tmp_path / "alice/client.crt", "--config", config)
    left_out = {"ca.key", "ca.next.key", "ca.old.key", "ca.key.bak", "passphrase.txt"}
    for name in (*left_out, "issuer-0123.key", "issuer.next.key", "line.roster"):
        (config / name).touch()
    done = attempt(DEPLOY / "config-secret.sh", config)
    secret = yaml.safe_load(done.stdout)
    kubernetes_validate.validate(secret, "1.34", strict=True)
    files = [file for file in config.glob("[!.]*") if file.is_file() and file.name not in left_out]
    decoded = {name: base64.b64decode(text) for name, text in secret["data"].items()}
    assert decoded == {file.name: file.read_bytes() for file in files}
    assert set(re.findall(r"left out (.*)", done.stderr)) == left_out

    (config / "issuer.key").unlink()
    done = attempt(DEPLOY / "config-secret.sh", config)
    assert (done.returncode, done.stdout, "no issuer.key" in done.stderr) == (2, "", True)


@pytest.mark.skipif(shutil.which("promtool") is None, reason="this machine has no promtool")
def test_the_manuals_scrape_job_is_valid_and_names_every_replica(tmp_path):
    (text,) = manual_blocks("yaml", "deployment")
    (tmp_path / "prometheus.yaml").write_text(text)
    shutil.copy(DEPLOY / "prometheus/alerts.yaml", tmp_path)
    run("promtool", "check", "config", tmp_path / "prometheus.yaml")
    (replicas,) = workloads(DEPLOY / "kubernetes/cpu.yaml")
    name = replicas["serviceName"]
    targets = [f"{name}-{n}.{name}.keygrove.svc:9464" for n in range(replicas["replicas"])]
    assert yaml.safe_load(text)["scrape_configs"][0]["static_configs"] == [{"targets": targets}]


@pytest.mark.parametrize("name", ["cpu.yaml", pytest.param("gpu.yaml", marks=only_under_full)])
def test_a_pod_does_a_job_under_its_manifests_restrictions(name, tmp_path):
    apart = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid() != 0 or subprocess.run([*apart, "true"], capture_output=True).returncode:
        pytest.skip("a pod's users and mounts take root, and namespaces")
    pod = CHECKOUT / "tests/programs/pod.py"
    run(*apart, sys.executable, pod, DEPLOY / "kubernetes" / name, tmp_path, timeout=600)


def test_the_containerfile_copies_files_that_exist_and_runs_a_real_command():
    text = (DEPLOY / "Containerfile").read_text()
    for source in re.findall(r"^COPY (?!--from)(\S+)", text, re.MULTILINE):
        assert (CHECKOUT / source).exists()
    assert_flags_exist(yaml.safe_load(re.search(r"^CMD (.*)", text, re.MULTILINE)[1]))


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="needs a git repository")
def test_the_images_context_is_what_the_repository_tracks():
    rules = re.findall(r"^[^#\n].*", (CHECKOUT / ".containerignore").read_text(), re.MULTILINE)
    tracked = {path.partition("/")[0] for path in run("git", "-C", CHECKOUT, "ls-files").split()}
    assert rules[0] == "*"
    admitted = {rule[1:] for rule in rules if rule.startswith("!") and "/" not in rule}
    assert admitted == {".git", *tracked}


@pytest.mark.parametrize("with_gpu", [False, True])
def test_systemd_accepts_the_unit_and_rates_it_as_hardened(tmp_path, with_gpu):
    text = (DEPLOY / "keygroved.service").read_text()
    program, *arguments = shlex.split(re.search(r"^ExecStart=(.*)", text, re.MULTILINE)[1])
    assert_flags_exist(["keygroved", *arguments])
    if shutil.which("systemd-analyze") is None:
        pytest.skip("this machine has no systemd-analyze")
    unit = tmp_path / "keygroved.service"
    unit.write_text(text.replace(program, shutil.which("keygroved")))
    if with_gpu:
        # It looks for each program, and NVIDIA's need not be here.
        text = (DEPLOY / "keygroved-gpu.conf").read_text()
        drop_in, optional = re.subn(r"=-\+nvidia-\w+", "=-+true", text)
        assert optional == text.count("ExecStartPre=") > 0, "a broken driver would stop the server"
        (tmp_path / "keygroved.service.d").mkdir()
        (tmp_path / "keygroved.service.d/gpu.conf").write_text(drop_in)
    checked = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (checked.returncode, unit.name in checked.stderr) == (0, False), checked.stderr
    rating = run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)
    assert ("char-nvidia*:rwm" in rating) == with_gpu
