"""Checks a checkout against the rules of docs/internals/architecture.md, and prints each breach."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# A folder, then those that it may include. It may also include whatever they may. A folder that is
# not listed counts as the nearest one above it that is.
MAY_USE = {
    "base": "",
    "base/program": "base",
    "schemes/core": "base",
    "schemes/lms": "schemes/core",
    "schemes/xmss": "schemes/core",
    "schemes/slhdsa": "schemes/core",
    "schemes/gmss": "schemes/core",
    "schemes/k2sn": "schemes/core",
    "schemes": "schemes/gmss schemes/k2sn schemes/lms schemes/slhdsa schemes/xmss",
    "kernels/core": "schemes",
    "kernels/hash": "",
    "kernels/algorithms": "kernels/core kernels/hash",
    "kernels/lanes": "kernels/core kernels/hash",
    "kernels/cpu_portable": "kernels/algorithms kernels/lanes",
    "kernels/cpu_avx2": "kernels/algorithms kernels/lanes",
    "kernels/cpu_avx512": "kernels/algorithms kernels/lanes",
    "kernels/cpu_arm": "kernels/algorithms kernels/lanes",
    "kernels/cpu": "kernels/cpu_portable kernels/cpu_avx2 kernels/cpu_avx512 kernels/cpu_arm",
    "kernels/cuda": "kernels/algorithms",
    "engine": "kernels/cpu kernels/cuda",
    "keys/private": "schemes",
    "keys/marks": "schemes",
    "keys/public": "keys/private",
    "keys/formats": "keys/public",
    "keys/sealing": "base",
    "signing": "engine keys/formats keys/marks keys/sealing",
    "rpc": "keys/sealing",
    "service": "signing rpc base/program fleet/devices",
    "client/signing": "signing",
    "client/c": "client/signing",
    "client/pkcs11": "client/c",
    "client/provider": "client/c",
    "client/remote": "rpc signing client/client.h",
    "client/client.h": "rpc engine",
    "fleet/list": "base",
    "fleet/devices": "fleet/list",
    "fleet/manifest": "fleet/devices keys/sealing schemes",
    "fleet/handout": "fleet/manifest keys/formats",
    "fleet/provision": "fleet/manifest client/remote",
    "fleet/station": "fleet/devices client/remote",
    "client": "client/signing fleet/handout fleet/provision fleet/station service",
}
MOST_FILES = 16
SOURCE_SUFFIXES = {".cc", ".cu", ".h", ".py", ".sh"}
# These learn what they need from a key's KeyState.
BLIND_TO_STATE = ("engine/", "keys/private/", "service/", "signing/")
KIND_OF_STATE = re.compile(r"[.>](is_)?stateless\b|forward_secure|ForwardSecure")
PROGRAMS = ("base/program/", "client/cli/", "service/daemon/")
FLAG = re.compile(r'"[^"\n]*--[a-z]{2}[^"\n]*"')
# These test several files at once, or the test code itself.
UNMIRRORED = ("programs", "released", "simulated_card", "vectors")
INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)


def room_of(name: str) -> str | None:
    return next((str(up) for up in (Path(name), *Path(name).parents) if str(up) in MAY_USE), None)


def allowed_for(room: str) -> set[str]:
    return {room}.union(*map(allowed_for, MAY_USE[room].split()))


def product_faults(root: Path, name: str, code: str) -> Iterator[str]:
    room = room_of(name)
    if room is None:
        yield "no rule says what its folder may use"
        return
    for header in INCLUDE.findall(code):
        if (root / header).exists() and room_of(header) not in allowed_for(room):
            yield f"{room} must not use {header}"
    if name.startswith(BLIND_TO_STATE) and KIND_OF_STATE.search(code):
        yield "it asks which kind of state a key has"
    if not name.startswith(PROGRAMS) and (flag := FLAG.search(code)):
        yield f"only a program names a flag: {flag[0]}"


def cpp_faults(root: Path, name: str) -> Iterator[str]:
    code = re.sub(r"(^|\s)//.*", "", (root / name).read_text(), flags=re.MULTILINE)
    top, _, rest = name.partition("/")
    if name.endswith(".h") and not re.sub(r"#(include|pragma).*", "", code).strip():
        yield "it only forwards to other headers"
    if top not in ("bench", "tests", "tools"):
        yield from product_faults(root, name, code)
    elif top == "tests" and name.endswith("_test.cc") and not rest.startswith(UNMIRRORED):
        subject = rest.removesuffix("_test.cc")
        if not any((root / f"{subject}{end}").exists() for end in (".cc", ".h", "")):
            yield f"no source is called {subject}"


def faults(root: Path) -> Iterator[str]:
    stems = defaultdict(set)
    for path in sorted(root.glob("[!.]*/**/*")):
        name = path.relative_to(root)
        if path.suffix not in SOURCE_SUFFIXES or name.parts[0] == "gpu-bundle":
            continue
        stems[name.parent].add(path.stem)
        if path.suffix in (".cc", ".cu", ".h"):
            yield from (f"{name}: {fault}" for fault in cpp_faults(root, str(name)))
    for folder, names in stems.items():
        if len(names) > MOST_FILES:
            yield f"{folder}: it has {len(names)} source files, and may have {MOST_FILES}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
