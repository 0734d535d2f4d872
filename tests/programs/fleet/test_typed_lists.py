"""The refusal of a list that someone has typed gives its cause, and the way out."""

import json
import shlex
from pathlib import Path

import pytest
from conftest import SMALL, json_lines
from factory_support import attempt, record, refused

PROVISION = "provision", "--devices=list", "--params", SMALL, "--out=fleet"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ids():
    return [line["device_id"] for line in json_lines(Path("fleet/manifest.jsonl").read_text())]


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"{name}\nA1\n"
            for name in ("Serial Number", "Serial", "MAC", "SN", "S/N", "Serial No.")
        ),
        "Model;Serial Number\ncamera;A1\n",
    ],
)
def test_a_header_with_another_name_gets_a_flag_that_works_as_printed(text):
    Path("list").write_text(text)
    done = attempt(*PROVISION)
    assert done.returncode == 2
    record(*PROVISION, *shlex.split(done.stderr[done.stderr.index("--id-column") :]))
    assert ids() == ["A1"]


def test_a_header_whose_ids_are_missing_does_not_silently_become_a_device():
    for name in ("model", "Product Type", "lot", "params"):
        Path("list").write_text(f"{name}\ncamera\ngateway\n")
        refused("the header of a column that has no ids", *PROVISION)
    Path("list").write_text("Farbe\nrot\n")
    assert '"Farbe" on line 1 is taken for a device' in attempt(*PROVISION, "--dry-run").stderr
    Path("list").write_text("device_id\nmodel\n")
    assert (attempt(*PROVISION).stderr, ids()) == ("", ["model"])


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_is_a_list(indent):
    rows = [{"serial": 'a"],\\', "tags": ["}", {"x": []}]}, {"serial": 17}, "007"]
    Path("list").write_text(json.dumps(rows, indent=indent), encoding="utf-16")
    record(*PROVISION, "--id-column=serial")
    assert ids() == ['a"],\\', "17", "007"]


def test_an_array_on_one_line_may_be_longer_than_any_line():
    rows = [{"device_id": f"A{number}", "note": "x" * 900} for number in range(3000)]
    Path("list").write_text(json.dumps(rows))
    assert record(*PROVISION, "--dry-run")["to_make"] == 3000
