"""Generates keys, signs and verifies on this machine, through libkeygrove.

The library is the file that KEYGROVE_LIBRARY names, or else the one installed beside the `keygrove`
on the PATH, or else the one that the dynamic loader finds.
docs/reference/libraries.md is the manual.
"""

from __future__ import annotations

import ctypes
import functools
import os
import shutil
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any, BinaryIO

from keygrove.errors import InvalidRequestError, KeygroveError, UnavailableError

__all__ = [
    "BusyError",
    "ExhaustedError",
    "InvalidSignatureError",
    "PassphraseNeededError",
    "PublicKey",
    "Signer",
    "UnsafeStateError",
    "generate",
]

PathName = str | os.PathLike[str]
Message = bytes | bytearray | memoryview | BinaryIO


class InvalidSignatureError(KeygroveError):
    """The signature is not this key's signature of this message."""


class UnsafeStateError(KeygroveError):
    """Signing could repeat an index: the file is a copy, or was opened before a fork."""


class ExhaustedError(KeygroveError):
    """The key has no signatures left."""


class PassphraseNeededError(InvalidRequestError):
    """The key has a passphrase, and none was given."""


class BusyError(KeygroveError):
    """Another process has the key open."""


_SONAME = "libkeygrove.so.1"
_PIECE_SIZE = 1 << 16
_BUFFER_TOO_SMALL = 7
_ERRORS: dict[int, type[Exception]] = {
    1: InvalidSignatureError,
    2: InvalidRequestError,
    3: UnsafeStateError,
    4: ExhaustedError,
    6: MemoryError,
    9: PassphraseNeededError,
    10: BusyError,
    11: UnsafeStateError,
}

_READ = ctypes.CFUNCTYPE(c_int, c_void_p, c_uint64, POINTER(c_char_p), POINTER(c_size_t))
_PROGRESS = ctypes.CFUNCTYPE(c_int, c_void_p, c_double)
_PROTECTION = (("passphrase", c_char_p), ("passphrase_size", c_size_t), ("state_dir", c_char_p))


class _MessageOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("context", c_char_p),
        ("context_size", c_size_t),
        ("prehash", c_char_p),
        ("deterministic", c_uint32),
        ("threads", c_uint32),
    )


class _OpenOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        *_PROTECTION,
        ("no_wait", c_uint64),
        ("form", c_char_p),
        ("any_message", c_uint32),
        ("computes_once", c_uint32),
    )


class _GenerateOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        *_PROTECTION,
        ("threads", c_uint64),
        ("progress", _PROGRESS),
        ("user", c_void_p),
        ("portable", c_uint64),
    )


# The functions of keygrove.h, without their prefix: the result's type, then the arguments'.
_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "last_error": (c_char_p,),
    "generate": (c_int, c_char_p, c_char_p, c_void_p, c_void_p),
    "public_key_decode": (c_int, c_char_p, c_size_t, c_char_p, c_void_p),
    "public_key_read": (c_int, c_char_p, c_char_p, c_void_p),
    "public_key_free": (None, c_void_p),
    "public_key_scheme": (c_char_p, c_void_p),
    "public_key_params": (c_char_p, c_void_p),
    "public_key_export": (c_int, c_void_p, c_char_p, c_void_p, c_size_t, c_void_p),
    "verify": (c_int, c_void_p, c_char_p, c_size_t, c_void_p, c_char_p, c_size_t),
    "verify_pieces": (c_int, c_void_p, _READ, c_void_p, c_void_p, c_char_p, c_size_t),
    "signer_open": (c_int, c_char_p, c_void_p, c_void_p),
    "signer_close": (None, c_void_p),
    "signer_public_key": (c_int, c_void_p, c_void_p),
    "signer_signature_size": (c_size_t, c_void_p),
    "signer_remaining": (c_int, c_void_p, c_void_p),
    "signer_reserve": (c_int, c_void_p, c_uint64),
    "sign": (c_int, c_void_p, c_char_p, c_size_t, c_void_p, c_void_p, c_size_t, c_void_p),
    "sign_pieces": (c_int, c_void_p, _READ, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p),
}


def _library_path() -> str:
    if named := os.environ.get("KEYGROVE_LIBRARY"):
        return named
    if program := shutil.which("keygrove"):
        beside = Path(program).resolve().parent.parent / "lib" / _SONAME
        if beside.exists():
            return str(beside)
    return _SONAME


@functools.cache
def _library() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(_library_path())
    except OSError as error:
        raise UnavailableError(
            f"{error}; put an installation's bin on the PATH, or set KEYGROVE_LIBRARY"
        ) from None
    for name, (result, *arguments) in _FUNCTIONS.items():
        function = getattr(library, f"keygrove_{name}")
        function.restype, function.argtypes = result, arguments
    return library


