"""The experimental schemes, as users meet them. Nobody gets one without asking."""

import random
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from conftest import CHECKOUT, json_lines, peer_program, run, without_owner
from factory_support import record, refused
from installed import installed_lib
from site_of_callers import Site, attempt

import keygrove
from keygrove import signing

FIXTURES = CHECKOUT / "tests/fixtures"
WOTS_BR, WOTS_C = "XMSS-BR-SHA2_10_256", "XMSS-C560-SHA2_10_256"
GMSS, K2SN = "GMSS-SHA2_H4W3,H4W2", "K2SN-MSS_H6"
HARAKA = "SPHINCS+-Haraka-128f"
STATEFUL = [WOTS_BR, WOTS_C, GMSS, K2SN]
KEY, PUB = "keys/key-000000.key", "keys/key-000000.pub"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def gen(params, *flags):
    return run("keygrove", "gen", "--experimental", "--params", params, "--out", "keys", *flags)


def messages(*numbers):
    for number in numbers:
        Path(f"m{number}").write_text(f"firmware {number}")
    return [f"m{number}" for number in numbers]


def verified_indexes(params, public_key, names):
    report = run("keygrove", "verify", "--params", params, "--pub", public_key, *names)
    return [int(line.split()[-1]) for line in report.splitlines()]


@pytest.mark.parametrize("params", [*STATEFUL, HARAKA])
def test_a_key_needs_the_flag_and_fits_nothing_standard(params, monkeypatch):
    refused("add --experimental", "gen", "--params", params, "--out", "keys")
    flags = ("--experimental", "--params", params, "--out", "keys")
    for key_format in ("bouncycastle", "pkcs8"):
        refused("only", "gen", *flags, "--format", key_format)
    assert not Path("keys").exists()
    gen(params)
    run("keygrove", "sign", "--key", KEY, *messages(0))
    run("keygrove", "verify", "--params", params, "--pub", PUB, "m0")
    assert record("inspect", KEY)["params"] == params

    before = Path(KEY).read_bytes()
    refused("is experimental", "cert", "--key", KEY, "--out", "root.crt")
    refused("is experimental", "pub", "--in", KEY, "--to", "pem")
    monkeypatch.setenv("KEYGROVE_LIBRARY", str(installed_lib() / "libkeygrove.so.1"))
    for call in (
        lambda: signing.Signer(KEY),
        lambda: signing.PublicKey.read(KEY),
        lambda: signing.generate(params, "other.key"),
    ):
        with pytest.raises(keygrove.InvalidRequestError, match="is experimental"):
            call()
    assert Path(KEY).read_bytes() == before


@pytest.mark.parametrize("params", [GMSS, K2SN, HARAKA])
def test_a_raw_key_that_does_not_tell_its_set_asks_for_it(params):
    gen(params)
    run("keygrove", "sign", "--key", KEY, *messages(0))
    refused("--params", "verify", "--pub", PUB, "m0")
    standard = ("--params", "SLH-DSA-SHA2-128f")
    assert attempt("keygrove", "verify", "--pub", PUB, *standard, "m0").returncode in (1, 2)
    refused("not of SLH-DSA", "verify", "--pub", KEY, *standard, "m0")


def test_gen_says_that_k2sn_must_protect_nothing():
    done = attempt("keygrove", "gen", "--experimental", "--params", K2SN, "--out", "keys")
    assert done.returncode == 0
    assert "Do not protect anything with it" in done.stderr


def test_gen_refuses_a_sum_that_would_take_hours_and_sectors_of_gmss():
    flags = ("gen", "--experimental", "--out", "keys", "--params")
    refused("trials for each signature", *flags, "XMSS-C720-SHA2_10_256")
    refused("has no sectors", *flags, GMSS, "--sectors", 2)


def test_params_lists_them_only_on_request():
    standard = json_lines(run("keygrove", "params", "--json"))
    listed = json_lines(run("keygrove", "params", "--json", "--experimental"))
    assert [row for row in listed if not row["experimental"]] == standard
    schemes = {row["scheme"] for row in listed if row["experimental"]}
    assert schemes == {"xmss-br", "xmss-c", "mss", "gmss", "sphincs+", "k2sn-mss"}


def test_a_fleet_needs_the_flag_too(recipient):
    Path("list.csv").write_text(f'device_id,params\na,"{GMSS}"\nb,{K2SN}\n')
    words = ("provision", "--devices", "list.csv", "--out", "fleet")
    refused("add --experimental", *words)
    assert not Path("fleet").exists()
    run("keygrove", *words, "--experimental", "--recipient", recipient)
    run("keygrove", "check", "fleet", "--trust-anyone")
    rows = json_lines(Path("fleet/manifest.jsonl").read_text())
    assert [row["params"] for row in rows if "device_id" in row] == [GMSS, K2SN]


