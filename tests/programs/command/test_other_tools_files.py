"""Other tools' names and files, Caliptra's forms, estimates of size, and certificates' subjects."""

import base64
import hashlib
import re
import subprocess
from pathlib import Path

import pytest
from conftest import CHECKOUT, SMALL, json_lines, run
from factory_support import H5W4, attempt, lms, openssl, record, refused, shared

MIXED = f"{lms(10, 4)},{lms(5, 8)}"
KEY, PUB = "keys/key-000000.key", Path("keys/key-000000.pub")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def set_named(name, *flags):
    return record("gen", "--params", name, "--dry-run", *flags)["params"]


def test_each_shared_name_gives_its_set():
    names = shared("inputs/set-names.txt").read_text().splitlines()
    assert list(map(set_named, names)) == [lms(10, 4), MIXED, MIXED, lms(5, 8, 2), MIXED]


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("lms_sha256_h5_w1", lms(5, 1)),
        (" 10/4, 5/8\r\n", MIXED),
        ("5/2", lms(5, 2)),
        ("WC_LMS_PARM_L3_H5_W4", lms(5, 4, 3)),
        ("WC_LMS_PARM_SHA256_192_L1_H10_W2", lms(10, 2, n=24)),
        ("HSS-LMS(Truncated(SHA-256,192),HW(5,1))", lms(5, 1, n=24)),
        ("SHAKE-256(192), HW(5,2), HW(5,2)", lms(5, 2, 2, "SHAKE", 24)),
        ("LMS_WINTERNITZ=8,LMS_LEVELS=2,LMS_HEIGHT=5", lms(5, 8, 2)),
        (
            "SIGN?=LMS\r\n# LMS_LEVELS=3\r\nLMS_LEVELS ?= 1\r\nLMS_HEIGHT=5\r\nLMS_WINTERNITZ=4",
            H5W4,
        ),
        ("XMSS_PARAMS='XMSSMT-SHA2_20/4_256'", "XMSSMT-SHA2_20/4_256"),
    ],
)
def test_other_tools_names_give_their_sets(name, params):
    assert set_named(name) == params


@pytest.mark.parametrize(
    "name",
    [
        "12/4",
        "10/4,",
        "LMS_SHA256_H10_W4_H5",
        "HSS-LMS(SHA-512,HW(5,1))",
        "LMS_LEVELS=0 LMS_HEIGHT=5 LMS_WINTERNITZ=8",
        "LMS_LEVELS=2 LMS_HEIGHT=5",
        "LMS_LEVELS=2 LMS_HEIGHT=5 LMS_HEIGHT=10 LMS_WINTERNITZ=8",
        "LMS_LEVELS=1 LMS_HEIGHT=5 LMS_WINTERNITZ=8 XMSS_PARAMS=XMSS-SHA2_10_256",
    ],
)
def test_a_broken_or_ambiguous_name_gives_no_set(name):
    refused("unknown parameter set", "gen", "--params", name, "--dry-run")


# The signatures' sizes are those in wolfBoot's docs/PQ.md.
@pytest.mark.parametrize(
    ("params", "settings"),
    [
        (
            lms(5, 8, 2),
            "SIGN=LMS LMS_LEVELS=2 LMS_HEIGHT=5 LMS_WINTERNITZ=8"
            " IMAGE_SIGNATURE_SIZE=2644 IMAGE_HEADER_SIZE=8192",
        ),
        (
            "XMSS-SHA2_10_256",
            "SIGN=XMSS XMSS_PARAMS=XMSS-SHA2_10_256"
            " IMAGE_SIGNATURE_SIZE=2500 IMAGE_HEADER_SIZE=8192",
        ),
    ],
)
def test_wolfboot_prints_the_loaders_settings_and_takes_them_back(params, settings):
    wolfboot = ("gen", "--profile", "wolfboot", "--params")
    assert record(*wolfboot, params, "--dry-run")["settings"] == settings
    done = attempt(*wolfboot, settings, "--out", "keys")
    assert (done.returncode, settings in done.stderr) == (0, True)
    described = record("inspect", KEY)
    assert (described["params"], described["settings"]) == (params, settings)


