"""The stock `openssl` command with our provider, in the system's OpenSSL and in the toolchain's."""

import base64
import functools
import os
import pty
import random
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from conftest import CHECKOUT, SMALL, json_lines, run
from installed import OpenSsl, installed_lib, next_index, on_bouncy_castle, toolchain

STATELESS = "SLH-DSA-SHA2-128f"
# Each set with the digest that RFC 9708 or RFC 9814 gives it in CMS.
SETS = {
    "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4": "sha256",
    "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4,LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W2": "sha256",
    "XMSS-SHA2_10_256": "sha256",
    "XMSSMT-SHA2_20/4_256": "sha256",
    STATELESS: "sha256",
}
SLH_DSA_SETS = {
    f"SLH-DSA-{family}-{bits}{speed}": small if bits == 128 else large
    for family, small, large in (("SHA2", "sha256", "sha512"), ("SHAKE", "shake128", "shake256"))
    for bits in (128, 192, 256)
    for speed in "sf"
}
DIGESTS = SETS | SLH_DSA_SETS
ALL_SETS = list(DIGESTS if "KEYGROVE_FULL" in os.environ else SETS)
KEY = "keygrove:key-000000.key"
SIGN = "pkeyutl -sign -rawin -in message -out signature -inkey"
CA_CONFIG = """
[ca]
default_ca = issuer
[issuer]
database = {0}.index
certificate = {0}.pem
private_key = keygrove:{0}/key-000000.key
new_certs_dir = .
rand_serial = yes
default_days = 9
default_crl_days = 9
policy = policy
[policy]
commonName = supplied
"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("message").write_text("firmware")


@pytest.fixture(params=["system", "toolchain"])
def openssl(request):
    return OpenSsl.of(request.param)


def generate(params=SMALL, *flags, out="."):
    run("keygrove", "gen", "--params", params, "--out", out, *flags)


@contextmanager
def spending(count, folder="."):
    key = Path(folder, "key-000000.key")
    before = next_index(key)
    yield
    assert next_index(key) == (None if before is None else before + count)


def build_hierarchy(openssl, params):
    """A root, an intermediate, a signer and a revoked signer, and each issuer's list."""

    def signs(name, line):
        with spending(1, name):
            openssl(line.replace("KEY", f"keygrove:{name}/key-000000.key"))

    for name in ("root", "intermediate", "signer"):
        generate(params, out=name)
        Path(f"{name}.cnf").write_text(CA_CONFIG.format(name))
        Path(f"{name}.index").touch()
    Path("ca.ext").write_text("basicConstraints=critical,CA:true\nkeyUsage=keyCertSign,cRLSign\n")
    Path("leaf.ext").write_text("keyUsage=digitalSignature\n")
    signs("root", "req -x509 -key KEY -subj /CN=root -out root.pem")
    signs("intermediate", "req -new -key KEY -subj /CN=intermediate -out intermediate.csr")
    signs(
        "root",
        "x509 -req -in intermediate.csr -CA root.pem -CAkey KEY -extfile ca.ext "
        "-out intermediate.pem",
    )
    for name in ("signer", "revoked"):
        signs("signer", f"req -new -key KEY -subj /CN={name} -out {name}.csr")
        signs(
            "intermediate",
            f"ca -config intermediate.cnf -batch -extfile leaf.ext -in {name}.csr -notext "
            f"-out {name}.pem",
        )
    with spending(0, "intermediate"):
        openssl("ca -config intermediate.cnf -revoke revoked.pem")
    for name in ("root", "intermediate"):
        signs(name, f"ca -config {name}.cnf -gencrl -out {name}.crl")


def cms_signing(params):
    Path("firmware.bin").write_bytes(b"\x7fELF\r\n\0" * 9999)
    return (
        f"cms -sign -binary -md {DIGESTS[params]} -in firmware.bin -signer signer.pem -certfile "
        "intermediate.pem -inkey keygrove:signer/key-000000.key -outform DER -out firmware.p7s"
    )


