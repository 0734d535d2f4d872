"""Stations take keys from a server, and its manager retires and exports them."""

import json
import os
import shutil
import subprocess
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from conftest import SMALL, json_lines, run
from factory_support import openssl
from holder import messages, refusal
from installed import installed_lib
from site_of_callers import attempt
from stations.line import FLEET, Line, public_key_of, reason_of

from keygrove import InvalidRequestError, RefusedError, UnavailableError, signing
from keygrove.station import DeviceRefusedError, Station


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def line(tmp_path):
    line = Line(tmp_path / "site")
    with line.serving():
        yield line


def test_a_device_gets_one_key_that_signs_wherever_it_is_copied(line):
    taken = line.take("A1")
    assert (taken["public_key"], taken["params"]) == (public_key_of("A1.key"), SMALL)
    assert Path("A1.key").stat().st_mode & 0o777 == 0o600
    shutil.copy("A1.key", "on-device.key")
    Path("message").write_text("report")
    run("keygrove", "sign", "--key", "on-device.key", "--in", "message", "--out", "sig")
    for station in ("one", "two"):
        assert line.why_not(" A1\n", station) == "already_taken"
    assert line.why_not("A2", out="A1.key") == "file_exists"
    for nameless in ("", "folder/"):
        assert "name of a file" in refusal(
            2, "take", *line.at("one"), "--device=A2", "-o", nameless
        )
    assert not Path("refused.key").exists()
    assert not list(Path().glob(".keygrove*"))
    (exported,) = line.export()
    assert exported.items() >= {"device_id": "A1", "state": "current", "station": "one"}.items()

    find = "keygroved", "audit", "find", "--config", line.config, "--json"
    for question in (("--device", "A1"), ("--public-key", taken["public_key"])):
        found = [each for each in json_lines(run(*find, *question)) if each["event"] == "taken"]
        assert [(each["caller"], each["device_id"]) for each in found] == [("one", "A1")]


def test_an_id_is_one_device_however_it_is_spelt_and_stays_text(line):
    hostile = 'é"); DROP TABLE keys; --/../x'
    line.take(hostile, out="key")
    assert line.why_not(unicodedata.normalize("NFD", hostile)) == "already_taken"
    assert [each["device_id"] for each in line.export()] == [hostile]
    for bad in (" ", "a\nb", "x" * 257, "1.23E+11"):
        assert line.why_not(bad) == "bad_device_id"
    line.take("=1+1", out="formula")
    assert "formula" in refusal(2, "export", *line.at("office"), "--to=csv", "-o", "keys.csv")
    assert not Path("keys.csv").exists()


def test_a_tray_that_a_spreadsheet_has_saved_again_gets_no_second_keys(line):
    def take_tray(out, *words):
        return attempt("keygrove", "take", *line.at("one"), "--tray=tray", "--out", out, *words)

    Path("tray").write_text("00017\n1.10\n2031-05-01\n8949000000001234567\n")
    assert take_tray("first").returncode == 0
    Path("tray").write_text("17\n1.1\n5/1/2031\n8949000000001230000\n18\n")
    again = take_tray("second", "--json")
    assert [each.get("reason") for each in json_lines(again.stdout)] == ["lookalike"] * 4 + [None]
    assert (again.returncode, len(line.export())) == (2, 5)
    assert '"00017"' in again.stderr
    assert "--distinct-ids" in again.stderr

    station = line.address, line.folder / "two", FLEET
    with pytest.raises(DeviceRefusedError, match="spreadsheet"):
        Station(*station).take("17")
    Station(*station, distinct_ids=True).take("17")
    for device in ("17", "00017"):
        line.retire(device, "--replace")
        assert line.take(device)["generation"] == 1


def test_of_stations_that_race_for_a_device_one_gets_a_key(line):
    def take(number):
        words = "take", *line.at(("one", "two")[number % 2]), "--device=A1", f"--out={number}.key"
        return attempt("keygrove", *words).returncode

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(take, range(8)))
    (file,) = Path().glob("*.key")
    assert [each["public_key"] for each in line.export()] == [public_key_of(file)]


