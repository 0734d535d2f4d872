"""Times Keygrove and its peers in turn on one core. bench/peers builds them and calls this.

Usage: peers.py KEYGROVE_PEER PEERS_FOLDER [PARAMS...]
KEYGROVE_BASELINE may name the keygrove_peer of another commit, to compare with.
"""

import os
import statistics
import subprocess
import sys
from pathlib import Path

SETS = (
    "XMSS-SHA2_10_256",
    "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W8",
    "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4",
    "LMS_SHA256_M24_H15/LMOTS_SHA256_N24_W4",
    "XMSS-SHAKE256_10_256",
    "LMS_SHAKE_M32_H10/LMOTS_SHAKE_N32_W4",
    "SLH-DSA-SHA2-128s",
    "SLH-DSA-SHAKE-128s",
    "MSS-SHA2_H10W4",
    "GMSS-SHA2_H10W4,H10W8",
)
# The peers compute each tree once, so Keygrove is timed both ways.
OURS = {"keygrove": "once", "keygrove-twice": "twice"}
# The closest rivals take several turns, between ours.
TURNS = {
    "keygrove": 5,
    "keygrove-twice": 5,
    "baseline": 5,
    "wolfssl": 5,
    "wolfssl-tuned": 5,
    "botan": 1,
    "bouncycastle": 1,
    "bouncycastle-gmss": 1,
    "sphincsplus": 5,
    "openssl": 1,
}
# By how a set's name starts. All other sets are for all other peers.
SPECIALISTS = {("SLH-DSA",): {"sphincsplus", "openssl"}, ("MSS", "GMSS"): {"bouncycastle-gmss"}}

Times = tuple[float, ...]


def measure(name: str, program: Path, params: str) -> Times:
    twice = {"KEYGROVE_TWICE": "1"} if OURS.get(name) == "twice" else {}
    done = subprocess.run(
        [program, "bench", params], stdout=subprocess.PIPE, check=True, env=os.environ | twice
    )
    return tuple(map(float, done.stdout.split()))


def print_ratios(title: str, rivals: list[list[float]], ours: list[float]) -> None:
    key, sign, verify = (min(each[i] for each in rivals) / ours[i] for i in range(3))
    print(f"  {title:40}{key:9.2f}x{sign:9.2f}x{verify:11.2f}x", flush=True)


def compare(programs: dict[str, Path], params: str) -> None:
    runs: dict[str, list[Times]] = {name: [] for name in programs}
    for turn in range(max(TURNS.values())):
        for name, program in programs.items():
            if turn < TURNS[name]:
                runs[name].append(measure(name, program, params))
    medians = {
        name: [statistics.median(column) for column in zip(*times, strict=True)]
        for name, times in runs.items()
    }
    print(f"\n{params:42}{'key, ms':>10}{'sign, ms':>10}{'verify, ms':>12}")
    for name, (key, sign, verify) in medians.items():
        print(f"  {name:40}{key * 1e3:10.1f}{sign * 1e3:10.3f}{verify * 1e3:12.3f}")
    ours = {passes: medians.pop(name) for name, passes in OURS.items()}
    if "baseline" in medians:
        print_ratios("the baseline takes", [medians.pop("baseline")], ours["once"])
    for passes, own in ours.items():
        if medians:
            print_ratios(f"the fastest peer takes, against {passes}", list(medians.values()), own)


def programs_for(params: str) -> set[str]:
    for starts, names in SPECIALISTS.items():
        if params.startswith(starts):
            return names | set(OURS)
    return set(TURNS).difference(*SPECIALISTS.values())


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    programs = {name: Path(sys.argv[2], name) for name in TURNS}
    programs |= dict.fromkeys(OURS, Path(sys.argv[1]))
    del programs["baseline"]
    if baseline := os.environ.get("KEYGROVE_BASELINE"):
        programs["baseline"] = Path(baseline).resolve(strict=True)
    for name in [name for name, program in programs.items() if not program.exists()]:
        print(f"{name} is left out: building it needs cargo or mvn")
        del programs[name]
    if len(programs) == len(OURS):
        sys.exit("there is no peer to compare with")
    for params in sys.argv[3:] or SETS:
        compare({name: programs[name] for name in programs if name in programs_for(params)}, params)


if __name__ == "__main__":
    main()
