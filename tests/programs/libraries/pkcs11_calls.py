"""Calls the installed PKCS #11 module with ctypes, and names its numbers as pkcs11.h does."""

import ctypes
import functools
import re
import struct
from ctypes import POINTER, byref, c_char, c_ubyte, c_ulong, c_void_p
from pathlib import Path

import pytest
from conftest import SMALL, run
from installed import installed_lib, toolchain

MESSAGE = b"firmware"
PIN = "sésame".encode()
UNAVAILABLE = 2**64 - 1
# Each label with its set, its mechanism and its type of key.
KINDS = {
    "lms": (SMALL, "CKM_HSS", "CKK_HSS"),
    "hss": (f"{SMALL},LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W4", "CKM_HSS", "CKK_HSS"),
    "xmss": ("XMSS-SHA2_10_192", "CKM_XMSS", "CKK_XMSS"),
    "xmssmt": ("XMSSMT-SHA2_20/4_256", "CKM_XMSSMT", "CKK_XMSSMT"),
    "slh": ("SLH-DSA-SHA2-128f", "CKM_SLH_DSA", "CKK_SLH_DSA"),
}


def module_path():
    return installed_lib() / "pkcs11/keygrove.so"


@functools.cache
def header():
    return (toolchain("PKCS11_PREFIX") / "include/p11-kit-1/p11-kit/pkcs11.h").read_text()


@functools.cache
def constants():
    text = header().replace("CKF_ARRAY_ATTRIBUTE | ", "1UL << 30 | ")
    found = re.findall(r"#define (CK[A-Z]_\w+) +\(((?:0x[\da-fA-F]+|\d+|UL|[ <|])+)\)", text)
    return {name: eval(value.replace("UL", "")) for name, value in found}


def number(names):
    """Of one constant, or of several flags with blanks between them."""
    return sum(constants()[name] for name in names.split())


def encoded(value):
    """An attribute's bytes. A text is the name of a constant."""
    if isinstance(value, bool):
        return bytes([value])
    if isinstance(value, int | str):
        return struct.pack("L", number(value) if isinstance(value, str) else value)
    return value


def structure(**fields):
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


Version = c_ubyte * 2
Triple = structure(type=c_ulong, value=c_void_p, size=c_ulong)  # An attribute or a mechanism.
Interface = structure(name=ctypes.c_char_p, functions=POINTER(Version), flags=c_ulong)
Info = structure(
    version=Version, maker=c_char * 32, flags=c_ulong, description=c_char * 32, release=Version
)
SlotInfo = structure(description=c_char * 64, maker=c_char * 32, flags=c_ulong, rest=Version * 2)
TokenInfo = structure(
    label=c_char * 32,
    names=c_char * 64,
    flags=c_ulong,
    sessions=c_ulong * 4,
    pin_sizes=c_ulong * 2,
    memory=c_ulong * 4,
    rest=c_ubyte * 20,
)


def triples(*pairs):
    """Each pair has a constant's name, and bytes or None."""
    array = (Triple * len(pairs))()
    array.buffers = [
        None if value is None else ctypes.create_string_buffer(value, len(value))
        for _, value in pairs
    ]
    for item, (name, _), buffer in zip(array, pairs, array.buffers, strict=True):
        item.type = number(name)
        if buffer is not None:
            item.value, item.size = ctypes.addressof(buffer), len(buffer)
    return array


def mechanism(name, hedge=None, context=b"", digest=None):
    """With `hedge`, it has one of SLH-DSA's two parameters."""
    if hedge is None:
        return triples((name, None))
    kept = ctypes.create_string_buffer(context)
    parameter = encoded(hedge) + struct.pack("PL", ctypes.addressof(kept), len(context))
    result = triples((name, parameter + (encoded(digest) if digest else b"")))
    result.buffers.append(kept)
    return result


class Refused(Exception):
    pass


def refused(code):
    return pytest.raises(Refused, match=f"^{code}$")


