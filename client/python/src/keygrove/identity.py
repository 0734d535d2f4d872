"""The files of a caller's identity."""

import codecs
import ssl
from dataclasses import dataclass, field
from pathlib import Path

from keygrove.model import StrPath


def decode_text(content: bytes) -> str:
    """A byte-order mark decides, and otherwise it is UTF-8."""
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")


def read_certificates(path: Path) -> bytes:
    """In PEM, also if the file holds one certificate in DER."""
    content = path.read_bytes()
    if content.startswith(b"\x30") and b"-----BEGIN " not in content:
        return ssl.DER_cert_to_PEM_cert(content).encode()
    return decode_text(content).encode()


@dataclass(frozen=True)
class Identity:
    """The folder that `keygroved add-caller` made."""

    authorities: bytes
    chain: bytes
    key: bytes = field(repr=False)

    @classmethod
    def read(cls, folder: StrPath) -> "Identity":
        return cls(
            read_certificates(Path(folder, "ca.crt")),
            read_certificates(Path(folder, "client.crt")),
            decode_text(Path(folder, "client.key").read_bytes()).encode(),
        )
