"""The PKCS #11 module against the text of the standard, in the order of its functions."""

# ruff: noqa: F811 (A test's arguments name the imported fixtures.)
import ctypes
import hashlib
import json
import re
from ctypes import POINTER, byref, c_ulong, c_void_p
from pathlib import Path

import pytest
from conftest import run
from installed import next_index, toolchain
from pkcs11_calls import (  # noqa: F401
    KINDS,
    MESSAGE,
    PIN,
    UNAVAILABLE,
    Info,
    Interface,
    Refused,
    SlotInfo,
    TokenInfo,
    Version,
    add_key,
    command_accepts,
    encoded,
    header,
    mechanism,
    module,
    module_path,
    number,
    refused,
    session,
    token,
    triples,
)

READ_WRITE = "CKF_SERIAL_SESSION CKF_RW_SESSION"
WITHOUT_SESSION = "GetInfo GetSlotList GetSlotInfo GetTokenInfo GetMechanismList GetMechanismInfo"
WITHOUT_SESSION += " OpenSession CloseAllSessions Finalize"
WITH_SESSION = """CloseSession GetSessionInfo SessionCancel Login LoginUser Logout CopyObject
    DestroyObject GetObjectSize GetAttributeValue SetAttributeValue FindObjectsInit FindObjects
    FindObjectsFinal SignInit Sign SignUpdate SignFinal VerifyInit Verify VerifyUpdate VerifyFinal
    VerifySignatureInit VerifySignature VerifySignatureUpdate VerifySignatureFinal"""
# Each suffix of a mechanism, with that hash's name for the command and for hashlib.
HASHES = {f"SHA{bits}": (f"SHA-{bits}", f"sha{bits}") for bits in (224, 256, 384, 512)}
HASHES |= {f"SHA3_{bits}": (f"SHA3-{bits}", f"sha3_{bits}") for bits in (224, 256, 384, 512)}
HASHES |= {f"SHAKE{bits}": (f"SHAKE{bits}", f"shake_{bits}") for bits in (128, 256)}


def functions_of(*lists):
    bodies = (header().split(f"#define CK_FUNCTION_LIST_{name} \\")[1] for name in lists)
    return [name for body in bodies for name in re.findall(r" C_(\w+);", body.split("\n\n")[0])]


def all_functions():
    return functions_of("", "3_0_", "3_2_")


def check_list_convention(call, kind):
    """Returns the items."""
    count = c_ulong(999)
    call(None, byref(count))
    size = count.value
    items, count.value = (kind * (size + 1))(), size - 1
    with refused("CKR_BUFFER_TOO_SMALL"):
        call(items, byref(count))
    assert count.value == size and not any(bytes(items))
    count.value = size + 1
    call(items, byref(count))
    assert count.value == size
    with refused("CKR_ARGUMENTS_BAD"):
        call(items, None)
    return items[:size]


def test_it_exports_the_standards_functions_and_needs_only_its_installation():
    nm = toolchain("PREFIX") / "bin/x86_64-conda-linux-gnu-nm"
    exported = run(nm, "--just-symbols", "-D", "--defined-only", module_path()).split()
    assert sorted(exported) == sorted(f"C_{name}" for name in all_functions())
    needed = run("ldd", module_path())
    assert "not found" not in needed and str(toolchain("CACHE")) not in needed


def test_each_interface_has_its_functions_in_order_and_reports_its_own_version(module):
    lists = {(3, 2): ("", "3_0_", "3_2_"), (3, 1): ("", "3_0_"), (3, 0): ("", "3_0_")}
    lists[2, 40] = ("",)
    interfaces = check_list_convention(module.GetInterfaceList, Interface)
    assert [tuple(each.functions[0]) for each in interfaces] == list(lists)
    for interface, (version, parts) in zip(interfaces, lists.items(), strict=True):
        assert (interface.name, interface.flags) == (b"PKCS 11", 0)
        pointers = ctypes.cast(interface.functions, POINTER(c_void_p))
        for place, name in enumerate(functions_of(*parts), start=1):
            if name == "GetInfo":
                info = Info()
                assert ctypes.CFUNCTYPE(c_ulong, c_void_p)(pointers[place])(byref(info)) == 0
                assert tuple(info.version) == version
            else:
                assert pointers[place] == ctypes.cast(module.library[f"C_{name}"], c_void_p).value


