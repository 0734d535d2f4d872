"""Compares the cost of `keygrove take` on a large fleet and on a small one.

Usage: bench/take.py KEYGROVE EMPTY_FOLDER
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

SIZES = (1_000, 100_000)
TURNS = 51
PARAMS = "LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W1"


def seconds_of(words: list[str], text: str = "") -> float:
    start = time.perf_counter()
    subprocess.run(words, input=text, text=True, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main(keygrove: str, folder: str) -> None:
    fleets = {size: str(Path(folder, f"fleet-{size}")) for size in SIZES}
    for size, fleet in fleets.items():
        ids = "".join(f"gw-{number}\n" for number in range(size))
        seconds_of([keygrove, "provision", "--devices", "-", "-p", PARAMS, "-o", fleet], ids)
    times: dict[int, list[float]] = {size: [] for size in SIZES}
    # In turns, so that both see the same load on the machine.
    for turn in range(TURNS):
        for size, fleet in fleets.items():
            device = f"gw-{turn * size // TURNS}"
            words = [keygrove, "take", fleet, "--device", device, "--out", f"{fleet}-{device}"]
            times[size].append(seconds_of(words))
    small, large = (statistics.median(times[size]) for size in SIZES)
    print(f"medians: {small * 1e3:.1f} ms and {large * 1e3:.1f} ms; ratio {large / small:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
