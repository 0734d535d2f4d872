"""The deployment files, as far as a machine with no container engine can check them."""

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

DEPLOY = CHECKOUT / "deploy"
MANIFESTS = sorted((DEPLOY / "kubernetes").glob("*.yaml"))


def assert_flags_exist(words):
    start = next(i for i, word in enumerate(words) if word.startswith("-"))
    helped = run(*words[:start], "--help")
    if words[0] == "keygrove-fleet":
        helped += run("keygrove", "provision-part", "--help")
    for flag in (word.split("=")[0] for word in words if word.startswith("--")):
        assert re.search(rf"{flag}(?![\w-])", helped), f"{words[0]} has no {flag}"


@pytest.mark.parametrize("path", MANIFESTS, ids=lambda path: path.name)
def test_a_manifest_fits_the_schema_and_runs_real_commands(path):
    for document in yaml.safe_load_all(path.read_text()):
        kubernetes_validate.validate(document, "1.34", strict=True)
        if document["kind"] != "StatefulSet":
            continue
        pod = document["spec"]["template"]["spec"]
        own = [claim["metadata"]["name"] for claim in document["spec"]["volumeClaimTemplates"]]
        volumes = {*own, *(volume["name"] for volume in pod["volumes"])}
        server = pod["containers"][0]
        for probe in ("readinessProbe", "livenessProbe", "startupProbe"):
            assert_flags_exist(server[probe]["exec"]["command"])
        for container in pod["containers"]:
            assert_flags_exist(container["command"])
            assert {mount["name"] for mount in container["volumeMounts"]} <= volumes
        assert ("--require-gpu" in server["command"]) == ("gpu" in path.name)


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
