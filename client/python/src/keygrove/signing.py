"""Generates keys, signs, verifies and opens sealed keys on this machine, through libkeygrove.

The library is the file that KEYGROVE_LIBRARY names, or else the one installed beside the `keygrove`
on the PATH, or else the one that the dynamic loader finds.
docs/reference/libraries.md is the manual.
"""

from __future__ import annotations

import ctypes
import os
import time
from collections.abc import Callable, Sequence
from ctypes import byref, c_size_t, c_uint64
from dataclasses import dataclass

from keygrove import _native
from keygrove._native import (
    Handle,
    Message,
    Passphrase,
    PathName,
    c_count,
    c_passphrase,
    c_text,
    c_texts,
    call_with_message,
    check,
    library,
    protection,
)
from keygrove.errors import (
    BusyError,
    ExhaustedError,
    InvalidRequestError,
    InvalidSignatureError,
    PassphraseNeededError,
    UnsafeStateError,
    UntrustedError,
)

__all__ = [
    "BusyError",
    "ExhaustedError",
    "InvalidSignatureError",
    "Origin",
    "PassphraseNeededError",
    "PublicKey",
    "Signer",
    "UnsafeStateError",
    "UntrustedError",
    "check_sealed",
    "generate",
    "generate_issuer",
    "generate_recipient",
    "unseal",
]

_PAUSE_WHILE_BUSY = 0.05


def _message_options(
    context: bytes,
    prehash: str | None,
    is_digest: bool,
    deterministic: bool = False,
    threads: int = 0,
    request_id: str | None = None,
) -> _native.MessageOptions:
    most = c_count(threads, "threads", 32)
    return _native.MessageOptions(
        context, len(context), c_text(prehash), deterministic, most, is_digest, c_text(request_id)
    )


class PublicKey:
    """Made by `decode`, `read`, `generate` or `Signer.public_key`. Thread-safe."""

    def __init__(self) -> None:
        self._handle = Handle(library().keygrove_public_key_free)

    @staticmethod
    def decode(data: bytes, kind: str | None = None) -> PublicKey:
        """Takes a key in any form, or a certificate. `kind` names its scheme or parameter set."""
        key = PublicKey()
        result = byref(key._handle.pointer)
        check(library().keygrove_public_key_decode(data, len(data), c_text(kind), result))
        return key

    @staticmethod
    def read(path: PathName, kind: str | None = None) -> PublicKey:
        key = PublicKey()
        result = byref(key._handle.pointer)
        check(library().keygrove_public_key_read(c_text(path), c_text(kind), result))
        return key

    @property
    def scheme(self) -> str:
        """Like `params`, it is empty for raw bytes that could be XMSS or XMSS^MT."""
        return str(library().keygrove_public_key_scheme(self._handle.pointer), "ascii")

    @property
    def params(self) -> str:
        return str(library().keygrove_public_key_params(self._handle.pointer), "ascii")

    def export(self, form: str = "raw") -> bytes:
        """`form` is "raw", "bare", "hss", "hex", "der", "pem" or "c"."""
        export, size = library().keygrove_public_key_export, c_size_t()
        status = export(self._handle.pointer, c_text(form), None, 0, byref(size))
        check(0 if status == _native.BUFFER_TOO_SMALL else status)
        buffer = ctypes.create_string_buffer(size.value)
        check(export(self._handle.pointer, c_text(form), buffer, len(buffer), byref(size)))
        return buffer.raw

    def verify(
        self,
        signature: bytes,
        message: Message,
        *,
        context: bytes = b"",
        prehash: str | None = None,
        is_digest: bool = False,
    ) -> None:
        """Raises InvalidSignatureError unless the signature is valid."""
        options = byref(_message_options(context, prehash, is_digest))
        pointer = self._handle.pointer
        call_with_message("verify", pointer, message, options, signature, len(signature))


