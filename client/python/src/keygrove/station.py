"""Takes devices' keys from a server, on a factory's line. See docs/reference/stations.md."""

import json
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from keygrove.errors import InvalidRequestError, KeygroveError, RefusedError, UnavailableError
from keygrove.model import StrPath

_BY_EXIT_CODE = {2: InvalidRequestError, 3: RefusedError}


class DeviceRefusedError(KeygroveError):
    """This device gets no key. `reason` is a word such as "already_taken"."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


@dataclass(frozen=True)
class DeviceKey:
    device_id: str
    generation: int
    params: str
    public_key: bytes
    # The key's file, unless it was written to one. Python cannot wipe it.
    private_key: bytes | None = field(repr=False)


class Station:
    """Runs the `keygrove` command, which does all that touches a key. Thread-safe.

    `wait` is how many seconds to wait for a server that is away. `distinct_ids` counts ids such
    as "17" and "00017" as different devices.
    """

    def __init__(
        self,
        server: str,
        identity: StrPath | None,
        fleet: str,
        *,
        wait: int | None = None,
        distinct_ids: bool = False,
        command: StrPath = "keygrove",
    ) -> None:
        given = {"server": server, "identity": identity, "fleet": fleet, "wait": wait}
        flags = (f"--{name}={value}" for name, value in given.items() if value is not None)
        self._words = [os.fspath(command), "take", "--json", *flags]
        if distinct_ids:
            self._words.append("--distinct-ids")

    def take(self, device_id: str, out: StrPath | None = None) -> DeviceKey:
        """Writes the key to a new file. Without `out` it returns the key, which touches no disk."""
        if out is not None:
            with self._start(device_id, str(Path(out).absolute())) as child:
                return _finish(child, None)
        reading, writing = os.pipe()
        with os.fdopen(reading, "rb") as pipe:
            try:
                child = self._start(device_id, f"/dev/fd/{writing}", writing)
            finally:
                os.close(writing)
            with child:
                return _finish(child, pipe.read())

    def _start(self, device_id: str, out: str, *inherited: int) -> "subprocess.Popen[str]":
        try:
            return subprocess.Popen(
                [*self._words, f"--out={out}", "--device", device_id],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=inherited,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            raise UnavailableError(f"cannot run {self._words[0]}: {error.strerror}") from None
        except ValueError as error:
            raise InvalidRequestError(str(error)) from None


def _finish(child: "subprocess.Popen[str]", private_key: bytes | None) -> DeviceKey:
    out, notes = child.communicate()
    record = json.loads(out or "{}")
    if child.returncode == 0:
        device_id, generation, params = record["device_id"], record["generation"], record["params"]
        public_key = bytes.fromhex(record["public_key"])
        return DeviceKey(device_id, generation, params, public_key, private_key)
    if record.get("reason", "other") not in ("not_permitted", "unavailable", "other"):
        raise DeviceRefusedError(record["message"], record["reason"])
    raise _BY_EXIT_CODE.get(child.returncode, UnavailableError)(notes.strip())
