"""Runs Arm's kernels under qemu. Checks their known answers on three kinds of CPU, and holds each
chain step to its budget. With --mca it also holds SHA-256's to a share of the ceiling.

tools/arm/check.sh calls this. It prints a table of the counts.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator

from chain_traces import STEPS_IN_SAMPLE, ChainLoop, trace_chain_loops
from core_models import CORES, count

# For one step of all lanes: all instructions, and those of SHA-256 or SHA-512 among them. The
# ceiling follows from the second number, so it has no slack.
BUDGETS = {
    "portable xmss SHA-256 n=24": (10700, 0),
    "portable xmss SHA-256 n=32": (9950, 0),
    "portable xmss SHA-512 n=64": (13300, 0),
    "portable xmss SHAKE128 n=32": (12200, 0),
    "portable xmss SHAKE256 n=24": (12150, 0),
    "portable xmss SHAKE256 n=32": (12150, 0),
    "portable xmss SHAKE256 n=64": (16400, 0),
    "portable lms SHA-256 n=24": (2550, 0),
    "portable lms SHA-256 n=32": (2600, 0),
    "portable lms SHAKE256 n=24": (4100, 0),
    "portable lms SHAKE256 n=32": (4100, 0),
    "portable slh-dsa SHA-256 n=16": (2500, 0),
    "portable slh-dsa SHA-256 n=24": (2550, 0),
    "portable slh-dsa SHA-256 n=32": (2600, 0),
    "portable slh-dsa SHAKE256 n=16": (4050, 0),
    "portable slh-dsa SHAKE256 n=24": (4100, 0),
    "portable slh-dsa SHAKE256 n=32": (4100, 0),
    "portable mss SHA-256 n=32": (2650, 0),
    "portable sphincs+ Haraka n=16": (790, 0),
    "arm-sha2 xmss SHA-256 n=24": (2100, 864),
    "arm-sha2 xmss SHA-256 n=32": (1900, 848),
    "arm-sha2 xmss SHA-256 n=32, abreast": (1500, 710),
    "arm-sha2 lms SHA-256 n=24": (450, 216),
    "arm-sha2 lms SHA-256 n=32": (440, 216),
    "arm-sha2 slh-dsa SHA-256 n=16": (425, 216),
    "arm-sha2 slh-dsa SHA-256 n=24": (450, 216),
    "arm-sha2 slh-dsa SHA-256 n=32": (450, 216),
    "arm-sha2 mss SHA-256 n=32": (425, 220),
    "arm-sha3 xmss SHA-512 n=64": (8050, 2192),
    "arm-sha3 xmss SHA-512 n=64, abreast": (6800, 1848),
    "arm-sha3 xmss SHAKE128 n=32": (8700, 0),
    "arm-sha3 xmss SHAKE256 n=24": (8850, 0),
    "arm-sha3 xmss SHAKE256 n=32": (8800, 0),
    "arm-sha3 xmss SHAKE256 n=64": (11800, 0),
    "arm-sha3 lms SHAKE256 n=24": (2900, 0),
    "arm-sha3 lms SHAKE256 n=32": (2950, 0),
    "arm-sha3 slh-dsa SHA-256 n=24": (450, 216),
    "arm-sha3 slh-dsa SHA-256 n=32": (450, 216),
    "arm-sha3 slh-dsa SHAKE256 n=16": (2900, 0),
    "arm-sha3 slh-dsa SHAKE256 n=24": (2900, 0),
    "arm-sha3 slh-dsa SHAKE256 n=32": (2950, 0),
}
SHA2 = re.compile(r"sha256|sha512")
LEAST_SHARE_ON_SHA256_INSTRUCTIONS = 0.85

SHA_HASHES = {"SHA-256", "SHA-512", "SHAKE128", "SHAKE256"}
ON_NEON = SHA_HASHES | {"SWIFFT"}
WITH_ARMV8_0 = {"portable": ON_NEON | {"Haraka"}, "arm-sha2": {"SHA-256"}}


def answer_faults(command: list[str], cpu: str, expected: dict[str, set[str]]) -> Iterator[str]:
    """`expected` has the hashes that each back end must compute. It must refuse all others."""
    report = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    passed: dict[str, set[str]] = {}
    for line in report.splitlines():
        backend, scheme, hash_name, n, verdict = line.split("\t")
        is_expected = hash_name in expected.get(backend, ())
        if not verdict.startswith("OK" if is_expected else ("UNAVAILABLE", "UNIMPLEMENTED")):
            yield f"{cpu}: {backend} {scheme} {hash_name} n={n}: {verdict}"
        if verdict == "OK":
            passed.setdefault(backend, set()).add(hash_name)
    print(f"{cpu}: {report.count('OK')} known answers match")
    if passed != expected:
        yield f"{cpu}: the back ends compute {passed}"


def loop_faults(loop: ChainLoop, mca: str | None) -> Iterator[str]:
    counts = len(loop.sample) / STEPS_IN_SAMPLE, count(loop, SHA2)
    row = f"{loop.name:42}{loop.lanes:6}{counts[0]:14.0f}{counts[1]:7.0f}"
    budget = BUDGETS.get(loop.name, (0, 0))
    if any(found > most for found, most in zip(counts, budget, strict=True)):
        yield f"{loop.name}: {counts} instructions are over the budget of {budget}"
    for core in CORES if mca else ():
        if not mca or not core.runs(loop):
            row += " " * 18
            continue
        cycles = core.cycles(loop, mca)
        share = core.ceiling(loop) / cycles
        row += f"{cycles / loop.lanes:11.0f}{share:7.0%}"
        is_held = loop.hash == "SHA-256" and loop.backend != "portable"
        if is_held and share < LEAST_SHARE_ON_SHA256_INSTRUCTIONS:
            yield f"{loop.name}: only {share:.1%} of the ceiling on {core.name}"
    print(row)


def faults(options: argparse.Namespace) -> Iterator[str]:
    preload = ["-E", f"LD_PRELOAD={options.without_crypto}"]
    for cpu, flags, expected in [
        ("Neoverse V1", ["-cpu", "neoverse-v1"], WITH_ARMV8_0 | {"arm-sha3": SHA_HASHES}),
        ("Cortex-A53", ["-cpu", "cortex-a53"], WITH_ARMV8_0),
        ("Cortex-A53 without crypto", ["-cpu", "cortex-a53", *preload], {"portable": ON_NEON}),
    ]:
        yield from answer_faults([*options.qemu, *flags, options.probe, "answers"], cpu, expected)
    loops = trace_chain_loops(options.qemu, options.objdump, options.probe)
    models = "".join(f"{core.name:>18}" for core in CORES if options.mca)
    print(f"{'chain step':42}{'lanes':>6}{'instructions':>14}{'SHA-2':>7}{models}")
    if options.mca:
        print(" " * 69 + " cycles/lane share" * len(CORES))
    for loop in loops:
        yield from loop_faults(loop, options.mca)
    for name in BUDGETS.keys() - {loop.name for loop in loops}:
        yield f"{name}: it has a budget, but did not run"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objdump", required=True, help="Arm's")
    parser.add_argument("--probe", required=True, help="built from tests/arm/probe.cc")
    parser.add_argument("--without-crypto", required=True, help="the library that hides features")
    parser.add_argument("--mca", help="llvm-mca")
    parser.add_argument("qemu", nargs="+", help="the emulator's command, after --")
    return parser.parse_args()


if __name__ == "__main__":
    sys.exit("\n".join(faults(parse_options())) or None)