class Signer:
    """Takes a key file or a link. Close it, as a `with` statement does, to release the key.

    Thread-safe.
    """

    def __init__(
        self,
        path: PathName,
        *,
        passphrase: Passphrase = None,
        state_dir: PathName | None = None,
        wait: bool = True,
        form: str | None = None,
        any_message: bool = False,
        verify: str = "full",
    ) -> None:
        """`form` is "hss" or "bare", in place of the profile's. "sample" computes SLH-DSA once."""
        if verify not in ("full", "sample"):
            raise InvalidRequestError('verify is neither "full" nor "sample"')
        # The waiting is done here, where Ctrl-C can end it.
        choices = (True, c_text(form), any_message, verify == "sample")
        options = _native.OpenOptions(*protection(passphrase, state_dir), *choices)
        handle = Handle(library().keygrove_signer_close)
        arguments = (c_text(path), byref(options), byref(handle.pointer))
        while (status := library().keygrove_signer_open(*arguments)) == _native.BUSY and wait:
            time.sleep(_PAUSE_WHILE_BUSY)
        check(status)
        self._handle = handle

    def __enter__(self) -> Signer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def public_key(self) -> PublicKey:
        key = PublicKey()
        with self._handle.in_use() as signer:
            check(library().keygrove_signer_public_key(signer, byref(key._handle.pointer)))
        return key

    @property
    def remaining(self) -> int:
        """2**64 - 1 means at least that many, or that the key does not count its signatures."""
        count = c_uint64()
        with self._handle.in_use() as signer:
            check(library().keygrove_signer_remaining(signer, byref(count)))
        return count.value

    @property
    def next_index(self) -> int:
        digits, size = ctypes.create_string_buffer(64), c_size_t()
        with self._handle.in_use() as signer:
            check(library().keygrove_signer_next_index(signer, digits, len(digits), byref(size)))
        return int(digits.value)

    def advance(
        self, index: int | None = None, *, bind: bool = False, give_up_all: bool = False
    ) -> None:
        """Gives up all indexes below `index`, which is by default the key's high-water mark."""
        digits = None if index is None else f"{index:d}".encode()
        options = _native.AdvanceOptions(bind, give_up_all)
        with self._handle.in_use() as signer:
            check(library().keygrove_signer_advance(signer, digits, byref(options)))

    def reserve(self, count: int) -> None:
        """Spends up to 10,000 indexes now, so that as many signatures need no disk."""
        with self._handle.in_use() as signer:
            check(library().keygrove_signer_reserve(signer, c_count(count, "count")))

    def sign(
        self,
        message: Message,
        *,
        context: bytes = b"",
        prehash: str | None = None,
        is_digest: bool = False,
        deterministic: bool = False,
        threads: int = 0,
        request_id: str | None = None,
    ) -> bytes:
        """With the same `request_id` and message, a held key gives the same signature again.

        The other options are SLH-DSA's, which reads a file of over 1 MiB twice without a pre-hash.
        """
        chosen = _message_options(context, prehash, is_digest, deterministic, threads, request_id)
        options = byref(chosen)
        size = c_size_t()
        with self._handle.in_use() as signer:
            buffer = ctypes.create_string_buffer(library().keygrove_signer_signature_size(signer))
            call_with_message("sign", signer, message, options, buffer, len(buffer), byref(size))
        return buffer.raw[: size.value]

    def close(self) -> None:
        """Releases the key, as soon as no other thread is within a call."""
        self._handle.close()


