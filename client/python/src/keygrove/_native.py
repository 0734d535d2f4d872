"""keygrove.h through ctypes: finds the library, and passes arguments, callbacks and errors."""

from __future__ import annotations

import ctypes
import functools
import os
import shutil
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any, BinaryIO, ClassVar

from keygrove import errors
from keygrove.errors import InvalidRequestError, KeygroveError, UnavailableError

PathName = str | os.PathLike[str]
Message = bytes | bytearray | memoryview | BinaryIO
Passphrase = str | bytes | None

_SONAME = "libkeygrove.so.1"
_PIECE_SIZE = 1 << 16
BUFFER_TOO_SMALL = 7
BUSY = 10
_ERRORS: dict[int, type[Exception]] = {
    1: errors.InvalidSignatureError,
    2: InvalidRequestError,
    3: errors.UnsafeStateError,
    4: errors.ExhaustedError,
    6: MemoryError,
    9: errors.PassphraseNeededError,
    10: errors.BusyError,
    11: errors.UnsafeStateError,
    12: errors.UntrustedError,
    13: errors.RefusedError,
}

_READ = ctypes.CFUNCTYPE(c_int, c_void_p, c_uint64, POINTER(c_char_p), POINTER(c_size_t))
PROGRESS = ctypes.CFUNCTYPE(c_int, c_void_p, c_double)
_PROTECTION = (("passphrase", c_char_p), ("passphrase_size", c_size_t), ("state_dir", c_char_p))


class _Sized(ctypes.Structure):
    """A structure that starts with its own size. It keeps alive what its fields point to."""

    _fields_: ClassVar[Sequence[Any]] = (("size", c_size_t),)

    def __init__(self, *fields: object, **named: object) -> None:
        super().__init__(ctypes.sizeof(self), *fields, **named)


class MessageOptions(_Sized):
    _fields_ = (
        ("context", c_char_p),
        ("context_size", c_size_t),
        ("prehash", c_char_p),
        ("deterministic", c_uint32),
        ("threads", c_uint32),
        ("is_digest", c_uint64),
        ("request_id", c_char_p),
    )


class OpenOptions(_Sized):
    _fields_ = (
        *_PROTECTION,
        ("no_wait", c_uint64),
        ("form", c_char_p),
        ("any_message", c_uint32),
        ("computes_once", c_uint32),
    )


class GenerateOptions(_Sized):
    _fields_ = (
        *_PROTECTION,
        ("threads", c_uint64),
        ("progress", PROGRESS),
        ("user", c_void_p),
        ("portable", c_uint64),
        ("profile", c_char_p),
        ("format", c_char_p),
        ("verify", c_char_p),
        ("sectors", c_uint64),
        ("recipients", POINTER(c_char_p)),
        ("recipient_count", c_size_t),
        ("issuer", c_char_p),
        ("issuer_passphrase", c_char_p),
        ("issuer_passphrase_size", c_size_t),
    )


class AdvanceOptions(_Sized):
    _fields_ = (("bind", c_uint32), ("give_up_all", c_uint32))


class KeyPairOptions(_Sized):
    _fields_ = _PROTECTION[:2]


class TrustOptions(_Sized):
    _fields_ = (
        ("issuers", POINTER(c_char_p)),
        ("issuer_count", c_size_t),
        ("identity", c_char_p),
        ("anyone", c_uint64),
    )


class Origin(_Sized):
    _fields_ = (
        ("issuer", ctypes.c_char * 72),
        ("recipient", ctypes.c_char * 72),
        ("holders", c_uint32),
        ("portable", c_uint32),
        ("public_key_size", c_size_t),
        ("public_key", ctypes.c_ubyte * 256),
    )


class UnsealOptions(_Sized):
    _fields_ = (
        *_PROTECTION,
        ("recipient_passphrase", c_char_p),
        ("recipient_passphrase_size", c_size_t),
        ("trust", POINTER(TrustOptions)),
        ("leftover", c_char_p),
        ("portable", c_uint32),
        ("dry_run", c_uint32),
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
    "signer_next_index": (c_int, c_void_p, c_void_p, c_size_t, c_void_p),
    "signer_advance": (c_int, c_void_p, c_char_p, c_void_p),
    "recipient_generate": (c_int, c_char_p, c_void_p),
    "issuer_generate": (c_int, c_char_p, c_void_p),
    "sealed_check": (c_int, c_char_p, c_void_p, c_void_p),
    "unseal": (c_int, c_char_p, c_char_p, c_char_p, c_void_p, c_void_p),
    "sign": (c_int, c_void_p, c_char_p, c_size_t, c_void_p, c_void_p, c_size_t, c_void_p),
    "sign_pieces": (c_int, c_void_p, _READ, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p),
}