def test_an_interface_is_found_by_name_and_version_before_initializing(module):
    def version_of(name, version, flags=0):
        found = POINTER(Interface)()
        module.GetInterface(name, version, byref(found), flags)
        return tuple(found[0].functions[0])

    module.Finalize(None)
    assert tuple(module.read("GetFunctionList", POINTER(Version))[0]) == (2, 40)
    assert version_of(None, None) == version_of(b"PKCS 11", None) == (3, 2)
    assert version_of(b"PKCS 11", Version(3, 0)) == (3, 0)
    for lacking in [(b"Vendor X", None), (None, Version(3, 9)), (None, None, 1)]:
        with refused("CKR_ARGUMENTS_BAD"):
            version_of(*lacking)


def test_every_function_refuses_a_bad_state_or_says_that_it_is_not_supported(module):
    def code_of(name):
        with pytest.raises(Refused) as caught:
            getattr(module, name)(*[0] * 10)
        return str(caught.value)

    assert {code_of(name) for name in WITH_SESSION.split()} == {"CKR_SESSION_HANDLE_INVALID"}
    expected = dict.fromkeys(all_functions(), "CKR_FUNCTION_NOT_SUPPORTED")
    for names, code in [
        (f"{WITHOUT_SESSION} {WITH_SESSION}", "CKR_CRYPTOKI_NOT_INITIALIZED"),
        ("GetFunctionStatus CancelFunction", "CKR_FUNCTION_NOT_PARALLEL"),
        ("GetFunctionList GetInterfaceList GetInterface", "CKR_ARGUMENTS_BAD"),
    ]:
        expected |= dict.fromkeys(names.split(), code)
    del expected["Initialize"]
    module.Finalize(None)
    assert {name: code_of(name) for name in expected} == expected


def test_initialize_takes_only_the_threading_that_it_can_give(module):
    def initialize(functions=0, flags="", reserved=0):
        pointers = [1] * functions + [0] * (4 - functions)
        module.Initialize((c_ulong * 6)(*pointers, number(flags), reserved))
        module.Finalize(None)

    with refused("CKR_CRYPTOKI_ALREADY_INITIALIZED"):
        module.Initialize(None)
    with refused("CKR_ARGUMENTS_BAD"):
        module.Finalize(b"reserved")
    module.Finalize(None)
    initialize()
    initialize(flags="CKF_OS_LOCKING_OK")
    initialize(functions=4, flags="CKF_OS_LOCKING_OK")
    for code, arguments in [
        ("CKR_CANT_LOCK", {"functions": 4}),
        ("CKR_ARGUMENTS_BAD", {"functions": 3}),
        ("CKR_ARGUMENTS_BAD", {"reserved": 1}),
        ("CKR_NEED_TO_CREATE_THREADS", {"flags": "CKF_LIBRARY_CANT_CREATE_OS_THREADS"}),
    ]:
        with refused(code):
            initialize(**arguments)


def test_no_handle_outlasts_finalize(module, session):
    add_key("lms")
    key = session.private("lms")
    module.Finalize(None)
    module.Initialize(None)
    later = module.open()
    assert later.private("lms") != key
    with refused("CKR_SESSION_HANDLE_INVALID"):
        session.state()