def damaged(source, target):
    """Copies a DER or PEM file with one bit of its last field, the signature, changed."""
    content = Path(source).read_bytes()
    lines = content.splitlines() if content.startswith(b"-----") else None
    der = bytearray(base64.b64decode(b"".join(lines[1:-1])) if lines else content)
    der[-9] ^= 1
    pem = lines and b"%s\n%s%s\n" % (lines[0], base64.encodebytes(der), lines[-1])
    Path(target).write_bytes(pem or der)


@pytest.mark.parametrize("params", ALL_SETS)
def test_a_hierarchy_is_built_and_verified_with_one_index_a_signature(openssl, params):
    build_hierarchy(openssl, params)
    verify = "verify -check_ss_sig -CAfile root.pem -untrusted intermediate.pem -CRLfile root.crl"
    listed = f"{verify} -crl_check_all -CRLfile intermediate.crl"
    assert openssl(f"{listed} signer.pem") == "signer.pem: OK\n"
    assert "certificate revoked" in openssl.refusal(f"{listed} revoked.pem")
    damaged("signer.pem", "bad.pem")
    assert "certificate signature failure" in openssl.refusal(f"{listed} bad.pem")
    damaged("intermediate.crl", "bad.crl")
    unlisted = f"{verify} -crl_check -CRLfile bad.crl signer.pem"
    assert "CRL signature failure" in openssl.refusal(unlisted)

    needs_shake = DIGESTS[params].startswith("shake")
    can_sign = openssl.version >= ((3, 5) if needs_shake else (3, 1))
    if not can_sign:
        with spending(0, "signer"):
            cause = openssl.refusal(cms_signing(params))
        # 3.4 gives SHAKE no length at all, and so fails before it asks the key.
        needed = "3.1" if openssl.version < (3, 1) else "3.5"
        assert f"needs OpenSSL {needed}" in cause or openssl.version == (3, 4)
    with spending(1, "signer"):
        (openssl if can_sign else OpenSsl.of("toolchain"))(cms_signing(params))
    check = "cms -verify -binary -inform DER -CAfile root.pem -purpose any -out content"
    if needs_shake and not can_sign:
        unfit = openssl.refusal(f"{check} -in firmware.p7s -content firmware.bin")
        assert "attribute wrong length" in unfit or "unable to finalize" in unfit
        return
    openssl(f"{check} -in firmware.p7s -content firmware.bin")
    assert "verify error" in openssl.refusal(f"{check} -in firmware.p7s -content message")
    damaged("firmware.p7s", "bad.p7s")
    is_openssls = params in SLH_DSA_SETS and openssl.version >= (3, 5)
    cause = "CMS_SignerInfo_verify:verification failure" if is_openssls else "invalid signature"
    assert cause in openssl.refusal(f"{check} -in bad.p7s -content firmware.bin")


@pytest.fixture(scope="session")
def bouncy_castle(tmp_path_factory):
    return on_bouncy_castle("PkiPeer", tmp_path_factory.mktemp("classes"))


@pytest.mark.parametrize("params", ALL_SETS)
def test_bouncy_castle_validates_the_chain_the_lists_and_the_cms_signature(bouncy_castle, params):
    openssl = OpenSsl.of("toolchain")
    build_hierarchy(openssl, params)
    openssl(cms_signing(params))
    chain, revoked, signature, other_content = run(*bouncy_castle, ".").splitlines()
    assert (chain, signature, other_content) == ("valid", "valid", "invalid")
    assert revoked.startswith("Certificate revocation after")


@pytest.mark.parametrize("params", ALL_SETS)
def test_raw_signatures_and_public_keys_are_those_of_the_command(openssl, params):
    generate(params)
    for form in ("pem", "der"):
        run("keygrove", "pub", "--in", "key-000000.key", "--to", form, "--out", f"ours.{form}")
        openssl(f"pkey -in {KEY} -pubout -outform {form} -out {form}")
        assert Path(form).read_bytes() == Path(f"ours.{form}").read_bytes()
    with spending(1):
        openssl(f"{SIGN} {KEY}")
    run("keygrove", "verify", "--pub", "pem", "--in", "message", "--sig", "signature")
    run("keygrove", "sign", "--key", "key-000000.key", "message")
    for public_key in ("pem", "der", KEY):
        verify = f"pkeyutl -verify -rawin -pubin -inkey {public_key} -sigfile message.sig"
        openssl(f"{verify} -in message")
        assert "Verification Failure" in openssl.refusal(f"{verify} -in pem")


