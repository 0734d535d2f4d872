"""The profiles and recipes for other projects' verifiers."""

import hashlib
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import peer_program, run
from factory_support import H5W4, attempt, lms, record, refused
from installed import OpenSsl, installed_lib, manual_blocks

KEY, PUB = "keys/key-000000.key", "keys/key-000000.pub"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("image").write_text("firmware")
    Path("digest").write_bytes(hashlib.sha256(b"firmware").digest())


def nxpcrypto(*words):
    program = peer_program("spsdk/bin/nxpcrypto")
    return subprocess.run([program, *words], capture_output=True, text=True)


def spsdk_accepts(public_key, signature):
    words = ("-k", public_key, "-i", "image", "-s", signature, "-a", "sha256")
    return "IS matching" in nxpcrypto("signature", "verify", *words).stdout


@pytest.mark.parametrize("params", [H5W4, lms(10, 2, n=24)])
def test_spsdk_verifies_the_files_of_its_profile(params):
    run("keygrove", "gen", "--profile", "spsdk", "--params", params, "--out", "keys")
    run("keygrove", "sign", "--key", KEY, "digest")
    assert spsdk_accepts(PUB, "digest.sig")
    Path("image").write_text("malware")
    assert not spsdk_accepts(PUB, "digest.sig")


def test_the_spsdk_profile_takes_one_tree_only():
    refused("single LMS tree", "gen", "--profile", "spsdk", "-p", lms(5, 4, 2), "--out", "keys")


def test_a_key_of_spsdk_needs_its_index_since_spsdk_stores_none():
    shape = ("--lms-hash-size", "24", "--lms-tree-height", "5", "--lms-winternitz", "2")
    assert nxpcrypto("key", "generate", "-k", "lms", *shape, "-o", "nxp.prv").returncode == 0
    words = ("-s", "nxp.prv", "-i", "image", "-o", "theirs.sig", "-a", "sha256")
    assert nxpcrypto("signature", "create", *words).returncode == 0
    refused(
        "SPSDK leaves its key files at index 0", "import", "--in", "nxp.prv", "--out", "own.key"
    )
    run("keygrove", "import", "--in", "nxp.prv", "--out", "own.key", "--to", 1)
    assert record("sign", "--key", "own.key", "digest")["index"] == "1"
    assert spsdk_accepts("nxp.pub", "digest.sig")


def test_an_opentitan_key_signs_only_in_the_two_ways_that_the_rom_verifies():
    assert record("gen", "--profile", "opentitan", "--out", "keys")["params"] == "SLH-DSA-SHA2-128s"
    run("keygrove", "pub", "--in", KEY, "--to", "opentitan", "--out", "titan.pem")
    sign = ("sign", "--key", KEY, "image")
    refused("no context", *sign, "--context", "boot")
    refused("no pre-hash but SHA-256", *sign, "--prehash", "SHAKE128")
    for flags in ((), ("--prehash", "sha256")):
        run("keygrove", *sign, *flags)
        run("keygrove", "verify", "--pub", "titan.pem", "image", *flags)
    refused("takes only", "gen", "--profile", "opentitan", "-p", "SLH-DSA-SHA2-128f", "--dry-run")


@pytest.mark.parametrize(
    ("given", "size"),
    [("", 4096), ("2048", 4096), ("2912", 4096), ("3072", 3072), ("0x2000", 8192), ("5000", 5120)],
)
def test_wolfboots_header_is_aligned_and_keeps_a_size_that_will_do(given, size):
    config = f"LMS_LEVELS=1\nLMS_HEIGHT=10\nLMS_WINTERNITZ=8\nIMAGE_HEADER_SIZE?={given}\n"
    flags = ("--profile", "wolfboot", "--params", config)
    assert record("gen", *flags, "--dry-run")["settings"].endswith(f"IMAGE_HEADER_SIZE={size}")
    assert f"IMAGE_HEADER_SIZE={size}\n" in attempt("gen", *flags, "--out", "keys").stderr
    Path("list").write_text("device_id\na\n")
    done = attempt("provision", *flags, "--devices", "list", "--out", "fleet")
    assert f"IMAGE_HEADER_SIZE={size}\n" in done.stderr


def test_rauc_verifies_a_bundle_whose_signature_was_replaced(monkeypatch):
    if not (shutil.which("rauc") and shutil.which("mksquashfs")):
        pytest.skip("this system has no rauc and mksquashfs")
    Path("content").mkdir()
    Path("content/root.img").write_bytes(random.Random(1).randbytes(16384))
    Path("content/manifest.raucm").write_text(
        "[update]\ncompatible=example\n[bundle]\nformat=verity\n[image.rootfs]\nfilename=root.img\n"
    )
    openssl, trust = OpenSsl.of("toolchain"), ("--keyring", "throwaway.pem")
    openssl(
        "req -x509 -newkey rsa:2048 -noenc -subj /CN=x -keyout throwaway.key -out throwaway.pem"
    )
    run("rauc", "bundle", "--cert=throwaway.pem", "--key=throwaway.key", "content", "draft.raucb")
    run("rauc", "extract-signature", *trust, "draft.raucb", "draft.cms")
    openssl("cms -verify -CAfile throwaway.pem -inform DER -in draft.cms -out manifest.raucm")
    run("keygrove", "gen", "--params", "SLH-DSA-SHA2-128f", "--out", "keys")
    openssl(f"req -x509 -key keygrove:{KEY} -subj /CN=Releases -out release.pem")
    openssl(
        "cms -sign -binary -nodetach -md sha256 -in manifest.raucm -signer release.pem"
        f" -inkey keygrove:{KEY} -outform DER -out release.cms"
    )
    (config,) = manual_blocks("ini")
    Path("openssl.cnf").write_text(config.replace("/opt/keygrove/lib", str(installed_lib())))
    monkeypatch.setenv("OPENSSL_CONF", str(Path("openssl.cnf").absolute()))
    replacing = ("--signing-keyring", "release.pem", "draft.raucb", "release.cms", "update.raucb")
    run("rauc", "replace-signature", *trust, *replacing)
    assert "example" in run("rauc", "info", "--keyring", "release.pem", "update.raucb")
    Path("update.raucb").write_bytes(
        Path("update.raucb").read_bytes().replace(b"example", b"exemple")
    )
    changed = subprocess.run(
        ["rauc", "info", "--keyring", "release.pem", "update.raucb"], capture_output=True
    )
    assert (changed.returncode, b"signature verification failed" in changed.stderr) == (1, True)