def test_the_module_its_slot_and_its_token_describe_themselves(module):
    info = module.read("GetInfo", Info)
    assert info.maker == b"Keygrove".ljust(32)
    assert "{}.{}.".format(*info.release) in run("keygrove", "--version")
    assert check_list_convention(lambda *rest: module.GetSlotList(1, *rest), c_ulong) == [0]
    assert module.read("GetSlotInfo", SlotInfo, 0).flags == number("CKF_TOKEN_PRESENT")
    module.open(), module.open(READ_WRITE)
    info = module.read("GetTokenInfo", TokenInfo, 0)
    assert info.label == b"Keygrove".ljust(32) and len(info.names) == 64
    assert info.flags == number("CKF_TOKEN_INITIALIZED CKF_USER_PIN_INITIALIZED")
    assert list(info.sessions) == [0, 2, 0, 1] and list(info.pin_sizes) == [4096, 1]
    for name in ("GetSlotInfo", "GetTokenInfo", "GetMechanismList", "CloseAllSessions"):
        with refused("CKR_SLOT_ID_INVALID"):
            module.read(name, TokenInfo, 1)
    for name in ("GetInfo", "GetSlotInfo", "GetTokenInfo"):
        with refused("CKR_ARGUMENTS_BAD"):
            getattr(module, name)(0, None)


def test_without_a_folder_the_slot_is_empty(module, monkeypatch):
    module.Finalize(None)
    monkeypatch.delenv("KEYGROVE_TOKEN_DIR")
    module.Initialize(None)
    assert [module.read("GetSlotList", c_ulong, flag, None).value for flag in (0, 1)] == [1, 0]
    assert module.read("GetSlotInfo", SlotInfo, 0).flags == number("CKF_REMOVABLE_DEVICE")
    with refused("CKR_TOKEN_NOT_PRESENT"):
        module.open()


def test_mechanisms_sign_and_verify_and_only_those_of_slh_dsa_have_sizes(module):
    sizes = dict.fromkeys(["CKM_HSS", "CKM_XMSS", "CKM_XMSSMT"], (0, 0))
    hashing = [f"CKM_HASH_SLH_DSA_{name}" for name in HASHES]
    sizes |= dict.fromkeys(["CKM_SLH_DSA", "CKM_HASH_SLH_DSA", *hashing], (32, 64))
    listed = check_list_convention(lambda *rest: module.GetMechanismList(0, *rest), c_ulong)
    assert listed == list(map(number, sizes))
    for name, expected in sizes.items():
        info = module.read("GetMechanismInfo", c_ulong * 3, 0, name)
        assert list(info) == [*expected, number("CKF_SIGN CKF_VERIFY")]
    with refused("CKR_MECHANISM_INVALID"):
        module.read("GetMechanismInfo", c_ulong * 3, 0, "CKM_HSS_KEY_PAIR_GEN")


def test_sessions_are_serial_and_share_one_login_until_the_last_is_closed(module, session):
    with refused("CKR_SESSION_PARALLEL_NOT_SUPPORTED"):
        module.open("CKF_RW_SESSION")
    with refused("CKR_SESSION_ASYNC_NOT_SUPPORTED"):
        module.open("CKF_SERIAL_SESSION CKF_ASYNC_SESSION")
    writer = module.open(READ_WRITE)
    assert session.state() == number("CKS_RO_PUBLIC_SESSION")
    assert writer.state() == number("CKS_RW_PUBLIC_SESSION")
    session.log_in()
    assert session.state() == number("CKS_RO_USER_FUNCTIONS")
    session.CloseSession()
    assert writer.state() == number("CKS_RW_USER_FUNCTIONS")
    writer.CloseSession()
    third = module.open()
    third.LoginUser("CKU_USER", PIN, len(PIN), b"anyone", 6)
    module.CloseAllSessions(0)
    with refused("CKR_SESSION_HANDLE_INVALID"):
        third.state()
    assert module.open().state() == number("CKS_RO_PUBLIC_SESSION")


