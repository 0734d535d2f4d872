"""Measures what only whole processes show.

Usage: processes.py KEYGROVE [CASE...], with the program that tools/package wrote.
The cases are start, estimates, threads, memory, fleet, sealed and baseline. The last compares `gen`
with that of the program which KEYGROVE_BASELINE names.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

SMALL = "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4"
MEDIUM = "XMSS-SHA2_10_256"


@dataclass
class Usage:
    seconds: float
    cpu_seconds: float
    peak_mib: float


def use(*words: str, processes: int = 1, program: str = "") -> Usage:
    """Runs `keygrove WORDS --out FOLDER` in that many processes at once."""
    with tempfile.TemporaryDirectory() as scratch:
        start = time.monotonic()
        children = [
            subprocess.Popen(
                [program or sys.argv[1], *words, "--out", f"{scratch}/{i}"],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            for i in range(processes)
        ]
        ends = [os.wait4(child.pid, 0) for child in children]
        seconds = time.monotonic() - start
    if any(status != 0 for _, status, _ in ends):
        sys.exit(f"keygrove {' '.join(words)} failed")
    return Usage(
        seconds,
        sum(usage.ru_utime + usage.ru_stime for _, _, usage in ends),
        max(usage.ru_maxrss for _, _, usage in ends) / 1024,
    )


def lines_of(*words: str) -> list[dict[str, str]]:
    done = subprocess.run([sys.argv[1], *words, "--json"], capture_output=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def gen(params: str, count: int = 1) -> tuple[str, ...]:
    return ("gen", "--params", params, "--count", str(count))


def provision(params: str, devices: int, *flags: str) -> Usage:
    with tempfile.NamedTemporaryFile("w") as listing:
        listing.writelines(f"board-{i}\n" for i in range(devices))
        listing.flush()
        return use("provision", "--devices", listing.name, "--params", params, *flags)


def start() -> None:
    cpu = statistics.median(use(*gen(SMALL.replace("W4", "W8"))).cpu_seconds for _ in range(21))
    print(f"one H5 W8 key, from start to exit: {cpu * 1e3:.0f} ms of CPU time")


def estimates() -> None:
    for params, count in (
        ("XMSS-SHA2_16_256", 1),
        (MEDIUM, 100),
        ("XMSSMT-SHA2_40/4_256", 20),
        ("LMS_SHAKE_M24_H15/LMOTS_SHAKE_N24_W4", 4),
        ("LMS_SHA256_M32_H20/LMOTS_SHA256_N32_W1", 1),
        (SMALL, 4000),
    ):
        dry_run = (*gen(params, count), "--dry-run", "--out", f"{tempfile.gettempdir()}/dry-run")
        ratio = statistics.median(
            float(lines_of(*dry_run)[0]["seconds"]) / use(*gen(params, count)).seconds
            for _ in range(3)
        )
        print(f"{count} x {params}: --dry-run says {ratio:.0%} of the real time")


def threads() -> None:
    cpus = len(os.sched_getaffinity(0))
    tall = ("XMSS-SHA2_16_256",)
    ratio = statistics.median(
        use(*gen(*tall), "--backend=cpu", "--threads=1", processes=cpus).seconds
        / use(*gen(*tall, cpus), "--backend=cpu").seconds
        for _ in range(5)
    )
    print(f"{cpus} threads reach {ratio:.1%} of {cpus} one-thread processes")


def memory() -> None:
    for params, count in (("XMSS-SHA2_20_256", 1), (SMALL, 10_000), (SMALL, 100_000)):
        usage = use(*gen(params, count))
        print(f"{count} x {params}: {usage.seconds:.1f} s, peak {usage.peak_mib:.1f} MiB")


def fleet() -> None:
    ratio = statistics.median(
        use(*gen(MEDIUM, 150)).seconds / provision(MEDIUM, 150).seconds for _ in range(3)
    )
    print(f"provision reaches {ratio:.1%} of gen on {MEDIUM}")
    for devices in (10_000, 100_000):
        usage = provision(SMALL, devices)
        print(f"{devices} devices, {SMALL}: {usage.seconds:.1f} s, peak {usage.peak_mib:.1f} MiB")


def sealed() -> None:
    with tempfile.TemporaryDirectory() as keys:
        for kind in ("recipient", "issuer"):
            lines_of(kind, "--out", f"{keys}/{kind}")
        flags = ("--recipient", f"{keys}/recipient.pub", "--issuer", f"{keys}/issuer.key")
        ratio = statistics.median(
            provision(SMALL, 4096, *flags).cpu_seconds / use(*gen(SMALL, 4096)).cpu_seconds
            for _ in range(11)
        )
    print(f"a sealed, signed fleet of 4,096 takes {ratio:.2f} times the CPU time of gen")


def baseline() -> None:
    if not (other := os.environ.get("KEYGROVE_BASELINE")):
        print("baseline is left out: KEYGROVE_BASELINE is not set")
        return
    for params, count in (
        (SMALL, 1000),
        (SMALL.replace("W4", "W8"), 150),
        (SMALL.replace("H5", "H10"), 40),
        (MEDIUM, 12),
    ):
        words = (*gen(params, count), "--backend=cpu", "--threads=1")
        times = [[use(*words, program=p).cpu_seconds for p in ("", other)] for _ in range(21)]
        ratio = statistics.median(ours / theirs for ours, theirs in times)
        print(f"{count} x {params}: {ratio:.1%} of the baseline's CPU time", flush=True)


def main() -> None:
    every = (start, estimates, threads, memory, fleet, sealed, baseline)
    cases = {case.__name__: case for case in every}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= cases.keys():
        sys.exit(__doc__)
    for name in sys.argv[2:] or cases:
        cases[name]()


if __name__ == "__main__":
    main()