def test_a_retired_device_gets_a_new_key_only_if_its_manager_says_so(line):
    first = line.take("A1")["public_key"]
    line.take("A2")
    run("keygrove", "export", *line.at("office"), "--to=jsonl", "--out=monday")
    assert line.retire("A1")["state"] == "retired"
    assert line.why_not("A1") == "retired"
    assert "A1" not in run("keygrove", "export", *line.at("office"), "--to=csv", "-o-")
    line.retire("A1", "--replace", "--public-key", first.upper())
    second = line.take("A1", "two", "again.key")
    assert second["generation"] == 1
    assert line.why_not("A1") == "already_taken"
    retire = "retire", *line.at("office"), "--reason=lost", "--device"
    assert reason_of(2, *retire, "A1", "--public-key", first) == "other_key"
    assert reason_of(2, *retire, "A3") == "unknown_device"

    changes = [(each["public_key"], each["state"]) for each in line.export("--since=monday")]
    assert changes == [(first, "retired"), (second["public_key"], "current")]
    since = "export", *line.at("office"), "--to=jsonl", "--since=monday", "--out"
    assert "holds something else" in refusal(2, *since, "monday")
    run("keygrove", *since, "tuesday")
    assert line.export("--since=monday", "--since=tuesday") == []


def test_each_role_can_do_only_its_own_work(line):
    run("keygroved", "add-fleet", "other", "--config", line.config, "-p", SMALL)
    line.add_caller("early", None, "--station=unborn")
    line.take("A1")
    assert line.why_not("A2", "office", 3) == "not_permitted"
    take = "take", "--device=A2", "--out=key"
    assert reason_of(3, *take, *line.flags("one"), "--fleet=other") == "not_permitted"
    assert reason_of(2, *take, *line.flags("early"), "--fleet=unborn") == "unknown_fleet"
    assert reason_of(3, "retire", *line.at("one"), "--device=A1", "--reason=x") == "not_permitted"
    refusal(3, "export", *line.at("one"), "--to=csv", "-o-")
    refusal(3, "export", *line.flags("office"), "--fleet=other", "--to=jsonl", "-o-")
    refusal(3, "gen", "-p", SMALL, "--out=keys", *line.flags("one"))


def test_the_limits_and_the_list_hold(tmp_path):
    Path("list.csv").write_text("Serial;model\r\n" + "".join(f"A{n};x\r\n" for n in range(9)))
    settings = "--max-devices=3", "--devices=list.csv", "--id-column=serial"
    line = Line(tmp_path / "site", *settings)
    line.add_caller("small", None, "--station", FLEET, "--max-devices=1")
    with line.serving():
        assert line.why_not("B1") == "not_listed"
        Path("list.csv").write_text("serial\nA1\nA2\nA3\nB1\n")
        add = "keygroved", "add-fleet", FLEET, "--config", line.config, "-p", SMALL
        assert attempt(*add).returncode == 2
        run(*add, *settings)
        line.take("B1", "small")
        assert line.why_not("A1", "small", 3) == "station_full"
        line.take("A1")
        line.take("A2")
    with line.serving():
        assert line.why_not("A3", code=3) == "fleet_full"
        line.retire("A1", "--replace")
        roster = line.config / f"{FLEET}.roster"
        whole = roster.read_bytes()
        roster.write_bytes(whole[:-16])
        assert "damaged" in refusal(2, "take", *line.at("one"), "--device=A1", "--out=key")
        roster.write_bytes(whole)
        line.take("A1", out="key")


@pytest.mark.parametrize(
    "settings",
    [
        ("XMSS-SHA2_10_256", "--format=botan"),
        ("LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W4", "--format=wolfssl"),
        ("LMS_SHA256_M24_H15/LMOTS_SHA256_N24_W4", "--profile=caliptra"),
        ("SLH-DSA-SHA2-128f", "--format=pkcs8"),
    ],
    ids=lambda settings: settings[1],
)
def test_a_fleet_has_the_keys_that_provision_would_make(tmp_path, settings):
    line = Line(tmp_path / "site", settings[1], params=settings[0])
    Path("list").write_text("A1\n")
    run("keygrove", "provision", "--devices=list", "--out=folder", "--params", *settings)
    local = json.loads(run("keygrove", "take", "folder", "--device=A1", "--out=local", "--json"))
    with line.serving():
        remote = line.take("A1")
        assert "BEGIN PUBLIC KEY" in run(
            "keygrove", "export", *line.at("office"), "--to=pem", "-o-"
        )
    assert len(remote["public_key"]) == len(local["public_key"])
    assert Path("A1.key").stat().st_size == Path("local").stat().st_size


