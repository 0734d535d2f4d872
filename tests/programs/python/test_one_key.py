"""keygrove.signing does with one key what the command does, and each takes the other's files."""

import json
import shutil
from pathlib import Path

import pytest
from conftest import SMALL, run
from installed import installed_lib, next_index

from keygrove import InvalidRequestError, signing

MBED_TLS = "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W8"


@pytest.fixture(autouse=True)
def with_library(tmp_path, monkeypatch):
    monkeypatch.setenv("KEYGROVE_LIBRARY", str(installed_lib() / "libkeygrove.so.1"))
    monkeypatch.chdir(tmp_path)


def names_here():
    return sorted(path.name for path in Path().iterdir())


def record(*words):
    return json.loads(run("keygrove", *words, "--json"))


def test_a_profile_chooses_the_set_the_form_and_the_format():
    public_key = signing.generate(None, "a.key", profile="mbedtls", verify="sample")
    assert (public_key.params, len(public_key.export())) == (MBED_TLS, 56)
    assert record("inspect", "a.key")["profile"] == "mbedtls"
    with pytest.raises(InvalidRequestError, match="takes only"):
        signing.generate(SMALL, "b.key", profile="mbedtls")
    signing.generate("LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4", "b.key", profile="wolfboot")
    assert record("inspect", "b.key")["format"] == "wolfboot"


def test_a_format_with_two_files_gets_both():
    signing.generate("LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4", "a.prv", format="hash-sigs")
    assert names_here() == ["a.aux", "a.prv"]


def test_the_command_opens_sectors_that_the_module_has_sealed():
    signing.generate_recipient("vault", passphrase="v")
    signing.generate_issuer("own", passphrase="i")
    sealing = {"issuer": "own.key", "issuer_passphrase": "i", "recipients": [None, "vault.pub"]}
    public_key = signing.generate(SMALL, "a.key", sectors=2, passphrase="p", **sealing)
    origin = signing.check_sealed("a.sector-1.key.sealed")
    assert (origin.holders, origin.portable, origin.public_key) == (2, False, public_key.export())
    Path("v").write_text("v\n")
    flags = ("--key", "vault.key", "--key-passphrase-file", "v")
    assert record("unseal", "--in", "a.sector-1.key.sealed", *flags)["issuer"] == origin.issuer
    for path, passphrase, first in (("a.sector-0.key", "p", 0), ("a.sector-1.key", None, 16)):
        with signing.Signer(path, passphrase=passphrase) as signer:
            assert (signer.next_index, signer.remaining) == (first, 16)
            public_key.verify(signer.sign(b"m"), b"m")


@pytest.fixture
def sealed(monkeypatch, tmp_path):
    """By the command, in another account."""
    with monkeypatch.context() as other:
        other.setenv("KEYGROVE_STATE_DIR", str(tmp_path / "other-account"))
        run("keygrove", "issuer", "--out", "factory")
        run("keygrove", "recipient", "--out", "vault")
        flags = ("--recipient", "vault.pub", "--issuer", "factory.key")
        run("keygrove", "gen", "--params", SMALL, "--out", ".", *flags)
    return "key-000000.key.sealed"


def test_the_module_opens_a_sealed_key_once_and_a_copy_of_that_does_not_sign(sealed):
    signing.unseal(sealed, "vault.key", trust="factory.pub", dry_run=True)
    assert not Path("key-000000.key").exists()
    origin = signing.unseal(sealed, "vault.key", trust="factory.pub", passphrase="p")
    assert origin.public_key == Path("key-000000.pub").read_bytes()
    with pytest.raises(signing.UnsafeStateError, match="opened already"):
        signing.unseal(f"{sealed}.opened", "vault.key", "again.key", trust="factory.pub")
    shutil.copy("key-000000.key", "copy.key")
    with pytest.raises(signing.UnsafeStateError, match="copy"):
        signing.Signer("copy.key", passphrase="p")
    with signing.Signer("key-000000.key", passphrase="p") as signer:
        signing.PublicKey.decode(origin.public_key).verify(signer.sign(b"m"), b"m")


