"""Fails unless auditwheel finds that a wheel keeps to the manylinux policy in its name.

Usage: manylinux.py WHEEL

`auditwheel show` takes every GLIBCXX and CXXABI version for a demand on the system, even one that
the wheel's own libstdc++ meets. So this asks auditwheel again without that library's versions.
"""

import sys
from pathlib import Path

from auditwheel.wheel_abi import analyze_wheel_abi

OWN_RUNTIME = "libkeygrove-stdc++.so.6"


def main(wheel: Path) -> None:
    found = analyze_wheel_abi(
        None, None, wheel, frozenset(), disable_isa_ext_check=False, allow_graft=False
    )
    claimed = found.policies.get_policy_by_name(wheel.stem.rpartition("-")[2])
    versions = {name: each for name, each in found.versioned_symbols.items() if name != OWN_RUNTIME}
    # The first also shows that the wheel does hold OWN_RUNTIME, which no policy allows outside it.
    allowed = {
        "libraries outside it": found.ref_policy,
        "symbols' versions": found.policies.versioned_symbols_policy(versions),
        "forbidden symbols": found.blacklist_policy,
        "instruction sets": found.machine_policy,
    }
    faults = [
        f"{wheel.name}: its {cause} allow only {policy.name}"
        for cause, policy in allowed.items()
        if policy < claimed
    ]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
