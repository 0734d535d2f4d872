"""`provision --replace` needs no list, and never exits 0 unless a new key waits."""

import json
import os
import shutil
from pathlib import Path

import pytest
from conftest import CHECKOUT, SMALL, json_lines, run
from factory_support import H5W4, attempt, record, refused
from supervised import NthCall, supervise

SIGNED = "provision", "--out=fleet", "--issuer=factory.key"
REWORK = *SIGNED, "--replace=A1"
SETTINGS = "params", "format", "profile", "recipient", "columns"


@pytest.fixture(autouse=True)
def in_a_fleet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record("issuer", "--out=factory")
    for name in ("one", "two"):
        record("recipient", "--out", name)
    rows = f"A1,{SMALL},two.pub,camera\nA2,{H5W4},one.pub,gateway\n"
    Path("list").write_text(f"device_id,params,recipient,model\n{rows}")
    record(*SIGNED, "--devices=list", "--format=wolfssl")


def manifest():
    return json_lines(Path("fleet/manifest.jsonl").read_text())


def settings_of(line):
    return [line.get(name) for name in SETTINGS]


def key_file(line):
    return Path("fleet", line["key_file"])


def test_the_new_key_is_made_as_the_last_was_and_the_old_one_is_retired():
    for file in ("list", "one.pub", "two.pub"):
        Path(file).unlink()
    assert record(*REWORK, "--replace=A2", "--dry-run")["to_make"] == 2
    assert all(key_file(line).exists() for line in manifest())
    made = record(*REWORK, "--replace=A2", "--reason=flash replaced")
    assert (made["devices"], made["made"], made["replaced"]) == (2, 2, 2)
    lines = manifest()
    assert list(map(settings_of, lines[2:])) == list(map(settings_of, lines[:2]))
    assert [key_file(line).exists() for line in lines] == [False, False, True, True]
    record("take", "fleet", "--device=A1", "--out=key.sealed")
    opened = record("unseal", "--in=key.sealed", "--key=two.key")
    assert opened["public_key"] == lines[2]["public_key"]
    old = json_lines(run("keygrove", "export", "fleet", "--to=jsonl", "-o-"))[0]
    assert (old["state"], old["reason"], old["retire_time"][-1]) == (
        "retired",
        "flash replaced",
        "Z",
    )
    run("keygrove", "check", "fleet")


def test_a_profile_stays_and_a_flag_takes_the_place_of_what_the_manifest_says():
    Path("list").write_text("B1\n")
    record(*SIGNED, "--devices=list", "--profile=mbedtls", "--recipient=one.pub")
    record(*SIGNED, "--replace=B1")
    assert settings_of(manifest()[-1]) == settings_of(manifest()[-2])
    record(*REWORK, "--recipient=one.pub", "--params", H5W4)
    assert settings_of(manifest()[-1])[:-1] == settings_of(manifest()[1])[:-1]


def test_a_rework_that_cannot_be_done_changes_nothing():
    refused("--devices is required", *SIGNED)
    refused("--reason goes with", *SIGNED, "--devices=list", "--reason=x")
    refused("no key to replace", *REWORK, "--replace=B9")
    refused("--issuer", "provision", "--out=fleet", "--replace=A1")
    refused("cannot open", "provision", "--out=typo", "--replace=A1")
    assert not Path("typo").exists() and not Path("fleet/retired").exists()


@pytest.mark.parametrize("fate", ["was taken", "was retired", "is missing", "is damaged"])
def test_a_second_rework_succeeds_only_while_the_replacement_waits(fate):
    record(*REWORK)
    again = attempt(*REWORK)
    assert (again.returncode, "waits to be taken" in again.stderr) == (0, True)
    last = manifest()[-1]
    if fate == "was taken":
        record("take", "fleet", "--device=A1", "--out=key")
    elif fate == "was retired":
        record("retire", "fleet", "--device=A1", "--reason=scrapped")
    elif fate == "is missing":
        key_file(last).unlink()
    else:
        key_file(last).write_text("other")
    refused(f"which {fate}; for yet another, add --supersedes {last['public_key']}", *REWORK)
    assert record(*REWORK, "--supersedes", last["public_key"])["made"] == 1
    run("keygrove", "check", "fleet")


def test_the_bench_retires_and_the_office_replaces_as_often_as_need_be():
    for generation in (1, 2, 3):
        record("take", "fleet", "--device=A1", f"--out={generation}")
        record("retire", "fleet", "--device=A1", "--reason=cracked", "--replace")
        assert record(*REWORK)["made"] == 1
    lines = json_lines(run("keygrove", "export", "fleet", "--to=jsonl", "-o-"))
    assert [line["reason"] for line in lines if line["state"] == "retired"] == ["cracked"] * 3
    record("retire", "fleet", "--device=A1", "--reason=cracked", "--replace")
    Path("list").write_text("B1\n")
    told = attempt(*SIGNED, "--devices=list", "-p", SMALL, "--recipient=one.pub").stderr
    assert 'wait for a new key, such as "A1"' in told


def test_taking_in_a_workers_replacement_does_not_read_as_a_refusal():
    plan = *REWORK, "--plan", "--trust-any-worker"
    record("provision-part", "--job", record(*plan)["job"], "--part=0", "--worker-key=factory.key")
    closing = attempt(*plan, "--json")
    assert (json.loads(closing.stdout)["to_make"], closing.stderr) == (0, "")
    assert manifest()[-1]["generation"] == 1


def test_a_recipient_that_was_swapped_in_the_folder_gets_no_key():
    file = Path("fleet/recipients.jsonl")
    two, one = json_lines(file.read_text())
    file.write_text(file.read_text().replace(two["public_key"], one["public_key"]))
    refused("recipients.jsonl line 1: it is damaged", *REWORK)
    assert "changed: recipients.jsonl" in attempt("check", "fleet").stdout
    file.unlink()
    refused("name it with --recipient", *REWORK)
    assert key_file(manifest()[0]).exists()
    record(*SIGNED, "--devices=list", "--format=wolfssl")
    assert record(*REWORK)["made"] == 1


def test_a_rework_whose_calls_fail_in_turn_is_finished_by_the_same_command(tmp_path):
    shutil.rmtree("fleet")
    Path("fleet").mkdir()
    Path("fleet").chmod(0o2770)
    Path("list").write_text("".join(f"{number}\n" for number in range(-1, 400)))
    record(*SIGNED, "--devices=list", "--params", SMALL, "--recipient=one.pub")

    def rework(fault):
        words = "keygrove", *SIGNED, f"--replace={fault.number}"
        supervise(words, tmp_path, fault)
        run(*words)

    rework(clean := NthCall(-1))
    numbers = range(0, clean.seen, 1 if "KEYGROVE_FULL" in os.environ else 17)
    for number in numbers:
        rework(NthCall(number))
    assert [int(line["device_id"]) for line in manifest()[401:]] == [-1, *numbers]
    run("keygrove", "check", "fleet")
    assert {key.stat().st_mode & 0o777 for key in Path("fleet").rglob("*.sealed")} == {0o660}


def test_a_fleet_of_an_earlier_release_needs_its_recipient_named():
    stored = CHECKOUT / "tests/fixtures"
    shutil.rmtree("fleet")
    shutil.copytree(stored / "v1-fleet", "fleet")
    rework = "provision", "--out=fleet", "--replace=D0", "--issuer", stored / "issuer.key"
    refused("name it with --recipient", *rework)
    record(*rework, "--recipient", stored / "recipient.pub")
    assert settings_of(manifest()[1]) == settings_of(manifest()[0])