def _check(status: int) -> None:
    if status != 0:
        message = _library().keygrove_last_error().decode(errors="replace")
        raise _ERRORS.get(status, KeygroveError)(message)


def _c_text(text: PathName | None) -> bytes | None:
    encoded = None if text is None else os.fsencode(text)
    if encoded is not None and b"\0" in encoded:
        raise InvalidRequestError(f"{text!r} has a null character")
    return encoded


def _c_count(count: int, name: str, bits: int = 64) -> int:
    """ctypes would wrap it around."""
    if count < 0:
        raise InvalidRequestError(f"{name} is negative")
    return min(count, (1 << bits) - 1)


def _protection(passphrase: str | bytes | None, state_dir: PathName | None) -> tuple[Any, ...]:
    secret = passphrase.encode() if isinstance(passphrase, str) else passphrase
    return secret, len(secret or b""), _c_text(state_dir)


def _message_options(
    context: bytes, prehash: str | None, deterministic: bool = False, threads: int = 0
) -> _MessageOptions:
    size, most = ctypes.sizeof(_MessageOptions), _c_count(threads, "threads", 32)
    return _MessageOptions(size, context, len(context), _c_text(prehash), deterministic, most)


class _Callback:
    """ctypes would print a callback's exception and go on. This cancels, and raises it later."""

    def __init__(self, body: Callable[..., object]) -> None:
        self._body = body
        self._error: BaseException | None = None

    def __call__(self, _user: int | None, *arguments: object) -> int:
        try:
            self._body(*arguments)
        except BaseException as error:
            self._error = error
            return 1
        return 0

    def check(self, status: int) -> None:
        if self._error is not None:
            raise self._error
        _check(status)


class _FileReader:
    """A keygrove_read_fn for a file, from where that stands."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._offset = 0
        self._piece = b""  # The library reads it until the next call.

    def __call__(self, offset: int, piece: Any, size: Any) -> None:  # noqa: ANN401
        if offset != self._offset:
            self._file.seek(offset - self._offset, os.SEEK_CUR)
        self._piece = self._file.read(_PIECE_SIZE)
        if not isinstance(self._piece, bytes):
            raise TypeError("a message's file must be blocking, and open in binary mode")
        self._offset = offset + len(self._piece)
        piece[0], size[0] = self._piece, len(self._piece)


def _call_with_message(name: str, handle: c_void_p, message: Message, *rest: object) -> None:
    if isinstance(message, bytes | bytearray | memoryview):
        whole = bytes(message)
        _check(getattr(_library(), f"keygrove_{name}")(handle, whole, len(whole), *rest))
    else:
        read = _Callback(_FileReader(message))
        function = getattr(_library(), f"keygrove_{name}_pieces")
        read.check(function(handle, _READ(read), None, *rest))


class _Handle:
    """One of the library's objects, which is never freed while a call is using it."""

    def __init__(self, free: Callable[[c_void_p], None]) -> None:
        self.pointer = c_void_p()
        self._free = weakref.finalize(self, free, self.pointer)
        # A daemon thread may still be using it at exit.
        self._free.atexit = False  # type: ignore[misc]
        self._is_closed = False
        # A list's operations are atomic, and no fork leaves it locked.
        self._calls: list[None] = []

    @contextmanager
    def in_use(self) -> Iterator[c_void_p]:
        self._calls.append(None)
        try:
            if self._is_closed:
                raise InvalidRequestError("the signer is closed")
            yield self.pointer
        finally:
            self._calls.pop()
            self._free_if_due()

    def close(self) -> None:
        self._is_closed = True
        self._free_if_due()

    def _free_if_due(self) -> None:
        if self._is_closed and not self._calls:
            self._free()  # Only its first call does anything.


