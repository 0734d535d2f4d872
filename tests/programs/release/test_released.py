"""What each release offered still holds, and what it stored still opens.

The fixtures record those releases. If a test here fails, repair the product, not the fixture.
"""

import json
import re
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from conftest import CHECKOUT, SMALL, json_lines, run
from declared_facts import command_facts, proto_facts, python_facts
from observed_facts import observed_facts
from own_server import free_port, serving

import keygrove

FIXTURES = CHECKOUT / "tests/fixtures"
FACTORY = "spiffe://example.org/factory"
# Defaults that were unsafe. CHANGELOG.md has the upgrade step for each.
WITHDRAWN = {"keygrove.KeySpec(): verify is 'sample' by default"}


@pytest.fixture(scope="module")
def interface(tmp_path_factory):
    folder = tmp_path_factory.mktemp("facts")  # A test's own has too long a name for a socket.
    facts = {*proto_facts(folder), *python_facts(), *observed_facts(folder)}
    for program in ("keygrove", "keygroved", "keygrove-fleet"):
        facts.update(command_facts(program))
    return facts


def breaks(released, present):
    """The promises that are gone, and the new demands on callers of what was released."""
    subjects = {fact.partition(": ")[0] for fact in released}
    gone = [f"no longer true: {fact}" for fact in released - present if ": needs " not in fact]
    demands = [
        f"newly true: {fact}"
        for fact in present - released
        if ": needs " in fact and fact.partition(": ")[0] in subjects
    ]
    return sorted(gone + demands)


@pytest.mark.parametrize("record", ["v1-interface.txt", "v2-interface.txt"])
def test_every_released_command_flag_field_rpc_and_python_name_still_holds(interface, record):
    found = breaks(set((FIXTURES / record).read_text().splitlines()) - WITHDRAWN, interface)
    assert not found, "\n".join(found)


def test_a_lost_promise_or_a_new_demand_is_a_break_and_nothing_else_is():
    released = {"sign: takes --key", "sign: needs --key"}
    assert breaks(released, {"sign: takes --key", "sign: takes --new", "new: needs --key"}) == []
    assert breaks(released, {"sign: needs --key", "sign: needs --new"}) == [
        "newly true: sign: needs --new",
        "no longer true: sign: takes --key",
    ]


@pytest.fixture
def stored(tmp_path):
    """A copy of the fixtures, since signing changes a key."""
    return shutil.copytree(FIXTURES, tmp_path / "stored")


def sign_and_verify(key, public_key, *flags):
    """Returns the index that was spent."""
    message = key.with_name("message")
    message.write_text("firmware")
    (signed,) = json_lines(run("keygrove", "sign", "--json", "--key", key, *flags, message))
    (verified,) = json_lines(run("keygrove", "verify", "--json", "--pub", public_key, message))
    assert verified["index"] == signed["index"]
    return signed["index"]


def unseal(sealed, stored):
    key = stored / "opened.key"
    trust = ("--key", stored / "recipient.key", "--trust", stored / "issuer.pub")
    run("keygrove", "unseal", "--in", sealed, "--out", key, *trust)
    return key


@pytest.mark.parametrize("name", ["v1-lms", "v1-xmss"])
def test_a_version_1_key_signs(stored, name):
    assert sign_and_verify(stored / f"{name}.key", stored / f"{name}.pub") == "0"


def test_a_version_1_locked_key_signs_on_from_its_mark(stored):
    (stored / "passphrase").write_text("fixture\n")
    flags = ("--passphrase-file", stored / "passphrase", "--state-dir", stored / "v1-marks")
    name = "v1-hss-locked.key"
    assert sign_and_verify(stored / name, FIXTURES / name, *flags) == "533"


def test_a_version_1_sealed_key_opens_and_signs(stored):
    key = unseal(stored / "v1-lms.key.sealed", stored)
    assert sign_and_verify(key, stored / "v1-lms.pub") == "0"


def test_a_version_1_fleets_key_signs_for_the_public_key_in_its_manifest(stored):
    (device,) = json_lines((stored / "v1-fleet/manifest.jsonl").read_text())
    (stored / "device.pub").write_text(device["public_key"])
    key = unseal(stored / "v1-fleet" / device["key_file"], stored)
    assert sign_and_verify(key, stored / "device.pub") == "0"


def test_the_version_1_policy_passes_its_check():
    assert run("keygroved", "check-policy", FIXTURES / "v1-policy.toml") == ""


@pytest.fixture
def callers(tmp_path_factory):
    """The flags of the policy's two callers, on a server that has it in force."""
    folder = tmp_path_factory.mktemp("policy")
    config, socket, port = folder / "config", f"unix:{folder}/socket", f"127.0.0.1:{free_port()}"
    run("keygroved", "init", config)
    run("keygroved", "add-caller", FACTORY, "--config", config, "--out", folder / "factory")
    shutil.copy(FIXTURES / "v1-policy.toml", config / "policy.toml")
    with serving(config, socket, port):
        yield ("--server", socket), ("--server", port, "--identity", folder / "factory")


