"""A server with a fleet, its stations and its manager."""

import json

from conftest import SMALL, json_lines, run
from holder import Holder
from site_of_callers import attempt

FLEET = "sensors"


class Line(Holder):
    def __init__(self, folder, *settings, params=SMALL, stations=("one", "two")):
        super().__init__(folder)
        run("keygroved", "add-fleet", FLEET, "--config", self.config, "-p", params, *settings)
        for name in stations:
            self.add_caller(name, None, "--station", FLEET)
        self.add_caller("office", None, "--manager", FLEET)

    def at(self, caller):
        return *self.flags(caller), "--fleet", FLEET

    def take(self, device, station="one", out=None):
        words = "--device", device, "--out", out or f"{device}.key", "--json"
        return json.loads(run("keygrove", "take", *self.at(station), *words))

    def why_not(self, device, station="one", code=2, out="refused.key"):
        words = "take", *self.at(station), "--device", device, "--out", out
        return reason_of(code, *words)

    def retire(self, device, *flags):
        words = "retire", *self.at("office"), "--device", device, "--reason", "scrapped", "--json"
        return json.loads(run("keygrove", *words, *flags))

    def export(self, *flags):
        return json_lines(
            run("keygrove", "export", *self.at("office"), "--to=jsonl", "-o-", *flags)
        )


def reason_of(code, *words):
    done = attempt("keygrove", *words, "--json")
    assert done.returncode == code, done
    return json.loads(done.stdout)["reason"]


def public_key_of(key_file):
    return json.loads(run("keygrove", "inspect", key_file, "--json"))["public_key"]
