"""A server whose state was restored delivers no waiting key a second time."""

from pathlib import Path

import pytest
from conftest import CHECKOUT, SMALL, json_lines, run
from mounts import mounted
from own_server import serving

import keygrove

RESTORES = {
    "whole": "rm -r config; cp -a backup config",
    "in place": "rm -f config/state/*-wal; cp -a backup/. config",
    "database alone": "rm -f config/state/*-wal; cp backup/state/operations.db* config/state",
}


@pytest.fixture(params=["plain", "bindfs"])
def address(request, tmp_path_factory, monkeypatch):
    base = tmp_path_factory.mktemp("s")
    with mounted(request.param, base) as point:
        monkeypatch.chdir(point)
        run("keygroved", "init", "config")
        yield f"unix:{base}/socket"
        monkeypatch.chdir(base)


@pytest.fixture
def spec():
    return keygrove.KeySpec(SMALL, [CHECKOUT / "tests/fixtures/recipient.pub"])


def events():
    logs = sorted(Path("config/state/audit").iterdir())
    return [line["event"] for log in logs for line in json_lines(log.read_text())]


@pytest.mark.parametrize("restore", RESTORES)
def test_a_key_that_was_acknowledged_after_the_backup_is_withheld(address, spec, restore):
    with serving("config", address), keygrove.Client(address) as client:
        operation = client.submit(spec, "order").id
        assert len(list(client.fetch(operation))) == 1
        run("cp", "-a", "config", "backup")
        client.acknowledge(operation, 1)
    run("bash", "-ec", RESTORES[restore])
    for _ in range(2):
        with (
            serving("config", address),
            keygrove.Client(address) as client,
            pytest.raises(keygrove.KeygroveError, match="copied or restored"),
        ):
            list(client.fetch(client.submit(spec, "order").id))
    assert "withheld" in events()
    with serving("config", address), keygrove.Client(address) as client:
        client.cancel(operation)
        assert len(list(client.fetch(client.submit(spec, "another order").id))) == 1


def test_a_restart_withholds_nothing_and_a_moved_state_is_adopted(address, spec):
    with serving("config", address), keygrove.Client(address) as client:
        done = client.submit(spec, "done").id
        client.acknowledge(done, len(list(client.fetch(done))))
        operation = client.submit(spec, "waiting").id
        waiting = list(client.fetch(operation))
    with serving("config", address), keygrove.Client(address) as client:
        assert list(client.fetch(operation)) == waiting
    assert "withheld" not in events()
    run("bash", "-ec", "cp -a config moved; rm -r config")
    run("keygroved", "adopt", "--config", "moved")
    with serving("moved", address), keygrove.Client(address) as client:
        assert list(client.fetch(operation)) == waiting
    Path("moved").rename("config")
    assert "adopted" in events()