@pytest.mark.parametrize(("leftover", "stays"), [("keep", True), ("remove", False)])
def test_a_sealed_file_can_be_kept_or_removed(sealed, leftover, stays):
    signing.unseal(sealed, "vault.key", "a.key", trust_anyone=True, leftover=leftover)
    assert [path.name for path in Path().glob("*.sealed*")] == [sealed] * stays
    assert next_index("a.key") == 0


def test_a_sealed_key_needs_a_trusted_issuer_by_default(sealed, monkeypatch):
    signing.generate_issuer("own")
    signing.generate(SMALL, "unsigned.key", recipients="vault.pub")
    changed = bytearray(Path(sealed).read_bytes())
    changed[1400] ^= 1
    Path("changed.key.sealed").write_bytes(changed)
    for file, trust in (
        (sealed, None),
        (sealed, "own.pub"),
        ("unsigned.key.sealed", None),
        ("changed.key.sealed", "factory.pub"),
    ):
        with pytest.raises(signing.UntrustedError):
            signing.check_sealed(file, trust=trust)
        with pytest.raises(signing.UntrustedError):
            signing.unseal(file, "vault.key", "a.key", trust=trust)
    assert not Path("a.key").exists()

    issuer = signing.check_sealed(sealed, trust=["own.pub", Path("factory.pub")]).issuer
    assert len(issuer) == 64 and signing.check_sealed(sealed, trust_anyone=True).issuer == ""
    Path("identity").mkdir()
    shutil.copy("factory.pub", "identity/issuer.pub")
    assert signing.check_sealed(sealed, identity="identity").issuer == issuer
    monkeypatch.setenv("KEYGROVE_TRUST", "factory.pub")
    assert signing.check_sealed(sealed).issuer == issuer


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"recipients": []}, "count of zero"),
        ({"recipients": [None]}, "is null"),
        ({"recipients": ["vault.pub"] * 2}, "one for each sector"),
        ({"recipients": "vault.pub", "passphrase": "p"}, "when it is opened"),
        ({"recipients": "factory.pub"}, "ML-KEM"),
        ({"issuer": "factory.key"}, "name a recipient"),
        ({"sectors": 33}, "1 to 32 sectors"),
        ({"sectors": 2}, "never overwritten"),
        ({"verify": "twice"}, "neither"),
    ],
)
def test_a_request_that_cannot_be_met_writes_nothing(sealed, options, fault):
    Path("a.sector-1.key").touch()
    before = names_here()
    with pytest.raises(InvalidRequestError, match=fault):
        signing.generate(SMALL, "a.key", **options)
    assert names_here() == before


def test_a_key_advances_only_forward_and_to_its_end_only_if_asked():
    public_key = signing.generate(SMALL, "a.key")
    with signing.Signer("a.key") as signer:
        signer.advance(20)
        assert next_index("a.key") == signer.next_index == 20
        public_key.verify(signer.sign(b"m"), b"m")
        for index, fault in ((20, "only forward"), (32, "give_up_all"), (None, "no mark")):
            with pytest.raises(InvalidRequestError, match=fault):
                signer.advance(index)
        with pytest.raises(InvalidRequestError, match="needs a mark"):
            signer.advance(25, bind=True)
        assert signer.next_index == 21
        signer.advance(32, give_up_all=True)
        assert signer.remaining == 0


def test_a_key_is_bound_and_an_old_copy_of_it_advances_to_the_mark():
    signing.generate(SMALL, "a.key")
    with signing.Signer("a.key", state_dir="marks") as signer:
        signer.advance(bind=True)
        shutil.copy("a.key", "old.key")
        signer.advance(9)
    with signing.Signer("old.key", state_dir="marks") as signer:
        with pytest.raises(signing.UnsafeStateError, match="advance this one to 9"):
            signer.sign(b"m")
        signer.advance()
        assert signer.sign(b"m")[4:8] == (9).to_bytes(4, "big")


def test_an_index_may_have_over_64_bits():
    signing.generate(",".join(["LMS_SHA256_M24_H10/LMOTS_SHA256_N24_W2"] * 7), "a.key")
    with signing.Signer("a.key") as signer:
        signer.advance(2**69 + 1)
        assert signer.next_index == next_index("a.key") == 2**69 + 1