def test_the_published_certificates_verify_and_the_published_keys_are_read(openssl):
    files = Path(CHECKOUT, os.environ.get("KEYGROVE_SHARED", "../shared"), "vectors/files")
    if not files.exists():
        pytest.skip("the public vectors are not there")
    entries = json_lines((files / "index.jsonl").read_text())
    assert entries
    for entry in entries:
        shutil.copyfile(files / entry["file"], "published")
        if entry["file"].endswith("-cert.pem"):
            verify = "verify -no_check_time -check_ss_sig -CAfile"
            assert openssl(f"{verify} published published") == "published: OK\n"
            damaged("published", "bad")
            assert "signature failure" in openssl.refusal(f"{verify} bad bad")
            Path("published").write_text(openssl("x509 -in published -noout -pubkey"))
        text = openssl("pkey -pubin -in published -noout -text")
        assert text.startswith(f"{entry['params']} Public-Key:\npub:")
        assert "".join(text.split("pub:")[1].split()).replace(":", "") == entry["public_key"]


def test_a_bare_lms_signature_is_valid_but_hss_needs_its_level_count(openssl):
    generate()
    run("keygrove", "pub", "--in", "key-000000.key", "--to", "pem", "--out", "pem")
    run("keygrove", "sign", "--bare", "--key", "key-000000.key", "message")
    verify = "pkeyutl -verify -rawin -pubin -sigfile message.sig -inkey"
    for public_key in (KEY, "pem"):
        openssl(f"{verify} {public_key} -in message")
        assert "Verification Failure" in openssl.refusal(f"{verify} {public_key} -in pem")
    generate(f"{SMALL},{SMALL}", out="hss")
    run("keygrove", "sign", "--key", "hss/key-000000.key", "--in", "message", "--out", "whole")
    Path("message.sig").write_bytes(Path("whole").read_bytes()[4:])
    refusal = openssl.refusal(f"{verify} keygrove:hss/key-000000.key -in message")
    assert "Verification Failure" in refusal


@pytest.mark.parametrize("params", [SMALL, STATELESS])
def test_the_habits_of_programs_are_safe(openssl, params):
    include, lib = openssl.prefix / "include", openssl.prefix / "lib"
    is_ours = openssl.prefix == toolchain("PREFIX")
    compiler = openssl.prefix / "bin/x86_64-conda-linux-gnu-gcc" if is_ours else Path("/usr/bin/cc")
    if not (compiler.exists() and (include / "openssl/evp.h").exists()):
        pytest.skip("this system has no C compiler, or no headers for OpenSSL")
    source = CHECKOUT / "tests/programs/libraries/openssl_habits.c"
    flags = [f"-I{include}", f"-L{lib}", f"-Wl,-rpath,{lib}"]
    run(compiler, "-Wall", "-Werror", source, *flags, "-lcrypto", "-o", "habits")
    generate(params)
    count = 12 if openssl.version >= (3, 4) else 10
    with spending(count):
        assert run("./habits", installed_lib() / "ossl-modules", KEY) == f"{count}\n"


@pytest.mark.parametrize(("params", "count"), [(SMALL, "remaining: 31\n"), (STATELESS, "")])
def test_no_command_writes_a_private_key(openssl, params, count):
    generate(params)
    openssl(f"req -x509 -key {KEY} -subj /CN=root -out root.pem")
    for line in (
        f"pkey -in {KEY}",
        f"pkey -in {KEY} -outform DER",
        f"pkcs8 -topk8 -nocrypt -in {KEY}",
        f"pkcs12 -export -inkey {KEY} -in root.pem -passout pass:x",
    ):
        openssl.refusal(f"{line} -out private")
        assert not Path("private").exists() or Path("private").read_bytes() == b""
    assert "keygrove gen" in openssl.refusal("genpkey -algorithm HSS -out private")
    assert f"{params} Private-Key:\n{count}pub:" in openssl(f"pkey -in {KEY} -text -noout")