def test_a_key_under_a_passphrase_is_private_and_its_pin_is_that_passphrase(module, session):
    add_key("lms")
    add_key("locked", pin=PIN)
    assert module.read("GetTokenInfo", TokenInfo, 0).flags & number("CKF_LOGIN_REQUIRED")
    assert (session.labels(), session.labels("CKO_PUBLIC_KEY")) == (["lms"], ["lms", "locked"])
    for wrong in (b"guess", b"", PIN * 999):
        with refused("CKR_PIN_INCORRECT"):
            session.log_in(wrong)
    for code, user, pin in [
        ("CKR_USER_TYPE_INVALID", "CKU_SO", PIN),
        ("CKR_OPERATION_NOT_INITIALIZED", "CKU_CONTEXT_SPECIFIC", PIN),
        ("CKR_ARGUMENTS_BAD", "CKU_USER", None),
    ]:
        with refused(code):
            session.Login(user, pin, len(PIN))
    with refused("CKR_USER_NOT_LOGGED_IN"):
        session.Logout()
    session.log_in()
    with refused("CKR_USER_ALREADY_LOGGED_IN"):
        session.log_in()
    key, free = session.private("locked"), session.private("lms")
    assert session.find(PRIVATE=True) == [key]
    for label in ("locked", "lms"):
        command_accepts(label, session.sign(label))

    session.SignInit(mechanism("CKM_HSS"), key)
    session.Logout()
    with refused("CKR_USER_NOT_LOGGED_IN"):
        session.output(session.Sign, MESSAGE, len(MESSAGE))
    session.log_in()
    with refused("CKR_KEY_HANDLE_INVALID"):
        session.SignInit(mechanism("CKM_HSS"), key)
    assert session.private("locked") != key and session.private("lms") == free
    logged = Path("log").read_bytes()
    assert b"locked.key" in logged and b"guess" not in logged and PIN not in logged


def test_no_key_can_be_read_copied_changed_or_destroyed(module):
    add_key("lms")
    session = module.open(READ_WRITE)
    session.log_in()
    key = session.private("lms")
    with refused("CKR_ATTRIBUTE_SENSITIVE"):
        session.get(key, "VALUE")
    assert session.find(CLASS="CKO_PRIVATE_KEY", VALUE=b"") == []
    change = triples(("CKA_EXTRACTABLE", encoded(True)))
    for call, *arguments in [
        (session.CopyObject, change, 1, byref(c_ulong())),
        (session.SetAttributeValue, change, 1),
        (session.DestroyObject,),
    ]:
        with refused("CKR_ACTION_PROHIBITED"):
            call(key, *arguments)
        with refused("CKR_OBJECT_HANDLE_INVALID"):
            call(0, *arguments)
    assert module.read("GetObjectSize", c_ulong, session.handle, key).value == UNAVAILABLE


@pytest.mark.parametrize("label", KINDS)
def test_keys_have_the_attributes_of_their_scheme(session, label):
    path = add_key(label)
    facts = json.loads(run("keygrove", "inspect", path, "--json"))
    run("keygrove", "pub", "--in", path, "--to", "der", "--out", "der")
    both = {"KEY_TYPE": KINDS[label][2], "TOKEN": True, "LABEL": label.encode(), "SUBJECT": b""}
    both |= {"ID": bytes.fromhex(facts["fingerprint"]), "PUBLIC_KEY_INFO": Path("der").read_bytes()}
    both |= dict.fromkeys(["PRIVATE", "MODIFIABLE", "COPYABLE", "DESTROYABLE", "LOCAL"], False)
    both |= {"KEY_GEN_MECHANISM": UNAVAILABLE}
    # RFC 8554, RFC 8391 and SP 800-208 give the numbers.
    both |= {
        "lms": {"HSS_LEVELS": 1},
        "hss": {"HSS_LEVELS": 2},
        "xmss": {"PARAMETER_SET": 0x0D},
        "xmssmt": {"PARAMETER_SET": 2},
        "slh": {"PARAMETER_SET": "CKP_SLH_DSA_SHA2_128F"},
    }[label]
    public = {"VERIFY": True, "WRAP": False, "VALUE": bytes.fromhex(facts["public_key"])}
    private = {"SIGN": True, "SENSITIVE": True, "EXTRACTABLE": False, "ALWAYS_AUTHENTICATE": False}
    if "HSS_LEVELS" in both:
        public |= {"HSS_LMS_TYPE": 0x0A, "HSS_LMOTS_TYPE": 6}
    if label == "lms":
        private |= {"HSS_LMS_TYPES": 0x0A, "HSS_LMOTS_TYPES": 6}
    if label != "slh":
        private["HSS_KEYS_REMAINING"] = int(facts["remaining"])
    optional = {"HSS_LEVELS", "PARAMETER_SET", "HSS_LMS_TYPE", "HSS_KEYS_REMAINING", "SIGN"}
    for key, own in [(session.public(label), public), (session.private(label), private)]:
        expected = {name: encoded(value) for name, value in (both | own).items()}
        assert {name: session.get(key, name) for name in expected} == expected
        assert session.find(**expected) == [key]
        assert session.find(UNIQUE_ID=session.get(key, "UNIQUE_ID")) == [key]
        assert session.get(key, "ALLOWED_MECHANISMS").startswith(encoded(KINDS[label][1]))
        for name in optional - set(expected):
            with refused("CKR_ATTRIBUTE_TYPE_INVALID"):
                session.get(key, name)