def test_the_shared_octet_string_and_request_hold_one_key():
    request = shared("inputs/key-in-request.pem")
    Path("request.der").write_bytes(
        base64.b64decode("".join(request.read_text().split("\n")[1:-2]))
    )
    Path("utf16.pem").write_text(request.read_text(), encoding="utf-16")
    for file in (shared("inputs/key-octet-string.der"), request, "request.der", "utf16.pem"):
        described = record("inspect", file)
        assert (described["params"], described["fingerprint"][:8]) == (lms(5, 8), "86483477")
        assert (
            run("keygrove", "pub", "--in", file, "--to", "hex").strip() == described["public_key"]
        )
        # The request is signed by its own key: its body comes first, and its signature last.
        der = Path("request.der").read_bytes()
        Path("body").write_bytes(der[4 : 6 + der[5]])
        Path("body.sig").write_bytes(der[-1296:])
        run("keygrove", "verify", "--pub", file, "body")


@pytest.mark.parametrize("params", [SMALL, "XMSSMT-SHA2_20/4_192", "SLH-DSA-SHA2-128f"])
@pytest.mark.parametrize(
    "header", [lambda n: [4, n], lambda n: [3, n + 1, 0]], ids=["octet", "bit"]
)
def test_a_key_in_a_lone_string_verifies(params, header):
    run("keygrove", "gen", "--params", params, "--out", "keys")
    Path("message").write_text("firmware")
    run("keygrove", "sign", "--key", KEY, "message")
    Path("wrapped").write_bytes(bytes(header(PUB.stat().st_size)) + PUB.read_bytes())
    named = ["--params", params] * params.startswith("SLH-DSA")
    run("keygrove", "verify", "--pub", "wrapped", *named, "message")


@pytest.mark.parametrize(
    ("key_format", "params", "has_public_key"),
    [
        ("botan", H5W4, False),
        ("botan", f"{lms(5, 2)},{lms(10, 1)}", False),
        ("botan", "XMSS-SHA2_10_192", True),
        ("bouncycastle", H5W4, True),
        ("bouncycastle", lms(5, 1, 5), True),
        ("bouncycastle", f"{lms(5, 2)},{lms(10, 1)}", True),
        ("bouncycastle", "XMSS-SHA2_10_256", True),
        ("bouncycastle", "XMSSMT-SHA2_20/4_256", True),
        ("hash-sigs", f"{lms(5, 2)},{lms(5, 8)}", False),
        ("wolfssl", lms(5, 8, family="SHAKE", n=24), False),
        ("wolfssl-lms-state", lms(5, 2, n=24), False),
        ("wolfboot", lms(5, 8, 2), True),
        ("xmss-reference", "XMSS-SHA2_10_256", True),
        ("xmss-reference-fast", "XMSSMT-SHA2_20/4_256", True),
    ],
)
def test_inspect_tells_another_tools_private_key_and_no_secret(key_format, params, has_public_key):
    flags = ("--params", params, "--format", key_format)
    signatures = record("gen", *flags, "--dry-run")["signatures"]
    public_key = record("gen", *flags, "--out", "keys")["public_key"]
    file = "keys/key-000000.prv" if key_format == "hash-sigs" else KEY
    described = record("inspect", file)
    expected = {"kind": "private", "params": params, "format": key_format, "next_index": "0"}
    assert described.items() >= {**expected, "remaining": signatures}.items()
    if has_public_key:
        assert described.pop("public_key") == public_key
        assert described.pop("fingerprint") == hashlib.sha256(PUB.read_bytes()).hexdigest()
        assert run("keygrove", "pub", "--in", file, "--to", "hex").strip() == public_key
    else:
        refused("use its .pub file", "pub", "--in", file, "--to", "hex")
    assert not re.search("[0-9a-f]{16}", str(described))
    content = Path(file).read_bytes()
    if key_format in ("botan", "bouncycastle"):
        pem = f"-----BEGIN PRIVATE KEY-----\n{base64.encodebytes(content).decode()}"
        Path("key.pem").write_text(pem + "-----END PRIVATE KEY-----\n", newline="\r\n")
        assert record("inspect", "key.pem")["params"] == params
    Path("short").write_bytes(content[:41])
    assert attempt("inspect", "short").returncode == 2


@pytest.mark.parametrize("tool", ["hash-sigs", "xmss-reference"])
def test_inspect_tells_the_private_keys_that_the_tools_wrote_themselves(tool):
    folder = shared(f"samples/{tool}")
    sets = {line["params"] for line in json_lines((folder / "index.jsonl").read_text())}
    files = [file for file in folder.iterdir() if file.suffix in (".key", ".prv")]
    assert files
    for file in files:
        described = record("inspect", file)
        assert (described["format"].startswith(tool), described["params"] in sets) == (True, True)


