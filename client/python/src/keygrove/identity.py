"""The files of a caller's identity, in whatever encoding they were saved."""

import codecs
import ssl
from dataclasses import dataclass, field
from pathlib import Path

from keygrove.model import StrPath


def read_pem(path: Path) -> bytes:
    """As UTF-8 with no byte-order mark. Windows tools often save text as UTF-16."""
    content = path.read_bytes()
    for encoding in ("utf-16-le", "utf-16-be"):
        start = content.find("-----BEGIN ".encode(encoding))
        if start >= 0 and start % 2 == 0:
            content = content.decode(encoding, errors="replace").encode()
            break
    return content.removeprefix(codecs.BOM_UTF8)


def read_certificates(path: Path) -> bytes:
    """In PEM, also if the file holds one certificate in DER."""
    content = read_pem(path)
    if content.startswith(b"\x30") and b"-----BEGIN " not in content:
        return ssl.DER_cert_to_PEM_cert(content).encode()
    return content


@dataclass(frozen=True)
class Identity:
    """The folder that `keygroved add-caller` made."""

    folder: Path
    authorities: bytes
    chain: bytes
    key: bytes = field(repr=False)

    @classmethod
    def read(cls, folder: StrPath) -> "Identity":
        return cls(
            Path(folder),
            read_certificates(Path(folder, "ca.crt")),
            read_certificates(Path(folder, "client.crt")),
            read_pem(Path(folder, "client.key")),
        )
