"""Each device ends with the one key that is on record, whatever is killed or fails."""

import errno
import json
import os
import random
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import json_lines, only_under_full, run
from installed import installed_lib
from site_of_callers import attempt
from stations.line import Line
from supervised import NthCall, Supervised, supervise

from keygrove import signing


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KEYGROVE_LIBRARY", str(installed_lib() / "libkeygrove.so.1"))


def check_stations_hold_the_export(line, devices, folder):
    with line.serving():
        exported = line.export()
    assert sorted(each["device_id"] for each in exported) == sorted(devices)
    assert {(each["state"], each["generation"]) for each in exported} == {("current", 0)}
    files = [path for path in folder.rglob("*") if path.is_file()]
    held = [(path.parent.name, signing.PublicKey.read(path).export().hex()) for path in files]
    assert sorted(held) == sorted((each["station"], each["public_key"]) for each in exported)
    offers = [each["fingerprint"] for each in line.records("offered")]
    assert len(set(offers)) == len(offers)
    assert sorted(each["device_id"] for each in line.records("taken")) == sorted(devices)
    run("keygroved", "audit", "verify", "--config", line.config)


def take_through_kills(tmp_path, count, tray_size):
    names = [f"station-{number}" for number in range(8)]
    line = Line(tmp_path / "site", stations=names)
    devices = [f"board-{number}" for number in range(count)]
    trays = [devices[start : start + tray_size] for start in range(0, count, tray_size)]
    kills, is_done = {"server": 0, "stations": 0}, threading.Event()

    def serve():
        dice = random.Random(28)
        words = ["keygroved", "serve", "--config", line.config, "--listen", line.address]
        while not is_done.is_set():
            with subprocess.Popen(words, stderr=subprocess.DEVNULL) as server:
                is_done.wait(dice.uniform(0.2, 1 + kills["server"] / 20))
                server.kill()
            kills["server"] += 1

    def work(number):
        dice, name = random.Random(number), names[number]
        # Two stations get each tray, and race for its boards.
        for tray in trays[number // 2 :: len(names) // 2]:
            Path(name).write_text("\n".join(tray))
            words = ["keygrove", "take", *line.at(name), f"--tray={name}", f"--out=keys/{name}"]
            for turn in range(1, 1000):
                try:
                    done = attempt(*words, "--json", timeout=dice.uniform(0, 0.4 * turn))
                except subprocess.TimeoutExpired:
                    kills["stations"] += 1
                    continue
                reasons = [each.get("reason") for each in json_lines(done.stdout)]
                if len(reasons) == len(tray) and set(reasons) <= {None, "already_taken"}:
                    break

    with ThreadPoolExecutor(9) as pool:
        pool.submit(serve)
        try:
            list(pool.map(work, range(len(names))))
        finally:
            is_done.set()
    print(f"{count} devices, with these kills: {kills}")
    assert min(kills.values()) > 0
    check_stations_hold_the_export(line, devices, Path("keys"))


def test_eight_stations_take_keys_while_they_and_the_server_are_killed(tmp_path):
    take_through_kills(tmp_path, 200, 25)


@only_under_full
def test_full_twenty_thousand_devices_while_all_are_killed(tmp_path):
    take_through_kills(tmp_path, 20_000, 100)


def test_a_take_whose_calls_fail_in_turn_is_finished_by_the_same_command(tmp_path):
    line = Line(tmp_path / "site")
    folder = tmp_path / "keys/one"
    folder.mkdir(parents=True)

    def take(fault):
        out = folder / str(fault.number)
        words = "keygrove", "take", *line.at("one"), f"--device={fault.number}", "--out", out
        supervise(words, folder, fault)
        if not out.exists():
            run(*words)

    with line.serving():
        take(clean := NthCall(-1))
        for number in range(clean.seen):
            take(NthCall(number))
    check_stations_hold_the_export(line, list(map(str, range(-1, clean.seen))), folder.parent)


def test_a_server_whose_calls_fail_in_turn_keeps_one_key_for_each_device(tmp_path):
    line = Line(tmp_path / "site")
    Path("keys/one").mkdir(parents=True)
    serve = "keygroved", "serve", "--config", line.config, "--listen", line.address
    fault = NthCall(-1)
    server = Supervised(serve, tmp_path, fault, watched=line.config / "state")

    def take(device):
        words = "take", *line.at("one"), f"--device={device}", f"--out=keys/one/{device}", "--json"
        while (done := attempt("keygrove", *words, "--wait=60")).returncode:
            assert json.loads(done.stdout)["reason"] in ("other", "unavailable"), done
            assert server.process.poll() is None
            time.sleep(0.05)

    try:
        take("first")
        before = fault.seen
        take("second")
        calls = range(fault.seen - before)
        points = calls if "KEYGROVE_FULL" in os.environ else calls[::2]
        for point in points:
            fault.number, fault.error = (
                fault.seen + point,
                (errno.EIO, errno.ENOSPC)[point % 3 == 0],
            )
            take(point)
    finally:
        server.process.kill()
        server.finish()
    check_stations_hold_the_export(line, ["first", "second", *map(str, points)], Path("keys"))