def test_a_key_goes_to_a_pipe_and_to_no_other_stream(line):
    words = ["keygrove", "take", *line.at("one"), "--out=-", "--json", "--device=A1"]
    with Path("redirected").open("wb") as file:
        assert subprocess.run(words, stdout=file).returncode == 2
    reading, writing = os.pipe()
    os.close(reading)
    assert subprocess.run(words, stdout=writing).returncode != 0
    os.close(writing)
    assert line.why_not("A1", out="/dev/null") == "file_exists"
    Path("key").write_bytes(subprocess.run(words, capture_output=True, check=True).stdout)
    assert [each["public_key"] for each in line.export()] == [public_key_of("key")]
    again = subprocess.run(words, capture_output=True)
    assert (again.returncode, again.stdout) == (2, b"")


def test_a_tray_is_taken_whole_but_for_its_refused_boards_and_can_be_repeated(line):
    line.take("A2", "two")
    Path("tray.csv").write_text("device_id\nA1\nA2\na1\n")
    words = "keygrove", "take", *line.at("one"), "--tray=tray.csv", "--out=tray", "--json"
    first, second = attempt(*words), attempt(*words)
    assert (first.returncode, second.returncode, second.stdout) == (2, 2, first.stdout)
    records = json_lines(first.stdout)
    assert [each.get("reason") for each in records] == [None, "already_taken", None]
    assert all(public_key_of(each["file"]) == each["public_key"] for each in records[::2])
    assert len(list(Path("tray").iterdir())) == 2


def test_python_takes_a_key_into_memory_or_a_file(line):
    station = Station(line.address, line.folder / "one", FLEET)
    key = station.take("-A1")
    Path("key").write_bytes(key.private_key)
    assert key.public_key.hex() == public_key_of("key")
    assert "private" not in repr(key)
    assert station.take("A2", "file").public_key.hex() == public_key_of("file")
    with pytest.raises(DeviceRefusedError) as raised:
        station.take("-A1")
    assert raised.value.reason == "already_taken"
    with pytest.raises(RefusedError):
        Station(line.address, line.folder / "office", FLEET).take("A3")
    with pytest.raises(InvalidRequestError):
        station.take("A3", "no/such/folder")
    with pytest.raises(UnavailableError):
        Station(f"unix:{line.folder}/none", None, FLEET, wait=0).take("A3")


def test_only_the_last_offer_can_be_confirmed_and_the_server_keeps_no_key(line, monkeypatch):
    monkeypatch.setenv("KEYGROVE_LIBRARY", str(installed_lib() / "libkeygrove.so.1"))
    kinds = messages("fleet_service")
    signing.generate_recipient("own")
    with line.channel("one") as channel:

        def call(method, answer, **fields):
            request = kinds[f"{method}Request"](fleet=FLEET, device_id="A1", **fields)
            path = f"/keygrove.v1.FleetService/{method}"
            return kinds[answer].FromString(channel.unary_unary(path)(request.SerializeToString()))

        def offer(name):
            recipient = {"public_key": Path("own.pub").read_bytes()}
            (envelope,) = call("Take", "TakeResponse", recipient=recipient).key.envelopes
            Path("sealed").write_bytes(envelope.content)
            opening = "-decrypt", "-binary", "-inform=DER", "-in=sealed", "-inkey=own.key"
            run(openssl(), "cms", *opening, f"-out={name}.key")
            return envelope.content, run("sha256sum", f"{name}.key")[:64]

        (_, void), (sealed, good) = offer("void"), offer("good")
        assert line.export() == []
        with pytest.raises(grpc.RpcError) as raised:
            call("Confirm", "DeviceRecord", key_sha256=void)
        assert ("keygrove-reason", "not_offered") in raised.value.trailing_metadata()
        for _ in range(2):
            confirmed = call("Confirm", "DeviceRecord", key_sha256=good)
            assert confirmed.public_key == public_key_of("good.key")
    assert len(line.records("taken")) == 1
    state = b"".join(path.read_bytes() for path in line.config.rglob("*") if path.is_file())
    assert sealed[-64:] not in state