def test_each_slh_dsa_set_has_its_identifier(openssl):
    for params in SLH_DSA_SETS:
        generate(params, out=params)
        key = f"{params}/key-000000.key"
        Path("pem").write_text(openssl(f"pkey -in keygrove:{key} -pubout"))
        assert Path("pem").read_text() == run("keygrove", "pub", "--in", key, "--to", "pem")
        assert openssl("pkey -pubin -in pem -text -noout").startswith(f"{params} Public-Key")


@pytest.mark.parametrize("providers", [("keygrove", "default"), ("default", "keygrove")])
def test_openssls_own_slh_dsa_goes_on_working_and_agrees_with_ours(providers):
    openssl = functools.partial(OpenSsl.of("toolchain"), providers=providers)
    Path("seeds").write_text(os.urandom(48).hex())
    generate(STATELESS, "--seed-file", "seeds")
    generate(STATELESS, "--seed-file", "seeds", "--format", "pkcs8", out="own")
    signatures = set()
    for key in (KEY, "own/key-000000.key"):
        openssl(f"{SIGN} {key} -pkeyopt context-string:boot -pkeyopt deterministic:1")
        signatures.add(Path("signature").read_bytes())
    assert len(signatures) == 1

    openssl(f"req -x509 -key {KEY} -subj /CN=root -out root.pem")
    openssl(f"genpkey -algorithm {STATELESS} -out leaf.key")
    openssl("req -new -key leaf.key -subj /CN=leaf -out leaf.csr")
    openssl(f"x509 -req -in leaf.csr -CA root.pem -CAkey {KEY} -out leaf.pem")
    for each in (providers, ["default"]):
        verdict = openssl("verify -check_ss_sig -CAfile root.pem leaf.pem", providers=each)
        assert verdict == "leaf.pem: OK\n"


def test_slh_dsa_takes_a_context_and_refuses_what_it_cannot_do(openssl):
    generate(STATELESS)
    openssl(f"{SIGN} {KEY} -pkeyopt context-string:boot")
    files = ("--pub", "key-000000.key", "--in", "message", "--sig", "signature")
    run("keygrove", "verify", *files, "--context", "boot")
    verify = f"pkeyutl -verify -rawin -pubin -inkey {KEY} -sigfile signature -in message"
    openssl(f"{verify} -pkeyopt context-string:boot")
    assert "Verification Failure" in openssl.refusal(verify)
    openssl.refusal(f"{SIGN} {KEY} -pkeyopt message-encoding:0")
    assert "stateless" in openssl.refusal(f"{SIGN} {KEY}?state-dir=marks")
    shutil.copy(CHECKOUT / "tests/fixtures/v3-slhdsa-24.key", "draft.key")
    assert "no object identifier" in openssl.refusal(f"{SIGN} keygrove:draft.key")


def test_a_key_that_is_named_twice_does_not_wait_for_itself(openssl):
    generate()
    openssl(f"req -x509 -key {KEY} -subj /CN=root -out root.pem")
    with spending(1):
        openssl(f"req -key {KEY} -CA root.pem -CAkey {KEY} -subj /CN=again -out again.pem")


def test_what_would_not_be_a_standard_signature_is_refused_and_spends_nothing(openssl):
    generate()
    openssl(f"req -x509 -key {KEY} -subj /CN=root -out root.pem")
    with spending(0):
        openssl.refusal(f"cms -sign -noattr -md sha256 -in message -signer root.pem -inkey {KEY}")
        assert "context" in openssl.refusal(f"{SIGN} {KEY} -pkeyopt context-string:c")


@pytest.mark.parametrize("params", [SMALL, STATELESS])
def test_a_digest_that_would_be_ignored_is_refused_and_spends_nothing(openssl, params):
    generate(params)
    openssl(f"pkey -in {KEY} -pubout -out pem")
    with spending(1):
        openssl(f"dgst -sign {KEY} -out signature message")
    openssl("dgst -verify pem -signature signature message")
    for digest in ("sha256", "sha384"):
        with spending(0):
            refusal = openssl.refusal(f"dgst -{digest} -sign {KEY} -out other message")
        assert "would ignore the digest" in refusal or "takes no digest" in refusal
        openssl.refusal(f"dgst -{digest} -verify pem -signature signature message")