@pytest.mark.parametrize("params", [H5W4, "XMSSMT-SHA2_20/4_256"])
def test_inspect_gives_the_public_key_in_a_sealed_files_trailer(params):
    line = record("recipient", "--out", "line")
    made = record("gen", "--params", params, "--recipient", "line.pub", "--out", "keys")
    described = record("inspect", f"{KEY}.sealed")
    expected = {"kind": "sealed", "recipient": line["fingerprint"], "signed": False}
    assert described.items() >= {**expected, "public_key": made["public_key"]}.items()
    # Raw bytes do not tell XMSS from XMSS^MT.
    assert described["params"] == (params if params == H5W4 else "")
    scheme = "lms" if params == H5W4 else "xmssmt"
    assert record("inspect", f"{KEY}.sealed", "--scheme", scheme)["params"] == params
    Path("short").write_bytes(Path(f"{KEY}.sealed").read_bytes()[:-5])
    refused("trailer is damaged", "inspect", "short")


@pytest.mark.parametrize("key_format", ["keygrove", "pkcs8"])
def test_a_sealed_slh_dsa_key_is_told_by_its_set_and_opens(key_format):
    params = "SLH-DSA-SHAKE-192f"
    run("keygrove", "recipient", "--out", "line")
    run("keygrove", "issuer", "--out", "factory")
    flags = ("--format", key_format, "--recipient", "line.pub", "--report", "report")
    flags += ("--issuer", "factory.key")
    made = record("gen", "--params", params, *flags, "--out", "keys")["public_key"]
    assert json_lines(Path("report").read_text())[1]["public_key"] == made
    assert record("check", "report", "--trust-anyone")["keys"] == 1
    described = record("inspect", f"{KEY}.sealed")
    assert (described["params"], described["public_key"]) == ("", made)
    refused("--params", "pub", "--in", f"{KEY}.sealed", "--to", "pem")
    pem = run("keygrove", "pub", "--in", f"{KEY}.sealed", "--params", params, "--to", "pem")
    assert record("unseal", "--in", f"{KEY}.sealed", "--key", "line.key")["public_key"] == made
    assert run("keygrove", "pub", "--in", KEY, "--to", "pem") == pem


def c_array(text):
    return bytes.fromhex("".join(re.findall("0x(..)", text)))


@pytest.mark.parametrize(("profile", "size"), [("caliptra", 48), ("mbedtls", 56), ("tf-m", 56)])
def test_a_bare_profiles_key_is_bare_in_every_form_but_der_and_pem(profile, size):
    made = record("gen", "--profile", profile, "--out", "keys")
    bare, whole = PUB.read_bytes(), b"\0\0\0\1" + PUB.read_bytes()
    assert (len(bare), made["public_key"]) == (size, bare.hex())
    assert record("gen", "--profile", profile, "--dry-run")["public_key_bytes"] == size
    for file, *flags in [(KEY,), (PUB,) if profile == "caliptra" else (PUB, "--profile", profile)]:
        described = record("inspect", file, *flags)
        assert described["public_key"] == bare.hex()
        assert described["fingerprint"] == hashlib.sha256(whole).hexdigest()
        forms = {}
        for form in ("raw", "bare", "hss", "hex", "c", "der"):
            run("keygrove", "pub", "--in", file, "--to", form, "--out", form, *flags)
            forms[form] = Path(form).read_bytes()
        assert forms["raw"] == forms["bare"] == c_array(forms["c"].decode()) == bare
        assert forms["hex"].decode().strip() == bare.hex()
        assert forms["hss"] == whole and forms["der"].endswith(whole)
    refused("takes only", "gen", "--profile", profile, "--params", H5W4, "--dry-run")


def test_unseal_prints_a_bare_profiles_key_bare():
    run("keygrove", "recipient", "--out", "line")
    run("keygrove", "gen", "--profile", "mbedtls", "--recipient", "line.pub", "--out", "keys")
    opened = record("unseal", "--in", f"{KEY}.sealed", "--key", "line.key", "--trust-anyone")
    assert opened["public_key"] == PUB.read_bytes().hex()