class Module:
    """`module.Sign(...)` calls C_Sign, and raises Refused with the name of any code but CKR_OK."""

    def __init__(self):
        self.library = ctypes.CDLL(str(module_path()))

    def __getattr__(self, name):
        function = self.library[f"C_{name}"]
        function.restype = c_ulong

        def call(*arguments):
            numbers = (number(each) if isinstance(each, str) else each for each in arguments)
            code = function(*(c_ulong(n) if isinstance(n, int) else n for n in numbers))
            if code != 0:
                codes = {n: name for name, n in constants().items() if name.startswith("CKR_")}
                raise Refused(codes[code])

        return call

    def read(self, function, kind, *arguments):
        """For a function whose last argument gets its result."""
        result = kind()
        getattr(self, function)(*arguments, byref(result))
        return result

    def open(self, flags="CKF_SERIAL_SESSION"):
        return Session(self, self.read("OpenSession", c_ulong, 0, flags, None, None).value)


class Session:
    """`session.Sign(...)` is `module.Sign(handle, ...)`."""

    def __init__(self, module, handle):
        self.module, self.handle = module, handle

    def __getattr__(self, name):
        return functools.partial(getattr(self.module, name), self.handle)

    def log_in(self, pin=PIN):
        self.Login("CKU_USER", pin, len(pin))

    def state(self):
        return self.module.read("GetSessionInfo", c_ulong * 4, self.handle)[1]

    def find(self, **wanted):
        pairs = [(f"CKA_{name}", encoded(value)) for name, value in wanted.items()]
        self.FindObjectsInit(triples(*pairs), len(pairs))
        found, count = (c_ulong * 99)(), c_ulong()
        self.FindObjects(found, len(found), byref(count))
        self.FindObjectsFinal()
        return found[: count.value]

    def private(self, label):
        (found,) = self.find(CLASS="CKO_PRIVATE_KEY", LABEL=label.encode())
        return found

    def public(self, label):
        (found,) = self.find(CLASS="CKO_PUBLIC_KEY", LABEL=label.encode())
        return found

    def labels(self, object_class="CKO_PRIVATE_KEY"):
        return [self.get(each, "LABEL").decode() for each in self.find(CLASS=object_class)]

    def get(self, key, name):
        query = triples((f"CKA_{name}", None))
        self.GetAttributeValue(key, query, 1)
        wanted = triples((f"CKA_{name}", bytes(query[0].size)))
        self.GetAttributeValue(key, wanted, 1)
        return wanted.buffers[0].raw

    def remaining(self, label):
        return struct.unpack("L", self.get(self.private(label), "HSS_KEYS_REMAINING"))[0]

    def output(self, function, *arguments):
        """Asks for the size first."""
        size = c_ulong()
        function(*arguments, None, byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        function(*arguments, buffer, byref(size))
        assert size.value == len(buffer)
        return buffer.raw

    def sign(self, label, how=None, message=MESSAGE):
        self.SignInit(how or mechanism("CKM_HSS"), self.private(label))
        return self.output(self.Sign, message, len(message))

    def verify(self, label, signature, how=None, message=MESSAGE):
        self.VerifyInit(how or mechanism("CKM_HSS"), self.public(label))
        self.Verify(message, len(message), signature, len(signature))


def add_key(label, *flags, params=None, pin=None):
    """Leaves its public key beside it, as `keygrove gen` does."""
    if pin is not None:
        Path("pin").write_bytes(pin)
        flags += ("--passphrase-file", "pin")
    params = params or KINDS.get(label, KINDS["lms"])[0]
    run("keygrove", "gen", "--params", params, "--out", f"made/{label}", *flags)
    for file in Path("made", label).iterdir():
        file.rename(Path("token", file.name.replace("key-000000", label)))
    return Path("token", f"{label}.key")


def command_accepts(label, signature, *flags, message=MESSAGE):
    Path("message").write_bytes(message)
    Path("message.sig").write_bytes(signature)
    run("keygrove", "verify", "--pub", f"token/{label}.key", *flags, "message")


@pytest.fixture(autouse=True)
def token(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KEYGROVE_TOKEN_DIR", "token")
    monkeypatch.setenv("KEYGROVE_TOKEN_LOG", "log")
    Path("token").mkdir()


@pytest.fixture
def module(capfd):
    loaded = Module()
    loaded.Initialize(None)
    yield loaded
    loaded.library.C_Finalize(None)
    assert capfd.readouterr() == ("", "")


@pytest.fixture
def session(module):
    return module.open()