def _installations() -> Iterator[Path]:
    # The wheel and the archive put the library into the prefix that has this package. A package
    # that lies elsewhere has no prefix, and a folder far above it could be anyone's, such as /tmp.
    package = Path(__file__).resolve().parent
    if package.match("lib*/py*/*-packages/keygrove"):
        yield package.parents[3]
    if program := shutil.which("keygrove"):
        yield Path(program).resolve().parent.parent


def _library_path() -> str:
    if named := os.environ.get("KEYGROVE_LIBRARY"):
        return named
    libraries = (prefix / "lib" / _SONAME for prefix in _installations())
    return next((str(path) for path in libraries if path.exists()), _SONAME)


@functools.cache
def library() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(_library_path())
    except OSError as error:
        raise UnavailableError(
            f"{error}; put an installation's bin on the PATH, or set KEYGROVE_LIBRARY"
        ) from None
    for name, (result, *arguments) in _FUNCTIONS.items():
        function = getattr(loaded, f"keygrove_{name}")
        function.restype, function.argtypes = result, arguments
    return loaded


def check(status: int) -> None:
    if status != 0:
        message = library().keygrove_last_error().decode(errors="replace")
        raise _ERRORS.get(status, KeygroveError)(message)


def c_text(text: PathName | None) -> bytes | None:
    encoded = None if text is None else os.fsencode(text)
    if encoded is not None and b"\0" in encoded:
        raise InvalidRequestError(f"{text!r} has a null character")
    return encoded


def c_count(count: int, name: str, bits: int = 64) -> int:
    """ctypes would wrap it around."""
    if count < 0:
        raise InvalidRequestError(f"{name} is negative")
    return min(count, (1 << bits) - 1)


def c_texts(texts: Sequence[PathName | None] | None) -> tuple[Any, int]:
    """A list and its count. An empty list is not null, so the library refuses it."""
    if texts is None:
        return None, 0
    return (c_char_p * len(texts))(*map(c_text, texts)), len(texts)


def c_passphrase(passphrase: Passphrase) -> tuple[bytes | None, int]:
    secret = passphrase.encode() if isinstance(passphrase, str) else passphrase
    return secret, len(secret or b"")


def protection(passphrase: Passphrase, state_dir: PathName | None) -> tuple[Any, ...]:
    return *c_passphrase(passphrase), c_text(state_dir)


class Callback:
    """ctypes would print a callback's exception and go on. This cancels, and raises it later."""

    def __init__(self, body: Callable[..., object]) -> None:
        self._body = body
        self._error: BaseException | None = None

    def __call__(self, _user: int | None, *arguments: object) -> int:
        try:
            if self._error is None:
                self._body(*arguments)
        except BaseException as error:
            self._error = error
        return int(self._error is not None)

    def serve(self, function: Callable[..., int], *arguments: object) -> None:
        """Calls the library's function, which has been given this callback."""
        with self._catching_signals():
            status = function(*arguments)
        if self._error is not None:
            raise self._error
        check(status)

    @contextmanager
    def _catching_signals(self) -> Iterator[None]:
        """A signal's handler raises as `__call__` is entered, where no `try` can be.

        ctypes gives that exception to sys.unraisablehook, and the library an arbitrary result. If
        that lets it go on, the next call cancels. Only the main thread runs such handlers.
        """
        thread, previous = threading.get_ident(), sys.unraisablehook

        def hook(report: sys.UnraisableHookArgs) -> None:
            trace = report.exc_traceback
            is_ours = trace is not None and trace.tb_frame.f_code is Callback.__call__.__code__
            if is_ours and threading.get_ident() == thread:
                self._error = report.exc_value
            else:
                previous(report)

        try:
            if thread == threading.main_thread().ident:
                sys.unraisablehook = hook
            yield
        finally:
            if sys.unraisablehook is hook:
                sys.unraisablehook = previous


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


def call_with_message(name: str, handle: c_void_p, message: Message, *rest: object) -> None:
    if isinstance(message, bytes | bytearray | memoryview):
        whole = bytes(message)
        check(getattr(library(), f"keygrove_{name}")(handle, whole, len(whole), *rest))
    else:
        read = Callback(_FileReader(message))
        function = getattr(library(), f"keygrove_{name}_pieces")
        read.serve(function, handle, _READ(read), None, *rest)


class Handle:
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
