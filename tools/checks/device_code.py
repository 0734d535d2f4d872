"""Reads the compiled code, which needs no GPU. Holds each chain loop for sm_90 to its budget, and
finds spills in the code for every card.

Usage: device_code.py CUOBJDUMP OBJECT... Prints a table of the counts.
"""

import os
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ABREAST = "leaf, abreast"
IN_STEP = ", in step"
ROLLED = ", rolled"

# ALU instructions for one compression or permutation.
HASH_BUDGETS = {"SHA-256": 1075, "SHA-512": 3200, "SHAKE128": 4300, "SHAKE256": 4350}
# For the kernels that exist to take fewer, and for the variants that take more on purpose.
OWN_BUDGETS = {ABREAST: 825, ABREAST + IN_STEP: 825}
ROLLED_BUDGETS = {"SHA-256": 1150, "SHA-512": 3600}
# How many kernels of each shape there must be. A GMSS leaf is computed only as a whole.
EXPECTED = {
    "leaf": 18,
    "chain": 17,
    ABREAST: 1,
    ABREAST + IN_STEP: 1,
    "leaf" + IN_STEP: 3,
    "leaf" + ROLLED: 2,
}
# A T4 has 64 KiB, in which two blocks must fit.
MOST_SHARED_BYTES = 32 << 10
# From sm_90 on, cuobjdump counts the part of a block's shared memory that the system reserves.
RESERVED_SHARED_BYTES = 1 << 10

# Whatever is not listed here counts as ALU, so an unknown instruction cannot flatter the count.
NOT_ALU = {"BAR", "BRA", "BSSY", "BSYNC", "IMAD", "LDC", "LDG", "LDS", "NOP", "ULDC"}
LOCAL_MEMORY = {"LDL", "STL"}

KERNEL_NAME = re.compile(
    r"(?P<shape>Chains|Leaves|Abreast)Body.*?(?P<scheme>Lms|Xmss|SlhDsa|Gmss)Lanes.*?"
    r"(?:Sha2(?:.*?ThreadLanes)??I(?P<word>[jm])|Keccak.*?Li(?P<rate>136|168))"
    r"(?:.*?Li(?P<n>16|24|32|64)E)?"
)
# Kernels that do little of the work. Any other that KERNEL_NAME does not match is a fault.
WITHOUT_CHAINS = re.compile(r"(LTrees|Parents|Sign|Pick|Ceiling)Body")
INSTRUCTION = re.compile(r"/\*([0-9a-f]{4,})\*/\s+(?:@!?U?P\w+\s+)?([A-Z0-9_]+)([^;]*);")
USAGE = re.compile(r"Function (\w+):\s+REG:(\d+) STACK:(\d+) SHARED:(\d+)")
SCHEMES = {"Lms": "LMS", "Xmss": "XMSS", "SlhDsa": "SLH-DSA", "Gmss": "GMSS"}
HASHES = {"j": "SHA-256", "m": "SHA-512", "168": "SHAKE128", "136": "SHAKE256"}
SHAPES = {"Chains": "chain", "Leaves": "leaf", "Abreast": ABREAST}


@dataclass(frozen=True, order=True)
class Kind:
    scheme: str
    hash: str
    n: int
    shape: str

    @staticmethod
    def of(name: str) -> "Kind | None":
        if not (match := KERNEL_NAME.search(name)):
            return None
        shape = SHAPES[match["shape"]]
        shape += IN_STEP * ("InStep" in name) + ROLLED * ("Rolled" in name)
        hash_name = HASHES[match["word"] or match["rate"]]
        return Kind(SCHEMES[match["scheme"]], hash_name, int(match["n"] or 32), shape)

    def compressions_per_step(self) -> int:
        if self.scheme != "XMSS":
            return 1
        two_block_f = self.hash.startswith("SHA-") or self.n == 64
        return 5 if (self.hash, self.n) == ("SHA-256", 24) else 4 if two_block_f else 3

    def turns_of_rounds(self) -> int:
        """Of the loop within its hash; zero if that is unrolled."""
        if "SHAKE" in self.hash:
            return 11
        return {"SHA-256": 3, "SHA-512": 4}[self.hash] if self.shape.endswith(ROLLED) else 0

    def budget(self) -> int:
        if self.shape.endswith(ROLLED):
            return ROLLED_BUDGETS[self.hash]
        return OWN_BUDGETS.get(self.shape, HASH_BUDGETS[self.hash])

    def stack_bytes(self) -> int:
        """Only XMSS's L-tree has any, for its waiting nodes."""
        has_l_tree = self.scheme == "XMSS" and self.shape != "chain"
        return self.n * (2 * self.n + 3).bit_length() if has_l_tree else 0


@dataclass(frozen=True)
class Loop:
    start: int
    end: int

    def holds(self, other: "Loop") -> bool:
        return self != other and self.start <= other.start and other.end <= self.end


