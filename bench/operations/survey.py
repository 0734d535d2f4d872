"""Times each operation through each interface, on one core. bench/survey builds all and calls this.

Usage: survey.py PEERS_FOLDER OPENSSL [PARAMS...]
"""

import contextlib
import hashlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import survey_cases
from survey_clock import Timing, best, fresh, in_memory, run

SETS = (
    "LMS_SHA256_M24_H10/LMOTS_SHA256_N24_W4",
    "LMS_SHAKE_M32_H10/LMOTS_SHAKE_N32_W2",
    "LMS_SHA256_M32_H15/LMOTS_SHA256_N32_W2",
    "XMSS-SHA2_10_256",
    "SLH-DSA-SHA2-128f",
    "SLH-DSA-SHAKE-128s",
)
LARGE_MESSAGE = 64 << 20


class Row(NamedTuple):
    gap: float
    timing: Timing
    params: str
    beside: str


def peers_in_memory(folder: Path, params: str) -> dict[str, tuple[float, str]]:
    """For each operation, the fastest peer's time and name. Botan and Java are far behind these."""
    names = ["wolfssl", "wolfssl-tuned"]
    if params.startswith("SLH-DSA"):
        names = ["openssl", "sphincsplus"] if params.endswith("-128s") else ["openssl"]
    times = {name: in_memory(folder / name, params=params) for name in names}
    return {key: min((times[name][key], name) for name in names) for key in times[names[0]]}


def peer_as_a_command(folder: Path, openssl: str, params: str) -> dict[str, tuple[float, str]]:
    key, message = fresh(), "messages/0"
    lines = {
        "make": f"generate {params} {key}",
        "sign": f"sign {params} {key} {message}",
        "verify": f"verify {params} {key}.pub {message}",
    }
    program = folder / "wolfssl-state"
    if params.startswith("SLH-DSA"):
        program = Path(openssl)
        lines = {
            "make": f"genpkey -algorithm {params} -out {key} -outpubkey {key}.pub",
            "sign": f"pkeyutl -sign -inkey {key} -in {message} -out {key}.sig",
            "verify": f"pkeyutl -verify -pubin -inkey {key}.pub -in {message} -sigfile {key}.sig",
        }

    def seconds(line: str) -> float:
        return best(lambda _: run(program, *line.split()))

    return {name: (seconds(line), f"{program.name}'s start") for name, line in lines.items()}


def peer_on_files(folder: Path, params: str, count: int) -> dict[str, tuple[float, str]]:
    """For each of many files, which it does not sync. SLH-DSA has no such peer."""
    if params.startswith("SLH-DSA"):
        return {}
    program, messages = folder / "wolfssl-state", [f"messages/{number}" for number in range(count)]
    key = fresh()
    run(program, "generate", params, key)
    sign = best(lambda _: run(program, "sign", params, key, *messages), count)
    verify = best(lambda _: run(program, "verify", params, f"{key}.pub", *messages), count)
    return {"sign": (sign, "wolfssl, on files"), "verify": (verify, "wolfssl, on files")}


def rows_for(folder: Path, openssl: str, params: str) -> Iterator[Row]:
    subject = survey_cases.subject_for(params)
    peers = peers_in_memory(folder, params)
    commands = peer_as_a_command(folder, openssl, params)
    batches = peers | peer_on_files(folder, params, subject.many("sign"))
    large = Path("large").read_bytes()
    hashing = best(lambda _: hashlib.new("shake256" if "SHAKE" in params else "sha256", large))
    for cases in (survey_cases.libraries, survey_cases.python, survey_cases.command):
        for timing in cases(subject):
            seconds, beside = subject.cpp["make"], "hashing the key"
            if timing.large:
                seconds, beside = hashing, "hashing the message"
            elif timing.operation in peers:
                alone = commands if timing.interface in ("command", "gRPC") else peers
                seconds, beside = (alone if timing.items == 1 else batches)[timing.operation]
            yield Row(timing.seconds / seconds, timing, params, beside)


@contextlib.contextmanager
def workplace() -> Iterator[None]:
    """A scratch folder with messages and key pairs, and a server that runs in it."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in ("KEYGROVE_SERVER", "KEYGROVE_IDENTITY", "KEYGROVE_TRUST"):
            os.environ.pop(name, None)
        os.environ["KEYGROVE_STATE_DIR"] = f"{folder}/account"
        Path("large").write_bytes(os.urandom(LARGE_MESSAGE))
        Path("messages").mkdir()
        for number in range(survey_cases.MOST_ITEMS):
            Path(f"messages/{number}").write_bytes(os.urandom(32))
        run("keygrove", "recipient", "--out", "vault")
        run("keygrove", "issuer", "--out", "issuer")
        run("keygroved", "init", "config")
        run("keygroved", "add-caller", "caller", "--config", "config", "--out", "caller")
        serve = ["keygroved", "serve", "--config", "config", "--listen", survey_cases.SERVER[1]]
        with subprocess.Popen(serve, stderr=subprocess.DEVNULL) as server:
            try:
                run("keygrove", "devices", *survey_cases.SERVER, "--wait", "30")
                yield
            finally:
                server.terminate()


def report(title: str, rows: list[Row]) -> None:
    print(
        f"\n{title}\n{'gap':>8}{'each, ms':>11}  {'operation':18}{'interface':10}{'items':>5}  set"
    )
    for gap, timing, params, beside in sorted(rows, reverse=True):
        operation = timing.operation + (f", {LARGE_MESSAGE >> 20} MiB" if timing.large else "")
        print(
            f"{gap:7.2f}x{timing.seconds * 1e3:11.3f}  {operation:18}{timing.interface:10}"
            f"{timing.items:5}  {params:40}{beside}"
        )


def main(peers: str, openssl: str, *sets: str) -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    rows: list[Row] = []
    for params in sets or SETS:
        print(f"timing {params}", file=sys.stderr)
        with workplace():
            rows += rows_for(Path(peers), openssl, params)
    bare = [row for row in rows if row.beside.startswith("hashing")]
    report("Beside the fastest peer; above 1, it leads.", [row for row in rows if row not in bare])
    report("Beside the bare hashing, where no peer does the same.", bare)


if __name__ == "__main__":
    main(*sys.argv[1:])
