"""A factory's job: its own list, a verifier's profile, stations, and the back office's export."""

import csv
import hashlib
import json
import random
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import CHECKOUT, SMALL, json_lines, run
from factory_support import H5W4, attempt, lms, names_in, record, refused
from own_server import free_port, serving

PROVISION = ("provision", "--devices", "list", "-o", "fleet")
ANYONE = "--trust-anyone"
STATELESS = "SLH-DSA-SHA2-128f"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def manifest():
    return json_lines(Path("fleet/manifest.jsonl").read_text())


def write_list(*rows):
    Path("list").write_text("".join(json.dumps(row) + "\n" for row in rows))


def exported(*flags, form="csv", trust=(ANYONE,)):
    run("keygrove", "export", "fleet", "--to", form, "--out", "keys.csv", *trust, *flags)
    with Path("keys.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def run_station(number, serials):
    """Tries for every key, and is killed in the middle of it. Returns how often that happened."""
    dice, kills = random.Random(number), 0
    for serial in serials:
        out = Path(f"station-{number}/{serial}.key.sealed")
        words = ["keygrove", "take", "fleet", "--device", serial, "--out", out]
        with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
            # Most of a take's time is its start, so the kill waits until the key is being handled.
            while child.poll() is None and not any(Path("fleet/taken").glob(f"*/{serial}-*")):
                time.sleep(0.0005)
            if dice.random() < 0.7:
                child.kill()
        if child.returncode == -9:
            kills += 1
            child = subprocess.run(words, capture_output=True)
        assert child.returncode == 2 or (child.returncode == 0 and out.exists())
    return kills


@pytest.mark.parametrize("params", [SMALL, STATELESS])
def test_a_factorys_whole_job(params):
    serials = [f"{number:06}" for number in range(17, 29)]
    rows = "".join(f"{serial};rev B;wrong-{serial}\r\n" for serial in serials)
    Path("list").write_text(f"Serial No.;Board;device_id\r\n{rows}", encoding="utf-8-sig")
    run("keygroved", "init", "config")
    run("keygroved", "add-caller", "press", "--config", "config", "--out", "press")
    run("keygrove", "recipient", "--out", "line")
    run("keygrove", "issuer", "--out", "factory")
    address = f"127.0.0.1:{free_port()}"
    provision = (*PROVISION, "-p", params, "--id-column", "Serial No.", "--recipient", "line.pub")
    provision += ("--issuer", "factory.key", "--server", address, "--identity", "press")
    with serving(Path("config"), address):
        assert record(*provision)["made"] == len(serials)
        for number in range(6):
            Path(f"station-{number}").mkdir()
        with ThreadPoolExecutor(6) as stations:
            assert sum(stations.map(run_station, range(6), [serials] * 6)) >= 6
        assert record(*provision)["made"] == 0
    assert record("check", "fleet", "--trust", "factory.pub")["taken"] == len(serials)
    assert not list(Path("fleet/keys").glob("*/*"))

    taken = sorted(Path().glob("station-*/*"), key=lambda file: file.name)
    assert [file.name for file in taken] == [f"{serial}.key.sealed" for serial in serials]
    rows = exported(trust=())
    assert [(row["device_id"], row["taken"]) for row in rows] == [(s, "true") for s in serials]
    assert len({row["public_key"] for row in rows}) == len(serials)
    Path("challenge").write_text("are you genuine?")
    for file, row in zip(taken, rows, strict=True):
        trust = ("--trust", "config/issuer.pub")
        run("keygrove", "unseal", "--in", file, "--key", "line.key", *trust, "--remove")
        signed = record("sign", "--key", file.with_suffix(""), "challenge")
        assert signed.get("index") == ("0" if params == SMALL else None)
        Path("public.hex").write_text(row["public_key"])
        run("keygrove", "verify", "--pub", "public.hex", "--params", row["params"], "challenge")
        Path("challenge.sig").unlink()


@pytest.mark.parametrize(
    ("column", "text"),
    [
        ("serial", "Batch 7\n\nSERIAL,device_id\nA1,x1\nB2,x1\nSERIAL,device_id\n"),
        ("Recipient ID", "note\tRecipient ID\nfirst\tA1\n\tB2\n"),
        ("序列号", "型号,序列号\nm1,A1\nm1,B2\n"),
        ("#", "#;%\nA1;5\nB2;6\n"),
        ("serial_no", '{"serialNo": "A1", "device_id": [1]}\n{"serial_no": "B2"}\n'),
        ("Device ID", "A1\nB2\n"),
    ],
)
def test_the_id_column_may_have_any_name(column, text):
    Path("list").write_text(text, encoding="utf-16")
    run("keygrove", *PROVISION, "-p", SMALL, "--id-column", column)
    assert [line["device_id"] for line in manifest()] == ["A1", "B2"]


@pytest.mark.parametrize(
    ("column", "text", "cause"),
    [
        ("serial", "device_id\nA1\n", 'header with the column "serial"'),
        ("serial", "A1\nB2\n", 'header with the column "serial"'),
        ("serial", '{"device_id": "A1"}\n', 'line 1: it has no id in a field "serial"'),
        ("serial", "serial,Serial\nA1,B2\n", "mean the same"),
        ("serial", "serial,slot\nA1,s1\nslot,serial\ns2,B2\n", "line 3: it is a second header"),
        ("serial", "A1,s1\nserial,slot\nB2,s2\n", "line 1: it is above the header"),
        ("params", "params\nA1\n", "the column of ids cannot be"),
    ],
)
def test_a_list_without_that_one_id_column_is_refused(column, text, cause):
    Path("list").write_text(text)
    refused(cause, *PROVISION, "-p", SMALL, "--id-column", column)
    assert not Path("fleet").exists()


def test_a_profile_gives_its_set_and_its_forms_and_stays_with_the_fleet():
    write_list({"device_id": "A1"})
    run("keygrove", *PROVISION, "--profile", "mbedtls")
    (line,) = manifest()
    assert (line["params"], line["profile"], len(line["public_key"])) == (
        lms(10, 8),
        "mbedtls",
        112,
    )
    assert exported()[0]["public_key"] == line["public_key"]
    run("keygrove", "export", "fleet", "--to", "pem", "--out", "keys.pem", ANYONE)
    run("keygrove", "take", "fleet", "--device", "A1", "--out", "key")
    run("keygrove", "sign", "--key", "key", "list")
    assert Path("list.sig").stat().st_size == 1452
    run("keygrove", "verify", "--pub", "keys.pem", "list")
    refused("has a key with other", *PROVISION, "-p", lms(10, 8))
    write_list({"device_id": "B2", "params": H5W4})
    refused("line 1: Mbed TLS cannot use", *PROVISION, "--profile", "mbedtls")
    assert "LMS_HEIGHT=5" in attempt(*PROVISION, "--profile", "wolfboot").stderr
    assert manifest()[-1]["format"] == "wolfboot"


def test_workers_keep_to_the_profile_of_a_stored_part():
    shutil.copytree(CHECKOUT / "tests/fixtures/v3-job-profile", "fleet/.work/job")
    run("keygrove", "provision-part", "--job", "fleet/.work/job", "--part", 0)
    write_list({"device_id": "A1"})
    flags = ("--profile", "mbedtls", "--recipient", CHECKOUT / "tests/fixtures/recipient.pub")
    assert record(*PROVISION, *flags)["had_a_key"] == 1
    assert len(manifest()[0]["public_key"]) == 112


def test_an_id_stays_text_in_a_spreadsheet():
    changed = ["=1+1", "+A", "-B", "@SUM(A)", "\N{FULLWIDTH EQUALS SIGN}A", "'quoted"]
    changed += ["007", "1234567890123456789", "12E4", "5%", "$6"]
    changed += ["1-2", "3/4", "MAR-01", "sept2", "TRUE", "12:30 pm"]
    kept = ["gw-001", "E5", "7f3a", 'a,"b";=c', "two words", "é", "marker-1"]
    write_list(*({"device_id": each} for each in changed + kept))
    run("keygrove", *PROVISION, "-p", SMALL)
    marked = [row["'device_id"] for row in exported(form="spreadsheet")]
    assert marked == [f"'{each}" for each in changed] + kept
    done = attempt("export", "fleet", "--to", "csv", "--out", "-", ANYONE)
    assert (done.returncode, done.stdout, "--plain-ids" in done.stderr) == (2, "", True)
    assert [row["device_id"] for row in exported("--plain-ids")] == changed + kept


@pytest.mark.parametrize("flags", [("--to", "csv", "--plain-ids"), ("--to", "spreadsheet")])
def test_an_export_reads_back_as_the_same_devices(flags):
    ids = ["00017", "17", "'17", "''x", "=1+1", "-5", "1-2", "TRUE", 'a,"b";c', "é", "Total"]
    ids += ["# note", "device_id", "taken", "<html>", '{"a":1}', "---"]
    write_list(*({"device_id": each} for each in ids))
    run("keygrove", *PROVISION, "-p", SMALL)
    run("keygrove", "export", "fleet", *flags, "--out", "exported", ANYONE)
    again = record("provision", "--devices", "exported", "--out", "fleet")
    assert (again["had_a_key"], again["made"]) == (len(ids), 0)
    shutil.rmtree("fleet")
    run("keygrove", "provision", "--devices", "exported", "--out", "fleet")
    assert [line["device_id"] for line in manifest()] == ids


def test_an_id_that_a_spreadsheet_has_changed_gets_no_second_key():
    resaved = {"00017": "17", "18": "'18", "+4917": "4917", "1.10": "1.1", "true": "TRUE"}
    resaved |= {
        "1-2": "02-Jan",
        "2031-05-01": "5/1/2031",
        "8949000000001234567": "8949000000001230000",
    }
    write_list(*({"device_id": each} for each in resaved))
    run("keygrove", *PROVISION, "-p", SMALL)
    for changed in resaved:
        write_list(*({"device_id": resaved[each] if each == changed else each} for each in resaved))
        refused("its id is that of a device with a key", *PROVISION, "-p", SMALL)
    others = ["19", "1.2", "1-3", "2031-0502", "8949000000001234568", "10.0.0.1", "2031-06-03"]
    write_list(*({"device_id": each} for each in others))
    assert record(*PROVISION, "-p", SMALL)["made"] == len(others)


@pytest.mark.parametrize("is_sealed", [False, True])
def test_a_key_signs_on_its_device_with_no_further_step(is_sealed, recipient, monkeypatch):
    write_list({"device_id": "A1"})
    run("keygrove", "issuer", "--out", "factory")
    sealing = ["--recipient", recipient] * is_sealed
    run("keygrove", *PROVISION, "-p", SMALL, "--issuer", "factory.key", *sealing)
    run("keygrove", "take", "fleet", "--device", "A1", "--out", "key" + ".sealed" * is_sealed)
    if is_sealed:
        opening = ("--key", recipient.with_suffix(".key"), "--trust", "factory.pub")
        run("keygrove", "unseal", "--in", "key.sealed", *opening)
    shutil.copy("key", "flashed")
    Path("key").unlink()
    monkeypatch.setenv("KEYGROVE_STATE_DIR", str(Path.cwd() / "the device's account"))
    assert record("sign", "--key", "flashed", "list")["index"] == "0"


def test_a_title_that_could_be_a_row_is_refused_until_it_is_marked():
    Path("list").write_text("Bench unit\ndevice_id\ngw-001\n")
    refused('start it with "# "', *PROVISION, "-p", SMALL)
    Path("list").write_text("# Bench unit\ndevice_id\ngw-001\n")
    assert record(*PROVISION, "-p", SMALL)["made"] == 1


@pytest.mark.parametrize("is_signed", [False, True])
def test_check_and_export_need_a_trusted_issuer(is_signed, monkeypatch, tmp_path):
    write_list({"device_id": "A1"})
    for name in ("factory", "other"):
        run("keygrove", "issuer", "--out", name)
    run("keygrove", *PROVISION, "-p", SMALL, *["--issuer", "factory.key"] * is_signed)
    commands = [("check", "fleet"), ("export", "fleet", "--to", "pem", "--out", "-")]
    assert [attempt(*words).returncode for words in commands] == [0 if is_signed else 2] * 2
    monkeypatch.setenv("KEYGROVE_STATE_DIR", str(tmp_path / "another account"))
    for words in commands:
        refused(ANYONE, *words)
        assert attempt(*words).stdout == ""
        assert attempt(*words, "--trust", "other.pub").returncode == 1
        both = ("--trust", "other.pub", "--trust", "factory.pub")
        assert attempt(*words, *both).returncode == (0 if is_signed else 1)
        run("keygrove", *words, ANYONE)
    Path("fleet", manifest()[0]["key_file"]).unlink()
    refused("1 problem", "check", "fleet", code=1)


def test_the_export_has_each_devices_last_key_in_both_forms():
    odd = "-----BEGIN PUBLIC KEY-----"
    sets = {"A1": lms(5, 2, 2), odd: "XMSSMT-SHA2_20/4_256", "C3": SMALL}
    sets |= {"D4": STATELESS, "E5": "SLH-DSA-SHAKE-128f"}
    write_list(*({"device_id": device, "params": params} for device, params in sets.items()))
    run("keygrove", *PROVISION)
    run("keygrove", "take", "fleet", "--device", "C3", "--out", "superseded")
    run("keygrove", *PROVISION, "--replace", "C3")
    run("keygrove", "take", "fleet", "--device", "A1", "--out", "key")
    last = {line["device_id"]: line["public_key"] for line in manifest()}
    expected = {(device, sets[device], last[device], device == "A1") for device in sets}
    rows = exported("--plain-ids")
    assert list(rows[0]) == ["device_id", "params", "public_key", "taken"]
    assert {(*list(row.values())[:3], json.loads(row["taken"])) for row in rows} == expected

    text = run("keygrove", "export", "fleet", "--to", "pem", "--out", "-", ANYONE)
    assert text.count(odd) == len(rows) == len(sets)
    for comment, block in re.findall("# (.*)\n([^#]*)", text):
        Path("one.pem").write_text(block)
        about = json.loads(comment)
        public_key = record("inspect", "one.pem", "--params", about["params"])["public_key"]
        expected.remove((about["device_id"], about["params"], public_key, about["taken"]))
    assert not expected


@pytest.mark.parametrize(
    ("params", "form", "cause"),
    [
        ("SLH-DSA-SHA2-192f", "csv", "its key is not of its set"),
        ("SLH-DSA-SHA2-192f", "pem", "its key is not of its set"),
        ("SLH-DSA-SHA2-128-24", "pem", "SLH-DSA-SHA2-128-24 is a draft"),
    ],
)
def test_the_export_names_the_device_whose_key_it_cannot_write(params, form, cause):
    write_list({"device_id": "A1"})
    run("keygrove", *PROVISION, "-p", STATELESS)
    file, seal = Path("fleet/manifest.jsonl"), Path("fleet/manifest.sig")
    content = file.read_bytes().replace(STATELESS.encode(), params.encode())
    file.write_bytes(content)
    digest = {"bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}
    seal.write_text(json.dumps(json.loads(seal.read_text()) | digest, separators=",:") + "\n")
    refused(f'device "A1": {cause}', "export", "fleet", "--to", form, "--out", "keys", ANYONE)
    assert not Path("keys").exists()


def test_no_profile_for_a_stateful_scheme_takes_slh_dsa():
    write_list({"device_id": "A1", "params": STATELESS})
    for profile in ("caliptra", "cnsa2", "wolfboot", "mbedtls", "tf-m", "spsdk"):
        refused(STATELESS, *PROVISION, "--profile", profile)
        refused(STATELESS, "gen", "--params", STATELESS, "--profile", profile, "--out", "keys")
    assert names_in(".") == ["list"]


def test_the_export_replaces_only_an_export_and_needs_a_whole_manifest():
    write_list({"device_id": "A1"})
    run("keygrove", *PROVISION, "-p", SMALL)
    export = ("export", "fleet", ANYONE, "--to", "csv", "--out")
    refused("holds something else", *export, "list")
    before = exported()
    file = Path("fleet/manifest.jsonl")
    file.write_text(file.read_text().replace('"public_key":"0', '"public_key":"1'))
    done = attempt(*export, "-")
    assert (done.returncode, done.stdout) == (2, "")
    refused("was changed", *export, "keys.csv")
    assert before[0]["public_key"] in Path("keys.csv").read_text()