@pytest.mark.parametrize(("size", "vendors_part"), [(156, 116), (160, 120)], ids=["1.x", "2.x"])
def test_the_manuals_caliptra_recipes_sign_what_the_rom_checks(size, vendors_part):
    header = shared("inputs/caliptra-header.bin").read_bytes()[-size:]
    Path("header.bin").write_bytes(header)
    manual = (CHECKOUT / "docs/guide/verifiers.md").read_text()
    blocks = "```sh\n((?:keygrove gen --profile caliptra|head -c -40).*?)```"
    script = f'openssl() {{ "{openssl()}" "$@"; }}\n' + "".join(
        re.findall(blocks, manual, re.DOTALL)
    )
    subprocess.run(["bash", "-e", "-o", "pipefail", "-c", script], check=True)
    for party, signed in (("vendor", vendors_part), ("owner", size)):
        assert Path(f"{party}.lms").stat().st_size == 1620
        for length in (vendors_part, size):
            Path("digest").write_bytes(hashlib.sha384(header[:length]).digest())
            files = ("--pub", f"{party}/key-000000.pub", "--in", "digest", "--sig", f"{party}.lms")
            assert attempt("verify", *files).returncode == (0 if length == signed else 1)


def size_of(folder):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    of_fixed_size = ("manifest.sig", "owner.json")
    return sum(file.stat().st_size for file in files if file.name not in of_fixed_size)


@pytest.mark.parametrize(
    "flags",
    [
        "gen --count 10",
        "gen --count 10 --recipient line.pub",
        "gen --count 10 --recipient line.pub --issuer factory.key",
        "gen --count 3 --sectors 2 --recipient line.pub self --issuer factory.key",
        "gen --count 3 --format hash-sigs --recipient line.pub",
        "provision --devices list",
        "provision --devices list --recipient line.pub --issuer factory.key",
    ],
)
def test_a_dry_run_tells_the_size_of_the_files(flags):
    run("keygrove", "recipient", "--out", "line")
    run("keygrove", "issuer", "--out", "factory")
    Path("list").write_text("".join(f"gw-{number}\n" for number in range(10)))
    words = [*flags.split(), "--params", H5W4, "--out", "made"]
    estimate = record(*words, "--dry-run")["total_bytes"]
    run("keygrove", *words)
    assert estimate == pytest.approx(size_of("made"), rel=0.05)


def subject_of(subject):
    """As OpenSSL prints it: a line for each part, and no escapes."""
    if not Path(KEY).exists():
        run("keygrove", "gen", "--params", SMALL, "--out", "keys")
    Path("root.pem").unlink(missing_ok=True)
    run("keygrove", "cert", "--key", KEY, "--subject", subject, "--out", "root.pem")
    words = ("x509", "-in", "root.pem", "-noout", "-subject", "-nameopt", "sep_multiline,utf8")
    return [line[4:] for line in run(openssl(), *words).splitlines()[1:]]


def test_the_shared_subject_loses_its_escape():
    subject = shared("inputs/subject.txt").read_text().strip()
    assert subject_of(subject) == ["O=Example, Inc.", "CN=Firmware Root"]


def test_a_subject_takes_every_escape_of_rfc_4514():
    for subject, parts in {
        r"CN=\"\+\,\;\<\>\\\=\#": [r'CN="+,;<>\=#'],
        r"CN=\ both\ , O = \#1 ": ["CN= both ", "O=#1"],
        r"O=a\,CN\=b,cn=c\\,OU=d": ["O=a,CN=b", "CN=c\\", "OU=d"],
        r"CN=Lu\C4\8Di\c4\87\2C": ["CN=Lučić,"],
        "CN=#0C024869,O=#1 Root": ["CN=Hi", "O=#1 Root"],
        "OU=Sales+CN=J. Smith,2.5.4.10=A+B": ["OU=Sales + CN=J. Smith", "O=A+B"],
        r"/O=A\/B, Inc./CN=Root": ["O=A/B, Inc.", "CN=Root"],
        r"O=Example, Inc.,CN=DOMAIN\user": ["O=Example, Inc.", r"CN=DOMAIN\user"],
    }.items():
        assert subject_of(subject) == parts
    refused("not UTF-8", "cert", "--key", KEY, "--subject", r"CN=\C4", "--out", "bad.pem")


def test_the_older_identifier_is_only_for_xmss_in_der_or_pem():
    run("keygrove", "gen", "--params", "XMSS-SHA2_10_256", "--out", "keys")
    run("keygrove", "pub", "--in", KEY, "--to", "der", "--older-identifier", "--out", "old.der")
    assert Path("old.der").read_bytes() == (
        bytes.fromhex("3056300b060904007f000f01010d000347000444") + PUB.read_bytes()
    )
    refused("der and pem", "pub", "--in", KEY, "--to", "hex", "--older-identifier")
    run("keygrove", "gen", "--params", SMALL, "--out", "lms")
    lms_key = "lms/key-000000.key"
    refused("no older identifier", "cert", "-k", lms_key, "--older-identifier", "--out", "root.pem")
    assert record("inspect", lms_key)["next_index"] == "0"
