"""`keygrove import`: another tool's key signs on from its index, and exists only once."""

import base64
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import CHECKOUT, SMALL, json_lines, peer_program, run
from factory_support import H5W4, attempt, lms, names_in, record, refused, shared

HSS = lms(5, 4, levels=3)
XMSS, XMSSMT = "XMSS-SHA2_10_256", "XMSSMT-SHA2_20/4_256"
SOURCE, PUB = "keys/key-000000.key", "keys/key-000000.pub"
IMPORT = ("import", "--in", SOURCE, "--out", "own.key")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def messages(first, end):
    for index in range(first, end):
        Path(f"m{index}").write_text(f"release {index}")
    return [f"m{index}" for index in range(first, end)]


def indexes_signed(key, public_key, count):
    names = messages(0, count)
    for name in names:
        Path(f"{name}.sig").unlink(missing_ok=True)
    run("keygrove", "sign", "--key", key, *names)
    report = run("keygrove", "verify", "--pub", public_key, "--json", *names)
    return [int(line["index"]) for line in json_lines(report)]


def make(key_format="wolfssl", params=H5W4, index=0):
    """With an index, the format must start with one of eight bytes."""
    run("keygrove", "gen", "--params", params, "--format", key_format, "--out", "keys")
    if index:
        Path(SOURCE).write_bytes(index.to_bytes(8) + Path(SOURCE).read_bytes()[8:])


@pytest.mark.parametrize(
    ("peer", "params", "count"),
    [
        ("wolfssl", lms(5, 4, family="SHAKE", n=24), 7),
        ("wolfssl", HSS, 37),
        ("wolfssl", "XMSS-SHA2_10_192", 5),
        ("wolfssl", XMSSMT, 33),
        ("wolfssl-state", lms(10, 2), 100),
        ("botan", H5W4, 3),
        ("botan", f"{lms(5, 2)},{lms(5, 4)}", 33),
        ("botan", "XMSS-SHA2_10_192", 1),
        ("bouncycastle", lms(5, 2, family="SHAKE", n=24), 9),
        ("bouncycastle", HSS, 32),
        ("bouncycastle", HSS, 45),
        ("bouncycastle", lms(5, 4, levels=2, n=24), 3),
        ("bouncycastle", XMSS, 4),
        ("bouncycastle", XMSSMT, 40),
    ],
)
def test_a_key_that_a_peer_made_and_signed_with_signs_on(peer, params, count):
    run(peer_program(peer), "generate", params, "theirs", *messages(0, count))
    shutil.copy("theirs", "twin")
    # The public key lies beside the private one.
    imported = record("import", "--in", "theirs", "--out", "own.key")
    assert (imported["params"], imported["next_index"]) == (params, str(count))
    assert not list(Path().glob("theirs*ing")) and not Path("theirs").exists()
    # The very signature that the peer would make next, so no upper leaf signs a second value.
    run(peer_program(peer), "sign", params, "twin", "m0")
    theirs = Path("m0.sig").read_bytes()
    more = 10 if params.count("/") < 2 and params != XMSSMT else 40
    assert indexes_signed("own.key", "own.key", more) == list(range(count, count + more))
    assert Path("m0.sig").read_bytes() == theirs
    run(peer_program(peer), "verify", params, public_key_for(peer), f"m{more - 1}")


def public_key_for(peer):
    if peer != "botan":
        return "theirs.pub"
    run("keygrove", "pub", "--in", "theirs.pub", "--to", "raw", "--out", "raw.pub")
    return "raw.pub"


@pytest.mark.parametrize(
    ("key_format", "params", "profile"),
    [
        ("hash-sigs", f"{lms(5, 2)},{lms(5, 8)}", ""),
        ("wolfboot", lms(5, 8, levels=2), "wolfboot"),
        ("wolfboot", XMSS, "wolfboot"),
        ("xmss-reference", XMSSMT, ""),
        ("xmss-reference-fast", "XMSS-SHAKE256_10_192", ""),
    ],
)
def test_every_other_format_that_gen_writes_comes_back(key_format, params, profile):
    make(key_format, params)
    (source,) = [*Path("keys").glob("*.key"), *Path("keys").glob("*.prv")]
    imported = record("import", "--in", source, "--out", "own.key", "--to", 30)
    assert (imported["format"], imported["profile"]) == (key_format, profile)
    assert imported["public_key"] == Path(PUB).read_bytes().hex()
    assert indexes_signed("own.key", PUB, 4) == [30, 31, 32, 33]