def test_the_count_of_remaining_signatures_stops_at_32_bits(session):
    add_key("large", params=",".join([KINDS["lms"][0]] * 7))
    assert session.remaining("large") == 2**32 - 1


def test_get_attribute_value_goes_through_the_whole_template(session):
    add_key("lms")
    key = session.private("lms")
    wanted = triples(
        ("CKA_VALUE", bytes(999)),
        ("CKA_MODULUS", bytes(9)),
        ("CKA_ID", bytes(31)),
        ("CKA_HSS_KEYS_REMAINING", None),
        ("CKA_LABEL", b"....."),
    )
    with refused("CKR_ATTRIBUTE_SENSITIVE"):
        session.GetAttributeValue(key, wanted, len(wanted))
    assert [each.size for each in wanted] == [UNAVAILABLE] * 3 + [8, 3]
    assert wanted.buffers[4].raw == b"lms.." and not any(wanted.buffers[0].raw)
    with refused("CKR_BUFFER_TOO_SMALL"):
        session.GetAttributeValue(key, triples(("CKA_ID", bytes(31))), 1)
    with refused("CKR_ARGUMENTS_BAD"):
        session.GetAttributeValue(key, None, 1)
    with refused("CKR_OBJECT_HANDLE_INVALID"):
        session.get(session.handle, "LABEL")


def test_a_search_gives_its_objects_in_portions_and_one_is_active_at_a_time(session):
    add_key("a"), add_key("b")
    found, count = (c_ulong * 3)(), c_ulong()
    for call in (lambda: session.FindObjects(found, 3, byref(count)), session.FindObjectsFinal):
        with refused("CKR_OPERATION_NOT_INITIALIZED"):
            call()
    session.FindObjectsInit(None, 0)
    with refused("CKR_OPERATION_ACTIVE"):
        session.FindObjectsInit(None, 0)
    portions = []
    for _ in range(3):
        session.FindObjects(found, 3, byref(count))
        portions.append(found[: count.value])
    session.FindObjectsFinal()
    assert list(map(len, portions)) == [3, 1, 0]
    assert portions[0] + portions[1] == session.find()
    assert session.find(LABEL=b"a.key") == session.find(MODULUS=b"") == []


