"""HashSLH-DSA's identifiers and digests, and SLH-DSA keys in other tools' files."""

import base64
import hashlib
import os
from pathlib import Path

import pytest
from conftest import SMALL, run
from factory_support import attempt, openssl, record, refused, shared

FAST = "SLH-DSA-SHA2-128f"
KEY = "key-000000.key"
NIST_SIGNATURES = bytes.fromhex("6086480165030403")
PURE, PREHASHED = 21, 36
SIGNED = ("--in", "message", "--sig", "message.sig")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("message").write_text("firmware")


def generate(*flags, params=FAST, out="."):
    run("keygrove", "gen", "--params", params, "--out", out, *flags)
    return Path(out, KEY)


def tagged(tag, *parts):
    content = b"".join(parts)
    assert len(content) < 128
    return bytes([tag, len(content)]) + content


def identifier(number, parameters=b""):
    return tagged(0x30, tagged(6, NIST_SIGNATURES, bytes([number])), parameters)


def key_info(number, key, parameters=b""):
    return tagged(0x30, identifier(number, parameters), tagged(3, b"\0", key))


def saved(name, content):
    Path(name).write_bytes(content)
    return name


def warnings(*words):
    done = attempt(*words)
    assert done.returncode == 0, done
    return done.stderr


def test_each_set_has_the_identifier_that_openssl_knows_by_its_name():
    for family, hashes in (("SHA2", ("SHA256", "SHA512")), ("SHAKE", ("SHAKE128", "SHAKE256"))):
        for size in ("128s", "128f", "192s", "192f", "256s", "256f"):
            params, prehash = f"SLH-DSA-{family}-{size}", hashes[size[:3] != "128"]
            raw = saved("raw", b"\xab" * (int(size[:3]) // 4))
            writing = ("pub", "--in", raw, "--to", "pem", "--params")
            pem = run("keygrove", *writing, params, "--prehash", prehash)
            assert f":{params}-WITH-{prehash}\n" in run(openssl(), "asn1parse", input=pem)
            assert run("keygrove", *writing, f"{params}-WITH-{prehash}") == pem
            described = record("inspect", saved("pem", pem.encode()))
            assert described["params"] == params and described["prehash"].endswith(prehash[-3:])
            assert run("keygrove", "pub", "--in", "pem", "--to", "pem") == pem


def test_a_prehash_key_implies_its_hash_and_takes_no_other_signature():
    generate()
    run("keygrove", "pub", "--in", KEY, "--to", "der", "--prehash", "SHA-256", "--out", "public")
    assert Path("public").read_bytes() == key_info(PREHASHED, Path("key-000000.pub").read_bytes())
    run("keygrove", "cert", "--key", KEY, "--prehash", "SHA-256", "--out", "root.der")
    assert Path("root.der").read_bytes().count(identifier(PREHASHED)) == 3
    for public_key in ("public", "root.der"):
        verify = ("verify", "--pub", public_key, *SIGNED)
        run("keygrove", "sign", "--key", KEY, "message", "--prehash", "SHA2-256")
        assert warnings(*verify) == warnings(*verify, "--prehash", "sha256") == ""
        run("keygrove", "sign", "--key", KEY, "message", "--prehash", "SHA-512")
        refused("only the pre-hash SHA-256", *verify, "--prehash", "SHA-512")
        run("keygrove", "sign", "--key", KEY, "message")
        refused("not this key's signature", *verify, code=1)


def test_a_pure_certificate_takes_no_prehash_and_a_lone_pure_key_warns():
    generate()
    run("keygrove", "cert", "--key", KEY, "--out", "root.pem")
    run("keygrove", "pub", "--in", KEY, "--to", "pem", "--out", "public")
    prehash = ("--prehash", "SHA-256")
    run("keygrove", "sign", "--key", KEY, "message", *prehash)
    refused("RFC 9909 forbids", "verify", "--pub", "root.pem", *SIGNED, *prehash)
    refused("RFC 9909 forbids", "pub", "--in", "root.pem", "--to", "pem", *prehash)
    assert "pub --prehash" in warnings("verify", "--pub", "public", *SIGNED, *prehash)
    run("keygrove", "pub", "--in", "public", "--to", "pem", *prehash, "--out", "renamed")
    assert warnings("verify", "--pub", "renamed", *SIGNED) == ""


def test_a_pair_that_has_no_identifier_is_refused_before_signing():
    generate()
    stateful = generate(params=SMALL, out="stateful")
    certify = ("cert", "--out", "root.pem", "--prehash", "SHA-512", "--key")
    refused("only the pre-hash SHA-256", *certify, KEY)
    refused("only the SLH-DSA sets", *certify, stateful)
    refused("der and pem", "pub", "--in", KEY, "--to", "raw", "--prehash", "SHA-256")
    assert record("inspect", stateful)["next_index"] == "0"


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("SHA-256", hashlib.sha256(b"firmware").digest()),
        ("SHA-512/256", hashlib.new("sha512_256", b"firmware").digest()),
        ("SHAKE256", hashlib.shake_256(b"firmware").digest(64)),
    ],
    ids=["SHA-256", "SHA-512/256", "SHAKE256"],
)
def test_a_finished_digest_gives_the_signature_of_its_message(name, digest):
    generate()
    saved("digest", digest)
    sign = ("sign", "--key", KEY, "--deterministic", "--prehash", name)
    assert warnings(*sign, "message") == warnings(*sign, "digest", "--digest") == ""
    assert Path("digest.sig").read_bytes() == Path("message.sig").read_bytes()
    verify = ("verify", "--pub", KEY, "--prehash", name, "digest")
    run("keygrove", *verify, "--digest")
    refused("add --digest", *verify, code=1)
    assert "add --digest" in warnings(*sign, "digest")
    refused("but this has 8", *sign, "message", "--digest")
    refused("but this has more", *sign, "--in", "/dev/zero", "--out", "sig", "--digest")
    refused("name of its pre-hash", "sign", "--key", KEY, "digest", "--digest")


def test_a_prehash_that_is_weaker_than_the_set_gets_a_warning():
    generate()
    assert "weaker than" in warnings("sign", "--key", KEY, "message", "--prehash", "SHA-224")


def test_a_key_may_be_wrapped_but_has_no_parameters():
    raw, null = os.urandom(32), b"\5\0"
    for form in (key_info(PURE, tagged(4, raw)), key_info(PURE, raw, null)):
        assert record("inspect", saved("key", form))["public_key"] == raw.hex()
    for form in (key_info(PURE, raw, tagged(2, b"\1")), key_info(PREHASHED, raw, null)):
        refused("has parameters", "inspect", saved("key", form))
    refused("do not fit", "inspect", saved("key", key_info(PREHASHED, raw[1:])))