@pytest.mark.parametrize(
    ("params", "allowed", "forbidden"),
    [
        (SMALL, "sha256", "md5 sha1 sha224 sha384 sha512"),
        ("LMS_SHAKE_M24_H5/LMOTS_SHAKE_N24_W2", "shake256", "sha256 shake128"),
        ("XMSSMT-SHA2_20/4_512", "sha512", "sha256"),
        ("XMSSMT-SHAKE_20/4_256", "shake128", "shake256"),
        (STATELESS, "sha256 sha512", "md5 sha1 sha224"),
        ("SLH-DSA-SHA2-192f", "sha384 sha512", "sha256"),
    ],
)
def test_cms_signs_only_with_a_digest_that_the_rfcs_allow(params, allowed, forbidden):
    openssl = OpenSsl.of("toolchain")
    generate(params)
    openssl(f"req -x509 -key {KEY} -subj /CN=root -out root.pem")
    signing = f"cms -sign -binary -in message -signer root.pem -inkey {KEY} -out signed -md"
    with spending(0):
        for digest in forbidden.split():
            assert f"CMS with {params} needs" in openssl.refusal(f"{signing} {digest}")
    for digest in allowed.split():
        with spending(1):
            openssl(f"{signing} {digest}")


def test_cms_with_a_broken_digest_does_not_verify():
    """OpenSSL's own SLH-DSA signs with any digest, and 3.0 has only ours to verify with."""
    older, newer = OpenSsl.of("system"), OpenSsl.of("toolchain")
    if older.version >= (3, 5):
        pytest.skip("this system's OpenSSL verifies SLH-DSA itself")
    newer(f"req -x509 -newkey {STATELESS} -nodes -keyout own -subj /CN=root -out root.pem")
    verify = "cms -verify -binary -inform DER -CAfile root.pem -purpose any -content message -in"
    for digest in ("sha256", "sha1"):
        signing = "cms -sign -binary -outform DER -in message -signer root.pem -inkey own"
        newer(f"{signing} -md {digest} -out {digest}")
    older(f"{verify} sha256")
    assert "too weak" in older.refusal(f"{verify} sha1")


def test_a_security_level_rejects_a_chain_only_before_openssl_3_2(openssl):
    generate()
    openssl(f"req -x509 -key {KEY} -subj /CN=root -out root.pem")
    openssl(f"req -key {KEY} -CA root.pem -CAkey {KEY} -subj /CN=leaf -out leaf.pem")
    verify = "verify -auth_level 2 -CAfile root.pem leaf.pem"
    if openssl.version < (3, 2):
        assert "digest algorithm too weak" in openssl.refusal(verify)
    else:
        assert openssl(verify) == "leaf.pem: OK\n"


def test_a_key_in_pkcs8_signs_as_a_file_and_by_uri(openssl):
    generate(STATELESS, "--format", "pkcs8")
    locking = "pkey -in key-000000.key -aes256 -passout pass:secret -out locked"
    OpenSsl.of("toolchain")(locking, providers=["default"])
    for key in ("key-000000.key", KEY, "locked", "keygrove:locked"):
        key += " -passin pass:secret"
        openssl(f"{SIGN} {key}")
        run("keygrove", "verify", "--pub", "key-000000.key", "message", "--sig", "signature")
        openssl(f"req -x509 -subj /CN=root -out root.pem -key {key}")
        assert openssl("verify -check_ss_sig -CAfile root.pem root.pem") == "root.pem: OK\n"
        Path("signature").unlink()
    assert "RFC 9909 forbids" in openssl.refusal(f"{SIGN} {KEY}?prehash=sha256")


def test_an_exhausted_key_says_so(openssl):
    generate()
    run("keygrove", "advance", "--key", "key-000000.key", "--to", 31)
    openssl(f"{SIGN} {KEY}")
    assert "no signatures left" in openssl.refusal(f"{SIGN} {KEY}")