def generate(
    params: str | None,
    path: PathName,
    *,
    passphrase: Passphrase = None,
    state_dir: PathName | None = None,
    threads: int = 0,
    progress: Callable[[float], object] | None = None,
    portable: bool = False,
    profile: str | None = None,
    format: str | None = None,
    verify: str | None = None,
    sectors: int = 0,
    recipients: PathName | Sequence[PathName | None] | None = None,
    issuer: PathName | None = None,
    issuer_passphrase: Passphrase = None,
) -> PublicKey:
    """Writes a new key to `path`. `progress` gets the fraction done, and cancels by raising."""
    # Python runs its signal handlers in a callback, so even an empty one lets Ctrl-C through.
    report = _native.Callback(progress or (lambda _: None))
    options = _native.GenerateOptions(
        *protection(passphrase, state_dir),
        threads=c_count(threads, "threads"),
        progress=_native.PROGRESS(report),
        portable=portable,
        profile=c_text(profile),
        format=c_text(format),
        verify=c_text(verify),
        sectors=c_count(sectors, "sectors"),
        issuer=c_text(issuer),
    )
    options.recipients, options.recipient_count = c_texts(_listed(recipients))
    options.issuer_passphrase, options.issuer_passphrase_size = c_passphrase(issuer_passphrase)
    key = PublicKey()
    result = byref(key._handle.pointer)
    report.serve(library().keygrove_generate, c_text(params), c_text(path), byref(options), result)
    return key


def generate_recipient(name: PathName, *, passphrase: Passphrase = None) -> None:
    """Writes a key pair that keys can be sealed to, as `name` with .key and with .pub added."""
    options = _native.KeyPairOptions(*c_passphrase(passphrase))
    check(library().keygrove_recipient_generate(c_text(name), byref(options)))


def generate_issuer(name: PathName, *, passphrase: Passphrase = None) -> None:
    """Writes a key pair that signs sealed keys, under the same names. This account trusts it."""
    options = _native.KeyPairOptions(*c_passphrase(passphrase))
    check(library().keygrove_issuer_generate(c_text(name), byref(options)))


@dataclass(frozen=True)
class Origin:
    """What a sealed file says about its key. `issuer` and `recipient` are fingerprints."""

    issuer: str
    recipient: str
    holders: int
    portable: bool
    public_key: bytes


def _origin_of(found: _native.Origin) -> Origin:
    issuer, recipient = (text.decode(errors="replace") for text in (found.issuer, found.recipient))
    public_key = bytes(found.public_key)[: found.public_key_size]
    return Origin(issuer, recipient, found.holders, bool(found.portable), public_key)


def _listed(files: PathName | Sequence[PathName | None] | None) -> Sequence[PathName | None] | None:
    return [files] if isinstance(files, str | os.PathLike) else files


def check_sealed(
    sealed: PathName,
    *,
    trust: PathName | Sequence[PathName] | None = None,
    identity: PathName | None = None,
    trust_anyone: bool = False,
) -> Origin:
    """Raises UntrustedError unless an issuer in `trust`, or by default a known one, signed it."""
    options = _native.TrustOptions(*c_texts(_listed(trust)), c_text(identity), trust_anyone)
    found = _native.Origin()
    check(library().keygrove_sealed_check(c_text(sealed), byref(options), byref(found)))
    return _origin_of(found)


def unseal(
    sealed: PathName,
    recipient: PathName,
    path: PathName | None = None,
    *,
    recipient_passphrase: Passphrase = None,
    trust: PathName | Sequence[PathName] | None = None,
    identity: PathName | None = None,
    trust_anyone: bool = False,
    passphrase: Passphrase = None,
    state_dir: PathName | None = None,
    portable: bool = False,
    leftover: str | None = None,
    dry_run: bool = False,
) -> Origin:
    """Checks the file as `check_sealed` does, and opens it with the private key in `recipient`."""
    trusted = _native.TrustOptions(*c_texts(_listed(trust)), c_text(identity), trust_anyone)
    options = _native.UnsealOptions(
        *protection(passphrase, state_dir),
        *c_passphrase(recipient_passphrase),
        trust=ctypes.pointer(trusted),
        leftover=c_text(leftover),
        portable=portable,
        dry_run=dry_run,
    )
    found = _native.Origin()
    files = map(c_text, (sealed, recipient, path))
    check(library().keygrove_unseal(*files, byref(options), byref(found)))
    return _origin_of(found)
