"""A device's life in a fleet's folder."""

import os
import shutil
from pathlib import Path

import pytest
from conftest import CHECKOUT, SMALL, json_lines, run
from factory_support import attempt, record, refused
from stations.line import reason_of
from supervised import NthCall, supervise

PROVISION = "provision", "--devices=list", "--params", SMALL, "--out=fleet"
RETIRE = "retire", "fleet", "--reason=cracked", "--device"
CHECK = "keygrove", "check", "fleet", "--trust-anyone"


@pytest.fixture(autouse=True)
def in_a_fleet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("list").write_text("A1\nA2\nA3\n")
    record(*PROVISION)


def exported(*flags, folder="fleet"):
    words = "keygrove", "export", folder, "--trust-anyone", "--to=jsonl", "-o-", *flags
    return [(each["device_id"], each["state"], each["taken"]) for each in json_lines(run(*words))]


def why_not(device, *flags):
    return reason_of(2, "take", "fleet", "--device", device, "--out=refused", *flags)


def test_a_retired_key_is_destroyed_and_exported_as_retired():
    record("take", "fleet", "--device=A1", "--out=A1.key")
    assert (why_not("A1"), why_not("B1")) == ("already_taken", "unknown_device")
    record("export", "fleet", "--trust-anyone", "--to=jsonl", "--out=monday")
    for device in ("A1", "A2", "A2"):
        assert record(*RETIRE, device)["reason"] == "cracked"
        assert why_not(device) == "retired"
    assert len(list(Path("fleet/keys").glob("*/*.key"))) == 1
    run(*CHECK)
    assert record(*PROVISION)["made"] == 0
    changes = [("A1", "retired", True), ("A2", "retired", False)]
    assert exported("--since=monday") == changes
    saved_again = Path("monday").read_text().rstrip().replace("\n", "\r\n\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        Path("tuesday").write_bytes(saved_again.encode(encoding))
        assert exported("--since=tuesday") == changes
    assert record("export", "fleet", "--trust-anyone", "--to=csv", "--out=csv")["devices"] == 1
    refused("holds something else", "export", "fleet", "--to=jsonl", "-o", "fleet/manifest.jsonl")
    refused("not from an export", "export", "fleet", "--to=jsonl", "-o-", "--since=list")
    refused("one line", "retire", "fleet", "--device=A3", "--reason=a\nb")


def test_each_replacement_gives_one_new_key_at_the_next_run():
    for generation in (1, 2):
        record(*RETIRE, "A1", "--replace")
        assert [record(*PROVISION)["made"] for _ in range(2)] == [1, 0]
        record("take", "fleet", "--device=A1", f"--out={generation}.key")
    record(*RETIRE, "A2", "--replace")
    Path("list").write_text("A3\nA4\n")
    assert record(*PROVISION, "--replace=A3")["made"] == 2
    run(*CHECK)
    states = [(device, state) for device, state, _ in exported()]
    assert states.count(("A1", "retired")) == 2
    assert [each for each in states if each[1] == "current"] == [
        (device, "current") for device in ("A1", "A3", "A4")
    ]


def test_a_damaged_record_or_a_copy_lets_no_key_go():
    shutil.copytree("fleet", "copy")
    refused("adopt", "retire", "copy", "--device=A1", "--reason=x")
    record(*RETIRE, "A1")
    (file,) = Path("fleet/retired").iterdir()
    shutil.copytree("copy/keys", "fleet/keys", dirs_exist_ok=True, ignore=lambda *_: ["owner.json"])
    assert "is retired" in attempt(*CHECK[1:]).stdout
    file.write_text(file.read_text()[:-2])
    refused("damaged", "take", "fleet", "--device=A1", "--out=key")
    refused("damaged", *PROVISION)


def test_a_retirement_whose_calls_fail_in_turn_is_finished_by_the_same_command(tmp_path):
    Path("list").write_text("".join(f"{number}\n" for number in range(-1, 99)))
    record(*PROVISION)

    def retire(fault):
        words = "keygrove", "retire", tmp_path / "fleet", "--reason=x", f"--device={fault.number}"
        supervise(words, tmp_path, fault)
        run(*words)

    retire(clean := NthCall(-1))
    for number in range(0, clean.seen, 1 if "KEYGROVE_FULL" in os.environ else 3):
        retire(NthCall(number))
    run(*CHECK)


def test_a_station_takes_only_a_key_that_it_can_open():
    for name in ("own", "other"):
        record("recipient", "--out", name)
    assert why_not("A1", "--recipient=own.pub") == "wrong_recipient"
    Path("list").write_text("B1\n")
    record(*PROVISION, "--recipient=own.pub")
    assert why_not("B1", "--recipient=other.pub") == "wrong_recipient"
    assert record("take", "fleet", "--device=B1", "--recipient=own.pub", "--out=key")["recipient"]


def test_the_stored_retirement_of_version_1_is_read():
    stored = CHECKOUT / "tests/fixtures/v1-stations/folder"
    assert exported(folder=stored) == [("A1", "retired", False)]