def test_a_server_makes_them_only_where_its_policy_says_experimental(tmp_path, recipient):
    site = Site(tmp_path, "alice", "bob", "carol")
    site.edit_policy('[callers."bob"]', '[callers."bob"]\nexperimental = true')
    site.edit_policy('[callers."carol"]', '[callers."carol"]\nexperimental = true')
    before, _, after = (site.config / "policy.toml").read_text().rpartition('params = ["*"]')
    (site.config / "policy.toml").write_text(f'{before}params = ["GMSS-SHA2_H4W3,*"]{after}')
    words = ("gen", "--experimental", "--params")
    with site.serving(), site.client("alice") as alice:
        refused("experimental = true", *words, GMSS, "-o", "a", *site.flags("alice"), code=3)
        with pytest.raises(keygrove.KeygroveError, match="experimental = true"):
            alice.submit(keygrove.KeySpec(WOTS_BR, [recipient]), "asked")
        assert not any(each.experimental for each in alice.list_parameter_sets())
        assert any(each.experimental for each in alice.list_parameter_sets(experimental=True))
        run("keygrove", *words, GMSS, "-o", "c", *site.flags("carol"))
        refused("does not allow", *words, K2SN, "-o", "d", *site.flags("carol"), code=3)
        for number, params in enumerate([*STATEFUL, HARAKA]):
            run("keygrove", *words, params, "-o", number, *site.flags("bob"))
            run("keygrove", "sign", "--key", f"{number}/key-000000.key", *messages(number))
            public_key = f"{number}/key-000000.pub"
            run("keygrove", "verify", "--params", params, "--pub", public_key, f"m{number}")


@pytest.mark.parametrize("params", STATEFUL)
def test_a_whole_life_under_kills_uses_no_index_twice(params):
    gen(params, "--state-dir", "marks")
    total = int(record("inspect", KEY)["remaining"])
    chance, names, kills, duration = random.Random(1), [], 0, None
    while left := int(record("inspect", KEY)["remaining"]):
        batch = messages(*range(len(names), len(names) + min(left, total // 16)))
        names += batch
        words = ["keygrove", "sign", "--key", KEY, "--state-dir", "marks", *batch]
        start = time.monotonic()
        with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
            try:
                assert child.wait(duration and chance.uniform(0, 1.5 * duration)) == 0
                duration = time.monotonic() - start
            except subprocess.TimeoutExpired:
                child.kill()
                kills += 1
                duration *= 1.1
    signed = [name for name in names if Path(f"{name}.sig").exists()]
    indexes = verified_indexes(params, PUB, signed)
    assert indexes == sorted(set(indexes))
    assert kills > 0
    # A kill costs the rest of its batch at most, and GMSS, which reserves nothing, one index.
    assert len(indexes) >= total - kills * (1 if params == GMSS else total // 16)
    refused("no signatures left", "sign", "-k", KEY, "--state-dir=marks", "m0", code=4)


def test_a_gmss_key_under_a_passphrase_locks_its_new_states():
    Path("secret").write_text("words\n")
    gen(GMSS, "--passphrase-file", "secret")
    flags = ("--key", KEY, "--passphrase-file", "secret")
    run("keygrove", "sign", *flags, *messages(0, 1))
    run("keygrove", "advance", *flags, "--to", 47)
    run("keygrove", "sign", *flags, *messages(2, 3))
    assert verified_indexes(GMSS, PUB, ["m0", "m1", "m2", "m3"]) == [0, 1, 47, 48]
    assert without_owner(Path(KEY).read_bytes())[12:16] == bytes(4), "the frame has open seeds"


def test_wots_br_takes_its_trials_on_any_threads_and_a_message_of_any_size(monkeypatch):
    gen(WOTS_BR, "--portable")
    shutil.copy(KEY, "copy.key")
    Path("large").write_bytes(bytes(17 << 20))
    run("keygrove", "sign", "--key", KEY, "--fast-verify", 100_000, "large")
    run("keygrove", "verify", "--pub", PUB, "large")
    on_all = Path("large.sig").read_bytes()
    assert 0 < int.from_bytes(on_all[36:44], "big") < 100_000
    monkeypatch.setenv("KEYGROVE_STATE_DIR", "another-account")
    run("keygrove", "sign", "--key", "copy.key", "--fast-verify", 100_000, "--threads", 1, "large")
    assert Path("large.sig").read_bytes() == on_all


@pytest.mark.parametrize(
    ("params", "start"),
    [("MSS-SHA2_H6W8", 0), ("GMSS-SHA2_H4W9,H5W3", 20), ("GMSS-SHA2_H4W4,H4W2,H4W4", 230)],
)
def test_bouncy_castle_verifies_gmss_across_tree_boundaries(params, start):
    verify = (peer_program("bouncycastle-gmss"), "verify", params, PUB)
    gen(params)
    run("keygrove", "advance", "--key", KEY, "--to", start)
    names = messages(*range(64))
    run("keygrove", "sign", "--key", KEY, *names)
    run(*verify, *names)
    Path(names[-1]).write_text("another")
    assert attempt(*verify, names[-1]).returncode == 1


@pytest.mark.parametrize(
    ("name", "params", "index"),
    [("v4-gmss", "GMSS-SHA2_H6W2,H4W2", 29), ("v1-k2sn", K2SN, 3), ("v1-xmss-c", WOTS_C, 3)],
)
def test_a_stored_key_still_signs(name, params, index):
    shutil.copyfile(FIXTURES / f"{name}.key", "old.key")
    Path("old.key").chmod(0o600)
    names = messages(*range(20))
    run("keygrove", "sign", "--key", "old.key", *names)
    assert verified_indexes(params, FIXTURES / f"{name}.pub", names) == [*range(index, index + 20)]