@pytest.mark.parametrize("label", KINDS)
def test_each_scheme_signs_and_verifies_in_one_part_or_in_several(session, label):
    path, how = add_key(label), mechanism(KINDS[label][1])
    session.SignInit(how, session.private(label))
    for part in (MESSAGE[:3], b"", MESSAGE[3:]):
        session.SignUpdate(part, len(part))
    in_parts = session.output(session.SignFinal)
    command_accepts(label, in_parts)
    command_accepts(label, session.sign(label, how, b""), message=b"")
    assert next_index(path) == (None if label == "slh" else 2)

    def last_in_parts(signature, message):
        session.VerifyInit(how, session.public(label))
        session.VerifyUpdate(message[:3], 3)
        session.VerifyUpdate(message[3:], len(message) - 3)
        session.VerifyFinal(signature, len(signature))

    def first(signature, message):
        session.VerifySignatureInit(how, session.public(label), signature, len(signature))
        session.VerifySignature(message, len(message))

    def first_in_parts(signature, message):
        session.VerifySignatureInit(how, session.public(label), signature, len(signature))
        session.VerifySignatureUpdate(message[:3], 3)
        session.VerifySignatureUpdate(message[3:], len(message) - 3)
        session.VerifySignatureFinal()

    def last(signature, message):
        session.verify(label, signature, how, message)

    for verify in (last, last_in_parts, first, first_in_parts):
        verify(in_parts, MESSAGE)
        with refused("CKR_SIGNATURE_INVALID"):
            verify(in_parts, b"malware")
        for cut in (in_parts[4:], b""):  # The first is a bare signature of a single LMS tree.
            with refused("CKR_SIGNATURE_LEN_RANGE"):
                verify(cut, MESSAGE)


def test_asking_for_the_size_spends_no_index_and_leaves_the_operation_active(session):
    path = add_key("lms")
    session.SignInit(mechanism("CKM_HSS"), session.private("lms"))
    buffer = ctypes.create_string_buffer(9999)
    size = c_ulong()
    for call in (lambda *rest: session.Sign(MESSAGE, len(MESSAGE), *rest), session.SignFinal):
        call(None, byref(size))
        needed, size.value = size.value, size.value - 1
        with refused("CKR_BUFFER_TOO_SMALL"):
            call(buffer, byref(size))
        assert size.value == needed
    assert next_index(path) == 0 and not any(buffer.raw)
    size.value = len(buffer)
    session.Sign(MESSAGE, len(MESSAGE), buffer, byref(size))
    assert size.value == needed and session.remaining("lms") == 31
    command_accepts("lms", buffer.raw[:needed])
    with refused("CKR_OPERATION_NOT_INITIALIZED"):
        session.Sign(MESSAGE, len(MESSAGE), buffer, byref(size))


@pytest.mark.parametrize("verb", ["Sign", "Verify"])
def test_an_operation_needs_the_right_key_and_ends_with_an_error_or_a_cancellation(session, verb):
    path = add_key("lms")
    key, other = (session.private("lms"), session.public("lms"))[:: 1 if verb == "Sign" else -1]
    init, whole, update = (getattr(session, verb + end) for end in ("Init", "", "Update"))
    how, signature = mechanism("CKM_HSS"), ctypes.create_string_buffer(9999)
    size = byref(c_ulong(9999)) if verb == "Sign" else 9999
    for code, *arguments in [
        ("CKR_KEY_HANDLE_INVALID", how, 0),
        ("CKR_KEY_FUNCTION_NOT_PERMITTED", how, other),
        ("CKR_KEY_TYPE_INCONSISTENT", mechanism("CKM_XMSS"), other),
        ("CKR_MECHANISM_INVALID", mechanism("CKM_RSA_PKCS"), key),
        ("CKR_MECHANISM_PARAM_INVALID", mechanism("CKM_HSS", "CKH_HEDGE_REQUIRED"), key),
    ]:
        with refused(code):
            init(*arguments)

    def fails(code, call, *arguments):
        with refused(code):
            call(*arguments)

    for end in [
        lambda: init(None, 0),
        lambda: session.SessionCancel(f"CKF_{verb.upper()}"),
        lambda: fails("CKR_ARGUMENTS_BAD", update, None, 1),
        lambda: fails("CKR_ARGUMENTS_BAD", whole, None, 1, signature, size),
        lambda: (update(b"x", 1), fails("CKR_OPERATION_ACTIVE", whole, b"x", 1, signature, size)),
    ]:
        init(how, key)
        session.SessionCancel("CKF_ENCRYPT CKF_FIND_OBJECTS")
        fails("CKR_OPERATION_NOT_INITIALIZED", session.VerifySignatureFinal)
        fails("CKR_OPERATION_ACTIVE", init, how, key)
        end()
        fails("CKR_OPERATION_NOT_INITIALIZED", update, b"x", 1)
    assert next_index(path) == 0


