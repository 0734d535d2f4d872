"""Each page of the guide works when a reader runs it from top to bottom, as it is printed."""

import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field

import pytest
from conftest import CHECKOUT
from installed import OpenSsl, installed_lib

PAGES = sorted(page for page in CHECKOUT.glob("docs/guide/*.md") if "```" in page.read_text())
# A block, and the last line of the sentence that introduces it.
BLOCK = re.compile(r"([^\n]*)\n\n```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SAVE_AS = re.compile(r"\bSave .* as `([^`]+)`:$")
# A page that runs the first program is skipped where one of the others is missing.
NEEDS = {"cc": ["cc", "pkg-config"], "keygrove-fleet": ["keygrove-fleet", "temporal"]}
NEXT_STEP = "-- the guide's next step --"


@dataclass
class Step:
    commands: str
    prints: list[str] = field(default_factory=list)


def steps_of(text):
    """Every block is run, is what the one before it prints, or is saved as a file."""
    blocks = BLOCK.findall(text)
    assert 2 * len(blocks) == text.count("```"), "a block has no language or no blank line above it"
    steps = []
    for introduction, language, body in blocks:
        if language == "sh":
            steps.append(Step(body))
        elif language == "text":
            steps[-1].prints += body.splitlines()
        else:
            name = SAVE_AS.search(introduction)
            assert name, f"the page does not say where to save this:\n{body}"
            steps.append(Step(f"printf %s {shlex.quote(body)} >{shlex.quote(name[1])}\n"))
    return steps


def run_bash(script, folder, output):
    """Returns the exit code, having ended whatever the script left running."""
    with output.open("w") as file:
        shell = subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
    try:
        return shell.wait(timeout=600)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()


def faults_of(steps, scratch):
    folder, output = scratch / "reader", scratch / "output"
    folder.mkdir()
    script = f"echo {shlex.quote(NEXT_STEP)}\n".join(step.commands for step in steps)
    code = run_bash(script, folder, output)
    outputs = output.read_text(errors="replace").split(f"{NEXT_STEP}\n")
    if code != 0 or len(outputs) != len(steps):
        return [f"exit {code} in\n{steps[len(outputs) - 1].commands}which printed\n{outputs[-1]}"]
    return [
        f"{step.commands}did not print {line!r}, but\n{printed}"
        for step, printed in zip(steps, outputs, strict=True)
        for line in step.prints
        if line not in printed.splitlines()
    ]


@pytest.fixture
def installation(tmp_path, monkeypatch, no_proxies):
    """Lays the built programs and libraries out as tools/package does, first on the PATH."""
    prefix = tmp_path / "installation"
    (prefix / "bin").mkdir(parents=True)
    (prefix / "lib").symlink_to(installed_lib())
    (prefix / "include").symlink_to(installed_lib().parent / "include")
    (prefix / "bin/openssl").symlink_to(OpenSsl.of("toolchain").program)
    (prefix / "bin/keygroved").symlink_to(shutil.which("keygroved"))
    # Not a link, which the guide would follow in its search for the libraries.
    command = prefix / "bin/keygrove"
    command.write_text(f'#!/bin/sh\nexec {shlex.quote(shutil.which("keygrove"))} "$@"\n')
    command.chmod(0o755)
    monkeypatch.setenv("PATH", str(prefix / "bin"), prepend=os.pathsep)
    monkeypatch.delenv("KEYGROVE_LIBRARY", raising=False)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_page_runs_as_printed(page, installation, tmp_path):
    steps = steps_of(page.read_text())
    commands = "".join(step.commands for step in steps)
    for program, needed in NEEDS.items():
        missing = [name for name in needed if shutil.which(name) is None]
        if missing and re.search(rf"^{program} ", commands, re.MULTILINE):
            pytest.skip(f"this system has no {' and no '.join(missing)}")
    # If the port is taken, fail here, before the page's commands call someone else's server.
    for port in re.findall(r"--listen localhost:(\d+)", commands):
        socket.create_server(("localhost", int(port))).close()
    faults = faults_of(steps, tmp_path)
    assert not faults, "\n".join(faults)


def test_the_guide_has_pages_to_run():
    assert {"start", "signing", "server"} <= {page.stem for page in PAGES}


@pytest.mark.parametrize(
    ("blocks", "fault"),
    [
        (["sh\nfalse | true", "sh\ntrue"], "exit 1 in\nfalse | true"),
        (["sh\nexit 0", "sh\ntrue"], "exit 0 in\nexit 0"),
        (["sh\necho one", "sh\necho two", "text\none"], "did not print 'one'"),
    ],
    ids=["failing", "ending early", "printed elsewhere"],
)
def test_a_wrong_page_is_found_out(blocks, fault, tmp_path):
    page = "".join(f"Then:\n\n```{block}\n```\n\n" for block in blocks)
    (found,) = faults_of(steps_of(page), tmp_path)
    assert fault in found
