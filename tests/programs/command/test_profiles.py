"""A key's bytes are what its verifier takes."""

import hashlib
from pathlib import Path

import pytest
from conftest import SMALL, run
from factory_support import attempt, record, refused
from installed import OpenSsl, installed_lib, next_index

from keygrove import InvalidRequestError, signing

KEY = "keys/key-000000.key"
DIGEST = hashlib.sha384(b"header")


@pytest.fixture(autouse=True)
def with_library(tmp_path, monkeypatch):
    monkeypatch.setenv("KEYGROVE_LIBRARY", str(installed_lib() / "libkeygrove.so.1"))
    monkeypatch.chdir(tmp_path)
    Path("digest").write_bytes(DIGEST.digest())
    Path("hex").write_text(DIGEST.hexdigest() + "\n")


def test_a_message_that_caliptra_would_reject_spends_no_index_in_any_interface():
    run("keygrove", "gen", "--profile", "caliptra", "--out", "keys")
    refused("--any-message", "sign", "--key", KEY, "digest", "hex")
    with signing.Signer(KEY) as signer, pytest.raises(InvalidRequestError, match="97 bytes"):
        signer.sign(Path("hex").read_bytes())
    through_openssl = f"pkeyutl -sign -rawin -in hex -out hex.sig -inkey keygrove:{KEY}?form=bare"
    assert "97 bytes" in OpenSsl.of("toolchain").refusal(through_openssl)
    assert next_index(KEY) == 0

    run("keygrove", "sign", "--key", KEY, "digest")
    with signing.Signer(KEY) as signer:
        assert len(signer.sign(DIGEST.digest())) == Path("digest.sig").stat().st_size == 1620
    with signing.Signer(KEY, any_message=True) as signer:
        assert len(signer.sign(b"anything")) == 1620
    OpenSsl.of("toolchain")(f"{through_openssl}&message=any")
    run("keygrove", "sign", "--key", KEY, "hex", "--any-message")
    run("keygrove", "cert", "--key", KEY, "--out", "root.pem")
    assert next_index(KEY) == 6


def test_a_bare_profile_gives_bare_bytes_in_the_library_and_the_provider_must_be_told():
    run("keygrove", "gen", "--profile", "mbedtls", "--out", "keys")
    public = Path("keys/key-000000.pub").read_bytes()
    with signing.Signer(KEY) as signer:
        assert (len(signer.sign(b"image")), signer.public_key.export()) == (1452, public)
    with signing.Signer(KEY, form="hss") as signer:
        assert (len(signer.sign(b"image")), signer.public_key.export()[4:]) == (1456, public)
    for key in (signing.PublicKey.read(KEY), signing.PublicKey.decode(public)):
        assert key.export() == key.export("hss")[4:] == public
        assert b"[56]" in key.export("c")

    openssl = OpenSsl.of("toolchain")
    sign = f"pkeyutl -sign -rawin -in hex -out hex.sig -inkey keygrove:{KEY}"
    assert "form=bare" in openssl.refusal(sign)
    for typo in ("form=raw", "form=bare&form=bare", "from=bare", "verify=none"):
        openssl.refusal(f"{sign}?{typo}")
    assert next_index(KEY) == 2
    openssl(f"{sign}?form=bare")
    assert Path("hex.sig").stat().st_size == 1452
    run("keygrove", "verify", "--pub", "keys/key-000000.pub", "hex")
    openssl(f"req -x509 -subj /CN=root -out root.pem -key keygrove:{KEY}?form=hss")
    openssl("verify -check_ss_sig -CAfile root.pem root.pem")


def test_a_c_array_can_be_bare_and_named_and_is_read_back():
    run("keygrove", "gen", "--params", SMALL, "--out", "keys")
    fingerprint = record("inspect", KEY)["fingerprint"]
    run("keygrove", "pub", "--in", KEY, "--to", "c", "--bare", "--name", "root_2", "--out", "r.h")
    assert "root_2[48]" in Path("r.h").read_text() and fingerprint in Path("r.h").read_text()
    assert record("inspect", "r.h")["fingerprint"] == fingerprint
    assert "public_key[48]" in run("keygrove", "pub", "--in", "r.h", "--to", "c")
    refused("a name in C", "pub", "--in", KEY, "--to", "c", "--name", "a[1]; int b")
    refused("--bare is for", "pub", "--in", KEY, "--to", "pem", "--bare")
    Path("two.h").write_text(Path("r.h").read_text() * 2)
    assert attempt("inspect", "two.h").returncode == 2
