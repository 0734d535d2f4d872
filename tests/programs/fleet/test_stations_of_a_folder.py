"""Stations that are different users of one group, and stations that reach for another's key."""

import json
import os
import re
import shutil
import stat
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import SMALL, json_lines, run
from factory_support import record, refused
from stations.line import reason_of

LINE, OFFICE, ONE, TWO, STRANGER = range(61000, 61005)
PROVISION = "provision", "--devices=list", "--params", SMALL, "--out=share/fleet"


@pytest.fixture
def site(monkeypatch):
    """Outside pytest's own folder, which no other user can enter."""
    with tempfile.TemporaryDirectory() as name:
        monkeypatch.chdir(name)
        Path().chmod(0o755)
        Path("share").mkdir()
        Path("share").chmod(0o2770)
        Path("list").write_text("".join(f"A{number}\n" for number in range(24)))
        Path("list").chmod(0o644)
        yield Path(name)


@pytest.fixture
def as_user(site):
    if os.geteuid() != 0:
        pytest.skip("only root can be several users")
    os.chown("share", 0, LINE)
    Path("share").chmod(0o2775)
    for user in (OFFICE, ONE, TWO, STRANGER):
        Path(str(user)).mkdir(0o700)
        os.chown(str(user), user, user)
    # The program and its libraries may lie in root's home.
    Path("programs").mkdir()
    Path("programs").chmod(0o755)
    program = shutil.which("keygrove")
    for file in map(Path, [program, *re.findall(r"=> (/\S+)", run("ldd", program))]):
        if not all(folder.stat().st_mode & stat.S_IXOTH for folder in file.parents):
            Path(shutil.copy(file, "programs")).chmod(0o755)
    paths = {"PATH": f"{site}/programs:{os.environ['PATH']}", "LD_LIBRARY_PATH": f"{site}/programs"}

    def attempt(user, *words, umask=0o007):
        return subprocess.run(
            ["keygrove", *words],
            user=user,
            group=user,
            extra_groups=[] if user == STRANGER else [LINE],
            umask=umask,
            env={**paths, "KEYGROVE_STATE_DIR": f"{site}/{user}/state"},
            capture_output=True,
            text=True,
        )

    return attempt


def modes_in(folder):
    paths = [Path(folder), *Path(folder).rglob("*")]
    return {stat.S_IMODE(path.stat().st_mode) for path in paths}


def succeeds(done):
    assert done.returncode == 0, done
    return done.stdout


def take(device, user):
    return "take", "share/fleet", f"--device={device}", f"--out={user}/{device}.key"


def test_users_of_one_group_share_a_fleet_whatever_their_umasks(as_user):
    succeeds(as_user(OFFICE, *PROVISION))
    assert as_user(STRANGER, *take("A0", STRANGER)).returncode == 2

    def station(user, umask):
        return [as_user(user, *take(f"A{at}", user), umask=umask) for at in range(20)]

    with ThreadPoolExecutor(2) as stations:
        races = list(zip(*stations.map(station, (ONE, TWO), (0o077, 0o022)), strict=True))
    for race in races:
        assert sorted(done.returncode for done in race) == [0, 2], race
        assert any("had its key taken" in done.stderr for done in race), race
    for user in (ONE, TWO):
        succeeds(as_user(user, *take(f"A{20 + user - ONE}", user)))
        keys = [key.stat() for key in Path(str(user)).glob("*.key")]
        assert {(key.st_uid, stat.S_IMODE(key.st_mode)) for key in keys} == {(user, 0o600)}

    retire = "retire", "share/fleet", "--device=A23", "--reason=cracked", "--replace"
    succeeds(as_user(ONE, *retire, umask=0o077))
    succeeds(as_user(TWO, "provision", "--out=share/fleet", "--replace=A23", umask=0o077))
    succeeds(as_user(ONE, *take("A23", ONE)))
    succeeds(as_user(ONE, "adopt", "--fleet=share/fleet", umask=0o077))
    checked = succeeds(as_user(OFFICE, "check", "share/fleet", "--trust-anyone", "--json"))
    assert json.loads(checked)["taken"] == 23
    export = "export", "share/fleet", "--trust-anyone", "--to=jsonl", "-o-"
    stations = [line["station"] for line in json_lines(succeeds(as_user(OFFICE, *export)))]
    assert [station.partition("@")[0] for station in stations[20:22]] == [str(ONE), str(TWO)]
    assert modes_in("share/fleet") == {0o2770, 0o660}
    assert {path.stat().st_gid for path in Path("share").rglob("*")} == {LINE}


