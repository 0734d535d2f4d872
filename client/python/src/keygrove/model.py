"""Requests and results."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class KeySpec:
    """What to make. `keygrove gen --help` explains the fields."""

    params: str
    # Files that `keygrove recipient` wrote, or their bytes: one for all, or else one for each
    # sector or each key.
    recipients: Sequence[StrPath | bytes] = ()
    count: int = 1
    sectors: int = 0
    format: str = "keygrove"
    profile: str = ""
    backend: str = "auto"
    threads: int = 0
    bds_k: int | None = None
    # With "auto" the server computes twice any key that a wrong leaf would ruin.
    verify: Literal["auto", "sample", "full"] = "auto"
    # The opened keys will be copied to the machines that sign.
    portable: bool = False


@dataclass(frozen=True)
class SealedFile:
    """A private file as `keygrove unseal` takes it."""

    suffix: str
    content: bytes


@dataclass(frozen=True)
class AuditRecord:
    """A line of the server's audit log. Its text is what `keygroved audit verify --head` takes."""

    number: int
    hash: str

    def __str__(self) -> str:
        return f"{self.number}:{self.hash}"


@dataclass(frozen=True)
class Key:
    index: int
    params: str
    public_key: bytes
    backend: str
    files: tuple[SealedFile, ...]
    # A key that is fetched again is the same key, but its release is a new record.
    audit_record: AuditRecord | None = field(default=None, compare=False)
    # Its profile's verifier takes the public key without HSS's leading count.
    bare: bool = False

    def save(self, folder: StrPath, name: str | None = None) -> list[Path]:
        """Durably writes NAME.key.sealed and NAME.pub. Raises FileExistsError, never replaces."""
        stem = f"key-{self.index:06}" if name is None else name
        contents = {stem + file.suffix: file.content for file in self.files}
        contents[stem + ".pub"] = self.public_key[4:] if self.bare else self.public_key
        if any(Path(file_name).name != file_name for file_name in contents):
            raise ValueError("a key's name cannot lead out of its folder")
        paths = [Path(folder, file_name) for file_name in contents]
        for path in paths:
            if os.path.lexists(path):
                raise FileExistsError(f"{path} exists, and a key is never overwritten")
        Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
        for path in paths:
            _write_new(path, contents[path.name])
        return paths


@dataclass(frozen=True)
class Progress:
    keys_total: int
    keys_ready: int
    keys_acknowledged: int
    fraction_done: float
    seconds_left: float


@dataclass(frozen=True)
class Operation:
    id: str
    state: Literal["running", "succeeded", "failed", "cancelled", "expired"]
    progress: Progress
    error: str
    caller: str = ""
    request_id: str = ""
    params: str = ""
    submitted: datetime | None = None


@dataclass(frozen=True)
class Estimate:
    params: str
    seconds: float
    devices: tuple[str, ...]
    signatures: int
    private_key_bytes: int
    public_key_bytes: int
    signature_bytes: int


@dataclass(frozen=True)
class ParameterSet:
    name: str
    scheme: str
    hash: str
    n: int
    height: int
    levels: int
    signatures: int
    public_key_bytes: int
    signature_bytes: int
    compressions: int
    experimental: bool = False


@dataclass(frozen=True)
class Device:
    backend: str
    name: str
    description: str
    available: bool
    reason: str
    threads: int


@dataclass(frozen=True)
class Quota:
    """One caller's use of its limits. Both limits are zero if it is no longer in the policy."""

    caller: str
    compressions_spent: float
    compressions_per_day: float
    operations: int
    max_operations: int
    in_policy: bool


def _write_new(path: Path, content: bytes) -> None:
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".keygrove-partial-") as staged:
        staged.write(content)
        staged.flush()
        if path.suffix == ".pub":
            os.fchmod(staged.fileno(), 0o644)
        os.fsync(staged.fileno())
        os.link(staged.name, path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