def test_a_server_grants_what_the_version_1_policy_does_and_no_more(callers, recipient, tmp_path):
    local, factory = callers
    (tmp_path / "seeds").write_text("5a" * 40)
    seeded = ("--seed-file", tmp_path / "seeds", "--send-seeds")
    sealed = (*local, "--recipient", FIXTURES / "recipient.pub")
    lms = "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W1"
    cases = {
        "full batch": (0, "gen", *sealed, "-p", SMALL, "-n", "2"),
        "batch too large": (3, "gen", *sealed, "-p", SMALL, "-n", "3"),
        "two levels": (0, "gen", *sealed, "-p", f"{lms},{lms}"),
        "other set": (3, "gen", *sealed, "-p", lms),
        "over the quota": (3, "gen", *sealed, "-p", SMALL.replace("H5", "H25")),
        "other recipient": (3, "gen", *local, "--recipient", recipient, "-p", SMALL),
        "any recipient and set": (0, "gen", *factory, "-p", lms),
        "seeds granted": (0, "gen", *sealed, "-p", SMALL, *seeded),
        "seeds denied": (3, "gen", *factory, "-p", SMALL, *seeded),
        "method granted": (0, "operations", *factory),
        "method denied": (3, "operations", *local),
    }
    for name, (code, *words) in cases.items():
        out = ["--out", tmp_path / name] if words[0] == "gen" else []
        done = subprocess.run(["keygrove", *words, *out], capture_output=True, text=True)
        assert done.returncode == code, f"{name}: {done.stderr}"
    spec = keygrove.KeySpec(SMALL, [FIXTURES / "recipient.pub"])
    with keygrove.Client(local[1]) as client:
        client.submit(spec, "first")
        with pytest.raises(keygrove.LimitError):
            client.submit(spec, "one more than max_operations")


def refusal(*words):
    done = subprocess.run(["keygrove", *map(str, words)], capture_output=True, text=True)
    assert done.returncode == 2, done
    return done.stderr


def test_a_released_key_and_its_mark_are_guarded_from_their_next_signature(stored, monkeypatch):
    key, marks = stored / "v1-lms.key", stored / "marks"
    sign_and_verify(key, stored / "v1-lms.pub")
    copy = shutil.copy(key, stored / "copy")
    assert "a copy of the key" in refusal("sign", "--key", copy, stored / "message")

    # The two fixtures have the same public seed.
    monkeypatch.setenv("KEYGROVE_STATE_DIR", str(stored / "another-account"))
    (stored / "passphrase").write_text("fixture\n")
    key, flags = stored / "v1-hss-locked.key", ("--passphrase-file", stored / "passphrase")
    (stored / "message.sig").unlink()
    sign_and_verify(key, FIXTURES / key.name, *flags, "--state-dir", stored / "v1-marks")
    shutil.copytree(stored / "v1-marks", marks)
    words = ("sign", "--key", key, *flags, "--state-dir", marks, stored / "message")
    assert "is a copy" in refusal(*words)


def test_a_version_6_key_is_known_for_a_copy_and_signs_once_adopted(stored):
    key = stored / "v6-owned.key"
    assert "a copy of the key" in refusal("sign", "--key", key, key.with_name("issuer.pub"))
    run("keygrove", "adopt", key, "--to", 1)
    assert sign_and_verify(key, key) == "1"


def test_a_version_3_mark_and_a_version_1_account_know_how_far_their_key_got(stored, monkeypatch):
    key, marks = stored / "v3-marked/hss.key", stored / "v3-marked/marks"
    monkeypatch.setenv("KEYGROVE_STATE_DIR", str(stored / "v3-marked/account"))
    assert json_lines(run("keygrove", "inspect", key, "--json"))[0]["reached"] == "41"
    run("keygrove", "adopt", "--state-dir", marks)
    assert sign_and_verify(key, key, "--state-dir", marks, "--catch-up") == "41"


def test_a_version_2_journal_still_gives_its_report(stored, tmp_path):
    """A journal cannot be copied, so the fixture gets the stamp of one that stands in for it."""
    words = ["keygrove", "gen", "-p", SMALL, "-o", "keys", "--report", "report"]
    words += ["--issuer", str(stored / "issuer.key")]
    subprocess.run(["bash", "-c", 'ulimit -f 8; exec "$@"', "-", *words], cwd=tmp_path)
    journal = tmp_path / "keys/.keygrove-request-0"
    stamp = json.loads((journal / "request.json").read_text())["stamp"]
    for file in (stored / "v2-journal").iterdir():
        (journal / file.name).write_text(re.sub('(?<="stamp":")[^"]*', stamp, file.read_text()))
    run(*words, cwd=tmp_path)
    (notes,) = (stored / "v2-journal").glob("notes-*")
    assert notes.read_text() in (tmp_path / "report").read_text()


def test_a_version_3_database_withholds_its_waiting_key_until_it_is_adopted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("state")
    config, socket = folder / "config", f"unix:{folder}/socket"
    run("keygroved", "init", config)
    shutil.copytree(FIXTURES / "v3-state", config / "state", dirs_exist_ok=True)
    # The key would expire if the fixture kept its age.
    with closing(sqlite3.connect(config / "state/operations.db")) as database, database:
        database.execute("UPDATE operations SET changed = ?", (time.time_ns() // 1000,))
    with serving(config, socket), keygrove.Client(socket) as client:
        (operation,) = json_lines(run("keygrove", "operations", "--server", socket, "--json"))
        with pytest.raises(keygrove.KeygroveError, match="copied or restored"):
            list(client.fetch(operation["id"]))
    run("keygroved", "adopt", "--config", config)
    with serving(config, socket), keygrove.Client(socket) as client:
        assert [key.index for key in client.fetch(operation["id"])] == [1]