def test_the_passphrase_comes_from_passin_or_the_prompt(openssl):
    Path("right").write_text("pässphrase\n")
    generate(SMALL, "--passphrase-file", "right")
    openssl(f"pkey -pubin -in {KEY} -noout")
    with spending(0):
        assert "passphrase is wrong" in openssl.refusal(f"{SIGN} {KEY} -passin file:message")
        assert "has a passphrase" in openssl.refusal(f"{SIGN} {KEY}")
    with spending(2):
        openssl(f"{SIGN} {KEY} -passin file:right")
        keyboard, terminal = pty.openpty()
        command = ["setsid", "--wait", "--ctty", *openssl.command(f"{SIGN} {KEY}")]
        with subprocess.Popen(command, stdin=terminal) as process:
            os.close(terminal)
            prompt = b""
            while not prompt.endswith(b"key-000000.key:"):
                prompt += os.read(keyboard, 99)
            os.write(keyboard, Path("right").read_bytes())
        os.close(keyboard)
        assert process.returncode == 0


def test_the_marks_folder_comes_from_the_uri(openssl):
    generate(SMALL, "--state-dir", "my marks?")
    shutil.copy("key-000000.key", "100% old.key")
    marks = "state-dir=my%20marks%3F"
    with spending(0):
        assert "bound" in openssl.refusal(f"{SIGN} {KEY}")
        assert "has no mark" in openssl.refusal(f"{SIGN} {KEY}?state-dir=elsewhere")
        assert "cannot read" in openssl.refusal(f"{SIGN} keygrove:missing.key")
        queries = ["", "statedir=x", "state-dir=", "state-dir=%2", "state-dir=%00", f"{marks}&x=y"]
        for uri in ["keygrove:", "keygrove://host/key", *(f"{KEY}?{query}" for query in queries)]:
            assert "write keygrove:PATH" in openssl.refusal(f"{SIGN} {uri}")
    with spending(2):
        openssl(f"{SIGN} {KEY}?{marks}")
        openssl(f"{SIGN} keygrove://{Path.cwd()}/key-000000.key?{marks}")
    assert "older copy" in openssl.refusal(f"{SIGN} keygrove:100%25%20old.key?{marks}")


def test_other_keys_work_beside_the_provider_and_get_its_certificates(openssl):
    generate()
    openssl(f"req -x509 -key {KEY} -subj /CN=root -out root.pem")
    openssl("genpkey -algorithm ed25519 -out leaf.key")
    openssl("req -new -key leaf.key -subj /CN=leaf -out leaf.csr")
    openssl(f"x509 -req -in leaf.csr -CA root.pem -CAkey {KEY} -out leaf.pem")
    assert openssl("verify -CAfile root.pem leaf.pem") == "leaf.pem: OK\n"


def test_eight_processes_that_race_and_are_killed_repeat_no_index(openssl):
    # Its signatures fit one write, so a kill leaves all of one or nothing.
    levels = (f"LMS_SHA256_M24_H{height}/LMOTS_SHA256_N24_W4" for height in (10, 5))
    generate(",".join(levels), "--state-dir", "marks")
    rounds = 300 if "KEYGROVE_FULL" in os.environ else 12

    def race(racer):
        """Every other run is left to finish, and tells how long a run takes on this machine."""
        chance, duration, killed = random.Random(racer), 0.0, 0
        for turn in range(rounds):
            name = f"m{racer}-{turn}"
            Path(name).write_text(name)
            line = f"pkeyutl -sign -rawin -inkey {KEY}?state-dir=marks -in {name} -out {name}.sig"
            start = time.monotonic()
            with subprocess.Popen(openssl.command(line)) as process:
                if turn % 2 == 1:
                    time.sleep(duration * chance.random() * (turn > 1))
                    process.kill()
            if turn % 2 == 0:
                duration = time.monotonic() - start
            assert process.returncode in (0, -9 * (turn % 2))
            killed += process.returncode != 0
        return killed

    installed_lib()
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(race, range(8))) > 0
    signed = [path.stem for path in Path().glob("*.sig") if path.stat().st_size > 0]
    report = run("keygrove", "verify", "--json", "--pub", "key-000000.pub", *signed)
    indexes = [int(line["index"]) for line in json_lines(report)]
    assert len(set(indexes)) == len(signed) >= 8 * rounds // 2
    assert max(indexes) < next_index("key-000000.key") <= 8 * rounds
