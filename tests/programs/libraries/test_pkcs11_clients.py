"""Other people's PKCS #11 clients on our module, and the examples in its manual."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import run
from installed import installed_lib, manual_blocks, next_index, toolchain
from pkcs11_calls import (  # noqa: F401
    KINDS,
    MESSAGE,
    PIN,
    add_key,
    command_accepts,
    module_path,
    number,
    token,
)

LABELS = sorted(KINDS)


@pytest.fixture
def keys():
    for label in LABELS:
        add_key(label, pin=PIN if label == "xmss" else None)


def test_the_manuals_examples_sign():
    pytest.importorskip("PyKCS11")
    pytest.importorskip("pkcs11")
    Path("token").rmdir()
    (script,) = manual_blocks("sh", "pkcs11")
    run("bash", "-euc", script)
    for example in manual_blocks("python", "pkcs11"):
        printed = run(
            sys.executable, "-c", example.replace("/opt/keygrove/lib", str(installed_lib()))
        )
        run("keygrove", "verify", "--pub", "firmware.pub", "firmware.bin")
        Path("firmware.bin.sig").unlink()
    assert printed == "1022 signatures are left\n"


@pytest.mark.usefixtures("keys")
def test_pykcs11_lists_signs_and_verifies():
    p11 = pytest.importorskip("PyKCS11")
    module = p11.PyKCS11Lib().load(str(module_path()))
    try:
        session = module.openSession(*module.getSlotList(tokenPresent=True))
        session.login(PIN.decode())
        private = session.findObjects([(p11.CKA_CLASS, p11.CKO_PRIVATE_KEY)])
        public = session.findObjects([(p11.CKA_CLASS, p11.CKO_PUBLIC_KEY)])
        for label, signer, verifier in zip(LABELS, private, public, strict=True):
            described = session.getAttributeValue(signer, [p11.CKA_LABEL, p11.CKA_KEY_TYPE])
            assert described == [label, number(KINDS[label][2])]
            how = p11.Mechanism(number(KINDS[label][1]))
            signature = bytes(session.sign(signer, MESSAGE, how))
            command_accepts(label, signature)
            assert session.verify(verifier, MESSAGE, signature, how)
            assert not session.verify(verifier, b"malware", signature, how)
    finally:
        module.unload()


@pytest.mark.usefixtures("keys")
def test_python_pkcs11_lists_signs_and_verifies():
    p11 = pytest.importorskip("pkcs11")
    from pkcs11.attributes import AttributeMapper, handle_ulong

    mapper = AttributeMapper()
    mapper.register_handler(p11.Attribute.KEY_TYPE, *handle_ulong)
    module = p11.lib(str(module_path()))
    try:
        with module.get_token().open(user_pin=PIN.decode(), attribute_mapper=mapper) as session:
            assert [each.label for each in session.get_objects()] == sorted(LABELS * 2)
            for label in LABELS:
                how = int.__new__(p11.Mechanism, number(KINDS[label][1]))
                signer = session.get_key(p11.ObjectClass.PRIVATE_KEY, label=label)
                verifier = session.get_key(p11.ObjectClass.PUBLIC_KEY, label=label)
                for message in (MESSAGE, iter([MESSAGE[:3], MESSAGE[3:]])):
                    signature = signer.sign(message, mechanism=how)
                    command_accepts(label, signature)
                assert verifier.verify(MESSAGE, signature, mechanism=how)
                assert not verifier.verify(b"malware", signature, mechanism=how)
    finally:
        p11.unload(str(module_path()))


@pytest.mark.usefixtures("keys")
def test_p11_kit_lists_the_keys_that_need_no_login():
    program = toolchain("PKCS11_PREFIX") / "bin/p11-kit"
    listing = run(program, "list-objects", "--provider", module_path(), "pkcs11:type=private")
    labels = [line.split()[1] for line in listing.splitlines() if " label: " in line]
    assert labels == [label for label in LABELS if label != "xmss"]


@pytest.mark.skipif(not shutil.which("pkcs11-tool"), reason="this system has no pkcs11-tool")
def test_pkcs11_tool_lists_a_key_and_either_signs_or_spends_nothing():
    path = add_key("lms", pin=PIN)
    tool = ["pkcs11-tool", "--module", module_path(), "--pin", PIN.decode()]
    listing = run(*tool, "--list-objects")
    assert "Private Key Object" in listing and listing.count(" lms\n") == 2
    Path("in").write_bytes(MESSAGE)
    signing = [*tool, "--sign", "--mechanism", hex(number("CKM_HSS")), "-i", "in", "-o", "out"]
    done = subprocess.run(signing, capture_output=True, text=True)
    if done.returncode == 0:
        command_accepts("lms", Path("out").read_bytes())
    else:  # Before OpenSC 0.27, its buffer is too small for any of our signatures.
        assert "CKR_OPERATION_ACTIVE" in done.stderr and next_index(path) == 0
