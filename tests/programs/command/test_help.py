"""Every command's --help ends with an example, and the examples work."""

import re
import shlex

import pytest
from conftest import SMALL, run


def example_of(*command):
    found = re.search(r"^Example:\n  (.+)", run(*command, "--help"), re.MULTILINE)
    assert found, f"{command} has no example"
    return shlex.split(found[1])


def commands_of(program):
    text = run(program, "--help")
    listed = text.partition("SUBCOMMANDS:")[2]
    if not listed:
        return re.search(r"\{(.+?)\}", text)[1].split(",")
    return re.findall(r"^  ([a-z-]+) ", listed, re.MULTILINE)


@pytest.mark.parametrize("program", ["keygrove", "keygroved", "keygrove-fleet"])
def test_each_command_has_an_example_with_its_own_flags(program):
    commands = commands_of(program)
    assert len(commands) >= 3
    for command in commands:
        words = example_of(program, command)
        assert words[:2] == [program, command]
        depth = 3 if command in ("audit", "rotate") else 2
        text = run(*words[:depth], "--help").partition("Example:")[0]
        if passed_to := re.search(r"flags go to `(.+)`", text):
            text += run(*passed_to[1].split(), "--help")
        for flag in (word for word in words if word.startswith("--")):
            assert re.search(rf"{flag}(?![\w-])", text), f"{program} {command} has no {flag}"


def test_the_examples_that_need_no_server_run_in_turn(tmp_path):
    (tmp_path / "firmware.bin").write_text("firmware")
    (tmp_path / "devices.csv").write_text("device_id\nA1\n")
    signing = "gen sign verify advance adopt cert inspect pub move"
    for command in f"{signing} recipient issuer provision check params devices completions".split():
        run(*example_of("keygrove", command), cwd=tmp_path)
    run(*example_of("keygrove", "take"), cwd=tmp_path)
    run(*example_of("keygrove", "export"), cwd=tmp_path)
    sealing = ("--recipient", "vault.pub", "--issuer", "factory.key")
    run("keygrove", "gen", "-p", SMALL, *sealing, "-o", "sealed", cwd=tmp_path)
    run(*example_of("keygrove", "unseal"), cwd=tmp_path)
    for command in ["init", "add-caller", "check-policy", "renew", "rotate", "callers", "revoke"]:
        run(*example_of("keygroved", command), cwd=tmp_path)
    assert (tmp_path / "sealed/key-000000.key").exists()
    assert (tmp_path / "config/crl.pem").exists()
