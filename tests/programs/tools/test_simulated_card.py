"""The options of tools/simulated-card, which it checks before it builds anything."""

import re
import subprocess

import pytest
from conftest import CHECKOUT


def simulated_card(*words):
    command = [CHECKOUT / "tools/simulated-card", *words]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_usage_lists_exactly_the_faults_that_the_stand_in_has():
    source = (CHECKOUT / "tests/simulated_card/runtime/settings.cc").read_text()
    known = set(re.findall(r'\{Fault::k\w+, "([a-z-]+)"\}', source)) - {"none"}
    lines = simulated_card("--help").stdout.split("--fault NAME")[1].splitlines()
    listed = {name.strip() for line in lines for name in line.split(":")[1].split(",")}
    assert "init-blocks" in listed
    assert listed == known


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["--arch", "70", "devices"], 'no architecture "70"'),
        (["--fault", "blocks", "devices"], 'no fault "blocks"'),
        (["--cards", "two", "devices"], "take a number"),
        (["--program", "sh"], 'no program "sh"'),
        (["--cards"], "--cards needs a value"),
    ],
)
def test_a_wrong_option_is_refused(words, reason):
    outcome = simulated_card(*words)
    assert outcome.returncode == 2
    assert reason in outcome.stderr
