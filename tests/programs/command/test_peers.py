"""Other libraries load our keys and sign with them, and verify what we sign."""

import ctypes
import hashlib
import subprocess

import pytest
from conftest import peer_program, run
from factory_support import lms, record

MIXED = f"{lms(10, 2)},{lms(5, 4)},{lms(5, 1)}"

# The peer, the format, the set and how many signatures: past a boundary where there is one.
SIGNERS = [
    ("bouncycastle", "bouncycastle", lms(10, 4), 70),
    ("bouncycastle", "bouncycastle", lms(5, 2, family="SHAKE", n=24), 32),
    ("bouncycastle", "bouncycastle", MIXED, 70),
    ("bouncycastle", "bouncycastle", "XMSS-SHA2_10_256", 70),
    ("bouncycastle", "bouncycastle", "XMSS-SHAKE_10_256", 9),
    ("bouncycastle", "bouncycastle", "XMSSMT-SHA2_20/4_256", 70),
    ("bouncycastle", "bouncycastle", "XMSSMT-SHA2_20/4_512", 34),
    ("wolfssl", "wolfssl", lms(10, 4, n=24), 70),
    ("wolfssl", "wolfssl", lms(5, 2, family="SHAKE"), 32),
    ("wolfssl", "wolfssl", lms(5, 4, levels=3), 70),
    ("wolfssl", "wolfssl", "XMSS-SHA2_10_192", 1023),
    ("wolfssl", "wolfssl", "XMSS-SHAKE_10_512", 9),
    ("wolfssl", "wolfssl", "XMSSMT-SHA2_20/2_256", 1030),
    ("wolfssl", "wolfssl", "XMSSMT-SHAKE256_40/8_192", 70),
    ("wolfssl", "wolfboot", lms(5, 8, levels=2), 40),
    ("wolfssl", "wolfboot", "XMSS-SHA2_10_256", 9),
    ("wolfssl-state", "wolfssl-lms-state", lms(5, 4), 32),
    ("wolfssl-state", "wolfssl-lms-state", lms(10, 2), 1024),
    ("wolfssl-state", "wolfssl-lms-state", lms(15, 2, n=24), 1100),
    ("botan", "botan", lms(5, 4, family="SHAKE", n=24), 5),
    ("botan", "botan", f"{lms(5, 2)},{lms(5, 4)}", 34),
    ("botan", "botan", "XMSS-SHA2_10_192", 2),
]

SETS = [lms(5, 8), lms(5, 4, levels=2), "XMSS-SHA2_10_256", "XMSSMT-SHA2_20/4_256"]
VERIFIERS = [
    (peer, params)
    for peer in ("bouncycastle", "wolfssl", "botan")
    for params in SETS
    if not (peer == "botan" and params.startswith("XMSSMT"))
]


@pytest.mark.parametrize(("peer", "key_format", "params", "count"), SIGNERS)
def test_the_peer_signs_with_our_key_and_we_verify(peer, key_format, params, count, tmp_path):
    program = peer_program(peer)
    run("keygrove", "gen", "--params", params, "--format", key_format, "--out", tmp_path)
    messages = [tmp_path / f"m{index}" for index in range(count)]
    for message in messages:
        message.write_text(message.name)
    run(program, "sign", params, tmp_path / "key-000000.key", *messages)
    report = run("keygrove", "verify", "--pub", tmp_path / "key-000000.pub", *messages)
    assert [line.split()[-1] for line in report.splitlines()] == list(map(str, range(count)))


@pytest.mark.parametrize(("peer", "params"), VERIFIERS)
def test_the_peer_verifies_our_signatures_and_certificates(peer, params, tmp_path):
    program = peer_program(peer)
    key, message, certificate = tmp_path / "key-000000.key", tmp_path / "m", tmp_path / "root.der"
    run("keygrove", "gen", "--params", params, "--out", tmp_path)
    # Botan knows XMSS only by the identifier from before RFC 9802.
    older = ["--older-identifier"] * (peer == "botan" and "XMSS" in params)
    run("keygrove", "cert", "--key", key, "--out", certificate, *older)
    run("keygrove", "advance", "--key", key, "--to", 31 if params == SETS[0] else 33)
    message.write_text("firmware")
    run("keygrove", "sign", "--key", key, message, *(["--fast-verify", 999] * ("XMSS" in params)))
    form = "der" if peer == "bouncycastle" else "raw"
    run("keygrove", "pub", "--in", key, "--to", form, "--out", tmp_path / "public")

    def verdict(*words):
        return subprocess.run([program, *words], capture_output=True).returncode

    assert verdict("verify", params, tmp_path / "public", message) == 0
    message.write_text("malware")
    assert verdict("verify", params, tmp_path / "public", message) == 1

    run(program, "certificate", params, certificate)
    certificate.write_bytes(certificate.read_bytes().replace(b"Root", b"Boot"))
    assert verdict("certificate", params, certificate) == 1


def mbedtls_accepts(public_key, message, signature):
    """Makes the calls that TF-M's boot loader makes."""
    library = ctypes.CDLL(str(peer_program("mbedtls.so").resolve()))
    context = ctypes.create_string_buffer(1024)  # An mbedtls_lms_public_t has 60 bytes.

    def sized(data):
        return data, ctypes.c_size_t(len(data))

    assert library.psa_crypto_init() == 0
    library.mbedtls_lms_public_init(context)
    return (
        library.mbedtls_lms_import_public_key(context, *sized(public_key)) == 0
        and library.mbedtls_lms_verify(context, *sized(message), *sized(signature)) == 0
    )


@pytest.mark.parametrize("profile", ["mbedtls", "tf-m"])
def test_mbed_tls_verifies_the_files_of_its_profile(profile, tmp_path):
    key, message = tmp_path / "key-000000.key", tmp_path / "m"
    run("keygrove", "gen", "--profile", profile, "--out", tmp_path)
    public_key = key.with_suffix(".pub").read_bytes()
    message.write_text("firmware")
    for index in (0, 513, 1023):
        run("keygrove", "advance", "--key", key, "--to", index)
        run("keygrove", "sign", "--key", key, message)
        signature = (tmp_path / "m.sig").read_bytes()
        assert mbedtls_accepts(public_key, b"firmware", signature)
        assert not mbedtls_accepts(public_key, b"malware", signature)
    # This is why the profile is bare.
    assert not mbedtls_accepts(b"\0\0\0\1" + public_key, b"firmware", bytes(4) + signature)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("LMS_LEVELS=2 LMS_HEIGHT=5 LMS_WINTERNITZ=8", lms(5, 8, levels=2)),
        ("XMSS_PARAMS=XMSS-SHA2_10_256", "XMSS-SHA2_10_256"),
    ],
)
def test_the_wolfssl_calls_of_wolfboots_loader_verify_an_images_hash(name, params, tmp_path):
    program, digest = peer_program("wolfssl"), tmp_path / "digest"
    flags = ("--profile", "wolfboot", "--format", "keygrove", "--out", tmp_path)
    settings = record("gen", "--params", name, *flags)["settings"]
    digest.write_bytes(hashlib.sha256(b"image").digest())
    run("keygrove", "sign", "--key", tmp_path / "key-000000.key", digest)
    assert f" IMAGE_SIGNATURE_SIZE={(tmp_path / 'digest.sig').stat().st_size} " in settings
    run(program, "verify", params, tmp_path / "key-000000.pub", digest)
