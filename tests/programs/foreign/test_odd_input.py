"""Large files are refused in little memory, and odd names stay text."""

import os
import subprocess
import xml.dom.minidom
from pathlib import Path

import pytest
from conftest import SMALL, run

ODD_NAMES = [os.fsdecode(b"m\xfcnchen"), "k\x1b[2J", "k\u009b2J", "k\uffff"]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("start", "size", "cause"),
    [(b"firmware", 900 << 20, "nor a report"), (b'{"record":"request"', 200 << 30, "too large")],
)
def test_check_refuses_a_large_file_before_it_has_read_it(start, size, cause):
    Path("large").write_bytes(start)
    os.truncate("large", size)
    # The limit counts the stacks of threads too.
    limited = "ulimit -d 500000 && exec keygrove check large"
    done = subprocess.run(["bash", "-c", limited], capture_output=True, text=True)
    assert (done.returncode, cause in done.stderr) == (2, True), done


@pytest.mark.parametrize("name", ODD_NAMES, ids=ascii)
def test_an_odd_name_breaks_neither_a_chart_nor_a_terminal(name):
    row = '{"params":"p","backend":"b","device":"d","threads":1,"keys_per_second":3}\n'
    Path(f"{name}.json").write_text(row)
    printed = run("keygrove", "bench", "--compare", f"{name}.json", "--svg", "chart.svg")
    xml.dom.minidom.parse("chart.svg")
    run("keygrove", "gen", "-p", SMALL, "--out", "keys")
    printed += run("keygrove", "move", "keys/key-000000.key", "--out", name)
    assert all(line.isprintable() for line in printed.split("\n"))


def test_a_printable_name_is_shown_as_it_is():
    run("keygrove", "gen", "-p", SMALL, "--out", "keys")
    assert "Müller's" in run("keygrove", "move", "keys/key-000000.key", "--out", "Müller's")