class Kernel:
    def __init__(self, listing: str, kind: Kind) -> None:
        self.kind = kind
        self.opcodes: dict[int, str] = {}
        loops = set()
        for address, opcode, operands in INSTRUCTION.findall(listing):
            self.opcodes[int(address, 16)] = opcode
            if opcode == "BRA" and (target := int(operands.split()[-1], 16)) < int(address, 16):
                loops.add(Loop(target, int(address, 16)))
        # Any hash, or sixteen of its rounds, has more logic than this, and nothing else does.
        least = 80 if kind.shape.endswith(ROLLED) else 200
        self.loops = [loop for loop in loops if self.written(loop)["LOP3"] > least]

    def written(self, loop: Loop) -> Counter[str]:
        return Counter(op for at, op in self.opcodes.items() if loop.start <= at <= loop.end)

    def depth(self, loop: Loop) -> int:
        return max((1 + self.depth(other) for other in self.loops if loop.holds(other)), default=0)

    def executed(self, loop: Loop) -> Counter[str]:
        """Instructions in one turn of a chain loop, with its inner loops' turns."""
        counts = self.written(loop)
        inner = [other for other in self.loops if loop.holds(other)]
        for other in inner:
            if not any(outer.holds(other) for outer in inner):
                # A loop that is not one of rounds is over XMSS's key and mask.
                turns = (self.depth(other) == 0 and self.kind.turns_of_rounds()) or 2
                counts -= self.written(other)
                counts += Counter({op: n * turns for op, n in self.executed(other).items()})
        return counts

    def chain_loop(self) -> Loop | None:
        """It holds a loop for XMSS's key and mask, and one for any rounds. So may the L-tree's
        loop, but that is longer."""
        depth = (self.kind.scheme == "XMSS") + (self.kind.turns_of_rounds() > 0)
        loops = [loop for loop in self.loops if self.depth(loop) == depth]
        return min(loops, key=lambda loop: loop.end - loop.start, default=None)


def dump(cuobjdump: Path, *arguments: str) -> str:
    env = os.environ | {"NVDISASM_PATH": str(cuobjdump.parent)}
    command = [str(cuobjdump), *arguments]
    return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout


def check_memory(usage: str) -> list[str]:
    """Takes cuobjdump's report on the resources of the code for all cards."""
    faults = []
    for card, report in re.findall(r"arch = sm_(\d+)(.*?)(?=arch = |\Z)", usage, re.DOTALL):
        most_shared = MOST_SHARED_BYTES + (RESERVED_SHARED_BYTES if int(card) >= 90 else 0)
        for name, _, stack, shared in USAGE.findall(report):
            kind = Kind.of(name)
            if int(stack) > (kind.stack_bytes() if kind else 0):
                faults.append(f"{kind or name}: it spills on sm_{card}, with {stack} stack bytes")
            if int(shared) > most_shared:
                faults.append(f"{kind or name}: it takes too much shared memory on sm_{card}")
    return faults


def check_chain_loop(kernel: Kernel, registers: str, stack: str) -> list[str]:
    """Also prints the kernel's row of the table."""
    kind, loop = kernel.kind, kernel.chain_loop()
    if loop is None:
        return [f"{kind}: no chain loop found"]
    counts = kernel.executed(loop)
    steps = kind.compressions_per_step()
    alu = sum(n for op, n in counts.items() if op not in NOT_ALU) / steps
    print(
        f"| {kind.scheme} | {kind.hash} | {kind.n} | {kind.shape} | {alu:.0f} "
        f"| {counts['IMAD'] / steps:.0f} | {registers} | {stack} |"
    )
    budget = kind.budget()
    checks = {
        "this loop is too short to be the chain loop": alu < 0.7 * budget,
        "the chain loop uses local memory": any(counts[op] for op in LOCAL_MEMORY),
        "the chain loop makes a call": counts["CALL"] > 0,
        f"over the budget of {budget} ALU instructions": alu > budget,
    }
    return [f"{kind}: {fault}" for fault, found in checks.items() if found]


def main() -> int:
    cuobjdump = Path(sys.argv[1])
    kinds: set[Kind] = set()
    faults = []
    for obj in sys.argv[2:]:
        faults += check_memory(dump(cuobjdump, "-res-usage", obj))
        report = dump(cuobjdump, "-res-usage", "-arch", "sm_90", obj)
        usage = {name: (registers, stack) for name, registers, stack, _ in USAGE.findall(report)}
        kernels = {}
        for listing in dump(cuobjdump, "-sass", "-arch", "sm_90", obj).split("Function : ")[1:]:
            name = listing.split()[0]
            if kind := Kind.of(name):
                kernels[kind] = (Kernel(listing, kind), *usage[name])
            elif not WITHOUT_CHAINS.search(name):
                faults.append(f"this check does not know the kernel {name}")
        print("| scheme | hash | n | thread for each | ALU | IMAD | registers | stack bytes |")
        print("|---|---|---|---|---|---|---|---|")
        for kind in sorted(kernels):
            faults += check_chain_loop(*kernels[kind])
        print()
        kinds |= set(kernels)

    found = Counter(kind.shape for kind in kinds)
    for shape, count in EXPECTED.items():
        if found[shape] != count:
            faults.append(f'found {found[shape]} kernels of the shape "{shape}", not {count}')
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