def test_slh_dsa_is_hedged_unless_asked_otherwise_and_takes_a_context(session):
    path = add_key("slh")
    for hedge in (None, "CKH_HEDGE_PREFERRED", "CKH_HEDGE_REQUIRED"):
        assert len({session.sign("slh", mechanism("CKM_SLH_DSA", hedge)) for _ in "12"}) == 2
    how = mechanism("CKM_SLH_DSA", "CKH_DETERMINISTIC_REQUIRED", b"c" * 255)
    Path("m").write_bytes(MESSAGE)
    run("keygrove", "sign", "--key", path, "--deterministic", "--context", "c" * 255, "m")
    signature = session.sign("slh", how)
    assert signature == Path("m.sig").read_bytes()
    session.verify("slh", signature, how)
    with refused("CKR_SIGNATURE_INVALID"):
        session.verify("slh", signature, mechanism("CKM_SLH_DSA"))
    for bad in [
        mechanism("CKM_SLH_DSA", 3),
        mechanism("CKM_SLH_DSA", 0, b"c" * 256),
        mechanism("CKM_SLH_DSA", 0, digest="CKM_SHA256"),
        mechanism("CKM_HASH_SLH_DSA"),
        mechanism("CKM_HASH_SLH_DSA", 0, digest="CKM_SHA_1"),
    ]:
        with refused("CKR_MECHANISM_PARAM_INVALID"):
            session.sign("slh", bad)


def test_each_prehash_gives_one_signature_for_a_message_and_for_its_digest(session):
    add_key("slh")
    fixed = ("CKH_DETERMINISTIC_REQUIRED", b"context")
    truncated = {f"SHA512_{bits}": (f"SHA-512/{bits}", f"sha512_{bits}") for bits in (224, 256)}
    for suffix, (name, in_hashlib) in (HASHES | truncated).items():
        hashed = hashlib.new(in_hashlib, MESSAGE)
        if suffix.startswith("SHAKE"):
            digest, named = (
                hashed.digest(int(suffix[5:]) // 4),
                f"SHAKE_{suffix[5:]}_KEY_DERIVATION",
            )
        else:
            digest, named = hashed.digest(), suffix
        of_digest = mechanism("CKM_HASH_SLH_DSA", *fixed, f"CKM_{named}")
        signature = session.sign("slh", of_digest, digest)
        command_accepts("slh", signature, "--prehash", name, "--context", "context")
        session.verify("slh", signature, of_digest, digest)
        if suffix in HASHES:
            assert session.sign("slh", mechanism(f"CKM_HASH_SLH_DSA_{suffix}", *fixed)) == signature
    with refused("CKR_DATA_LEN_RANGE"):
        session.sign("slh", of_digest, digest + b"\n")
    session.SignInit(of_digest, session.private("slh"))
    with refused("CKR_FUNCTION_FAILED"):
        session.SignUpdate(digest, len(digest))


def test_each_set_of_fips_205_has_its_number(session):
    ends = [f"{bits}{speed}" for bits in (128, 192, 256) for speed in "sf"]
    for name in (f"SLH-DSA-{family}-{end}" for family in ("SHA2", "SHAKE") for end in ends):
        add_key(name, params=name)
        expected = encoded("CKP_" + name.upper().replace("-", "_"))
        assert session.get(session.public(name), "PARAMETER_SET") == expected
