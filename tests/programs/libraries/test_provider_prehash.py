"""HashSLH-DSA in the provider and in certificates, beside Bouncy Castle."""

import hashlib
import os
from pathlib import Path

import pytest
from conftest import SMALL, run
from installed import OpenSsl, on_bouncy_castle

FAST = "SLH-DSA-SHA2-128f"
KEY = "keygrove:key-000000.key"
ALL_NAMES = [
    f"SLH-DSA-{family}-{bits}{speed}-WITH-{small if bits == 128 else large}"
    for family, small, large in (("SHA2", "SHA256", "SHA512"), ("SHAKE", "SHAKE128", "SHAKE256"))
    for bits in (128, 192, 256)
    for speed in "sf"
]
# One for each pre-hash. Bouncy Castle takes seconds for a signature of a small set.
NAMES = ALL_NAMES if "KEYGROVE_FULL" in os.environ else [ALL_NAMES[i] for i in (1, 3, 7, 11)]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("message").write_text("firmware")


@pytest.fixture(params=["system", "toolchain"])
def openssl(request):
    return OpenSsl.of(request.param)


@pytest.fixture(scope="module")
def bouncy_castle(tmp_path_factory):
    return on_bouncy_castle("PrehashPeer", tmp_path_factory.mktemp("classes"))


def damaged(source):
    der = bytearray(Path(source).read_bytes())
    der[-9] ^= 1
    Path("damaged.der").write_bytes(der)
    return "damaged.der"


def self_check(openssl, der):
    """The command line that verifies a self-signed certificate."""
    openssl(f"x509 -inform DER -in {der} -out root.pem")
    return "verify -check_ss_sig -CAfile root.pem root.pem"


def test_bouncy_castle_verifies_the_certificates_of_the_command_and_the_provider(bouncy_castle):
    files = []
    for name in NAMES:
        params, prehash = name.split("-WITH-")
        run("keygrove", "gen", "--params", params, "--out", name)
        key = f"{name}/key-000000.key"
        files += [f"{name}/command.der", f"{name}/provider.der"]
        run("keygrove", "cert", "--key", key, "--prehash", prehash, "--out", files[-2])
        certify = f"req -x509 -subj /CN=root -outform DER -out {files[-1]}"
        OpenSsl.of("toolchain")(f"{certify} -key keygrove:{key}?prehash={prehash}")
    verdicts = run(*bouncy_castle, "verify", *files, damaged(files[0])).upper().split()
    assert verdicts == [*(name.upper() for name in NAMES for _ in "ab"), "INVALID"]


def test_we_verify_bouncy_castles_certificates_and_sign_with_its_keys(bouncy_castle):
    run(*bouncy_castle, "make", *NAMES)
    for name in NAMES:
        verify = ("keygrove", "verify", "--pub", f"{name}.der", "message", "--sig")
        run(*verify, f"{name}.sig")
        run("keygrove", "sign", "--key", f"{name}.key", "message", "--out", f"{name}.ours")
        run(*verify, f"{name}.ours")
        for openssl in map(OpenSsl.of, ("toolchain", "system")):
            assert openssl(self_check(openssl, f"{name}.der")) == "root.pem: OK\n"
            checking = self_check(openssl, damaged(f"{name}.der"))
            assert "signature failure" in openssl.refusal(checking)


def test_each_set_has_the_identifier_that_the_command_gives_it(openssl):
    for name in ALL_NAMES:
        params, prehash = name.split("-WITH-")
        Path("raw").write_bytes(b"\xab" * (int(params[-4:-1]) // 4))
        writing = ("keygrove", "pub", "--in", "raw", "--to", "pem", "--params")
        Path("pure").write_text(run(*writing, params))
        pem = openssl(f"pkey -pubin -in keygrove:pure?prehash={prehash}")
        assert pem == run(*writing, name)
        Path("pem").write_text(pem)
        assert openssl("pkey -pubin -in pem") == pem


def test_signatures_are_those_of_the_command_from_a_message_or_its_digest(openssl):
    Path("seeds").write_text(os.urandom(48).hex())
    making = ("keygrove", "gen", "--params", FAST, "--seed-file", "seeds", "--out")
    run(*making, ".")
    run(*making, "pkcs8", "--format", "prehash-pkcs8")
    Path("digest").write_bytes(hashlib.sha256(b"firmware").digest())
    flags = ("--key", "key-000000.key", "--deterministic", "--prehash", "SHA-256")
    run("keygrove", "sign", *flags, "message")
    openssl(f"pkey -in {KEY}?prehash=sha256 -pubout -out public")
    for given in ("-in message", "-in digest -pkeyopt keygrove-is-digest:1"):
        openssl(f"pkeyutl -verify -rawin -pubin -inkey public -sigfile message.sig {given}")
        for key in (
            f"{KEY}?prehash=SHA-256",
            "pkcs8/key-000000.key",
            "keygrove:pkcs8/key-000000.key",
        ):
            openssl(f"pkeyutl -sign -rawin -inkey {key} {given} -pkeyopt deterministic:1 -out sig")
            assert Path("sig").read_bytes() == Path("message.sig").read_bytes()
    openssl("dgst -sha256 -verify public -signature message.sig message")
    openssl.refusal("dgst -sha512 -verify public -signature message.sig message")


def test_pure_and_prehash_keys_are_kept_apart(openssl):
    run("keygrove", "gen", "--params", FAST, "--out", ".")
    keys = (KEY, f"{KEY}?prehash=sha256")
    for key, other in (keys, reversed(keys)):
        openssl(f"pkeyutl -sign -rawin -inkey {key} -in message -out sig")
        verify = "pkeyutl -verify -rawin -pubin -in message -sigfile sig -inkey"
        assert "Verification Failure" in openssl.refusal(f"{verify} {other}")
        openssl(f"req -x509 -key {key} -subj /CN=root -out root.pem")
        issue = f"req -key {KEY} -subj /CN=leaf -out leaf.pem -CA root.pem -CAkey"
        openssl.refusal(f"{issue} {other}")
        openssl(f"{issue} {key}")
        assert openssl("verify -CAfile root.pem leaf.pem") == "leaf.pem: OK\n"

    run("keygrove", "gen", "--params", SMALL, "--out", "lms")
    for uri, cause in [
        (f"{KEY}?prehash=sha512", "only the pre-hash SHA-256"),
        (f"{KEY}?prehash=md5", "unknown pre-hash"),
        ("keygrove:lms/key-000000.key?prehash=sha256", "only SLH-DSA"),
    ]:
        assert cause in openssl.refusal(f"pkey -in {uri} -pubout")
    signing = f"pkeyutl -sign -rawin -inkey {KEY} -in message -pkeyopt keygrove-is-digest:1"
    assert "name of its pre-hash" in openssl.refusal(signing)