@pytest.mark.parametrize("tool", ["hash-sigs", "xmss-reference"])
def test_the_reference_programs_own_keys_give_their_own_signatures(tool, monkeypatch):
    folder = shared(f"samples/{tool}")
    lines = json_lines((folder / "index.jsonl").read_text())
    for line in lines:
        source = line.get("key") or line["prv"]
        for name in (source, line["pub"]):
            shutil.copyfile(folder / name, name)
        # The samples share their seeds, which one account would refuse.
        monkeypatch.setenv("KEYGROVE_STATE_DIR", f"account-{source}")
        flags = ("--pub", line["pub"], "--to", line["signature_index"])
        run("keygrove", "import", "--in", source, "--out", f"{source}.own", *flags)
        signing = ("--in", folder / line["message"], "--out", f"{source}.sig")
        run("keygrove", "sign", "--key", f"{source}.own", *signing)
        assert Path(f"{source}.sig").read_bytes() == (folder / line["signature"]).read_bytes()
    assert lines


PYHSSLMS = """
import sys, pyhsslms
levels, count = map(int, sys.argv[1:])
types = dict(lms_type=pyhsslms.lms_sha256_m24_h5, lmots_type=pyhsslms.lmots_sha256_n24_w2)
key = pyhsslms.HssPrivateKey(levels, **types) if levels else pyhsslms.LmsPrivateKey(**types)
for _ in range(count):
    key.sign(b"earlier")
open("theirs.prv", "wb").write(key.serialize())
open("theirs.pub", "wb").write(key.publicKey().serialize())
"""


@pytest.mark.parametrize(("levels", "count", "index"), [(0, 3, 3), (1, 5, 5), (2, 33, 64)])
def test_pyhsslms_goes_on_past_every_leaf_that_it_has_used(levels, count, index):
    run(peer_program("spsdk/bin/python"), "-c", PYHSSLMS, levels, count)
    assert record("inspect", "theirs.prv")["next_index"] == str(index)
    done = attempt("import", "--in", "theirs.prv", "--out", "own.key")
    assert (done.returncode, "new ones" in done.stderr) == (0, levels > 1)
    assert indexes_signed("own.key", "theirs.pub", 2) == [index, index + 1]
    assert record("inspect", "own.key")["profile"] == ("" if levels else "spsdk")


def test_bouncy_castles_lower_trees_are_left_if_ours_would_be_signed_otherwise():
    make("bouncycastle", lms(5, 4, levels=2))
    content = bytearray(Path(SOURCE).read_bytes())
    content[-1000] ^= 1  # In the top tree's signature of the one below.
    Path(SOURCE).write_bytes(content)
    assert record(*IMPORT)["next_index"] == "32"
    assert indexes_signed("own.key", PUB, 1) == [32]


def caliptra_key(wrapped):
    """Both type codes, I and SEED, from a key in wolfSSL's format."""
    make(params=SMALL)
    core, public_key = Path(SOURCE).read_bytes(), Path(PUB).read_bytes()[4:]
    key = public_key[:24] + core[16:40]
    pkcs8 = bytes.fromhex("3044020100300d060b2a864886f70d01091003110430") + key
    Path(SOURCE).write_bytes(pkcs8 if wrapped else key)
    Path(PUB).write_bytes(public_key)


@pytest.mark.parametrize("wrapped", [True, False], ids=["pkcs8", "raw"])
def test_a_file_without_an_index_needs_one(wrapped):
    caliptra_key(wrapped)
    refused("give --to", *IMPORT, code=2)
    assert record(*IMPORT, "--to", 6)["format"] == "caliptra"
    assert indexes_signed("own.key", PUB, 1) == [6]


def test_inspect_tells_caliptras_key_and_neither_a_seed_nor_an_index():
    caliptra_key(wrapped=True)
    assert record("inspect", SOURCE) == {"kind": "private", "params": SMALL, "format": "caliptra"}


def test_another_root_is_refused_with_its_reason_and_changes_nothing():
    caliptra_key(wrapped=True)
    before = Path(SOURCE).read_bytes()
    Path(PUB).write_bytes(Path(PUB).read_bytes()[:-1] + bytes([Path(PUB).read_bytes()[-1] ^ 1]))
    refused("zeros for every one-time key but one", *IMPORT, "--to", 6)
    assert (Path(SOURCE).read_bytes(), names_in(".")) == (before, ["keys"])


def test_a_derivation_that_keygrove_lacks_is_named():
    make(params=H5W4)
    core = Path(SOURCE).read_bytes()
    Path(SOURCE).write_bytes(core[:48])
    refused("before June 2019", *IMPORT)
    Path(SOURCE).write_bytes(core[:16] + bytes(32) + core[48:])
    refused("derives one-time keys in a way that Keygrove lacks", *IMPORT)