class PublicKey:
    """Made by `decode`, `read`, `generate` or `Signer.public_key`. Thread-safe."""

    def __init__(self) -> None:
        self._handle = _Handle(_library().keygrove_public_key_free)

    @staticmethod
    def decode(data: bytes, kind: str | None = None) -> PublicKey:
        """Takes a key in any form, or a certificate. `kind` names its scheme or parameter set."""
        key = PublicKey()
        result = byref(key._handle.pointer)
        _check(_library().keygrove_public_key_decode(data, len(data), _c_text(kind), result))
        return key

    @staticmethod
    def read(path: PathName, kind: str | None = None) -> PublicKey:
        key = PublicKey()
        result = byref(key._handle.pointer)
        _check(_library().keygrove_public_key_read(_c_text(path), _c_text(kind), result))
        return key

    @property
    def scheme(self) -> str:
        """Like `params`, it is empty for raw bytes that could be XMSS or XMSS^MT."""
        return str(_library().keygrove_public_key_scheme(self._handle.pointer), "ascii")

    @property
    def params(self) -> str:
        return str(_library().keygrove_public_key_params(self._handle.pointer), "ascii")

    def export(self, form: str = "raw") -> bytes:
        """`form` is "raw", "bare", "hss", "hex", "der", "pem" or "c"."""
        export, size = _library().keygrove_public_key_export, c_size_t()
        status = export(self._handle.pointer, _c_text(form), None, 0, byref(size))
        _check(0 if status == _BUFFER_TOO_SMALL else status)
        buffer = ctypes.create_string_buffer(size.value)
        _check(export(self._handle.pointer, _c_text(form), buffer, len(buffer), byref(size)))
        return buffer.raw

    def verify(
        self,
        signature: bytes,
        message: Message,
        *,
        context: bytes = b"",
        prehash: str | None = None,
    ) -> None:
        """Raises InvalidSignatureError unless the signature is valid."""
        options = byref(_message_options(context, prehash))
        pointer = self._handle.pointer
        _call_with_message("verify", pointer, message, options, signature, len(signature))


class Signer:
    """Holds the key's lock until it is closed, so use it in a `with` statement. Thread-safe."""

    def __init__(
        self,
        path: PathName,
        *,
        passphrase: str | bytes | None = None,
        state_dir: PathName | None = None,
        wait: bool = True,
        form: str | None = None,
        any_message: bool = False,
        verify: str = "full",
    ) -> None:
        """`form` is "hss" or "bare", in place of the profile's. "sample" computes SLH-DSA once."""
        if verify not in ("full", "sample"):
            raise InvalidRequestError('verify is neither "full" nor "sample"')
        protection = _protection(passphrase, state_dir)
        choices = (not wait, _c_text(form), any_message, verify == "sample")
        options = _OpenOptions(ctypes.sizeof(_OpenOptions), *protection, *choices)
        handle = _Handle(_library().keygrove_signer_close)
        _check(
            _library().keygrove_signer_open(_c_text(path), byref(options), byref(handle.pointer))
        )
        self._handle = handle

    def __enter__(self) -> Signer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def public_key(self) -> PublicKey:
        key = PublicKey()
        with self._handle.in_use() as signer:
            _check(_library().keygrove_signer_public_key(signer, byref(key._handle.pointer)))
        return key

    @property
    def remaining(self) -> int:
        """2**64 - 1 means at least that many, or that the key does not count its signatures."""
        count = c_uint64()
        with self._handle.in_use() as signer:
            _check(_library().keygrove_signer_remaining(signer, byref(count)))
        return count.value

    def reserve(self, count: int) -> None:
        """Spends up to 10,000 indexes now, so that as many signatures need no disk."""
        with self._handle.in_use() as signer:
            _check(_library().keygrove_signer_reserve(signer, _c_count(count, "count")))

    def sign(
        self,
        message: Message,
        *,
        context: bytes = b"",
        prehash: str | None = None,
        deterministic: bool = False,
        threads: int = 0,
    ) -> bytes:
        """The options are SLH-DSA's, which reads a file of over 1 MiB twice without a pre-hash."""
        options = byref(_message_options(context, prehash, deterministic, threads))
        size = c_size_t()
        with self._handle.in_use() as signer:
            buffer = ctypes.create_string_buffer(_library().keygrove_signer_signature_size(signer))
            _call_with_message("sign", signer, message, options, buffer, len(buffer), byref(size))
        return buffer.raw[: size.value]

    def close(self) -> None:
        """Releases the key, as soon as no other thread is within a call."""
        self._handle.close()


def generate(
    params: str,
    path: PathName,
    *,
    passphrase: str | bytes | None = None,
    state_dir: PathName | None = None,
    threads: int = 0,
    progress: Callable[[float], object] | None = None,
    portable: bool = False,
) -> PublicKey:
    """Writes a new key to `path`. `progress` gets the fraction done, and cancels by raising."""
    # Python runs its signal handlers in a callback, so even an empty one lets Ctrl-C through.
    report = _Callback(progress or (lambda _: None))
    size, most = ctypes.sizeof(_GenerateOptions), _c_count(threads, "threads")
    options = _GenerateOptions(size, *_protection(passphrase, state_dir), most, _PROGRESS(report))
    options.portable = portable
    key = PublicKey()
    result = byref(key._handle.pointer)
    report.check(
        _library().keygrove_generate(_c_text(params), _c_text(path), byref(options), result)
    )
    return key
