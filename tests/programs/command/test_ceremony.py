"""The report that `gen` writes as evidence of a ceremony."""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import CHECKOUT, SMALL, json_lines, run
from factory_support import names_in, openssl, record, refused
from own_server import free_port, serving

GEN = ("gen", "-p", SMALL, "-o", "keys")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("keygrove", "issuer", "--out", "factory")


def test_the_report_says_what_was_made_and_the_issuer_signs_it():
    vault = record("recipient", "--out", "vault")
    flags = ("--sectors", 2, "--recipient", "self", "vault.pub", "--verify", "full")
    made = record(*GEN, *flags, "--issuer", "factory.key", "--report", "keys/report.jsonl")
    text = Path("keys/report.jsonl").read_text()
    request, key, seal = json_lines(text)
    assert request["keygrove"] == run("keygrove", "--version").split()[0]
    assert (request["params"], request["sectors"], request["seeds"]) == (SMALL, 2, "fresh")
    assert request["recipients"] == ["self", vault["fingerprint"]]
    assert request["checks"] == ["self-test", "sample", "full"]
    assert all(key[field] == made[field] for field in ("name", "public_key", "backend"))
    (sealed,) = key["sealed_files"]
    run("sha256sum", "--check", input=sealed, cwd="keys")
    assert record("check", "keys/report.jsonl", "--trust", "factory.pub")["trusted"]

    Path("signed").write_text("".join(text.splitlines(keepends=True)[:-1]))
    Path("signature").write_bytes(bytes.fromhex(seal["signature"]))
    files = ("-pubin", "-inkey", "factory.pub", "-in", "signed", "-sigfile", "signature")
    run(openssl(), "pkeyutl", "-verify", *files, "-pkeyopt", "context-string:keygrove report 1")

    Path("mailed").write_text(text, encoding="utf-16", newline="\r\n")
    run("keygrove", "check", "mailed", "--trust", "factory.pub")


def test_on_a_server_the_report_names_the_audit_record():
    run("keygroved", "init", "config")
    run("keygroved", "add-caller", "alice", "--config", "config", "--out", "alice")
    address = f"127.0.0.1:{free_port()}"
    flags = ("--server", address, "--identity", "alice", "--issuer", "factory.key", "--count", 2)
    with serving(Path("config"), address):
        run("keygrove", *GEN, *flags, "--report", "report")
    request, *keys, _ = json_lines(Path("report").read_text())
    assert (request["server"], len(keys)) == (address, 2)
    audit = "".join(file.read_text() for file in Path("config/state/audit").glob("*.jsonl"))
    for key in keys:
        run("keygroved", "audit", "verify", "--config", "config", "--head", key["audit_record"])
        digest = key["audit_record"].partition(":")[2]
        assert any(digest in line and key["fingerprint"] in line for line in audit.splitlines())
    run("keygrove", "check", "report", "--trust", "factory.pub")


def test_a_resumed_run_reports_the_keys_of_the_interrupted_one_too():
    run("keygroved", "init", "config")
    run("keygroved", "add-caller", "alice", "--config", "config", "--out", "alice")
    address = f"127.0.0.1:{free_port()}"
    words = ["keygrove", "gen", "--profile", "mbedtls", "-o", "keys", "-n", "24", "--threads", "1"]
    words += ["--server", address, "--identity", "alice", "--report", "report"]
    with serving(Path("config"), address), Path("/dev/full").open("w") as full:
        # It stops at the first keys, since it cannot print them.
        assert subprocess.run(words, stdout=full).returncode == 5
        earlier = len(list(Path("keys").glob("*.pub")))
        assert 0 < earlier < 24 and not Path("report").exists()
        run("keygrove", "gen", "--profile", "mbedtls", "-o", "other")
        Path("other/key-000000.pub").replace("keys/key-000000.pub")
        run(*words)
    keys = json_lines(Path("report").read_text())[1:-1]
    assert [key["name"] for key in keys if key["audit_record"]] == [
        f"key-{n:06}" for n in range(24)
    ]
    for key in (keys[0], keys[-1]):
        described = record("inspect", f"keys/{key['name']}.key")
        assert all(key[field] == described[field] for field in ("public_key", "fingerprint"))


