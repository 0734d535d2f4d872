"""OpenSSL's own commands on its own keys give the same results with our provider as without it."""

import subprocess
from pathlib import Path

import pytest
from installed import OpenSsl

# Each line runs on the files that SETUP has made without our provider.
SETUP = [
    "genpkey -algorithm {algorithm} -out key",
    "pkey -in key -pubout -out public",
    "pkey -in key -outform DER -out key.der",
    "pkey -in key -aes256 -passout pass:secret -out locked",
    "req -x509 -key key -subj /CN=root -out root",
    "req -new -key key -subj /CN=leaf -out request",
    "x509 -req -in request -CA root -CAkey key -out leaf",
    "pkeyutl -sign -rawin -inkey key -in message -out signature",
    "pkcs12 -export -inkey key -in root -passout pass:secret -out bundle",
]
VERIFY = "pkeyutl -verify -rawin -pubin -inkey public -in message -sigfile"
# These give the same output each time. Those with a "!" fail.
COMMANDS = [
    "pkey -in key -text",
    "pkey -in key -check -noout",
    "pkey -in key.der -inform DER -pubout",
    "pkey -in locked -passin pass:secret",
    "pkey -pubin -in public -text -pubcheck",
    "pkcs8 -topk8 -nocrypt -in key",
    "pkcs12 -in bundle -passin pass:secret -nodes",
    "storeutl -text key",
    "x509 -in leaf -text -pubkey",
    "req -in request -verify -text",
    "verify -check_ss_sig -auth_level 2 -CAfile root leaf",
    f"{VERIFY} signature",
    f"!{VERIFY} message",
    "pkeyutl -verify -rawin -certin -inkey root -in message -sigfile signature",
    "!pkey -pubin -in message",
    "dgst -sha256 message",
]
# What the first line makes is random, so the second checks it without our provider.
MAKERS = [
    ("genpkey -algorithm {algorithm} -out made", "pkey -in made -check -noout"),
    ("pkeyutl -sign -rawin -inkey key -in message -out made", f"{VERIFY} made"),
    ("x509 -req -in request -CA root -CAkey key -out made", "verify -CAfile root made"),
]
SIGN = "pkeyutl -sign -rawin -inkey key -in message"
CMS = "cms -verify -binary -CAfile root -purpose any -content message -inform DER -in"
SLH_DSA_SETUP = [
    f"{SIGN} -pkeyopt message-encoding:0 -out unencoded",
    f"{SIGN} -pkeyopt context-string:boot -out in-context",
    "cms -sign -binary -md sha512 -in message -signer root -inkey key -outform DER -out signed",
]
SLH_DSA_COMMANDS = [
    f"genpkey -algorithm {{algorithm}} -pkeyopt hexseed:{'a5' * 48}",
    f"{SIGN} -pkeyopt deterministic:1",
    f"{SIGN} -pkeyopt hextest-entropy:{'5a' * 16} -pkeyopt message-encoding:0",
    f"{VERIFY} unencoded -pkeyopt message-encoding:0",
    f"{VERIFY} signature -pkeyopt message-encoding:1",
    f"{VERIFY} in-context -pkeyopt context-string:boot",
    f"!{VERIFY} in-context",
    "dgst -verify public -signature signature message",
    "!dgst -sha384 -sign key message",
    f"{CMS} signed",
]
SLH_DSA_MAKERS = [
    (
        "req -x509 -newkey {algorithm} -nodes -keyout new -subj /CN=new -out made",
        "verify -check_ss_sig -CAfile made made",
    ),
    (SLH_DSA_SETUP[-1].replace("-out signed", "-out made"), f"{CMS} made"),
]
# Each with the version that brought it.
ALGORITHMS = {
    "RSA": (3, 0),
    "EC -pkeyopt group:P-256": (3, 0),
    "ED25519": (3, 0),
    "ML-DSA-44": (3, 5),
    "SLH-DSA-SHA2-128f": (3, 5),
    "SLH-DSA-SHAKE-128f": (3, 5),
}
ALONE = ["default"]
ORDERS = (["keygrove", "default"], ["default", "keygrove"])


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("owner", ["system", "toolchain"])
def test_openssl_does_the_same_with_the_provider_in_either_order(
    owner, algorithm, tmp_path, monkeypatch
):
    openssl = OpenSsl.of(owner)
    if openssl.version < ALGORITHMS[algorithm]:
        pytest.skip(f"this OpenSSL has no {algorithm}")
    monkeypatch.chdir(tmp_path)
    Path("message").write_text("firmware")

    def outcome(line, providers):
        command = openssl.command(line.lstrip("!").format(algorithm=algorithm), providers)
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
        assert done.returncode == int(line.startswith("!")), (line, providers, done.stderr)
        # An error's text starts with the id of its thread.
        return done.stdout, done.stderr if done.returncode == 0 else None

    setup, commands, makers = SETUP, COMMANDS, MAKERS
    if algorithm.startswith("SLH-DSA"):
        setup, commands = setup + SLH_DSA_SETUP, commands + SLH_DSA_COMMANDS
        makers = makers + SLH_DSA_MAKERS
    for line in setup:
        outcome(line, ALONE)
    for line in commands:
        expected = outcome(line, ALONE)
        for providers in ORDERS:
            assert outcome(line, providers) == expected, (line, providers)
    for line, check in makers:
        for providers in ORDERS:
            outcome(line, providers)
            outcome(check, ALONE)
            Path("made").unlink()