def test_a_private_fleet_is_shared_later_as_the_manual_says(as_user):
    succeeds(as_user(OFFICE, *PROVISION, umask=0o022))
    succeeds(as_user(OFFICE, *take("A0", OFFICE)))
    assert as_user(ONE, *take("A1", ONE)).returncode == 2
    run("chgrp", "-R", LINE, "share/fleet")
    run("chmod", "-R", "g=u,o=", "share/fleet")
    run("find", "share/fleet", "-type", "d", "-exec", "chmod", "g+s", "{}", "+")
    succeeds(as_user(ONE, *take("A1", ONE)))
    assert modes_in("share/fleet") == {0o2770, 0o660}


@pytest.mark.parametrize(
    ("parent", "own", "umask", "is_shared"),
    [
        (0o2770, None, 0o007, True),
        (0o2770, 0o2775, 0o007, True),
        (0o0755, 0o2770, 0o077, True),
        (0o2770, None, 0o022, False),
        (0o2775, None, 0o002, False),
        (0o2775, 0o2775, 0o002, False),
        (0o2770, 0o2700, 0o007, False),
        (0o0770, None, 0o007, False),
    ],
)
def test_a_fleet_is_shared_only_on_purpose(site, recipient, parent, own, umask, is_shared):
    Path("share").chmod(parent)
    if own is not None:
        Path("share/fleet").mkdir()
        Path("share/fleet").chmod(own)
    run("keygrove", *PROVISION, "--recipient", recipient, umask=umask)
    if is_shared:
        assert modes_in("share/fleet") == {0o2770, 0o660}
    else:
        assert {key.stat().st_mode & 0o777 for key in site.rglob("*.sealed")} == {0o600}
        assert Path("share/fleet/keys").stat().st_mode & 0o777 == 0o700


@pytest.fixture
def become(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name: monkeypatch.setenv("KEYGROVE_STATE_DIR", str(tmp_path / f"{name}-account"))


def provision_for(become, **recipients):
    for name in ("one", "two"):
        become(name)
        record("recipient", "--out", name)
    become("office")
    rows = "".join(f"{device},{name}.pub\n" for device, name in recipients.items())
    Path("list").write_text(f"device_id,recipient\n{rows}")
    record("provision", "--devices=list", "--params", SMALL, "--out=fleet")


def taking(device):
    return "take", "fleet", f"--device={device}", f"--out={device}.sealed"


@pytest.mark.parametrize("keeps_recipients", [True, False])
def test_by_default_no_station_takes_anothers_key(become, keeps_recipients):
    provision_for(become, A1="one", B1="two", B2="two", B3="two")
    if not keeps_recipients:
        Path("fleet/recipients.jsonl").unlink()
    for name in ("one", "a station that was given its key"):
        become(name)
        assert reason_of(2, *taking("B1")) == "wrong_recipient"
        refused("--recipient", *taking("B1"))
    assert reason_of(2, *taking("A1")) == "wrong_recipient"
    record(*taking("B2"), "--recipient=two.pub")
    record(*taking("B3"), "--any-recipient")
    become("two")
    record(*taking("B1"))
    record("unseal", "--in=B1.sealed", "--key=two.key", "--trust-anyone")


def test_a_fleet_with_one_recipient_refuses_only_a_station_that_is_known_to_be_another(become):
    provision_for(become, B1="two", B2="two")
    become("one")
    assert reason_of(2, *taking("B1")) == "wrong_recipient"
    shutil.rmtree("one-account")
    record(*taking("B1"))
    Path("fleet/recipients.jsonl").write_text("damaged\n")
    refused("damaged", *taking("B2"))