def test_a_changed_or_unsigned_report_fails_its_check():
    run("keygrove", *GEN, "--issuer", "factory.key", "--report", "report")
    run("keygrove", "issuer", "--out", "other")
    refused("another key", "check", "report", "--trust", "other.pub", code=1)
    *lines, last = Path("report").read_text().splitlines(keepends=True)
    forged = "".join(lines).replace('"sample"', '"full"')
    seal = {**json.loads(last), "sha256": hashlib.sha256(forged.encode()).hexdigest()}
    for text, cause in [
        (forged + last, "changed"),
        ("".join(lines), "cut short"),
        (forged + json.dumps(seal, separators=(",", ":")), "signature is invalid"),
    ]:
        Path("changed").write_text(text)
        refused(cause, "check", "changed", code=1)
    run("keygrove", *GEN, "--first-number", 1, "--report", "unsigned")
    refused("--trust-anyone", "check", "unsigned")
    unchecked = record("check", "unsigned", "--trust-anyone")
    assert unchecked == {"keys": 1, "issuer": "", "trusted": False}
    refused("no one has signed", "check", "unsigned", "--trust", "factory.pub", code=1)


def test_a_report_that_cannot_be_written_stops_gen_before_any_key():
    refused("holds something else", *GEN, "--report", "factory.key")
    refused("missing", *GEN, "--report", "missing/report")
    refused("like a key's", *GEN, "--report", "keys/key-000000.pub")
    refused("dry run", *GEN, "--report", "report", "--dry-run")
    assert not Path("keys").exists()


def test_a_key_whose_report_found_no_room_gets_it_from_the_same_command():
    words = (*GEN, "--issuer", "factory.key", "--report", "report")
    limited = ["bash", "-c", 'ulimit -f 8; exec keygrove "$@"', "-", *words]
    done = subprocess.run(limited, capture_output=True, text=True)
    assert (done.returncode, "same command again" in done.stderr) == (5, True), done
    assert Path("keys/key-000000.key").exists() and not Path("report").exists()
    shutil.copytree("keys", "copy")
    refused("a copy of an unfinished request", *words[:4], "copy", *words[5:])
    run("keygrove", *words)
    (key,) = json_lines(Path("report").read_text())[1:-1]
    assert key["public_key"] == record("inspect", "keys/key-000000.key")["public_key"]
    assert names_in("keys") == ["key-000000.key", "key-000000.pub"]


def test_a_key_whose_line_could_not_be_printed_has_its_report():
    with Path("/dev/full").open("w") as full:
        words = ["keygrove", *GEN, "--issuer", "factory.key", "--report", "report"]
        assert subprocess.run(words, stdout=full).returncode == 5
    assert record("check", "report")["keys"] == 1


def test_a_report_says_bound_only_if_every_sector_is():
    run("keygrove", "recipient", "--out", "vault")
    spare = ("--sectors", 2, "--recipient", "self", "vault.pub")
    for number, (flags, is_bound) in enumerate([((), True), (spare, False)]):
        flags += ("--first-number", number, "--state-dir", "marks", "--report", f"report{number}")
        run("keygrove", *GEN, *flags)
        assert json_lines(Path(f"report{number}").read_text())[0]["bound"] == is_bound


def test_check_fails_if_another_public_key_lies_beside_the_report():
    run("keygrove", *GEN, "--issuer", "factory.key", "--report", "keys/report")
    run("keygrove", "check", "keys/report")
    run("keygrove", "gen", "-p", SMALL, "-o", "other")
    Path("other/key-000000.pub").replace("keys/key-000000.pub")
    refused("not the public key that the report names", "check", "keys/report", code=1)


def test_a_stored_report_still_checks():
    fixtures = CHECKOUT / "tests/fixtures"
    assert record("check", fixtures / "v1-report.jsonl", "--trust", fixtures / "issuer.pub")["keys"]
