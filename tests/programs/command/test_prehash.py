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


def pkcs8(number, key):
    return tagged(0x30, tagged(2, b"\0"), identifier(number), tagged(4, key))


def raw_private_key():
    """Of the key file in this folder, which it makes."""
    seeds = os.urandom(48)
    Path("seeds").write_text(seeds.hex())
    generate("--seed-file", "seeds")
    return seeds + Path("key-000000.pub").read_bytes()[16:]


def test_pkcs8_signs_as_the_key_file_of_its_seeds_does_in_every_wrapping():
    raw = raw_private_key()
    run("keygrove", "sign", "--key", KEY, "--deterministic", "message")
    wrapped = tagged(4, tagged(4, raw))
    with_public_key = (tagged(2, b"\1"), identifier(PURE), wrapped, tagged(0x81, b"\0", raw[32:]))
    for form in (pkcs8(PURE, raw), pkcs8(PURE, tagged(4, raw)), tagged(0x30, *with_public_key)):
        described = record("inspect", saved("private", form))
        assert (described["kind"], described["params"]) == ("private", FAST)
        run("keygrove", "verify", "--pub", "private", *SIGNED)
        run("keygrove", "sign", "--key", "private", "--deterministic", "message", "--out", "sig")
        assert Path("sig").read_bytes() == Path("message.sig").read_bytes()
        assert Path("private").read_bytes() == form


def test_openssls_key_signs_and_certifies_also_under_its_passphrase():
    run(openssl(), "genpkey", "-algorithm", "SLH-DSA-SHAKE-192f", "-out", "plain")
    Path("phrase").write_text("correct horse\n")
    run(openssl(), "pkey", "-in", "plain", "-aes256", "-passout", "file:phrase", "-out", "locked")
    unlock = ("--passphrase-file", "phrase")
    for key in (("plain",), ("locked", *unlock)):
        run("keygrove", "sign", "message", "--key", *key)
        checking = ("-inkey", "plain", "-in", "message", "-sigfile", "message.sig")
        run(openssl(), "pkeyutl", "-verify", *checking)
        run("keygrove", "cert", "--out", f"{key[0]}.pem", "--key", *key)
        run(openssl(), "verify", "-check_ss_sig", "-CAfile", f"{key[0]}.pem", f"{key[0]}.pem")
    sign = ("sign", "message", "--key")
    refused("give --passphrase-file", *sign, "locked")
    refused("passphrase is wrong", *sign, "locked", "--passphrase-file", "message")
    refused("has no passphrase", *sign, "plain", *unlock)
    refused("stateless", *sign, "plain", "--state-dir", "marks")


def test_pkcs8_signs_only_as_its_identifier_says():
    pure = generate("--format", "pkcs8", out="pure")
    refused("RFC 9909 forbids", "sign", "--key", pure, "message", "--prehash", "SHA-256")
    refused("RFC 9909 forbids", "cert", "--key", pure, "--out", "c", "--prehash", "SHA-256")
    key = generate("--format", "prehash-pkcs8")
    described = record("inspect", key)
    assert (described["format"], described["prehash"]) == ("prehash-pkcs8", "SHA2-256")
    refused("only the pre-hash SHA-256", "sign", "--key", key, "message", "--prehash", "SHA-512")
    run("keygrove", "sign", "--key", key, "message")
    raw = ("--pub", "key-000000.pub", "--params", FAST)
    run("keygrove", "verify", *raw, *SIGNED, "--prehash", "SHA-256")
    run("keygrove", "cert", "--key", key, "--out", "root.der")
    assert Path("root.der").read_bytes().count(identifier(PREHASHED)) == 3


def test_pkcs8_that_is_damaged_or_has_state_does_not_sign():
    raw = raw_private_key()
    sign = ("sign", "message", "--key")
    for place in (0, 32, 63):
        damaged = raw[:place] + bytes([raw[place] ^ 1]) + raw[place + 1 :]
        refused("do not give its public key", *sign, saved("private", pkcs8(PURE, damaged)))
    refused("has 63 bytes", *sign, saved("private", pkcs8(PURE, raw[1:])))
    stateful = generate("--format", "bouncycastle", params=SMALL, out="stateful")
    refused("only those of SLH-DSA", *sign, stateful)
    assert not Path("message.sig").exists()


def test_a_private_key_behind_another_block_does_not_verify():
    key = generate("--format", "pkcs8")
    run("keygrove", "sign", "--key", key, "message")
    other = run(openssl(), "pkey", "-pubout", input=run(openssl(), "genpkey", "-algorithm=ed25519"))
    run("keygrove", "verify", "--pub", saved("first", (key.read_text() + other).encode()), *SIGNED)
    refused(
        "not for", "verify", "--pub", saved("last", (other + key.read_text()).encode()), *SIGNED
    )


def opentitans(label, raw):
    body = base64.b64encode(raw).decode()
    return f"-----BEGIN RAW:{label}-----\n{body}\n-----END RAW:{label}-----\n".encode()


@pytest.mark.parametrize("family", ["SHA2", "SHAKE"])
def test_opentitans_public_keys_are_read_under_each_label_and_written(family):
    raw, oldest = os.urandom(32), f"SPHINCS+_{family}_128s_simple"
    for label in (oldest, f"SLH_DSA_{family}_128s", f"SLA_DSA_{family}_128s"):
        pem = opentitans(f"{label} PUBLIC KEY", raw).replace(b"\n", b"\r\n")
        described = record("inspect", saved("key", pem))
        assert (described["params"], described["public_key"]) == (
            f"SLH-DSA-{family}-128s",
            raw.hex(),
        )
    written = run("keygrove", "pub", "--in", "key", "--to", "opentitan")
    assert written.encode() == opentitans(f"{oldest} PUBLIC KEY", raw)


def test_what_is_no_public_key_of_opentitan_is_refused():
    good = opentitans("SLH_DSA_SHA2_128s PUBLIC KEY", bytes(32))
    for cause, pem in [
        ("is no public key", opentitans("SLH_DSA_SHA2_128s PRIVATE KEY", bytes(32))),
        ("names no set", opentitans("SLH_DSA_SHA2_128f PUBLIC KEY", bytes(32))),
        ("31 bytes", opentitans("SLH_DSA_SHA2_128s PUBLIC KEY", bytes(31))),
        ("damaged", good.replace(b"AAAA", b"A!AA")),
        ("damaged", good[:-9]),
    ]:
        refused(cause, "inspect", saved("key", pem))
    refused("take only SLH-DSA-SHA2-128s", "pub", "--in", generate(), "--to", "opentitan")


def test_the_shared_files_of_other_tools_are_read(monkeypatch):
    monkeypatch.chdir(shared("faults/files").resolve())
    signed = ("--in", "message.txt", "--sig", "prehash-key.sig")
    run("keygrove", "verify", "--pub", "prehash-key.der", *signed)
    digest = ("--in", "message.digest", "--sig", "prehashed.sig", "--prehash", "SHA-256")
    run("keygrove", "verify", "--pub", "slh.pem", *digest, "--digest")
    assert record("inspect", "raw-label.pem") == record("inspect", "slh.pem")
    assert record("inspect", "wrapped-private.der")["params"] == FAST
