"""Measures what only whole processes show: thread scaling and peak memory.

Usage: processes.py KEYGROVE, the program that tools/package wrote.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

SMALL = "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4"


@dataclass
class Usage:
    seconds: float
    peak_mib: float


def generate(arguments: list[str], processes: int = 1) -> Usage:
    """Runs `keygrove gen` in that many processes at once."""
    with tempfile.TemporaryDirectory() as scratch:
        start = time.monotonic()
        children = [
            subprocess.Popen(
                [sys.argv[1], "gen", "--out", f"{scratch}/{i}", "--backend", "cpu", *arguments],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            for i in range(processes)
        ]
        ends = [os.wait4(child.pid, 0) for child in children]
        seconds = time.monotonic() - start
    if any(status != 0 for _, status, _ in ends):
        sys.exit(f"keygrove gen {' '.join(arguments)} failed")
    return Usage(seconds, max(usage.ru_maxrss for _, _, usage in ends) / 1024)


def main() -> None:
    cpus = len(os.sched_getaffinity(0))
    params = ["--params", "XMSS-SHA2_16_256"]
    ratios = [
        generate([*params, "--threads", "1"], processes=cpus).seconds
        / generate([*params, "--threads", str(cpus), "--count", str(cpus)]).seconds
        for _ in range(5)
    ]
    print(f"{cpus} threads reach {statistics.median(ratios):.1%} of {cpus} one-thread processes")
    for name, count in (("XMSS-SHA2_20_256", 1), (SMALL, 10_000), (SMALL, 100_000)):
        usage = generate(["--params", name, "--count", str(count)])
        print(f"{count} x {name}: {usage.seconds:.1f} s, peak {usage.peak_mib:.1f} MiB")


if __name__ == "__main__":
    main()