def test_slips_are_refused_and_change_nothing():
    make(index=7)
    run("keygrove", "gen", "--params", H5W4, "--out", "other")
    run("keygrove", "gen", "-p", "SLH-DSA-SHA2-128f", "--format", "pkcs8", "--out", "stateless")
    before = Path(SOURCE).read_bytes()
    refused("reached index 7", *IMPORT, "--to", 6)
    refused("no signatures left", *IMPORT, "--to", 32, code=4)
    refused("another key's", *IMPORT, "--pub", "other/key-000000.pub")
    refused("takes only", *IMPORT, "--profile", "caliptra")
    refused("never overwritten", "import", "--in", SOURCE, "--out", SOURCE)
    refused("no unencrypted private key", "import", "--in", PUB, "--out", "own.key")
    refused("format already", "import", "--in", "other/key-000000.key", "--out", "own.key")
    refused("signs as it is", "import", "--in", "stateless/key-000000.key", "--out", "own.key")
    assert record(*IMPORT, "--dry-run")["next_index"] == "7"
    Path(PUB).rename("elsewhere")
    refused("with --pub", *IMPORT)
    assert (Path(SOURCE).read_bytes(), Path("own.key").exists()) == (before, False)
    assert record(*IMPORT, "--pub", "elsewhere")["remaining"] == "25"


def test_pem_is_taken_unless_other_blocks_would_be_erased_with_it():
    make("botan")
    body = base64.encodebytes(Path(SOURCE).read_bytes()).decode()
    pem = f"-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\n"
    Path(SOURCE).write_text(pem + run("keygrove", "pub", "--in", PUB, "--to", "pem"))
    refused("several PEM blocks", *IMPORT)
    Path(SOURCE).write_text(pem, encoding="utf-16", newline="\r\n")
    run("keygrove", *IMPORT)


def test_a_backup_of_the_source_repeats_no_index():
    make(index=3)
    shutil.copy(SOURCE, "old")
    Path(SOURCE).write_bytes((5).to_bytes(8) + Path(SOURCE).read_bytes()[8:])
    shutil.copy(SOURCE, "same")
    run("keygrove", *IMPORT)
    refused("reached index 5", "import", "--in", "old", "--pub", PUB, "--out", "old.key")
    run("keygrove", "import", "--in", "same", "--pub", PUB, "--out", "same.key")
    shutil.copy("own.key", "copy.key")
    assert indexes_signed("own.key", PUB, 1) == [5]
    refused("older copy", "sign", "--key", "same.key", "--in", "m0", "--out", "again")
    refused("adopt", "sign", "--key", "copy.key", "--in", "m0", "--out", "again")


def test_a_key_that_this_account_gave_to_another_tool_may_come_back():
    Path("seeds").write_text("ab" * 48)
    run("keygrove", "gen", "-p", H5W4, "--format", "botan", "--seed-file", "seeds", "-o", "keys")
    run("keygrove", *IMPORT, "--to", 2)
    assert indexes_signed("own.key", PUB, 1) == [2]


def test_the_chosen_protection_holds_and_the_open_seeds_are_overwritten():
    make()
    Path("passphrase").write_text("correct horse\n")
    flags = ("--passphrase-file", "passphrase", "--state-dir", "marks")
    with Path(SOURCE).open("rb") as old:
        run("keygrove", *IMPORT, *flags)
        assert old.read() == bytes(64)
    described = record("inspect", "own.key")
    assert (described["passphrase"], described["bound"]) == (True, True)
    run("keygrove", "sign", "--key", "own.key", *flags, PUB)


@pytest.mark.parametrize("was_written", [False, True])
def test_the_same_command_finishes_a_run_that_was_killed(was_written):
    make(index=4)
    content = Path(SOURCE).read_bytes()
    if was_written:
        run("keygrove", *IMPORT)
        assert indexes_signed("own.key", PUB, 1) == [4]
    Path(SOURCE).unlink(missing_ok=True)
    Path(f"{SOURCE}.importing").write_bytes(content)
    run("keygrove", *IMPORT)
    assert names_in("keys") == ["key-000000.pub"]
    assert indexes_signed("own.key", PUB, 1) == [4 + was_written]


def test_a_tool_that_signs_meanwhile_keeps_its_key():
    make(index=4)
    public_key = Path(PUB).read_bytes()
    words = ["keygrove", *IMPORT, "--pub", "pipe"]
    run("mkfifo", "pipe")
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as command:
        # The command has read the private key by the time it opens the public one.
        with Path("pipe").open("wb") as pipe:
            Path(SOURCE).write_bytes((5).to_bytes(8) + Path(SOURCE).read_bytes()[8:])
            pipe.write(public_key)
        assert "stop the tool" in command.communicate()[1]
    assert record(*IMPORT)["next_index"] == "5"


def test_the_version_7_key_with_leaf_seeds_signs_on_and_moves():
    fixtures = CHECKOUT / "tests/fixtures"
    shutil.copy(fixtures / "v7-leaf-seeds.key", "copy.key")
    run("keygrove", "adopt", "copy.key", "--to", 31)
    run("keygrove", "move", "copy.key", "--out", "own.key")
    assert indexes_signed("own.key", fixtures / "v7-leaf-seeds.pub", 2) == [31, 32]
    run("keygrove", "advance", "--key", "own.key", "--to", 40000)
    run("keygrove", "cert", "--key", "own.key", "--out", "root.pem")
    assert indexes_signed("own.key", "root.pem", 1) == [40001]
    run("keygrove", "sign", "--key", "own.key", "--profile", "wolfboot", "m0")
